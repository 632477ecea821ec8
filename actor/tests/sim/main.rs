//! The test kit's own promises.

#![cfg(not(target_arch = "wasm32"))]

mod adoption;
mod calls;
mod edges;
mod everyday;
mod faults;
mod hibernation;
mod http;
mod killers;
mod losses;
mod reading;
mod shop;
mod values;
mod verbs;
mod warnings;

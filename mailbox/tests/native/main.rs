//! The mailbox's decisions on real SQLite. One binary, so that it links once.
//!
//! `world` drives the scheduler and `disk` is its storage. Each other module has the tests of one subject.
#![cfg(not(target_arch = "wasm32"))]

mod adoption;
mod alarms;
mod bulk;
mod calendar;
mod codec;
mod control;
mod cost;
mod crash_signs;
mod damage;
mod declarations;
mod disk;
mod expiry;
mod failures;
mod front_search;
mod ids;
mod inspection;
mod intake;
mod keys;
mod lifecycle;
mod model;
mod outbox;
mod pacing;
mod placement;
mod portions;
mod senders;
mod series;
mod shipping;
mod shuffle;
mod starting;
mod storage;
mod suspects;
mod sweeps;
mod trees;
mod upgrade;
mod wakes;
mod workflows;
mod world;

//! The mailbox's decisions on real SQLite. One binary, so that it links once.
#![cfg(not(target_arch = "wasm32"))]

mod alarms;
mod bulk;
mod calendar;
mod codec;
mod control;
mod cost;
mod damage;
mod disk;
mod expiry;
mod failures;
mod ids;
mod inspection;
mod intake;
mod keys;
mod lifecycle;
mod links;
mod model;
mod outbox;
mod pacing;
mod precedence;
mod senders;
mod series;
mod shipping;
mod shuffle;
mod starting;
mod step_slots;
mod storage;
mod suspects;
mod sweeps;
mod upgrade;
mod wakes;
mod workflows;
mod world;

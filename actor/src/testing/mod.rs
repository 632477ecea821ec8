//! Actors under plain `cargo test`: the production supervisor and SQL on a simulated host, in virtual time.

mod alarm;
mod clock;
mod disk;
mod fault;
mod host;
mod link;
mod sim;
mod site;
mod storage;
mod viewer;
mod world;

pub use self::{
    clock::Clock,
    fault::{Fault, kill_process},
    sim::Sim,
    storage::Storage,
    viewer::Viewer,
};

//! Actors under plain `cargo test`: the production supervisor and SQL on a simulated host, in virtual time.
//!
//! Start with [`Sim`]. `docs/testing.md` in the repository teaches it in one page.

mod alarm;
#[cfg(test)]
mod bad_bytes;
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

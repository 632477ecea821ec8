//! Workflows, with each test playing a run's code by hand. `flows` stands in for the supervisor.

mod asks;
mod crashes;
mod events;
mod flows;
mod journals;
mod turns;
mod undos;

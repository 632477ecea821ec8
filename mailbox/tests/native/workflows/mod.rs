//! Workflows, on a world whose code has the workflow `Order`, the event `Approval`, and a handler for `Kind`.
//!
//! Each test plays a run's code by hand. `flows` stands in for the supervisor.

mod asks;
mod crashes;
mod deploys;
mod events;
mod flows;
mod journals;
mod turns;
mod undos;

use std::rc::Rc;

use super::world::*;

fn workflow(version: u32) -> Kind {
    Kind::new("Order").handling(Handling::Workflow { name: "order", version })
}

fn with_workflow(rules: Supervision) -> World {
    World::declaring(rules, [workflow(1), Kind::new("Approval").handling(Handling::Event)])
}

/// The message of the run `order:key`.
fn order(key: &str) -> NewMessage {
    of_kind("Order", op(&format!("order:{key}"), 0))
}

fn approval(key: &str, number: u32) -> NewMessage {
    of_kind("Approval", op(&format!("Approval:{key}"), number))
}

fn step() -> Wanted {
    Wanted::Step(Rc::new(policy()))
}

fn sleep(span: Millis) -> Wanted {
    Wanted::Sleep(When::After(span))
}

fn receive(key: &str) -> Wanted {
    Wanted::Receive { kind: "Approval".into(), key: Some(key.into()), within: None }
}

fn to_stock(message: NewMessage) -> Mail {
    Mail { receiver: name("STOCK:s"), location_hint: None, message }
}

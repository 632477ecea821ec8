use worker_actor::prelude::*;
use worker_actor_compile::{Add, Counter};

// A warning, which is denied here so that its text is compared.
#[deny(unused_must_use)]
pub fn forget(counter: Client<Counter>, ctx: &Ctx<Counter>) {
    counter.send(Add);
    counter.ask(Add).id("once");
    counter.send_all([Add]);
    ctx.update(|total| *total += 1);
}

fn main() {}

use worker_actor::prelude::*;
use worker_actor_compile::{Add, Counter};

fn from_outside(counter: Client<Counter>) {
    let _ = counter.send_at(Add, 2_000);
    let _ = counter.send_after(Add, 2_000);
}

fn from_inside(ctx: &Ctx<Counter>) {
    let _ = ctx.send_at(Add, 2_000);
    let _ = ctx.send_after(Add, 2_000);
}

fn main() {}

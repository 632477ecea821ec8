use worker_actor::prelude::*;
use worker_actor_compile::Counter;

#[derive(Message, Serialize, Deserialize)]
struct Subtract;

fn from_outside(counter: Client<Counter>) {
    let _ = counter.send(Subtract);
}

fn from_inside(ctx: &Ctx<Counter>) {
    let _ = ctx.send(Subtract);
}

fn from_another_actor(ctx: &Ctx<impl Actor>, counter: &Addr<Counter>) {
    let _ = ctx.send_to(counter, Subtract);
}

fn main() {}

use worker_actor::prelude::*;
use worker_actor_compile::Counter;

#[derive(Message, Serialize, Deserialize)]
struct Average;

fn ask(counter: Client<Counter>) {
    let _ = counter.query(Average);
}

fn main() {}

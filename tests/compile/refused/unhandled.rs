use worker_actor::prelude::*;

#[actor(messages(Order), queries(Stock))]
struct Shop;

#[derive(Message, Serialize, Deserialize)]
struct Order;

#[derive(Message, Serialize, Deserialize)]
struct Stock;

impl Actor for Shop {
    type State = ();

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }
}

fn main() {}

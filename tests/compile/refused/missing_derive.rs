use worker_actor::prelude::*;

#[actor(messages(Order))]
struct Shop;

#[derive(Serialize, Deserialize)]
struct Order;

impl Actor for Shop {
    type State = ();

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }
}

impl Handler<Order> for Shop {
    async fn handle(&self, _: Order, _: &Ctx<Self>) -> HandlerResult<()> {
        Ok(())
    }
}

fn main() {}

use worker_actor::prelude::*;

#[actor(messages(Order, Purchase))]
struct Shop;

#[derive(Message, Serialize, Deserialize)]
struct Order;

#[derive(Message, Serialize, Deserialize)]
#[message(kind = "Order")]
struct Purchase;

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

impl Handler<Purchase> for Shop {
    async fn handle(&self, _: Purchase, _: &Ctx<Self>) -> HandlerResult<()> {
        Ok(())
    }
}

fn main() {}

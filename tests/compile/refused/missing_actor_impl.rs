use worker_actor::prelude::*;

#[actor(messages(Order))]
struct Shop;

#[derive(Message, Serialize, Deserialize)]
struct Order;

impl Handler<Order> for Shop {
    async fn handle(&self, _: Order, _: &Ctx<Self>) -> HandlerResult<()> {
        Ok(())
    }
}

fn main() {}

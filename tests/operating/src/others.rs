//! The shop's neighbours: a receiver that is soon full, and the shop's own past.

use worker_actor::prelude::*;

#[actor(messages(Restock))]
pub struct Warehouse;

impl Actor for Warehouse {
    type State = u32;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }

    fn supervision() -> Supervision {
        Supervision::default().capacity(1, 1_000)
    }
}

#[derive(Message, Serialize, Deserialize)]
pub struct Restock {
    pub count: u32,
}

impl Handler<Restock> for Warehouse {
    async fn handle(&self, msg: Restock, ctx: &Ctx<Self>) -> HandlerResult<()> {
        ctx.update(|stock| *stock += msg.count).await;
        Ok(())
    }
}

/// The shop after a rollback: it knows none of its kinds, and not its state's version.
#[actor(binding = "SHOP")]
pub struct OldShop;

impl Actor for OldShop {
    type State = u32;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }
}

use worker_actor::prelude::*;

struct Shop;

impl Actor for Shop {
    type State = ();

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }
}

fn main() {}

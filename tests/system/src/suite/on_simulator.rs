use worker_actor::{prelude::*, testing::Sim};

use super::{Host, Subject, Verdict, scenarios};
use crate::node::Node;

impl Host for Sim {
    fn node(&self, name: &str) -> Result<Client<Node>, ClientError> {
        Ok(self.actor(name))
    }

    async fn sleep(&self, duration: Duration) {
        self.clock().sleep(duration).await;
    }

    async fn crash(&self, node: &Client<Node>) -> Verdict {
        self.crash(node);
        Ok(())
    }
}

macro_rules! tests {
    ($($module:ident::$scenario:ident,)*) => {$(
        #[test]
        fn $scenario() -> Verdict {
            (0..5).try_for_each(|seed| {
                let sim = Sim::new(seed);
                sim.register(Node::from_settings);
                let verdict = sim.run(super::$module::$scenario(Subject::new(&sim, "a")?));
                verdict.map_err(|error| HandlerError::msg(format!("seed {seed}: {error}")))
            })
        }
    )*};
}
scenarios!(tests);

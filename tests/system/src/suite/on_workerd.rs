use worker::{Delay, Method, Request, RequestInit};
use worker_actor::prelude::*;

use super::{Host, Subject, Verdict, scenarios};
use crate::node::Node;

impl Host for Env {
    fn node(&self, name: &str) -> Result<Client<Node>, ClientError> {
        self.actor(name)
    }

    async fn sleep(&self, duration: Duration) {
        Delay::from(duration).await;
    }

    /// tests/harness/instrument.js takes this request before the actor can, and aborts the object.
    async fn crash(&self, node: &Client<Node>) -> Verdict {
        let mut init = RequestInit::new();
        init.with_method(Method::Post).with_body(Some(r#"{"verb": "abort"}"#.into()));
        match node.fetch(Request::new_with_init("http://harness.invalid/", &init)?).await {
            Ok(_) => Err(HandlerError::msg("the object was not aborted")),
            Err(_) => Ok(()),
        }
    }
}

macro_rules! by_name {
    ($($module:ident::$scenario:ident,)*) => {
        pub const SCENARIOS: &[&str] = &[$(stringify!($scenario)),*];

        /// Each scenario has an actor of its own name.
        pub async fn run(env: &Env, name: &str) -> Verdict {
            let subject = Subject::new(env, name)?;
            match name {
                $(stringify!($scenario) => Box::pin(super::$module::$scenario(subject)).await,)*
                _ => Err(HandlerError::msg(format!("there is no scenario {name:?}"))),
            }
        }
    };
}
scenarios!(by_name);

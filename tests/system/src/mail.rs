//! `Node`'s messages. Each carries a script, and its kind chooses the policy.
use serde_json::Value;
use worker_actor::prelude::*;

use crate::node::Node;
use crate::steps::Step;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Script {
    /// Names the script in the log, the state and the table. An empty one logs nothing.
    pub label: String,
    pub steps: Vec<Step>,
    /// What the `failed` hook does.
    pub on_failure: Vec<Step>,
    /// The actor that sent it.
    pub from: Option<Addr<Node>>,
}

/// A message of any kind, and how to send it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mail {
    pub kind: Kind,
    pub key: String,
    pub script: Script,
    pub id: Option<String>,
    /// A delay in milliseconds.
    pub after: Option<u64>,
}

/// Takes a message whose type is only known at run time.
pub trait Courier {
    type Output;

    fn carry<M: Message<Reply = Value>>(self, message: M) -> Self::Output
    where
        Node: worker_actor::Accepts<M>;
}

macro_rules! kinds {
    ($($kind:ident($($option:tt)*): $policy:expr;)*) => {
        $(
            #[derive(Message, Serialize, Deserialize)]
            #[message(reply = Value, $($option)*)]
            pub struct $kind(#[message(key)] pub String, pub Script);

            impl Handler<$kind> for Node {
                fn policy(base: Policy) -> Policy {
                    ($policy as fn(Policy) -> Policy)(base)
                }

                async fn handle(&self, message: $kind, ctx: &Ctx<Self>) -> HandlerResult<Value> {
                    self.attempt(&message.1, ctx).await
                }

                async fn failed(&self, message: $kind, failure: &Failure, ctx: &Ctx<Self>) -> HandlerResult<()> {
                    self.report(&message.1, failure, ctx).await
                }
            }
        )*

        #[derive(Clone, Copy, Serialize, Deserialize)]
        pub enum Kind {
            $($kind),*
        }

        impl Mail {
            pub fn hand_to<C: Courier>(&self, courier: C) -> C::Output {
                match self.kind {
                    $(Kind::$kind => courier.carry($kind(self.key.clone(), self.script.clone()))),*
                }
            }
        }
    };
}

/// How long giving up a `Pauses` suspends the actor.
pub const PAUSE: Duration = Duration::from_millis(1_500);

kinds! {
    Op(): |base| base;
    Timer(alarm): |base| base;
    Hasty(name = "Op"): |base: Policy| base.timeout(Duration::from_millis(300));
    Once(name = "Op"): |base: Policy| base.max_attempts(1).max_interruptions(0);
    Restarts(name = "Op"): |base: Policy| base.on_give_up(Directive::Restart);
    Resets(name = "Op"): |base: Policy| base.on_give_up(Directive::Reset);
    Suspends(name = "Op"): |base: Policy| base.on_give_up(Directive::Suspend);
    Pauses(name = "Op"): |base: Policy| base.on_give_up(Directive::SuspendFor(PAUSE));
}

impl Mail {
    /// The label is also the key.
    pub fn new(kind: Kind, label: &str, steps: impl Into<Vec<Step>>) -> Self {
        let script = Script { label: label.into(), steps: steps.into(), ..Script::default() };
        Self { kind, key: label.into(), script, id: None, after: None }
    }

    pub fn name(&self) -> Name {
        let base = if matches!(self.kind, Kind::Timer) { Name::of::<Timer>() } else { Name::of::<Op>() };
        base.with_key(&self.key)
    }

    pub fn envelope(&self) -> Envelope<Node> {
        self.hand_to(Enveloping).addressed(self.id.clone(), self.after)
    }

    pub async fn ask(&self, node: &Client<Node>, deadline: Duration) -> Result<Value, ClientError> {
        self.id.iter().fold(self.hand_to(node), |asking, id| asking.id(id)).deadline(deadline).await
    }
}

struct Enveloping;

impl Courier for Enveloping {
    type Output = Envelope<Node>;

    fn carry<M: Message>(self, message: M) -> Self::Output
    where
        Node: worker_actor::Accepts<M>,
    {
        Envelope::new(message)
    }
}

impl Courier for &Client<Node> {
    type Output = worker_actor::Asking<Value>;

    fn carry<M: Message<Reply = Value>>(self, message: M) -> Self::Output
    where
        Node: worker_actor::Accepts<M>,
    {
        self.ask(message)
    }
}

pub trait Addressed {
    /// With the id and the delay in milliseconds, where they are given.
    fn addressed(self, id: Option<String>, after: Option<u64>) -> Self;
}

impl<A> Addressed for Envelope<A> {
    fn addressed(self, id: Option<String>, after: Option<u64>) -> Self {
        after.into_iter().map(Duration::from_millis).fold(id.into_iter().fold(self, Self::id), Self::after)
    }
}

//! The futures of a `Flow`. Each does only what the supervisor orders on its plug.

use std::{
    fmt,
    future::poll_fn,
    pin::{Pin, pin},
    rc::Rc,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures::future::LocalBoxFuture;
use serde::{Serialize, de::DeserializeOwned};
use worker_mailbox::{self as mailbox, StepResult, Wanted, codec, millis};

use super::error::StepError;
use crate::{
    Actor, Ctx, HandlerError, HandlerResult, Message, Policy,
    supervisor::{Order, Plug, Returned},
};

type Read<T> = fn(&[u8]) -> mailbox::Result<T>;

/// A step, which starts when it is first polled. Dropping it before it has returned voids it.
#[must_use = "a step does nothing until it is awaited"]
pub struct Step<'a, T> {
    plug: Rc<Plug>,
    future: LocalBoxFuture<'a, Result<T, StepError>>,
}

/// A sleep or an ask, which begins when it is first polled. Dropping an ask cancels its message.
#[must_use = "nothing is waited for or sent until this is awaited"]
pub struct Wait<T> {
    plug: Result<Plug, StepError>,
    read: Read<T>,
}

/// A wait for an event, which begins when it is first polled. It takes an event only as it returns it.
#[must_use = "nothing is waited for until this is awaited"]
pub struct Receive<T>(pub(super) Wait<T>);

impl<'a, T: Serialize + DeserializeOwned + 'a> Step<'a, T> {
    pub(super) fn new<A: Actor>(plug: Plug, mut body: impl AsyncFnMut(&Ctx<A>) -> HandlerResult<T> + 'a) -> Self {
        let plug = Rc::new(plug);
        let shared = plug.clone();
        let future = Box::pin(async move {
            loop {
                match poll_fn(|cx| plug.poll_order(cx)).await {
                    Order::Begin(handover, waker) => {
                        let scope = handover.scope.clone();
                        let (_, ctx) = Ctx::new(*handover);
                        let attempt = pin!(async {
                            let result = body(&ctx).await.map_err(HandlerError::into_fault)?;
                            Ok(codec::encode("result", &result).map_or_else(Returned::Refused, Returned::Reply))
                        });
                        plug.attempt(&scope, &waker, attempt).await;
                    }
                    Order::Return(result) => {
                        if let Poll::Ready(result) = read(&plug, result, |bytes| codec::decode("result", bytes)) {
                            return result;
                        }
                    }
                    Order::Probe | Order::Continue | Order::LastPoll => {}
                }
            }
        });
        Self { plug: shared, future }
    }
}

impl<T> Step<'_, T> {
    /// Gives this step a policy of its own. `change` gets the workflow's.
    pub fn policy(self, change: impl FnOnce(Policy) -> Policy) -> Self {
        self.plug.amend(|wanted| {
            if let Wanted::Step(policy) = wanted {
                *policy = Rc::new(change(Policy::clone(policy)));
            }
        });
        self
    }
}

impl<T> Wait<T> {
    pub(super) fn new(plug: Result<Plug, StepError>, read: Read<T>) -> Self {
        Self { plug, read }
    }
}

impl<T> Receive<T> {
    /// Waits for an event with this key, in place of the run's own.
    pub fn key(self, key: impl fmt::Display) -> Self {
        self.amend(|own, _| *own = Some(key.to_string()));
        self
    }

    fn amend(&self, change: impl FnOnce(&mut Option<String>, &mut Option<u64>)) {
        let Ok(plug) = &self.0.plug else { return };
        plug.amend(|wanted| {
            if let Wanted::Receive { key, within, .. } = wanted {
                change(key, within);
            }
        });
    }
}

impl<E: Message> Receive<E> {
    /// Gives `None` if no event has come within this time. One that comes later is left for another wait.
    pub fn within(self, limit: Duration) -> Receive<Option<E>> {
        self.amend(|_, within| *within = Some(millis(limit)));
        Receive(Wait::new(self.0.plug, |bytes| (!bytes.is_empty()).then(|| codec::decode("event", bytes)).transpose()))
    }
}

impl<T> Future for Step<'_, T> {
    type Output = Result<T, StepError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.future.as_mut().poll(cx)
    }
}

impl<T> Future for Wait<T> {
    type Output = Result<T, StepError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let plug = self.plug.as_ref().map_err(StepError::clone)?;
        let Order::Return(result) = ready!(plug.poll_order(cx)) else { return Poll::Pending };
        read(plug, result, self.read)
    }
}

impl<T> Future for Receive<T> {
    type Output = Result<T, StepError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx)
    }
}

/// Pending for ever if the result has another shape, since the run then waits for a deploy.
fn read<T>(plug: &Plug, result: StepResult, decode: Read<T>) -> Poll<Result<T, StepError>> {
    let StepResult { name, order, value, .. } = result;
    match value.map(|bytes| decode(&bytes)) {
        Ok(Ok(value)) => Poll::Ready(Ok(value)),
        Ok(Err(error)) => {
            plug.refuse(&name, &error);
            Poll::Pending
        }
        Err((kind, failure)) => Poll::Ready(Err(StepError::recorded(name, order, kind, failure))),
    }
}

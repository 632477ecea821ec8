//! The line between a run's code and the supervisor.
//!
//! Each future of a `Flow` has a port. It does nothing until the supervisor gives that port an order and polls the run.
//! So only one of them is ever ready, and combinators see results in the supervisor's order, live and on replay alike.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    future::poll_fn,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, Waker},
};

use worker_mailbox::{Fault, Halt, Millis, Policy, StepResult, Wanted};

use crate::{
    supervisor::{
        handover::{Handover, Returned},
        scope::Scope,
    },
    wire::Address,
};

const INSIDE_A_STEP: &str =
    "its `Flow` is used inside a step; end the step first, since a replay does not run it again";

pub(super) type Ended = Result<Returned, Fault>;

pub(crate) struct Line {
    pub address: Address,
    pub version: u32,
    /// The default for its steps.
    pub policy: Rc<Policy>,
    /// The time of the latest result.
    pub now: Cell<Millis>,
    /// The order of the step whose error the run has returned.
    pub propagated: Cell<Option<u32>>,
    news: RefCell<VecDeque<News>>,
    ports: Cell<u32>,
    is_in_step: Cell<bool>,
}

/// What the run's code has done while it was polled.
pub(super) enum News {
    /// A future was polled for the first time.
    Opened(Rc<Port>, String, Wanted),
    /// A future that had ignored an order was polled again.
    Heeded(u32),
    Dropped(u32),
    Undo(String, Wanted),
    Halt(Halt),
}

pub(crate) enum Order {
    /// Only shows whether the run still polls the future.
    Probe,
    /// Start an attempt, and poll it with this waker.
    Begin(Box<Handover>, Waker),
    /// Poll the attempt.
    Continue,
    /// Poll an attempt that no longer counts, so that it sees its signal.
    LastPoll,
    Return(StepResult),
}

#[derive(Default)]
pub(super) struct Port {
    pub id: u32,
    order: Cell<Option<Order>>,
    waker: Cell<Option<Waker>>,
    is_ignored: Cell<bool>,
    pub ended: Cell<Option<Ended>>,
}

/// A future's end of its port.
pub(crate) struct Plug {
    line: Rc<Line>,
    port: Rc<Port>,
    /// Until it is first polled.
    request: RefCell<Option<(String, Wanted)>>,
}

impl Line {
    pub(super) fn new(address: Address, version: u32, policy: Rc<Policy>, began: Millis) -> Rc<Self> {
        let (propagated, news, ports, is_in_step) = Default::default();
        Rc::new(Self { address, version, policy, now: Cell::new(began), propagated, news, ports, is_in_step })
    }

    pub fn plug(self: &Rc<Self>, name: String, wanted: Wanted) -> Plug {
        let port = Rc::new(Port { id: self.ports.replace(self.ports.get().wrapping_add(1)), ..Port::default() });
        Plug { line: self.clone(), port, request: RefCell::new(Some((name, wanted))) }
    }

    pub fn declare_undo(&self, name: String, undo: Wanted) {
        self.check_place();
        self.tell(News::Undo(name, undo));
    }

    pub(super) fn has_news(&self) -> bool {
        !self.news.borrow().is_empty()
    }

    pub(super) fn next_news(&self) -> Option<News> {
        self.news.borrow_mut().pop_front()
    }

    fn tell(&self, news: News) {
        self.news.borrow_mut().push_back(news);
    }

    fn check_place(&self) {
        if self.is_in_step.get() {
            self.tell(News::Halt(Halt::given_up(INSIDE_A_STEP)));
        }
    }
}

impl Port {
    pub fn give(&self, order: Order) {
        self.order.set(Some(order));
        self.waker.take().into_iter().for_each(Waker::wake);
    }

    fn has_last_poll(&self) -> bool {
        let order = self.order.take();
        let is_last_poll = matches!(order, Some(Order::LastPoll));
        self.order.set(order);
        is_last_poll
    }

    /// Takes back an order that the future has not taken. The supervisor then hears when it is next polled.
    pub fn take_back(&self) -> bool {
        let is_ignored = self.order.take().is_some();
        self.is_ignored.set(is_ignored);
        is_ignored
    }
}

impl Plug {
    /// Changes what it asks for, unless it has been polled.
    pub fn amend(&self, change: impl FnOnce(&mut Wanted)) {
        self.request.borrow_mut().iter_mut().zip([change]).for_each(|((_, wanted), change)| change(wanted));
    }

    /// Takes the next order that is more than a probe.
    pub fn poll_order(&self, cx: &Context<'_>) -> Poll<Order> {
        self.line.check_place();
        if let Some((name, wanted)) = self.request.take() {
            self.line.tell(News::Opened(self.port.clone(), name, wanted));
        }
        if self.port.is_ignored.take() {
            self.line.tell(News::Heeded(self.port.id));
        }
        self.port.waker.set(Some(cx.waker().clone()));
        self.port.order.take().filter(|order| !matches!(order, Order::Probe)).map_or(Poll::Pending, Poll::Ready)
    }

    /// Polls an attempt as the supervisor orders, until it has ended or no longer counts.
    pub async fn attempt(&self, scope: &Scope, waker: &Waker, mut body: Pin<&mut dyn Future<Output = Ended>>) {
        let mut is_first_poll = true;
        poll_fn(|cx| {
            let is_voided = scope.is_voided();
            // In any other poll, a panic of its own would be charged to the run or to another step.
            if is_voided && !self.port.has_last_poll() {
                return Poll::Ready(());
            }
            if !is_voided && !std::mem::take(&mut is_first_poll) && self.poll_order(cx).is_pending() {
                return Poll::Pending;
            }
            self.line.is_in_step.set(true);
            let polled = body.as_mut().poll(&mut Context::from_waker(waker));
            self.line.is_in_step.set(false);
            if is_voided { Poll::Ready(()) } else { polled.map(|ended| self.port.ended.set(Some(ended))) }
        })
        .await;
    }

    /// Says that the result which it was given has another shape, so the run has to wait for a deploy.
    pub fn refuse(&self, step: &str, error: &worker_mailbox::Error) {
        let error = worker_mailbox::Error::unreadable(format!("in the step {step:?}, {error}"));
        self.line.tell(News::Halt(error.into()));
    }
}

impl Drop for Plug {
    fn drop(&mut self) {
        if self.request.get_mut().is_none() {
            self.line.tell(News::Dropped(self.port.id));
        }
    }
}

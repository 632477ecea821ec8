//! The seam between the supervisor and what it runs on: Cloudflare or the simulator.

use std::{rc::Rc, task::Waker};

use futures::future::LocalBoxFuture;
use worker::Response;
use worker_mailbox::{Blame, Error, Millis, Result, Sql, Trap, Trials};

use super::{
    frame::{Frame, Peer},
    legacy::OldStorage,
};
use crate::wire::{Address, HttpRequest, Link, PendingResponse};

/// Names an event that is still open. The host makes it up, and gets exactly one [`Answer`] for it.
pub(crate) type Ticket = u32;

/// The outside, as one object sees it.
///
/// The host hands the supervisor one [`Event`] at a time. All writes until it returns, the alarm included, become
/// durable together or not at all, and nothing leaves the object before they have.
pub(crate) trait Host: Blame {
    fn now(&self) -> Millis;

    fn sql(&self) -> Rc<dyn Sql>;

    /// Sets or deletes the physical alarm.
    fn set_alarm(&self, time: Option<Millis>) -> Result<()>;

    /// Reads the physical alarm.
    fn alarm(&self) -> LocalBoxFuture<'static, Option<Millis>>;

    /// Resolves once the writes of the current event are durable.
    fn sync(&self) -> LocalBoxFuture<'static, ()>;

    /// Gives back all storage, once the last table is gone.
    fn release_storage(&self);

    /// Asks for an [`Event::Timer`] at that time, in place of the one asked for before.
    ///
    /// While one is set the object stays awake, and a trap is followed by an [`Event::Recover`].
    fn set_timer(&self, time: Option<Millis>);

    /// Asks for an [`Event::Poll`] as soon as the current event has returned.
    fn waker(&self) -> Waker;

    /// The same for all objects in the isolate.
    fn trials(&self) -> Trials;

    fn answer(&self, ticket: Ticket, answer: Answer);

    fn link(&self, binding: &str, address: &Address) -> Result<Rc<dyn Link>>;

    /// Hands a request to the test's fake, if any. The real `fetch` is no method, since every Worker links those.
    fn fake_http(&self, _request: HttpRequest) -> Option<PendingResponse> {
        None
    }

    /// A connection that is gone is ignored.
    fn transmit(&self, frame: &Frame);

    /// What is now kept with a connection, if it is still there.
    fn peer(&self, id: &str) -> Option<Peer>;

    /// Writes one line to the Worker's log, as an error.
    fn log(&self, line: &str);

    /// Writes one line to the Worker's log, as ordinary output.
    fn print(&self, line: &str);
}

pub(crate) enum Event {
    Call {
        ticket: Ticket,
        bytes: Vec<u8>,
    },
    Wake {
        ticket: Ticket,
        info: WakeInfo,
    },
    Request {
        ticket: Ticket,
        request: Request,
    },
    Timer,
    /// The waker was woken.
    Poll,
    /// A trap came while this object had work.
    Recover,
}

/// What the runtime says about a wake.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WakeInfo {
    pub scheduled: Millis,
    pub retry_count: u32,
    pub is_retry: bool,
}

/// An HTTP request or a WebSocket's event. It runs a hook, and is neither stored nor retried.
pub(crate) enum Request {
    Fetch(worker::Request),
    Opening { peer: Peer, url: String },
    Message { peer: Peer, bytes: Vec<u8> },
    Closed { peer: Peer, code: u16, reason: String },
}

impl Request {
    pub fn connection(&self) -> Option<&str> {
        match self {
            Self::Fetch(_) => None,
            Self::Opening { peer, .. } | Self::Message { peer, .. } | Self::Closed { peer, .. } => Some(&peer.id),
        }
    }

    /// The connections of a destroyed actor were closed, and their last events must not bring it back.
    pub fn creates(&self) -> bool {
        matches!(self, Self::Fetch(_) | Self::Opening { .. })
    }
}

pub(crate) enum Answer {
    /// To a call.
    Bytes(Vec<u8>),
    /// To a wake or to a socket's event. An opening has had its [`Frame::Accept`].
    Done,
    Response(Response),
    /// To a request whose hook has run, and has failed by its own fault.
    HookFailed(String),
    /// To a wake, which the platform then retries, or to a request that is lost. A viewer who sent it is closed.
    Unavailable(String),
}

impl Answer {
    pub fn lost_to(error: Error) -> Self {
        Self::Unavailable(error.text)
    }
}

/// How an object comes to be in memory.
pub(crate) struct Boot {
    /// As the runtime tells it, which may lack the name.
    pub address: Address,
    /// Random, and new for each boot.
    pub seed: u128,
    pub trap: Option<Trap>,
    /// The number of each setting of this class that has panicked, with the text.
    pub broken: Vec<(u32, String)>,
    /// Given if the class adopts.
    pub old: Option<Rc<dyn OldStorage>>,
}

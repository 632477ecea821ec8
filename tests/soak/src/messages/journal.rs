//! What the actors' own code and their callers saw, in order. The checker reads nothing else.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use worker_actor::{Failure, StartReason, Status, testing::Fault};

use crate::messages::plan::{Effect, End, JobId, Order};

/// A run of a handler or a hook, named by the place of its `Began` in the journal.
pub type RunId = usize;

/// A viewer, named by its place among the seed's viewers.
pub type ViewerId = usize;

/// What a viewer is sent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Frame {
    Snapshot(Option<RunId>),
    Committed(RunId),
    Echo(usize),
}

#[derive(Clone, Debug)]
pub enum Role {
    Handler {
        job: JobId,
        key: String,
        attempt: u32,
        retries: u32,
        scheduled: u64,
        in_wake: bool,
        others_running: usize,
    },
    Failed {
        job: JobId,
        key: String,
        failure: Failure,
    },
    Started(StartReason),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Receipt {
    Accepted,
    Replied(RunId),
    Conflict,
    Refused,
    Unknown,
}

#[derive(Clone, Debug)]
pub enum Note {
    Began {
        node: usize,
        instance: u64,
        role: Role,
    },
    /// It outlived the event that started it, so that event's writes are durable.
    Resumed(RunId),
    /// It holds the write lock, and found the state as the run `saw` had left it.
    Wrote {
        run: RunId,
        saw: Option<RunId>,
        waited: u64,
    },
    Ended {
        run: RunId,
        end: End,
        aborted: bool,
    },
    /// Its future is gone, with or without an `Ended`.
    Gone(RunId),
    /// It is inside its commit, which may yet be lost.
    Committing {
        run: RunId,
        effects: Vec<Effect>,
    },
    /// Storage refused its `in_commit`.
    Refused(RunId),
    /// A call that began at the `Calling` in place `call` has returned.
    Sent {
        call: usize,
        jobs: Vec<JobId>,
        with_id: bool,
        receipt: Receipt,
    },
    Operated {
        call: usize,
        node: usize,
        order: Order,
        is_certain: bool,
    },
    Queried {
        node: usize,
        saw: Option<RunId>,
    },
    Calling,
    /// Since the note before, on this node or on any. A deploy and an outage are crashes of all.
    Struck {
        fault: Fault,
        node: Option<usize>,
    },
    /// The older version is deployed.
    RolledBack,
    /// After the run-now that began at `call`, these jobs still wait for their first attempt's time.
    NotDue {
        call: usize,
        jobs: Vec<JobId>,
    },
    /// The probe that was sent at `call` has not started, and its node has no other work and no pause.
    Stalled {
        call: usize,
        job: JobId,
    },
    /// `socket` reads the state for a viewer's opening.
    Opened(ViewerId),
    Leaving(ViewerId),
    /// `socket` has heard of a viewer's closing.
    Left(ViewerId),
}

impl From<Fault> for Note {
    fn from(fault: Fault) -> Self {
        Self::Struck { fault, node: None }
    }
}

pub type Journal = crate::journal::Journal<Note>;

/// All that is known once a seed has come to rest.
#[derive(Default)]
pub struct Evidence {
    pub notes: Vec<(u64, Note)>,
    /// The runs whose commits are on disk, once for each commit.
    pub durable: Vec<RunId>,
    /// The dead letters, each with the place at which it was last seen.
    pub dead: BTreeMap<JobId, usize>,
    pub statuses: Vec<(JobId, Status<RunId>)>,
    /// For each node that exists: the last run that wrote its state.
    pub states: Vec<(usize, Option<RunId>)>,
    pub viewings: Vec<Viewing>,
    /// The simulator's, with the time from which its lines count. Only it shows a call that the client repeats.
    pub trace: (u64, String),
}

/// What a viewer that was let in has seen.
#[derive(Debug)]
pub struct Viewing {
    pub viewer: ViewerId,
    pub node: usize,
    pub frames: Vec<Frame>,
    /// It has sent the numbers below this one.
    pub spoken: usize,
    pub is_open: bool,
}

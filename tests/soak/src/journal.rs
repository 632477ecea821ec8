//! What the actors' own code and their callers saw, in order. The checker reads nothing else.

use std::{cell::RefCell, collections::BTreeSet};

use worker_actor::{Failure, StartReason, Status, testing::Clock};

use crate::plan::{Effect, End, JobId, Order};

/// A run of a handler or a hook, named by the place of its `Began` in the journal.
pub type RunId = usize;

#[derive(Clone, Debug)]
pub enum Role {
    Handler { job: JobId, key: String, attempt: u32, scheduled: u64, in_wake: bool, others_running: usize },
    Failed { job: JobId, key: String, failure: Failure },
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
}

pub struct Journal {
    clock: Clock,
    /// Whether notes go to the simulator's trace too.
    is_traced: bool,
    notes: RefCell<Vec<(u64, Note)>>,
}

impl Journal {
    pub fn new(clock: Clock, is_traced: bool) -> Self {
        Self { clock, is_traced, notes: RefCell::default() }
    }

    /// Returns the note's place.
    pub fn note(&self, note: Note) -> usize {
        let place = self.size();
        if self.is_traced {
            self.clock.note(format_args!("    [{place}] {note:?}"));
        }
        self.notes.borrow_mut().push((self.clock.now().as_millis(), note));
        place
    }

    pub fn size(&self) -> usize {
        self.notes.borrow().len()
    }

    pub fn take(&self) -> Vec<(u64, Note)> {
        self.notes.take()
    }
}

/// All that is known once a seed has come to rest.
#[derive(Default)]
pub struct Evidence {
    pub notes: Vec<(u64, Note)>,
    /// The runs whose commits are on disk, once for each commit.
    pub durable: Vec<RunId>,
    pub dead: BTreeSet<JobId>,
    pub statuses: Vec<(JobId, Status<RunId>)>,
    /// For each node that exists: the last run that wrote its state.
    pub states: Vec<(usize, Option<RunId>)>,
}

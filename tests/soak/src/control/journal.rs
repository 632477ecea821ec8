//! What the handlers and their callers saw, in order. The checker reads nothing else.

use worker_actor::{Status, testing::Fault};

use super::plan::{Act, Code, Kind, LetterId};

/// A note's place in the journal.
pub type Place = usize;

/// The start of an attempt or of a run.
#[derive(Clone, Debug)]
pub struct Start {
    pub kind: Kind,
    /// A series has none.
    pub letters: Vec<LetterId>,
    /// Of its first letter, under `code`.
    pub group: Option<u8>,
    pub code: Code,
    pub time: u64,
    /// A run does not know it.
    pub scheduled: Option<u64>,
    pub key: String,
    /// The attempts of its group that run, itself included.
    pub running: usize,
    /// By all attempts and steps that run, itself included.
    pub slots_taken: usize,
}

#[derive(Clone, Debug)]
pub enum Note {
    Began(Box<Start>),
    /// The attempt that began there has returned `throttled` for so long, and had not been voided.
    Throttled(Place, u64),
    Booted,
    Acting(Act),
    /// The call for that act has returned. Unless it `is_certain`, it may have had its effect or not, or may have it yet.
    Answered {
        act: Place,
        is_certain: bool,
    },
    Struck(#[expect(dead_code, reason = "it is for the trace")] Fault),
}

impl From<Fault> for Note {
    fn from(fault: Fault) -> Self {
        Self::Struck(fault)
    }
}

pub type Journal = crate::journal::Journal<Note>;

/// All that is known once a seed is over.
#[derive(Clone)]
pub struct Evidence {
    pub began: u64,
    pub notes: Vec<(u64, Note)>,
    /// The letters of each commit, in order.
    pub commits: Vec<Vec<LetterId>>,
    /// The scheduled times of the series' runs that have committed.
    pub ticks: Vec<u64>,
    /// By letter.
    pub statuses: Vec<Status<()>>,
}

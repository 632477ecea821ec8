//! What `adopt` and the callers saw, and what has committed. The checker reads nothing else.

use serde::{Deserialize, Serialize};
use worker_actor::{ErrorKind, testing::Fault};

use super::plan::{Act, Setback};

/// A note's place in the journal.
pub type Place = usize;
pub type Pairs = Vec<(String, u32)>;
pub type Journal = crate::journal::Journal<Note>;

#[derive(Clone, Debug)]
pub enum Note {
    /// A try of `adopt` has begun, after so many wakes of the object.
    Adopting {
        alarm: Option<u64>,
        wakes: u64,
    },
    Read {
        by_key: Pairs,
        by_prefix: Pairs,
        rows: Option<Vec<u32>>,
    },
    Paged(Vec<Pairs>),
    SetBack(Setback),
    /// Code has made its effects. They have committed if the witness hears of this place.
    Ran {
        code: Code,
        is_adopted: bool,
    },
    Calling(Act),
    /// Only a query has a reply: whether the state was adopted.
    Answered {
        call: Place,
        result: Result<Option<bool>, ErrorKind>,
    },
    /// All is quiet after a round.
    Surveyed {
        keys: Vec<String>,
        has_tables: bool,
        has_alarm: bool,
    },
    Struck(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Code {
    Adopt,
    Created,
    /// `started` after a reset.
    StartedAfresh,
    /// The alarm that `adopt` sent, with its scheduled time.
    Renew(u64),
    /// The operation that `adopt` sent.
    FollowUp,
    /// The message of that call.
    Job(Place),
}

impl From<Fault> for Note {
    fn from(fault: Fault) -> Self {
        Self::Struck(fault)
    }
}

/// All that is known once a seed is over.
#[derive(Clone)]
pub struct Evidence {
    /// The time of the old alarm, unless code without `adopts` has used it up.
    pub old_alarm: Option<u64>,
    /// The log, while that code ran.
    pub early_log: String,
    pub notes: Vec<(u64, Note)>,
    /// The `Ran` notes that the witness has heard of, in order.
    pub commits: Vec<Place>,
}

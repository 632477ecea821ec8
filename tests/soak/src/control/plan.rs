//! What one seed is going to do: its limits, its messages, its operator and its faults. Times are in milliseconds.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use worker_actor::{control::Priority, testing::Fault};

use crate::is_default;

/// A letter's place in the plan, which is also its id.
pub type LetterId = usize;

/// The first run of the series is this long after the plan begins.
pub const SERIES_BEGINS: u64 = 1_000;
/// The limit of each kind whose messages expire.
pub const EXPIRY: u64 = 3_000;

/// An operation, a debounced alarm, a batch, a workflow and a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Call,
    Ring,
    Line,
    Trip,
    Tick,
}

pub const KINDS: [Kind; 5] = [Kind::Call, Kind::Ring, Kind::Line, Kind::Trip, Kind::Tick];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// So many starts in the plan's window.
    #[serde(skip_serializing_if = "is_default")]
    pub throttle: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub concurrency: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub expires_after: Option<u64>,
}

/// What a deploy decides.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    /// By kind.
    pub limits: [Limits; KINDS.len()],
    pub batch: (usize, u64),
    /// Whether groups go by the letters' `region`, and `Call` has neither groups nor priorities.
    pub is_regrouped: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum End {
    #[default]
    Succeed,
    Error,
    Panic,
    Kill,
    Hang,
    Throttled(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub kind: Kind,
    pub key: usize,
    pub group: u8,
    pub region: u8,
    pub priority: Priority,
    /// How long an attempt waits for the outside.
    #[serde(default, skip_serializing_if = "is_default")]
    pub takes: u64,
    /// How its first attempt ends.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first: End,
    /// Whether all its later attempts fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_bad: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verb {
    Pause,
    Unpause,
    Cancel,
    Throttle(u32),
}

/// It is for one group of a kind, or for all.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub verb: Verb,
    pub kind: Kind,
    pub group: Option<u8>,
    /// Whether a handler gives it, and not an operator.
    pub is_from_inside: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    Send(Range<LetterId>),
    Order(Order),
    Crash,
    Outage(u64),
    Deploy(Box<Code>),
}

/// The series that `started` declares each time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub period: u64,
    pub runs: u64,
    pub jitter: u64,
    pub catches_up: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub seed: u64,
    pub concurrency: usize,
    pub starts_per_event: u32,
    pub window: u64,
    pub debounce: (u64, u64),
    pub series: Series,
    pub code: Code,
    pub letters: Vec<Letter>,
    /// Each after a pause.
    pub acts: Vec<(u64, Act)>,
    #[serde(with = "crate::faults")]
    pub faults: Vec<(Fault, f64)>,
}

impl Code {
    pub fn limits(&self, kind: Kind) -> Limits {
        self.limits[kind as usize]
    }

    /// `None` if its kind has only one.
    pub fn group_of(&self, letter: &Letter) -> Option<u8> {
        if self.is_regrouped { (letter.kind != Kind::Call).then_some(letter.region) } else { Some(letter.group) }
    }
}

impl Order {
    pub fn covers(&self, kind: Kind, group: Option<u8>) -> bool {
        self.kind == kind && (self.group.is_none() || self.group == group)
    }
}

impl Plan {
    /// Whether every call arrives once and at once, and nothing is cut off.
    pub fn is_calm(&self) -> bool {
        self.faults.is_empty()
            && self.acts.iter().all(|(_, act)| matches!(act, Act::Send(_) | Act::Order(_)))
            && self.letters.iter().all(|letter| !matches!(letter.first, End::Panic | End::Kill))
    }
}

//! A run's time at work, from taking its claim until it rests or ends.

use std::rc::Rc;

use super::journal::Journal;
use crate::{
    Millis, Name, Policy,
    scheduler::{run::Durability, running::Seat, trap::Suspect, trial::Trial},
    store::{Entry, RunRecord},
};

/// A run at work. Like a [`Run`](crate::Run), it is left to recovery if it is dropped.
pub struct Activation {
    pub(super) entry: Entry,
    pub(super) kind: usize,
    /// The default for its steps.
    pub(super) policy: Rc<Policy>,
    pub(super) journal: Journal,
    pub(super) durability: Durability,
    /// When it last took or kept its slot.
    pub(super) since: Millis,
    /// Its first step uses the start that it took itself.
    pub(super) is_prepaid: bool,
    /// How many more steps have to be recorded before they run, because of a crash.
    pub(super) wary_starts: u32,
    /// A crash has cut off its last time at work. Its tally forgets that once its steps are charged.
    pub(super) follows_a_crash: bool,
    pub(super) wake: Millis,
    pub(super) _held: (Seat, Option<Trial>),
}

impl Activation {
    pub fn seq(&self) -> u64 {
        self.entry.place.seq
    }

    /// The number of its kind in the settings.
    pub fn kind(&self) -> usize {
        self.kind
    }

    pub fn name(&self) -> &Name {
        &self.entry.place.name
    }

    pub fn step_policy(&self) -> &Rc<Policy> {
        &self.policy
    }

    /// Its workflow's version when it began, and when that was.
    pub fn beginning(&self) -> (u32, Millis) {
        self.entry.record.run.as_ref().map_or((0, 0), |run| (run.version, run.began))
    }

    pub fn durability(&self) -> Durability {
        self.durability
    }

    /// Whom to blame if its code traps outside a step.
    pub fn suspect(&self) -> Suspect {
        Suspect::Attempt { seq: self.seq() }
    }

    /// Goes on with the journal that the run had when it last rested.
    pub fn take_over(&mut self, journal: Journal) {
        self.journal = journal;
    }

    /// From where in the order of results a redrive retries failed steps, if the run now returns an error.
    ///
    /// An error after which the run has begun another step was caught, unless it is the one that is `propagated`.
    pub fn retry_from(&self, propagated: Option<u32>) -> u32 {
        self.journal.uncaught_from.min(propagated.unwrap_or(u32::MAX))
    }

    pub(super) fn record(&mut self) -> &mut RunRecord {
        self.entry.record.run.get_or_insert_default()
    }
}

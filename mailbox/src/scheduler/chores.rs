//! Work that needs no handler: ending a suspension, sweeping, and looking at parked messages.

use super::{
    Scheduler,
    trap::{Suspect, Trap},
    work::{Turn, Work},
};
use crate::{Lane, Millis, Result, Store, after, store::Entry, transact};

/// Parked messages that one wake looks at.
const RECHECKS_PER_WAKE: u64 = 100;
const LONGEST_RECHECK: Millis = 300_000;

/// The next look at the parked messages. A deploy wakes nothing, so they have to be looked at for ever.
pub(super) struct Recheck {
    time: Millis,
    /// Where the last look stopped.
    after: Option<Entry>,
    /// The message that was being filed when the last boot trapped.
    culprit: Option<u64>,
}

impl Recheck {
    pub fn at_boot(store: &Store, trap: Option<&Trap>) -> Self {
        let culprit = trap.and_then(|trap| if let Suspect::Policy { seq } = trap.suspect { Some(seq) } else { None });
        let mut recheck = Self { time: store.now(), after: None, culprit };
        // Reading a parked message may be what trapped.
        if trap.is_some() {
            recheck.put_off(store);
        }
        recheck
    }

    pub fn time(&self) -> Millis {
        self.time
    }

    /// Waits as long again as the latest message has been parked.
    pub fn put_off(&mut self, store: &Store) {
        self.time = after(store.now(), store.now().saturating_sub(store.parked_since()).clamp(1_000, LONGEST_RECHECK));
    }
}

impl Scheduler {
    pub(super) fn do_chores(&mut self, _: Turn) -> Result<Option<Work>> {
        let suspended_until = self.store.lifecycle().suspension.as_ref().and_then(|suspension| suspension.until);
        if suspended_until.is_some_and(|until| until <= self.now()) {
            return transact(self, Self::resume).map(|()| Some(Work::Done));
        }
        if !self.pace.take_chores() {
            return Ok(None);
        }
        if self.store.is_sweeping() {
            transact(self, |this| this.store.sweep_on())?;
        }
        self.refile_on(self.recheck.culprit)?;
        self.recheck_parked().map(|()| Some(Work::Done))
    }

    /// Lets the parked messages that this code can read run. Looking writes nothing.
    fn recheck_parked(&mut self) -> Result<()> {
        if self.store.counts().unreadable == 0 || self.now() < self.recheck.time {
            return Ok(());
        }
        let parked = self.store.parked(self.recheck.after.as_ref(), RECHECKS_PER_WAKE)?;
        self.recheck.after = parked.last().filter(|_| parked.len() as u64 == RECHECKS_PER_WAKE).cloned();
        match self.recheck.after {
            Some(_) => self.recheck.time = self.now(),
            None => self.recheck.put_off(&self.store),
        }
        for mut entry in parked {
            if self.blaming(Suspect::Attempt { seq: entry.place.seq }, |this| this.can_read(&entry))? {
                transact(self, |this| this.store.unpark(&mut entry))?;
                // If it kills the process, that erases its new turn, and the next boot would not find it overdue.
                self.recovery.suspect_crash(self.now());
            }
        }
        Ok(())
    }

    fn can_read(&self, entry: &Entry) -> Result<bool> {
        Ok(match self.runnable_kind(entry).and(self.settings.kind(&entry.record.kind)) {
            _ if entry.is_damaged() => false,
            _ if entry.place.lane == Lane::Outbox => true,
            Some((_, kind)) => (kind.can_read)(&self.store.payload(entry)?),
            None => false,
        })
    }
}

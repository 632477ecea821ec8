//! When the actor has to wake.

use super::{Presence, Scheduler, gate::Why};
use crate::{Millis, Result, store::Track};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deadline {
    pub time: Millis,
    pub why: Why,
}

impl Scheduler {
    /// When the physical alarm has to fire, at the latest.
    pub fn next_wake(&self) -> Result<Option<Deadline>> {
        let mut deadlines = self.deadlines()?;
        // What a storage error kept from happening has to be tried again, and not before the pause is over.
        if let Some(time) = self.pace.stalled_until(self.now()) {
            deadlines.retain(|deadline| deadline.why == Why::Watchdog);
            deadlines.push(Deadline { time, why: Why::Stall });
        }
        Ok(deadlines.into_iter().min_by_key(|deadline| deadline.time))
    }

    /// When to ask for work again without waiting for a wake.
    pub fn next_timer(&self) -> Option<Millis> {
        self.owed_hooks.iter().map(|(_, ready)| *ready).filter(|ready| *ready > self.now()).min()
    }

    /// While anything runs, the physical alarm is at most this far ahead.
    pub fn watchdog(&self) -> Millis {
        self.settings.rules().watchdog
    }

    /// Whether anything runs that a crash would cut off.
    pub fn is_busy(&self) -> bool {
        self.running.is_busy()
    }

    pub(super) fn deadlines(&self) -> Result<Vec<Deadline>> {
        let (now, lifecycle, counts) = (self.now(), self.store.lifecycle(), self.store.counts());
        // With a state that it cannot read and no message to deliver, an actor may as well wait for its next event.
        let is_dormant = lifecycle.state_unreadable && lifecycle.reason.is_none() && counts.pending == 0;
        let needs_start = self.owes_start() && !lifecycle.vacant && !self.running.is_starting() && !is_dormant;
        let first_hook = self.owed_hooks.iter().map(|(_, ready)| *ready).min();
        let own = [
            (self.is_busy().then_some(now + self.watchdog()), Why::Watchdog),
            (self.running.next_wake(), Why::NotDue),
            (self.store.is_sweeping().then_some(now), Why::Sweep),
            (lifecycle.suspension.as_ref().and_then(|suspension| suspension.until), Why::Suspension),
            (needs_start.then_some(lifecycle.start_at), Why::Start),
            (self.orphan().map(|_| now), Why::Recovery),
            ((counts.unreadable > 0).then(|| self.recheck.time()), Why::Parked),
            (first_hook.filter(|_| self.presence == Presence::Up), Why::FailedHook),
        ];
        let mut deadlines: Vec<_> =
            own.into_iter().filter_map(|(time, why)| Some(Deadline { time: time?, why })).collect();
        for track in [Track::Outbox].into_iter().chain(Track::STARTING.into_iter().flatten()) {
            deadlines.extend(self.wakes_for(track)?.into_iter().map(|(time, why)| Deadline { time, why }));
        }
        Ok(deadlines)
    }
}

//! How much the events so far allow. The platform gives each event its own CPU time and its own subrequests.

use crate::Millis;

const CALLS_PER_WAKE: u32 = 40;
const FIRST_STALL: Millis = 500;
const LONGEST_STALL: Millis = 60_000;

/// An event, as far as it matters for what may start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    /// A query or an inspection, which starts nothing.
    Read,
    /// Messages from another actor.
    Mail,
    /// A send, a request or an operator's command.
    Client,
    Wake {
        is_retry: bool,
    },
    /// The first event after a trap. It may start no handler, so handlers that panic in turn are spread over wakes.
    Recovery,
}

#[derive(Default)]
pub(super) struct Pace {
    /// False until an event asks for work.
    is_active: bool,
    /// How many more handlers the latest event may start.
    starts_left: u32,
    /// When the latest event came that may start handlers.
    event_began: Millis,
    wake: Option<Wake>,
    /// After a storage error, nothing is tried until then.
    stalled_until: Millis,
    last_stall: Millis,
}

struct Wake {
    began: Millis,
    calls_left: u32,
    owes_chores: bool,
}

impl Pace {
    pub fn note(&mut self, arrival: Arrival, now: Millis, starts_per_event: u32) {
        use Arrival::{Client, Mail, Read, Recovery};
        self.is_active |= arrival != Read;
        if !matches!(arrival, Read | Recovery) {
            (self.starts_left, self.event_began) = (starts_per_event, now);
        }
        // Not for mail or a wake: actors with full disks would keep each other, or themselves, awake.
        if arrival == Client {
            self.stalled_until = self.stalled_until.min(now);
        }
        match arrival {
            Arrival::Wake { .. } => {
                self.wake = Some(Wake { began: now, calls_left: CALLS_PER_WAKE, owes_chores: true })
            }
            // Calls would now count as this event's, and actors that answer each other would build up call depth.
            Read | Mail | Client => self.wake.iter_mut().for_each(|wake| wake.calls_left = 0),
            Recovery => {}
        }
    }

    pub fn end_wake(&mut self) {
        self.wake = None;
    }

    pub fn wake_began(&self) -> Option<Millis> {
        self.wake.as_ref().map(|wake| wake.began)
    }

    pub fn event_began(&self) -> Millis {
        self.event_began
    }

    pub fn is_active(&self) -> bool {
        self.is_active
    }

    pub fn may_work(&self, now: Millis) -> bool {
        self.is_active && self.stalled_until(now).is_none()
    }

    pub fn has_starts(&self) -> bool {
        self.starts_left > 0
    }

    pub fn spend_start(&mut self) {
        self.starts_left = self.starts_left.saturating_sub(1);
    }

    pub fn refund_start(&mut self) {
        self.starts_left = self.starts_left.saturating_add(1);
    }

    pub fn has_calls(&self) -> bool {
        self.wake.as_ref().is_some_and(|wake| wake.calls_left > 0)
    }

    pub fn spend_call(&mut self) {
        self.wake.iter_mut().for_each(|wake| wake.calls_left = wake.calls_left.saturating_sub(1));
    }

    /// True once for each wake.
    pub fn take_chores(&mut self) -> bool {
        self.wake.as_mut().is_some_and(|wake| std::mem::take(&mut wake.owes_chores))
    }

    pub fn stalled_until(&self, now: Millis) -> Option<Millis> {
        (now < self.stalled_until).then_some(self.stalled_until)
    }

    /// Returns the pause, which doubles while errors follow each other closely.
    pub fn stall(&mut self, now: Millis) -> Millis {
        let earlier = if now <= self.stalled_until + LONGEST_STALL { self.last_stall } else { 0 };
        self.last_stall = (2 * earlier).clamp(FIRST_STALL, LONGEST_STALL);
        self.stalled_until = now + self.last_stall;
        self.last_stall
    }
}

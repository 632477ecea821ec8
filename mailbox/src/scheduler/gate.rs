//! The one place that decides whether a message may start, or be shipped.
//!
//! Starts from a queue, starts straight from a call, and the time of the next wake all come from [`Scheduler::gate`].
//! So they cannot disagree. A rule that lets others pass a name also has to tell `candidates` how far to read.

use std::cmp::Ordering;

use super::{Presence, Scheduler, run::Durability, settings::Handling};
use crate::{
    Lane, Millis, NEVER, Policy, Priority, Rate, Reason, Result, Waiting, after,
    store::{Entry, Front, GroupState, Track},
};

/// Calls that hang take memory, so there is a limit to how many may.
const MAX_OPEN_CALLS: usize = 200;
const MAX_OPEN_BYTES: usize = 32_000_000;
/// After so many interruptions in a row a message runs alone, so that it takes no others down.
pub(super) const ALONE_AFTER: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Gate {
    Open,
    /// It needs a wake at this time.
    Until(Millis, Why),
    /// It needs no wake of its own: what blocks it has a deadline, or ends with an event.
    Blocked(Why),
}

/// Why something waits, and so why the actor has to wake.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Why {
    /// The actor has to start first.
    Start,
    Suspension,
    Concurrency,
    /// A message runs alone, or waits until it can.
    Alone,
    /// A voided handler holds its name, or its receiver is being called.
    NameIsHeld,
    NotDue,
    /// A run waits for an event, or for one of its undos.
    Event,
    /// The current event may not start it.
    NextWake,
    /// Something runs or is about to, and a crash may cut it off.
    Watchdog,
    Sweep,
    Parked,
    FailedHook,
    /// A claim has no running code behind it.
    Recovery,
    Stall,
}

/// What the gate remembers.
#[derive(Default)]
pub(super) struct Gatekeeper {
    /// The next message has to run alone, so no other starts until those that run have ended.
    is_draining: bool,
}

pub(super) fn runs_alone(entry: &Entry) -> bool {
    entry.record.tally.streak >= ALONE_AFTER
}

/// What holds back a whole group. The store asks this whenever the group changes, and gives it its tickets by the answer.
pub(super) fn gate_of_group(group: &GroupState<'_>) -> Option<Waiting> {
    let rate_allows = group.rate.and_then(|Rate { starts, window }| {
        let mut later = 0;
        let (oldest_in_the_way, _) = group.starts.iter().rev().find(|(_, count)| {
            later += u64::from(*count);
            later >= starts.into()
        })?;
        Some(after(*oldest_in_the_way, window))
    });
    let opens = rate_allows.unwrap_or(0).max(group.held_until);
    if group.is_paused {
        Some(Waiting::new(Reason::Paused, None))
    } else if opens > group.now {
        Some(Waiting::new(Reason::Throttled, Some(opens)))
    } else {
        group.concurrency.filter(|limit| group.running >= *limit).map(|_| Waiting::new(Reason::Limit, None))
    }
}

impl Scheduler {
    fn gate(&self, front: &Front) -> Result<Gate> {
        if let Some(gate) = self.gate_of_track(front.track).or_else(|| self.gate_of_name(front)) {
            return Ok(gate);
        }
        Ok(if front.ready == NEVER {
            Gate::Blocked(Why::Event)
        } else if front.ready > self.now() {
            Gate::Until(front.ready, Why::NotDue)
        } else if !self.event_serves(front.track) || self.came_after_the_wake(front)? {
            Gate::Until(front.ready, Why::NextWake)
        } else if front.track != Track::Outbox && self.presence != Presence::Up {
            Gate::Until(self.wake_in_case(front), Why::Start)
        } else if self.leaves_last_slot(front)? {
            Gate::Until(self.wake_in_case(front), Why::Concurrency)
        } else {
            Gate::Open
        })
    }

    /// What holds back everything on a track. It costs no reads.
    fn gate_of_track(&self, track: Track) -> Option<Gate> {
        if track == Track::Outbox {
            let (calls, bytes) = self.running.open_calls();
            return (calls >= MAX_OPEN_CALLS || bytes >= MAX_OPEN_BYTES).then_some(Gate::Blocked(Why::Concurrency));
        }
        let (lifecycle, claims, running) = (self.store.lifecycle(), self.store.claim_count(), self.running.messages());
        let why = if lifecycle.vacant || self.running.is_starting() || self.owes_start() {
            Why::Start
        } else if lifecycle.suspension.is_some() {
            Why::Suspension
        // A handler that was cancelled inside a call has lost its claim, but runs on until that call commits.
        } else if self.slots_taken() >= self.settings.rules().concurrency || running + self.owed_hooks.len() > claims {
            Why::Concurrency
        } else if self.running.runs_one_alone() || (self.gatekeeper.is_draining && running > 0) {
            Why::Alone
        } else {
            return None;
        };
        Some(Gate::Blocked(why))
    }

    /// What holds back one name, and lets others pass it.
    fn gate_of_name(&self, front: &Front) -> Option<Gate> {
        let name = &front.place.name;
        if front.track == Track::Outbox {
            let is_overtaken = *name == name.ordinary() && self.running.is_calling(&name.urgent());
            return (is_overtaken || self.running.is_calling(name)).then_some(Gate::Blocked(Why::NameIsHeld));
        }
        if front.ready == NEVER || front.place.lane == Lane::Group {
            return None;
        }
        // The name may also come free unseen, when the instance goes.
        let until = self.running.held_until(name)?.min(self.now() + self.watchdog());
        Some(Gate::Until(until.max(front.ready), Why::NameIsHeld))
    }

    /// Whether the current event may start anything from a track.
    fn event_serves(&self, track: Track) -> bool {
        let may_start = self.pace.has_starts() && !self.gatekeeper.is_draining;
        self.pace.may_work(self.now())
            && match track {
                Track::Prompt | Track::HighPrompt | Track::LowPrompt => may_start,
                Track::Wake | Track::HighWake | Track::LowWake => may_start && self.pace.wake_began().is_some(),
                Track::Outbox => self.pace.has_calls(),
                Track::Parked | Track::Idle | Track::Member(_) => false,
            }
    }

    /// A wake starts only what was due when it began, so that a chain goes one step per wake.
    fn came_after_the_wake(&self, front: &Front) -> Result<bool> {
        let needs_wake = front.track != Track::Outbox && !front.track.is_prompt();
        let Some(began) = self.pace.wake_began().filter(|began| needs_wake && *began < front.ready) else {
            return Ok(false);
        };
        // An operation that was due before the wake may follow others of its name within that wake.
        Ok(self.store.entry(&front.place)?.is_none_or(|entry| entry.is_alarm() || began < entry.record.not_before))
    }

    /// The last slot is left to a message that only needs a wake and should go first, or a stream of others would starve it.
    fn leaves_last_slot(&self, front: &Front) -> Result<bool> {
        if front.track == Track::Outbox || self.slots_taken() + 1 != self.settings.rules().concurrency {
            return Ok(false);
        }
        for [_, track] in Track::STARTING {
            let goes_first = |other: &Front| match track.priority().cmp(&front.track.priority()) {
                Ordering::Greater => other.ready <= self.now() + 1,
                _ => other.ready < front.ready,
            };
            let is_rival = track != front.track && track.priority() >= front.track.priority();
            if is_rival
                && self
                    .candidates(track)?
                    .last()
                    .is_some_and(|other| goes_first(other) && self.gate_of_name(other).is_none())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn slots_taken(&self) -> usize {
        self.store.claim_count() + self.running.steps()
    }

    /// Whether a step may run in its run's own slot or, if it `is_extra`, in one beside that.
    ///
    /// A run that `has_had_its_turn` hands its slot on, and no run takes the last one from a message that is due.
    pub(super) fn lets_step_through(&self, is_extra: bool, needs_start: bool, has_had_its_turn: bool) -> Result<bool> {
        let is_stopped = self.store.lifecycle().suspension.is_some()
            || self.due_suspension().is_some()
            || self.gatekeeper.is_draining;
        if !self.pace.may_work(self.now()) || (needs_start && !self.pace.has_starts()) || is_stopped {
            return Ok(false);
        }
        if is_extra && self.gate_of_track(Track::Wake).is_some() {
            return Ok(false);
        }
        let takes_last_slot = self.slots_taken() + usize::from(is_extra) >= self.settings.rules().concurrency;
        if takes_last_slot && (is_extra || has_had_its_turn) {
            let is_due = |front: &Front| front.ready <= self.now() && self.gate_of_name(front).is_none();
            for track in Track::STARTING.into_iter().flatten() {
                if self.candidates(track)?.last().is_some_and(is_due) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// When to wake for a front that the current event should get to. An operation about to start counts as running.
    fn wake_in_case(&self, front: &Front) -> Millis {
        if front.track.is_prompt() { self.now() + self.watchdog() } else { front.ready }
    }

    /// The fronts on a track up to the first whose name is free. Those behind it cannot start sooner.
    fn candidates(&self, track: Track) -> Result<Vec<Front>> {
        let held = if track == Track::Outbox { self.running.held_queues() } else { self.running.voided() };
        self.store.fronts_until(track, held, &|front| self.gate_of_name(front).is_none())
    }

    /// When what is on a track needs a wake.
    pub(super) fn wakes_for(&self, track: Track) -> Result<Vec<(Millis, Why)>> {
        let mut wakes = Vec::new();
        let is_blocked = matches!(self.gate_of_track(track), Some(Gate::Blocked(_)));
        for front in if is_blocked { Vec::new() } else { self.candidates(track)? } {
            match self.gate(&front)? {
                Gate::Open => wakes.push((self.wake_in_case(&front), Why::Watchdog)),
                Gate::Until(time, why) => wakes.push((time, why)),
                Gate::Blocked(_) => {}
            }
        }
        Ok(wakes)
    }

    /// Of the messages on these tracks whose gate is open, the one that has waited longest.
    pub(super) fn first_open(&self, tracks: &[Track]) -> Result<Option<Entry>> {
        let mut open = Vec::new();
        for track in tracks.iter().filter(|track| self.event_serves(**track) && self.gate_of_track(**track).is_none()) {
            if let Some(front) = self.candidates(*track)?.pop()
                && self.gate(&front)? == Gate::Open
            {
                open.push(front);
            }
        }
        let first = open.into_iter().min_by_key(|front| (front.ready, front.place.seq));
        first.map_or(Ok(None), |front| self.store.entry(&front.place))
    }

    /// Lets the next stored message through, if one may start.
    pub(super) fn pass_queued(&mut self) -> Result<Option<Entry>> {
        // Only a wake can start the message that has to run alone, so only a wake may reconsider.
        self.gatekeeper.is_draining &= self.pace.wake_began().is_none();
        let first = Track::STARTING.iter().find_map(|tracks| self.first_open(tracks).transpose());
        let Some(mut entry) = first.transpose()? else { return Ok(None) };
        // A ticket that is out of date comes through itself.
        if entry.place.lane == Lane::Group {
            entry = self.most_urgent_of_its_group(entry)?;
            entry = self.store.member_for(&entry)?.unwrap_or(entry);
        }
        self.gatekeeper.is_draining = runs_alone(&entry) && self.running.messages() > 0;
        Ok((!self.gatekeeper.is_draining).then(|| self.count_start()).map(|()| entry))
    }

    /// A more urgent ticket of the same group may be open, and hidden behind another group's that needs a new wake.
    fn most_urgent_of_its_group(&self, ticket: Entry) -> Result<Entry> {
        for (front, other) in self.store.more_urgent_tickets(&ticket)? {
            if self.gate(&front)? == Gate::Open {
                return Ok(other);
            }
        }
        Ok(ticket)
    }

    /// Whether a message that is not stored yet may run straight from its call, if its policy allows that.
    pub(super) fn may_pass_unstored(&self, entry: &Entry) -> Result<bool> {
        let priority = entry.record.filing.as_ref().map_or(Priority::Normal, |filing| filing.priority);
        let front = Front { track: Track::of_tickets(priority, true), ready: self.now(), place: entry.place.clone() };
        let is_outranked = |tracks: &[Track; 2]| self.first_open(tracks).map(|first| first.is_some());
        let higher = Track::STARTING.iter().filter(|[track, _]| track.priority() > priority);
        Ok(entry.record.prompt
            && self.due_suspension().is_none()
            && self.settings.handling(&entry.record.kind) == Handling::Handler
            && self.gate(&front)? == Gate::Open
            && entry.group().map_or(Ok(true), |group| self.store.is_free(&group))?
            && !higher.map(is_outranked).find(|is_so| *is_so != Ok(false)).unwrap_or(Ok(false))?
            && self.store.would_be_front(entry)?)
    }

    pub(super) fn count_start(&mut self) {
        self.pace.spend_start();
    }

    /// A start that nothing recorded is free, unless the policy forbids it or the message may have killed the process.
    pub(super) fn durability(&self, entry: &Entry, policy: &Policy) -> Durability {
        let is_risky =
            entry.record.tally.interruptions > 0 || self.recovery.doubts(entry, self.settings.rules().starts_per_event);
        if is_risky || policy.records_every_start() { Durability::Upfront } else { Durability::Lazy }
    }
}

//! What follows a trap, a crash, a deploy, a restart or a storage error.
//!
//! Each leaves claims with no running code behind them, called orphans. Recovery works out how each one's run ended, and
//! finishes it like any other.

use super::{
    Scheduler,
    fault::{CRASHED, Fault},
    finish::Ending,
    gate::Why,
    run::Job,
    trap::{Suspect, Trap},
    work::{Turn, Work},
};
use crate::{
    Error, Key, Millis, Result, StartReason,
    store::{Claim, Entry},
    transact,
};

/// A message that is this overdue when its object boots may have killed the object before.
const SUSPICIOUSLY_LATE: Millis = 100;
/// Events that follow each other closely may be lost together.
pub(super) const MIN_WARY_STARTS: u32 = 100;
/// A claim's `reports` while its `failed` hook first runs: one for the failure, and one for that try.
const FIRST_TRY: u8 = 2;

#[derive(Default)]
pub(super) struct Recovery {
    /// This boot's seed, from which a replay finds the idempotency keys of the call that it repeats.
    seed: u128,
    /// Kept until its culprit and all its bystanders are recorded.
    trap: Option<Trap>,
    /// A message whose handler trapped before the message was stored, and which is charged when its turn comes.
    uncharged: Option<(Key, Fault)>,
    /// Messages that were ready by this time may have killed the process.
    wary_until: Millis,
    /// When a crash was last noticed. All that were due by then may have caused it, even behind another of their name.
    crash_noted: Option<Millis>,
    /// How many of those have started since, from outside and in wakes.
    wary_starts: [u32; 2],
    /// `started` may have killed the process.
    doubts_start: bool,
    alarm_at_boot: Option<Millis>,
}

impl Recovery {
    /// Notes a sign that this object's code has killed the process.
    pub fn note_crash(&mut self, now: Millis) {
        self.suspect_crash(now);
        self.crash_noted = Some(now);
    }

    /// For a sign that mostly has other causes. It spares a backlog the cost of durable starts.
    pub fn suspect_crash(&mut self, now: Millis) {
        (self.wary_until, self.wary_starts, self.doubts_start) = (now, [0; 2], true);
    }

    /// Has the starts that follow the ending of some work wait until that is durable, if a crash `has_cut` it off before.
    ///
    /// They come in the same event. One that kills the process erases this ending and leaves no trace of itself, so
    /// this work would be charged again and again.
    pub fn shield_ending(&mut self, has_cut: bool, now: Millis) {
        if has_cut {
            self.note_crash(now);
        }
    }

    pub fn is_wary_of(&self, entry: &Entry) -> bool {
        entry.is_stored() && (entry.ready() <= self.wary_until || Some(entry.record.not_before) <= self.crash_noted)
    }

    /// Whether a message's start has to be durable because of a crash.
    ///
    /// A crash undoes only the starts of one event, so its culprit is among that many at the front of its track.
    pub fn doubts(&self, entry: &Entry, starts_per_event: u32) -> bool {
        self.is_wary_of(entry)
            && self.wary_starts[usize::from(entry.record.prompt)] < starts_per_event.max(MIN_WARY_STARTS)
    }

    pub fn note_start(&mut self, entry: &Entry) {
        let is_wary = self.is_wary_of(entry);
        let starts = &mut self.wary_starts[usize::from(entry.record.prompt)];
        *starts = starts.saturating_add(is_wary.into());
    }

    pub fn doubts_start(&self) -> bool {
        self.doubts_start
    }

    /// From now on a crash in `started` leaves a trace in storage.
    pub fn start_was_recorded(&mut self) {
        self.doubts_start = false;
    }

    /// How far this boot had counted from its seed when it gave out a key.
    pub fn keys_before(&self, key: Key) -> u64 {
        key.wrapping_sub(self.seed) as u64
    }

    /// Charges a trap to the message in a replayed call whose handler caused it: at once if it is claimed.
    pub fn charge(&mut self, trap: &Trap, entry: &Entry, is_claimed: bool) {
        if is_claimed {
            self.trap = Some(Trap { suspect: Suspect::Attempt { seq: entry.place.seq }, ..trap.clone() });
        } else {
            self.uncharged = Some((entry.record.key, trap.fault()));
        }
    }

    pub fn take_uncharged(&mut self, key: Key) -> Option<Fault> {
        self.uncharged.take_if(|(culprit, _)| *culprit == key).map(|(_, fault)| fault)
    }
}

impl Scheduler {
    /// Where the last boot has presumably left the physical alarm. Reading it will tell if that is not so.
    pub fn alarm_at_boot(&self) -> Option<Millis> {
        self.recovery.alarm_at_boot
    }

    pub(super) fn recovery_at_boot(&self, seed: u128, trap: Option<Trap>) -> Result<Recovery> {
        // A trap may have cut off a wake, which had used the alarm up.
        let deadlines = if trap.is_some() { Vec::new() } else { self.deadlines()? };
        let is_from_storage = |why| !matches!(why, Why::Recovery | Why::Parked);
        let alarm_at_boot = deadlines.iter().filter(|due| is_from_storage(due.why)).map(|due| due.time).min();
        let wary_until = self.now().saturating_sub(SUSPICIOUSLY_LATE);
        let doubts_start = alarm_at_boot.is_some_and(|time| time <= wary_until)
            || trap.as_ref().is_some_and(|trap| !trap.is_explained);
        let trap = trap.map(|trap| Trap { was_alone: trap.was_alone && self.store.claim_count() == 1, ..trap });
        Ok(Recovery { seed, trap, wary_until, doubts_start, alarm_at_boot, ..Recovery::default() })
    }

    /// Whether a crash has cut off the job's last try.
    pub(super) fn follows_a_crash(&self, job: &Job) -> bool {
        let is_hook_repeated = |seq| self.store.claim_of(seq).is_some_and(|claim| claim.reports > FIRST_TRY);
        job.entry().is_some_and(|entry| entry.record.tally.streak > 0 || is_hook_repeated(entry.place.seq))
    }

    /// Records one thing that was lost.
    pub(super) fn recover(&mut self, _: Turn) -> Result<Option<Work>> {
        let trap = self.recovery.trap.clone();
        if let Some(trap) = &trap
            && self.charge_culprit(trap)?
        {
            // If storage fails on a bystander, the next try must not charge the culprit again.
            self.recovery.trap = Some(Trap { suspect: Suspect::Nobody, ..trap.clone() });
            return Ok(Some(Work::Done));
        }
        let Some(claim) = self.orphan().cloned() else {
            self.recovery.trap = None;
            return Ok(None);
        };
        // A suspect that is found out is charged, which asks the user's backoff.
        let suspect = if trap.is_some() { Suspect::Backoff { seq: Some(claim.place.seq) } } else { Suspect::Nobody };
        let fault = match trap {
            Some(trap) if !trap.is_explained && !claim.cut => {
                Fault::Trapped { panic: trap.panic, alone: trap.was_alone }
            }
            None if !claim.cut => {
                self.recovery.note_crash(self.now());
                Fault::Interrupted(CRASHED.into())
            }
            _ => Fault::Cut,
        };
        self.finish_orphan(&claim, fault, suspect).map(Some)
    }

    pub(super) fn orphan(&self) -> Option<&Claim> {
        let has_orphans = self.store.claim_count() != self.running.messages() + self.owed_hooks.len();
        self.store.claims().take_while(|_| has_orphans).find(|claim| self.is_orphan(claim))
    }

    fn is_orphan(&self, claim: &Claim) -> bool {
        let seq = claim.place.seq;
        !self.running.has_message(seq) && !self.owed_hooks.iter().any(|(entry, _)| entry.place.seq == seq)
    }

    /// Returns false if this object has nobody to charge or to excuse.
    fn charge_culprit(&mut self, trap: &Trap) -> Result<bool> {
        // Recording a failure asks the user's backoff. If that panics too, the next try does without it.
        let (culprit, suspect) = match trap.suspect {
            Suspect::Start => (None, Suspect::Backoff { seq: None }),
            Suspect::Attempt { seq } | Suspect::Policy { seq } | Suspect::Step { seq, .. } => {
                (Some(seq), Suspect::Backoff { seq: Some(seq) })
            }
            Suspect::Backoff { seq } => {
                self.settings.distrust_backoffs();
                (seq, Suspect::Nobody)
            }
            _ if trap.is_explained && self.store.lifecycle().open_starts > 0 => {
                return transact(self, |this| {
                    this.store.lifecycle_mut().open_starts = 0;
                    Ok(true)
                });
            }
            _ => return Ok(false),
        };
        let Some(seq) = culprit else {
            let ending = Ending::Failed(Fault::error(format!("it panicked: {}", trap.text())));
            return self.blaming(suspect, |this| this.end_unrun(Job::Start(StartReason::Woken), ending)).map(|_| true);
        };
        transact(self, |this| this.store.claim_culprit(seq))?;
        if let Some(mut claim) = self.store.claim_of(seq).filter(|claim| self.is_orphan(claim)).cloned() {
            // Asking again for a policy or a backoff that has panicked could go on for ever.
            claim.own_policy &= matches!(trap.suspect, Suspect::Attempt { .. });
            // A `failed` hook is not tried again after a trap of its own, whatever the trap was.
            let fault = match trap.suspect {
                Suspect::Step { step, .. } => self.blame_step(&claim.place, step, trap).map(|()| Fault::Cut)?,
                _ if claim.reports == 0 => trap.fault(),
                _ => Fault::Panicked(trap.text()),
            };
            self.finish_orphan(&claim, fault, suspect)?;
        }
        Ok(true)
    }

    /// `suspect` is blamed if a backoff traps.
    fn finish_orphan(&mut self, claim: &Claim, fault: Fault, suspect: Suspect) -> Result<Work> {
        let entry = self.store.entry(&claim.place)?.ok_or_else(|| Error::unreadable("a running message has no row"))?;
        let job = match claim.reports {
            _ if entry.is_damaged() => return self.end_damaged(entry),
            0 => {
                let policy = self.policy_of_orphan(&entry, claim)?;
                Job::Attempt(entry, policy)
            }
            _ => Job::FailedHook(entry),
        };
        self.blaming(suspect, |this| this.end_unrun(job, Ending::Failed(fault)))
    }
}

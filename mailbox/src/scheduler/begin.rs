//! Making runs: of `started`, of handlers and hooks, and of shipments.

use std::rc::Rc;

use super::{
    Presence, Scheduler,
    budget::{Budget, MAX_CUTS},
    effects::Effects,
    fault::Fault,
    finish::Ending,
    gate::runs_alone,
    run::{Durability, Job, Run},
    running::Role,
    settings::{Handling, Kind},
    trap::Suspect,
    trial::{TRIAL_RECHECK, Trial, is_suspect},
    work::{Attempt, Code, Outgoing, Turn, Work},
};
use crate::{
    Failure, Lane, Millis, Name, Notice, Policy, Result, StartReason, after,
    store::{Entry, Tally, Track},
    transact,
};

const CALL_TIMEOUT: Millis = 30_000;
const KEEPS_BEING_CUT: &str = "`started` keeps being cut off by a crash, or by a panic in a task that it spawns";
const ADOPT_KEEPS_BEING_CUT: &str = "`adopt` keeps being cut off by a crash, as when it runs out of memory or CPU time";

impl Scheduler {
    /// Records a run that goes on past its first poll, or that is [`Durability::Upfront`]. Once is enough.
    pub fn keep(&mut self, run: &mut Run) -> Result<()> {
        if run.seat.is_some() {
            return Ok(());
        }
        let role = match &mut run.job {
            Job::Attempt(entry, policy) => {
                transact(self, |this| this.claim(entry, policy))?;
                Role::Message { seq: entry.place.seq, runs_alone: runs_alone(entry) }
            }
            Job::FailedHook(entry) => {
                transact(self, |this| {
                    this.count_report(entry);
                    Ok(())
                })?;
                Role::Message { seq: entry.place.seq, runs_alone: false }
            }
            Job::Start(_) | Job::Reset | Job::Adopt => {
                // In a wake, a crash from now on finds the alarm moved, so the next wake would show no sign of it.
                if run.durability == Durability::Upfront || self.pace.wake_began().is_some() {
                    self.record_start()?;
                }
                Role::Start
            }
            Job::Request | Job::Shipment { .. } | Job::Voided => Role::Request,
        };
        (run.seat, run.suspect) = (Some(self.running.seat(role)), run.job.suspect());
        Ok(())
    }

    /// Whether a run's message was cancelled, or rolled back with the call that brought it.
    pub fn has_lost_its_claim(&self, run: &Run) -> bool {
        run.job.entry().is_some_and(|entry| self.store.claim_of(entry.place.seq).is_none())
    }

    /// What is left of a run whose code goes on though it no longer counts: it holds its name for its grace.
    pub fn void(&self, run: &Run) -> Run {
        let (name, policy) = match &run.job {
            Job::Attempt(entry, policy) => (entry.place.name.clone(), &**policy),
            job => (job.entry().map(|entry| entry.place.name.clone()).unwrap_or_default(), self.settings.base_policy()),
        };
        let seat = self.running.seat(Role::Voided { name, until: after(self.now(), policy.grace) });
        Run { seat: Some(seat), ..Run::new(Job::Voided, self.now(), policy.grace) }
    }

    /// How long a hook may take.
    pub fn hook_timeout(&self) -> Millis {
        self.settings.base_policy().timeout
    }

    /// What `started`, `fetch` and `socket` know about their run. Each has a new idempotency key.
    pub fn hook_attempt(&mut self, hook: &str) -> Attempt {
        let name = Name { name: hook.into(), key: String::new() };
        Attempt {
            name,
            key: self.store.new_keys(1),
            scheduled: self.now(),
            number: 1,
            retry_count: 0,
            failures: 0,
            is_woken: false,
        }
    }

    /// The next step towards a running actor, if one is due.
    pub(super) fn next_start(&mut self, _: Turn) -> Result<Option<Work>> {
        let lifecycle = self.store.lifecycle();
        if self.presence == Presence::Up || lifecycle.vacant || self.running.is_starting() {
            return Ok(None);
        }
        // A new boot may be new code, which gets its try at an unreadable state at once.
        let is_due =
            self.now() >= lifecycle.start_at || (lifecycle.state_unreadable && self.presence == Presence::Untried);
        let resets = lifecycle.resets_at_once() || (lifecycle.owes_reset && is_due);
        if !resets && !is_due {
            return Ok(None);
        }
        self.presence = Presence::Down;
        let reason = lifecycle.reason.unwrap_or(StartReason::Woken);
        // Once is no sign of a fault, since any deploy can do that.
        let keeps_being_cut = lifecycle.open_starts > u32::from(lifecycle.failed_starts == 0);
        let cut_text = if lifecycle.adoption.is_some() { ADOPT_KEEPS_BEING_CUT } else { KEEPS_BEING_CUT };
        if let Some(error) = self.settings.error().map(String::as_str).or(keeps_being_cut.then_some(cut_text)) {
            let ending = Ending::Failed(Fault::error(error));
            return self.blaming(Suspect::Start, |this| this.end_unrun(Job::Start(reason), ending)).map(Some);
        }
        if resets {
            return Ok(Some(Work::Start(self.hook_run(Job::Reset), Code::Reset)));
        }
        if let Some(adoption) = lifecycle.adoption {
            return Ok(Some(self.adopt(adoption)));
        }
        let was_cut = lifecycle.open_starts > 0 || lifecycle.start_error.as_deref() == Some(KEEPS_BEING_CUT);
        if was_cut {
            // The message that started after it may have killed the process just as well.
            self.recovery.note_crash(self.now());
        }
        let durability = if self.recovery.doubts_start() { Durability::Upfront } else { Durability::Lazy };
        Ok(Some(Work::Start(Run { durability, ..self.hook_run(Job::Start(reason)) }, Code::Started(reason))))
    }

    pub(super) fn next_failed_hook(&mut self, _: Turn) -> Result<Option<Work>> {
        let due = self.owed_hooks.iter().position(|(_, ready)| self.presence == Presence::Up && *ready <= self.now());
        let Some((mut entry, _)) = due.and_then(|index| self.owed_hooks.remove(index)) else { return Ok(None) };
        let Some(claim) = self.store.claim_of(entry.place.seq) else { return Ok(Some(Work::Done)) };
        let tries = u32::from(claim.reports).saturating_sub(1 + u32::from(claim.excused).min(MAX_CUTS));
        let Some(trial) = self.turn_of_suspect(claim.traps.into()) else {
            self.owed_hooks.push_back((entry, self.now() + TRIAL_RECHECK));
            return Ok(Some(Work::Done));
        };
        self.store.refresh(&mut entry)?;
        let may_try = Budget::FailedHook.allows(tries);
        if !may_try {
            self.store.raise(Notice::HookSkipped { name: entry.place.name.clone() });
        }
        let (true, Some(kind), Some(failure)) = (may_try, self.runnable_kind(&entry), entry.record.failure.clone())
        else {
            // Nothing of this is durable yet, so what starts next could kill the process and undo it for ever.
            self.recovery.note_crash(self.now());
            let (job, ending) = (Job::FailedHook(entry), Ending::Done(Effects::default()));
            return self.blaming(job.suspect(), |this| this.end_unrun(job, ending)).map(Some);
        };
        let code = self.handler_code(&entry, kind, Some(failure))?;
        // The failure and this try are durable first, or a hook that kills the process would loop.
        let run = Run { durability: Durability::Upfront, trial, ..self.hook_run(Job::FailedHook(entry)) };
        Ok(Some(Work::Start(run, code)))
    }

    pub(super) fn next_request(&mut self, turn: Turn) -> Result<Option<Work>> {
        let Turn::Request { creates } = turn else { return Ok(None) };
        let is_vacant = self.store.lifecycle().vacant;
        if is_vacant && creates {
            return self.ensure_created().map(|()| Some(Work::Done));
        }
        Ok((is_vacant || self.presence == Presence::Up)
            .then(|| Work::Start(self.hook_run(Job::Request), Code::Request)))
    }

    pub(super) fn next_shipment(&mut self, _: Turn) -> Result<Option<Work>> {
        let Some(front) = self.first_open(&[Track::Outbox])? else { return Ok(None) };
        let Some((mut front, before)) = self.store.first_to_ship(front)? else { return Ok(Some(Work::Done)) };
        if front.is_damaged() {
            return self.end_damaged(front).map(Some);
        }
        // A receiver that kills the process may take this sender along, which then has counted no attempt.
        let again = front.record.tally.attempts > 0 || self.recovery.is_wary_of(&front);
        let receiver = front.place.name.clone();
        let mut shipment = self.store.shipment(self.settings.binding(), &receiver, before)?;
        self.store.note_shipping(&mut front)?;
        // The first release refuses a whole call for one parcel that it does not know.
        let plain = shipment.parcels.iter().take_while(|parcel| parcel.post.is_none()).count();
        if plain > 0 && front.record.tally.attempts > 0 {
            shipment.parcels.truncate(plain);
        }
        let seqs = shipment.parcels.iter().map(|parcel| parcel.seq).collect();
        let bytes = shipment.parcels.iter().map(|parcel| parcel.message.payload.len()).sum();
        self.pace.spend_call();
        let run = Run {
            seat: Some(self.running.seat(Role::Shipment { receiver: receiver.clone(), bytes })),
            ..Run::new(Job::Shipment { receiver: receiver.clone(), seqs }, self.now(), CALL_TIMEOUT)
        };
        let location_hint = front.record.onward.and_then(|onward| onward.location_hint);
        Ok(Some(Work::Ship(run, Outgoing { receiver, location_hint, shipment, again })))
    }

    pub(super) fn next_attempt(&mut self, _: Turn) -> Result<Option<Work>> {
        let Some(entry) = self.pass_queued()? else { return Ok(None) };
        if self.is_misfiled(&entry)? || self.needs_no_code(&entry)? || self.skips_missed_run(&entry)? {
            return Ok(Some(Work::Done));
        }
        let seq = entry.place.seq;
        let policy = self.policy_for(&entry, Suspect::Policy { seq })?;
        self.attempt(entry, policy, Suspect::Attempt { seq }).map(Some)
    }

    /// The run for a message that has passed the gate.
    pub(super) fn attempt(&mut self, mut entry: Entry, policy: Rc<Policy>, suspect: Suspect) -> Result<Work> {
        let Some(trial) = self.turn_of_suspect(entry.record.tally.traps) else {
            // Or a crowd of suspects would take many wakes each time that they ask.
            self.pace.refund_start();
            let until = self.now() + TRIAL_RECHECK;
            return transact(self, |this| this.store.defer(&mut entry, until)).map(|()| Work::Done);
        };
        let kind = match self.kind_to_run(&entry, &policy) {
            Ok(kind) => kind,
            Err(ending) => return self.blaming(suspect, |this| this.end_unrun(Job::Attempt(entry, policy), ending)),
        };
        let (mut durability, timeout) = (self.durability(&entry, &policy), policy.timeout);
        self.recovery.note_start(&entry);
        let is_in_line = entry.is_in_line();
        let is_throttled =
            entry.group().filter(|_| is_in_line).map_or(Ok(false), |group| self.store.is_throttled(&group))?;
        if let Handling::Workflow { version, .. } = self.settings.handling(&entry.record.kind) {
            return self.activate(entry, kind, version, durability, is_throttled, trial).map(Work::Resume);
        }
        self.count_attempt();
        if is_in_line {
            transact(self, |this| {
                this.count_in_group(&entry);
                this.store.close_batch(&mut entry, policy.expires_after)?;
                this.claim(&mut entry, &policy)
            })?;
        }
        if is_throttled {
            // Or a crash could undo the count of a start that has been made.
            durability = Durability::Upfront;
        }
        let code = self.handler_code(&entry, kind, None)?;
        let run = Run::new(Job::Attempt(entry, policy), self.now(), timeout);
        Ok(Work::Start(Run { durability, suspect, trial, ..run }, code))
    }

    /// Counts the start of a message that has come through its group's ticket.
    pub(super) fn count_in_group(&mut self, entry: &Entry) {
        if let Some((group, filing)) = entry.group().zip(entry.record.filing.as_ref()).filter(|_| entry.is_in_line()) {
            self.store.count_start(group, filing.priority);
        }
    }

    fn claim(&mut self, entry: &mut Entry, policy: &Rc<Policy>) -> Result<()> {
        let has_own_policy = !Rc::ptr_eq(policy, self.settings.policy(&entry.record.kind));
        self.store.claim_with(entry, has_own_policy, !policy.repeat_unknown)
    }

    /// The number of a message's kind, if this code knows it and can work out its schedule.
    pub(super) fn runnable_kind(&self, entry: &Entry) -> Option<usize> {
        let can_schedule = entry.record.series.as_ref().is_none_or(|series| series.is_supported());
        let fits = |kind: &Kind| entry.record.run.is_none() || matches!(kind.handling, Handling::Workflow { .. });
        self.settings.kind(&entry.record.kind).filter(|(_, kind)| can_schedule && fits(kind)).map(|(number, _)| number)
    }

    /// The number of the kind whose handler is to run, or how the attempt ends without it.
    fn kind_to_run(&mut self, entry: &Entry, policy: &Policy) -> Result<usize, Ending> {
        let tag = &entry.record.kind;
        if let Some(fault) = self.recovery.take_uncharged(entry.record.key) {
            return Err(Ending::Failed(fault));
        }
        if entry.is_damaged() {
            return Err(Ending::damaged());
        }
        let Some((number, (_, kind))) = self.runnable_kind(entry).zip(self.settings.kind(tag)) else {
            let reason = match entry.record.run {
                Some(_) => format!("it has begun as a run, and this code has no workflow of the kind {tag:?}"),
                None => format!("this code does not know the kind {tag:?}, or cannot run its schedule"),
            };
            return Err(Ending::Unreadable(reason));
        };
        match &kind.policy {
            Err(panic) => Err(Ending::Failed(Fault::Panicked(panic.clone()))),
            // Code that did not know this policy has let it through.
            Ok(_) if forbids_another_start(policy, entry.record.tally) => {
                Err(Ending::Failed(Fault::Interrupted("cut off by an earlier deploy".into())))
            }
            Ok(_) => match policy.expires_after.filter(|_| entry.place.lane != Lane::Run) {
                Some(limit) if entry.has_expired(limit, self.now()) => Err(Ending::Failed(Fault::Expired(limit))),
                _ => Ok(number),
            },
        }
    }

    /// `None` if code that so many unexplained traps have cut off has to wait for another suspect.
    fn turn_of_suspect(&self, traps: u32) -> Option<Option<Trial>> {
        if is_suspect(traps) { self.trials.begin(self.now()).map(Some) } else { Some(None) }
    }

    fn handler_code(&self, entry: &Entry, kind: usize, failure: Option<Failure>) -> Result<Code> {
        let record = &entry.record;
        let number = failure.as_ref().map_or(record.tally.attempts.saturating_add(1), |failure| failure.attempt);
        let (payload, key) = match self.settings.handling(&record.kind) {
            Handling::Batches => self.batch_of(entry)?,
            _ => (self.store.payload(entry)?, record.key),
        };
        let attempt = Attempt {
            name: entry.place.name.clone(),
            key,
            scheduled: record.scheduled,
            number,
            retry_count: record.tally.outcomes.min(number.saturating_sub(1)),
            failures: record.tally.failures,
            is_woken: !record.prompt,
        };
        Ok(Code::Handler { kind, payload, attempt, failure })
    }

    fn hook_run(&self, job: Job) -> Run {
        Run::new(job, self.now(), self.hook_timeout())
    }

    /// Records that `started` runs, so that a crash in it leaves a trace.
    fn record_start(&mut self) -> Result<()> {
        transact(self, |this| {
            let lifecycle = this.store.lifecycle_mut();
            lifecycle.open_starts = lifecycle.open_starts.saturating_add(1);
            Ok(())
        })?;
        self.recovery.start_was_recorded();
        Ok(())
    }
}

/// Whether a message that was cut off would have been given up under this policy.
fn forbids_another_start(policy: &Policy, tally: Tally) -> bool {
    (policy.max_interruptions == 0 && tally.interruptions > 0)
        || (!policy.repeat_unknown && (tally.streak > 0 || tally.cuts > 0))
}

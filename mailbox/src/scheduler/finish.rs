//! The one place that decides what follows an ending, and commits it.

use std::rc::Rc;

use super::{
    Presence, Scheduler,
    budget::Budget,
    effects::{Effect, Effects},
    fault::Fault,
    judge::{Case, RetryDecision, judge},
    run::{Job, Run},
    trial::is_culprit,
    work::Work,
};
use crate::{
    Directive, ErrorKind, Lane, Lifecycle, Millis, Name, Next, Notice, Outcome, Place, Policy, Reception, Result,
    StartReason, Waiting,
    model::shortened,
    store::{Entry, Onward, Tally},
    transact,
};

/// How a run ended.
pub enum Ending {
    Done(Effects),
    Failed(Fault),
    /// This code cannot read the message or the state, for this reason. Another deploy may.
    Unreadable(String),
    /// A run has nothing to do before this time, unless what it waits for comes.
    Wait(Millis, Option<Waiting>),
    /// A run has returned an error. A redrive tries again the steps that have failed from this place in their order on.
    Undo {
        error: String,
        retry_from: u32,
    },
    /// What the receiver made of a shipment.
    Received(Reception),
}

impl Ending {
    pub(super) fn damaged() -> Self {
        Self::Unreadable("its stored record is damaged".into())
    }
}

/// A `failed` hook to run, and from when.
type OwedHook = Option<(Entry, Millis)>;
type Change<'a> = &'a mut dyn FnMut(&mut Scheduler, &mut Option<Fault>) -> Result<()>;

impl Scheduler {
    /// Commits a run's effects, or else what follows from its fault, in one transaction.
    ///
    /// The inner error says why the effects were discarded. The outer one is storage's, and leaves the run to recovery.
    pub fn finish(&mut self, run: Run, ending: Ending) -> Result<Result<(), String>> {
        self.recovery.shield_ending(self.follows_a_crash(&run.job), self.now());
        let ending = match ending {
            Ending::Done(effects) => match self.succeed(&run.job, Effects { began: run.began(), ..effects })? {
                Ok(()) => return Ok(Ok(())),
                Err(fault) => Ending::Failed(fault),
            },
            other => other,
        };
        let text = match &ending {
            Ending::Failed(fault) => fault.text(run.timeout),
            Ending::Unreadable(text) | Ending::Undo { error: text, .. } => text.clone(),
            Ending::Done(_) | Ending::Wait(..) | Ending::Received(_) => String::new(),
        };
        if matches!(run.job, Job::Request | Job::Voided) {
            return Ok(Err(text));
        }
        let owed_hook = transact(self, |this| match (run.job, ending) {
            (Job::Attempt(entry, policy), Ending::Failed(fault)) => this.fail_attempt(entry, &policy, fault),
            (Job::Attempt(mut entry, _), Ending::Wait(until, waiting)) => {
                // One of its own steps may have destroyed the actor.
                this.store.ensure_created();
                this.store.rest(&mut entry, until, waiting).map(|()| None)
            }
            (Job::Attempt(entry, policy), Ending::Undo { error, retry_from }) => {
                this.fail_run(entry, &policy, error, retry_from)
            }
            (Job::Attempt(entry, _), _) => this.park(entry, &text).map(|()| None),
            (Job::FailedHook(entry), Ending::Failed(fault)) => this.fail_hook(entry, &fault, &text),
            (Job::FailedHook(entry), _) => {
                this.conclude(entry, false).and_then(|due| this.supervise(due)).map(|()| None)
            }
            (Job::Shipment { receiver, seqs }, Ending::Received(reception)) => {
                this.acknowledge(receiver, &seqs, reception).map(|()| None)
            }
            (Job::Start(_) | Job::Reset | Job::Adopt, ending) => {
                this.fail_start(&text, matches!(ending, Ending::Unreadable(_)));
                Ok(None)
            }
            (Job::Shipment { .. } | Job::Request | Job::Voided, _) => Ok(None),
        })?;
        self.owed_hooks.extend(owed_hook);
        Ok(Err(text))
    }

    /// Finishes a job for which no code runs, or no longer does.
    pub(super) fn end_unrun(&mut self, job: Job, ending: Ending) -> Result<Work> {
        self.finish(Run::new(job, self.now(), self.hook_timeout()), ending).map(|_| Work::Done)
    }

    /// Parks a message whose record cannot be read.
    pub(super) fn end_damaged(&mut self, entry: Entry) -> Result<Work> {
        self.end_unrun(Job::Attempt(entry, Rc::default()), Ending::damaged())
    }

    /// The inner error is the run's own fault, and nothing has then changed.
    fn succeed(&mut self, job: &Job, mut effects: Effects) -> Result<Result<(), Fault>> {
        let starts_over = effects.list.iter().any(|effect| matches!(effect, Effect::Reset | Effect::Destroy));
        let changes_nothing = match job {
            Job::Start(reason) if *reason != StartReason::Woken && starts_over => {
                let text = "`started` may reset or destroy only on `Woken`: it would start itself for ever";
                return Ok(Err(Fault::error(text)));
            }
            Job::Start(_) => effects.is_empty() && !self.store.lifecycle().owes_start() && !self.store.owes_news(),
            Job::Request => effects.is_empty(),
            Job::Voided => true,
            _ => false,
        };
        // With only a state to write, only storage can fail, and that fails the outer transaction too.
        let needs_savepoint = !self.store.is_in_transaction() || !effects.list.is_empty();
        let mut change = |this: &mut Self, refusal: &mut Option<Fault>| {
            let directive = this.close(job, &mut effects)?;
            this.apply(std::mem::take(&mut effects), job.spared_alarms(), refusal)?;
            directive.map_or(Ok(()), |directive| this.supervise(directive))
        };
        let committed = if changes_nothing { Ok(()) } else { self.commit(needs_savepoint, &mut change)? };
        if committed.is_ok() && matches!(job, Job::Start(_)) {
            self.presence = Presence::Up;
        }
        Ok(committed)
    }

    /// Makes a change that has the user's effects in it. The inner error is their own fault, which `change` may name.
    pub(super) fn commit(&mut self, needs_savepoint: bool, change: Change<'_>) -> Result<Result<(), Fault>> {
        let mut refusal = None;
        let mut change = |this: &mut Self| change(this, &mut refusal);
        match if needs_savepoint { transact(self, change) } else { change(self) } {
            Err(error) if matches!(error.kind, ErrorKind::Storage | ErrorKind::Unreadable) => Err(error),
            changed => Ok(changed.map_err(|error| refusal.unwrap_or_else(|| Fault::permanent(error.text)))),
        }
    }

    /// Records a job's success, ahead of its effects. Returns the directive that is due after them.
    fn close(&mut self, job: &Job, effects: &mut Effects) -> Result<Option<Directive>> {
        let reply = std::mem::take(&mut effects.reply);
        match job {
            Job::Attempt(entry, _) if entry.place.lane == Lane::Series => {
                let mut entry = entry.clone();
                self.store.refresh(&mut entry)?;
                self.end_message(&entry, Outcome::Completed(reply))?;
            }
            Job::Attempt(entry, _) => self.end_message(entry, Outcome::Completed(reply))?,
            Job::FailedHook(entry) => {
                let is_dismissed = effects.list.iter().any(|effect| matches!(effect, Effect::Dismiss));
                return self.conclude(entry.clone(), is_dismissed).map(Some);
            }
            Job::Start(_) | Job::Adopt => {
                let lifecycle = self.store.lifecycle_mut();
                let Lifecycle { restarts, suspension, .. } = std::mem::take(lifecycle);
                let reason = matches!(job, Job::Adopt).then_some(StartReason::Created);
                *lifecycle = Lifecycle { reason, restarts, suspension, ..Lifecycle::default() };
            }
            Job::Reset | Job::Request | Job::Shipment { .. } | Job::Voided => {}
        }
        Ok(None)
    }

    fn fail_attempt(&mut self, mut entry: Entry, policy: &Policy, fault: Fault) -> Result<OwedHook> {
        self.store.claim(&mut entry)?;
        self.store.refresh(&mut entry)?;
        self.leave_run(&mut entry, Some(&fault))?;
        let was_interrupted = matches!(fault, Fault::Interrupted(_));
        match fault {
            Fault::Throttled(span) => self.hold_group(&mut entry, span)?,
            // The others of its batch are younger.
            Fault::Expired(_) => entry.record.batch = None,
            _ => {}
        }
        let policy = &Self::policy_of_part(&entry, policy);
        let (next, is_reported) = self.charge(&mut entry, policy, fault);
        let next = self.narrow_down(&mut entry, policy, next)?;
        if let Some(failure) = entry.record.failure.clone().filter(|_| is_reported || was_interrupted) {
            self.store.raise(Notice::AttemptFailed { name: entry.place.name.clone(), failure });
        }
        if !is_reported {
            return self.follow(&mut entry, next).map(|()| None);
        }
        // The claim stays until the `failed` hook has ended.
        self.store.update_claimed(&mut entry)?;
        self.count_report(&entry);
        Ok(Some((entry, self.now())))
    }

    /// A run that has undos fails only after them.
    fn fail_run(&mut self, mut entry: Entry, policy: &Policy, error: String, retry_from: u32) -> Result<OwedHook> {
        let run = entry.record.run.get_or_insert_default();
        if run.has_undos {
            self.store.ensure_created();
            return self.store.unwind(entry, Some(shortened(error))).map(|()| None);
        }
        run.retry_from = Some(retry_from);
        self.store.stop_waiting(&entry)?;
        self.fail_attempt(entry, policy, Fault::permanent(error))
    }

    /// A hook that was cut off is tried again. One that has failed by itself is not.
    fn fail_hook(&mut self, entry: Entry, fault: &Fault, text: &str) -> Result<OwedHook> {
        let now = self.now();
        let Some(claim) = self.store.claim_of_mut(entry.place.seq) else { return Ok(None) };
        if matches!(fault, Fault::Cut | Fault::Trapped { .. }) {
            (claim.excused, claim.cut) = (claim.excused.saturating_add(1), false);
        }
        let is_tried_again = match fault {
            Fault::Cut | Fault::Interrupted(_) => true,
            Fault::Trapped { alone, .. } => {
                claim.traps = claim.traps.saturating_add(1);
                !is_culprit(claim.traps.into(), *alone)
            }
            _ => false,
        };
        if is_tried_again {
            let tries = claim.reports.saturating_sub(1).into();
            return Ok(Some((entry, now + if tries == 0 { 0 } else { Budget::FailedHook.wait(tries, 0) })));
        }
        let panicked = matches!(fault, Fault::Panicked(_) | Fault::Trapped { .. });
        self.store.raise(Notice::HookFailed { name: entry.place.name.clone(), text: text.into(), panicked });
        self.conclude(entry, false).and_then(|directive| self.supervise(directive)).map(|()| None)
    }

    fn fail_start(&mut self, text: &str, state_unreadable: bool) {
        let tally = Tally { failures: self.store.lifecycle().failed_starts, ..Tally::default() };
        let decision = self.decide(Fault::error(text), None, &Policy::default(), tally);
        let error = shortened(text.into());
        if self.store.lifecycle().start_error.as_ref() != Some(&error) {
            self.store.raise(Notice::StartFailed { error: error.clone() });
        }
        let lifecycle = self.store.lifecycle_mut();
        if let Next::Retry(time) = decision.next {
            lifecycle.start_at = time;
        }
        (lifecycle.failed_starts, lifecycle.open_starts) = (decision.tally.failures, 0);
        (lifecycle.start_error, lifecycle.state_unreadable) = (Some(error), state_unreadable);
    }

    /// Deletes what the receiver has accepted, and charges its refusal to the next message.
    fn acknowledge(&mut self, receiver: Name, seqs: &[u64], reception: Reception) -> Result<()> {
        let place = |seq| Place { lane: Lane::Outbox, name: receiver.clone(), due: 0, seq };
        for seq in seqs.iter().take(reception.accepted) {
            if let Some(entry) = self.store.entry(&place(*seq))? {
                self.store.delete(&entry)?;
            }
        }
        if let Some((error, seq)) = reception.refusal.zip(seqs.get(reception.accepted))
            && let Some(mut entry) = self.store.entry(&place(*seq))?.filter(|entry| !self.store.is_doomed(&entry.place))
        {
            let permanent = matches!(error.kind, ErrorKind::TooLarge | ErrorKind::Invalid | ErrorKind::Misconfigured);
            let is_full = error.kind == ErrorKind::MailboxFull;
            let fault = Fault::Error { text: error.text, permanent, retry_after: 0 };
            // No directive of the user's applies to the outbox.
            let (next, _) = self.charge(&mut entry, &Policy::default(), fault);
            let is_newly_full = |onward: &mut Onward| is_full && !std::mem::replace(&mut onward.was_refused, is_full);
            let lets_others_past = entry.record.onward.as_mut().is_some_and(is_newly_full);
            self.follow(&mut entry, next)?;
            if lets_others_past {
                self.store.overtake(&entry.place)?;
            }
        }
        self.store.promote(&place(0))
    }

    /// Sets aside a message that this code cannot read.
    fn park(&mut self, mut entry: Entry, reason: &str) -> Result<()> {
        self.store.claim(&mut entry)?;
        self.store.refresh(&mut entry)?;
        if self.store.is_replaced(&entry) {
            return self.follow(&mut entry, Next::Replaced);
        }
        // Only the message that cannot be read has to wait, with those behind it.
        if self.store.halve_batch(&mut entry)? {
            return self.store.requeue(&mut entry);
        }
        self.leave_run(&mut entry, None)?;
        if entry.record.run.as_ref().is_none_or(|run| !run.was_parked) {
            self.store.raise(Notice::Parked { name: entry.place.name.clone(), reason: shortened(reason.into()) });
        }
        self.store.park(&mut entry, reason)?;
        self.recheck.put_off(&self.store);
        Ok(())
    }

    /// Judges a fault of a message or, without one, of the actor's start.
    pub(super) fn decide(
        &mut self,
        fault: Fault,
        entry: Option<&Entry>,
        policy: &Policy,
        tally: Tally,
    ) -> RetryDecision {
        let (now, random) = (self.now(), self.store.random());
        let failures = match entry {
            None => Budget::Starts(self.settings.rules()),
            Some(entry) if entry.place.lane == Lane::Outbox => Budget::Shipments,
            Some(_) => Budget::Failures(policy),
        };
        let is_alarm = entry.is_some_and(Entry::is_alarm);
        let replaced = entry.is_some_and(|entry| self.store.is_replaced(entry));
        judge(fault, &Case { policy, failures, tally, is_alarm, replaced, now, random })
    }

    /// Enters a fault in a message's record. Returns what follows, and whether the `failed` hook hears of it first.
    fn charge(&mut self, entry: &mut Entry, policy: &Policy, fault: Fault) -> (Next, bool) {
        let decision = self.decide(fault, Some(entry), policy, entry.record.tally);
        let record = &mut entry.record;
        (record.tally, record.prompt) = (decision.tally, false);
        record.failure = decision.failure.or(record.failure.take());
        if let Next::Retry(time) = decision.next {
            record.not_before = time;
        }
        (decision.next, decision.reported)
    }

    /// Counts a failure that is owed its `failed` hook, and then each try of that hook.
    pub(super) fn count_report(&mut self, entry: &Entry) {
        if let Some(claim) = self.store.claim_of_mut(entry.place.seq) {
            claim.reports = claim.reports.saturating_add(1);
        }
    }
}

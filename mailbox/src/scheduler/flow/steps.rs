//! The attempts of a run's steps.
//!
//! A step's start is not recorded unless it has to be, which would cost a row. After a crash the run's claim says that
//! some step was running, and the replay finds which: those that the run then waits for.

use std::rc::Rc;

use super::{
    Activation,
    journal::{Step, Wanted},
};
use crate::{
    Directive, ErrorKind, Millis, Next, Notice, Policy, Result, StepKind, StepState, codec,
    scheduler::{
        Scheduler,
        effects::Effects,
        fault::{CRASHED, Fault, NO_PANIC},
        gate::ALONE_AFTER,
        run::Durability,
        running::{Role, Seat},
        trap::Suspect,
        work::Attempt,
    },
    store::Loss,
    transact,
};

/// After so long a run hands its slot to a message that waits for one, between two steps.
const TURN: Millis = 1_000;

/// Leave for a step to run: in its run's own slot, or in one beside it.
pub struct Slot(Option<Seat>);

pub struct StepStart {
    pub attempt: Attempt,
    pub timeout: Millis,
    pub durability: Durability,
    pub suspect: Suspect,
}

impl Slot {
    pub fn is_own(&self) -> bool {
        self.0.is_none()
    }

    /// Moves its step to the run's own slot, and frees the one beside it.
    pub fn make_own(&mut self) {
        self.0 = None;
    }
}

impl Step {
    /// Whether it may have killed the process, so that no other step should run beside it.
    pub fn runs_alone(&self) -> bool {
        self.record.tally.streak >= ALONE_AFTER
    }

    /// Whether a crash has cut it off, for which the code after it may have been to blame.
    pub fn was_interrupted(&self) -> bool {
        self.record.tally.interruptions > 0
    }
}

impl Scheduler {
    /// A slot for an attempt that `is_new`, or for one that gave its slot up. `others` are those that the run has.
    pub fn take_slot(&mut self, run: &mut Activation, others: &[&Slot], is_new: bool) -> Result<Option<Slot>> {
        let is_extra = others.iter().any(|slot| slot.is_own());
        let has_had_its_turn = others.is_empty() && self.now() >= run.since + TURN;
        let needs_start = is_new && !run.is_prepaid;
        if !self.lets_step_through(is_extra, needs_start, has_had_its_turn)? {
            return Ok(None);
        }
        if needs_start {
            self.count_start();
        }
        run.is_prepaid &= !is_new;
        if has_had_its_turn {
            run.since = self.now();
        }
        Ok(Some(Slot(is_extra.then(|| self.running.seat(Role::Step)))))
    }

    pub fn start_step(&mut self, run: &mut Activation, step: &mut Step) -> Result<StepStart> {
        let (policy, tally) = (policy_of(run, step), step.record.tally);
        if step.index.is_none() {
            // The steps beside it may have taken the room that there was when the run asked for it.
            self.check_room_for_a_step()?;
            step.record.began = self.now();
        }
        self.count_attempt();
        let is_recorded = policy.records_every_start() || step.was_interrupted() || run.wary_starts > 0;
        if is_recorded {
            run.wary_starts = run.wary_starts.saturating_sub(1);
            transact(self, |this| this.write_step(run, step, StepState::Running, &[]))?;
        }
        let record = &run.entry.record;
        let attempt = Attempt {
            name: run.name().clone(),
            key: codec::digest(&format!("{} {} {}", record.key, record.generation, step.name), &[]),
            scheduled: record.scheduled,
            number: tally.attempts.saturating_add(1),
            retry_count: tally.outcomes,
            failures: tally.failures,
            is_woken: !record.prompt,
        };
        let durability = if is_recorded { Durability::Upfront } else { Durability::Lazy };
        let suspect = Suspect::Step { seq: run.seq(), step: step.hash as u32 };
        Ok(StepStart { attempt, timeout: policy.timeout, durability, suspect })
    }

    /// Commits a step's effects with its result, or else what follows from its fault. Returns whether it succeeded.
    pub fn finish_step(
        &mut self,
        run: &mut Activation,
        step: &mut Step,
        ending: Result<Effects, Fault>,
    ) -> Result<bool> {
        self.recovery.shield_ending(step.record.tally.streak > 0, self.now());
        let committed = match ending {
            Ok(mut effects) => {
                effects.began = step.record.at;
                self.store.spare(Some(run.seq()));
                let committed = self.commit(true, &mut |this, refusal| {
                    let value = std::mem::take(&mut effects.reply);
                    // The effects come first, since they may be refused, and the step would then have changed.
                    this.apply(std::mem::take(&mut effects), &[], refusal)?;
                    step.record.until = None;
                    this.write_result(run, step, value)
                });
                self.store.spare(None);
                committed?
            }
            Err(fault) => Err(fault),
        };
        let Err(fault) = committed else { return Ok(true) };
        transact(self, |this| this.fail_step(run, step, fault)).map(|()| false)
    }

    /// Charges the steps that were running when the run left memory. The run itself is then cleared of that.
    pub(super) fn charge_lost_steps(&mut self, run: &mut Activation, steps: &mut [&mut Step]) -> Result<()> {
        let loss = run.record().lost.take();
        let mut unrecorded = if loss.is_some() { self.settings.rules().concurrency } else { 0 };
        for step in steps.iter_mut().filter(|step| step.record.kind == StepKind::Step) {
            let may_have_run = unrecorded > 0
                && !policy_of(run, step).records_every_start()
                && !step.was_interrupted()
                && step.record.until.is_none_or(|until| until <= self.now());
            let fault = match &loss {
                Some(Loss::Trap { step: culprit, panic }) if *culprit == step.hash as u32 => {
                    panic.clone().map_or(Fault::Interrupted(NO_PANIC.into()), Fault::Panicked)
                }
                _ if step.record.state != StepState::Running && !may_have_run => continue,
                Some(Loss::Crash) => Fault::Interrupted(CRASHED.into()),
                _ => Fault::Cut,
            };
            unrecorded = unrecorded.saturating_sub(1);
            self.fail_step(run, step, fault)?;
        }
        if loss.is_none() {
            return Ok(());
        }
        let tally = &mut run.entry.record.tally;
        (tally.interruptions, tally.streak, tally.cuts) = (0, 0, 0);
        self.store.save_run(&mut run.entry)
    }

    fn fail_step(&mut self, run: &mut Activation, step: &mut Step, fault: Fault) -> Result<()> {
        if let Fault::Throttled(span) = fault {
            self.hold_group(&mut run.entry, span)?;
        }
        // The run hears of a step that is given up, and the actor does not.
        let policy = self.settings.trusted(Policy::clone(&policy_of(run, step)).on_give_up(Directive::Resume));
        let decision = self.decide(fault, Some(&run.entry), &policy, step.record.tally);
        step.record.tally = decision.tally;
        if let Some(failure) = decision.failure {
            self.store.raise(Notice::AttemptFailed { name: run.name().clone(), failure: failure.clone() });
            step.record.failure = Some(failure);
        }
        if let Next::Retry(time) = decision.next {
            step.record.until = Some(time);
            return self.write_step(run, step, StepState::Waiting, &[]);
        }
        (step.record.until, step.record.error) = (None, Some(ErrorKind::HandlerFailed));
        self.write_result(run, step, Vec::new())
    }
}

fn policy_of(run: &Activation, step: &Step) -> Rc<Policy> {
    if let Wanted::Step(policy) = &step.wanted { policy.clone() } else { run.policy.clone() }
}

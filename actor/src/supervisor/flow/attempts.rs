//! The attempts of a run's steps: starting, polling and finishing them.

use worker_mailbox::{Durability, Fault, Halt, Need, Slot, StepStart, Suspect};

use super::{
    code::{Pace, Try},
    drive::Drive,
    line::{Ended, Order},
};
use crate::supervisor::{
    handover::{Handover, Returned},
    scope::Scope,
    tasks::TaskWaker,
};

impl Drive<'_> {
    /// Attends to one attempt that has ended, whose time is up, or that was woken.
    pub(super) fn attend_to_attempt(&mut self) -> Result<bool, Halt> {
        let now = self.supervisor.now();
        let is_in_the_way = |attempt: &Try| attempt.slot().is_none() && attempt.scope.holds_up_a_writer();
        if let Some(id) = self.code.tries.iter().find(|attempt| is_in_the_way(attempt)).map(|attempt| attempt.port) {
            return self.void(id, Fault::Cut).map(|()| true);
        }
        // One that has ended goes first, so that a race is won before the others are polled.
        self.code.tries.iter().for_each(|attempt| attempt.scope.wake_sleepers(now));
        let is_overdue = |attempt: &Try| attempt.timeout().is_some_and(|timeout| timeout <= now);
        let is_ready = |attempt: &&mut Try| {
            let has_news = attempt.ended.is_some() || attempt.begin.is_some() || attempt.signal.is_woken();
            attempt.slot().is_some() && (has_news || is_overdue(attempt))
        };
        let ready = self.code.tries.iter_mut().filter(is_ready).min_by_key(|attempt| attempt.ended.is_none());
        let Some(attempt) = ready else { return Ok(false) };
        let (id, suspect, span) = (attempt.port, attempt.suspect, attempt.span.clone());
        let _entered = span.enter();
        let order = match attempt.begin.take() {
            Some(begin) => begin,
            None if attempt.ended.is_some() => Order::Probe,
            None if is_overdue(attempt) => return self.void(id, Fault::TimedOut).map(|()| true),
            None => Order::Continue,
        };
        let (begins, has_ended) = (matches!(order, Order::Begin(..)), matches!(order, Order::Probe));
        attempt.signal.take();
        let is_taken = self.order(id, order, suspect)?;
        let ended = self.code.open.get(&id).and_then(|open| open.port.ended.take());
        let Some(attempt) = self.code.tries.iter_mut().find(|attempt| attempt.port == id) else { return Ok(true) };
        match (is_taken, attempt.ended.take().or(ended)) {
            (false, _) if begins => self.void(id, Fault::Cut)?,
            (false, ended) => {
                attempt.scope.step_aside();
                (attempt.pace, attempt.ended) = (Pace::Stalled(now), ended);
            }
            (true, Some(ended)) if has_ended || !self.code.line.has_news() => self.finish(id, ended)?,
            (true, ended) => attempt.ended = ended,
        }
        Ok(true)
    }

    /// Starts the first step that wants to, or lets one that was stalled go on.
    pub(super) fn start_attempt(&mut self, widens: bool) -> Result<bool, Halt> {
        let Some((Need::Start, id)) = self.code.first_from(Need::Start) else { return Ok(false) };
        let (code, now) = (&mut *self.code, self.supervisor.now());
        let running = || code.tries.iter().filter_map(|attempt| Some((attempt.port, attempt.slot()?)));
        let runs_alone = |id| code.open.get(&id).is_some_and(|open| open.step.runs_alone());
        let others: Vec<&Slot> = running().map(|(_, slot)| slot).collect();
        let is_extra = others.iter().any(|slot| slot.is_own());
        if (is_extra && !widens) || running().any(|(other, _)| runs_alone(other) || runs_alone(id)) {
            return Ok(false);
        }
        let stalled = code.tries.iter().position(|attempt| attempt.port == id);
        let Some(slot) = self.supervisor.scheduler.take_slot(self.run, &others, stalled.is_none())? else {
            return Ok(false);
        };
        match stalled {
            Some(index) => {
                let attempt = &mut code.tries[index];
                if let Pace::Stalled(since) = std::mem::replace(&mut attempt.pace, Pace::Running(slot)) {
                    attempt.deadline = attempt.deadline.saturating_add(now.saturating_sub(since));
                }
                attempt.signal.set();
            }
            None if self.probe(id)? => self.begin_attempt(id, slot)?,
            None => {}
        }
        self.code.place(id, None);
        Ok(true)
    }

    /// Once the step in the run's own slot has gone and none has followed, a step beside it would hold two slots.
    pub(super) fn fill_own_slot(&mut self) -> bool {
        let is_filled = self.code.tries.iter().filter_map(Try::slot).any(Slot::is_own);
        let extra = self.code.tries.iter_mut().find_map(|attempt| match &mut attempt.pace {
            Pace::Running(slot) if !is_filled => Some(slot),
            _ => None,
        });
        extra.map(Slot::make_own).is_some()
    }

    /// Cuts off all attempts, which is not their fault.
    pub(super) fn cut_attempts(&mut self) -> Result<(), Halt> {
        while let Some(id) = self.code.tries.first().map(|attempt| attempt.port) {
            self.finish(id, Err(Fault::Cut))?;
        }
        Ok(())
    }

    fn begin_attempt(&mut self, id: u32, slot: Slot) -> Result<(), Halt> {
        let (supervisor, Some(open)) = (&mut *self.supervisor, self.code.open.get_mut(&id)) else { return Ok(()) };
        let StepStart { attempt, timeout, durability, suspect } =
            supervisor.scheduler.start_step(self.run, &mut open.step)?;
        let (class, actor, name) = (supervisor.class.name, supervisor.stage.address().text(), &attempt.name);
        let (step, number) = (open.step.name(), attempt.number);
        let span =
            tracing::info_span!("attempt", class, actor, name = name.name, key = name.key, step, attempt = number);
        let (scope, signal) = (Scope::new(supervisor.stage.clone()), TaskWaker::new(supervisor.tasks.waker().clone()));
        let wake = supervisor.alarm.wake().filter(|_| attempt.is_woken);
        let handover = Box::new(Handover { actor: self.code.actor.clone(), scope: scope.clone(), attempt, wake });
        let (begin, deadline) = (Some(Order::Begin(handover, signal.clone().into())), supervisor.now() + timeout);
        let pace = Pace::Running(slot);
        self.code.tries.push(Try { port: id, scope, signal, span, suspect, deadline, pace, begin, ended: None });
        if durability == Durability::Upfront {
            self.code.barrier = Some(supervisor.stage.host().sync());
        }
        Ok(())
    }

    /// Ends an attempt that has not returned. Its future is dropped after one more poll.
    fn void(&mut self, id: u32, fault: Fault) -> Result<(), Halt> {
        self.finish(id, Err(fault))?;
        self.order(id, Order::LastPoll, Suspect::Hook).map(drop)
    }

    fn finish(&mut self, id: u32, ended: Ended) -> Result<(), Halt> {
        let Some(Try { scope, suspect, .. }) = self.code.take_try(id) else { return Ok(()) };
        let has_returned = !matches!(ended, Err(Fault::Cut | Fault::TimedOut));
        let committed = self.commit(id, &scope, ended, suspect);
        if has_returned {
            scope.close()
        } else {
            scope.void()
        }
        committed?;
        self.review(id).map(drop)
    }

    fn commit(&mut self, id: u32, scope: &Scope, ended: Ended, suspect: Suspect) -> Result<(), Halt> {
        let Some(open) = self.code.open.get_mut(&id) else { return Ok(()) };
        let was_interrupted = open.step.was_interrupted();
        let reply = match ended {
            Ok(Returned::Reply(reply)) => Ok(reply),
            Ok(Returned::Refused(error)) => {
                return Err(Halt::given_up(format!("in the step {:?}, {error}", open.step.name())));
            }
            ended => ended.map(|_| Vec::new()),
        };
        self.supervisor.blaming(suspect, |this| {
            let (effects, changes) = this.gather(scope, reply);
            if !effects.as_ref().is_ok_and(|effects| effects.list.is_empty()) {
                // As after a handler: local workerd's clock moves while a step computes.
                this.read_clock();
            }
            if this.scheduler.finish_step(self.run, &mut open.step, effects).inspect_err(|_| this.publish())? {
                this.show(changes);
            }
            this.publish();
            Ok::<_, Halt>(())
        })?;
        if was_interrupted {
            // If the process dies again, the code after this step is to blame.
            self.code.barrier = Some(self.supervisor.stage.host().sync());
        }
        Ok(())
    }
}

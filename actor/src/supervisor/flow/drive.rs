//! Moving one run on: offering it results, and starting what it asks for.
//!
//! A result is committed first, and then offered like any other in the journal. So a replay is nothing special: it is a
//! run whose results are all there already.

use std::task::{Context, Poll};

use worker_mailbox::{Activation, Effects, Ending, Fault, Halt, Millis, NEVER, Need, Step, Stir, Suspect};

use super::{
    code::{Code, FOREIGN_WAIT, Open},
    line::{News, Order},
};
use crate::supervisor::{Supervisor, handover::Returned};

/// A run that is at work, and the supervisor that it works in.
pub(super) struct Drive<'a> {
    pub supervisor: &'a mut Supervisor,
    pub code: &'a mut Code,
    pub run: &'a mut Activation,
}

impl Drive<'_> {
    /// Does one thing, and returns whether there was any. Only if it `widens` may a step start beside another.
    pub fn advance(&mut self, widens: bool) -> Result<bool, Halt> {
        if let Some(barrier) = &mut self.code.barrier {
            let waker = self.supervisor.tasks.waker();
            let Poll::Ready(()) = barrier.as_mut().poll(&mut Context::from_waker(waker)) else { return Ok(false) };
            self.code.barrier = None;
            self.catch_up()?;
            return Ok(true);
        }
        let has_moved = self.begin_code()?
            || self.take_stirs()?
            || self.begin_steps()?
            || self.end_wait()?
            || self.attend_to_attempt()?
            || self.start_attempt(widens)?
            || self.fill_own_slot()
            || self.stand_still()?;
        if has_moved && self.code.barrier.is_none() {
            self.catch_up()?;
        }
        Ok(has_moved)
    }

    /// Stores the undos that a run has declared in the poll that halts it. Cancelling it may be all that follows.
    pub fn keep_undos(&mut self, halt: Halt) -> Halt {
        while matches!(halt, Halt::End(Ending::Failed(_) | Ending::Unreadable(_)))
            && let Some(news) = self.code.line.next_news()
        {
            if let News::Undo(name, undo) = news
                && let Err(refused @ Halt::Storage(_)) = self.supervisor.scheduler.declare_undo(self.run, name, undo)
            {
                return refused;
            }
        }
        halt
    }

    /// Gives a future an order. One that does not take it leaves the agenda, until the run polls it again.
    pub fn order(&mut self, id: u32, order: Order, suspect: Suspect) -> Result<bool, Halt> {
        let Some(port) = self.code.open.get(&id).map(|open| open.port.clone()) else { return Ok(false) };
        let is_taken = self.supervisor.blaming(suspect, |_| self.code.poll(Some((&port, order))))?;
        if !is_taken {
            self.code.place(id, None);
        }
        Ok(is_taken)
    }

    /// Whether the run still polls a future.
    pub fn probe(&mut self, id: u32) -> Result<bool, Halt> {
        self.order(id, Order::Probe, self.run.suspect())
    }

    /// Asks the scheduler what a future needs, and puts it on the agenda for that.
    pub fn review(&mut self, id: u32) -> Result<Option<Need>, Halt> {
        let Some(open) = self.code.open.get(&id) else { return Ok(None) };
        let need = match self.code.tries.iter().find(|attempt| attempt.port == id) {
            // One that was stalled needs a slot again.
            Some(attempt) => attempt.slot().is_none().then_some(Need::Start),
            None => Some(self.supervisor.scheduler.need(&open.step)?),
        };
        self.code.place(id, need);
        Ok(need)
    }

    fn begin_code(&mut self) -> Result<bool, Halt> {
        if !std::mem::take(&mut self.code.is_new) {
            return Ok(false);
        }
        self.supervisor.blaming(self.run.suspect(), |_| self.code.poll(None))
    }

    /// Notes what the run's code has done, and offers it the earliest result that it waits for, until there is none.
    fn catch_up(&mut self) -> Result<(), Halt> {
        loop {
            // A run that has succeeded needs none of its undos, and its journal is about to go.
            let has_succeeded = matches!(self.code.returned, Some(Ok(Returned::Reply(_))));
            while let Some(news) = self.code.line.next_news().filter(|_| !has_succeeded) {
                self.note(news)?;
            }
            if let Some(returned) = self.code.returned.take() {
                return Err(Halt::End(self.ending(returned)));
            }
            let Some(&(Need::Return(_), id)) = self.code.agenda.first() else { return Ok(()) };
            let Some(open) = self.code.open.get_mut(&id) else { return Ok(()) };
            let result = self.supervisor.scheduler.result(self.run, &mut open.step)?;
            let before = self.code.line.now.replace(result.at.max(self.code.line.now.get()));
            if self.order(id, Order::Return(result), self.run.suspect())? {
                self.code.close(id);
            } else {
                self.code.line.now.set(before);
            }
        }
    }

    fn note(&mut self, news: News) -> Result<(), Halt> {
        let scheduler = &mut self.supervisor.scheduler;
        match news {
            News::Opened(port, name, wanted) => {
                let (id, step) = (port.id, scheduler.open_step(self.run, name, wanted)?);
                self.code.open.insert(id, Open { port, step, need: None });
                self.review(id)?;
            }
            News::Heeded(id) => drop(self.review(id)?),
            News::Dropped(id) => self.code.close(id).map_or(Ok(()), |step| scheduler.drop_step(self.run, step))?,
            News::Undo(name, undo) => scheduler.declare_undo(self.run, name, undo)?,
            News::Halt(halt) => return Err(halt),
        }
        Ok(())
    }

    fn ending(&self, returned: Result<Returned, Fault>) -> Ending {
        match returned {
            Ok(Returned::Reply(reply)) => Ending::Done(Effects { reply, ..Effects::default() }),
            Ok(Returned::Nothing | Returned::Response(_)) => Ending::Done(Effects::default()),
            Ok(Returned::Unreadable(error)) => Ending::Unreadable(error.text),
            Ok(Returned::Refused(error)) => Ending::Failed(Fault::permanent(error.text)),
            // A replay would come to the same error, so none is retried.
            Err(Fault::Error { text, .. }) => {
                Ending::Undo { error: text, retry_from: self.run.retry_from(self.code.line.propagated.get()) }
            }
            Err(fault) => Ending::Failed(fault),
        }
    }

    fn take_stirs(&mut self) -> Result<bool, Halt> {
        let Some(stir) = self.code.stirs.pop() else { return Ok(false) };
        let is_meant = |step: &Step| match &stir {
            Stir::Event(topic) => step.topic() == Some(topic),
            Stir::Answer(index) => step.index() == Some(*index),
            Stir::Hurry => step.index().is_some() && step.topic().is_none(),
            Stir::End => false,
        };
        let mut placed = Vec::new();
        for (id, open) in self.code.open.iter_mut().filter(|(_, open)| is_meant(&open.step)) {
            if matches!(stir, Stir::Answer(_) | Stir::Hurry) {
                self.supervisor.scheduler.reread(self.run, &mut open.step)?;
            }
            placed.extend(open.need.map(|_| *id));
        }
        placed.into_iter().try_for_each(|id| self.review(id).map(drop)).map(|()| true)
    }

    fn begin_steps(&mut self) -> Result<bool, Halt> {
        let unbegun = self.code.agenda.range((Need::Begin, 0)..=(Need::Begin, u32::MAX));
        let ids: Vec<_> = unbegun.map(|(_, id)| *id).collect();
        let Some((first, last)) = ids.first().zip(ids.last()) else { return Ok(false) };
        let among = self.code.open.range_mut(first..=last).map(|(_, open)| open);
        let mut steps: Vec<_> =
            among.filter(|open| open.need == Some(Need::Begin)).map(|open| &mut open.step).collect();
        self.supervisor.blaming(self.run.suspect(), |this| this.scheduler.begin_steps(self.run, &mut steps))?;
        ids.into_iter().try_for_each(|id| self.review(id).map(drop)).map(|()| true)
    }

    /// Of the waits that are over, ends the one that has been over longest.
    fn end_wait(&mut self) -> Result<bool, Halt> {
        while let Some((Need::Wait(until), id)) = self.code.first_from(Need::Wait(0))
            && self.supervisor.scheduler.has_come(until)
        {
            self.review(id)?;
        }
        let Some((Need::Conclude(_), id)) = self.code.first_from(Need::Conclude(0)) else { return Ok(false) };
        // Another wait may have taken its event since.
        if matches!(self.review(id)?, Some(Need::Conclude(_)))
            && self.probe(id)?
            && let Some(open) = self.code.open.get_mut(&id)
        {
            self.supervisor.scheduler.conclude_wait(self.run, &mut open.step)?;
            self.review(id)?;
        }
        Ok(true)
    }

    /// With nothing to do at the moment, the run stays at work while a step runs, and otherwise rests.
    fn stand_still(&mut self) -> Result<bool, Halt> {
        let wants_start = matches!(self.code.first_from(Need::Start), Some((Need::Start, _)));
        let first_wait = self.code.first_from(Need::Wait(0));
        let until: Millis = if let Some((Need::Wait(until), _)) = first_wait { until } else { NEVER };
        let rests = !self.code.is_running_a_step();
        if rests && !wants_start {
            let (_, id) = first_wait.ok_or_else(|| Halt::given_up(FOREIGN_WAIT))?;
            if !self.probe(id)? {
                return Ok(true);
            }
        }
        let scheduler = &mut self.supervisor.scheduler;
        if std::mem::take(&mut self.code.has_new_topics) {
            let unheard = scheduler.listen(self.run, self.code.listeners.values().cloned().collect())?;
            if !unheard.is_empty() {
                self.code.stirs.extend(unheard.into_iter().map(Stir::Event));
                return Ok(true);
            }
        }
        if !rests {
            scheduler.stay(self.run, until, wants_start);
            return Ok(false);
        }
        let waiting = first_wait.and_then(|(_, id)| self.code.open.get(&id)).filter(|_| !wants_start);
        Err(Halt::End(match waiting {
            Some(open) => Ending::Wait(until, Some(scheduler.waiting_for(&open.step))),
            None => Ending::Wait(scheduler.store().now() + 1, None),
        }))
    }
}

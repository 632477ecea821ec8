//! What happens when the turn of a run or an event comes, and when a run leaves memory.

use std::{collections::BTreeSet, rc::Rc};

use super::{Activation, Journal};
use crate::{
    Cause, Directive, Failure, Lane, Millis, NEVER, Name, NewMessage, Next, Place, Result,
    model::shortened,
    scheduler::{
        Scheduler,
        fault::Fault,
        finish::Ending,
        gate::runs_alone,
        recovery::MIN_WARY_STARTS,
        run::{Durability, Job, Run},
        running::Role,
        settings::Handling,
        trap::{Suspect, Trap},
        trial::Trial,
    },
    store::{Entry, Loss},
    transact,
};

impl Scheduler {
    /// Deals with a front whose turn starts none of the user's code: an event, or a run that has ended.
    pub(in crate::scheduler) fn needs_no_code(&mut self, entry: &Entry) -> Result<bool> {
        let unwinding = entry.record.run.as_ref().and_then(|run| run.unwinding.as_ref());
        let is_event = entry.record.run.is_none() && self.settings.handling(&entry.record.kind) == Handling::Event;
        match (entry.place.lane, unwinding) {
            _ if entry.is_damaged() => return Ok(false),
            _ if self.store.meets_its_fate(entry)? => {}
            (Lane::Event | Lane::OwnEvent, _) => transact(self, |this| this.expire_event(entry.clone()))?,
            (_, Some(unwinding)) => match unwinding.error.clone().filter(|_| unwinding.is_over) {
                Some(error) => {
                    let job = Job::Attempt(entry.clone(), self.policy_for(entry, Suspect::Nobody)?);
                    self.blaming(job.suspect(), |this| this.end_unrun(job, Ending::Failed(Fault::permanent(error))))?;
                }
                None => transact(self, |this| this.store.undo_on(entry.clone()))?,
            },
            _ if is_event => transact(self, |this| {
                let successor = this.successor(entry)?;
                this.store.file_event(entry)?;
                this.move_on(entry, successor)
            })?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Claims a run, and begins it if it has not begun.
    pub(in crate::scheduler) fn activate(
        &mut self,
        mut entry: Entry,
        kind: usize,
        version: u32,
        durability: Durability,
        is_throttled: bool,
        trial: Option<Trial>,
    ) -> Result<Box<Activation>> {
        transact(self, |this| {
            // A series goes on beside its run, so that it can be declared again or cancelled as usual.
            let successor = this.successor(&entry)?;
            this.count_in_group(&entry);
            this.store.begin_run(&mut entry, version)?;
            this.store.claim(&mut entry)?;
            successor.map_or(Ok(()), |successor| this.store.append(successor))
        })?;
        let seat = self.running.seat(Role::Message { seq: entry.place.seq, runs_alone: runs_alone(&entry) });
        let wary_starts = self.settings.rules().starts_per_event.max(MIN_WARY_STARTS);
        Ok(Box::new(Activation {
            policy: self.settings.policy(&entry.record.kind).clone(),
            wary_starts: if durability == Durability::Upfront { wary_starts } else { 0 },
            follows_a_crash: entry.record.tally.streak > 0,
            journal: Journal::default(),
            since: self.now(),
            is_prepaid: true,
            wake: NEVER,
            _held: (seat, trial),
            entry,
            kind,
            durability: if is_throttled { Durability::Upfront } else { durability },
        }))
    }

    /// The message that a run began with.
    pub fn payload_of(&self, run: &Activation) -> Result<Rc<Vec<u8>>> {
        self.store.payload(&run.entry)
    }

    /// `None` if the run has been cancelled, and otherwise whether a restart has cut it off.
    pub fn is_cut(&self, run: &Activation) -> Option<bool> {
        self.store.claim_of(run.seq()).map(|claim| claim.cut)
    }

    /// Notes the topics of the events that a run waits for.
    ///
    /// Returns the new ones that have an event. Nothing has told the run of one that came since it last looked.
    pub fn listen(&mut self, run: &mut Activation, topics: BTreeSet<Name>) -> Result<Vec<Name>> {
        let mut unheard = Vec::new();
        for topic in topics.difference(&run.journal.topics) {
            unheard.extend(self.store.first_event(topic)?.map(|_| topic.clone()));
        }
        if topics != run.journal.topics {
            transact(self, |this| this.store.listen(&run.entry.place, &run.journal.topics, &topics))?;
            run.journal.topics = topics;
        }
        Ok(unheard)
    }

    /// Notes that a run stays at work while its steps run: when its first wait ends, and whether a step wants to start.
    pub fn stay(&mut self, run: &mut Activation, until: Millis, wants_start: bool) {
        let wake = if wants_start && !self.pace.has_starts() { until.min(self.now() + 1) } else { until };
        if std::mem::replace(&mut run.wake, wake) != wake {
            self.running.set_wake(run.seq(), wake);
        }
    }

    /// Finishes a run's time at work. Returns its journal, with which a run that rests can go on without a replay.
    pub fn deactivate(&mut self, run: Activation, ending: Ending) -> Result<Journal> {
        self.recovery.shield_ending(run.follows_a_crash, self.now());
        let job = Job::Attempt(run.entry, Rc::new(run.policy.for_a_run()));
        self.finish(Run::new(job, self.now(), 0), ending).map(|_| run.journal)
    }

    /// Notes that a message leaves memory with this fault or to be parked, if it is a run. Its record is owed a write.
    pub(in crate::scheduler) fn leave_run(&mut self, entry: &mut Entry, fault: Option<&Fault>) -> Result<()> {
        let Some(run) = entry.record.run.as_mut() else { return Ok(()) };
        let loss = match fault {
            Some(Fault::Interrupted(_)) => Some(Loss::Crash),
            Some(Fault::Cut | Fault::Trapped { .. }) => Some(Loss::Cut),
            _ => None,
        };
        (run.waiting, run.lost) = (None, run.lost.take().or(loss));
        // One of its own steps may have destroyed the actor.
        self.store.ensure_created();
        self.store.stop_listening(&entry.place)
    }

    /// Leaves word for a run's replay that one of its steps has trapped.
    pub(in crate::scheduler) fn blame_step(&mut self, run: &Place, step: u32, trap: &Trap) -> Result<()> {
        let Some(mut entry) = self.store.entry(run)?.filter(|entry| entry.record.run.is_some()) else { return Ok(()) };
        entry.record.run.get_or_insert_default().lost =
            Some(Loss::Trap { step, panic: trap.panic.clone().map(shortened) });
        transact(self, |this| this.store.save_run(&mut entry))
    }

    /// Whether a run waits for just this message, which then frees room.
    pub(in crate::scheduler) fn is_awaited(&self, message: &NewMessage) -> Result<bool> {
        if self.settings.handling(&message.kind) != Handling::Event {
            return Ok(false);
        }
        let topic = Name { name: message.kind.clone(), key: message.name.key.clone() };
        Ok(self.store.first_listener(&topic)?.is_some() && self.store.first_event(&topic)?.is_none())
    }

    fn expire_event(&mut self, mut event: Entry) -> Result<()> {
        let topic = &event.place.name;
        let mut has_run = self.store.first_listener(topic)?.is_some();
        for name in self.settings.workflow_names() {
            has_run = has_run || self.store.has_queue(Name { name: name.into(), key: topic.key.clone() })?;
        }
        if has_run {
            return self.store.keep_event(&mut event);
        }
        let (text, next) =
            ("no run took this event within the actor's retention".into(), Next::GiveUp(Directive::Resume));
        let failure = Failure { cause: Cause::Error, text, attempt: 1, failures: 1, at: self.now(), next };
        event.record.failure = Some(failure.clone());
        self.give_up(&event, failure)
    }
}

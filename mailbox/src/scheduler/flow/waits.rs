//! What each thing that a run has asked for needs next. Sleeps, events, replies and retries all wait in the one way.

use super::{
    Activation, Halt,
    journal::{Known, Step, StepResult, Wanted, hash},
};
use crate::{
    Asker, Error, ErrorKind, Millis, NEVER, Name, NewMessage, Outcome, Post, Reason, Result, StepKind, StepRecord,
    StepState, Waiting, When, after, codec,
    scheduler::{Scheduler, intake::Origin},
    store::{Entry, INDEXES, Target},
    transact,
};

const MAX_STEPS: usize = 50_000;
/// A replay reads so many rows at a time, and with them the results of up to so many bytes.
const PAGE: u32 = 500;
const SMALL_RESULT: usize = 64;

/// In the order in which they are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// It is done, with this place in the order of results.
    Return(u32),
    /// It has to be set going, once no result is on offer.
    Begin,
    /// What it waited for came at this time.
    Conclude(Millis),
    /// An attempt.
    Start,
    /// Nothing before this time, unless the run is stirred.
    Wait(Millis),
}

impl Scheduler {
    /// Reads a run's journal, for a replay.
    pub fn read_journal(&mut self, run: &mut Activation) -> Result<()> {
        let (journal, retry_from) = (run.record().journal, run.record().retry_from.take());
        let mut retried = Vec::new();
        loop {
            let rows = self.store.steps(journal, run.journal.next_index, PAGE, SMALL_RESULT)?;
            let is_last = rows.len() < PAGE as usize;
            for row in rows {
                run.journal.next_index = row.index + 1;
                let has_failed = row.record.state == StepState::Done && row.record.error.is_some();
                if has_failed && retry_from.is_some_and(|from| from <= row.record.order) {
                    retried.push(row.index);
                } else {
                    run.journal.learn(row);
                }
            }
            if is_last {
                break;
            }
        }
        run.journal.topics = self.store.topics_of(&run.entry.place)?.into_iter().collect();
        if retry_from.is_none() {
            return Ok(());
        }
        transact(self, |this| {
            retried.iter().try_for_each(|index| this.store.delete_step(journal, *index))?;
            this.store.save_run(&mut run.entry)
        })
    }

    /// Looks up a name that the run's code has come to. It writes nothing.
    pub fn open_step(&self, run: &mut Activation, name: String, wanted: Wanted) -> Result<Step, Halt> {
        codec::check_size("name of a step", name.len(), codec::MAX_LABEL)?;
        let (hash, kind) = (hash(&name), wanted.kind());
        let mut step =
            Step { name, hash, wanted, index: None, record: self.new_record(kind), value: None, has_begun: false };
        run.journal.uncaught_from = run.journal.had;
        match run.journal.known.insert(hash, Known::Used) {
            Some(Known::Used) => {
                return Err(Halt::given_up(format!(
                    "the name {:?} is used twice in one run; give each step its own",
                    step.name
                )));
            }
            Some(Known::Done { index, kind, order, at, value }) => {
                step.record = StepRecord { kind, state: StepState::Done, order, at, ..StepRecord::default() };
                (step.index, step.value) = (Some(index), value.map(Vec::from));
            }
            Some(Known::Unfinished { index }) => {
                step.index = Some(index);
                self.reread(run, &mut step)?;
                // A deploy may have changed which event it is for.
                if let Wanted::Receive { kind, key, .. } = &step.wanted {
                    step.record.target = Some(Box::new(event_target(run, kind, key.as_ref())?));
                }
            }
            None if run.journal.known.len() > MAX_STEPS || run.journal.next_index >= INDEXES - MAX_STEPS as u32 => {
                let text = format!("a run has at most {MAX_STEPS} steps; let its last step send its successor");
                return Err(Halt::given_up(text));
            }
            // What came before an undo has happened, so the undo has to fit.
            None if kind == StepKind::Undo => {}
            None => self.check_room_for_a_step()?,
        }
        if step.record.kind != kind {
            let (name, old) = (&step.name, step.record.kind);
            return Err(
                Error::unreadable(format!("the step {name:?} began as a {old:?}, and is now a {kind:?}")).into()
            );
        }
        Ok(step)
    }

    /// Brings a step up to date with its row, to which an ask's answer is written. Returns the row's value.
    pub fn reread(&self, run: &mut Activation, step: &mut Step) -> Result<Vec<u8>> {
        let journal = run.record().journal;
        let row = step.index.map_or(Ok(None), |index| self.store.step(journal, index))?;
        let row = row.ok_or_else(|| Error::unreadable(format!("the row of the step {:?} is missing", step.name)))?;
        step.record = row.record;
        Ok(row.value.unwrap_or_default())
    }

    pub fn need(&self, step: &Step) -> Result<Need> {
        let StepRecord { kind, state, order, at, until, .. } = step.record;
        Ok(match (state, until.unwrap_or(if kind == StepKind::Step { 0 } else { NEVER })) {
            (StepState::Done, _) => Need::Return(order),
            _ if !step.has_begun => Need::Begin,
            (StepState::Answered, _) => Need::Conclude(at),
            _ if let Some(event) = self.event_for(step)? => Need::Conclude(event.record.scheduled),
            (_, until) if !self.has_come(until) => Need::Wait(until),
            _ if kind == StepKind::Step => Need::Start,
            (_, until) => Need::Conclude(until),
        })
    }

    /// A time has come once an event has begun since, so that each sleep ends with a new CPU budget.
    pub fn has_come(&self, time: Millis) -> bool {
        time <= self.pace.event_began()
    }

    /// Sets going what a run has asked for and its journal has no result for. It also marks the end of a replay.
    pub fn begin_steps(&mut self, run: &mut Activation, steps: &mut [&mut Step]) -> Result<()> {
        let needs_write = |step: &&mut Step| match step.record.state {
            StepState::Running | StepState::Dropped => true,
            _ => step.index.is_none() && step.record.kind != StepKind::Step,
        };
        if run.record().lost.is_some() || steps.iter().any(needs_write) {
            transact(self, |this| {
                steps.iter_mut().try_for_each(|step| this.begin_step(run, step))?;
                this.charge_lost_steps(run, steps)
            })?;
        }
        steps.iter_mut().for_each(|step| step.has_begun = true);
        Ok(())
    }

    /// Stores an undo, unless an earlier pass of the run has.
    pub fn declare_undo(&mut self, run: &mut Activation, name: String, undo: Wanted) -> Result<(), Halt> {
        let mut step = self.open_step(run, name, undo)?;
        if step.index.is_none() {
            transact(self, |this| this.begin_step(run, &mut step))?;
        }
        Ok(())
    }

    /// Ends a wait with what has come for it: its time, its event or its answer.
    pub fn conclude_wait(&mut self, run: &mut Activation, step: &mut Step) -> Result<()> {
        transact(self, |this| {
            let mut value = Vec::new();
            if let Some(event) = this.event_for(step)? {
                value = this.store.payload(&event)?.to_vec();
                this.store.settle(&event, Outcome::Completed(codec::pack(&())))?;
                this.store.promote(&event.place)?;
            } else if step.record.kind == StepKind::Ask && step.record.state == StepState::Waiting {
                this.store.withdraw(&step.record)?;
                step.record.error = Some(ErrorKind::Deadline);
            }
            this.write_result(run, step, value)
        })
    }

    /// Takes the result of a step that is done.
    pub fn result(&self, run: &mut Activation, step: &mut Step) -> Result<StepResult> {
        let value = step.value.take().map_or_else(|| self.reread(run, step), Ok)?;
        let StepRecord { order, at, error, .. } = step.record;
        run.journal.had = run.journal.had.max(order + 1);
        if step.record.error.is_some() {
            // The run may have left it unpolled until after later results.
            run.journal.uncaught_from = run.journal.uncaught_from.min(order);
        }
        let value = error.map_or(Ok(value), |kind| Err((kind, step.record.failure.clone())));
        Ok(StepResult { name: step.name.clone(), order, at, value })
    }

    /// Notes that the run has dropped a step. An ask is withdrawn.
    pub fn drop_step(&mut self, run: &mut Activation, mut step: Step) -> Result<()> {
        if step.index.is_none() || matches!(step.record.state, StepState::Done | StepState::Dropped) {
            return Ok(());
        }
        transact(self, |this| {
            this.store.withdraw(&step.record)?;
            this.write_step(run, &mut step, StepState::Dropped, &[])
        })
    }

    /// What a run that rests for this step waits for.
    pub fn waiting_for(&self, step: &Step) -> Waiting {
        let reason = match step.record.kind {
            StepKind::Step => Reason::Retry,
            StepKind::Sleep => Reason::Sleep,
            StepKind::Receive => Reason::Event,
            StepKind::Ask => Reason::Reply,
            StepKind::Undo => Reason::Undo,
        };
        Waiting { reason, step: Some(step.name.clone()), until: step.record.until }
    }

    pub(super) fn check_room_for_a_step(&self) -> Result<()> {
        self.check_room(self.store.usage(), (1, 1), Origin::Own)
    }

    pub(super) fn write_step(
        &mut self,
        run: &mut Activation,
        step: &mut Step,
        state: StepState,
        value: &[u8],
    ) -> Result<()> {
        (step.record.state, step.record.at) = (state, self.now());
        let journal = run.record().journal;
        if let Some(index) = step.index {
            return self.store.change_step(journal, index, &step.record, value);
        }
        let index = *step.index.insert(run.journal.next_index);
        run.journal.next_index += 1;
        self.store.add_step(journal, index, &step.name, &step.record, value)
    }

    /// Gives a step its place in the order of results. A run that gets this far starts its own budgets afresh.
    pub(super) fn write_result(&mut self, run: &mut Activation, step: &mut Step, value: Vec<u8>) -> Result<()> {
        step.record.order = run.journal.next_order;
        run.journal.next_order += 1;
        self.write_step(run, step, StepState::Done, &value)?;
        // An ask's reply is in its row already.
        step.value = (step.record.kind != StepKind::Ask).then_some(value);
        let tally = std::mem::take(&mut run.entry.record.tally);
        let was_parked = std::mem::take(&mut run.record().was_parked);
        if was_parked || tally != run.entry.record.tally {
            run.entry.record.failure = None;
            self.store.save_run(&mut run.entry)?;
        }
        Ok(())
    }

    fn new_record(&self, kind: StepKind) -> StepRecord {
        StepRecord { kind, state: StepState::Waiting, began: self.now(), at: self.now(), ..StepRecord::default() }
    }

    /// Writes the row of a wait or an undo that has none.
    fn begin_step(&mut self, run: &mut Activation, step: &mut Step) -> Result<()> {
        // Other code dropped it, and this code waits for it.
        if let Some(index) = step.index.take_if(|_| step.record.state == StepState::Dropped) {
            self.store.delete_step(run.record().journal, index)?;
            step.record = self.new_record(step.record.kind);
        }
        let (now, mut value) = (self.now(), Vec::new());
        let (until, target) = match &step.wanted {
            _ if step.index.is_some() => return Ok(()),
            Wanted::Step(_) => return Ok(()),
            Wanted::Sleep(When::At(time)) => (Some(*time), None),
            Wanted::Sleep(When::After(span)) => (Some(after(now, *span)), None),
            Wanted::Sleep(When::Now) => (Some(now), None),
            Wanted::Receive { kind, key, within } => {
                (within.map(|span| after(now, span)), Some(event_target(run, kind, key.as_ref())?))
            }
            Wanted::Ask { mail, within } => {
                let actor = self.store.own_name();
                let (journal, index) = (run.record().journal, run.journal.next_index);
                let asker = Box::new(Asker { actor, run: run.name().clone(), journal, index });
                let sent = self.store.post(mail.clone(), Some(Post::Ask(asker)), false)?;
                let target = target(&mail.message, Some((&mail.receiver, &mail.location_hint)));
                (Some(after(now, *within)), Some(Target { sent: Some((sent.place.seq, sent.record.key)), ..target }))
            }
            Wanted::Undo(message) => {
                value.clone_from(&message.payload);
                (None, Some(target(message, None)))
            }
            Wanted::UndoTo(mail) => {
                value.clone_from(&mail.message.payload);
                (None, Some(target(&mail.message, Some((&mail.receiver, &mail.location_hint)))))
            }
        };
        (step.record.until, step.record.target) = (until.map(|time| after(time.max(now + 1), 0)), target.map(Box::new));
        self.write_step(run, step, StepState::Waiting, &value)?;
        let was_noted = match step.record.kind {
            StepKind::Ask => std::mem::replace(&mut run.record().has_asked, true),
            StepKind::Undo => std::mem::replace(&mut run.record().has_undos, true),
            _ => true,
        };
        if was_noted { Ok(()) } else { self.store.save_run(&mut run.entry) }
    }

    /// The event that a receive would take. One that came after its deadline is left for the next.
    fn event_for(&self, step: &Step) -> Result<Option<Entry>> {
        let event = step.topic().map_or(Ok(None), |topic| self.store.first_event(topic))?;
        Ok(event.filter(|event| {
            !event.is_damaged() && step.record.until.is_none_or(|until| event.record.scheduled <= until)
        }))
    }
}

fn event_target(run: &Activation, kind: &str, key: Option<&String>) -> Result<Target> {
    let name = Name { name: kind.into(), key: key.unwrap_or(&run.name().key).clone() };
    name.check().map(|()| Target { kind: kind.into(), name, ..Target::default() })
}

fn target(message: &NewMessage, to: Option<(&Name, &Option<String>)>) -> Target {
    let (receiver, location_hint) = (to.map(|(receiver, _)| receiver.clone()), to.and_then(|(_, hint)| hint.clone()));
    let (kind, name) = (message.kind.clone(), message.name.clone());
    Target { kind, name, alarm: message.alarm, receiver, location_hint, sent: None }
}

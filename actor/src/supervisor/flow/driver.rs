//! Taking runs from the scheduler, moving them on in turn, and handing them back.

use std::rc::Rc;

use worker_mailbox::{Activation, Durability, Ending, Halt, Result, StepRow, Stir, Suspect};

use super::{
    code::Code,
    drive::Drive,
    line::{Line, Order},
    runs::Runs,
};
use crate::supervisor::Supervisor;

const MAX_RESTING: usize = 32;
/// Of all resting runs together. The latest one stays whatever its size.
const MAX_RESTING_STEPS: usize = 20_000;

/// The way into this module. Only a class with workflows has one, so no other links the code behind it.
pub(crate) struct Driver {
    pub(in crate::supervisor) resume: fn(&mut Supervisor, Box<Activation>) -> Result<()>,
    pub(in crate::supervisor) advance: fn(&mut Supervisor, bool) -> Result<bool>,
    pub(in crate::supervisor) running_steps: fn(&Runs, u64) -> Vec<StepRow>,
}

impl Driver {
    pub const NEW: Self = Self { resume, advance, running_steps };
}

fn resume(this: &mut Supervisor, mut run: Box<Activation>) -> Result<()> {
    tidy(this);
    let (Some(actor), Some(build)) = (this.actor.clone(), this.class.kinds[run.kind()].flow) else { return Ok(()) };
    let index = this.runs.resting.iter().position(|(seq, ..)| *seq == run.seq());
    let mut code = match index.and_then(|index| this.runs.resting.remove(index)) {
        Some((_, code, journal)) => {
            run.take_over(journal);
            code
        }
        None => match this.scheduler.read_journal(&mut run).and_then(|()| this.scheduler.payload_of(&run)) {
            Ok(payload) => {
                let (version, began) = run.beginning();
                let line = Line::new(this.stage.address().clone(), version, run.step_policy().clone(), began);
                Box::new(Code::new(actor.clone(), line.clone(), build(actor, line, payload)))
            }
            Err(error) => return leave(this, None, run, error.into()),
        },
    };
    if run.durability() == Durability::Upfront {
        code.barrier = Some(this.stage.host().sync());
    }
    this.runs.at_work.push_back((code, run));
    this.publish();
    Ok(())
}

/// Moves one run on. They take turns.
fn advance(this: &mut Supervisor, widens: bool) -> Result<bool> {
    tidy(this);
    for _ in 0..this.runs.at_work.len() {
        let Some((mut code, mut run)) = this.runs.at_work.pop_front() else { break };
        let (is_cut, again) = (this.scheduler.is_cut(&run), this.now() + 1);
        let mut drive = Drive { supervisor: this, code: &mut code, run: &mut run };
        let moved = match is_cut {
            Some(false) => drive.advance(widens).map_err(|halt| drive.keep_undos(halt)),
            Some(true) => drive.cut_attempts().and(Err(Halt::End(Ending::Wait(again, None)))),
            None => {
                discard(this, code);
                return Ok(true);
            }
        };
        match moved {
            Ok(has_moved) => {
                this.runs.at_work.push_back((code, run));
                this.publish();
                if has_moved || !this.runs.stirs.is_empty() {
                    return Ok(true);
                }
            }
            Err(halt) => return leave(this, Some(code), run, halt).map(|()| true),
        }
    }
    Ok(false)
}

/// Hands a run back to the scheduler.
fn leave(this: &mut Supervisor, code: Option<Box<Code>>, run: Box<Activation>, halt: Halt) -> Result<()> {
    let (seq, rests) = (run.seq(), matches!(halt, Halt::End(Ending::Wait(..))));
    let (kept, discarded) = if rests { (code, None) } else { (None, code) };
    discarded.into_iter().for_each(|code| discard(this, code));
    let journal = match halt {
        Halt::End(ending) => this.blaming(run.suspect(), |this| this.scheduler.deactivate(*run, ending)),
        Halt::Storage(error) => Err(error),
    };
    this.publish();
    this.runs.resting.extend(kept.zip(Some(journal?)).map(|(code, journal)| (seq, code, journal)));
    Ok(())
}

/// Passes the stirs on, and lets go of the resting runs that cannot go on from memory or are too many.
fn tidy(this: &mut Supervisor) {
    let runs = &mut this.runs;
    for (seq, stir) in std::mem::take(&mut runs.stirs) {
        let at_work = runs.at_work.iter_mut().map(|(code, run)| (run.seq(), code));
        let mut codes = at_work.chain(runs.resting.iter_mut().map(|(seq, code, _)| (*seq, code)));
        if let Some((_, code)) = codes.find(|(own, code)| *own == seq && !code.stirs.contains(&stir)) {
            code.stirs.push(stir);
        }
    }
    let mut steps = 0;
    for (rank, index) in (0..this.runs.resting.len()).rev().enumerate() {
        let (_, code, journal) = &this.runs.resting[index];
        steps += journal.names();
        let is_kept = (rank == 0 || (rank < MAX_RESTING && steps <= MAX_RESTING_STEPS))
            && this.actor.as_ref().is_some_and(|actor| Rc::ptr_eq(actor, &code.actor))
            && !code.stirs.contains(&Stir::End)
            && !code.tries.iter().any(|attempt| attempt.scope.holds_up_a_writer());
        if !is_kept && let Some((_, code, _)) = this.runs.resting.remove(index) {
            discard(this, code);
        }
    }
}

/// Drops a run's code, after its steps have had one poll to see their signals.
fn discard(this: &mut Supervisor, mut code: Box<Code>) {
    this.blaming(Suspect::Hook, |_| {
        for attempt in std::mem::take(&mut code.tries) {
            attempt.scope.void();
            if let Some(port) = code.open.get(&attempt.port).map(|open| open.port.clone()) {
                let _ = code.poll(Some((&port, Order::LastPoll)));
            }
        }
        drop(code);
    });
}

fn running_steps(runs: &Runs, seq: u64) -> Vec<StepRow> {
    let codes = runs.at_work.iter().filter(|(_, run)| run.seq() == seq).map(|(code, _)| code);
    let steps = codes.flat_map(|code| code.tries.iter().filter_map(|attempt| code.open.get(&attempt.port)));
    steps.map(|open| open.step.running_row()).collect()
}

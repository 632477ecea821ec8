//! When handlers start: not early, and not needlessly late.

use super::{
    Verdict,
    history::{History, Origin, Run},
};
use crate::messages::{
    Tally,
    journal::{Note, Role},
    plan::{JobId, Kind, MINUTE, Order},
};

/// How long an actor may rest after a storage error, the error's own duration included.
const LONGEST_STALL: u64 = 2 * MINUTE;

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    history.runs.values().try_for_each(|run| check_start(history, run, tally))?;
    for (place, (_, note)) in history.evidence.notes.iter().enumerate() {
        match note {
            Note::NotDue { call, jobs } => jobs.iter().try_for_each(|job| check_run_now(history, *job, *call))?,
            Note::Stalled { call, job } => check_stall(history, *job, *call, place)?,
            _ => {}
        }
    }
    Ok(())
}

fn check_start(history: &History<'_>, run: &Run<'_>, tally: &mut Tally) -> Verdict {
    let Role::Handler { job, scheduled, in_wake, .. } = *run.role else { return Ok(()) };
    let Some(sending) = history.sendings[job] else { return Ok(()) };
    let (id, planned, sent) = (run.id, &history.plan.jobs[job], history.time(history.arrival(job)));
    let delay = if history.may_repeat(job) || planned.kind == Kind::Series { 0 } else { planned.delay };
    if run.began < scheduled.max(sent + delay) {
        require!(history.may_be_hurried(job, history.arrival(job), id), "A4: run {id} began early");
        tally.count("run ahead of its time by run-now".into());
    }
    if sending.origin == Origin::Own || planned.kind == Kind::Alarm {
        require!(in_wake && run.began > sent, "A5: run {id} did not wait for a wake of its own");
    }
    Ok(())
}

/// A job that was accepted before a run-now for its name does not wait for its time after it.
fn check_run_now(history: &History<'_>, job: JobId, call: usize) -> Verdict {
    let is_aimed_at = history.aimed_at(job, Order::RunNow).any(|change| change.window.from.0 == call);
    let was_there = history.sendings[job].is_some_and(|sending| sending.window.until.0 < call);
    let may_be_another =
        history.may_repeat(job) || history.plan.jobs[job].kind == Kind::Series && history.has_run_since(job, call);
    require!(!is_aimed_at || !was_there || may_be_another, "A4: job {job} still waits after a run-now");
    Ok(())
}

/// An operation with nothing before it waits only for `started`, or for a mishap to be mended.
fn check_stall(history: &History<'_>, job: JobId, call: usize, place: usize) -> Verdict {
    let node = history.plan.jobs[job].node;
    // A slow `started` may end between the look at the actor and the note of what it showed.
    let looked = history.first_place_at(history.time(place));
    let until = if looked > call { looked } else { place };
    let is_starting = history.runs_on(node).any(|run| run.id < place && run.gone > until && run.occurrence().is_none());
    let recently = history.first_place_at(history.time(call) - LONGEST_STALL);
    let is_mending = history.crashes(node, recently.saturating_sub(1), place) + history.traps(call, place) > 0;
    require!(is_starting || is_mending, "A5, C2: job {job} did not start at once");
    Ok(())
}

impl History<'_> {
    /// Whether a run-now may have reached a job between two places.
    pub fn may_be_hurried(&self, job: JobId, from: usize, until: usize) -> bool {
        self.aimed_at(job, Order::RunNow).any(|change| change.may_be_within(from, until))
    }
}

//! How each message ended, and what its sender was told.

use worker_actor::{Directive, Status};

use super::{
    Verdict,
    attempts::may_crash,
    history::{History, Origin, Sending, Window},
};
use crate::{
    Tally,
    journal::{Note, Receipt, RunId},
    plan::{Act, JobId, Kind, Order},
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Completed(RunId),
    Dead,
    Replaced,
    Cancelled,
    Lost,
}

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    for (job, sending) in history.sent() {
        tally.messages += 1;
        let outcome = match fate(history, job, sending) {
            Fate::Completed(_) => "completed",
            Fate::Dead => "dead letter",
            Fate::Replaced => "replaced",
            Fate::Cancelled => "cancelled",
            Fate::Lost if sending.is_owed => return Err(format!("M1: job {job} was accepted and is lost")),
            Fate::Lost => "never accepted",
        };
        tally.count(format!("message {outcome}"));
    }
    for job in &history.evidence.dead {
        let may_recur = history.may_repeat(*job) || history.plan.jobs[*job].kind == Kind::Series;
        require!(history.sendings[*job].is_some(), "M2: job {job} is a dead letter, and was never sent");
        require!(may_recur || completion(history, *job).is_none(), "M1: job {job} is both completed and dead");
    }
    history.evidence.statuses.iter().try_for_each(|(job, status)| check_status(history, *job, status))?;
    check_receipts(history)
}

/// A series is complete with the run that cancels it.
fn completion(history: &History<'_>, job: JobId) -> Option<RunId> {
    let is_series = history.plan.jobs[job].kind == Kind::Series;
    history
        .handlers_of(job)
        .find(|run| run.commit.is_some() && !(is_series && run.effects.is_empty()))
        .map(|run| run.id)
}

fn fate(history: &History<'_>, job: JobId, sending: &Sending) -> Fate {
    let planned = &history.plan.jobs[job];
    let is_not_before = |window: &_| !Window::is_before(window, &sending.window);
    let may_be_replaced = history.sent().any(|(other, later)| {
        (other != job || later.is_repeated)
            && history.share_a_name(job, other)
            && history.replaces(other, job)
            && (is_not_before(&later.window) || history.may_repeat(other))
    });
    // An at-most-once start is recorded first, so a crash can end it before the handler is polled.
    let may_have_started =
        history.runs_of(job).next().is_some() || (planned.kind == Kind::AtMostOnce && may_crash(history.plan));
    // A destroy takes the dead letters, and a directive's reset may come without its `failed` hook.
    let may_be_forgotten = may_have_started && history.windows(planned.node, Order::Destroy).any(is_not_before);
    let may_be_reset = sending.origin == Origin::Own && history.may_give_up_with(planned.node, Directive::Reset);
    match completion(history, job) {
        Some(run) => Fate::Completed(run),
        None if planned.kind != Kind::Series && history.evidence.dead.contains(&job) => Fate::Dead,
        None if may_be_replaced => Fate::Replaced,
        None if may_be_forgotten || may_be_reset => Fate::Cancelled,
        None if history.removals(job).any(|(_, window)| is_not_before(window)) => Fate::Cancelled,
        None => Fate::Lost,
    }
}

fn check_status(history: &History<'_>, job: JobId, status: &Status<RunId>) -> Verdict {
    let (Some(sending), false) = (&history.sendings[job], history.may_repeat(job)) else { return Ok(()) };
    let fate = fate(history, job, sending);
    let agrees = match status {
        Status::Completed(run) => fate == Fate::Completed(*run),
        Status::Failed(_) => fate == Fate::Dead,
        Status::Replaced => fate == Fate::Replaced,
        Status::Cancelled => matches!(fate, Fate::Replaced | Fate::Cancelled),
        // An impostor that got in after a destroy has another job's id.
        _ => impostors(history).any(|(_, impostor)| impostor == job),
    };
    require!(agrees, "M5: job {job} is {fate:?}, and its status is {status:?}");
    Ok(())
}

fn impostors(history: &History<'_>) -> impl Iterator<Item = (JobId, JobId)> {
    let pair =
        |(.., act): &(_, _, Act)| if let Act::Insist { job, impostor } = *act { Some((job, impostor)) } else { None };
    history.plan.acts.iter().filter_map(pair)
}

fn check_receipts(history: &History<'_>) -> Verdict {
    for (place, (_, note)) in history.evidence.notes.iter().enumerate() {
        let Note::Sent { jobs, receipt, .. } = note else { continue };
        let job = jobs[0];
        let owner = impostors(history).find(|(_, impostor)| *impostor == job).map(|(owner, _)| owner);
        match *receipt {
            Receipt::Replied(run) => {
                let is_committed =
                    history.handlers_of(job).any(|it| it.id == run && it.commit.is_some_and(|at| at < place));
                require!(is_committed, "M5: job {job} got the reply of run {run}, which did not commit it");
            }
            Receipt::Conflict => {
                require!(owner.is_some(), "M5: job {job} conflicts with itself");
            }
            Receipt::Accepted => {
                require!(owner.is_none_or(|owner| history.may_repeat(owner)), "M5: job {job} took another's id");
            }
            Receipt::Refused | Receipt::Unknown => {}
        }
    }
    Ok(())
}

//! One message at a time: its key, its retries and its failures.

use std::collections::{BTreeMap, BTreeSet};

use worker_actor::{Cause, Failure, Next};

use super::{
    Verdict,
    history::{History, Origin, Run},
};
use crate::messages::{
    Tally,
    journal::{Note, Role},
    plan::{End, JobId, Kind, Order},
};

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    let mut owners = BTreeMap::new();
    for run in history.runs.values() {
        check_commit(history, run)?;
        check_start(history, run)?;
        if let Some((job, key)) = run.occurrence() {
            // A series that is declared again keeps the run that it had, with the new message.
            let (owner, first) = *owners.entry(key).or_insert((job, run));
            let is_handed_on = |from, to| history.declarations(to).iter().any(|(_, earlier)| *earlier == from);
            // A crash that erases the new declaration hands the run back.
            let is_shared = || is_handed_on(owner, job) || (is_handed_on(job, owner) && !history.is_recorded(first));
            require!(owner == job || is_shared(), "A3: run {} has the key of another job", run.id);
        }
    }
    history.rounds().try_for_each(|(job, runs)| check_round(history, job, &runs, tally))?;
    (0..history.plan.jobs.len()).try_for_each(|job| check_keys(history, job))
}

fn check_commit(history: &History<'_>, run: &Run<'_>) -> Verdict {
    let (Some(commit), id) = (run.commit, run.id) else { return Ok(()) };
    require!(run.end == Some(End::Succeed), "M2: run {id} committed after {:?}", run.end);
    require!(!run.was_aborted, "F2: run {id} committed after its signal was aborted");
    require!(history.evidence.durable.iter().filter(|run| **run == id).count() == 1, "M2: run {id} committed twice");
    if let Role::Handler { job, .. } = *run.role {
        let took = history.time(commit) - run.began - run.waited;
        require!(took <= history.plan.limits(job).timeout, "F2: run {id} committed {took} ms after its start");
    }
    Ok(())
}

fn check_start(history: &History<'_>, run: &Run<'_>) -> Verdict {
    let Role::Handler { job, others_running, .. } = *run.role else { return Ok(()) };
    let id = run.id;
    require!(run.node == history.plan.jobs[job].node, "B1: run {id} is on the wrong node");
    require!(others_running < history.plan.rules.concurrency, "M3: run {id} exceeds the concurrency");
    // A handler may start inside a call whose commit then fails.
    let is_void = !run.is_real || run.commit.is_none() && run.end.is_none_or(|_| run.was_aborted);
    require!(history.sendings[job].is_some() || is_void, "M2: run {id} is of job {job}, which was never sent");
    Ok(())
}

fn check_keys(history: &History<'_>, job: JobId) -> Verdict {
    let (planned, sending) = (&history.plan.jobs[job], history.sendings[job]);
    if planned.kind == Kind::AtMostOnce && !history.may_repeat(job) {
        // A handler that postpones asks for another start.
        let starts = history.handlers_of(job).filter(|run| !matches!(run.end, Some(End::Postpone(_))));
        let rounds: Vec<_> = starts.map(|run| run.is_redriven.then_some(run.round)).collect();
        require!(rounds.windows(2).all(|pair| pair[0] != pair[1]), "F4: job {job} started twice");
    }
    if planned.kind == Kind::Series || sending.is_some_and(|sending| sending.is_repeated) {
        return Ok(());
    }
    let real: Vec<_> = history.runs_of(job).filter(|run| run.is_real).collect();
    if sending.is_none_or(|sending| sending.origin != Origin::Client { with_id: true }) {
        let keys: BTreeSet<_> = real.iter().map(|run| run.occurrence()).collect();
        require!(keys.len() <= 1, "B1, A3: job {job} ran under {} keys", keys.len());
        return Ok(());
    }
    // An id is free again only once its message has ended and a destroy has followed.
    for pair in real.windows(2).filter(|pair| pair[0].occurrence() != pair[1].occurrence()) {
        let is_sent = |(_, note): &(_, Note)| matches!(note, Note::Sent { jobs, .. } if jobs.contains(&job));
        let last_sent = history.evidence.notes.iter().rposition(is_sent).unwrap_or_default();
        let mut destroys = history.orders(planned.node, Order::Destroy);
        let is_forgotten =
            destroys.any(|destroy| destroy.may_be_within(history.earliest_start(pair[0]), pair[1].id.min(last_sent)));
        require!(is_forgotten, "M5, A3: run {} has a second key for the id of job {job}", pair[1].id);
    }
    Ok(())
}

fn check_round(history: &History<'_>, job: JobId, runs: &[&Run<'_>], tally: &mut Tally) -> Verdict {
    let mut last_attempt = 0;
    let mut failures = BTreeMap::new();
    for (index, run) in runs.iter().enumerate() {
        let (id, earlier) = (run.id, &runs[..index]);
        require!(!earlier.iter().any(|run| run.has_completed()), "M2: run {id} follows a commit");
        let Some(failure) = run.failure() else {
            check_repeat(history, job, run, earlier)?;
            let attempt = run.attempt();
            require!(attempt > last_attempt || !run.is_real, "F1: run {id} repeats the attempt {attempt}");
            last_attempt = if history.is_attempt(run) { attempt } else { last_attempt };
            if let Some((hook, failure)) = earlier.iter().rev().find_map(|run| Some((run.id, run.failure()?))) {
                let is_due = |time: u64| time <= run.began || history.may_be_hurried(job, hook, id);
                let is_due = matches!(failure.next(), Next::Retry(time) if is_due(time.as_millis()));
                require!(is_due, "F1: run {id} began although {failure}");
            }
            continue;
        };
        if failures.insert(failure.attempt(), failure.cause()).is_none() {
            tally.count(format!("attempt failed: {:?}", failure.cause()));
        }
        let charged = failures.values().filter(|cause| **cause != Cause::Interruption).count() as u32;
        let is_retried = matches!(failure.next(), Next::Retry(_));
        let is_within = charged + u32::from(is_retried) <= history.plan.limits(job).max_attempts;
        require!(is_within, "F1: run {id} reports a failure past `max_attempts`");
        check_failure(history, job, run, failure).map_err(|text| format!("{text}, in run {id}"))?;
    }
    Ok(())
}

/// Without `repeat_unknown`, a handler starts again only after an error or a postponement.
fn check_repeat(history: &History<'_>, job: JobId, run: &Run<'_>, earlier: &[&Run<'_>]) -> Verdict {
    let Some(last) = earlier.iter().rfind(|run| run.is_handler()) else { return Ok(()) };
    let is_known =
        !last.was_aborted && (last.was_refused || matches!(last.end, Some(End::Error { .. } | End::Postpone(_))));
    require!(is_known || !history.plan.limits(job).gives_up_unknown, "F7: run {} repeats an unknown outcome", run.id);
    Ok(())
}

/// A failure has to be one that really happened to this message, with the consequence that the policy gives it.
fn check_failure(history: &History<'_>, job: JobId, hook: &Run<'_>, failure: &Failure) -> Verdict {
    let (limits, at) = (history.plan.limits(job), failure.at().as_millis());
    let earlier = || hook.occurrence().into_iter().flat_map(|(_, key)| history.runs_under(key, hook.id));
    let handlers = || earlier().filter(|run| run.is_handler());
    let arrival = history.arrival(job);
    let (floor, is_final) = match failure.cause() {
        Cause::Interruption if limits.gives_up_unknown => {
            require!(history.cuts(hook.node, arrival, hook.id) > 0, "F7: job {job} was given up with no cut");
            (0, true)
        }
        Cause::Interruption => {
            let overflows = handlers().filter(|run| run.end == Some(End::Overflow)).count();
            let interruptions =
                history.charged_cuts(hook.node, arrival, hook.id) + history.convictions(arrival, hook.id) + overflows;
            require!(
                interruptions > limits.max_interruptions as usize || history.plan.jobs[job].kind == Kind::AtMostOnce,
                "F4, F5: job {job} was given up after {interruptions} interruptions"
            );
            require!(failure.attempt() > limits.max_interruptions, "F4: job {job} was given up too soon");
            return Ok(());
        }
        Cause::Timeout => {
            let is_late = handlers().any(|run| at >= run.began + run.waited + limits.timeout);
            require!(is_late, "F2: job {job} timed out early");
            (0, !limits.retry_timeouts || limits.gives_up_unknown)
        }
        cause => {
            let run = handlers().find(|run| run.id.to_string() == failure.text());
            match (cause, run.and_then(|run| run.end)) {
                (Cause::Panic, Some(End::Panic)) => (0, limits.gives_up_unknown),
                (Cause::Panic, None) if history.convictions(arrival, hook.id) > 0 => (0, limits.gives_up_unknown),
                (Cause::Error, Some(End::Error { retry_after })) => (retry_after, false),
                (Cause::Error, Some(End::Permanent)) => (0, true),
                (Cause::Error, _) if run.is_some_and(|run| run.was_refused) => (0, false),
                _ => return Err(format!("F5: job {job} was charged for what it did not do: {failure}")),
            }
        }
    };
    match failure.next() {
        Next::Retry(time) => {
            require!(!is_final, "F1: job {job} is retried after a final failure");
            require!(time.as_millis() == at + limits.backoff.max(floor).max(1), "F1: job {job} has the wrong backoff");
        }
        Next::GiveUp(directive) => {
            // A redrive brings a new budget.
            let since = earlier().filter(|run| run.id < hook.round && run.gives_up().is_some()).last();
            let attempts = handlers().filter(|run| since.is_none_or(|since| since.id < run.id)).count();
            let is_spent = attempts + history.convictions(arrival, hook.id) >= limits.max_attempts as usize;
            require!(is_final || is_spent, "F1: job {job} was given up too soon");
            require!(directive == limits.on_give_up, "S1: job {job} has the wrong directive");
        }
        _ => {
            require!(
                matches!(history.plan.jobs[job].kind, Kind::Alarm | Kind::Series),
                "A1: an operation was replaced"
            );
        }
    }
    Ok(())
}

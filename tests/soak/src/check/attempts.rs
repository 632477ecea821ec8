//! One occurrence at a time: its key, its times, its retries and its failures.

use std::collections::{BTreeMap, BTreeSet};

use worker_actor::{Cause, Failure, Next, testing::Fault};

use super::{
    Verdict,
    history::{History, Origin, Run},
};
use crate::{
    Tally,
    journal::Role,
    plan::{Act, End, JobId, Kind, Plan},
};

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    let mut occurrences = BTreeMap::<_, Vec<_>>::new();
    for run in history.runs.values() {
        check_commit(history, run)?;
        check_start(history, run)?;
        run.occurrence().into_iter().for_each(|(_, key)| occurrences.entry(key).or_default().push(run));
    }
    let may_crash = may_crash(history.plan);
    for runs in occurrences.values() {
        check_occurrence(history, runs, may_crash, tally)?;
    }
    (0..history.plan.jobs.len()).try_for_each(|job| check_keys(history, job))
}

/// Whether anything in the plan can interrupt an attempt or lose a write.
pub fn may_crash(plan: &Plan) -> bool {
    let scripts = plan.jobs.iter().flat_map(|job| job.scripts.iter().chain([&job.failed_hook]));
    scripts.chain(plan.starts.iter().flatten()).any(|script| matches!(script.end, End::Kill | End::Overflow))
        || plan.acts.iter().any(|(.., act)| matches!(act, Act::Crash | Act::Deploy { .. } | Act::Outage(_)))
        || (plan.faults.iter())
            .any(|(fault, _)| matches!(fault, Fault::Crash | Fault::LostCommit | Fault::StorageError | Fault::FullDisk))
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
    let Role::Handler { job, scheduled, in_wake, others_running, .. } = *run.role else { return Ok(()) };
    let (id, planned) = (run.id, &history.plan.jobs[job]);
    require!(run.node == planned.node, "B1: run {id} is on the wrong node");
    require!(others_running < history.plan.rules.concurrency, "M3: run {id} exceeds the concurrency");
    // A handler may start inside a call whose commit then fails.
    let Some(sending) = history.sendings[job] else {
        require!(
            !run.is_real || run.commit.is_none() && run.end.is_none_or(|_| run.was_aborted),
            "M2: run {id} is of job {job}, which was never sent"
        );
        return Ok(());
    };
    let sent = history.time(sending.window.from.0);
    let earliest = if history.may_repeat(job) { sent } else { sent + planned.delay };
    require!(run.began >= scheduled.max(earliest), "A4: run {id} began early");
    if sending.origin == Origin::Own || planned.kind == Kind::Alarm {
        require!(in_wake && run.began > sent, "A5: run {id} did not wait for a wake of its own");
    }
    if planned.kind == Kind::Series && !sending.is_repeated {
        require!(scheduled > sent && (scheduled - sent).is_multiple_of(planned.delay), "A7: run {id} is off its rate");
    }
    Ok(())
}

fn check_keys(history: &History<'_>, job: JobId) -> Verdict {
    if history.may_repeat(job) {
        return Ok(());
    }
    let kind = history.plan.jobs[job].kind;
    // A handler that postpones asks for another start.
    let starts = history.handlers_of(job).filter(|run| !matches!(run.end, Some(End::Postpone(_))));
    require!(kind != Kind::AtMostOnce || starts.count() <= 1, "F4: job {job} started twice");
    let real: Vec<_> = history.runs_of(job).filter(|run| run.is_real).collect();
    if kind != Kind::Series {
        let keys: BTreeSet<_> = real.iter().map(|run| run.occurrence()).collect();
        require!(keys.len() <= 1, "M5, B1, A3: job {job} ran under {} keys", keys.len());
        return Ok(());
    }
    let handlers: Vec<_> = real.into_iter().filter(|run| run.is_handler()).collect();
    for pair in handlers.windows(2).filter(|pair| pair[0].occurrence() != pair[1].occurrence()) {
        let is_later = matches!(*pair[1].role, Role::Handler { scheduled, .. } if scheduled > pair[0].began);
        require!(is_later, "A7: run {} makes up for a missed run", pair[1].id);
    }
    Ok(())
}

fn check_occurrence(history: &History<'_>, runs: &[&Run<'_>], may_crash: bool, tally: &mut Tally) -> Verdict {
    let mut last_attempt = 0;
    let mut failures = BTreeMap::new();
    for (index, run) in runs.iter().enumerate() {
        let (id, earlier) = (run.id, &runs[..index]);
        require!(run.occurrence() == runs[0].occurrence(), "A3: run {id} has the key of another job");
        require!(!earlier.iter().any(|run| run.is_handler() && run.commit.is_some()), "M2: run {id} follows a commit");
        match *run.role {
            Role::Handler { attempt, .. } => {
                require!(attempt > last_attempt || !run.is_real, "F1: run {id} repeats the attempt {attempt}");
                last_attempt = if history.is_attempt(run) { attempt } else { last_attempt };
                if let Some(failure) = earlier.iter().rev().find_map(|run| run.failure()) {
                    let is_due = matches!(failure.next(), Next::Retry(time) if time.as_millis() <= run.began);
                    require!(is_due, "F1: run {id} began although {failure}");
                }
                if let Some(previous) = earlier.last().filter(|run| run.is_handler() && !may_crash) {
                    let has_failed = matches!(previous.end, Some(End::Error { .. } | End::Permanent | End::Panic));
                    // Another handler's panic in the same call rolled this outcome back, and so cut the attempt off.
                    let was_cut = attempt == 1
                        && !previous.is_real
                        && previous.end != Some(End::Panic)
                        && history.runs.range(previous.id..id).any(|(_, other)| other.end == Some(End::Panic));
                    require!(
                        !has_failed || was_cut || previous.was_aborted || history.was_disturbed(previous.id, id),
                        "S4: `failed` did not run before run {id}"
                    );
                }
            }
            Role::Failed { job, ref failure, .. } => {
                let is_repeat = |run: &&Run<'_>| run.commit.is_some() && run.failure() == Some(failure);
                require!(!earlier.iter().any(is_repeat), "S4: run {id} reports a failure again after its commit");
                if failures.insert(failure.attempt(), failure.cause()).is_none() {
                    tally.count(format!("attempt failed: {:?}", failure.cause()));
                }
                let charged = failures.values().filter(|cause| **cause != Cause::Interruption).count() as u32;
                let is_retried = matches!(failure.next(), Next::Retry(_));
                let is_within = charged + u32::from(is_retried) <= history.plan.limits(job).max_attempts;
                require!(is_within, "F1: run {id} reports a failure past `max_attempts`");
                check_failure(history, job, failure, earlier, may_crash)
                    .map_err(|text| format!("{text}, in run {id}"))?;
            }
            Role::Started(_) => {}
        }
    }
    Ok(())
}

/// A failure has to be one that really happened to this message, with the consequence that the policy gives it.
fn check_failure(
    history: &History<'_>,
    job: JobId,
    failure: &Failure,
    earlier: &[&Run<'_>],
    may_crash: bool,
) -> Verdict {
    let (limits, at) = (history.plan.limits(job), failure.at().as_millis());
    let handlers = || earlier.iter().filter(|run| run.is_handler());
    let (floor, is_final) = match failure.cause() {
        Cause::Interruption => {
            let is_at_most_once = history.plan.jobs[job].kind == Kind::AtMostOnce;
            require!(may_crash || is_at_most_once, "F5: job {job} was charged for another's panic or a restart");
            require!(failure.attempt() > limits.max_interruptions, "F4: job {job} was given up too soon");
            return Ok(());
        }
        Cause::Timeout => {
            let is_late = handlers().any(|run| at >= run.began + run.waited + limits.timeout);
            require!(is_late, "F2: job {job} timed out early");
            (0, !limits.retry_timeouts)
        }
        cause => {
            let run = handlers().find(|run| run.id.to_string() == failure.text());
            match (cause, run.and_then(|run| run.end)) {
                (Cause::Panic, Some(End::Panic)) => (0, false),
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
            let is_spent = handlers().count() as u32 >= limits.max_attempts;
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

impl History<'_> {
    /// Whether actors were started several times between two places, as it takes to skip a `failed` hook.
    fn was_disturbed(&self, from: usize, until: usize) -> bool {
        self.runs.range(from..until).filter(|(_, run)| matches!(run.role, Role::Started(_))).count() >= 3
    }
}

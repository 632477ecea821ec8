//! The `failed` hook: it runs to its end after each failed attempt, and commits once.

use worker_actor::StartReason;

use super::{
    Verdict,
    history::{History, Run},
};
use crate::messages::{
    journal::Role,
    node::HOOK_TIMEOUT,
    plan::{End, JobId},
};

pub fn check(history: &History<'_>) -> Verdict {
    for (job, mut round) in history.rounds().filter(|(job, _)| history.sendings[*job].is_some()) {
        // A crash can erase a hook's commit together with the start of the next attempt.
        let hooks: Vec<_> = round.iter().copied().filter(|run| !run.is_handler()).collect();
        round.retain(|run| run.is_real || !hooks.iter().any(|hook| hook.id > run.id && hook.attempt() < run.attempt()));
        // Each is a handler's run and the tries of its hook, though a crash can hide either.
        let attempts: Vec<_> =
            round.chunk_by(|run, next| !next.is_handler() && run.attempt() == next.attempt()).collect();
        for (index, runs) in attempts.iter().enumerate() {
            check_attempt(history, job, runs, attempts.get(index + 1).map(|next| next[0]))?;
        }
    }
    Ok(())
}

fn check_attempt(history: &History<'_>, job: JobId, runs: &[&Run<'_>], next: Option<&Run<'_>>) -> Verdict {
    let last = runs[runs.len() - 1];
    for pair in runs.windows(2).filter(|pair| !pair[0].is_handler()) {
        require!(pair[0].commit.is_none(), "S4: run {} reports a failure again after its commit", pair[1].id);
        require!(
            history.starts_after(pair[1], pair[0].gone),
            "S4: run {} did not wait after it was cut off",
            pair[1].id
        );
    }
    // The hook holds the name, so its tries are over when another handler has it.
    let has_the_name = |run: &&Run<'_>| {
        run.occurrence().is_some_and(|(other, _)| history.share_a_name(job, other)) && history.is_recorded(run)
    };
    let until =
        history.runs.range(last.id + 1..).map(|(_, run)| run).find(has_the_name).map_or(history.end(), |run| run.id);
    let is_owed = if last.is_handler() { is_failure(history, last, next, until) } else { !has_run(history, last) };
    if !is_owed
        || next.is_none_or(|next| !history.is_recorded(next))
            && history.may_be_removed(job, (history.earliest_start(last), 0))
    {
        return Ok(());
    }
    let from = history.failure_began(last);
    require!(history.may_skip_hook(job, from, until), "S4: `failed` was skipped after run {}", last.id);
    Ok(())
}

/// Whether a handler has failed, and its failure was certainly recorded.
fn is_failure(history: &History<'_>, run: &Run<'_>, next: Option<&Run<'_>>, until: usize) -> bool {
    if let (Role::Handler { retries, .. }, Some(Role::Handler { retries: later, .. })) =
        (run.role, next.map(|next| next.role))
        && later > retries
    {
        return run.was_aborted || !matches!(run.end, Some(End::Postpone(_)));
    }
    let has_failed = !run.was_aborted && matches!(run.end, Some(End::Error { .. } | End::Permanent | End::Panic));
    let (is_in_its_call, has_panicked) = (run.attempt() == 1 && !run.is_real, run.end == Some(End::Panic));
    // F5: a panic behind another message of its name is only in memory until its own turn comes.
    let mut in_its_call = history.runs.range(..run.id).rev().take_while(|(_, other)| other.began == run.began);
    let shares_its_name = |other: &Run<'_>| {
        other.occurrence().zip(run.occurrence()).is_some_and(|((a, _), (b, _))| history.share_a_name(a, b))
    };
    let is_behind = is_in_its_call && has_panicked && in_its_call.any(|(_, other)| shares_its_name(other));
    let until = next.filter(|_| is_behind).map_or(until, |next| next.id);
    // Another handler's panic in the same call rolls this outcome back, and so cuts the attempt off.
    let is_rolled_back = is_in_its_call && history.traps(run.id, until) > usize::from(has_panicked);
    // The first start is the one after the panic, and a second shows an eviction.
    let is_boot =
        |it: &&Run<'_>| (run.id..until).contains(&it.id) && matches!(it.role, Role::Started(StartReason::Woken));
    let is_evicted = is_behind && history.runs_on(run.node).filter(is_boot).count() > 1;
    has_failed && !is_rolled_back && !is_evicted && history.crashes(run.node, run.id, until) == 0
}

/// Whether a hook has committed, failed or timed out, and so was not cut off.
fn has_run(history: &History<'_>, hook: &Run<'_>) -> bool {
    hook.commit.is_some()
        || hook.was_refused
        || hook.end.is_some_and(|end| !matches!(end, End::Succeed | End::Kill))
        || history.time(hook.gone) >= hook.began + hook.waited + HOOK_TIMEOUT.as_millis() as u64
}

//! One actor at a time: its starts, its directives and its state.

use std::collections::BTreeMap;

use worker_actor::{Directive, StartReason};

use super::{
    Verdict,
    history::{History, Run},
};
use crate::{
    Tally,
    journal::{Note, Role},
    plan::{Effect, Order},
};

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    for node in 0..history.plan.starts.len() {
        check_starts(history, node, tally)?;
        check_state(history, node)?;
        check_restart_rate(history, node)?;
        history.runs_on(node).try_for_each(|run| check_directive(history, run))?;
    }
    Ok(())
}

fn check_starts(history: &History<'_>, node: usize, tally: &mut Tally) -> Verdict {
    let mut starts = BTreeMap::new();
    let mut previous = None;
    for run in history.runs_on(node) {
        let (id, Role::Started(reason)) = (run.id, run.role) else {
            let has_started =
                starts.get(&run.instance).is_some_and(|commit: &Option<_>| commit.is_some_and(|at| at < run.id));
            require!(has_started || !run.is_real, "S3: run {} began before `started` had committed", run.id);
            continue;
        };
        require!(starts.insert(run.instance, run.commit).is_none(), "S3: run {id} starts an instance again");
        let Some(commit) = run.commit else { continue };
        tally.count(format!("start: {reason:?}"));
        let Some(since) = previous.replace(commit) else {
            require!(*reason == StartReason::Created, "S3: the first start, run {id}, is {reason:?}");
            continue;
        };
        let ordered = |order| history.windows(node, order).any(|window| window.until.0 > since && window.from.0 < id);
        let is_owed = |order| history.windows(node, order).any(|window| window.from.0 > since && window.until.0 < id);
        let fits = match reason {
            StartReason::Created => ordered(Order::Destroy),
            _ if is_owed(Order::Destroy) => false,
            StartReason::Reset => ordered(Order::Reset) || history.may_give_up_with(node, Directive::Reset),
            _ if is_owed(Order::Reset) => false,
            StartReason::Restarted => ordered(Order::Restart) || history.may_give_up_with(node, Directive::Restart),
            _ => !is_owed(Order::Restart),
        };
        require!(fits, "S3: run {id} has the wrong reason {reason:?}");
    }
    Ok(())
}

/// Each commit that wrote the state must have seen the one before it.
fn check_state(history: &History<'_>, node: usize) -> Verdict {
    let mut commits: Vec<_> = history.runs_on(node).filter(|run| run.commit.is_some()).collect();
    commits.sort_by_key(|run| run.commit);
    let mut writer = None;
    for run in commits {
        if matches!(run.role, Role::Started(StartReason::Created | StartReason::Reset)) {
            writer = None;
        }
        if let Some(saw) = run.saw {
            require!(saw == writer, "M4: run {} saw the state of {saw:?}, not of {writer:?}", run.id);
            writer = Some(run.id);
        }
    }
    for (_, stored) in history.evidence.states.iter().filter(|(at, _)| *at == node) {
        require!(*stored == writer, "M2: node {node} ends with the state of {stored:?}, not of {writer:?}");
    }
    for (place, (_, note)) in history.evidence.notes.iter().enumerate() {
        if let Note::Queried { node: at, saw: Some(run) } = *note
            && at == node
        {
            require!(history.runs[&run].commit.is_some_and(|at| at < place), "M6: a query saw run {run} uncommitted");
        }
    }
    Ok(())
}

fn check_directive(history: &History<'_>, run: &Run<'_>) -> Verdict {
    let Some(commit) = run.commit else { return Ok(()) };
    let (node, time) = (run.node, history.time(commit));
    let later = || history.runs_on(node).filter(|later| later.id > commit);
    let ordered = |orders: &[Order], before: usize| {
        let mut windows = orders.iter().flat_map(|order| history.windows(node, *order));
        windows.any(|window| window.until.0 >= commit && window.from.0 < before)
    };
    let goes_on = || {
        later()
            .find(|later| later.is_handler() && later.instance == run.instance && history.starts_after(later, commit))
            .map(|later| later.id)
    };
    if run.effects.iter().any(|effect| matches!(effect, Effect::Reset | Effect::Destroy)) {
        require!(goes_on().is_none(), "S1, S5: run {:?} is on an instance that had to go", goes_on());
    }
    let pause = match run.directive() {
        Some(Directive::Suspend) => u64::MAX,
        Some(Directive::SuspendFor(duration)) => duration.as_millis() as u64,
        Some(Directive::Restart | Directive::Reset) => {
            require!(goes_on().is_none(), "S1: run {:?} is on an instance that had to restart", goes_on());
            history.plan.rules.restart_backoff.min(history.plan.rules.restart_window)
        }
        _ => return Ok(()),
    };
    // A crash can erase a whole turn: a destroy that lifts the pause, the new start and a handler on it.
    let is_erased = |handler: &Run<'_>| {
        let is_its_start = |run: &Run<'_>| run.instance == handler.instance && matches!(run.role, Role::Started(_));
        later().any(|run| is_its_start(run) && run.commit.is_none())
    };
    if let Some(next) =
        later().find(|later| later.is_handler() && history.starts_after(later, commit) && !is_erased(later))
        && next.began < time.saturating_add(pause)
    {
        let is_restart = matches!(run.directive(), Some(Directive::Restart | Directive::Reset));
        let is_lifted = ordered(&[Order::Resume, Order::Destroy], next.id)
            || (is_restart && ordered(&[Order::Restart, Order::Reset], next.id));
        require!(is_lifted, "S1, S2: run {} began too soon after {:?}", next.id, run.directive());
    }
    Ok(())
}

fn check_restart_rate(history: &History<'_>, node: usize) -> Verdict {
    if history.changes.iter().any(|change| change.node == node && !matches!(change.order, Order::Cancel(_))) {
        return Ok(());
    }
    let is_restart = |run: &&Run<'_>| matches!(run.role, Role::Started(StartReason::Restarted | StartReason::Reset));
    let times: Vec<_> =
        history.runs_on(node).filter(is_restart).filter_map(|run| Some(history.time(run.commit?))).collect();
    // The first start in a window may be for a restart before it.
    for span in times.windows(history.plan.rules.max_restarts as usize + 2) {
        let took = span[span.len() - 1] - span[0];
        require!(
            took >= history.plan.rules.restart_window,
            "S2: node {node} restarted {} times in {took} ms",
            span.len()
        );
    }
    Ok(())
}

impl History<'_> {
    /// Whether a job that had this directive may have been given up on a node.
    pub fn may_give_up_with(&self, node: usize, directive: Directive) -> bool {
        self.sent().any(|(job, _)| {
            let planned = &self.plan.jobs[job];
            let may_have_failed = self.evidence.dead.contains(&job)
                || self.runs_of(job).any(|run| run.commit.is_none() || !run.is_handler());
            planned.node == node && self.plan.limits(job).on_give_up == directive && may_have_failed
        })
    }
}

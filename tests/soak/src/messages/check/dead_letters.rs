//! A dead letter stays until it is redriven or purged, and the first of those orders to reach it decides.

use super::{
    Verdict,
    history::{Change, History, Run},
};
use crate::messages::{
    Tally,
    plan::{End, JobId, Kind, Order},
};

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    for (job, _) in history.sent().filter(|(job, _)| !history.may_repeat(*job)) {
        for hook in history.runs_of(job).filter(|run| run.gives_up().is_some()) {
            let Some(buried) = hook.commit else { continue };
            match history.runs_of(job).find(|run| run.id > buried && run.occurrence() == hook.occurrence()) {
                again if history.plan.dismisses(job) => {
                    let is_kept = again.is_some() || history.evidence.dead.get(&job).is_some_and(|seen| *seen > buried);
                    require!(!is_kept, "S6: job {job} was dismissed, and left a dead letter");
                }
                Some(again) => {
                    tally.count("dead letter redriven".into());
                    check_redriven(history, job, buried, again)?;
                }
                // A series' next dead letter takes the place of the last.
                None if history.plan.jobs[job].kind == Kind::Series => {}
                // The job may have been redriven and given up again without a run.
                None if history.plan.is_fragile(job) && history.may_skip_hook(job, buried, history.end()) => {}
                None => check_never_run_again(history, job, buried)?,
            }
        }
    }
    Ok(())
}

fn check_redriven(history: &History<'_>, job: JobId, buried: usize, again: &Run<'_>) -> Verdict {
    let explains = |redrive: &Change| {
        let resets = history.orders(again.node, Order::Reset).filter(|_| history.is_own(job));
        let last =
            history.runs_of(job).filter(|run| run.round == again.round && run.is_handler()).last().unwrap_or(again);
        let is_cancelled = |removal: &Change| {
            removal.window.from.0 > redrive.latest && history.starts_after(last, removal.window.until.0)
        };
        redrive.may_be_within(buried, again.id)
            && !history.purges(job).chain(resets).any(|purge| purge.is_within(buried, redrive.window.from.0))
            && !history.removals(job).any(is_cancelled)
    };
    require!(
        history.aimed_at(job, Order::Redrive).any(explains),
        "F1, F3: run {} is of a dead letter that was not redriven, or was cancelled since",
        again.id
    );
    Ok(())
}

fn check_never_run_again(history: &History<'_>, job: JobId, buried: usize) -> Verdict {
    let (node, end) = (history.plan.jobs[job].node, history.end());
    // What an actor sent itself before a reset cannot be redriven.
    let sent = history.arrival(job);
    let may_be_stale = history.is_own(job)
        && (history.is_reset_between(node, sent, end)
            || history.orders(node, Order::Reset).any(|reset| reset.latest >= sent));
    let is_redriven_before =
        |place| !may_be_stale && history.aimed_at(job, Order::Redrive).any(|redrive| redrive.is_within(buried, place));
    let is_purged_before = |place| history.purges(job).any(|purge| purge.is_within(buried, place));
    if let Some(&seen) = history.evidence.dead.get(&job) {
        require!(!is_redriven_before(seen), "F1: job {job} was redriven, and is still a dead letter");
        require!(!is_purged_before(seen), "F1, S5: job {job} was purged, and is still a dead letter");
        return Ok(());
    }
    let may_be_purged =
        history.purges(job).any(|purge| purge.latest >= buried && !is_redriven_before(purge.window.from.0));
    let may_be_cancelled = (history.aimed_at(job, Order::Redrive))
        .any(|redrive| redrive.latest >= buried && history.may_be_removed(job, redrive.window.from));
    require!(may_be_purged || may_be_cancelled, "M1, F1: the dead letter of job {job} is gone, and never ran");
    Ok(())
}

impl History<'_> {
    /// The changes that delete a job if it is a dead letter then.
    pub fn purges(&self, job: JobId) -> impl Iterator<Item = &Change> {
        self.aimed_at(job, Order::Purge).chain(self.orders(self.plan.jobs[job].node, Order::Destroy))
    }

    /// The earliest place from which a job may have been a dead letter, with no run afterwards.
    pub fn may_be_given_up_from(&self, job: JobId) -> Option<usize> {
        let sent = self.sendings[job]?.window.from.0;
        // A late call may bring it again after a destroy, and kill the process before it is accepted.
        let is_unaccepted = |run: &&Run<'_>| self.may_repeat(job) && !run.is_real && run.end == Some(End::Kill);
        let last = self.runs_of(job).filter(|run| !is_unaccepted(run)).last();
        let may_have_started = self.runs_of(job).next().is_some() || self.plan.is_fragile(job);
        let is_given_up = last.is_some_and(|run| run.gives_up().is_some());
        (is_given_up || may_have_started && self.may_skip_hook(job, sent, self.end()))
            .then(|| last.map_or(sent, |run| run.id))
    }
}

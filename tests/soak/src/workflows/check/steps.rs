//! W1: a step is an attempt.

use std::collections::BTreeMap;

use worker_actor::Cause;

use super::{
    history::{Attempt, Call, History, Run},
    replays::is_error,
    troubles::{DESTROYS, REDRIVES},
};
use crate::{
    Tally, Verdict,
    workflows::{
        journal::{Place, Value},
        plan::{Effect, End, Leaf, Limits, Order},
    },
};

/// So many cuts by restarts and others' panics cost nothing.
const FREE_CUTS: usize = 50;

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    for (run, leaf, planned, call) in history.calls() {
        if let Leaf::Step(_, limits) = planned {
            let step = Step { history, run, call, limits: limits.unwrap_or(history.plan.rules.limits) };
            step.check(tally).map_err(|text| format!("W1: the step {leaf} of {run} {text}"))?;
        }
    }
    check_keys(history)?;
    check_writes(history)
}

struct Step<'a> {
    history: &'a History<'a>,
    run: &'a Run,
    call: &'a Call,
    limits: Limits,
}

impl Step<'_> {
    /// The edge of W1: a step that a crash has cut off returns later than it commits, and a cancel can come between.
    fn is_overtaken(&self, attempt: &Attempt<'_>, commit: Place) -> bool {
        let Self { history, run, call, .. } = *self;
        let cuts_until = |place| history.interruptions(run, place);
        let was_cut = call.opened.first().is_some_and(|opened| cuts_until(commit) > cuts_until(*opened));
        let effect = history.plan.leaves[attempt.leaf].work().and_then(|work| work.effect);
        let returns_by = if matches!(effect, Some(Effect::Reset | Effect::Destroy)) {
            history.next_pass(run, commit)
        } else {
            // Storage confirms in no time, but other steps that were ready go first.
            (commit..history.end()).find(|place| history.time(*place) > history.time(commit)).unwrap_or(history.end())
        };
        was_cut && history.may_be_cancelled(run, returns_by)
    }

    fn check(&self, tally: &mut Tally) -> Verdict {
        let Self { history, run, call, .. } = *self;
        let committed: Vec<_> = self.attempts().flat_map(|it| it.commits.iter().map(move |at| (it, *at))).collect();
        require!(committed.len() <= 1, "has committed twice");
        for &(attempt, at) in &committed {
            require!(
                matches!(attempt.ended, Some((_, End::Succeed, false))),
                "has committed a failed or voided attempt"
            );
            require!(self.attempts().all(|other| other.id <= attempt.id), "has run again after its commit");
            let is_returned = call.returned.iter().any(|(_, value, _)| *value == Value::From(attempt.id));
            let is_excused = run.has_changed_code() || history.may_be_cut_at(run, at) || self.is_overtaken(attempt, at);
            require!(is_returned || is_excused, "has committed, and has not returned");
        }
        for (index, (place, value, _)) in call.returned.iter().enumerate() {
            for again in self.attempts().filter(|attempt| attempt.id > *place) {
                require!(is_error(value) && self.is_redriven(*place, again.id), "has run again at [{}]", again.id);
            }
            if index > 0 && call.returned[index - 1].1 == *value {
                continue;
            }
            match *value {
                Value::From(id) => {
                    require!(
                        committed.iter().any(|(it, _)| it.id == id),
                        "has returned [{id}], which it has not committed"
                    );
                    tally.count("steps that returned a result".into());
                }
                Value::Failed { cause, .. } => {
                    require!(committed.iter().all(|(_, at)| at > place), "has failed, and left its effects");
                    require!(self.has_cause(cause, *place), "is given up for {cause:?}, against its policy");
                    tally.count(format!("steps given up for {cause:?}"));
                }
                _ => return Err(format!("has returned {value:?}")),
            }
        }
        if call.returned.is_empty() && !call.dropped.is_empty() && !call.attempts.is_empty() {
            tally.count("steps that were dropped".into());
        }
        self.check_retries()
    }

    fn attempts(&self) -> impl Iterator<Item = &Attempt<'_>> + Clone {
        self.history.attempts_of(self.call)
    }

    fn is_redriven(&self, from: Place, until: Place) -> bool {
        self.history.may_be_ordered(self.run.node, from, until, REDRIVES)
    }

    fn has_cause(&self, cause: Cause, until: Place) -> bool {
        let Self { history, run, limits, .. } = *self;
        let attempts = || self.attempts().filter(|attempt| attempt.id < until);
        let has_ended = |wanted| attempts().any(|attempt| attempt.ended.is_some_and(|(_, end, _)| end == wanted));
        let is_spent = attempts().count() >= limits.max_attempts as usize;
        let may_time_out = |it: &Attempt<'_>| history.time(it.gone) - history.time(it.id) >= limits.timeout;
        let restarts = history.orders(run.node, run.first(), until).count() + history.runs.len();
        let cuts = history.traps(run.first(), until, false) + restarts;
        match cause {
            Cause::Error => has_ended(End::Permanent) || (has_ended(End::Error) && is_spent),
            Cause::Timeout => attempts().any(may_time_out) && (is_spent || limits.gives_up_unknown),
            Cause::Panic => {
                (has_ended(End::Panic) && (is_spent || limits.gives_up_unknown))
                    || history.may_convict(run.first(), until)
            }
            _ if limits.gives_up_unknown || limits.max_interruptions == 0 => {
                history.interruptions(run, until) > 0 || self.may_be_cut(until)
            }
            _ => history.interruptions(run, until) + cuts.saturating_sub(FREE_CUTS) > limits.max_interruptions as usize,
        }
    }

    /// By a trap, by a restart, because it held the lock while it was left unpolled, or because its run was parked.
    fn may_be_cut(&self, until: Place) -> bool {
        let Self { history, run, call, .. } = *self;
        let restarts = |order| matches!(order, Order::Restart | Order::Reset | Order::Suspend) || DESTROYS(order);
        history.traps(run.first(), until, false) > 0
            || history.may_be_ordered(run.node, run.first(), until, restarts)
            || history.plan.rules.on_give_up != worker_actor::Directive::Resume
            || call.may_stall
            || run.has_changed_code()
    }

    /// F1, F4 and F7, between one redrive and the next.
    fn check_retries(&self) -> Verdict {
        let Self { history, run, limits, .. } = *self;
        let mut failures = 0;
        for (attempt, next) in self.attempts().zip(self.attempts().skip(1)) {
            require!(attempt.gone < next.id, "runs twice at once at [{}]", next.id);
            if self.is_redriven(attempt.id, next.id) {
                failures = 0;
                continue;
            }
            let end = attempt.ended.filter(|(_, _, aborted)| !aborted).map(|(_, end, _)| end);
            let is_known = matches!(end, Some(End::Error | End::Postpone(_)));
            // Other code may drop a step that this code waits for.
            let is_dropped = !self.call.dropped.is_empty();
            require!(is_known || !limits.gives_up_unknown || is_dropped, "is repeated at [{}], against F7", next.id);
            let Some((place, end, false)) = attempt.ended else { continue };
            if history.may_be_cut_at(run, place) || self.call.may_stall || is_dropped {
                continue;
            }
            failures += u32::from(matches!(end, End::Error | End::Panic));
            require!(
                end != End::Permanent && failures < limits.max_attempts,
                "is retried at [{}], against F1",
                next.id
            );
            let waited = history.time(next.id) - history.time(place);
            let is_hurried = history.may_be_ordered(run.node, attempt.id, next.id, |order| order == Order::RunNow);
            require!(end != End::Error || waited >= limits.backoff || is_hurried, "is retried early at [{}]", next.id);
        }
        Ok(())
    }
}

/// A step keeps its key in its run, and nothing else has that key: not even the same step in a run that began afresh.
fn check_keys(history: &History<'_>) -> Verdict {
    let (mut keys, mut owners) = (BTreeMap::new(), BTreeMap::new());
    for attempt in history.attempts.values() {
        let (run, id) = (&history.runs[attempt.run], attempt.id);
        if matches!(history.plan.leaves[attempt.leaf], Leaf::Step(..)) {
            let key = *keys.entry((attempt.run, attempt.leaf)).or_insert(attempt.key);
            require!(key == attempt.key, "W1: the attempt [{id}] has another idempotency key than the one before");
        }
        let Some(owner) = owners.insert(attempt.key, attempt) else { continue };
        let earlier = &history.runs[owner.run];
        // A message that is delivered again keeps its key (A3).
        let is_repeat = earlier.origin == run.origin
            && (!earlier.is_durable || history.may_be_ordered(run.node, run.origin, id, DESTROYS));
        let is_same = owner.leaf == attempt.leaf && (owner.run == attempt.run || is_repeat);
        require!(is_same, "W8: the attempts [{}] and [{id}] have the same idempotency key", owner.id);
    }
    Ok(())
}

/// M4: each commit has seen the state as the one before had left it.
fn check_writes(history: &History<'_>) -> Verdict {
    for node in 0..history.plan.nodes {
        let writers = history.attempts.values().filter(|attempt| attempt.node == node);
        let commits: BTreeMap<_, _> = writers.filter_map(|it| Some((*it.commits.first()?, (it.id, it.saw?)))).collect();
        let mut last = (0, None);
        for (place, (id, saw)) in commits {
            let is_wiped =
                || history.may_be_reset(node, last.0, place) || history.may_be_ordered(node, last.0, place, DESTROYS);
            require!(
                saw == last.1 || (saw.is_none() && is_wiped()),
                "W1: [{id}] saw the state of {saw:?}, not of {:?}",
                last.1
            );
            last = (place, Some(id));
        }
    }
    Ok(())
}

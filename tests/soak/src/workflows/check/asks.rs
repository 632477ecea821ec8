//! W6: an ask ends once.

use worker_actor::testing::Fault;

use super::{
    history::{Call, History, Run},
    troubles::{DESTROYS, REDRIVES},
};
use crate::{
    Tally, Verdict,
    workflows::{
        journal::{Place, Value},
        plan::{Leaf, LeafId, Order},
    },
};

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    for (run, leaf, planned, call) in history.calls() {
        let (receiver, deadline) = match *planned {
            Leaf::Ask { node, deadline, .. } => (node, deadline),
            Leaf::AskRun { job, deadline } => (history.plan.jobs[job].node, deadline),
            _ => continue,
        };
        let ask = Ask { history, run, leaf, call, receiver, deadline };
        let checked = ask.check_answers(tally).and_then(|()| ask.check_withdrawal());
        checked.map_err(|text| format!("W6: the ask {leaf} of {run} {text}"))?;
    }
    Ok(())
}

struct Ask<'a> {
    history: &'a History<'a>,
    run: &'a Run,
    leaf: LeafId,
    call: &'a Call,
    receiver: usize,
    deadline: u64,
}

impl Ask<'_> {
    /// The replies that the receiver has made, each with its place and its message's origin.
    fn replies(&self) -> Vec<(Place, Place, Place)> {
        let handled =
            self.history.attempts_of(self.call).flat_map(|it| it.commits.iter().map(|at| (it.id, *at, it.origin)));
        let asked = self.history.runs.iter().filter(|run| self.call.opened.contains(&run.origin));
        let ran = asked.flat_map(|run| {
            run.passes
                .iter()
                .filter_map(|pass| Some((pass.id, pass.finished.filter(|(_, is_ok)| *is_ok)?.0, run.origin)))
        });
        handled.chain(ran).collect()
    }

    /// Whether the run may have sent it anew: after a redrive, or with code that does not drop it.
    fn may_be_renewed(&self) -> bool {
        let Self { history, run, .. } = *self;
        run.has_changed_code() || history.may_be_ordered(run.node, run.first(), history.end(), REDRIVES)
    }

    fn check_answers(&self, tally: &mut Tally) -> Verdict {
        let Self { history, call, receiver, .. } = *self;
        let (replies, opened) = (self.replies(), call.opened[0]);
        let may_be_repeated =
            self.may_be_renewed() || history.may_be_ordered(receiver, opened, history.end(), DESTROYS);
        let commits = history.attempts_of(call).map(|attempt| attempt.commits.len()).sum::<usize>();
        require!(commits <= 1 || may_be_repeated, "was handled twice");
        let Some((place, value, _)) = call.returned.first() else { return Ok(()) };
        match *value {
            Value::From(id) => {
                require!(replies.iter().any(|(reply, ..)| *reply == id), "has got [{id}], which is no reply to it");
            }
            Value::Overdue => {
                require!(history.time(*place) >= history.time(opened) + self.deadline, "is overdue too early");
                let is_early = |(_, at, _): &(Place, Place, Place)| {
                    history.time(*at) + 1_000 < history.time(opened) + self.deadline
                };
                require!(
                    !history.is_calm(*place)
                        || history.orders.iter().any(|it| it.from < *place)
                        || !replies.iter().any(is_early),
                    "is overdue, though it was answered in time"
                );
            }
            Value::Failed { .. } => require!(commits == 0 || may_be_repeated, "was told of a failure, and was handled"),
            Value::Cancelled => {
                let cancels = |order| matches!(order, Order::Cancel(_)) || DESTROYS(order);
                let is_cancelled =
                    [receiver, self.run.node].iter().any(|node| history.may_be_ordered(*node, opened, *place, cancels));
                require!(is_cancelled, "was cancelled by nobody");
            }
            _ => return Err(format!("has returned {value:?}")),
        }
        let outcome = format!("{value:?}");
        tally.count(format!(
            "asks that ended as {}",
            outcome.split(['(', ' ']).next().unwrap_or_default().replace("From", "Replied")
        ));
        Ok(())
    }

    /// Once a message that the run has sent later has begun there, this one can no longer commit.
    fn check_withdrawal(&self) -> Verdict {
        let Self { history, run, call, receiver, .. } = *self;
        let overdue = call.returned.iter().find(|(_, value, _)| *value == Value::Overdue).map(|(place, ..)| *place);
        let withdrawn = overdue.or(call.dropped.first().copied().filter(|place| !history.may_be_cut_at(run, *place)));
        let is_later = |leaf: LeafId| match history.plan.leaves[leaf] {
            Leaf::UndoTo { .. } => true,
            Leaf::Ask { .. } => withdrawn.is_some_and(|place| run.calls[&leaf].opened[0] > place),
            _ => false,
        };
        let mut others = history.attempts.values().filter(|it| (it.run, it.node) == (run.index, receiver));
        let Some(later) = others.find(|it| it.leaf != self.leaf && is_later(it.leaf) && history.is_durable(it.id))
        else {
            return Ok(());
        };
        // The edge of B1: a slow call can bring the ask again, to a receiver that has been destroyed since.
        let has_slow_calls = history.plan.faults.iter().any(|(fault, _)| *fault == Fault::SlowCall);
        let may_be_back = |began| has_slow_calls && history.may_be_ordered(receiver, call.opened[0], began, DESTROYS);
        let is_late = self.replies().iter().any(|(began, at, _)| *at > later.id && !may_be_back(*began));
        require!(
            !is_late || self.may_be_renewed(),
            "has committed after [{}], which was sent after its withdrawal",
            later.id
        );
        Ok(())
    }
}

//! W7, and what W8 and W9 say of undos.

use std::collections::BTreeSet;

use super::{
    history::{Attempt, Call, History, Run},
    troubles::{DESTROYS, REDRIVES},
};
use crate::{
    Tally, Verdict,
    workflows::{
        journal::{Note, Place},
        plan::{Leaf, LeafId, Order},
    },
};

struct Undo<'a> {
    leaf: LeafId,
    /// `None` for the actor's own.
    receiver: Option<usize>,
    /// Where it was declared in a pass that cannot have been cut off before it was stored.
    stored: Option<Place>,
    declared: Place,
    attempts: Vec<&'a Attempt<'a>>,
    is_dead: bool,
}

impl Undo<'_> {
    fn began(&self) -> Option<Place> {
        self.attempts.first().map(|attempt| attempt.id)
    }
}

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    for run in &history.runs {
        let undos = undos_of(history, run);
        check_cause(history, run, &undos)?;
        check_each(history, run, &undos, tally)?;
        check_order(history, run, &undos)?;
    }
    Ok(())
}

/// In the order in which they were first declared.
fn undos_of<'a>(history: &'a History<'a>, run: &'a Run) -> Vec<Undo<'a>> {
    let undo = |(&leaf, call): (&LeafId, &'a Call)| {
        let receiver = match history.plan.leaves[leaf] {
            Leaf::Undo { .. } => None,
            Leaf::UndoTo { node, .. } => Some(node),
            _ => return None,
        };
        let is_stored = |place: Place| {
            let until = history.next_pass(run, place);
            let mut steps = history.attempts.range(place..until).map(|(_, attempt)| attempt);
            let is_step =
                |it: &Attempt<'_>| it.run == run.index && matches!(history.plan.leaves[it.leaf], Leaf::Step(..));
            steps.any(|it| is_step(it) && history.is_durable(it.id)) || !history.may_be_cut_at(run, place)
        };
        let places = run.declared.iter().filter(|(_, declared)| *declared == leaf).map(|(place, _)| *place);
        Some(Undo {
            leaf,
            receiver,
            stored: places.clone().find(|place| is_stored(*place)),
            declared: call.opened[0],
            attempts: history.attempts_of(call).collect(),
            is_dead: call.opened.iter().any(|origin| history.evidence.dead.contains_key(origin)),
        })
    };
    let mut undos: Vec<_> = run.calls.iter().filter_map(undo).collect();
    undos.sort_by_key(|undo| undo.declared);
    undos
}

/// Undos begin only once the run has returned an error or was cancelled, and its code does not go on after that.
fn check_cause(history: &History<'_>, run: &Run, undos: &[Undo<'_>]) -> Verdict {
    let attempts = || undos.iter().flat_map(|undo| undo.attempts.iter().map(move |attempt| (undo, attempt.id)));
    let Some(first) = attempts().map(|(_, id)| id).filter(|id| history.is_durable(*id)).min() else { return Ok(()) };
    let has_failed = run.finished(false).is_some_and(|place| place < first);
    require!(has_failed || history.may_be_cancelled(run, first), "W8: {run} is undone at [{first}] with no cause");
    require!(run.last < first, "W7: {run} goes on at [{}], after its first undo", run.last);
    let has_succeeded = run.finished(true).is_some_and(|place| !history.may_be_cut_at(run, place));
    require!(!has_succeeded, "W7: {run} has succeeded, and is undone");
    for destroy in history.orders.iter().filter(|it| it.is_certain && DESTROYS(it.order) && history.ends(it, run)) {
        let mut own = attempts().filter(|(undo, _)| undo.receiver.is_none());
        let is_after = run.first() < destroy.from && own.any(|(_, id)| id > destroy.until);
        require!(!is_after, "W9: an undo of {run} has run on its own actor after a destroy");
    }
    Ok(())
}

/// In the end every run has succeeded or was cancelled, also one that the library had given up.
fn check_each(history: &History<'_>, run: &Run, undos: &[Undo<'_>], tally: &mut Tally) -> Verdict {
    let is_undone = run.finished(true).is_none() || undos.iter().any(|undo| undo.began().is_some());
    for undo in undos {
        let (leaf, node) = (undo.leaf, undo.receiver.unwrap_or(run.node));
        let ordered = |node, is_meant: &dyn Fn(Order) -> bool| {
            history.may_be_ordered(node, undo.declared, history.end(), is_meant)
        };
        let commits = undo.attempts.iter().map(|attempt| attempt.commits.len()).sum::<usize>();
        let may_be_repeated = undo.receiver.is_some() && ordered(node, &DESTROYS);
        require!(commits <= 1 || may_be_repeated, "W7: the undo {leaf} of {run} has committed twice");
        let is_one_message =
            undo.attempts.iter().filter(|it| history.is_durable(it.id)).map(|it| it.key).collect::<BTreeSet<_>>().len()
                <= 1;
        require!(is_one_message, "W7: the undo {leaf} of {run} was sent twice");
        let purges = |order| order == Order::Purge;
        let is_discarded = match undo.receiver {
            None => ordered(node, &DESTROYS),
            // There it is a message like any other, and so it is in the outbox.
            Some(_) => [node, run.node]
                .iter()
                .any(|node| ordered(*node, &|order| matches!(order, Order::Cancel(None) | Order::Erase))),
        };
        let may_be_dead = !undo.attempts.is_empty()
            || history.may_lose_a_start(node, history.end())
            || history.plan.rules.limits.gives_up_unknown;
        let is_purged = (may_be_dead && ordered(node, &|order| purges(order) || DESTROYS(order)))
            || (history.may_be_given_up(run, history.end()) && ordered(run.node, &purges));
        let has_ended = commits > 0 || undo.is_dead || is_discarded || is_purged;
        require!(has_ended || !is_undone || undo.stored.is_none(), "W7: the undo {leaf} of {run} is lost");
        if commits > 0 || undo.is_dead {
            tally.count(format!("undos that {}", if commits > 0 { "committed" } else { "were given up" }));
        }
    }
    Ok(())
}

fn check_order(history: &History<'_>, run: &Run, undos: &[Undo<'_>]) -> Verdict {
    for (index, earlier) in undos.iter().enumerate() {
        let Some(began) = earlier.attempts.iter().map(|it| it.id).find(|id| history.is_durable(*id)) else { continue };
        // Only then is it certain which of the two was stored first.
        let is_later = |later: &&Undo<'_>| earlier.stored.is_some_and(|place| place < later.declared);
        for later in undos[index + 1..]
            .iter()
            .filter(is_later)
            .filter(|later| later.receiver.is_none() || later.receiver == earlier.receiver)
        {
            let node = later.receiver.unwrap_or(run.node);
            let Some(last) = later.attempts.last().map(|attempt| *attempt.commits.first().unwrap_or(&attempt.id))
            else {
                continue;
            };
            let is_excused =
                history.may_be_ordered(node, later.declared, last, |order| REDRIVES(order) || DESTROYS(order));
            require!(
                last < began || is_excused,
                "W7: the undo {} of {run} has not waited for {}",
                earlier.leaf,
                later.leaf
            );
        }
    }
    // Its own undos come before its `failed` hook, and before the next run of its name.
    let own = undos.iter().filter(|undo| undo.receiver.is_none()).flat_map(|undo| &undo.attempts);
    let Some(last) = own.map(|attempt| attempt.id).max() else { return Ok(()) };
    if history.may_be_given_up(run, last) || history.may_be_ordered(run.node, run.first(), last, REDRIVES) {
        return Ok(());
    }
    let is_heard = (run.last..last).any(|place| {
        matches!(history.evidence.notes[place].1, Note::Heard { origin } if origin == run.origin)
            && history.is_durable(place)
    });
    require!(!is_heard, "W7: {run} has failed before its undos");
    let mut others =
        history.runs.iter().filter(|other| (other.node, other.key) == (run.node, run.key) && other.is_durable);
    require!(
        !others.any(|other| (run.last + 1..last).contains(&other.first())),
        "W7: {run} has let go of its name before its undos"
    );
    Ok(())
}

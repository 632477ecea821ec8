//! What has to hold between two quiet moments. The pager is held to the actors, and every other hearer to the pager.

#[cfg(test)]
mod forged;

use ::trees::Step;
use worker_actor::tree::{Action, Condition};

use super::{
    plan::{Act, Plan, Round},
    survey::Survey,
};
use crate::{Tally, Verdict};

const DESTROYED: &str = "Destroyed";

/// Returns the actors that a known edge has left with half a link.
pub fn round(
    plan: &Plan,
    round: &Round,
    had_faults: bool,
    [before, after]: [&Survey; 2],
    tally: &mut Tally,
) -> Result<Vec<&'static str>, String> {
    pager(plan, before, after)?;
    hearers(plan, round, before, after, tally)?;
    directory(plan, after)?;
    let (mut strays, news) = (Vec::new(), &after.paged[before.paged.len()..]);
    let was_destroyed = |name| about(news, name).contains(&DESTROYED);
    for HalfLink { to, unaware, is_watch, may_be_completed, text } in half_links(after) {
        // B1: a receiver that is destroyed before its acknowledgement arrives may accept the same again.
        // T4: a watch that is accepted again just as its watcher is destroyed leaves a row.
        // T3: a spawn that a full child has refused may be on its way again when its parent's cascade overtakes it.
        let was_known = before.actors[to].parent.as_deref() == unaware;
        let may_be_late = is_watch || (plan.capacity.is_some() && !was_known);
        if had_faults && (was_destroyed(to) || (may_be_late && unaware.is_some_and(was_destroyed))) {
            tally.count("links accepted again after a destroy".into());
            strays.push(to);
        } else {
            require!(may_be_completed, "{text}");
        }
    }
    for (name, actor) in &after.actors {
        let is_at_rest = actor.condition == Condition::Absent && actor.unfinished == 0 && actor.dead.is_empty();
        require!(!(is_at_rest && actor.has_storage), "T4: {name} is gone and has storage");
    }
    Ok(strays)
}

pub fn nothing_is_left(survey: &Survey) -> Verdict {
    for (name, actor) in &survey.actors {
        require!(!actor.has_storage, "T4: {name} has storage after all were erased");
        require!(!survey.directory.contains_key(*name), "T8: {name} is listed after all were erased");
    }
    Ok(())
}

fn pager(plan: &Plan, before: &Survey, after: &Survey) -> Verdict {
    for (name, actor) in &after.actors {
        let (mut told, mut dead) = ("Healthy", Vec::new());
        for change in about(&after.paged, name) {
            match change.strip_prefix("gave up: ") {
                Some(text) => dead.push(text),
                None if change == DESTROYED => (told, dead) = ("Healthy", Vec::new()),
                None => require!(std::mem::replace(&mut told, change) != change, "T1: {name} became {change} twice"),
            }
        }
        let is_absent = actor.condition == Condition::Absent;
        let condition = if is_absent { "Healthy".into() } else { format!("{:?}", actor.condition) };
        require!(told == condition, "T1: {name} is {condition}, and was last said to be {told}");
        let has_gone = is_absent && before.actors[name].condition != Condition::Absent;
        let news = about(&after.paged[before.paged.len()..], name);
        require!(!has_gone || news.contains(&DESTROYED), "T1: nobody has heard that {name} was destroyed");
        let may_redrive =
            does(plan.rounds.iter().flatten(), &|step| *step == Step::Direct((*name).into(), Action::Redrive));
        for text in actor.dead.iter().map(String::as_str).chain(dead.iter().copied()) {
            let heard = dead.iter().filter(|other| **other == text).count();
            let stored = actor.dead.iter().filter(|other| *other == text).count();
            // A destroyed actor's outbox can still make dead letters, and a second destroy purges those untold.
            let may_be_purged = !text.starts_with("no") && about(&after.paged, name).contains(&DESTROYED);
            require!(
                heard == stored || (heard > stored && (may_redrive || may_be_purged)),
                "T1: {name} has {stored} dead letters {text:?}, and {heard} were heard of"
            );
        }
    }
    Ok(())
}

/// Holds each parent and watcher whose link the round has not touched to what the pager has heard.
fn hearers(plan: &Plan, round: &Round, before: &Survey, after: &Survey, tally: &mut Tally) -> Verdict {
    let news = &after.paged[before.paged.len()..];
    // Work that is held back may link and unlink in any later round.
    let is_held_back = before.actors.values().any(|actor| actor.unfinished > 0);
    for (name, was) in &before.actors {
        let is = &after.actors[name];
        if was.unfinished + is.unfinished > 0 || about(news, name).contains(&DESTROYED) {
            continue;
        }
        let heard = is.heard.get(was.heard.len()..).ok_or_else(|| format!("T1: {name} has forgotten events"))?;
        for other in before.actors.keys() {
            let relinks =
                |step: &Step| matches!(step, Step::Spawn(to, _) | Step::Watch(to) | Step::Unwatch(to) if to == other);
            if does(round.iter(), &relinks) || (is_held_back && does(plan.rounds.iter().flatten(), &relinks)) {
                continue;
            }
            let is_linked = was.children.iter().chain(&was.watched).any(|linked| linked == other);
            let (heard, mut due) = (about(heard, other), if is_linked { about(news, other) } else { Vec::new() });
            // T4: a spawn that outlives its child's destroy links the new actor. A redrive can bring one back.
            let redrives = |step: &Step| *step == Step::Direct((*other).into(), Action::Redrive);
            let may_outlive = was.children.iter().any(|child| child == other) && does(round.iter(), &redrives);
            let is_last =
                |(index, change): &(usize, &&str)| **change == DESTROYED && !(may_outlive && index + 1 < heard.len());
            due.truncate(due.iter().enumerate().find(is_last).map_or(usize::MAX, |(last, _)| last + 1));
            require!(heard == due, "T1: of {other}, {name} has heard {heard:?} and not {due:?}");
            due.iter().for_each(|_| tally.count("events compared with the pager's".into()));
        }
    }
    Ok(())
}

fn directory(plan: &Plan, survey: &Survey) -> Verdict {
    for (name, actor) in &survey.actors {
        let is_troubled = actor.condition != Condition::Healthy || !actor.dead.is_empty();
        let is_listed = actor.condition != Condition::Absent && (plan.lists_all || is_troubled);
        let (due, listed) =
            (is_listed.then_some((actor.condition, actor.dead.len() as u64)), survey.directory.get(*name));
        require!(listed == due.as_ref(), "T8: {name} is {due:?}, and the directory has {listed:?}");
    }
    Ok(())
}

/// A link that only one end knows of.
struct HalfLink {
    to: &'static str,
    /// The parent or the watcher, if that is the end that does not know.
    unaware: Option<&'static str>,
    is_watch: bool,
    may_be_completed: bool,
    text: String,
}

fn half_links(survey: &Survey) -> Vec<HalfLink> {
    let mut found = Vec::new();
    for (from, near) in &survey.actors {
        for (to, far) in &survey.actors {
            let has = |names: &[String], name: &str| names.iter().any(|other| other == name);
            let ends = [
                ("child", has(&near.children, to), far.parent.as_deref() == Some(from)),
                ("watch", has(&near.watched, to), has(&far.watchers, from)),
            ];
            for (what, here, there) in ends.into_iter().filter(|(_, here, there)| here != there) {
                let text = format!("T4: the {what} link from {from} to {to} is {here} here and {there} there");
                let (unaware, is_watch) = (there.then_some(*from), what == "watch");
                // What a full receiver has refused is still to be shipped.
                found.push(HalfLink { to, unaware, is_watch, may_be_completed: near.unfinished > 0, text });
            }
        }
    }
    found
}

fn about<'a>(events: &'a [(String, String)], name: &str) -> Vec<&'a str> {
    events.iter().filter(|(about, _)| about == name).map(|(_, change)| change.as_str()).collect()
}

/// Whether any of the acts has such a step, at any depth.
fn does<'a>(mut acts: impl Iterator<Item = &'a (u64, String, Act)>, is_such: &dyn Fn(&Step) -> bool) -> bool {
    fn has(steps: &[Step], is_such: &dyn Fn(&Step) -> bool) -> bool {
        steps.iter().any(|step| match step {
            Step::Spawn(_, inner) | Step::Tell(_, inner) => is_such(step) || has(inner, is_such),
            _ => is_such(step),
        })
    }
    acts.any(|(.., act)| matches!(act, Act::Send(steps) if has(steps, is_such)))
}

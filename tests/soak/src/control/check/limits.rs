//! L1 to L7: whether each start was allowed when it was made.

use worker_actor::Status;

use super::history::History;
use crate::{
    Verdict,
    control::{
        journal::{Note, Place, Start},
        plan::{Kind, Verb},
    },
};

pub fn check(history: &History<'_>) -> Verdict {
    for &(place, start) in &history.starts {
        // A run's own code may first be seen after a crash, and so under other code than it began with.
        if history.has_deploy(start.time, history.evidence.notes[place].0) && start.kind == Kind::Trip {
            continue;
        }
        let limits = start.code.limits(start.kind);
        require!(limits.concurrency.is_none_or(|most| start.running <= most), "L2: too many run at [{place}]");
        let deadline = start.scheduled.zip(limits.expires_after).map(|(scheduled, limit)| scheduled + limit);
        require!(deadline.is_none_or(|deadline| start.time <= deadline), "L6: [{place}] had expired");
        rate(history, place, start)?;
        pauses(history, place, start)?;
        cancels(history, place, start)?;
        if start.kind == Kind::Ring {
            debounce(history, place, start)?;
        }
        if history.plan.is_calm() {
            holds(history, place, start)?;
            priority(history, place, start)?;
        }
    }
    Ok(())
}

/// Only starts that were made under some rate are counted.
fn rate(history: &History<'_>, place: Place, start: &Start) -> Verdict {
    let set = history.latest(start, |order| if let Verb::Throttle(rate) = order.verb { Some(rate) } else { None });
    let declared = start.code.limits(start.kind).throttle;
    let set_since = set.iter().filter_map(|(_, span)| span.to.filter(|to| *to < start.time)).min();
    let most_set = set.iter().map(|(rate, _)| *rate).max();
    let Some(most) =
        (if set_since.is_some() { most_set } else { declared.map(|rate| most_set.unwrap_or(0).max(rate)) })
    else {
        return Ok(());
    };
    let was_counted = |other: &Start| {
        let is_unchanged = !history.has_deploy(other.time, start.time);
        is_unchanged && (declared.is_some() || set_since.is_some_and(|since| other.time > since))
    };
    let window = start.time.saturating_sub(history.plan.window - 1)..=start.time;
    let earlier = history.starts.iter().filter(|(other, _)| *other <= place).map(|(_, other)| *other);
    let of_group = earlier.filter(|other| (other.kind, other.group) == (start.kind, start.group));
    let count = of_group.filter(|other| window.contains(&other.time) && was_counted(other)).count();
    require!(count <= most as usize, "L1: [{place}] is start {count} in a window that allows {most}");
    Ok(())
}

fn pauses(history: &History<'_>, place: Place, start: &Start) -> Verdict {
    let latest = history.latest(start, |order| matches!(order.verb, Verb::Pause | Verb::Unpause).then_some(order.verb));
    let is_paused = latest.iter().any(|(_, span)| span.is_before(start.time))
        && latest.iter().all(|(verb, _)| *verb == Verb::Pause);
    require!(!is_paused, "L3: [{place}] has started in a paused group");
    Ok(())
}

fn cancels(history: &History<'_>, place: Place, start: &Start) -> Verdict {
    for (order, span) in history.orders.iter().filter(|(order, _)| order.verb == Verb::Cancel) {
        let is_in_force = span.is_before(start.time) && !history.has_deploy(span.from, start.time);
        for id in start.letters.iter().filter(|id| is_in_force && history.sends[**id].is_before(span.from)) {
            let group = start.code.group_of(&history.plan.letters[*id]);
            require!(!order.covers(start.kind, group), "L3: [{place}] has started {id}, whose group was cancelled");
        }
    }
    Ok(())
}

fn holds(history: &History<'_>, place: Place, start: &Start) -> Verdict {
    for (at, time, span) in holds_on(history, start).filter(|(at, ..)| *at < place) {
        require!(!(time + 1..time + span).contains(&start.time), "L3: [{at}] has not held [{place}]");
    }
    Ok(())
}

/// The place, the time and the length of each hold that `throttled` has put on this start's group.
fn holds_on<'a>(history: &History<'a>, start: &Start) -> impl Iterator<Item = (Place, u64, u64)> + use<'a> {
    let (notes, group) = (&history.evidence.notes, (start.kind, start.group));
    notes.iter().enumerate().filter_map(move |(at, (time, note))| {
        let Note::Throttled(by, span) = note else { return None };
        matches!(&notes[*by].1, Note::Began(holder) if (holder.kind, holder.group) == group)
            .then_some((at, *time, *span))
    })
}

/// Compares a call's first start with the calls of its group that waited then, each under a name of its own.
fn priority(history: &History<'_>, place: Place, start: &Start) -> Verdict {
    let letters = &history.plan.letters;
    let is_alone =
        |id: usize| letters.iter().filter(|it| (it.kind, it.key) == (Kind::Call, letters[id].key)).count() == 1;
    let is_first = |id: usize| history.first_start(id).is_some_and(|(first, _)| first == place);
    let (Kind::Call, &[id]) = (start.kind, &start.letters[..]) else { return Ok(()) };
    let limits = start.code.limits(Kind::Call);
    let set_rates = history.latest(start, |order| matches!(order.verb, Verb::Throttle(_)).then_some(()));
    let is_unlimited = limits.throttle.is_none() && limits.concurrency.is_none() && set_rates.is_empty();
    let may_pass = is_unlimited && start.slots_taken < history.plan.concurrency;
    let is_held_before_next_wake =
        holds_on(history, start).any(|(_, time, _)| (start.time..=start.time + 1).contains(&time));
    for other in history.of_group(start).map(|other| other.letters[0]).filter(|other| is_alone(*other)) {
        // What was overdue when the object booted is polled only once its start is durable, later in that millisecond.
        let is_durable_first = |it: &Start| {
            it.time == start.time && history.sends[other].to.is_some_and(|sent| history.has_boot(sent, start.time))
        };
        let has_waited = history.sends[other].is_before(start.time)
            && history.first_start(other).is_some_and(|(first, it)| first > place && !is_durable_first(it));
        let came_first = is_first(id) && history.sends[other].is_before(history.sends[id].from);
        let (own, theirs) = (letters[id].priority, letters[other].priority);
        // With slots to spare and no limit on the group, a call does not wait for a more urgent one that needs a wake.
        let is_in_next_wake = history.first_start(other).is_some_and(|(_, it)| it.time == start.time + 1);
        let needed_a_wake = may_pass && (is_in_next_wake || is_held_before_next_wake);
        let goes_first = (theirs > own && !needed_a_wake) || (theirs == own && came_first);
        require!(!(has_waited && goes_first), "L5: [{place}] has passed {other}");
    }
    Ok(())
}

fn debounce(history: &History<'_>, place: Place, start: &Start) -> Verdict {
    let ((quiet, at_most), letters, id) = (history.plan.debounce, &history.plan.letters, start.letters[0]);
    let (sent, scheduled) = (history.sends[id], start.scheduled.unwrap_or_default());
    let of_name = |other: &usize| (letters[*other].kind, letters[*other].key) == (Kind::Ring, letters[id].key);
    let first_sent = (0..letters.len()).filter(of_name).map(|other| history.sends[other].from).min().unwrap_or(0);
    require!(scheduled >= (sent.from + quiet).min(first_sent + at_most), "L7: [{place}] has not waited for quiet");
    require!(sent.to.is_none_or(|to| scheduled <= to + quiet), "L7: [{place}] has waited too long after its send");
    let was_replaced =
        |other: &usize| history.evidence.statuses[*other] == Status::Replaced && history.first_start(*other).is_none();
    // Sends may pass each other, even with no fault.
    let is_in_order = |other: &usize| history.sends[*other].is_before(sent.from);
    let replaced = (0..id).rev().filter(of_name).take_while(|it| was_replaced(it) && is_in_order(it)).last();
    if let Some((first, own)) = replaced.and_then(|first| history.sends[first].to).zip(sent.to) {
        let is_in_time = scheduled <= own.max(first + at_most);
        require!(is_in_time || !history.plan.is_calm(), "L7: [{place}] is past the longest wait");
    }
    Ok(())
}

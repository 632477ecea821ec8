//! What each viewer saw: its snapshot, then every commit since, and the answers to its own messages.

use worker_actor::StartReason;

use super::{Verdict, history::History};
use crate::messages::{
    Tally,
    journal::{Frame, Note, Role, Viewing},
    plan::Order,
};

pub fn check(history: &History<'_>, tally: &mut Tally) -> Verdict {
    for viewing in &history.evidence.viewings {
        tally.count(format!("viewer {}", if viewing.is_open { "stayed to the end" } else { "closed" }));
        let is_opening = |note: &Note| matches!(*note, Note::Opened(viewer) if viewer == viewing.viewer);
        let openings: Vec<_> = places(history, is_opening).collect();
        require!(openings.len() == 1, "V1: viewer {} had {} openings", viewing.viewer, openings.len());
        check_broadcasts(history, viewing, openings[0])?;
        check_events(history, viewing, openings[0])?;
    }
    Ok(())
}

fn check_broadcasts(history: &History<'_>, viewing: &Viewing, opened: usize) -> Verdict {
    let mut commits: Vec<_> = history.runs_on(viewing.node).filter(|run| run.commit.is_some()).collect();
    commits.sort_by_key(|run| run.commit);
    let (before, since) = commits.split_at(commits.partition_point(|run| run.commit < Some(opened)));
    let wipes = |role: &Role| matches!(role, Role::Started(StartReason::Created | StartReason::Reset));
    let writer = before.iter().rev().take_while(|run| !wipes(run.role)).find(|run| run.saw.is_some());
    let mut expected = vec![Frame::Snapshot(writer.map(|run| run.id))];
    expected.extend(since.iter().map(|run| Frame::Committed(run.id)));
    let seen: Vec<_> = viewing.frames.iter().copied().filter(|frame| !matches!(frame, Frame::Echo(_))).collect();
    let is_whole = if viewing.is_open { seen == expected } else { !seen.is_empty() && expected.starts_with(&seen) };
    require!(is_whole, "V2: viewer {} saw {seen:?}, not {expected:?}", viewing.viewer);
    Ok(())
}

fn check_events(history: &History<'_>, viewing: &Viewing, opened: usize) -> Verdict {
    let &Viewing { viewer, node, spoken, is_open, .. } = viewing;
    let echo = |frame: &Frame| if let Frame::Echo(number) = *frame { Some(number) } else { None };
    let echoes: Vec<_> = viewing.frames.iter().filter_map(echo).collect();
    // A viewer whose message is lost is closed.
    let is_whole = if is_open { echoes.iter().copied().eq(0..spoken) } else { echoes.is_sorted_by(|a, b| a < b) };
    require!(is_whole, "V1: viewer {viewer} sent {spoken} numbers, and got {echoes:?} back");
    let is_destroyed = history.orders(node, Order::Destroy).any(|destroy| destroy.is_within(opened, history.end()));
    require!(!is_open || !is_destroyed, "S5: viewer {viewer} is still connected after a destroy");
    let closings = places(history, |note| matches!(*note, Note::Left(left) if left == viewer)).count();
    require!(closings <= usize::from(!is_open), "V1: `socket` heard {closings} closings of viewer {viewer}");
    // A closing can be lost in a crash or a trap, or while the actor has to start.
    for leaving in places(history, |note| matches!(*note, Note::Leaving(left) if left == viewer)) {
        let starts = history.runs_on(node).filter(|run| matches!(run.role, Role::Started(_)) && run.id < leaving);
        let is_troubled = starts.last().is_some_and(|start| start.commit.is_none())
            || history.crashes(node, leaving, history.end()) + history.traps(leaving, history.end()) > 0
            || history.orders(node, Order::Destroy).any(|destroy| destroy.latest > leaving)
            || history.runs_on(node).any(|run| match run.role {
                Role::Started(reason) => {
                    run.gone > leaving
                        && (*reason != StartReason::Woken || run.commit.is_none() || history.time(run.gone) > run.began)
                }
                _ => false,
            });
        require!(closings == 1 || is_troubled, "V1: `socket` never heard that viewer {viewer} left");
    }
    Ok(())
}

fn places<'a>(history: &'a History<'_>, is_wanted: impl Fn(&Note) -> bool + 'a) -> impl Iterator<Item = usize> + 'a {
    history.evidence.notes.iter().enumerate().filter(move |(_, (_, note))| is_wanted(note)).map(|(place, _)| place)
}

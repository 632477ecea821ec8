//! Starts that kill the process: only those that the edge of F4 names may go uncounted.

use super::{
    Verdict,
    history::{History, Run},
};
use crate::messages::{
    journal::Note,
    plan::{End, JobId},
};

/// An object that is back this soon sees no sign of a crash.
const TOO_SOON: u64 = 100;

pub fn check(history: &History<'_>) -> Verdict {
    for (job, mut kills) in history.rounds() {
        let accepted = history.sendings[job].map_or(usize::MAX, |sending| sending.window.until.0);
        kills.retain(|run| run.is_handler() && run.end == Some(End::Kill) && run.id > accepted);
        // A start is uncounted if the next has its number.
        let mut repeats = kills
            .array_windows()
            .filter(|[first, _, third]| first.attempt() == third.attempt() && !is_back_too_soon(history, first))
            .map(|[_, second, _]| second)
            .peekable();
        repeats.next_if(|run| is_behind_another(history, job, run));
        if let Some(run) = repeats.next() {
            return Err(format!("F4: run {} is a second kill that left no trace", run.id));
        }
    }
    Ok(())
}

fn is_back_too_soon(history: &History<'_>, kill: &Run<'_>) -> bool {
    let mut soon = history.evidence.notes[kill.gone..].iter().take_while(|(time, _)| *time < kill.began + TOO_SOON);
    soon.any(|(_, note)| match note {
        Note::Began { node, .. } | Note::Queried { node, .. } | Note::Operated { node, .. } => *node == kill.node,
        note => matches!(note, Note::Calling | Note::Sent { .. }),
    }) || is_called_again(history, kill)
}

fn is_called_again(history: &History<'_>, kill: &Run<'_>) -> bool {
    let ((origin, trace), label) = (&history.evidence.trace, format!(" NODE/{}: ", kill.node));
    let calls = trace.lines().filter_map(|line| line.split_once(&label));
    let calls = calls.filter(|(_, what)| ["send ", "ask ", "query "].iter().any(|verb| what.starts_with(verb)));
    let mut times = calls.filter_map(|(seconds, _)| seconds.trim().replace('.', "").parse::<u64>().ok());
    times.any(|elapsed| (kill.began + 1..kill.began + TOO_SOON).contains(&(origin + elapsed)))
}

fn is_behind_another(history: &History<'_>, job: JobId, kill: &Run<'_>) -> bool {
    let has_its_name = |run: &Run<'_>| run.occurrence().is_some_and(|(other, _)| history.share_a_name(job, other));
    let has_waited_for = |run: &Run<'_>| run.round != kill.round && run.id < kill.id && run.gone > history.arrival(job);
    history.runs_on(kill.node).any(|run| has_its_name(run) && has_waited_for(run))
}

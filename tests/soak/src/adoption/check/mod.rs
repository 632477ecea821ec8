//! D1 to D3, and M1, M6 and S5 around an adoption.

#[cfg(test)]
mod forged;
mod history;

use std::ops::Range;

use worker_actor::{ErrorKind, testing::Fault};

use self::history::{Call, Commit, History};
use super::{
    journal::{Code, Evidence, Note, Pairs, Place},
    plan::{Act, Plan, Setback},
};
use crate::{Tally, Verdict};

const DESTROYS: &[Act] = &[Act::Destroy, Act::Erase];
/// These take away the adopted state, and what the actor has sent itself.
const WIPES: &[Act] = &[Act::Destroy, Act::Erase, Act::Reset];
const ENDS_OF_RENEW: &[Act] = &[Act::Destroy, Act::Erase, Act::Reset, Act::Cancel];
/// The old alarm's first wake, and three of the platform's retries.
const WAKES_THAT_KEEP_THE_TIME: u64 = 4;

struct Checker<'a> {
    plan: &'a Plan,
    history: History<'a>,
    old_alarm: Option<u64>,
    is_old: bool,
}

pub fn check(plan: &Plan, evidence: &Evidence, tally: &mut Tally) -> Verdict {
    if plan.first_lacks_adopts {
        require!(evidence.early_log.contains("#[actor(adopts)]"), "D3: the old alarm was not logged with the way out");
        tally.count("old alarms that found no actor".into());
    }
    let is_old = evidence.old_alarm.is_some() || plan.rows.is_some() || !plan.keys.is_empty();
    let checker = Checker { plan, history: History::of(evidence), old_alarm: evidence.old_alarm, is_old };
    let mut alarm_seen = None;
    for (place, (_, note)) in evidence.notes.iter().enumerate() {
        match note {
            Note::Adopting { alarm, wakes } => {
                require!(is_old, "D1: `adopt` ran at {place}, on an object that the old class had left empty");
                require!(*alarm_seen.get_or_insert(*alarm) == *alarm, "D1: the old alarm's time changed at {place}");
                checker.old_alarm(place, *alarm, *wakes, tally)?;
            }
            Note::SetBack(setback) => tally.count_faults(&format!("Adopt{setback:?}"), 1),
            Note::Surveyed { keys, has_tables, has_alarm } => {
                require!(!has_alarm, "A6: all is quiet at {place}, and there is an alarm");
                checker.survey(place, keys, *has_tables)?;
            }
            _ => checker.reading(place, note)?,
        }
    }
    checker.order_of_commits()?;
    checker.messages_from_adopt(alarm_seen.flatten())?;
    checker.history.calls.iter().try_for_each(|call| checker.call(call, tally))?;
    let outcome = if checker.history.adoption().is_some() { "adopted" } else { "not adopted" };
    tally.count(format!("{} objects {outcome}", if is_old { "old" } else { "new" }));
    Ok(())
}

impl Checker<'_> {
    fn old_alarm(&self, place: Place, seen: Option<u64>, wakes: u64, tally: &mut Tally) -> Verdict {
        if seen != self.old_alarm {
            // The edge of D1: storage refused the first write after that many wakes, or just after a panic.
            let bursts = self.history.bursts_of_faults(place);
            let is_refusing = |index: usize| {
                bursts[index].contains(&Fault::StorageError) || bursts[..=index].concat().contains(&Fault::FullDisk)
            };
            let was_set_again = (0..bursts.len()).any(|index| {
                is_refusing(index) && (wakes >= WAKES_THAT_KEEP_THE_TIME || bursts[index].contains(&Fault::Panic))
            });
            let is_excused = was_set_again && seen.is_some() && self.old_alarm.is_some();
            require!(is_excused, "D1: `adopt` saw the alarm {seen:?} at {place}, and not {:?}", self.old_alarm);
            tally.count("tries that saw an alarm that was set again".into());
        }
        Ok(())
    }

    fn reading(&self, place: Place, note: &Note) -> Verdict {
        let Plan { keys, prefix, page_size, .. } = self.plan;
        let pair = |key: &String| keys.get(key).map(|value| (key.clone(), *value));
        let listed = || keys.keys().filter(|key| key.starts_with(prefix)).filter_map(pair).collect::<Pairs>();
        let is_right = match note {
            Note::Read { by_key, by_prefix, rows } => {
                let asked_for: Pairs = self.plan.keys_asked_for().filter_map(pair).collect();
                (by_key, by_prefix, rows) == (&asked_for, &listed(), &self.plan.rows)
            }
            Note::Paged(pages) => pages.iter().eq(listed().chunks(*page_size as usize)),
            _ => true,
        };
        require!(is_right, "D2: what `adopt` read at {place} is not what the old class left");
        Ok(())
    }

    fn survey(&self, place: Place, keys: &[String], has_tables: bool) -> Verdict {
        let history = &self.history;
        let may_be_destroyed = history.may_have(DESTROYS, 0..place);
        let are_kept = keys.iter().eq(self.plan.keys.keys()) && !history.has_done(DESTROYS, place);
        require!(are_kept || (keys.is_empty() && may_be_destroyed), "D2: {} old keys are there at {place}", keys.len());
        let had_event =
            self.old_alarm.is_some() || history.calls.iter().any(|it| it.result.is_ok() && it.span.end < place);
        let is_owed = self.is_old && had_event && !may_be_destroyed;
        let has_started = history.commits.iter().any(|it| it.place < place && it.code != Code::Adopt);
        require!(!is_owed || has_started, "D1: the old object has had an event, and has not started at {place}");
        for call in history.calls.iter().filter(|it| DESTROYS.contains(&it.act) && it.result.is_ok()) {
            let is_created_again = history.commits.iter().any(|it| (call.span.start..place).contains(&it.place));
            require!(place < call.span.end || is_created_again || !has_tables, "S5: tables are left at {place}");
        }
        Ok(())
    }

    fn order_of_commits(&self) -> Verdict {
        let (history, mut previous) = (&self.history, None::<&Commit>);
        for commit @ &Commit { place, code, is_adopted, .. } in &history.commits {
            let has_started = previous.is_some_and(|previous| previous.code != Code::Adopt);
            let is_in_order = match code {
                Code::Adopt => previous.is_none() && !history.has_done(DESTROYS, place),
                Code::Created => !has_started || history.may_have(DESTROYS, previous.map_or(0, |it| it.place)..place),
                Code::StartedAfresh => history.may_have(&[Act::Reset], 0..place),
                Code::Renew(_) | Code::FollowUp | Code::Job(_) => has_started,
            };
            require!(is_in_order, "D1: {code:?} commits at {place}, after {:?}", previous.map(|it| it.code));
            if code != Code::Adopt {
                require!(self.may_see(is_adopted, place..place), "D1: {code:?} sees the wrong state at {place}");
            }
            previous = Some(commit);
        }
        Ok(())
    }

    /// Whether the state can have been adopted, or not, at some place in the span.
    fn may_see(&self, is_adopted: bool, span: Range<Place>) -> bool {
        let history = &self.history;
        match history.adoption().filter(|place| *place < span.end) {
            Some(_) if is_adopted => !history.has_done(WIPES, span.start),
            Some(adoption) => history.may_have(WIPES, adoption..span.end),
            None => !is_adopted && (!self.is_old || history.may_have(DESTROYS, 0..span.end)),
        }
    }

    fn messages_from_adopt(&self, alarm: Option<u64>) -> Verdict {
        let history = &self.history;
        let Some(adoption) = history.adoption() else { return Ok(()) };
        for commit in &history.commits {
            let Code::Renew(time) = commit.code else { continue };
            require!(Some(time) == alarm && commit.time >= time, "A4: {:?} ran at {}", commit.code, commit.time);
        }
        for (code, ends) in
            alarm.map(|time| (Code::Renew(time), ENDS_OF_RENEW)).into_iter().chain([(Code::FollowUp, WIPES)])
        {
            let is_right = match history.commits.iter().filter(|commit| commit.code == code).collect::<Vec<_>>()[..] {
                [] => history.may_have(ends, adoption..history.end_of_round(adoption)),
                [only] => !history.has_done(ends, only.place) && only.place < history.end_of_round(adoption),
                _ => false,
            };
            require!(is_right, "M2: {code:?} from `adopt` was lost, ran twice or outlived its cancel");
        }
        Ok(())
    }

    fn call(&self, Call { act, span, result }: &Call, tally: &mut Tally) -> Verdict {
        let (history, end) = (&self.history, self.history.end_of_round(span.start));
        let is_cut = |note: &Note| matches!(note, Note::SetBack(Setback::Kills | Setback::Panics));
        let is_calm = |span| self.plan.faults.is_empty() && !history.has_note(span, is_cut);
        match (act, result) {
            (Act::Query, Ok(Some(is_adopted))) => {
                require!(self.may_see(*is_adopted, span.clone()), "M6: the query at {span:?} sees the wrong state");
            }
            (Act::Query | Act::Cancel | Act::Reset, Err(kind)) if is_calm(span.clone()) => {
                let has_failed = history.has_note(0..span.end, |note| matches!(note, Note::SetBack(_)));
                let is_over =
                    history.adoption().is_some_and(|it| it < span.start) || history.has_done(DESTROYS, span.start);
                let is_right = *kind == ErrorKind::Unavailable && has_failed && !is_over;
                require!(is_right, "D1: {act:?} at {span:?} is {kind:?}, and `adopt` is not failing");
                tally.count("calls refused while `adopt` fails".into());
            }
            (Act::Send | Act::Ask | Act::Relay, _) => {
                let is_accepted = matches!(result, Ok(_) | Err(ErrorKind::Deadline | ErrorKind::Cancelled));
                require!(is_accepted || !is_calm(span.clone()), "D1: {act:?} at {span:?} is refused: {result:?}");
                let runs: Vec<_> = history.commits.iter().filter(|it| it.code == Code::Job(span.start)).collect();
                let is_right = match runs[..] {
                    [] => !is_accepted || history.may_have(&[Act::Erase], span.start..end),
                    [only] => only.place < end,
                    // The edge of B1: a receiver that is destroyed before its acknowledgement arrives accepts again.
                    [_, second] => {
                        *act == Act::Relay
                            && !is_calm(span.start..end)
                            && history.may_have(DESTROYS, span.start..second.place)
                            && second.place < end
                    }
                    _ => false,
                };
                require!(
                    is_right,
                    "M1: the message of {act:?} at {span:?} has committed {} times, or late",
                    runs.len()
                );
            }
            _ => {}
        }
        Ok(())
    }
}

//! The guarantees, as statements about the journal. Nothing here knows how the mailbox works.

mod attempts;
mod dead_letters;
mod fates;
#[cfg(test)]
mod forged;
mod history;
mod hooks;
mod kills;
mod mishaps;
mod names;
mod rounds;
mod series;
mod supervision;
mod times;
mod viewers;

use self::history::History;
use crate::Verdict;
use crate::messages::{Tally, journal::Evidence, plan::Plan};

/// Counts the outcomes, and returns the first violation.
pub fn check(plan: &Plan, evidence: &Evidence, tally: &mut Tally) -> Verdict {
    let history = History::new(plan, evidence);
    attempts::check(&history, tally)?;
    kills::check(&history)?;
    times::check(&history, tally)?;
    series::check(&history, tally)?;
    hooks::check(&history)?;
    names::check(&history)?;
    dead_letters::check(&history, tally)?;
    viewers::check(&history, tally)?;
    supervision::check(&history, tally)?;
    fates::check(&history, tally)
}

//! The guarantees, as statements about the journal. Nothing here knows how the mailbox works.

/// Fails the check unless the condition holds. The text begins with the guarantee's label.
macro_rules! require {
    ($condition:expr, $($text:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($text)*));
        }
    };
}

mod attempts;
mod fates;
mod history;
mod names;
mod supervision;

use self::history::History;
use crate::{Tally, journal::Evidence, plan::Plan};

type Verdict = Result<(), String>;

/// Counts the outcomes, and returns the first violation.
pub fn check(plan: &Plan, evidence: &Evidence, tally: &mut Tally) -> Verdict {
    let history = History::new(plan, evidence);
    attempts::check(&history, tally)?;
    names::check(&history)?;
    supervision::check(&history, tally)?;
    fates::check(&history, tally)
}

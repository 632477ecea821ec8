use std::fmt;

use serde::{Deserialize, Serialize};

use super::Adoption;
use crate::{
    Condition, Directive, Millis, StartReason,
    model::{is_default, twin},
};

/// Where the actor stands between its creation and its destruction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lifecycle {
    /// The actor was never created, or was destroyed and has had no message since.
    #[serde(skip_serializing_if = "is_default")]
    pub vacant: bool,
    /// Kept until `started` has committed.
    #[serde(with = "twin", skip_serializing_if = "is_default")]
    pub reason: Option<StartReason>,
    /// Kept until `adopt` has committed.
    #[serde(skip_serializing_if = "is_default")]
    pub adoption: Option<Adoption>,
    /// The state has yet to go through `Actor::reset`.
    #[serde(skip_serializing_if = "is_default")]
    pub owes_reset: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub start_at: Millis,
    #[serde(skip_serializing_if = "is_default")]
    pub failed_starts: u32,
    /// Runs of `started` in a row that were recorded as begun, and never ended.
    #[serde(skip_serializing_if = "is_default")]
    pub open_starts: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub start_error: Option<String>,
    /// The last start failed on a state that its code could not read.
    #[serde(skip_serializing_if = "is_default")]
    pub state_unreadable: bool,
    /// The times of the restarts that may still be in the window.
    #[serde(skip_serializing_if = "is_default")]
    pub restarts: Vec<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub suspension: Option<Suspension>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspension {
    pub until: Option<Millis>,
    /// The restart to take when the suspension ends.
    #[serde(default, with = "twin")]
    pub refused: Option<Directive>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<Rule>,
}

/// The rule by which an actor has suspended itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    Budget { limit: u64, of: String },
    Unattended,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Budget { limit, of } => write!(f, "it has exceeded its budget of {limit} {of}"),
            Self::Unattended => f.write_str("it is unattended: no Worker has called it for too long"),
        }
    }
}

impl Lifecycle {
    pub(crate) fn vacant() -> Self {
        Self { vacant: true, ..Self::default() }
    }

    /// The most pressing thing to say about the actor, and when that may change.
    pub fn condition(&self, cannot_read_state: bool, has_parked: bool) -> (Condition, Option<Millis>) {
        let next_start = Some(self.start_at).filter(|time| *time > 0);
        match &self.suspension {
            _ if self.vacant => (Condition::Absent, None),
            _ if cannot_read_state => (Condition::AwaitingDeploy, None),
            Some(suspension) => (Condition::Suspended, suspension.until),
            None if self.failed_starts > 0 => (Condition::FailingToStart, next_start),
            None if self.reason.is_some() => (Condition::Starting, next_start),
            None if has_parked => (Condition::AwaitingDeploy, None),
            None => (Condition::Healthy, None),
        }
    }

    /// Why it cannot start, or has suspended itself.
    pub fn error(&self) -> Option<String> {
        let rule = self.suspension.as_ref().and_then(|suspension| suspension.rule.as_ref());
        rule.map(Rule::to_string).or_else(|| self.start_error.clone())
    }

    /// A reset shows in the state at once, and not only after the backoff, unless a start has failed.
    pub fn resets_at_once(&self) -> bool {
        self.owes_reset && self.failed_starts == 0
    }

    /// Whether a start is due even with no message to deliver.
    pub fn owes_start(&self) -> bool {
        self.reason.is_some() || self.failed_starts > 0 || self.open_starts > 0
    }
}

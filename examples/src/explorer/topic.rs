//! What a run is about.

use serde::{Deserialize, Serialize};

const MAX_CHARS: usize = 100;
const BUILT_IN: [&str; 7] = [
    "Tidal power",
    "Lighthouses",
    "Honey bees",
    "Movable type",
    "Coral reefs",
    "Suspension bridges",
    "Radio astronomy",
];

/// Checked as it is deserialized, so a bad topic is refused before anything is stored, whichever route it came by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Topic(String);

impl Topic {
    /// The next built-in topic, which is never `previous`.
    pub fn after(previous: Option<&Self>) -> Self {
        let position =
            previous.and_then(|topic| BUILT_IN.iter().position(|known| known.eq_ignore_ascii_case(&topic.0)));
        Self(BUILT_IN[position.map_or(0, |index| (index + 1) % BUILT_IN.len())].to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Topic {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let topic = typed.split_whitespace().collect::<Vec<_>>().join(" ");
        match topic.chars().count() {
            1..=MAX_CHARS => Ok(Self(topic)),
            length => Err(format!("a topic needs 1 to {MAX_CHARS} characters, and this one has {length}")),
        }
    }
}

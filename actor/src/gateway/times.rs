//! Times and durations as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};
use worker_mailbox::{Millis, millis};

use super::refusal::Refusal;

/// An RFC 3339 time from a query string, rounded up so that nothing runs early.
pub(super) fn time(text: &str) -> Result<Millis, Refusal> {
    let time: Timestamp = rejoin(text).parse().map_err(|error| {
        Refusal::invalid(format!("{text:?} is no RFC 3339 time with an offset, such as 2030-01-31T09:00:00Z: {error}"))
    })?;
    Ok(millis(time.as_duration().try_into().unwrap_or_default()))
}

/// A query string turns the `+` of an offset into a space, and people put spaces before the time and the offset.
fn rejoin(text: &str) -> String {
    let mut joined = String::new();
    for word in text.to_uppercase().replace("UTC", "Z").split_whitespace() {
        if !joined.is_empty() && word.starts_with(|first: char| first.is_ascii_digit()) {
            joined.push(if joined.contains('T') { '+' } else { 'T' });
        }
        joined += word;
    }
    joined
}

/// Such as `90s`, `2 days` or `PT1H`. A day has 24 hours.
pub(super) fn duration(text: &str) -> Result<Duration, Refusal> {
    let span = text.trim().to_lowercase().parse::<Span>();
    let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())?.try_into());
    length.map_err(|_| Refusal::invalid(format!("{text:?} is no duration with a unit, such as 90s, 12h or 7d")))
}

//! Times and durations as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp, fmt::rfc2822::DateTimeParser};
use worker_mailbox::{Millis, millis};

use super::refusal::Refusal;

/// An RFC 3339 time or an HTTP date from a query string, rounded up so that nothing runs early.
pub(super) fn time(text: &str) -> Result<Millis, Refusal> {
    let spelt = text.to_ascii_uppercase().replace("UTC", "GMT");
    let time = http_date(&spelt).map_or_else(|| rejoin(&spelt).parse(), Ok).map_err(|error| {
        Refusal::invalid(format!("{text:?} is no RFC 3339 time with an offset, such as 2030-01-31T09:00:00Z: {error}"))
    })?;
    Ok(millis(time.as_duration().try_into().unwrap_or_default()))
}

/// Such as `Thu, 31 Jan 2030 09:00:00 GMT`. The parser would read a zone that it does not know, such as CET, as GMT.
fn http_date(text: &str) -> Option<Timestamp> {
    text.ends_with(" GMT").then(|| DateTimeParser::new().parse_timestamp(text).ok())?
}

/// A query string turns the `+` of an offset into a space, and people put spaces before the time and the offset.
fn rejoin(text: &str) -> String {
    let mut joined = String::new();
    for word in text.replace("GMT", "Z").split_whitespace() {
        if !joined.is_empty() && word.starts_with(|first: char| first.is_ascii_digit()) {
            joined.push(if joined.contains('T') { '+' } else { 'T' });
        }
        joined += word;
    }
    joined
}

/// Such as `90s`, `2 days` or `PT1H`. A day has 24 hours.
pub(super) fn duration(text: &str) -> Result<Duration, Refusal> {
    if may_mean_months(text) {
        let advice = "write minutes as in 1min, and months in days, as in 30d";
        return Err(Refusal::invalid(format!("{text:?} is ambiguous, because M can be minutes or months; {advice}")));
    }
    let span = text.trim().to_lowercase().parse::<Span>();
    let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())?.try_into());
    length.map_err(|_| Refusal::invalid(format!("{text:?} is no duration with a unit, such as 90s, 12h or 7d")))
}

/// After another unit, as in `1H30M` or `PT5M`, an `M` is minutes.
fn may_mean_months(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphabetic()).find(|unit| !unit.is_empty()) == Some("M")
}

#[cfg(test)]
mod tests {
    use super::time;

    #[test]
    fn each_spelling_of_a_time_gives_the_same_instant() {
        let spellings = [
            "2040-01-31T09:00:00Z",
            "20400131T090000Z",
            "2040-01-31T09Z",
            "2040-01-31t09:00:00,0z",
            "2040-01-31 10:00 01:00",
            "2040-01-31T10:00+01:00[Europe/Berlin]",
            "2040-01-31T10:00:30+01:00:30",
            "+002040-01-31T09:00:00Z",
            "2040-01-31T08:59:59.9991Z",
            "tue, 31 jan 2040 09:00:00 utc",
        ];
        for text in spellings {
            assert_eq!(time(text).ok(), Some(2_211_613_200_000), "{text}");
        }
    }

    #[test]
    fn a_time_that_is_ambiguous_or_not_in_the_calendar_is_refused() {
        for text in ["40-01-31T09:00Z", "2041-02-29T09:00Z", "2040-01-31T09:00", "Tue, 31 Jan 2040 09:00:00 CET", ""] {
            assert!(time(text).is_err(), "{text}");
        }
    }
}

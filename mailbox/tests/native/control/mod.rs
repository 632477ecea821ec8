//! Flow control, on a world whose `Kind` can have groups, priorities and batches. `Other` never declares any.
//!
//! A message's tens are its group. Its priority is low if it ends in 8, and high if it ends in 9.

mod batches;
mod groups;
mod limits;
mod priorities;
mod refiling;
mod turns;

use std::cell::RefCell;

use super::world::*;

/// Its group cannot be read.
const UNREADABLE: u32 = 666;
/// Reading the group of this number, or of a higher one, panics.
const POISON: u32 = 1_000_000;
const HOURLY: Rate = Rate { starts: 1, window: HOUR };

thread_local! {
    /// The numbers whose groups have been read.
    static FILED: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

fn plain(policy: Policy) -> Kind {
    Kind::new("Kind").policy(policy)
}

fn grouped(policy: Policy) -> Kind {
    plain(policy).filer(Filer { declaration: "tens", has_group: true, file: by_tens })
}

/// The whole kind is one group, whose limit is never reached.
fn limited() -> Kind {
    plain(policy().concurrency(10))
}

fn by_tens(payload: &[u8]) -> Option<(String, Priority)> {
    let number: u32 = codec::decode("number", payload).ok().filter(|number| *number != UNREADABLE)?;
    assert!(number < POISON, "oh no");
    FILED.with_borrow_mut(|filed| filed.push(number));
    let priority = match number % 10 {
        8 => Priority::Low,
        9 => Priority::High,
        _ => Priority::Normal,
    };
    Some(((number / 10).to_string(), priority))
}

fn with_kind(kind: Kind) -> World {
    World::declaring(Supervision::default(), [kind])
}

/// An operation under a name of its own.
fn job(number: u32) -> NewMessage {
    op(&format!("job:{number:07}"), number)
}

/// Each group that has a row, as its value and its count of messages.
fn groups(w: &World) -> Vec<String> {
    let listed = w.list_groups(None, 1_000).unwrap().0.into_iter();
    listed.filter_map(|group| Some(format!("{}: {}", group.groups.value?, group.messages))).collect()
}

/// Why each pending message waits, and until when.
fn waits(w: &World) -> Vec<Option<(Reason, Option<Millis>)>> {
    w.listed(&Lane::PENDING).into_iter().map(|item| item.waiting.map(|why| (why.reason, why.until))).collect()
}

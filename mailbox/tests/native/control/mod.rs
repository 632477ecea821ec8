//! Flow control, on a world whose `Kind` can have groups, priorities and batches. `Other` never declares any.
//!
//! A message's tens are its group. It is urgent if it ends in 9.

mod batches;
mod limits;
mod policies;
mod refiling;
mod turns;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{disk::counting_sql, world::*};

/// Its group cannot be read, and nor can the rest of it.
const UNREADABLE: u32 = 666;
/// Reading the group of this number, or of a higher one, panics.
const POISON: u32 = 1_000_000;

thread_local! {
    /// The numbers whose groups have been read.
    static FILED: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
    static BLAMED: Cell<Suspect> = const { Cell::new(Suspect::Nobody) };
}

struct Note;

impl Blame for Note {
    fn blame(&self, suspect: Suspect) {
        BLAMED.set(suspect);
    }
}

/// What the code says of `Kind`.
struct Declared {
    policy: Policy,
    handling: Handling,
    filer: Option<Filer>,
}

fn plain(policy: Policy) -> Declared {
    Declared { policy, handling: Handling::Handler, filer: None }
}

fn grouped(policy: Policy) -> Declared {
    Declared { filer: Some(Filer { declaration: "tens", has_group: true, file: by_tens }), ..plain(policy) }
}

fn batched(size: usize, wait: Millis) -> Declared {
    Declared { handling: Handling::Batches, ..plain(policy().batch(size, ms(wait))) }
}

fn by_tens(payload: &[u8]) -> Option<(String, Priority)> {
    let number: u32 = codec::decode("number", payload).ok().filter(|number| *number != UNREADABLE)?;
    assert!(number < POISON, "oh no");
    FILED.with_borrow_mut(|filed| filed.push(number));
    Some(((number / 10).to_string(), if number % 10 == 9 { Priority::High } else { Priority::Normal }))
}

/// An actor that has started. It is not audited, since the audit knows nothing of tickets.
fn world(kind: Declared) -> World {
    let mut w = World::on(counting_sql(), Deploy::default());
    w.audits = false;
    deploy(&mut w, kind);
    w.started();
    w
}

fn deploy(w: &mut World, kind: Declared) {
    boot(w, kind, None);
}

/// Boots after a panic in the suspect's code.
fn trap(w: &mut World, kind: Declared, suspect: Suspect) {
    boot(w, kind, Some(Trap { suspect, panic: Some("oh no".into()), is_explained: true, was_alone: true, seed: 0 }));
}

fn boot(w: &mut World, kind: Declared, trap: Option<Trap>) {
    w.reopen();
    let mut settings = Settings::new("A", &[], 1, Ok(Supervision::default()));
    settings.add_kind("Other", Ok(policy()), |_| true);
    settings.add_kind("Kind", Ok(kind.policy), |payload| payload != codec::pack(&UNREADABLE));
    settings.describe_kind(kind.handling, false, kind.filer);
    let (sql, blame, seed) = (w.disk.clone(), Rc::new(Note), u128::from(w.disk.calls.get()) << 64);
    let boot = Boot { sql, blame, trials: Trials::default(), address: "a".into(), seed, now: w.now, trap };
    w.scheduler = Scheduler::open(settings, boot).unwrap();
}

/// An operation under a name of its own.
fn job(number: u32) -> NewMessage {
    op(&format!("job:{number:07}"), number)
}

fn other(message: NewMessage) -> NewMessage {
    NewMessage { kind: "Other".into(), ..message }
}

/// Controls one group of `Kind` or, with `None`, all of them.
fn control(w: &mut World, group: Option<&str>, control: Control) {
    w.steer(Command::Control(Groups { kind: "Kind".into(), value: group.map(Into::into) }, control));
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

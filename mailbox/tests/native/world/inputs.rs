//! Short ways to write messages, shipments, effects, commands and faults.

use std::time::Duration;

use worker_mailbox::*;

/// When every test begins.
pub const T: Millis = 1_000_000_000;
pub const HOUR: Millis = 3_600_000;
pub const DAY: Millis = 24 * HOUR;

pub fn ms(millis: Millis) -> Duration {
    Duration::from_millis(millis)
}

/// `"a:b"` is the name `a` with the key `b`.
pub fn name(text: &str) -> Name {
    let (name, key) = text.split_once(':').unwrap_or((text, ""));
    Name { name: name.into(), key: key.into() }
}

/// An operation whose payload is a number. Below 128 that is one byte.
pub fn op(under: &str, number: u32) -> NewMessage {
    NewMessage { kind: "Kind".into(), name: name(under), payload: codec::pack(&number), ..NewMessage::default() }
}

pub fn alarm(under: &str, number: u32) -> NewMessage {
    NewMessage { alarm: true, ..op(under, number) }
}

/// An operation whose name is too long for the header, so that it is kept in the table.
pub fn in_table(under: &str, number: u32) -> NewMessage {
    op(&format!("{under}:{}", "k".repeat(500)), number)
}

/// So many operations under one name, all due at `time`.
pub fn many(count: u32, time: Millis, under: &str) -> impl Iterator<Item = NewMessage> {
    std::iter::repeat_n(at(time, op(under, 0)), count as usize)
}

pub fn of_kind(kind: &str, message: NewMessage) -> NewMessage {
    NewMessage { kind: kind.into(), ..message }
}

pub fn at(time: Millis, message: NewMessage) -> NewMessage {
    NewMessage { when: When::At(time), ..message }
}

pub fn with_id(id: &str, message: NewMessage) -> NewMessage {
    NewMessage { id: Some(id.into()), ..message }
}

/// The message with a payload of exactly `size` bytes, at least 5.
pub fn sized(size: usize, message: NewMessage) -> NewMessage {
    let mut payload = [&[0xc6][..], &(size as u32 - 5).to_be_bytes()].concat();
    payload.extend_from_slice(&vec![0; size - 5]);
    NewMessage { payload, ..message }
}

pub fn one_parcel(sender: &str, incarnation: u64, seq: u64, message: NewMessage) -> Shipment {
    Shipment {
        sender: sender.into(),
        incarnation,
        parcels: vec![Parcel { seq, message, key: None, post: None, frees_room: false }],
        attended: None,
    }
}

/// A shipment whose one parcel is more than a plain send.
pub fn one_post(sender: &str, seq: u64, post: Post, message: NewMessage) -> Shipment {
    let mut shipment = one_parcel(sender, 1, seq, message);
    shipment.parcels[0].post = Some(post);
    shipment
}

/// A link to the world's actor.
pub fn tie(from: &str, number: u64) -> Box<Tie> {
    Box::new(Tie { from: name(from), to: name("A:a"), number })
}

/// The answer of a receiver that takes none of a shipment.
pub fn refusal(kind: ErrorKind) -> Reception {
    Reception { accepted: 0, refusal: Some(Error::new(kind, "no")) }
}

/// The command for one group of a kind or, with `None`, for all of them.
pub fn control(kind: &str, group: Option<&str>, control: Control) -> Command {
    Command::Control(Groups { kind: kind.into(), value: group.map(Into::into) }, control)
}

pub fn every(period: Millis, message: NewMessage) -> Effect {
    Effect::Schedule(message, Recurrence::Every(period), Default::default())
}

pub fn send_to(receiver: &str, message: NewMessage) -> Effect {
    Effect::SendTo { receiver: name(receiver), location_hint: None, message }
}

pub fn transient() -> Fault {
    Fault::Error { text: "try again".into(), permanent: false, retry_after: 0 }
}

pub fn permanent() -> Fault {
    Fault::Error { text: "hopeless".into(), permanent: true, retry_after: 0 }
}

/// A panic in the suspect's code during the first boot, while no other object had work.
pub fn panic_in(suspect: Suspect) -> Trap {
    Trap { suspect, panic: Some("oh no".into()), is_explained: true, was_alone: true, seed: 1 << 100 }
}

/// A panic that nothing explains, in an isolate where others had work too.
pub fn stray_panic() -> Trap {
    Trap { is_explained: false, was_alone: false, ..panic_in(Suspect::Nobody) }
}

/// Retries after exactly a second.
pub fn policy() -> Policy {
    Policy::default().backoff(Backoff::fixed(ms(1_000)))
}

/// A success with these effects.
pub fn done(effects: impl IntoIterator<Item = Effect>) -> Ending {
    Ending::Done(Effects {
        list: effects.into_iter().collect(),
        state: None,
        reply: b"reply".to_vec(),
        ..Effects::default()
    })
}

/// A success whose reply has so many bytes.
pub fn reply_of(size: usize) -> Ending {
    Ending::Done(Effects { reply: vec![7; size], ..Effects::default() })
}

/// A success that writes the state.
pub fn new_state(bytes: Vec<u8>) -> Ending {
    Ending::Done(Effects { state: Some(bytes), ..Effects::default() })
}

/// The ending of code that cannot read what it was given.
pub fn unreadable() -> Ending {
    Ending::Unreadable("another shape".into())
}

/// The history of a call that its sender repeats. Its messages are stored, and none of the user's code starts.
pub fn repeated() -> History {
    History { again: true, ..History::default() }
}

//! Taking messages in from outside: ids, capacity, idempotency keys and due times.
//!
//! An operation with nothing before it runs inside the transaction that accepts it, so one that finishes on its first
//! poll is never stored.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    vec,
};

use super::{
    Scheduler,
    mail::Enclosure,
    run::Durability,
    settings::Handling,
    steer::Command,
    trap::{Suspect, Trap},
    work::{Turn, Work},
};
use crate::{
    END_OF_TIME, Error, ErrorKind, Key, Lane, Millis, Name, NewMessage, Parcel, Post, Reception, Record, Result,
    Shipment, When, after, codec,
    store::{Entry, Filing, Id, Sender},
    transact,
};

/// In place of a message's number in its call: the code that traps is reading some message's group or priority.
const FILING: u32 = u32::MAX;

/// What is known of a call's earlier tries.
#[derive(Clone, Default)]
pub struct History {
    /// The sender is trying again, perhaps because a handler killed the object.
    pub again: bool,
    /// The trap that cut it off, if the host is replaying it.
    pub replay: Option<Trap>,
    /// A random number that is the same on each try, if the sender may make several.
    pub nonce: Option<Key>,
}

/// A call's messages, all of which can be accepted.
pub struct Intake {
    messages: vec::IntoIter<NewMessage>,
    admissions: vec::IntoIter<Admission>,
    /// The number in the call of the next message.
    index: u32,
    history: History,
    /// Messages with no other key count up from this one.
    first_key: Key,
    /// Format 1 has reserved `first_key` for all of them.
    is_reserved: bool,
    /// A later message may have to go before an earlier one, so none runs before all are stored.
    has_priorities: bool,
    /// For a shipment: its sender, and the incarnation and sequence number that its mark rises to.
    mark: Option<(Sender, u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Outside,
    Own,
}

#[derive(Clone, Debug, PartialEq)]
enum Admission {
    New(Option<Id>),
    /// From another actor, which has given it its key.
    Shipped(Key, Option<Post>),
    /// An equal message was already accepted under this id.
    Repeat,
}

impl History {
    fn is_first_try(&self) -> bool {
        !self.again && self.replay.is_none()
    }
}

impl Intake {
    fn new(messages: Vec<NewMessage>, admissions: Vec<Admission>, history: History) -> Self {
        let (messages, admissions) = (messages.into_iter(), admissions.into_iter());
        Self {
            messages,
            admissions,
            index: 0,
            history,
            first_key: 0,
            is_reserved: false,
            has_priorities: false,
            mark: None,
        }
    }

    /// How many of its messages were accepted before.
    pub fn repeats(&self) -> usize {
        self.admissions.as_slice().iter().filter(|admission| **admission == Admission::Repeat).count()
    }

    /// What format 1 knew a call by, to give a later try of it the same keys.
    fn digest(&self) -> u128 {
        let both = self.messages.as_slice().iter().zip(self.admissions.as_slice());
        let parts = both.map(|(message, admission)| match admission {
            Admission::New(Some(id)) => Some((Some(&id.text), id.digest)),
            Admission::New(None) => Some((None, codec::digest(&message.kind, &message.payload))),
            Admission::Shipped(..) | Admission::Repeat => None,
        });
        codec::digest("", &codec::pack(&parts.collect::<Vec<_>>()))
    }
}

impl Scheduler {
    /// Decides whether all of a call's messages can be accepted, before any of them is stored or run.
    pub fn screen(&self, messages: Vec<NewMessage>, history: History) -> Result<Intake> {
        let mut digests = BTreeMap::new();
        let mut admissions = Vec::with_capacity(messages.len());
        let (mut rows, mut bytes) = (0u64, 0u64);
        for message in &messages {
            message.check()?;
            let admission = self.screen_id(message, &mut digests)?;
            if admission != Admission::Repeat {
                rows += 1;
                bytes += message.payload.len() as u64;
            }
            admissions.push(admission);
        }
        if self.check_room(self.store.usage(), (rows, bytes), Origin::Outside).is_err() {
            // Only now is it worth the reads to learn which of them replace an alarm, and so need no more room.
            let mut alarms = BTreeMap::new();
            for (message, _) in messages.iter().zip(&admissions).filter(|(m, a)| m.alarm && **a != Admission::Repeat) {
                let replaced = match alarms.insert(&message.name, message.payload.len() as u64) {
                    Some(size) => Some(size),
                    None => self.waiting_alarm(&message.name)?.map(|entry| entry.size()),
                };
                if let Some(size) = replaced {
                    (rows, bytes) = (rows - 1, bytes.saturating_sub(size));
                }
            }
            let mut topics = BTreeSet::new();
            for (message, _) in messages.iter().zip(&admissions).filter(|(_, a)| **a != Admission::Repeat) {
                if self.is_awaited(message)? && topics.insert((&message.kind, &message.name.key)) {
                    (rows, bytes) = (rows.saturating_sub(1), bytes.saturating_sub(message.payload.len() as u64));
                }
            }
            self.check_room(self.store.usage(), (rows, bytes), Origin::Outside)?;
        }
        Ok(Intake::new(messages, admissions, history))
    }

    /// Creates the actor for a call. Returns the turn in which to ask for the work that comes before its messages.
    pub fn prepare(&mut self, history: &History) -> Result<Turn> {
        if history.again {
            self.recovery.suspect_crash(self.now());
        }
        if self.store.lifecycle().vacant {
            transact(self, |this| {
                this.store.ensure_created();
                // If a handler destroys the actor and the reply is lost, the next try creates it with the same keys.
                history.nonce.into_iter().for_each(|nonce| this.store.begin_epoch(nonce));
                Ok(())
            })?;
        }
        Ok(Turn::Call { is_first_try: history.is_first_try() })
    }

    /// Settles the idempotency keys of a call's messages, and returns the first one's. A repeated call gets those it had.
    pub fn assign_keys(&mut self, intake: &mut Intake) -> Result<Key> {
        intake.first_key = match intake.history.replay {
            Some(Trap { suspect: Suspect::Unstored { keys_used, .. }, seed, .. }) => {
                seed.wrapping_add(keys_used.into())
            }
            _ => self.store.new_keys(intake.messages.len()),
        };
        if intake.admissions.as_slice().iter().any(|admission| matches!(admission, Admission::New(Some(_)))) {
            if let Some(reserved) = self.store.reservation(|| intake.digest()) {
                (intake.first_key, intake.is_reserved) = (reserved, true);
            } else if self.store.epoch_is_over() {
                // The platform holds back a handler's outside calls until this write is durable.
                transact(self, |this| {
                    this.store.ensure_created();
                    this.store.renew_epoch();
                    Ok(())
                })?;
            }
        }
        Ok(intake.admissions.as_slice().first().map_or(intake.first_key, |first| self.key_of(intake, first)))
    }

    /// The key of an intake's next message.
    fn key_of(&self, intake: &Intake, admission: &Admission) -> Key {
        match admission {
            Admission::Shipped(key, _) => *key,
            Admission::New(Some(id)) if !intake.is_reserved => self.store.key_of(id),
            _ => intake.first_key.wrapping_add(intake.index.into()),
        }
    }

    /// Stores a call's messages, up to the next one that runs at once. All calls for one intake share a transaction.
    pub fn take_in(&mut self, intake: &mut Intake) -> Result<Option<Work>> {
        if let (0, all @ [_, _, ..]) = (intake.index, intake.messages.as_slice()) {
            intake.has_priorities = all.iter().any(|message| self.may_have_priority(&message.kind));
        }
        if intake.is_reserved {
            self.store.redeem(intake.first_key);
        }
        if let Some((sender, incarnation, seq)) = intake.mark.take() {
            self.store.raise_mark(sender, incarnation, seq)?;
        }
        while let Some((mut message, admission)) = intake.messages.next().zip(intake.admissions.next()) {
            let (index, key) = (intake.index, self.key_of(intake, &admission));
            intake.index += 1;
            let enclosure = match admission {
                Admission::New(id) => Some(Enclosure::with_id(id)),
                Admission::Shipped(_, post) => self.open_parcel(key, post, &mut message)?,
                Admission::Repeat => None,
            };
            let Some(mut enclosure) = enclosure else { continue };
            // An earlier message's handler may have destroyed the actor.
            self.store.ensure_created();
            let is_for_now = message.when == When::Now;
            let (keys_used, arrived) = (self.recovery.keys_before(intake.first_key), self.now());
            let suspect = Suspect::Unstored { index, keys_used, arrived };
            let filing = match intake.history.replay.as_ref().map(|trap| trap.suspect) {
                _ if !self.may_have_priority(&message.kind) => self.filing_of(&message.kind, &message.payload),
                // It is filed when its turn comes, where a trap is charged to the message that causes it.
                Some(Suspect::Unstored { index: FILING, .. }) => None,
                _ => self.blaming(Suspect::Unstored { index: FILING, keys_used, arrived }, |this| {
                    this.filing_of(&message.kind, &message.payload)
                }),
            };
            let mut entry = self.admit(message, Origin::Outside, enclosure.id.take(), key, filing)?;
            self.enclose(&mut entry, enclosure)?;
            if intake.history.is_first_try() && !intake.has_priorities && self.may_pass_unstored(&entry)? {
                let policy = self.policy_for(&entry, suspect)?;
                if self.durability(&entry, &policy) == Durability::Lazy {
                    self.count_start();
                    return self.attempt(entry, policy, suspect).map(Some);
                }
            }
            if let Some(trap @ &Trap { suspect: Suspect::Unstored { index: culprit, arrived, .. }, .. }) =
                intake.history.replay.as_ref()
            {
                if is_for_now {
                    entry.record.scheduled = arrived;
                }
                if index == culprit {
                    // Recovery charges it after this call, where a backoff that panics cannot cut the call off again.
                    let is_front = self.store.would_be_front(&entry)?;
                    self.recovery.charge(trap, &entry, is_front);
                    if is_front {
                        self.store.claim_with(&mut entry, true, false)?;
                        continue;
                    }
                }
            }
            self.store.enqueue(&mut entry)?;
        }
        Ok(None)
    }

    /// The command that a shipment carries in place of messages. It has to be carried out in the same transaction.
    pub fn command_in(&mut self, intake: &Intake) -> Result<Option<Command>> {
        let [Admission::Shipped(_, Some(post))] = intake.admissions.as_slice() else { return Ok(None) };
        self.command_for(post)
    }

    /// Picks another actor's messages in order, as far as there is room, and skips those that it has had before.
    pub fn screen_shipment(&self, shipment: Shipment, history: History) -> Result<(Reception, Intake)> {
        let Shipment { sender, incarnation, parcels, .. } = shipment;
        codec::check_size("sender's address", sender.len(), 4 * codec::MAX_LABEL)?;
        let sender = self.store.sender(sender)?;
        let mut highest = sender.highest(incarnation);
        let mut reception = Reception { accepted: 0, refusal: None };
        let (mut messages, mut admissions, mut added) = (Vec::new(), Vec::new(), (0, 0));
        for Parcel { seq, message, key, post, frees_room } in parcels {
            if Some(seq) > highest {
                added = (added.0 + 1, added.1 + message.payload.len() as u64);
                let needs_room = !frees_room && !self.is_awaited(&message)?;
                let checked = if needs_room { self.check_parcel(&message, added) } else { message.check() };
                let may_link =
                    if let Some(Post::Spawn { tie, .. }) = &post { self.store.check_spawn(tie) } else { Ok(()) };
                reception.refusal = may_link.and(checked).err();
                if reception.refusal.is_some() {
                    break;
                }
                // Older senders give no key.
                let derived = || codec::digest(&format!("{} {incarnation} {seq}", sender.name), &message.payload);
                admissions.push(Admission::Shipped(key.unwrap_or_else(derived), post));
                messages.push(message);
                highest = Some(seq);
            }
            reception.accepted += 1;
        }
        let mark = highest.map(|seq| (sender, incarnation, seq));
        Ok((reception, Intake { mark, ..Intake::new(messages, admissions, history) }))
    }

    /// Gives a message its place, without storing it yet.
    pub(super) fn admit(
        &mut self,
        message: NewMessage,
        origin: Origin,
        id: Option<Id>,
        key: Key,
        filing: Option<Filing>,
    ) -> Result<Entry> {
        let own = origin == Origin::Own;
        let lane = match (message.alarm, own) {
            (true, true) => Lane::OwnAlarm,
            (true, false) => Lane::Alarm,
            (false, true) => Lane::OwnOperation,
            (false, false) => Lane::Operation,
        };
        let mut scheduled = match message.when {
            When::Now => self.now(),
            When::At(time) => time.min(END_OF_TIME),
            When::After(delay) => after(self.now(), delay),
        };
        let mut first_sent = None;
        if let Some((quiet, at_most)) = self.settings.policy(&message.kind).debounce.filter(|_| message.alarm) {
            let replaced = self.waiting_alarm(&message.name)?.filter(|alarm| alarm.record.tally.attempts == 0);
            let first = *first_sent.insert(
                replaced
                    .and_then(|alarm| alarm.record.first_sent)
                    .unwrap_or(Millis::MAX)
                    .min(scheduled.max(self.now())),
            );
            scheduled = after(scheduled.max(self.now()), quiet).min(after(first, at_most)).max(scheduled);
        }
        let prompt = lane == Lane::Operation && message.when == When::Now;
        let record =
            Record { kind: message.kind, key, scheduled, prompt, own, id, filing, first_sent, ..Record::default() };
        let mut entry = self.store.new_entry(lane, message.name, scheduled, record, Rc::new(message.payload));
        if scheduled <= self.now() && self.settings.handling(&entry.record.kind) == Handling::Event {
            self.store.make_event(&mut entry);
        }
        Ok(entry)
    }

    pub(super) fn check_room(&self, used: (u64, u64), (rows, bytes): (u64, u64), origin: Origin) -> Result<()> {
        let (mut max_rows, mut max_bytes) = self.settings.rules().capacity;
        if origin == Origin::Own {
            max_rows = max_rows.saturating_add((max_rows / 10).max(10_000));
            max_bytes = max_bytes.saturating_add((max_bytes / 10).max(32_000_000));
        }
        let limit = if rows > 0 && used.0.saturating_add(rows) > max_rows {
            format!("{max_rows} messages")
        } else if bytes > 0 && used.1.saturating_add(bytes) > max_bytes {
            format!("{max_bytes} bytes")
        } else {
            return Ok(());
        };
        let text = format!("mailbox full: its capacity is {limit}, pending, dead and outgoing together");
        Err(Error::new(ErrorKind::MailboxFull, text))
    }

    fn check_parcel(&self, message: &NewMessage, added: (u64, u64)) -> Result<()> {
        message.check()?;
        let whole_capacity = usize::try_from(self.settings.rules().capacity.1).unwrap_or(usize::MAX);
        codec::check_size("message, for this receiver's whole capacity,", message.payload.len(), whole_capacity)?;
        self.check_room(self.store.usage(), added, Origin::Outside)
    }

    fn waiting_alarm(&self, name: &Name) -> Result<Option<Entry>> {
        let alarms = self.store.live(&Lane::ALARMS, name)?;
        Ok(alarms.into_iter().find(|entry| self.store.claim_of(entry.place.seq).is_none()))
    }

    fn screen_id<'a>(&self, message: &'a NewMessage, digests: &mut BTreeMap<&'a str, u128>) -> Result<Admission> {
        let Some(text) = &message.id else { return Ok(Admission::New(None)) };
        let digest = codec::digest(&message.kind, &message.payload);
        let is_equal = match digests.insert(text, digest) {
            Some(earlier) => earlier == digest,
            None => match self.store.digest_of(text)? {
                Some(stored) => stored == digest.to_be_bytes(),
                None => return Ok(Admission::New(Some(Id { text: text.clone(), digest }))),
            },
        };
        let conflict =
            || Error::new(ErrorKind::IdConflict, format!("the id {text:?} was already used for another message"));
        is_equal.then_some(Admission::Repeat).ok_or_else(conflict)
    }
}

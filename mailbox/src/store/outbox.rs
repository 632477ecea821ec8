//! The sender's end of a send between actors.

use std::rc::Rc;

use super::{
    Store,
    format::{Entry, Lane, Onward, Place, Record, Track},
    transact,
};
use crate::{DIRECTORY, Direction, Mail, Millis, NEVER, Name, NewMessage, Parcel, Post, Result, Shipment, codec};

const MAX_PARCELS: u64 = 100;
/// A shipment stops growing at this size, so that 40 of them fit in memory.
const ENOUGH_BYTES: u64 = 256_000;

impl Store {
    /// Puts a message in the outbox.
    pub(crate) fn post(&mut self, mail: Mail, post: Option<Post>, frees_room: bool) -> Result<Entry> {
        self.post_at(mail, post, frees_room, self.now)
    }

    /// The same, to leave at `time` or later.
    pub(super) fn post_at(&mut self, mail: Mail, post: Option<Post>, frees_room: bool, time: Millis) -> Result<Entry> {
        let Mail { mut receiver, location_hint, message } = mail;
        let overtakes = post.as_ref().is_some_and(Post::overtakes) && self.is_overtaking(&receiver)?;
        // An erase that overtakes cancels the sends before it, which would bring the actor back.
        let cancels = overtakes && erases(post.as_ref());
        if overtakes {
            receiver = receiver.urgent();
        }
        let onward = Some(Onward {
            name: message.name,
            alarm: message.alarm,
            location_hint,
            post,
            frees_room,
            was_refused: false,
        });
        let record =
            Record { kind: message.kind, key: self.new_keys(1), scheduled: self.now, onward, ..Record::default() };
        let mut entry = self.new_entry(Lane::Outbox, receiver, time, record, Rc::new(message.payload));
        self.insert(&mut entry, false)?;
        if cancels {
            self.discard_outgoing(&entry.place.name.ordinary(), entry.place.seq)?;
        }
        Ok(entry)
    }

    /// Posts something that is no message. `what` is its kind in listings.
    pub(super) fn signal(&mut self, receiver: Name, what: &str, post: Post) -> Result<()> {
        let name = Name { name: what.into(), key: String::new() };
        let message = NewMessage { kind: what.into(), name, payload: codec::pack(&()), ..NewMessage::default() };
        self.post(Mail { receiver, location_hint: None, message }, Some(post), true).map(drop)
    }

    /// Moves what need not wait for room past a front that its receiver has refused as full.
    pub(crate) fn overtake(&mut self, front: &Place) -> Result<()> {
        let (mut after, mut last_erase) = (front.clone(), None);
        while self.header.ties.overtakers > 0 {
            let page = self.page(Lane::Outbox, Some(&front.name), Some(&after), MAX_PARCELS)?;
            let Some(last) = page.last() else { break };
            after = last.place.clone();
            for entry in page.iter().filter(|entry| would_overtake(entry)) {
                if !self.is_doomed(&entry.place) {
                    self.move_to(entry, Lane::Outbox, front.name.urgent(), 0)?;
                    last_erase = erases(entry.record.onward.as_ref().and_then(|onward| onward.post.as_ref()))
                        .then_some(entry.place.seq)
                        .or(last_erase);
                }
            }
        }
        last_erase.map_or(Ok(()), |seq| self.discard_outgoing(&front.name, seq))
    }

    /// What to ship when the turn of `front` comes, and the time of posting at which that shipment has to stop.
    ///
    /// What has overtaken stays ahead of all that was posted after it, or an erase could take a later send.
    pub(crate) fn first_to_ship(&mut self, mut front: Entry) -> Result<Option<(Entry, Millis)>> {
        let receiver = &front.place.name;
        let urgent = if *receiver == receiver.ordinary() { self.urgent_front(receiver)? } else { None };
        let Some(urgent @ Entry { turn: Some((Track::Outbox, ready)), .. }) = urgent else {
            return Ok(Some((front, NEVER)));
        };
        if front.record.scheduled < urgent.record.scheduled {
            Ok(Some((front, urgent.record.scheduled)))
        } else if ready <= self.now {
            Ok(Some((urgent, NEVER)))
        } else {
            front.record.not_before = ready;
            transact(self, |store| store.rewrite(&mut front, urgent.turn)).map(|()| None)
        }
    }

    /// Notes when an action is first shipped, which its receiver has to know of a repeat.
    pub(crate) fn note_shipping(&mut self, front: &mut Entry) -> Result<()> {
        let post = front.record.onward.as_mut().and_then(|onward| onward.post.as_mut());
        let Some(Post::Direct {
            action: Direction::Destroy | Direction::Erase,
            link: None,
            first_shipped: first @ None,
            ..
        }) = post
        else {
            return Ok(());
        };
        *first = Some(self.now);
        transact(self, |store| store.rewrite(front, front.turn))
    }

    /// Keeps the header's counts of the rows that links depend on.
    pub(super) fn count_ties(&mut self, entry: &Entry, added: i64) {
        let ties = &mut self.header.ties;
        if entry.record.is_spawn && matches!(entry.place.lane, Lane::Operation | Lane::Alarm | Lane::Event) {
            ties.spawns = ties.spawns.saturating_add_signed(added);
        }
        if would_overtake(entry) {
            ties.overtakers = ties.overtakers.saturating_add_signed(added);
        }
    }

    /// Whether the receiver is full, or something that has overtaken is still on its way.
    fn is_overtaking(&self, receiver: &Name) -> Result<bool> {
        let front = self.front(&Place { lane: Lane::Outbox, name: receiver.clone(), due: 0, seq: 0 })?;
        Ok(front.and_then(|front| front.record.onward).is_some_and(|onward| onward.was_refused)
            || self.has_urgent(receiver)?)
    }

    pub(super) fn has_urgent(&self, receiver: &Name) -> Result<bool> {
        Ok(self.urgent_front(receiver)?.is_some())
    }

    fn urgent_front(&self, receiver: &Name) -> Result<Option<Entry>> {
        self.front(&Place { lane: Lane::Outbox, name: receiver.urgent(), due: 0, seq: 0 })
    }

    /// The messages at the front of a receiver's queue that were posted `before` a time.
    pub(crate) fn shipment(&self, binding: &str, receiver: &Name, before: Millis) -> Result<Shipment> {
        let mut parcels = Vec::new();
        let mut bytes = 0;
        let cancelled = self.cancelled_up_to(Lane::Outbox, receiver);
        for entry in self.page(Lane::Outbox, Some(receiver), cancelled.as_ref(), MAX_PARCELS)? {
            let belongs = bytes < ENOUGH_BYTES && entry.record.scheduled < before;
            let Some(onward) = entry.record.onward.filter(|_| belongs) else { break };
            bytes += entry.size;
            let Onward { name, alarm, post, frees_room, .. } = onward;
            let payload = self.stored_payload(&entry.place)?;
            let message = NewMessage { kind: entry.record.kind, name, alarm, payload, ..NewMessage::default() };
            parcels.push(Parcel { seq: entry.place.seq, message, key: Some(entry.record.key), post, frees_room });
        }
        // One actor can be addressed by name and by id. Each way is a queue of its own, and needs its own mark.
        let sender = format!("{binding}/{} to {receiver}", self.header.address);
        // An action waits until all before it has been acknowledged, and all after it waits for the action.
        let first_action = parcels.iter().position(|parcel| matches!(parcel.post, Some(Post::Direct { .. })));
        parcels.truncate(first_action.map_or(usize::MAX, |index| index.max(1)));
        // Only operators call the directory, and a `Wake` over the fleet must not revive all that nobody uses.
        let attended = self.attended().0.filter(|_| binding != DIRECTORY);
        Ok(Shipment { sender, incarnation: self.header.incarnation, parcels, attended })
    }
}

fn would_overtake(entry: &Entry) -> bool {
    let post = entry.record.onward.as_ref().and_then(|onward| onward.post.as_ref());
    entry.place.lane == Lane::Outbox
        && post.is_some_and(Post::overtakes)
        && entry.place.name == entry.place.name.ordinary()
}

fn erases(post: Option<&Post>) -> bool {
    matches!(post, Some(Post::Direct { action: Direction::Erase, .. }))
}

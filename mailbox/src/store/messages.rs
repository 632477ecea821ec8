//! A message's way through the rows: into its queue, to the front, aside, or among the dead letters.

use std::rc::Rc;

use super::{
    Store,
    format::{Entry, Lane, Place, Record, SweepKind, Track},
};
use crate::{Millis, Name, Outcome, Result};

/// Each commit writes it.
const LONGEST_REASON: usize = 400;

/// The front of a queue, as the index knows it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Front {
    pub track: Track,
    /// The time of its turn.
    pub ready: Millis,
    pub place: Place,
}

impl Store {
    /// A message for `time`, behind all that is due already. It is not stored yet.
    pub(crate) fn new_entry(
        &mut self,
        lane: Lane,
        name: Name,
        time: Millis,
        mut record: Record,
        payload: Rc<Vec<u8>>,
    ) -> Entry {
        // One millisecond on, so that a wake which has begun can tell that this was sent after it.
        record.not_before = if record.prompt { self.now } else { time.max(self.now + 1) };
        let due = if lane == Lane::Outbox { 0 } else { time.max(self.latest_time()) };
        if lane == Lane::Outbox {
            self.raise_seq_to_clock();
        }
        Entry::new(Place { lane, name, due, seq: self.new_seq() }, record, payload)
    }

    /// The present, or the time of the last change if the clock has gone back since. All up to it is due.
    pub(crate) fn latest_time(&self) -> Millis {
        self.now.max(self.header.clock)
    }

    /// Stores a new message. An alarm takes the place of the one that waits under its name.
    pub(crate) fn enqueue(&mut self, entry: &mut Entry) -> Result<()> {
        let rivals: &[Lane] = match entry.place.lane {
            Lane::Alarm | Lane::OwnAlarm => &Lane::ALARMS,
            Lane::Series => &[Lane::Series],
            _ => &[],
        };
        for rival in self.live(rivals, &entry.place.name)? {
            match self.claim_of_mut(rival.place.seq) {
                Some(claim) => claim.replaced = true,
                None => self.settle(&rival, Outcome::Replaced)?,
            }
        }
        // This also gives the queue's front its turn, if a rival had that.
        self.insert(entry, false)?;
        self.note_place(entry, true)?;
        if Lane::EVENTS.contains(&entry.place.lane) { self.ring(&entry.place.name, !entry.record.own) } else { Ok(()) }
    }

    /// Stores a message anew, with a new sequence number. Its old queue is owed a `promote`.
    pub(super) fn move_to(&mut self, entry: &Entry, lane: Lane, name: Name, due: Millis) -> Result<Entry> {
        let payload = self.payload(entry)?;
        self.delete(entry)?;
        let mut moved = Entry::new(Place { lane, name, due, seq: self.new_seq() }, entry.record.clone(), payload);
        self.insert(&mut moved, false)?;
        self.note_place(&moved, false).map(|()| moved)
    }

    /// Stores a series' next run, which replaces nothing.
    pub(crate) fn append(&mut self, mut entry: Entry) -> Result<()> {
        self.insert(&mut entry, false)
    }

    /// Whether a message that is not stored yet would be the front of its queue.
    pub(crate) fn would_be_front(&self, entry: &Entry) -> Result<bool> {
        Ok(self.front(&entry.place)?.is_none_or(|front| front.place.due > entry.place.due))
    }

    /// The alarms or series under a name that were not cancelled: at most one that runs and one that waits.
    pub(crate) fn live(&self, lanes: &[Lane], name: &Name) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for lane in lanes {
            // Each unfinished sweep may have left one more behind.
            entries.extend(self.page(*lane, Some(name), None, 2 + self.header.sweeps.len() as u64)?);
        }
        entries.retain(|entry| !self.is_cancelled(entry));
        Ok(entries)
    }

    /// The messages and steps that are stored, and the bytes of their payloads and results.
    pub(crate) fn usage(&self) -> (u64, u64) {
        (self.header.messages() + self.header.journals.rows, self.header.bytes + self.header.journals.bytes)
    }

    /// The fronts on a track that neither run nor are cancelled, by time, up to the first that `is_last`.
    ///
    /// `others` is the most that may come before that one.
    pub(crate) fn fronts_until(
        &self,
        track: Track,
        others: usize,
        is_last: &dyn Fn(&Front) -> bool,
    ) -> Result<Vec<Front>> {
        // A name that is being cancelled may show two fronts: the one that it had, and one that is not due yet.
        let wanted = 2 * self.header.sweeps.len() + others + 1;
        let mut found = Vec::new();
        for after in self.front_windows() {
            for (ready, place) in self.idle_fronts(track, after, wanted)? {
                if !self.is_doomed(&place) {
                    found.push(Front { track, ready, place });
                    if found.last().is_some_and(is_last) {
                        return Ok(found);
                    }
                }
            }
        }
        Ok(found)
    }

    /// Writes a front's changed record, and gives it the turn that follows from it.
    pub(crate) fn requeue(&mut self, entry: &mut Entry) -> Result<()> {
        self.release(entry);
        self.rewrite(entry, Some(self.turn_of(entry)))
    }

    /// Puts a front's turn off, and changes nothing else.
    pub(crate) fn defer(&mut self, entry: &mut Entry, until: Millis) -> Result<()> {
        self.set_turn(entry, Some((Track::Wake, until)))
    }

    /// Sets a front aside. It keeps its place, its counts and its payload.
    pub(crate) fn park(&mut self, entry: &mut Entry, reason: &str) -> Result<()> {
        self.release(entry);
        // Only a replay shows whether a run can be read. If each try counted, they would never grow further apart.
        match entry.record.run.as_mut().map(|run| std::mem::replace(&mut run.was_parked, true)) {
            Some(true) => {}
            _ => self.header.parked_since = self.now,
        }
        let reason = format!("the message {:?} waits for a deploy: {reason}", entry.record.kind);
        self.header.parked_reason = reason[..reason.floor_char_boundary(LONGEST_REASON)].into();
        let turn = Some((Track::Parked, self.now));
        self.is_rechecking_a_run = false;
        if entry.record.run.is_some() { self.rewrite(entry, turn) } else { self.set_turn(entry, turn) }
    }

    pub(crate) fn unpark(&mut self, entry: &mut Entry) -> Result<()> {
        self.is_rechecking_a_run |= entry.record.run.is_some();
        self.set_turn(entry, Some(self.turn_of(entry)))
    }

    /// Up to `limit` parked messages, after the one given.
    pub(crate) fn parked(&self, after: Option<&Entry>, limit: u64) -> Result<Vec<Entry>> {
        let fronts = self.fronts(Track::Parked, after.map(|entry| (entry.ready(), entry.place.seq)), limit)?;
        fronts.iter().filter_map(|(_, place)| self.entry(place).transpose()).collect()
    }

    /// Why the latest message to be parked could not be read, while any is parked.
    pub fn parked_reason(&self) -> Option<&str> {
        Some(&*self.header.parked_reason).filter(|reason| !reason.is_empty())
    }

    /// When a message was last parked.
    pub(crate) fn parked_since(&self) -> Millis {
        self.header.parked_since
    }

    /// Brings an entry that was kept in memory up to date.
    pub(crate) fn refresh(&self, entry: &mut Entry) -> Result<()> {
        // Only a series' row can change while it runs.
        if entry.place.lane == Lane::Series
            && let Some(redeclared) = self.entry(&entry.place)?
        {
            *entry = redeclared;
        }
        Ok(())
    }

    /// Turns a message into a dead letter.
    pub(crate) fn bury(&mut self, entry: &Entry, outcome: &Outcome) -> Result<()> {
        // A series' dead letter is told by its time of 0, so that the next one can find and replace it.
        let owes_undos = entry.record.run.as_ref().is_some_and(|run| run.owes_undos());
        let due = if entry.record.series.is_some() && !owes_undos { 0 } else { self.now.max(1) };
        if due == 0
            && let Some(previous) = self.page(Lane::Dead, Some(&entry.place.name), None, 1)?.first()
            && previous.place.due == 0
        {
            self.catch_up([previous.clone()], SweepKind::Discard)?;
            if self.entry(&previous.place)?.is_some_and(|previous| !previous.is_damaged()) {
                self.delete(previous)?;
                self.forget_run(previous)?;
            }
        }
        let mut dead = entry.clone();
        // It stays an undo, but its run goes on without it. So it names a place that is empty from now on.
        dead.record.undoes = dead.record.undoes.map(|_| Box::new(entry.place.clone()));
        dead.record.batch = None;
        self.move_to(&dead, Lane::Dead, entry.place.name.clone(), due)?;
        self.pass_on(entry, outcome)
    }
}

//! Changes to any number of rows. Each takes effect at once, and its rows are worked through in portions.

use serde::{Deserialize, Serialize};

use crate::{Entry, Lane, Mailbox, Name, Place, Record, Result, receipt::discarded, verdict::Tally};

/// Rows that a sweep handles in the commit that begins it, and then in each wake.
const FIRST_PORTION: u64 = 100;
const PORTION: u64 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Work {
    Discard,
    Redrive,
    RunNow,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sweep {
    work: Work,
    /// The lanes that are left, the current one first.
    lanes: Vec<Lane>,
    name: Option<Name>,
    /// Rows from this sequence number on came after the sweep began.
    before: u64,
    after: Option<Place>,
}

impl Sweep {
    fn discards(&self, place: &Place) -> bool {
        self.work == Work::Discard
            && place.seq < self.before
            && self.lanes.contains(&place.lane)
            && self.name.as_ref().is_none_or(|name| *name == place.name)
    }

    fn cancels(&self) -> bool {
        self.work == Work::Discard && self.lanes.iter().any(|lane| Lane::PENDING.contains(lane))
    }
}

impl Mailbox {
    /// Removes what is pending under a name, and voids its running attempt.
    pub fn cancel(&mut self, name: &Name) -> Result<()> {
        self.sweep(Work::Discard, &Lane::PENDING, Some(name)).map(drop)
    }

    pub fn is_sweeping(&self) -> bool {
        !self.header.sweeps.is_empty() || self.is_purging_results()
    }

    /// Does one wake's share of the sweeps.
    pub fn sweep_on(&mut self) -> Result<()> {
        let mut budget = PORTION;
        while budget > 0 && !self.header.sweeps.is_empty() {
            self.advance(0, &mut budget)?;
        }
        if self.is_purging_results() { self.expire(budget) } else { Ok(()) }
    }

    /// Whether a row only waits to be deleted.
    pub(crate) fn is_doomed(&self, place: &Place) -> bool {
        self.header.sweeps.iter().any(|sweep| sweep.discards(place))
    }

    /// A name delivers nothing until its cancelled rows are gone, so none of them can reach the front and run.
    pub(crate) fn is_being_cancelled(&self, name: &Name) -> bool {
        self.header.sweeps.iter().any(|sweep| sweep.cancels() && sweep.name.as_ref() == Some(name))
    }

    /// The same for all names at once, after a reset or a destroy.
    pub fn is_being_emptied(&self) -> bool {
        self.header.sweeps.iter().any(|sweep| sweep.cancels() && sweep.name.is_none())
    }

    /// Begins a sweep, and returns how many rows it changed at once.
    pub(crate) fn sweep(&mut self, work: Work, lanes: &[Lane], name: Option<&Name>) -> Result<u64> {
        let sweep =
            Sweep { work, lanes: lanes.to_vec(), name: name.cloned(), before: self.header.next_seq, after: None };
        let running: Vec<_> =
            self.claims().iter().map(|claim| claim.place.clone()).filter(|p| sweep.discards(p)).collect();
        self.header.sweeps.push(sweep);
        let mut changed = 0;
        for place in running {
            if let Some(entry) = self.entry(&place)? {
                changed += u64::from(self.work_on(work, entry)?);
            }
        }
        Ok(changed + self.advance(self.header.sweeps.len() - 1, &mut { FIRST_PORTION })?)
    }

    /// Does the work on one row. Returns false where it does not apply.
    pub(crate) fn work_on(&mut self, work: Work, entry: Entry) -> Result<bool> {
        let is_running = self.claim_of(entry.place.seq).is_some();
        match work {
            Work::Discard => {
                self.settle(&entry, discarded(&entry))?;
                let is_promoted_later = entry.place.lane != Lane::Outbox && self.is_being_cancelled(&entry.place.name);
                if (is_running || entry.turn.is_some()) && !is_promoted_later {
                    self.promote(&entry.place)?;
                }
                Ok(true)
            }
            _ if is_running || self.is_doomed(&entry.place) => Ok(false),
            Work::Redrive => self.redrive(entry),
            Work::RunNow => self.run_now(entry),
        }
    }

    pub(crate) fn is_redrivable(&self, entry: &Entry) -> bool {
        // A dead letter without a failure has a record that cannot be read, which a redrive would overwrite.
        entry.place.lane == Lane::Dead
            && entry.record.failure.is_some()
            && !(entry.record.own && entry.place.seq < self.header.reset_seq)
    }

    fn advance(&mut self, index: usize, budget: &mut u64) -> Result<u64> {
        let mut sweep = self.header.sweeps[index].clone();
        let mut changed = 0;
        while let Some(&lane) = sweep.lanes.first() {
            if *budget == 0 {
                self.header.sweeps[index] = sweep;
                return Ok(changed);
            }
            let page = self.page(lane, sweep.name.as_ref(), sweep.after.as_ref(), *budget)?;
            *budget -= page.len() as u64;
            sweep.after = page.last().filter(|_| *budget == 0).map(|entry| entry.place.clone());
            for listed in page.iter().filter(|entry| entry.place.seq < sweep.before) {
                // Work on the rows before it may have made this one a front.
                if let Some(entry) = self.entry(&listed.place)? {
                    changed += u64::from(self.work_on(sweep.work, entry)?);
                }
            }
            if sweep.after.is_none() {
                sweep.lanes.remove(0);
            }
        }
        self.header.sweeps.remove(index);
        if let Some(name) = sweep.name {
            self.promote(&Place { lane: Lane::Operation, name, due: 0, seq: 0 })?;
        }
        Ok(changed)
    }

    /// A dead letter comes back as an operation with new budgets, so that it replaces no later alarm or series.
    fn redrive(&mut self, entry: Entry) -> Result<bool> {
        if !self.is_redrivable(&entry) {
            return Ok(false);
        }
        let lane = match &entry.record {
            Record { onward: Some(_), .. } => Lane::Outbox,
            Record { own: true, .. } => Lane::OwnOperation,
            _ => Lane::Operation,
        };
        let Tally { attempts, outcomes, .. } = entry.record.tally;
        let tally = Tally { attempts, outcomes, ..Tally::default() };
        self.relocate(&entry, lane, Record { tally, series: None, ..entry.record.clone() })?;
        if lane != Lane::Outbox {
            self.inhabit();
        }
        Ok(true)
    }

    fn run_now(&mut self, mut entry: Entry) -> Result<bool> {
        if entry.place.lane == Lane::Dead || entry.record.not_before <= self.now + 1 {
            return Ok(false);
        }
        if entry.place.due > self.now.max(self.header.clock) {
            self.relocate(&entry, entry.place.lane, entry.record.clone())?;
        } else {
            entry.record.not_before = self.now + 1;
            let turn = entry.turn.map(|_| self.turn_of(&entry));
            self.rewrite(&mut entry, turn)?;
        }
        Ok(true)
    }

    /// Moves a message to the end of what is due now.
    fn relocate(&mut self, entry: &Entry, lane: Lane, record: Record) -> Result<()> {
        let payload = self.payload(&entry.place)?;
        self.delete(entry)?;
        let mut moved = self.place(lane, entry.place.name.clone(), self.now, record);
        self.insert(&mut moved, &payload, false)?;
        self.note_place(&moved, false)?;
        self.promote(&moved.place)
    }
}

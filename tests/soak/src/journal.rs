//! A world's notes in order, each with its time, and between them the faults that have struck.

use std::{
    cell::{Cell, RefCell},
    fmt::Debug,
    rc::{Rc, Weak},
    time::Duration,
};

use worker_actor::testing::{Clock, Fault, Sim};

use crate::Verdict;

/// The faults that can cut code off.
const CUTTING: [Fault; 5] = [Fault::Crash, Fault::LostCommit, Fault::StorageError, Fault::FullDisk, Fault::Panic];
pub const STEP: Duration = Duration::from_secs(10);

pub struct Journal<Note> {
    sim: Weak<Sim>,
    clock: Clock,
    /// How often each of the cutting faults has been noted.
    struck: [Cell<u64>; CUTTING.len()],
    /// Whether notes go to the simulator's trace too.
    is_traced: bool,
    notes: RefCell<Vec<(u64, Note)>>,
}

impl<Note: Debug + From<Fault>> Journal<Note> {
    pub fn new(sim: &Rc<Sim>, is_traced: bool) -> Self {
        let (struck, notes) = Default::default();
        Self { sim: Rc::downgrade(sim), clock: sim.clock(), struck, is_traced, notes }
    }

    /// Returns the note's place.
    pub fn note(&self, note: Note) -> usize {
        self.note_faults();
        self.append(note)
    }

    /// Notes the faults that have struck since the last note.
    pub fn note_faults(&self) {
        let Some(sim) = self.sim.upgrade() else { return };
        for (fault, noted) in CUTTING.into_iter().zip(&self.struck) {
            let count = sim.injected(fault);
            (noted.replace(count)..count).for_each(|_| _ = self.append(fault.into()));
        }
    }

    /// Whether a note of the second kind follows one of the first within so many milliseconds.
    pub fn has_pair(&self, [first, second]: [fn(&Note) -> bool; 2], within: u64) -> bool {
        let notes = self.notes.borrow();
        let is_followed = |place: usize| {
            notes[place..].iter().take_while(|(time, _)| *time <= notes[place].0 + within).any(|(_, note)| second(note))
        };
        (0..notes.len()).any(|place| first(&notes[place].1) && is_followed(place))
    }

    fn append(&self, note: Note) -> usize {
        let place = self.size();
        if self.is_traced {
            self.clock.note(format_args!("    [{place}] {note:?}"));
        }
        self.notes.borrow_mut().push((self.clock.now().as_millis(), note));
        place
    }

    pub fn size(&self) -> usize {
        self.notes.borrow().len()
    }

    pub fn take(&self) -> Vec<(u64, Note)> {
        self.notes.take()
    }

    /// Lets time pass, and fails as soon as the actors' `wakes` far outnumber the notes.
    pub fn advance(&self, sim: &Sim, mut duration: Duration, wakes: impl Fn() -> u64) -> Verdict {
        loop {
            // Short steps, so that a spinning alarm is found before it has cost much.
            let (step, wakes_before, notes_before) = (duration.min(STEP), wakes(), self.size());
            sim.advance(step);
            self.note_faults();
            require!(wakes() - wakes_before <= 100 + 3 * (self.size() - notes_before) as u64, "A6: the alarm spins");
            duration -= step;
            if duration.is_zero() {
                return Ok(());
            }
        }
    }
}

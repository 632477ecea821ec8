//! The journal as calls and commits, and what can be known of their order.

use std::ops::Range;

use worker_actor::{ErrorKind, testing::Fault};

use crate::adoption::{
    journal::{Code, Evidence, Note, Place},
    plan::Act,
};

pub struct Call {
    pub act: Act,
    /// From the call to its answer. It has its effect in between, or never.
    pub span: Range<Place>,
    pub result: Result<Option<bool>, ErrorKind>,
}

pub struct Commit {
    pub place: Place,
    pub time: u64,
    pub code: Code,
    pub is_adopted: bool,
}

pub struct History<'a> {
    notes: &'a [(u64, Note)],
    pub calls: Vec<Call>,
    pub commits: Vec<Commit>,
}

impl<'a> History<'a> {
    pub fn of(Evidence { notes, commits, .. }: &'a Evidence) -> Self {
        let calls = notes.iter().enumerate().filter_map(|(answer, (_, note))| {
            let &Note::Answered { call, result } = note else { return None };
            let Note::Calling(act) = notes[call].1 else { unreachable!("an answer names its call") };
            Some(Call { act, span: call..answer, result })
        });
        let commits = commits.iter().map(|&place| match notes[place] {
            (time, Note::Ran { code, is_adopted }) => Commit { place, time, code, is_adopted },
            _ => unreachable!("the witness hears only of code that ran"),
        });
        Self { notes, calls: calls.collect(), commits: commits.collect() }
    }

    /// Whether one of these acts can have had its effect within the span.
    pub fn may_have(&self, acts: &[Act], span: Range<Place>) -> bool {
        self.calls.iter().any(|it| acts.contains(&it.act) && it.span.start < span.end && span.start < it.span.end)
    }

    /// Whether one of these acts is certain to have had its effect before that place.
    pub fn has_done(&self, acts: &[Act], place: Place) -> bool {
        self.calls.iter().any(|it| acts.contains(&it.act) && it.result.is_ok() && it.span.end < place)
    }

    pub fn has_note(&self, span: Range<Place>, is_such: impl Fn(&Note) -> bool) -> bool {
        self.notes[span].iter().any(|(_, note)| is_such(note))
    }

    /// The faults before that place. The order of those with no other note between them is not known.
    pub fn bursts_of_faults(&self, place: Place) -> Vec<Vec<Fault>> {
        let fault = |(_, note): &(u64, Note)| if let Note::Struck(fault) = note { Some(*fault) } else { None };
        let bursts = self.notes[..place].split(|note| fault(note).is_none());
        bursts.map(|burst| burst.iter().filter_map(fault).collect()).collect()
    }

    pub fn adoption(&self) -> Option<Place> {
        self.commits.iter().find(|commit| commit.code == Code::Adopt).map(|commit| commit.place)
    }

    /// The survey that ends the round of that place.
    pub fn end_of_round(&self, place: Place) -> Place {
        (place..).find(|end| matches!(self.notes[*end].1, Note::Surveyed { .. })).expect("a survey comes last")
    }
}

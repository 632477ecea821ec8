//! A run's journal in memory: which names it has used, and where their results are.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use crate::{
    ErrorKind, Failure, Mail, Millis, Name, NewMessage, Policy, StepKind, StepRecord, StepRow, StepState, When, codec,
};

/// What a run's code asks for under a name.
pub enum Wanted {
    Step(Rc<Policy>),
    Sleep(When),
    /// The topic's key is the run's own unless one is given.
    Receive {
        kind: String,
        key: Option<String>,
        within: Option<Millis>,
    },
    Ask {
        mail: Mail,
        within: Millis,
    },
    Undo(NewMessage),
    UndoTo(Mail),
}

/// Its size does not depend on those of the names or the results.
#[derive(Default)]
pub struct Journal {
    /// By the hash of the name.
    pub(super) known: BTreeMap<u128, Known>,
    pub(super) next_index: u32,
    pub(super) next_order: u32,
    /// The order after that of the last result that the run has had.
    pub(super) had: u32,
    /// What `had` was when the run last asked for something, or the order of an older error that it has had since.
    pub(super) uncaught_from: u32,
    /// What the store has the run listening for.
    pub(super) topics: BTreeSet<Name>,
}

pub(super) enum Known {
    /// Without its value if that is large, or is an error.
    Done {
        index: u32,
        kind: StepKind,
        order: u32,
        at: Millis,
        value: Option<Box<[u8]>>,
    },
    Unfinished {
        index: u32,
    },
    /// The run's code has come to it.
    Used,
}

/// Something that a run's code has asked for, and has not had yet.
pub struct Step {
    pub(super) name: String,
    pub(super) hash: u128,
    pub(super) wanted: Wanted,
    /// Set once it has a row.
    pub(super) index: Option<u32>,
    pub(super) record: StepRecord,
    /// Its result, where that saves a read.
    pub(super) value: Option<Vec<u8>>,
    /// False until the replay is over and the step has been set going.
    pub(super) has_begun: bool,
}

pub struct StepResult {
    pub name: String,
    pub order: u32,
    pub at: Millis,
    /// A sleep, and a wait that no event has ended, have no bytes.
    pub value: Result<Vec<u8>, (ErrorKind, Option<Failure>)>,
}

impl Journal {
    pub fn names(&self) -> usize {
        self.known.len()
    }

    pub(super) fn learn(&mut self, row: StepRow) {
        let StepRow { index, record: StepRecord { kind, state, order, at, error, .. }, .. } = row;
        let value = row.value.filter(|_| error.is_none()).map(Vec::into_boxed_slice);
        let known = if state == StepState::Done {
            Known::Done { index, kind, order, at, value }
        } else {
            Known::Unfinished { index }
        };
        self.known.insert(hash(&row.name), known);
        self.next_order = self.next_order.max(order.saturating_add(1));
    }
}

pub(super) fn hash(name: &str) -> u128 {
    codec::digest(name, &[])
}

impl Wanted {
    pub(super) fn kind(&self) -> StepKind {
        match self {
            Self::Step(_) => StepKind::Step,
            Self::Sleep(_) => StepKind::Sleep,
            Self::Receive { .. } => StepKind::Receive,
            Self::Ask { .. } => StepKind::Ask,
            Self::Undo(_) | Self::UndoTo(_) => StepKind::Undo,
        }
    }
}

impl Step {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn index(&self) -> Option<u32> {
        self.index
    }

    /// What it is listed as while an attempt of it runs.
    pub fn running_row(&self) -> StepRow {
        let record = StepRecord { state: StepState::Running, ..self.record.clone() };
        StepRow { index: self.index.unwrap_or(u32::MAX), name: self.name.clone(), record, size: 0, value: None }
    }

    /// The topic of the event that it waits for.
    pub fn topic(&self) -> Option<&Name> {
        self.record.target.as_ref().filter(|_| self.record.kind == StepKind::Receive).map(|target| &target.name)
    }
}

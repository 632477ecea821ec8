//! The journal, sorted by run, by job and by node.

use std::collections::BTreeMap;

use worker_actor::{Directive, Failure, Next, testing::Fault};

use crate::{
    journal::{Evidence, Note, Receipt, Role, RunId},
    plan::{Effect, End, JobId, Order, Plan},
};

/// A place in the journal, and a place among the effects or messages of that one note.
pub type Moment = (usize, usize);
pub const NEVER: Moment = (usize::MAX, 0);

/// Something took effect between these two moments, or perhaps not at all if the second is `NEVER`.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub from: Moment,
    pub until: Moment,
}

impl Window {
    fn at(moment: Moment) -> Self {
        Self { from: moment, until: moment }
    }

    pub fn is_before(&self, other: &Self) -> bool {
        self.until < other.from
    }
}

pub struct Run<'a> {
    pub id: RunId,
    pub node: usize,
    pub instance: u64,
    pub role: &'a Role,
    pub began: u64,
    /// The event that started it was not lost.
    pub is_real: bool,
    pub end: Option<End>,
    pub was_aborted: bool,
    pub was_refused: bool,
    pub saw: Option<Option<RunId>>,
    pub waited: u64,
    pub gone: usize,
    /// The place of its durable commit.
    pub commit: Option<usize>,
    pub effects: &'a [Effect],
}

impl Run<'_> {
    /// The job and the idempotency key, unless this is `started`.
    pub fn occurrence(&self) -> Option<(JobId, &str)> {
        match self.role {
            Role::Handler { job, key, .. } | Role::Failed { job, key, .. } => Some((*job, key)),
            Role::Started(_) => None,
        }
    }

    pub fn is_handler(&self) -> bool {
        matches!(self.role, Role::Handler { .. })
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Role::Failed { failure, .. } = self.role { Some(failure) } else { None }
    }

    /// The directive that applied with this run's commit.
    pub fn directive(&self) -> Option<Directive> {
        if let Next::GiveUp(directive) = self.failure()?.next() { self.commit.map(|_| directive) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Client { with_id: bool },
    Own,
    Node(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Sending {
    pub origin: Origin,
    /// When the receiver accepted it.
    pub window: Window,
    /// Whether it has to end in one of the four ways.
    pub is_owed: bool,
    /// The job that sends it committed twice, as one may after a destroy.
    pub is_repeated: bool,
}

/// An operator's order, or a handler's effect of the same meaning.
pub struct Change {
    pub node: usize,
    pub order: Order,
    pub window: Window,
}

pub struct History<'a> {
    pub plan: &'a Plan,
    pub evidence: &'a Evidence,
    pub runs: BTreeMap<RunId, Run<'a>>,
    /// By job: its handler's runs and its `failed` hook's.
    runs_of: Vec<Vec<RunId>>,
    /// By job, unless it was certainly never sent.
    pub sendings: Vec<Option<Sending>>,
    pub changes: Vec<Change>,
}

impl<'a> History<'a> {
    pub fn new(plan: &'a Plan, evidence: &'a Evidence) -> Self {
        let (runs_of, sendings) = (vec![Vec::new(); plan.jobs.len()], vec![None; plan.jobs.len()]);
        let mut history = Self { plan, evidence, runs: BTreeMap::new(), runs_of, sendings, changes: Vec::new() };
        for (place, (time, note)) in evidence.notes.iter().enumerate() {
            history.read(place, *time, note);
        }
        history
    }

    pub fn time(&self, place: usize) -> u64 {
        self.evidence.notes.get(place).map_or(u64::MAX / 2, |(time, _)| *time)
    }

    /// A start that is made durable first is polled a little later, so one in the same millisecond may have come before.
    pub fn starts_after(&self, run: &Run<'_>, place: usize) -> bool {
        run.began > self.time(place)
    }

    /// Whether a run certainly belongs to an accepted message, and not to a call that storage then refused.
    pub fn is_attempt(&self, run: &Run<'_>) -> bool {
        let may_refuse =
            self.plan.faults.iter().any(|(fault, _)| matches!(fault, Fault::StorageError | Fault::FullDisk));
        let was_voided = run.was_aborted || run.end.is_none();
        run.is_real
            && !(may_refuse && was_voided && matches!(run.role, Role::Handler { attempt: 1, in_wake: false, .. }))
    }

    pub fn runs_of(&self, job: JobId) -> impl Iterator<Item = &Run<'a>> {
        self.runs_of[job].iter().map(|run| &self.runs[run])
    }

    pub fn handlers_of(&self, job: JobId) -> impl Iterator<Item = &Run<'a>> {
        self.runs_of(job).filter(|run| run.is_handler())
    }

    pub fn runs_on(&self, node: usize) -> impl Iterator<Item = &Run<'a>> {
        self.runs.values().filter(move |run| run.node == node)
    }

    pub fn sent(&self) -> impl Iterator<Item = (JobId, &Sending)> {
        self.sendings.iter().enumerate().filter_map(|(job, sending)| Some((job, sending.as_ref()?)))
    }

    /// The windows of all changes of this kind on a node.
    pub fn windows(&self, node: usize, order: Order) -> impl Iterator<Item = &Window> {
        self.changes
            .iter()
            .filter(move |change| (change.node, change.order) == (node, order))
            .map(|change| &change.window)
    }

    /// A destroy forgets ids and senders, so a message that is sent again after one is a new message.
    pub fn may_repeat(&self, job: JobId) -> bool {
        self.sendings[job].is_some_and(|sending| {
            sending.is_repeated
                || matches!(sending.origin, Origin::Client { with_id: true } | Origin::Node(_))
                    && self
                        .windows(self.plan.jobs[job].node, Order::Destroy)
                        .any(|destroy| !destroy.is_before(&sending.window))
        })
    }

    pub fn share_a_name(&self, one: JobId, other: JobId) -> bool {
        let (one, other) = (&self.plan.jobs[one], &self.plan.jobs[other]);
        (one.node, one.name) == (other.node, other.name)
    }

    fn run(&mut self, run: RunId) -> &mut Run<'a> {
        self.runs.get_mut(&run).expect("a run begins before it does anything")
    }

    fn read(&mut self, place: usize, time: u64, note: &'a Note) {
        match *note {
            Note::Began { node, instance, ref role } => {
                let run = Run {
                    id: place,
                    node,
                    instance,
                    role,
                    began: time,
                    is_real: matches!(role, Role::Failed { .. }),
                    end: None,
                    was_aborted: false,
                    was_refused: false,
                    saw: None,
                    waited: 0,
                    gone: usize::MAX,
                    commit: None,
                    effects: &[],
                };
                run.occurrence().into_iter().for_each(|(job, _)| self.runs_of[job].push(place));
                self.runs.insert(place, run);
            }
            Note::Resumed(run) => self.run(run).is_real = true,
            Note::Wrote { run, saw, waited } => (self.run(run).saw, self.run(run).waited) = (Some(saw), waited),
            Note::Ended { run, end, aborted } => (self.run(run).end, self.run(run).was_aborted) = (Some(end), aborted),
            Note::Gone(run) => self.run(run).gone = place,
            Note::Refused(run) => self.run(run).was_refused = true,
            Note::Committing { run, ref effects } if self.evidence.durable.contains(&run) => {
                let run = self.run(run);
                (run.commit, run.is_real, run.effects) = (Some(place), true, effects);
                let node = run.node;
                for (index, effect) in effects.iter().enumerate() {
                    self.read_effect(node, *effect, Window::at((place, index)));
                }
            }
            Note::Sent { call, ref jobs, with_id, ref receipt } => {
                let is_owed = match receipt {
                    Receipt::Refused | Receipt::Conflict => return,
                    receipt => *receipt != Receipt::Unknown,
                };
                for (index, job) in jobs.iter().enumerate() {
                    let window = Window { from: (call, index), until: if is_owed { (place, index) } else { NEVER } };
                    let origin = Origin::Client { with_id };
                    self.sendings[*job].get_or_insert(Sending { origin, window, is_owed, is_repeated: false });
                }
            }
            Note::Operated { call, node, order, is_certain } => {
                let window = Window { from: (call, 0), until: if is_certain { (place, 0) } else { NEVER } };
                self.changes.push(Change { node, order, window });
            }
            Note::Committing { .. } | Note::Queried { .. } | Note::Calling => {}
        }
    }

    fn read_effect(&mut self, node: usize, effect: Effect, window: Window) {
        let order = match effect {
            Effect::Send(job) => return self.send(job, Origin::Own, window),
            Effect::SendTo(job) => return self.send(job, Origin::Node(node), Window { until: NEVER, ..window }),
            Effect::Cancel(name) => Order::Cancel(name),
            Effect::Reset => Order::Reset,
            Effect::Destroy => Order::Destroy,
        };
        self.changes.push(Change { node, order, window });
    }

    fn send(&mut self, job: JobId, origin: Origin, window: Window) {
        let first = self.sendings[job].map(|first| Sending { is_repeated: true, ..first });
        self.sendings[job] = first.or(Some(Sending { origin, window, is_owed: true, is_repeated: false }));
    }
}

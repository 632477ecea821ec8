//! The journal, sorted by runs, leaves and attempts.

use std::collections::BTreeMap;

use super::troubles::DESTROYS;
use crate::workflows::{
    journal::{Evidence, Note, Place, Value},
    plan::{Bug, Code, Effect, End, JobId, Leaf, LeafId, Order, Plan},
};

/// A call that was given up may arrive so much later.
const SLOWEST_CALL: u64 = 60_000;

pub struct History<'a> {
    pub plan: &'a Plan,
    pub evidence: &'a Evidence,
    /// By their first passes. A run that begins afresh is another run.
    pub runs: Vec<Run>,
    pub attempts: BTreeMap<Place, Attempt<'a>>,
    /// What operators and steps have ordered.
    pub orders: Vec<Ordered>,
    /// The jobs and events that were sent, or may have been, by their origins. Asks are not among them.
    pub sendings: BTreeMap<Place, Sending>,
    /// The run and the leaf of each `Opened` and `Declared`.
    pub leaf_at: BTreeMap<Place, (usize, LeafId)>,
    pub run_of_pass: BTreeMap<Place, usize>,
}

pub struct Run {
    pub index: usize,
    pub job: JobId,
    pub node: usize,
    pub key: u8,
    pub origin: Place,
    pub began: u64,
    pub passes: Vec<Pass>,
    pub calls: BTreeMap<LeafId, Call>,
    /// Its undos as they were declared, in any pass.
    pub declared: Vec<(Place, LeafId)>,
    /// Where its code was last seen to move on.
    pub last: Place,
    /// Whether a crash has left any trace of it.
    pub is_durable: bool,
}

/// Without what a crash has erased.
pub struct Pass {
    pub id: Place,
    pub version: u32,
    pub code: Code,
    pub returned: Vec<(LeafId, Place)>,
    pub open: BTreeMap<LeafId, Place>,
    pub broke: Vec<(Place, Bug)>,
    pub finished: Option<(Place, bool)>,
}

/// All that a run has seen of one leaf.
#[derive(Default)]
pub struct Call {
    pub opened: Vec<Place>,
    pub may_stall: bool,
    /// With the flow's time after it.
    pub returned: Vec<(Place, Value, u64)>,
    pub dropped: Vec<Place>,
    pub attempts: Vec<Place>,
}

pub struct Attempt<'a> {
    pub id: Place,
    pub origin: Place,
    pub run: usize,
    pub leaf: LeafId,
    pub node: usize,
    pub key: &'a str,
    pub saw: Option<Option<Place>>,
    /// With whether its signal was aborted.
    pub ended: Option<(Place, End, bool)>,
    pub gone: Place,
    pub commits: Vec<Place>,
}

/// If it has had its effect, that was between two places.
pub struct Ordered {
    pub node: usize,
    pub order: Order,
    pub from: Place,
    pub until: Place,
    pub is_certain: bool,
    /// The run whose step it was.
    pub by: Option<usize>,
}

pub struct Sending {
    pub node: usize,
    pub key: u8,
    /// `None` for an event.
    pub job: Option<JobId>,
    pub is_own: bool,
    pub accepted: Option<Place>,
}

impl Run {
    pub fn first(&self) -> Place {
        self.passes[0].id
    }

    /// Where it has first returned success, or an error.
    pub fn finished(&self, is_ok: bool) -> Option<Place> {
        self.passes.iter().filter_map(|pass| pass.finished).find(|(_, ok)| *ok == is_ok).map(|(place, _)| place)
    }

    pub fn has_changed_code(&self) -> bool {
        self.passes.iter().any(|pass| pass.code != self.passes[0].code || pass.code.is_broken)
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the run [{}] of job {}", self.first(), self.job)
    }
}

impl<'a> History<'a> {
    pub fn new(plan: &'a Plan, evidence: &'a Evidence) -> Self {
        let (runs, attempts, orders, sendings, leaf_at, run_of_pass) = Default::default();
        let mut history = Self { plan, evidence, runs, attempts, orders, sendings, leaf_at, run_of_pass };
        evidence.notes.iter().enumerate().for_each(|(place, (_, note))| history.enter(place, note));
        history
    }

    pub fn end(&self) -> Place {
        self.evidence.notes.len()
    }

    pub fn time(&self, place: Place) -> u64 {
        self.evidence.notes.get(place).map_or(u64::MAX, |(time, _)| *time)
    }

    /// Where the run's code is next run from its beginning, or else the end.
    pub fn next_pass(&self, run: &Run, place: Place) -> Place {
        run.passes.iter().find(|pass| pass.id > place).map_or(self.end(), |pass| pass.id)
    }

    pub fn is_durable(&self, place: Place) -> bool {
        self.evidence.durable.contains(&place)
    }

    /// Each leaf that a run has come to.
    pub fn calls(&self) -> impl Iterator<Item = (&Run, LeafId, &'a Leaf, &Call)> {
        let leaves = &self.plan.leaves;
        self.runs.iter().flat_map(move |run| run.calls.iter().map(move |(id, call)| (run, *id, &leaves[*id], call)))
    }

    pub fn attempts_of<'b>(&'b self, call: &'b Call) -> impl Iterator<Item = &'b Attempt<'a>> + Clone {
        call.attempts.iter().map(|id| &self.attempts[id])
    }

    /// Whether a pass is the first of another run, which has begun in the same millisecond as this one.
    fn is_another_beginning(&self, run: &Run, place: Place) -> bool {
        let was_erased = !run.is_durable;
        // B1: a destroy lets an ask in again.
        let is_a_copy = self.leaf_at.contains_key(&run.origin)
            && self.crashes(run.node, run.first(), place).all(|crash| crash < run.first())
            && self.may_be_ordered(run.node, run.origin, place, DESTROYS);
        self.time(run.first()) == self.time(place) && (was_erased || is_a_copy)
    }

    fn enter(&mut self, place: Place, note: &'a Note) {
        let is_durable = self.is_durable(place);
        match *note {
            Note::Pass { job, origin, began, version, code } => {
                let index = self.runs.iter().rposition(|run| (run.origin, run.began) == (origin, began));
                let index = index.filter(|index| !self.is_another_beginning(&self.runs[*index], place));
                let index = index.unwrap_or_else(|| self.add_run(job, origin, began, place));
                let (returned, open, broke) = Default::default();
                let run = &mut self.runs[index];
                run.passes.push(Pass { id: place, version, code, returned, open, broke, finished: None });
                (run.last, run.is_durable) = (place, run.is_durable || is_durable);
                self.run_of_pass.insert(place, index);
            }
            Note::Opened { pass, leaf, may_stall } => {
                let call = self.add_call(place, pass, leaf);
                call.may_stall = may_stall;
                self.pass(pass).open.insert(leaf, place);
            }
            Note::Declared { pass, leaf } => {
                self.add_call(place, pass, leaf);
                self.runs[self.run_of_pass[&pass]].declared.extend(is_durable.then_some((place, leaf)));
            }
            Note::Returned { opened, ref value, now } if is_durable => {
                let (run, leaf) = self.close(opened);
                run.calls.entry(leaf).or_default().returned.push((place, value.clone(), now));
                run.passes.last_mut().expect("a run has a pass").returned.push((leaf, place));
                run.last = place;
            }
            Note::Dropped { opened } if is_durable => {
                let (run, leaf) = self.close(opened);
                run.calls.entry(leaf).or_default().dropped.push(place);
            }
            Note::Broke { pass, bug } => self.pass(pass).broke.push((place, bug)),
            Note::Finished { pass, is_ok } if is_durable => self.pass(pass).finished = Some((place, is_ok)),
            Note::Began { origin, node, ref key } => {
                let ((run, leaf), gone) = (self.leaf_at[&origin], self.end());
                let (saw, ended, commits) = Default::default();
                self.attempts
                    .insert(place, Attempt { id: place, origin, run, leaf, node, key, saw, ended, gone, commits });
                self.runs[run].calls.entry(leaf).or_default().attempts.push(place);
                if matches!(self.plan.leaves[leaf], Leaf::Step(..)) {
                    self.runs[run].last = place;
                }
            }
            Note::Wrote { attempt, saw } => self.attempt(attempt).saw = Some(saw),
            Note::Ended { attempt, end, aborted } => self.attempt(attempt).ended = Some((place, end, aborted)),
            Note::Gone { attempt } => self.attempt(attempt).gone = place,
            Note::Committing { attempt } if is_durable => self.commit(attempt, place),
            Note::Starting { job } => {
                let (node, key) = (self.plan.jobs[job].node, self.plan.jobs[job].key);
                self.sendings.insert(place, Sending { node, key, job: Some(job), is_own: false, accepted: None });
            }
            Note::Raising { node, key } => {
                self.sendings.insert(place, Sending { node, key, job: None, is_own: false, accepted: None });
            }
            Note::Answered { call, is_certain } => self.answer(call, place, is_certain),
            _ => {}
        }
    }

    fn add_run(&mut self, job: JobId, origin: Place, began: u64, last: Place) -> usize {
        let (index, node, key) = (self.runs.len(), self.plan.jobs[job].node, self.plan.jobs[job].key);
        let (passes, calls, declared) = Default::default();
        self.runs.push(Run { index, job, node, key, origin, began, passes, calls, declared, last, is_durable: false });
        index
    }

    fn add_call(&mut self, place: Place, pass: Place, leaf: LeafId) -> &mut Call {
        let run = self.run_of_pass[&pass];
        self.leaf_at.insert(place, (run, leaf));
        let call = self.runs[run].calls.entry(leaf).or_default();
        call.opened.push(place);
        call
    }

    fn close(&mut self, opened: Place) -> (&mut Run, LeafId) {
        let (run, leaf) = self.leaf_at[&opened];
        let run = &mut self.runs[run];
        run.passes.last_mut().expect("a run has a pass").open.remove(&leaf);
        (run, leaf)
    }

    fn pass(&mut self, id: Place) -> &mut Pass {
        self.runs[self.run_of_pass[&id]].passes.iter_mut().rfind(|pass| pass.id == id).expect("a pass is noted first")
    }

    fn attempt(&mut self, id: Place) -> &mut Attempt<'a> {
        self.attempts.get_mut(&id).expect("an attempt is noted first")
    }

    fn commit(&mut self, id: Place, place: Place) {
        let attempt = self.attempt(id);
        attempt.commits.push(place);
        let (node, leaf, by) = (attempt.node, attempt.leaf, Some(attempt.run));
        let mut send =
            |key, job| _ = self.sendings.insert(id, Sending { node, key, job, is_own: true, accepted: Some(place) });
        let order = match self.plan.leaves[leaf].work().and_then(|work| work.effect) {
            Some(Effect::Start(job)) => return send(self.plan.jobs[job].key, Some(job)),
            Some(Effect::Raise(key)) => return send(key, None),
            Some(Effect::Cancel(key)) => Order::Cancel(Some(key)),
            Some(Effect::Reset) => Order::Reset,
            Some(Effect::Destroy) => Order::Destroy,
            None => return,
        };
        self.orders.push(Ordered { node, order, from: place, until: place, is_certain: true, by });
    }

    fn answer(&mut self, call: Place, place: Place, is_certain: bool) {
        if let Some(sending) = self.sendings.get_mut(&call) {
            sending.accepted = is_certain.then_some(place);
        }
        if let Note::Ordering { node, order } = self.evidence.notes[call].1 {
            let latest = self.time(place) + SLOWEST_CALL;
            let until =
                if is_certain { place } else { self.evidence.notes.partition_point(|(time, _)| *time <= latest) };
            self.orders.push(Ordered { node, order, from: call, until, is_certain, by: None });
        }
    }
}

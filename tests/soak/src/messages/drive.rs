//! Carries a plan out, stops the faults, and waits for the actors to come to rest with no more traffic.

use std::rc::Rc;

use worker_actor::{
    admin::{Condition, Overview, Target},
    prelude::*,
    testing::{Fault, Sim},
};

use crate::messages::{
    audience::Audience,
    caller::{Caller, job_of},
    journal::{Evidence, Note, Receipt, RunId},
    node::{COMMITS, Node, Outside, Plain},
    plan::{Act, End, Order},
};

const STRIDE: Duration = Duration::from_secs(60);
/// No plan has a wait as long as this many strides.
const SILENT_STRIDES: u32 = 20;
const MAX_STRIDES: u32 = 1_000;
const MAX_ROUNDS: u32 = 1_000;
const LONGEST_STORAGE_PAUSE: u64 = 60_000;

pub struct Driver<'a> {
    sim: &'a Sim,
    outside: Rc<Outside>,
    nodes: Vec<Client<Node>>,
    audience: Audience,
    evidence: Evidence,
}

impl<'a> Driver<'a> {
    pub fn new(sim: &'a Sim, outside: Rc<Outside>) -> Self {
        let nodes: Vec<_> = (0..outside.plan.starts.len()).map(|node| sim.actor(node.to_string())).collect();
        for node in &nodes {
            sim.storage(node).sql().execute(&format!("CREATE TABLE {COMMITS} (run INTEGER)"), ()).expect("a new table");
        }
        outside.deploy(sim, false);
        let evidence = Evidence { trace: (sim.now().as_millis(), String::new()), ..Evidence::default() };
        Self { sim, outside, nodes, audience: Audience::default(), evidence }
    }

    /// An error is a violation.
    pub fn run(mut self) -> Result<Evidence, String> {
        let (sim, outside) = (self.sim, self.outside.clone());
        outside.plan.faults.iter().for_each(|(fault, probability)| sim.inject(*fault, *probability));
        let (mut calls, mut is_older) = (Vec::new(), false);
        for (pause, node, act) in &outside.plan.acts {
            self.advance(Duration::from_millis(*pause))?;
            if matches!(act, Act::Crash | Act::Outage(_) | Act::Deploy { .. }) {
                outside.journal.note(Note::Struck { fault: Fault::Crash, node: (*act == Act::Crash).then_some(*node) });
            }
            match *act {
                Act::Watch(linger) => self.audience.admit(sim, *node, linger),
                Act::Speak => self.audience.speak(*node),
                Act::Leave => self.audience.dismiss(&outside.journal, *node),
                Act::Crash => sim.crash(&self.nodes[*node]),
                Act::Wake => sim.wake(&self.nodes[*node]),
                Act::Outage(duration) => sim.outage(Duration::from_millis(duration)),
                Act::Deploy { older } => {
                    if older {
                        outside.journal.note(Note::RolledBack);
                    }
                    outside.deploy(sim, older);
                    is_older = older;
                }
                _ => calls.push(sim.spawn(self.caller(*node).act(act.clone()))),
            }
        }
        self.advance(2 * STRIDE)?;
        outside.plan.faults.iter().for_each(|(fault, _)| sim.inject(*fault, 0.0));
        if is_older {
            outside.journal.note(Note::Struck { fault: Fault::Crash, node: None });
            outside.deploy(sim, false);
        }
        calls.into_iter().for_each(|call| sim.run(call));
        self.come_to_rest()?;
        self.gather().map_err(|error| format!("M6: an inspection failed with no fault: {error}"))
    }

    /// Each has a stub of its own, as each request to a Worker does.
    fn caller(&self, node: usize) -> Caller {
        Caller {
            outside: self.outside.clone(),
            clock: self.sim.clock(),
            client: self.sim.actor(node.to_string()),
            node,
        }
    }

    /// An operator steps in only for what the design leaves to one: a suspension, or a mailbox full of dead letters.
    fn come_to_rest(&mut self) -> Result<(), String> {
        let capacity = self.outside.plan.rules.capacity;
        for round in 0..MAX_ROUNDS {
            self.wait_for_silence()?;
            let alarms: Vec<_> = self.nodes.iter().map(|node| self.sim.storage(node).alarm()).collect();
            let overviews = self.nodes.iter().map(|node| self.sim.run(node.admin().overview()));
            let overviews: Vec<_> = overviews.collect::<Result<_, _>>().map_err(|error| format!("M6: {error}"))?;
            let is_suspended = |overview: &Overview| overview.health.condition == Condition::Suspended;
            let is_full =
                |Overview { counts, .. }: &Overview| counts.pending + counts.outgoing + counts.dead >= capacity;
            let may_block = overviews.iter().any(is_full);
            // A receiver that is still being called is not idle.
            let is_shipping = overviews.iter().any(|overview| overview.counts.outgoing > 0);
            for (node, overview) in overviews.iter().enumerate() {
                let Overview { counts, .. } = overview;
                if (counts.pending > 0 && !is_suspended(overview)) || (counts.outgoing > 0 && !may_block) {
                    return Err(format!("M1: node {node} is stuck, with the alarm {:?}: {overview:?}", alarms[node]));
                }
            }
            // The edge of A6, which strands no accepted work. The inspection has set the alarm again.
            let lacks_an_alarm = |node: usize| alarms[node].is_none() && overviews[node].next_wake.is_some();
            if round == 0 && (0..alarms.len()).any(lacks_an_alarm) && self.may_have_lost_an_alarm() {
                continue;
            }
            for (node, overview) in overviews.iter().enumerate() {
                let health = &overview.health;
                if matches!(health.condition, Condition::Starting | Condition::FailingToStart) || health.until.is_some()
                {
                    return Err(format!("S3: node {node} does not heal: {overview:?}"));
                }
                if !is_shipping && alarms[node].is_some() {
                    return Err(format!("A6: node {node} is idle and has an alarm"));
                }
            }
            if !is_shipping && !overviews.iter().any(is_suspended) {
                return Ok(());
            }
            for (node, overview) in overviews.iter().enumerate() {
                if is_suspended(overview) {
                    self.sim.run(self.caller(node).operate(Order::Resume));
                } else if is_full(overview) {
                    let purged =
                        self.note_dead(node).and_then(|()| self.sim.run(self.nodes[node].admin().purge(Target::All)));
                    purged.map_err(|error| format!("M1: dead letters cannot be purged: {error}"))?;
                }
            }
        }
        Err("M1: the work never ends, even with an operator".into())
    }

    /// Whether a crash has come before a write that storage had refused could be tried again.
    fn may_have_lost_an_alarm(&self) -> bool {
        let is_refusal = |note: &Note| matches!(note, Note::Struck { fault: Fault::StorageError, .. });
        let is_crash = |note: &Note| {
            matches!(
                note,
                Note::Struck { fault: Fault::Crash | Fault::LostCommit, .. } | Note::Ended { end: End::Kill, .. }
            )
        };
        self.outside.journal.has_pair([is_refusal, is_crash], LONGEST_STORAGE_PAUSE)
    }

    fn advance(&self, duration: Duration) -> Result<(), String> {
        let wakes = || self.nodes.iter().map(|node| self.sim.storage(node).wakes()).sum();
        self.outside.journal.advance(self.sim, duration, wakes)
    }

    fn wait_for_silence(&self) -> Result<(), String> {
        let mut silent = 0;
        for _ in 0..MAX_STRIDES {
            let runs = self.outside.handler_runs();
            self.advance(STRIDE)?;
            silent = if self.outside.handler_runs() == runs { silent + 1 } else { 0 };
            if silent == SILENT_STRIDES {
                return Ok(());
            }
        }
        Err("M1: the work never ends".into())
    }

    fn note_dead(&mut self, node: usize) -> Result<(), ClientError> {
        let page = self.sim.run(self.nodes[node].admin().dead(None, 1_000))?;
        let place = self.outside.journal.size();
        self.evidence.dead.extend(page.items.iter().filter_map(job_of).map(|job| (job, place)));
        Ok(())
    }

    fn gather(mut self) -> Result<Evidence, Box<dyn std::error::Error>> {
        self.evidence.trace.1 = self.sim.trace();
        let sim = self.sim;
        for (node, client) in self.nodes.clone().iter().enumerate() {
            self.note_dead(node)?;
            let storage = sim.storage(client);
            self.evidence.durable.extend(storage.sql().query::<RunId>(&format!("SELECT run FROM {COMMITS}"), ())?);
            if sim.run(client.admin().health())?.condition != Condition::Absent {
                self.evidence.states.push((node, sim.state(client)));
            } else if !storage.tables().is_empty() {
                return Err(format!("S5: node {node} does not exist, and has the tables {:?}", storage.tables()).into());
            }
        }
        self.evidence.viewings = self.audience.viewings();
        self.evidence.notes = self.outside.journal.take();
        for (_, note) in &self.evidence.notes {
            if let Note::Sent { jobs, with_id: true, receipt: Receipt::Accepted | Receipt::Replied(_), .. } = note {
                let client = &self.nodes[self.outside.plan.jobs[jobs[0]].node];
                self.evidence.statuses.push((jobs[0], sim.run(client.status::<Plain>(jobs[0].to_string()))?));
            }
        }
        Ok(self.evidence)
    }
}

//! The world of trees: spawns, watches, actions and budgets in rounds, checked against T1 to T8 whenever all is quiet.

mod check;
mod plan;
mod survey;

use std::{rc::Rc, time::Duration};

use ::trees::{Do, Node, Settings, addr};
use worker_actor::{prelude::*, testing::Sim};

pub use self::plan::Plan;
use self::{plan::Act, survey::Survey};
use crate::{Tally, Verdict};

/// Faults go on for this long after a round's last act.
const AFTERMATH: Duration = Duration::from_secs(5);
/// Longer than any backoff, slow call, full disk and budget's window together.
const QUIET: Duration = Duration::from_secs(1_200);
const NEW_ROUND: &str = "a round begins";

pub fn simulate(plan: Plan, sim: &Rc<Sim>, _is_traced: bool, tally: &mut Tally) -> Verdict {
    let (lists_all, capacity) = (plan.lists_all, plan.capacity);
    let budget = plan.wakes.map(|wakes| (20_000, wakes, u64::MAX));
    Settings { paged: true, lists_all, lists_troubled: !lists_all, budget, capacity, ..Settings::default() }.apply();
    sim.register(|| Node);
    let mut before = Survey::take(sim)?;
    for (number, round) in plan.rounds.iter().enumerate() {
        plan.faults.iter().for_each(|(fault, probability)| sim.inject(*fault, *probability));
        let (faults_before, mut calls) = (faults_so_far(&plan, sim), Vec::new());
        sim.clock().note(NEW_ROUND);
        for (pause, name, act) in round {
            sim.advance(Duration::from_millis(*pause));
            calls.push(sim.spawn(perform(sim.actor_at(&addr(name)), act.clone())));
            tally.messages += 1;
        }
        sim.advance(AFTERMATH);
        plan.faults.iter().for_each(|(fault, _)| sim.inject(*fault, 0.0));
        sim.advance(QUIET);
        // A call may fail: the checks compare the actors with each other, and not with the plan.
        calls.into_iter().for_each(|call| drop(sim.run(call)));
        let mut after = Survey::take(sim)?;
        let unarmed: Vec<_> = after.actors.iter().filter(|(_, actor)| actor.lacked_an_alarm).collect();
        for (name, _) in &unarmed {
            require!(may_have_lost_its_alarm(&sim.trace(), name), "A6: {name} has no alarm, after round {number}");
        }
        if !unarmed.is_empty() {
            // The survey has set their alarms again.
            sim.advance(QUIET);
            after = Survey::take(sim)?;
        }
        let had_faults = faults_so_far(&plan, sim) > faults_before;
        let strays = check::round(&plan, round, had_faults, [&before, &after], tally)
            .map_err(|violation| format!("{violation}, after round {number}"))?;
        before = if strays.is_empty() { after } else { erase(sim, &strays)? };
    }
    check::nothing_is_left(&erase(sim, &plan::NAMES).and_then(|_| erase(sim, &plan::NAMES))?)
}

async fn perform(node: Client<Node>, act: Act) -> Result<(), ClientError> {
    match act {
        Act::Send(steps) => node.send(Do(steps)).await.map(drop),
        Act::Suspend => node.admin().suspend().await,
        Act::Resume => node.admin().resume().await,
        Act::Destroy => node.admin().destroy().await,
        Act::Erase => node.admin().erase().await,
    }
}

fn erase(sim: &Sim, names: &[&str]) -> Result<Survey, String> {
    for name in names {
        sim.run(sim.actor_at(&addr(name)).admin().erase()).map_err(|error| error.to_string())?;
    }
    sim.advance(QUIET);
    Survey::take(sim)
}

fn faults_so_far(plan: &Plan, sim: &Sim) -> u64 {
    plan.faults.iter().map(|(fault, _)| sim.injected(*fault)).sum()
}

/// The edge of A6: in this round, the actor has crashed after a storage error.
fn may_have_lost_its_alarm(trace: &str, name: &str) -> bool {
    let round = trace.rsplit(NEW_ROUND).next().unwrap_or_default();
    let after_refusal = round.split_once(&format!("NODE/{name}: fault StorageError"));
    after_refusal.is_some_and(|(_, rest)| rest.contains(&format!("NODE/{name}: crash")))
}

#[test]
fn a6_only_a_crash_after_an_actors_own_storage_error_excuses_its_lost_alarm() {
    let (refusal, crash) = ("NODE/a: fault StorageError", "NODE/a: crash after the commit");
    assert!(may_have_lost_its_alarm(&[NEW_ROUND, refusal, crash].join("\n"), "a"));
    for lines in [[NEW_ROUND, crash, refusal], [refusal, NEW_ROUND, crash], [NEW_ROUND, refusal, "NODE/b: crash"]] {
        assert!(!may_have_lost_its_alarm(&lines.join("\n"), "a"), "{lines:?}");
    }
}

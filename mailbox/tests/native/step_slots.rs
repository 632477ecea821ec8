//! When a run's steps get a slot, and the wakes that a run at work asks for.

use super::{precedence::declaring, world::*};

/// An actor in which the kind `Other` is a workflow.
fn with_workflow(rules: Supervision) -> World {
    declaring(rules, |settings| {
        settings.add_kind("Kind", Ok(policy()), |_| true);
        settings.add_kind("Other", Ok(policy()), |_| true);
        settings.describe_kind(Handling::Workflow { name: "flow", version: 1 }, false, None);
    })
}

fn begin_run(w: &mut World, key: &str) -> Activation {
    w.send(NewMessage { kind: "Other".into(), ..op(&format!("flow:{key}"), 0) });
    let Some(Work::Resume(run)) = w.scheduler.next(Turn::Free).unwrap() else { panic!("the run does not begin") };
    *run
}

fn slot(w: &mut World, run: &mut Activation, others: &[&Slot]) -> Option<Slot> {
    w.scheduler.take_slot(run, others, true).unwrap()
}

#[test]
fn w1_a_second_step_does_not_take_the_last_slot_from_a_message_that_is_due() {
    for (slots, due, gets_slot) in [(2, T + 1, false), (2, T + 2, true), (3, T + 1, true)] {
        let mut w = with_workflow(Supervision::default().concurrency(slots));
        let mut run = begin_run(&mut w, "1");
        w.send(at(due, op("a", 1)));
        let own = slot(w.go_to(T + 1), &mut run, &[]).expect("the run has a slot of its own");
        assert_eq!(slot(&mut w, &mut run, &[&own]).is_some(), gets_slot, "{slots} slots, due at {due}");
    }
}

#[test]
fn w1_after_a_second_a_run_hands_the_last_slot_to_a_message_that_is_due() {
    for (slots, after, keeps_slot) in [(1, 999, true), (1, 1_000, false), (2, 1_000, true)] {
        let mut w = with_workflow(Supervision::default().concurrency(slots));
        let mut run = begin_run(&mut w, "1");
        w.send(op("a", 1));
        assert_eq!(slot(w.go_to(T + after), &mut run, &[]).is_some(), keeps_slot, "{slots} slots, after {after}");
    }
}

#[test]
fn t7_no_step_starts_in_an_actor_that_is_suspended_or_past_its_budget() {
    let mut w = with_workflow(Supervision::default());
    let mut run = begin_run(&mut w, "1");
    w.steer(Command::Suspend);
    assert!(slot(&mut w, &mut run, &[]).is_none());
    w.steer(Command::Resume);
    assert!(slot(&mut w, &mut run, &[]).is_some());

    let mut w = with_workflow(Supervision::default().budget(UsageBudget::per(ms(HOUR)).attempts(1)));
    let mut run = begin_run(&mut w, "1");
    w.call(op("a", 1)).unwrap();
    assert!(slot(&mut w, &mut run, &[]).is_some());
    w.call(op("b", 2)).unwrap();
    assert!(slot(&mut w, &mut run, &[]).is_none() && w.lifecycle().suspension.is_none());
}

#[test]
fn a6_the_actor_wakes_for_the_earliest_wait_among_the_runs_at_work() {
    let mut w = with_workflow(Supervision::default());
    let [mut first, mut second, mut third] = ["1", "2", "3"].map(|key| begin_run(&mut w, key));
    w.scheduler.stay(&mut first, T + 10, false);
    w.scheduler.stay(&mut second, T + 20, false);
    w.scheduler.stay(&mut third, T + 30, false);
    assert_eq!(w.deadline(), due(T + 10, Why::NotDue));
    w.scheduler.stay(&mut first, NEVER, false);
    assert_eq!(w.deadline(), due(T + 20, Why::NotDue));
    w.scheduler.deactivate(second, done([])).unwrap();
    assert_eq!(w.deadline(), due(T + 30, Why::NotDue));
    w.scheduler.deactivate(third, done([])).unwrap();
    assert_eq!(w.deadline(), due(T + 15_000, Why::Watchdog));
}

#[test]
fn f6_a_run_that_has_begun_waits_for_a_deploy_if_its_kind_has_become_a_handler() {
    let mut w = with_workflow(Supervision::default());
    let run = begin_run(&mut w, "1");
    w.scheduler.deactivate(run, Ending::Wait(T + 10, None)).unwrap();
    w.reopen();
    assert_eq!((w.wake_at(T + 10), w.counts().unreadable), (vec![], 1));
    assert!(w.parked_reason().unwrap().contains("this code has no workflow of the kind \"Other\""));
}

//! When a run and its steps may go on: slots, starts and wakes.

use super::*;

/// A slot for a new step, beside those that the run has.
fn slot(w: &mut World, run: &mut Activation, others: &[&Slot]) -> Option<Slot> {
    w.scheduler.take_slot(run, others, true).unwrap()
}

#[test]
fn a5_a_sleep_ends_only_in_a_later_wake_even_if_it_has_no_length() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    assert!(!w.perform(&mut run, "before", Ok(b"")).attempt.is_woken);
    let wait = w.want(&mut run, "breath", sleep(0));
    assert_eq!(w.need(&wait), Need::Wait(T + 1));
    let journal = w.rest(run, &wait);

    w.go_to(T + 1);
    assert!(w.resume().is_none(), "a call has ended it");
    let mut run = w.resume_at(T + 1).unwrap();
    run.take_over(journal);
    assert!(w.perform(&mut run, "after", Ok(b"")).attempt.is_woken);
}

#[test]
fn w10_each_new_step_takes_one_of_the_events_starts_and_the_run_itself_takes_none() {
    let mut w = with_workflow(Supervision::default().starts_per_event(3));
    let mut run = w.begin_run("1");
    // One that is not new has given up its slot, and goes on.
    let are_new = [false, true, true, false, true, true, false];
    let got_slots = are_new.map(|is_new| w.scheduler.take_slot(&mut run, &[], is_new).unwrap().is_some());
    assert_eq!(got_slots, [true, true, true, true, true, false, true]);
}

#[test]
fn w1_a_step_beside_another_takes_a_slot_of_the_actors_concurrency() {
    let mut w = with_workflow(Supervision::default().concurrency(2));
    let mut run = w.begin_run("1");
    let first = slot(&mut w, &mut run, &[]).unwrap();
    let second = slot(&mut w, &mut run, &[&first]).unwrap();
    assert_eq!((first.is_own(), second.is_own()), (true, false));
    assert!(slot(&mut w, &mut run, &[&first, &second]).is_none());
    drop(first);
    assert!(slot(&mut w, &mut run, &[&second]).unwrap().is_own());
}

#[test]
fn m3_after_a_second_a_run_hands_the_last_slot_to_a_message_that_waits() {
    let mut w = with_workflow(Supervision::default().concurrency(1));
    let mut run = w.begin_run("1");
    let mut gets_slot = |w: &mut World, time| slot(w.go_to(time), &mut run, &[]).is_some();
    // With nobody waiting it keeps the slot, for another second.
    assert!(gets_slot(&mut w, T + 1_000));
    assert_eq!(w.call(op("other", 1)), None);
    assert_eq!([1_000, 1_999, 2_000].map(|span| gets_slot(&mut w, T + span)), [true, true, false]);
}

#[test]
fn a6_a_run_at_work_has_a_wake_for_its_first_wait_and_for_a_step_that_lacks_only_a_start() {
    let mut w = with_workflow(Supervision::default().starts_per_event(2));
    let mut run = w.begin_run("1");
    let alarm = |w: &mut World, run: &mut Activation, until, wants_start| {
        w.scheduler.stay(run, until, wants_start);
        w.alarm_time().unwrap()
    };
    assert_eq!(alarm(&mut w, &mut run, T + 500, true), T + 500, "a wake would bring it no slot");
    for _ in 0..2 {
        slot(&mut w, &mut run, &[]).unwrap();
    }
    assert_eq!(alarm(&mut w, &mut run, T + 500, true), T + 1);
    assert_eq!(alarm(&mut w, &mut run, T + 500, false), T + 500);
    assert_eq!(alarm(&mut w, &mut run, NEVER, false), T + WATCHDOG);
}

#[test]
fn w4_a_redriven_run_goes_on_in_the_next_wake_and_holds_its_name_even_if_the_clock_has_gone_back() {
    let mut w = with_workflow(Supervision::default());
    w.go_to(T + HOUR);
    let run = w.begin_run("1");
    w.return_error(run);
    w.go_to(T).operate(Action::Redrive, Selection::All);
    assert_eq!(w.alarm_time(), Some(T + 1));
    let mut run = w.resume_at(T + 1).unwrap();
    let wait = w.want(&mut run, "wait", receive("1"));
    w.rest(run, &wait);

    assert_eq!(w.call(op("order:1", 1)), None);
    assert_eq!(w.alarm_time(), None);
}

#[test]
fn w1_a_second_step_does_not_take_the_last_slot_from_a_message_that_is_due() {
    for (slots, due, gets_slot) in [(2, T + 1, false), (2, T + 2, true), (3, T + 1, true)] {
        let mut w = with_workflow(Supervision::default().concurrency(slots));
        let mut run = w.begin_run("1");
        w.send(at(due, op("a", 1)));
        let own = slot(w.go_to(T + 1), &mut run, &[]).expect("the run has a slot of its own");
        assert_eq!(slot(&mut w, &mut run, &[&own]).is_some(), gets_slot, "{slots} slots, due at {due}");
    }
}

#[test]
fn w1_after_a_second_a_run_hands_the_last_slot_to_a_message_that_is_due() {
    for (slots, after, keeps_slot) in [(1, 999, true), (1, 1_000, false), (2, 1_000, true)] {
        let mut w = with_workflow(Supervision::default().concurrency(slots));
        let mut run = w.begin_run("1");
        w.send(op("a", 1));
        assert_eq!(slot(w.go_to(T + after), &mut run, &[]).is_some(), keeps_slot, "{slots} slots, after {after}");
    }
}

#[test]
fn t7_no_step_starts_in_an_actor_that_is_suspended_or_past_its_budget() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    w.steer(Command::Suspend);
    assert!(slot(&mut w, &mut run, &[]).is_none());
    w.steer(Command::Resume);
    assert!(slot(&mut w, &mut run, &[]).is_some());

    let mut w = with_workflow(Supervision::default().budget(UsageBudget::per(ms(HOUR)).attempts(1)));
    let mut run = w.begin_run("1");
    w.call(op("a", 1)).unwrap();
    assert!(slot(&mut w, &mut run, &[]).is_some());
    w.call(op("b", 2)).unwrap();
    assert!(slot(&mut w, &mut run, &[]).is_none() && w.lifecycle().suspension.is_none());
}

#[test]
fn a6_the_actor_wakes_for_the_earliest_wait_among_the_runs_at_work() {
    let mut w = with_workflow(Supervision::default());
    let [mut first, mut second, mut third] = ["1", "2", "3"].map(|key| w.begin_run(key));
    w.scheduler.stay(&mut first, T + 10, false);
    w.scheduler.stay(&mut second, T + 20, false);
    w.scheduler.stay(&mut third, T + 30, false);
    assert_eq!(w.deadline(), due(T + 10, Why::NotDue));
    w.scheduler.stay(&mut first, NEVER, false);
    assert_eq!(w.deadline(), due(T + 20, Why::NotDue));
    w.leave(second, done([]));
    assert_eq!(w.deadline(), due(T + 30, Why::NotDue));
    w.leave(third, done([]));
    assert_eq!(w.deadline(), due(T + 15_000, Why::Watchdog));
}

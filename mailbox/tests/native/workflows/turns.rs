//! When a run and its steps may go on: slots, starts and wakes.

use super::flows::*;

#[test]
fn a5_a_sleep_ends_only_in_a_later_wake_even_if_it_has_no_length() {
    let mut w = Flows::new();
    let mut run = w.begin("1");
    assert!(!w.perform(&mut run, "before", Ok(b"")).attempt.is_woken);
    let wait = w.want(&mut run, "breath", sleep(0));
    assert_eq!(w.need(&wait), Need::Wait(T + 1));
    let journal = w.rest(run, &wait);

    w.go_to(T + 1);
    assert!(w.resume().is_none(), "a call has ended it");
    let mut run = w.wake(T + 1).unwrap();
    run.take_over(journal);
    assert!(w.perform(&mut run, "after", Ok(b"")).attempt.is_woken);
}

#[test]
fn w10_each_new_step_takes_one_of_the_events_starts_and_the_run_itself_takes_none() {
    let mut w = Flows::with(Supervision::default().starts_per_event(3));
    let mut run = w.begin("1");
    // One that is not new has given up its slot, and goes on.
    let are_new = [false, true, true, false, true, true, false];
    let got_slots = are_new.map(|is_new| w.scheduler.take_slot(&mut run, &[], is_new).unwrap().is_some());
    assert_eq!(got_slots, [true, true, true, true, true, false, true]);
}

#[test]
fn w1_a_step_beside_another_takes_a_slot_of_the_actors_concurrency() {
    let mut w = Flows::with(Supervision::default().concurrency(2));
    let mut run = w.begin("1");
    let first = w.scheduler.take_slot(&mut run, &[], true).unwrap().unwrap();
    let second = w.scheduler.take_slot(&mut run, &[&first], true).unwrap().unwrap();
    assert_eq!((first.is_own(), second.is_own()), (true, false));
    assert!(w.scheduler.take_slot(&mut run, &[&first, &second], true).unwrap().is_none());
    drop(first);
    assert!(w.scheduler.take_slot(&mut run, &[&second], true).unwrap().unwrap().is_own());
}

#[test]
fn m3_after_a_second_a_run_hands_the_last_slot_to_a_message_that_waits() {
    let mut w = Flows::with(Supervision::default().concurrency(1));
    let mut run = w.begin("1");
    let mut gets_slot = |w: &mut Flows, time| w.go_to(time).scheduler.take_slot(&mut run, &[], true).unwrap().is_some();
    // With nobody waiting it keeps the slot, for another second.
    assert!(gets_slot(&mut w, T + 1_000));
    assert_eq!(w.call(op("other", 1)), None);
    assert_eq!([1_000, 1_999, 2_000].map(|span| gets_slot(&mut w, T + span)), [true, true, false]);
}

#[test]
fn a6_a_run_at_work_has_a_wake_for_its_first_wait_and_for_a_step_that_lacks_only_a_start() {
    let mut w = Flows::with(Supervision::default().starts_per_event(2));
    let mut run = w.begin("1");
    let alarm = |w: &mut Flows, run: &mut Activation, until, wants_start| {
        w.scheduler.stay(run, until, wants_start);
        w.alarm_time().unwrap()
    };
    assert_eq!(alarm(&mut w, &mut run, T + 500, true), T + 500, "a wake would bring it no slot");
    for _ in 0..2 {
        w.scheduler.take_slot(&mut run, &[], true).unwrap().unwrap();
    }
    assert_eq!(alarm(&mut w, &mut run, T + 500, true), T + 1);
    assert_eq!(alarm(&mut w, &mut run, T + 500, false), T + 500);
    assert_eq!(alarm(&mut w, &mut run, NEVER, false), T + WATCHDOG);
}

#[test]
fn w2_a_run_keeps_its_version_its_beginning_and_its_deadlines_through_a_deploy() {
    let mut w = Flows::new();
    w.go_to(T + 20);
    let mut run = w.begin("1");
    let [soon, _] = w.join(&mut run, [("soon", sleep(100)), ("late", sleep(5_000))]);
    w.rest(run, &soon);

    w.version = 2;
    w.reboot();
    let mut run = w.wake(T + 120).unwrap();
    assert_eq!(run.beginning(), (1, T + 20));
    let waits = w.join(&mut run, [("late", sleep(9_000)), ("added", sleep(9_000))]);
    assert_eq!(waits.map(|wait| w.need(&wait)), [Need::Wait(T + 5_020), Need::Wait(T + 9_120)]);
    assert_eq!(w.begin("2").beginning(), (2, T + 120));
}

#[test]
fn w4_a_redriven_run_goes_on_in_the_next_wake_and_holds_its_name_even_if_the_clock_has_gone_back() {
    let mut w = Flows::new();
    w.go_to(T + HOUR);
    let run = w.begin("1");
    w.return_error(run);
    w.go_to(T).operate(Action::Redrive, Selection::All);
    assert_eq!(w.alarm_time(), Some(T + 1));
    let mut run = w.wake(T + 1).unwrap();
    let wait = w.want(&mut run, "wait", receive("1"));
    w.rest(run, &wait);

    assert_eq!(w.call(op("order:1", 1)), None);
    assert_eq!(w.alarm_time(), None);
}

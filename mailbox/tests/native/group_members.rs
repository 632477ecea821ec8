//! The messages of a group: how they are counted, listed, passed and cancelled.

use super::{portions::many, world::*};

/// Each kind is one group. The audit does not know groups.
fn grouped() -> World {
    let mut w = World::with_policy(policy().concurrency(10));
    w.audits = false;
    w
}

fn control(w: &mut World, control: Control) -> u64 {
    w.steer(Command::Control(Groups { kind: "Kind".into(), value: None }, control))
}

#[test]
fn l4_a_group_counts_its_messages_and_goes_with_the_last() {
    let counts = |w: &World| Vec::from_iter(w.list_groups(None, 10).unwrap().0.iter().map(|group| group.messages));
    let mut w = grouped();
    w.send_all([op("a", 1), at(T + 10, op("b", 2))]);
    assert_eq!(counts(&w), [2]);
    assert_eq!((w.wake_at(T), counts(&w)), (vec![1], vec![1]));
    assert_eq!((w.wake_at(T + 10), counts(&w)), (vec![2], vec![]));
}

#[test]
fn l3_only_a_message_that_waits_to_start_is_listed_as_paused() {
    let mut w = grouped();
    w.send(op("dead", 1));
    w.bury_all();
    w.send_all([op("running", 2), op("waiting", 3)]);
    w.start();
    w.effect(send_to("B:b", op("out", 4)));
    control(&mut w, Control::Pause);
    let listed = w.listed(&[Lane::Operation, Lane::Outbox, Lane::Dead]);
    let reasons = Vec::from_iter(listed.into_iter().map(|item| item.waiting.map(|waiting| waiting.reason)));
    assert_eq!(reasons, [None, Some(Reason::Paused), None, None]);
}

#[test]
fn f2_a_name_that_is_held_lets_the_rest_of_its_group_pass() {
    let mut w = grouped();
    let voided = w.call(op("held", 1)).unwrap();
    w.operate(Action::Cancel, Selection::All);
    w.send_all([op("held", 2), op("free", 3)]);
    assert_eq!(w.wake_at(T), [3]);
    w.finish(&voided);
    assert_eq!(w.wake_at(T + 1), [2]);
}

#[test]
fn l3_a_large_cancel_of_a_group_voids_what_runs_and_starts_none_of_the_rows_that_it_has_yet_to_reach() {
    let mut w = grouped();
    w.send_all(many(105, T + HOUR, "a").chain([op("y", 1), op("z", 2)]));
    assert_eq!(w.start().number(), 1);
    assert_eq!((control(&mut w, Control::Cancel), w.counts().running), (101, 0));
    assert_eq!((w.run_all(), w.is_sweeping()), (vec![], true));
}

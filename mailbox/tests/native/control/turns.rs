//! Which of the messages in groups goes next.

use super::*;

#[test]
fn l4_groups_take_turns_and_keep_their_places_when_more_comes() {
    let mut w = with_kind(grouped(policy()));
    w.send_all([10, 11, 20, 21, 30].map(job));
    w.send(job(12));
    assert_eq!(w.run_all(), [10, 20, 30, 11, 21, 12]);
}

#[test]
fn a5_a_call_runs_at_once_in_an_idle_group_but_passes_no_member_that_waits() {
    let mut w = with_kind(grouped(policy()));
    w.send(job(10));
    assert_eq!(w.call(job(11)), None);
    assert_eq!(w.call(job(20)).unwrap().number(), 20);
    assert_eq!(w.run_all(), [10, 11]);
}

#[test]
fn a5_what_the_actor_sent_itself_needs_a_wake_in_a_group_too() {
    let mut w = with_kind(grouped(policy()));
    w.effect(Effect::Send(job(1)));
    w.go_to(T + 1).effect(Effect::Send(job(2)));
    assert_eq!(w.peek(), None);
    assert_eq!(w.wake_at(T + 1), [1]);
}

#[test]
fn f2_a_name_that_a_voided_handler_holds_lets_its_group_pass_and_is_then_under_its_limits_again() {
    let mut w = with_kind(grouped(policy()));
    let voided = w.call(op("a", 1)).unwrap();
    w.operate(Action::Cancel, Selection::Name(name("a")));
    w.send_all([op("a", 2), op("b", 3)]);
    assert_eq!(w.wake_at(T), [3]);
    w.steer(control("Kind", Some("0"), Control::Pause));
    w.finish(&voided);
    assert!(w.wake_at(T + 1).is_empty());
    w.steer(control("Kind", Some("0"), Control::Unpause));
    assert_eq!(w.wake_at(T + 1), [2]);
}

#[test]
fn f8_a_panic_before_a_start_is_charged_to_the_member_whose_turn_it_was() {
    let mut w = with_kind(grouped(policy()));
    let keys = [10, 20, 21].map(|number| w.send(in_table(&number.to_string(), number)));
    let seq = w.stored(keys[1]).place.seq;
    w.boot_after(panic_in(Suspect::Policy { seq }));
    assert_eq!(w.wake_at(T), [10, 21]);
    assert_eq!(w.stored(keys[1]).record.failure.unwrap().cause, Cause::Panic);
    assert_eq!(w.wake_at(T + 1_000), [20]);
}

#[test]
fn f3_a_cancelled_handler_does_not_hold_a_group_that_is_spelled_as_its_name() {
    let mut w = with_kind(grouped(policy()));
    w.call(op("Kind:1", 1)).unwrap();
    w.effect(Effect::Cancel(name("Kind:1")));
    w.send(op("a", 11));
    assert_eq!(w.run_all(), [11]);
}

#[test]
fn f2_a_name_that_is_held_lets_the_rest_of_its_group_pass() {
    let mut w = with_kind(limited());
    let voided = w.call(op("held", 1)).unwrap();
    w.operate(Action::Cancel, Selection::All);
    w.send_all([op("held", 2), op("free", 3)]);
    assert_eq!(w.wake_at(T), [3]);
    w.finish(&voided);
    assert_eq!(w.wake_at(T + 1), [2]);
}

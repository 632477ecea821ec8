//! Which of the messages in groups goes next.

use super::*;

#[test]
fn l4_groups_take_turns_and_keep_their_places_when_more_comes() {
    let mut w = world(grouped(policy()));
    w.send_all([10, 11, 20, 21, 30].map(job));
    w.send(job(12));
    assert_eq!(w.run_all(), [10, 20, 30, 11, 21, 12]);
}

#[test]
fn a5_a_call_runs_at_once_in_an_idle_group_but_passes_no_member_that_waits() {
    let mut w = world(grouped(policy()));
    w.send(job(10));
    assert_eq!(w.call(job(11)), None);
    assert_eq!(w.call(job(20)).unwrap().number(), 20);
    assert_eq!(w.run_all(), [10, 11]);
}

#[test]
fn a5_what_the_actor_sent_itself_needs_a_wake_in_a_group_too() {
    let mut w = world(grouped(policy()));
    w.effect(Effect::Send(job(1)));
    w.go_to(T + 1).effect(Effect::Send(job(2)));
    assert_eq!(w.peek(), None);
    assert_eq!(w.wake_at(T + 1), [1]);
}

#[test]
fn l5_an_urgent_message_goes_before_an_earlier_one_in_its_call() {
    let mut w = world(grouped(policy()));
    let call = w.try_call([job(10), job(29)], History::default(), |_| None).unwrap();
    assert_eq!(call.begun, []);
    assert_eq!(w.run_all(), [29, 10]);
}

#[test]
fn l5_a_message_from_outside_waits_for_the_wake_of_an_urgent_one_only_if_they_share_a_limit() {
    let behind_an_urgent_one = |policy, time| {
        let mut w = world(grouped(policy));
        w.effect(Effect::Send(at(time, job(9))));
        w.send(job(1));
        w
    };
    assert_eq!(behind_an_urgent_one(policy(), T).run_all(), [1]);
    assert_eq!(behind_an_urgent_one(policy().concurrency(1), T + 2).run_all(), [1], "that one is not due");
    let mut w = behind_an_urgent_one(policy().concurrency(1), T);
    assert_eq!(w.go_to(T + 1).peek(), None);
    assert_eq!(w.wake_at(T + 1), [9, 1]);
}

#[test]
fn f2_a_name_that_a_voided_handler_holds_lets_its_group_pass_and_is_then_under_its_limits_again() {
    let mut w = world(grouped(policy()));
    let voided = w.call(op("a", 1)).unwrap();
    w.operate(Action::Cancel, Selection::Name(name("a")));
    w.send_all([op("a", 2), op("b", 3)]);
    assert_eq!(w.wake_at(T), [3]);
    control(&mut w, Some("0"), Control::Pause);
    w.finish(&voided);
    assert!(w.wake_at(T + 1).is_empty());
    control(&mut w, Some("0"), Control::Unpause);
    assert_eq!(w.wake_at(T + 1), [2]);
}

#[test]
fn f8_a_panic_before_a_start_is_charged_to_the_member_whose_turn_it_was() {
    let mut w = world(grouped(policy()));
    // Their long names keep them out of the header.
    let keys = [10, 20, 21].map(|number| w.send(op(&format!("{}:{number}", "a".repeat(500)), number)));
    let seq = w.stored(keys[1]).place.seq;
    trap(&mut w, grouped(policy()), Suspect::Policy { seq });
    assert_eq!(w.wake_at(T), [10, 21]);
    assert_eq!(w.stored(keys[1]).record.failure.unwrap().cause, Cause::Panic);
    assert_eq!(w.wake_at(T + 1_000), [20]);
}

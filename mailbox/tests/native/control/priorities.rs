//! Who goes first among priorities.

use super::*;

// Each is in a group of its own.
const LOW: u32 = 8;
const NORMAL: u32 = 11;
const HIGH: u32 = 29;

#[test]
fn l5_a_message_starts_straight_from_its_call_unless_a_more_urgent_one_could_start() {
    for (waiting, starts_at_once) in [(LOW, true), (HIGH, false)] {
        let mut w = with_kind(grouped(policy()));
        w.send(op("waiting", waiting));
        // Or the repeated call above would make this start durable first.
        w.go_to(T + 1);
        assert_eq!(w.call(op("new", NORMAL)).is_some(), starts_at_once, "beside {waiting}");
    }
}

#[test]
fn l5_the_last_slot_is_left_to_a_more_urgent_message_that_only_needs_a_wake() {
    let cases = [(1, alarm("a", HIGH), false), (1, at(T + 2, alarm("a", HIGH)), true), (2, alarm("a", HIGH), true)];
    for (slots, urgent, starts_at_once) in cases {
        let mut w = World::declaring(Supervision::default().concurrency(slots), [grouped(policy())]);
        w.effect(Effect::Send(urgent.clone()));
        assert_eq!(w.call(op("b", NORMAL)).is_some(), starts_at_once, "{slots} slots, {:?}", urgent.when);
    }
}

#[test]
fn l5_an_urgent_message_goes_before_an_earlier_one_in_its_call() {
    let mut w = with_kind(grouped(policy()));
    let call = w.try_call([job(10), job(29)], History::default(), |_| None).unwrap();
    assert_eq!(call.begun, []);
    assert_eq!(w.run_all(), [29, 10]);
}

#[test]
fn l5_a_message_from_outside_waits_for_the_wake_of_an_urgent_one_only_if_they_share_a_limit() {
    let behind_an_urgent_one = |policy, time| {
        let mut w = with_kind(grouped(policy));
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
fn l5_a_groups_urgent_message_goes_first_though_another_groups_is_ahead_of_it_and_needs_a_new_wake() {
    let mut w = with_kind(grouped(policy().concurrency(1)));
    w.send_all([at(T + 1, job(1)), at(T + 2, job(8)), at(T + 2, job(9)), at(T + 5, job(19))]);
    let running = w.go_to(T + 1).start();
    w.go_to(T + 3).in_wake(|w| {
        w.go_to(T + 5).end(&running, done([]));
        assert_eq!(w.peek().unwrap().number(), 9);
    });
}

#[test]
fn l5_priorities_hold_among_more_groups_than_the_header_has_room_for() {
    for last_digit in [8, 9] {
        let mut w = with_kind(grouped(policy()));
        let numbers = Vec::from_iter((0..10).map(|group| 10 * group + last_digit));
        w.send_all(numbers.iter().copied().map(job));
        w.send(of_kind("Other", job(111)));
        let order = if last_digit == 8 { [&[111], &numbers[..]] } else { [&numbers[..], &[111]] };
        assert_eq!(w.wake_at(T + 1), order.concat());
    }
}

//! A deploy that changes groups, priorities or limits applies to the messages that are stored.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;

fn later(number: u32) -> NewMessage {
    at(T + HOUR, job(number))
}

/// Puts all messages in one group.
fn merged() -> Kind {
    let file = |_: &[u8]| Some(("all".into(), Priority::Normal));
    plain(policy()).filer(Filer { declaration: "all", has_group: true, file })
}

/// Makes the message with this number urgent.
fn favouring<const NUMBER: u8>(declaration: &'static str) -> Kind {
    let file = |payload: &[u8]| Some((String::new(), if payload == [NUMBER] { Priority::High } else { Priority::Low }));
    plain(policy()).filer(Filer { declaration, has_group: false, file })
}

#[test]
fn l5_stored_messages_get_their_groups_500_in_each_wake() {
    let mut w = with_kind(plain(policy()));
    w.send_all((0..510).map(|_| later(1)));
    w.redeploy(grouped(policy()));
    assert_eq!(w.deadline(), due(T, Why::Sweep));
    w.sweep_on();
    assert_eq!(groups(&w), ["0: 500"]);
    w.sweep_on();
    assert_eq!(groups(&w), ["0: 510"]);
    assert_eq!(w.deadline(), due(T + HOUR, Why::NotDue));
}

#[test]
fn l5_stored_messages_follow_each_deploy_into_groups_between_them_and_out() {
    let mut w = with_kind(plain(policy()));
    w.send_all([10, 11, 20].map(later));
    for (kind, expected) in
        [(grouped(policy()), &["1: 2", "2: 1"][..]), (merged(), &["all: 3"]), (plain(policy()), &[])]
    {
        w.redeploy(kind);
        w.sweep_on();
        assert_eq!(groups(&w), expected);
    }
    assert_eq!(w.wake_at(T + HOUR), [10, 11, 20]);
}

#[test]
fn l5_a_message_is_filed_once_and_again_only_after_a_deploy_that_changes_something() {
    let mut w = with_kind(grouped(policy()));
    FILED.take();
    w.send_all([job(1), later(2)]);
    w.redeploy(grouped(policy()));
    assert_eq!((w.wake_at(T), FILED.take()), (vec![1], vec![1, 2]));
    w.redeploy(grouped(policy().concurrency(1)));
    assert_eq!((w.wake_at(T), FILED.take()), (vec![], vec![2]));
}

#[test]
fn l3_a_message_whose_turn_comes_before_it_is_refiled_is_held_with_its_new_group() {
    let mut w = with_kind(plain(policy()));
    w.send_all([10, 20].map(job));
    w.redeploy(grouped(policy()));
    w.steer(control("Kind", Some("1"), Control::Pause));
    assert_eq!(w.run_all(), [20]);
    assert_eq!(waits(&w), [Some((Reason::Paused, None))]);
}

#[test]
fn l3_cancel_group_reaches_messages_that_have_yet_to_be_filed_under_it() {
    let mut w = with_kind(plain(policy()));
    w.send_all([10, 11, 20].map(later));
    w.redeploy(grouped(policy()));
    // This begins a refiling of its own, of the tickets alone.
    w.steer(control("Kind", None, Control::Pause));
    w.steer(control("Kind", Some("1"), Control::Cancel));
    w.sweep_to_the_end();
    assert_eq!(w.numbers(&Lane::PENDING), [20]);
}

#[test]
fn l1_a_higher_rate_frees_what_the_old_one_held() {
    let mut w = with_kind(grouped(policy().throttle(1, ms(HOUR))));
    w.send_all([1, 2, 3, 4].map(job));
    assert_eq!(w.wake_at(T), [1]);
    w.redeploy(grouped(policy().throttle(3, ms(HOUR))));
    assert_eq!(w.wake_at(T + 1), [2, 3]);
}

#[test]
fn l4_a_new_rate_leaves_the_stored_messages_as_they_were() {
    let mut w = with_kind(grouped(policy()));
    w.send_all([op("a", 1), alarm("a", 2), later(3)]);
    let running = w.start();
    w.go_to(T + 10).send(job(4));
    // The alarm's turn is now a millisecond off, later than its own time.
    w.finish(&running);
    w.steer(control("Kind", None, Control::Pause));
    let before = w.listed(&Lane::PENDING);
    w.redeploy(grouped(policy().throttle(1, ms(HOUR))));
    w.sweep_to_the_end();
    assert_eq!((before.len(), w.listed(&Lane::PENDING)), (3, before));
}

#[test]
fn c1_refiling_costs_nothing_for_each_message_of_a_kind_without_groups() {
    let [few, many] = [20, 60].map(|count| {
        let mut w = with_kind(plain(policy()));
        w.send_all((0..count).map(|number| of_kind("Other", later(number))));
        w.redeploy(grouped(policy()));
        let calls = w.disk.calls.get();
        w.sweep_to_the_end();
        w.disk.calls.get() - calls
    });
    assert_eq!(few, many);
}

#[test]
fn f6_a_parked_message_gets_its_new_group_and_stays_parked() {
    let mut w = with_kind(plain(policy()));
    w.send(job(UNREADABLE));
    w.park_next();
    w.deploy.can_read = |_| false;
    w.redeploy(merged());
    assert!(w.wake_at(T).is_empty());
    assert_eq!((groups(&w), w.counts().unreadable), (vec!["all: 1".into()], 1));
}

#[test]
fn f5_refiling_gets_past_each_message_whose_group_panics() {
    let mut w = with_kind(plain(policy()));
    w.send_all([1, 2, POISON, 3, POISON + 1, 4].map(|number| at(T + HOUR, op("a", number))));
    w.redeploy(grouped(policy()));
    for _ in 0..2 {
        assert!(catch_unwind(AssertUnwindSafe(|| w.sweep_on())).is_err());
        let suspect = w.take_blamed().pop().unwrap();
        w.boot_after(panic_in(suspect));
    }
    w.sweep_on();
    assert_eq!((groups(&w), w.counts().pending, w.is_sweeping()), (vec!["0: 4".into()], 6, false));
}

#[test]
fn l5_each_deploy_that_changes_priorities_applies_to_what_is_stored() {
    let mut w = World::new();
    for [one, other] in [["a", "b"], ["c", "d"], ["e", "f"], ["g", "h"]] {
        for (kind, order) in [(favouring::<2>(one), [2, 1]), (favouring::<1>(other), [1, 2])] {
            w.send_all([op("a", 1), op("b", 2)]);
            w.go_to(w.now + 10).redeploy(kind);
            assert_eq!(w.wake_at(w.now), order, "{one} {other}");
        }
    }
}

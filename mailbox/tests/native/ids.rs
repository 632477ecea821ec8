//! Ids, results and their expiry.

use super::world::*;

fn keeping_results_for(retention: Millis) -> World {
    World::with(Supervision::default().retention(ms(retention)))
}

fn complete_with_ids(w: &mut World, numbers: std::ops::Range<u32>) {
    w.send_all(numbers.map(|n| with_id(&n.to_string(), op("a", n))));
    w.wake_at(w.now);
}

#[test]
fn m5_a_repeated_id_runs_nothing_and_keeps_the_first_reply() {
    let mut w = World::new();
    let letter = with_id("x", op("a", 1));
    assert_eq!(w.send_all([letter.clone(), letter.clone()]).len(), 1);
    assert_eq!(w.send_all([letter.clone()]), []);
    assert_eq!(w.wake_at(T), [1]);
    w.reopen();
    assert_eq!(w.send_all([letter]), []);
    assert_eq!(w.outcome("x"), Some(Outcome::Completed(b"reply".to_vec())));
}

#[test]
fn m5_an_id_with_another_message_is_a_conflict() {
    let mut w = World::new();
    w.send(with_id("x", op("a", 1)));
    let calls = [
        vec![op("b", 0), with_id("x", op("a", 2))],
        vec![Letter { kind: "Other".into(), ..with_id("x", op("a", 1)) }],
        vec![with_id("y", op("a", 1)), with_id("y", op("a", 2))],
    ];
    for letters in calls {
        assert_refused(w.try_send(letters), ErrorKind::IdConflict, "was already used for another message");
    }
    assert_eq!((w.wake_at(T), w.standing("y")), (vec![1], Ok(None)));
}

#[test]
fn a_status_follows_the_message_through_its_attempts() {
    let mut w = World::new();
    let key = w.send(with_id("x", at(T + 5, op("a", 1)))).record.key;
    let pending =
        |attempts, running, next, failure| Ok(Some(Standing::Pending { key, attempts, running, next, failure }));
    assert_eq!(w.standing("x"), pending(0, false, T + 5, None));
    let mut entry = w.go_to(T + 5).start();
    assert_eq!(w.standing("x"), pending(1, true, T + 5, None));
    w.commit(|mailbox| mailbox.end_attempt(&mut entry, transient(), &policy()));
    let next = Next::Retry(T + 1_005);
    let failure = Some(Failure { cause: Cause::Error, text: "try again".into(), attempt: 1, at: T + 5, next });
    assert_eq!(w.standing("x"), pending(1, false, T + 1_005, failure.clone()));
    w.commit(|mailbox| mailbox.conclude(&mut entry));
    w.go_to(T + 1_005).start();
    assert_eq!(w.standing("x"), pending(2, true, T + 1_005, failure));
}

#[test]
fn an_id_expires_seven_days_after_its_message_ended_and_can_be_used_again() {
    let mut w = World::new();
    complete_with_ids(&mut w, 0..1);
    assert!(w.go_to(T + 168 * HOUR - 1).outcome("0").is_some());
    assert_eq!((w.go_to(T + 168 * HOUR).outcome("0"), w.alarm_time()), (None, None));
    w.send(with_id("0", op("a", 9)));
    assert_eq!(w.wake_at(w.now), [9]);
    assert!(w.outcome("0").is_some());
}

#[test]
fn the_id_of_a_pending_or_dead_message_does_not_expire() {
    let mut w = keeping_results_for(10);
    w.send_all([with_id("dead", op("a", 1)), with_id("pending", op("b", 2))]);
    w.fail_next(permanent());
    w.go_to(T + HOUR).change(|mailbox| mailbox.purge_results(0));
    w.send(op("c", 3));
    assert!(matches!(w.outcome("dead"), Some(Outcome::Failed(_))));
    assert!(matches!(w.standing("pending"), Ok(Some(Standing::Pending { .. }))));
}

#[test]
fn c2_two_expired_results_go_for_each_new_message() {
    let mut w = keeping_results_for(100);
    complete_with_ids(&mut w, 0..9);
    complete_with_ids(w.go_to(T + 1), 9..10);
    for (time, messages, left) in [(T + 99, 1, 10), (T + 100, 3, 4), (T + 100, 1, 2), (T + 100, 5, 1), (T + 101, 1, 0)]
    {
        w.go_to(time).send_all((0..messages).map(|n| op("b", n)));
        assert_eq!(w.count("_actor_ids"), left);
    }
}

#[test]
fn c1_expiry_costs_no_statement_until_a_result_has_expired_and_a_message_comes() {
    let mut w = keeping_results_for(100);
    complete_with_ids(&mut w, 0..1);
    w.go_to(T + 99).send(op("b", 1));
    w.wake_at(T + 100);
    assert!(!w.disk.statements.borrow().iter().any(|statement| statement.starts_with("DELETE FROM _actor_ids")));
}

#[test]
fn c2_purged_results_are_gone_at_once_and_deleted_in_portions() {
    let mut w = World::new();
    complete_with_ids(&mut w, 0..510);
    complete_with_ids(w.go_to(T + 1), 510..511);
    w.go_to(T + 10).change(|mailbox| mailbox.purge_results(10));
    assert_eq!((w.outcome("509"), w.outcome("510").is_some()), (None, true));
    for left in [11, 1] {
        assert_eq!(w.alarm_time(), Some(T + 10));
        w.commit(Mailbox::sweep_on);
        assert_eq!(w.count("_actor_ids"), left);
    }
    assert_eq!(w.alarm_time(), None);
}

#[test]
fn a_result_from_after_a_purge_survives_it_while_the_clock_stands_still() {
    let mut w = World::new();
    complete_with_ids(&mut w, 0..1);
    w.change(|mailbox| mailbox.purge_results(0));
    complete_with_ids(&mut w, 1..2);
    assert_eq!((w.outcome("0"), w.outcome("1").is_some()), (None, true));
}

fn reserve(w: &mut World, letters: &[Letter], first_key: Key) -> Reservation {
    let admissions = w.screen(letters).unwrap();
    w.commit(|mailbox| Ok(mailbox.reserve(letters, &admissions, first_key)))
}

#[test]
fn a3_a_reserved_key_goes_to_the_same_call_alone_and_only_until_it_is_accepted() {
    let mut w = World::new();
    let call = [with_id("x", op("a", 1)), op("b", 2)];
    let reservation = reserve(&mut w, &call, 100);
    w.reopen();
    let other_calls = [
        [with_id("y", op("a", 1)), op("b", 2)],
        [with_id("x", op("a", 9)), op("b", 2)],
        [with_id("x", op("a", 1)), op("b", 9)],
    ];
    for (key, other) in (200..).zip(&other_calls) {
        assert_eq!(reserve(&mut w, other, key).first_key, key);
    }
    assert_eq!(reserve(&mut w, &call, 300).first_key, 100);
    w.change(|mailbox| mailbox.redeem(reservation));
    assert_eq!(reserve(&mut w, &call, 400).first_key, 400);
    assert_eq!(reserve(&mut w, &other_calls[0], 500).first_key, 200);
}

#[test]
fn c1_only_the_latest_16_reservations_are_kept() {
    let mut w = World::new();
    let call = |number: Key| [with_id(&number.to_string(), op("a", 1))];
    for number in 0..17 {
        reserve(&mut w, &call(number), number);
    }
    assert_eq!(reserve(&mut w, &call(1), 99).first_key, 1);
    assert_eq!(reserve(&mut w, &call(0), 99).first_key, 99);
}

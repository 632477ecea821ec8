//! Ids and results.

use super::world::*;

pub fn keeping_results_for(retention: Millis) -> World {
    World::with(Supervision::default().retention(ms(retention)))
}

pub fn complete_with_ids(w: &mut World, numbers: std::ops::Range<u32>) {
    w.send_all(numbers.map(|n| with_id(&n.to_string(), op("a", n))));
    w.wake_at(w.now);
}

#[test]
fn m5_a_repeated_id_runs_nothing_and_keeps_the_first_reply() {
    let mut w = World::new();
    let message = with_id("x", op("a", 1));
    assert_eq!(w.send_all([message.clone(), message.clone()]), 1);
    assert_eq!(w.send_all([message.clone()]), 0);
    assert_eq!(w.wake_at(T), [1]);
    w.reopen();
    assert_eq!(w.send_all([message]), 0);
    assert_eq!(w.outcome("x"), Some(Outcome::Completed(b"reply".to_vec())));
}

#[test]
fn m5_an_id_with_another_message_is_a_conflict() {
    let mut w = World::new();
    w.send(with_id("x", op("a", 1)));
    let calls = [
        vec![op("b", 0), with_id("x", op("a", 2))],
        vec![of_kind("Other", with_id("x", op("a", 1)))],
        vec![with_id("y", op("a", 1)), with_id("y", op("a", 2))],
    ];
    for messages in calls {
        assert_refused(w.try_send(messages), ErrorKind::IdConflict, "was already used for another message");
    }
    assert_eq!((w.wake_at(T), w.standing("y")), (vec![1], Ok(None)));
}

#[test]
fn a_status_follows_the_message_through_its_attempts() {
    let mut w = World::new();
    let key = w.send(with_id("x", at(T + 5, op("a", 1))));
    let pending = |attempts, running, next, failure| {
        Ok(Some(Standing::Pending { key, attempts, running, next, failure, waiting: None, filed: None }))
    };
    assert_eq!(w.standing("x"), pending(0, false, T + 5, None));
    let running = w.go_to(T + 5).start();
    assert_eq!(w.standing("x"), pending(1, true, T + 5, None));
    let hook = w.fail_into_hook(&running, transient()).unwrap();
    let next = Next::Retry(T + 1_005);
    let failure =
        Some(Failure { cause: Cause::Error, text: "try again".into(), attempt: 1, failures: 1, at: T + 5, next });
    assert_eq!(w.standing("x"), pending(1, false, T + 1_005, failure.clone()));
    w.finish(&hook);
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
    w.go_to(T + HOUR).purge_results(0);
    w.send(op("c", 3));
    assert!(matches!(w.outcome("dead"), Some(Outcome::Failed(_))));
    assert!(matches!(w.standing("pending"), Ok(Some(Standing::Pending { .. }))));
}

#[test]
fn a_result_from_after_a_purge_survives_it_while_the_clock_stands_still() {
    let mut w = World::new();
    complete_with_ids(&mut w, 0..1);
    w.purge_results(0);
    complete_with_ids(&mut w, 1..2);
    assert_eq!((w.outcome("0"), w.outcome("1").is_some()), (None, true));
}

#[test]
fn m5_the_id_of_a_damaged_message_is_still_taken() {
    let mut w = World::new();
    w.send(with_id("x", op("a", 1)));
    w.plant_record(1, b"nonsense");
    assert_eq!(w.try_send([with_id("x", op("a", 1))]), Ok(0));
    assert_refused(w.try_send([with_id("x", op("a", 2))]), ErrorKind::IdConflict, "already used");
}

#[test]
fn m5_a_storage_error_at_any_read_of_an_id_fails_the_call() {
    let mut w = World::new();
    let message = with_id("x", in_table("a", 1));
    w.send(message.clone());
    let screen = |w: &World| w.scheduler.screen(vec![message.clone()], History::default());
    let (statements, _) = w.reads(|w| assert_eq!(screen(w).unwrap().repeats(), 1));
    for statement in 1..=statements {
        w.disk.fail_in(statement);
        assert_refused(screen(&w), ErrorKind::Storage, "disk failure");
    }
}

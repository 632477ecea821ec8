//! Order, limits and capacity.

use super::world::*;

#[test]
fn m3_a_name_runs_in_order_of_due_time_then_arrival() {
    let mut w = World::new();
    w.send_all([at(T + 20, op("a", 5)), at(T + 10, op("a", 3)), op("a", 1), at(T + 10, op("a", 4))]);
    w.effect(Effect::Send(at(T + 30, op("a", 6))));
    w.effect(Effect::Send(op("a", 2)));
    assert_eq!(w.wake_at(T + 30), [1, 2, 3, 4, 5, 6]);
    assert_eq!(w.counts(), Counts::default());
}

#[test]
fn m3_one_handler_per_name_and_a_key_splits_the_name() {
    let mut w = World::new();
    w.send_all([op("a:x", 1), op("a:x", 2), op("a:y", 3), op("b:x", 4)]);
    let running = w.start();
    assert_eq!(w.wake_at(T), [3, 4]);
    w.finish(&running);
    assert_eq!(w.wake_at(T), [2]);
}

#[test]
fn m3_a_backlog_under_one_name_starves_no_other() {
    let mut w = World::new();
    w.send_all([op("busy", 1), op("busy", 2), op("busy", 3), op("other", 4)]);
    assert_eq!(w.wake_at(T + 1), [1, 4, 2, 3]);
}

#[test]
fn m3_operations_and_alarms_take_turns_by_how_long_they_have_waited() {
    let mut w = World::new();
    w.send_all([op("a", 1), at(T + 5, alarm("b", 2))]);
    w.go_to(T + 9).send(op("c", 3));
    assert_eq!(w.wake_at(T + 9), [1, 2, 3]);
}

#[test]
fn m3_concurrency_bounds_the_running_attempts() {
    for (asked, granted) in [(0, 1), (2, 2)] {
        let mut w = World::with(Supervision::default().concurrency(asked));
        w.send_all([op("a", 1), op("b", 2), op("c", 3)]);
        let running: Vec<_> = (0..granted).map(|_| w.start()).collect();
        assert_eq!((w.counts().running, w.next(), w.deadline()), (granted, None, due(T + 15_000, Why::Watchdog)));
        w.finish(&running[0]);
        assert!(w.next().is_some());
    }
}

#[test]
fn m3_an_operation_leaves_the_last_slot_to_an_older_alarm() {
    for (concurrency, sent_after_the_alarm, starts) in [(1, 5, false), (1, 0, true), (2, 5, true)] {
        let mut w = World::with(Supervision::default().concurrency(concurrency));
        w.send(at(T + 10, alarm("a", 1)));
        w.go_to(T + 10 + sent_after_the_alarm).send(op("b", 2));
        let starts_before_the_wake = w.peek().is_some();
        assert_eq!(starts_before_the_wake, starts, "{concurrency} slots, {sent_after_the_alarm} ms later");
    }
}

#[test]
fn m3_neither_a_past_time_nor_a_clock_that_goes_back_jumps_the_queue() {
    let mut w = World::new();
    w.send(op("a", 1));
    let late = w.send(at(5, op("a", 2)));
    w.go_to(T - 500).send(op("a", 3));
    let late = w.stored(late);
    assert_eq!((late.record.scheduled, &*late.record.kind), (5, "Kind"));
    assert_eq!(w.wake_at(T + 1), [1, 2, 3]);
}

#[test]
fn times_stop_at_the_end_of_time_and_delays_round_up() {
    let mut w = World::new();
    for when in [When::At(u64::MAX), When::After(u64::MAX)] {
        let key = w.send(NewMessage { when, ..op("a", 1) });
        assert_eq!(w.stored(key).record.scheduled, END_OF_TIME);
    }
    assert_eq!(w.alarm_time(), Some(END_OF_TIME));
    assert_eq!([Duration::ZERO, Duration::from_micros(1_001), Duration::MAX].map(millis), [0, 2, END_OF_TIME]);
}

#[test]
fn only_an_operation_with_nothing_before_it_may_run_unstored() {
    let cases = [
        (op("free", 0), true),
        (op("later", 0), true),
        (op("queued", 0), false),
        (alarm("free", 0), false),
        (at(T, op("free", 0)), false),
    ];
    for (message, expected) in cases {
        let mut w = World::new();
        w.send_all([op("queued", 1), at(T + 1, op("later", 2))]);
        assert_eq!(w.call(message.clone()).is_some(), expected, "{message:?}");
    }
    let mut w = World::new();
    w.give_up(Directive::Suspend);
    assert_eq!(w.call(op("free", 0)), None);
}

#[test]
fn an_unstored_operation_leaves_its_result_and_disturbs_no_row() {
    let mut w = World::new();
    w.send(at(T + 5, op("a", 2)));
    let call = w.try_call([with_id("x", op("a", 1))], History::default(), |_| Some(done([]))).unwrap();
    let outcome = Outcome::Completed(b"reply".to_vec());
    assert_eq!(w.take_notices(), [Notice::Settled { key: call.begun[0].key, outcome: outcome.clone() }]);
    assert_eq!(w.outcome("x"), Some(outcome));
    assert_eq!(w.wake_at(T + 5), [2]);
}

#[test]
fn m1_claiming_an_unstored_operation_stores_it() {
    let mut w = World::new();
    w.send(at(T + 5, op("a", 2)));
    w.call(with_id("x", op("a", 1))).unwrap();
    assert_eq!(w.go_to(T + 5).next(), None);
    w.reopen();
    assert_eq!(w.disk.turns(), 0, "a running front needs no turn");
    assert!(matches!(w.standing("x"), Ok(Some(Standing::Pending { running: true, .. }))));
    assert_eq!((w.next(), w.deadline()), (None, due(T + 105, Why::NotDue)));
    assert_eq!(w.wake_at(T + 105), [1, 2]);
}

#[test]
fn a_call_past_a_limit_names_it_and_stores_nothing() {
    let long = |size| "x".repeat(size);
    let mut w = World::new();
    let cases = [
        (sized(1_900_001, op("a", 0)), ErrorKind::TooLarge, "message has 1900001 bytes; the limit is 1900000"),
        (with_id(&long(1_025), op("a", 0)), ErrorKind::TooLarge, "id has 1025 bytes"),
        (op(&format!("{}:{}", long(1_000), long(25)), 0), ErrorKind::TooLarge, "name with its key has 1025 bytes"),
        (NewMessage { kind: long(1_025), ..op("a", 0) }, ErrorKind::TooLarge, "kind has 1025 bytes"),
        (with_id("", op("a", 0)), ErrorKind::Invalid, "id is empty"),
        (NewMessage { payload: vec![], ..op("a", 0) }, ErrorKind::Invalid, "not one whole MessagePack value"),
    ];
    for (message, kind, words) in cases {
        assert_refused(w.try_send([op("fine", 1), message]), kind, words);
        assert_eq!(w.counts().pending, 0);
    }
}

#[test]
fn a_message_at_every_limit_fits_its_row_with_the_longest_error() {
    let long: &str = "x".repeat(1_024).leak();
    let mut w = World::of(Deploy { kinds: vec![Kind::new(long)], ..Deploy::default() });
    w.send(NewMessage { kind: long.into(), ..sized(1_900_000, with_id(long, op(long, 0))) });
    w.fail_next(Fault::Error { text: "e".repeat(200_000), permanent: true, retry_after: 0 });
    assert_eq!(w.listed(&[Lane::Dead])[0].payload.len(), 1_900_000);
}

#[test]
fn capacity_counts_pending_dead_and_outgoing_together() {
    let mut w = World::with(Supervision::default().capacity(4, 1_000));
    w.send(with_id("x", op("dead", 1)));
    w.fail_next(permanent());
    w.effect(send_to("B:b", op("out", 2)));
    w.send(op("a", 3));
    assert_refused(w.try_send([op("a", 4), op("a", 5)]), ErrorKind::MailboxFull, "capacity is 4 messages");
    w.send(op("a", 4));
    assert_refused(w.try_send([op("a", 5)]), ErrorKind::MailboxFull, "4 messages");
    assert_eq!(w.send_all([with_id("x", op("dead", 1))]), 0, "a repeat needs no room");
    assert_eq!(w.wake_at(T), [3, 4]);
    w.send(op("a", 5));
}

#[test]
fn capacity_counts_bytes() {
    let mut w = World::with(Supervision::default().capacity(100, 50));
    w.send(sized(20, op("a", 0)));
    assert_refused(w.try_send([sized(20, op("a", 0)), sized(11, op("a", 0))]), ErrorKind::MailboxFull, "50 bytes");
    w.send_all([sized(20, op("a", 0)), sized(10, op("a", 0))]);
    assert_eq!(w.counts().bytes, 50);
}

#[test]
fn an_alarm_that_replaces_another_needs_no_room() {
    let mut w = World::with(Supervision::default().capacity(1, 10));
    w.send(sized(10, with_id("x", alarm("a", 0))));
    w.apply([Effect::Send(sized(10, alarm("own", 0)))]);
    w.send_all([sized(10, alarm("a", 0)), sized(10, alarm("a", 0))]);
    assert_refused(w.try_send([sized(11, alarm("a", 0))]), ErrorKind::MailboxFull, "10 bytes");
    for messages in [vec![alarm("b", 0)], vec![op("a", 0)], vec![sized(10, with_id("x", alarm("a", 0))), op("b", 0)]] {
        assert_refused(w.try_send(messages), ErrorKind::MailboxFull, "1 messages");
    }
    assert_eq!(w.go_to(T + 1).start().name, name("own"));
    assert_refused(w.try_send([alarm("own", 0)]), ErrorKind::MailboxFull, "1 messages");
}

#[test]
fn the_actors_own_sends_have_headroom_up_to_a_limit() {
    // The stored counts are raised in place of storing that many messages.
    let cases = [
        ((5, u64::MAX), (10_005, 0), "10005 messages"),
        ((200_000, u64::MAX), (220_000, 0), "220000 messages"),
        ((5, 5), (1, 32_000_005), "32000005 bytes"),
        ((5, 1_000_000_000), (1, 1_100_000_000), "1100000000 bytes"),
    ];
    for (capacity, (rows, bytes), limit) in cases {
        let mut w = World::with(Supervision::default().capacity(capacity.0, capacity.1));
        w.audits = false;
        w.disk.plant_usage(rows - 1, u64::saturating_sub(bytes, 1));
        w.reopen();
        w.effect(Effect::Send(alarm("a", 1)));
        w.effect(Effect::Send(alarm("a", 2)));
        for effect in [Effect::Send(op("b", 0)), send_to("B:b", op("b", 0)), every(5, alarm("b", 0))] {
            let refusal = w.try_apply([effect]).unwrap_err();
            assert!(refusal.starts_with(&format!("mailbox full: its capacity is {limit}")), "{refusal}");
        }
        assert_eq!((w.numbers(&Lane::PENDING), w.counts().outgoing), (vec![2], 0));
    }
}

/// When a handler that starts at `T` times out, when its grace would end, and whether its start is recorded.
fn timing(rules: Supervision) -> (Millis, Millis, Durability) {
    let mut w = World::of(Deploy { rules, policy: None, ..Deploy::default() });
    w.go_to(T - 1).send(alarm("a", 1));
    let running = w.go_to(T).start();
    assert_eq!(T + w.scheduler.hook_timeout(), running.times_out);
    (running.times_out, w.grace_ends(&running), running.durability)
}

fn starts_per_event(rules: Supervision) -> usize {
    let call = World::with(rules).try_call((0..101).map(|n| op("a", n)), History::default(), |_| Some(done([])));
    call.unwrap().begun.len()
}

#[test]
fn settings_have_the_documented_defaults() {
    let mut w = World::new();
    assert_eq!(timing(Supervision::default()), (T + 300_000, T + 900_000, Durability::Lazy));
    assert_eq!(starts_per_event(Supervision::default()), 100);
    w.send_all((0..11).map(|n| op(&format!("a:{n}"), n)));
    (0..10).for_each(|_| drop(w.start()));
    assert_eq!(w.next(), None);
}

#[test]
fn settings_reach_the_supervisor() {
    let policy = Policy::default().timeout(ms(7)).grace(Duration::MAX).max_interruptions(0);
    assert_eq!(timing(Supervision::default().policy(policy)), (T + 7, END_OF_TIME, Durability::Upfront));
    assert_eq!(starts_per_event(Supervision::default().starts_per_event(3)), 3);
    assert_eq!(starts_per_event(Supervision::default().starts_per_event(0)), 1);
}

#[test]
fn a_name_is_shown_with_its_key() {
    assert_eq!([name("a").to_string(), name("a:b").to_string()], ["a", "a:b"]);
}

#[test]
fn a_clock_that_starts_at_zero_hides_no_message() {
    let mut w = World::vacant();
    w.go_to(0).send(op("a", 1));
    w.started();
    assert_eq!(w.wake_at(0), [1]);
}

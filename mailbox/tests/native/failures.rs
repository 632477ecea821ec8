//! Retries, dead letters, interruptions and messages that cannot be read.

use std::{cell::Cell, collections::BTreeSet};

use super::world::*;

#[test]
fn f1_a_retry_keeps_its_place_and_its_counts_and_waits_for_a_wake() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("a", 2)]);
    w.fail_next(transient());
    w.reopen();
    w.send(at(0, op("a", 3)));
    assert_eq!((w.wake_at(T + 999), w.alarm_time()), (vec![], Some(T + 1_000)));
    assert_eq!(w.go_to(T + 1_000).peek(), None);
    assert_eq!(w.next().unwrap().attempt, 2);
    assert_eq!(w.wake_at(T + 1_000), [1, 2, 3]);
}

#[test]
fn f1_by_default_ten_attempts_are_made_with_a_jittered_doubling_wait() {
    let mut w = World::with_policy(Policy::default());
    w.send(op("a", 1));
    let mut shortened = 0;
    for full in [1, 2, 4, 8, 16, 32, 64, 128, 256].map(|seconds| seconds * 1_000) {
        w.fail_next(transient());
        let wait = w.alarm_time().unwrap() - w.now;
        assert!((full / 2..=full).contains(&wait), "{wait} of {full}");
        shortened += full - wait;
        w.go_to(w.now + wait);
    }
    w.fail_next(transient());
    assert_eq!(w.lifecycle(), &Lifecycle::default());
    assert!(shortened > 0 && w.counts().dead == 1);
}

#[test]
fn f1_giving_up_leaves_a_dead_letter_and_frees_the_name() {
    let mut w = World::with_policy(policy().max_attempts(1).on_give_up(Directive::Restart));
    let key = w.send(with_id("x", op("a", 1)));
    w.send(op("a", 2));
    w.fail_next(transient());
    let next = Next::GiveUp(Directive::Restart);
    let failure = Failure { cause: Cause::Error, text: "try again".into(), attempt: 1, failures: 1, at: T, next };
    let outcome = Outcome::Failed(failure.clone());
    assert_eq!(w.outcome("x"), Some(outcome.clone()));
    assert_eq!(w.listed(&[Lane::Dead])[0].record.failure, Some(failure.clone()));
    let notices = [
        Notice::AttemptFailed { name: name("a"), failure: failure.clone() },
        Notice::GivenUp { name: name("a"), failure },
        Notice::Settled { key, outcome },
        Notice::Stopped { by: Directive::Restart },
    ];
    assert_eq!(w.take_notices(), notices);
    assert_eq!((w.wake_at(T + 1_000), w.numbers(&[Lane::Dead]), w.alarm_time()), (vec![2], vec![1], None));
}

#[test]
fn f1_a_postponement_keeps_the_last_error() {
    let mut w = World::new();
    w.send(op("a", 1));
    w.fail_next(transient());
    w.go_to(T + 1_000).fail_next(Fault::Postponed(50));
    assert_eq!(w.alarm_time(), Some(T + 1_050));
    assert_eq!(w.listed(&Lane::PENDING)[0].record.failure.as_ref().unwrap().text, "try again");
}

#[test]
fn f2_an_alarms_timeout_is_final_and_an_operations_is_retried() {
    let mut w = World::new();
    w.send_all([op("a", 1), alarm("b", 2)]);
    w.go_to(T + 1).fail_next(Fault::TimedOut);
    w.fail_next(Fault::TimedOut);
    assert_eq!((w.numbers(&Lane::PENDING), w.numbers(&[Lane::Dead])), (vec![1], vec![2]));
}

#[test]
fn f4_a_claim_survives_a_crash_and_two_interruptions_make_a_message_run_alone() {
    let starts_alone = |w: &mut World| {
        w.start();
        w.send(op("other", 2));
        let is_alone = w.next().is_none();
        w.operate(Action::Cancel, Selection::Name(name("other")));
        is_alone
    };
    let mut w = World::new();
    let key = w.send(op("a", 1));
    for (crashes, alone) in [(1, false), (2, false), (3, true)] {
        assert_eq!(starts_alone(&mut w), alone);
        w.reopen();
        assert_eq!((w.stored(key).started, w.deadline()), (Some(w.now), due(w.now, Why::Recovery)));
        assert_eq!(w.next(), None);
        let tally = w.stored(key).record.tally;
        assert_eq!((tally.interruptions, tally.cuts), (crashes, 0));
        w.go_to(w.alarm_time().unwrap());
    }
    w.fail_next(transient());
    assert!(!starts_alone(w.go_to(T + HOUR)));
}

#[test]
fn f5_the_culprit_of_a_panic_is_claimed_once_by_its_sequence_number() {
    let mut w = World::new();
    let messages = [op("a", 1), op("b", 2), alarm("c", 3), op("a", 4), at(T + 9, alarm("d", 5))];
    let keys = messages.map(|message| w.send(message));
    let failures = |w: &World| keys.map(|key| w.stored(key).record.tally.failures);
    for index in [1, 1, 2, 3, 4] {
        let seq = w.stored(keys[index]).place.seq;
        w.go_to(T + 1).trap(Suspect::Attempt { seq });
    }
    assert_eq!(failures(&w), [0, 1, 1, 0, 0]);
    let claimed_already = w.start();
    w.trap(claimed_already.suspect);
    assert_eq!((failures(&w), w.counts().running), ([1, 1, 1, 0, 0], 0));
}

/// Cuts a `failed` hook off until it is skipped: `excuses` times by a restart, then by crashes. Returns its tries.
fn tries_of_a_failed_hook(w: &mut World, excuses: usize) -> usize {
    let running = w.start();
    let (mut hook, mut tries) = (w.fail_into_hook(&running, permanent()), 0);
    while hook.is_some() {
        tries += 1;
        assert!(tries < 100, "the hook is tried for ever");
        assert_eq!((w.next(), w.counts().dead), (None, 0));
        if tries <= excuses {
            w.steer(Command::Restart);
        }
        w.reopen();
        assert_eq!((w.begin_hook(), w.deadline().unwrap().why), (None, Why::FailedHook));
        hook = w.go_to(w.scheduler.next_timer().unwrap()).begin_hook();
    }
    tries
}

#[test]
fn s4_the_name_is_held_for_the_failed_hook_which_gets_three_tries() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("a", 2)]);
    assert_eq!(tries_of_a_failed_hook(&mut w, 0), 3);
    assert_eq!(w.take_notices()[0], Notice::HookSkipped { name: name("a") });
    assert_eq!((w.wake_at(w.now), w.counts().dead), (vec![2], 1));
}

#[test]
fn s4_each_excuse_gives_the_failed_hook_one_more_try_up_to_fifty() {
    for (excuses, expected) in [(1, 4), (50, 53), (300, 53)] {
        let mut w = World::new();
        w.send(op("a", 1));
        assert_eq!(tries_of_a_failed_hook(&mut w, excuses), expected, "after {excuses} excuses");
    }
}

#[test]
fn f6_scenario_10_a_parked_message_holds_up_only_its_name_and_runs_once_unparked() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("a", 2), op("b", 3)]);
    assert_eq!(w.counts().unreadable, 0);
    w.park_next();
    assert_eq!(w.take_notices(), [Notice::Parked { name: name("a"), reason: "another shape".into() }]);
    assert_eq!((w.wake_at(T + 5), w.deadline(), w.counts().unreadable), (vec![3], due(T + 1_000, Why::Parked), 1));
    assert!(w.listed(&Lane::PENDING).iter().map(|item| item.unreadable).eq([true, false]));
    w.reopen();
    assert_eq!(w.next().unwrap().attempt, 1);
    assert_eq!((w.wake_at(T + 5), w.counts().unreadable), (vec![1, 2], 0));
}

#[test]
fn f6_parked_messages_are_paged_and_looked_at_ever_less_often() {
    let mut w = World::of(Deploy { can_read: |payload| payload >= &[100][..], ..Deploy::default() });
    w.send_all((0..103).map(|n| op(&format!("a:{n}"), n)));
    w.go_to(T + 7);
    (0..103).for_each(|_| w.park_next());
    assert_eq!(w.deadline(), due(T + 1_007, Why::Parked));
    // A wake looks at 100 of them, and the next goes on from there.
    assert_eq!((w.wake_at(T + 1_007), w.deadline()), (vec![], due(T + 1_007, Why::Parked)));
    assert_eq!(w.wake_at(T + 1_007), [100, 101, 102]);
    // With fewer than 100 left, one wake sees them all.
    w.operate(Action::Cancel, Selection::Name(name("a:0")));
    for (age, wait) in [(4_000, 4_000), (HOUR, 300_000)] {
        assert_eq!((w.wake_at(T + 7 + age), w.deadline()), (vec![], due(T + 7 + age + wait, Why::Parked)));
    }
}

#[test]
fn f6_an_unreadable_alarm_can_still_be_replaced() {
    let mut w = World::new();
    w.send_all([alarm("a", 1), alarm("b", 2)]);
    w.go_to(T + 1).park_next();
    let running = w.start();
    w.send_all([alarm("a", 3), alarm("b", 4)]);
    w.end(&running, unreadable());
    assert_eq!((w.wake_at(T + 2), w.counts()), (vec![3, 4], Counts::default()));
}

#[test]
fn f6_the_reason_why_a_message_is_parked_is_kept_until_none_is() {
    let mut w = World::new();
    w.send(op("a", 1));
    assert_eq!(w.parked_reason(), None);
    w.park_next();
    w.reopen();
    assert_eq!(w.parked_reason(), Some("the message \"Kind\" waits for a deploy: another shape"));
    assert_eq!((w.wake_at(T + 1), w.parked_reason()), (vec![1], None));
}

#[test]
fn f6_a_look_at_the_parked_messages_that_takes_two_wakes_reads_each_once() {
    thread_local! {
        static LOOKS: Cell<u32> = const { Cell::new(0) };
    }
    let can_read = |_: &[u8]| {
        LOOKS.set(LOOKS.get() + 1);
        false
    };
    let mut w = World::of(Deploy { can_read, ..Deploy::default() });
    w.audits = false;
    // The first wake ends with one that is in the header.
    w.send_all((0..99).map(|n| in_table(&n.to_string(), n)).chain([op("a", 99), op("b", 100)]));
    (0..101).for_each(|_| w.park_next());
    LOOKS.set(0);
    for looks in [100, 101] {
        assert_eq!((w.wake_at(T + HOUR), LOOKS.get()), (vec![], looks));
    }
}

#[test]
fn f1_jitter_spreads_the_retries_of_messages_that_fail_together() {
    let mut w = World::with_policy(policy().backoff(Backoff::fixed(ms(HOUR)).jitter()));
    w.send_all((0..5).map(|n| op(&format!("a:{n}"), n)));
    (0..5).for_each(|_| w.fail_next(transient()));
    let times = BTreeSet::from_iter(w.listed(&Lane::ALL).iter().map(|item| item.record.not_before));
    assert_eq!(times.range(T + HOUR / 2..=T + HOUR).count(), 5, "{times:?}");
}

#[test]
fn f2_what_a_voided_handler_returns_has_no_effect() {
    let mut w = World::new();
    let run = w.request(false);
    let voided = w.scheduler.void(&run);
    drop(w.end_run(voided, done([Effect::Send(op("a", 1))])).unwrap());
    assert_eq!(w.counts(), Counts::default());
}

#[test]
fn s4_a_failure_is_durable_before_its_hook_runs() {
    let mut w = World::new();
    let handler = w.call(op("a", 1)).unwrap();
    let hook = w.fail_into_hook(&handler, transient()).unwrap();
    assert_eq!((handler.durability, hook.durability), (Durability::Lazy, Durability::Upfront));
}

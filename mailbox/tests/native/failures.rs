//! Retries, dead letters, interruptions and messages that cannot be read.

use super::world::*;

#[test]
fn f1_a_retry_keeps_its_place_and_its_counts_and_waits_for_a_wake() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("a", 2)]);
    w.fail_next(transient());
    w.reopen();
    w.send(at(0, op("a", 3)));
    assert_eq!((w.wake_at(T + 999), w.alarm_time()), (vec![], Some(T + 1_000)));
    assert_eq!(w.go_to(T + 1_000).next_message(&[], None), Ok(None));
    assert_eq!(w.next().unwrap().record.tally.attempts, 1);
    assert_eq!(w.wake_at(T + 1_000), [1, 2, 3]);
}

#[test]
fn f1_by_default_ten_attempts_are_made_with_a_jittered_doubling_wait() {
    let mut w = World::new();
    w.send(op("a", 1));
    let mut shortened = 0;
    for full in [1, 2, 4, 8, 16, 32, 64, 128, 256].map(|seconds| seconds * 1_000) {
        let entry = w.start();
        w.fail(entry, transient(), &Policy::default());
        let wait = w.alarm_time().unwrap() - w.now;
        assert!((full / 2..=full).contains(&wait), "{wait} of {full}");
        shortened += full - wait;
        w.go_to(w.now + wait);
    }
    let entry = w.start();
    assert_eq!(w.fail(entry, transient(), &Policy::default()), Directive::Resume);
    assert!(shortened > 0 && w.counts().dead == 1);
}

#[test]
fn f1_giving_up_leaves_a_dead_letter_and_frees_the_name() {
    let mut w = World::new();
    w.send_all([with_id("x", op("a", 1)), op("a", 2)]);
    let entry = w.start();
    let key = entry.record.key;
    let directive = w.fail(entry, transient(), &policy().max_attempts(1).on_give_up(Directive::Restart));
    let next = Next::GiveUp(Directive::Restart);
    let failure = Failure { cause: Cause::Error, text: "try again".into(), attempt: 1, at: T, next };
    let outcome = Outcome::Failed(failure.clone());
    assert_eq!((directive, w.outcome("x")), (Directive::Restart, Some(outcome.clone())));
    assert_eq!(w.listed(&[Lane::Dead])[0].record.failure, Some(failure.clone()));
    assert_eq!(w.take_notices(), [Notice::Settled { key, outcome }, Notice::GivenUp { name: name("a"), failure }]);
    assert_eq!((w.wake_at(T), w.numbers(&[Lane::Dead]), w.alarm_time()), (vec![2], vec![1], None));
}

#[test]
fn f1_a_postponement_keeps_the_last_error() {
    let mut w = World::new();
    w.send(op("a", 1));
    w.fail_next(transient());
    w.go_to(T + 1_000).fail_next(Ending::Postponed(50));
    assert_eq!(w.alarm_time(), Some(T + 1_050));
    assert_eq!(w.listed(&Lane::PENDING)[0].record.failure.as_ref().unwrap().text, "try again");
}

#[test]
fn f2_an_alarms_timeout_is_final_and_an_operations_is_retried() {
    let mut w = World::new();
    w.send_all([op("a", 1), alarm("b", 2)]);
    w.go_to(T + 1).fail_next(Ending::TimedOut);
    w.fail_next(Ending::TimedOut);
    assert_eq!((w.numbers(&Lane::PENDING), w.numbers(&[Lane::Dead])), (vec![1], vec![2]));
}

#[test]
fn f4_a_claim_survives_a_crash_and_two_interruptions_make_a_message_run_alone() {
    let mut w = World::new();
    w.send(op("a", 1));
    for alone in [false, false, true] {
        assert_eq!(w.start().runs_alone(), alone);
        w.reopen();
        let [claim] = w.claims() else { panic!("one attempt was running") };
        assert_eq!((claim.started, claim.cut, claim.replaced), (w.now, false, false));
        let entry = w.entry(&claim.place).unwrap().unwrap();
        w.fail(entry, Ending::Interrupted("crash".into()), &policy());
        w.go_to(w.alarm_time().unwrap());
    }
    w.fail_next(transient());
    assert!(!w.go_to(T + HOUR).start().runs_alone());
}

#[test]
fn f5_the_culprit_of_a_panic_is_claimed_once_by_its_sequence_number() {
    let mut w = World::new();
    let sent = w.send_all([op("a", 1), op("b", 2), alarm("c", 3), op("a", 4), at(T + 9, alarm("d", 5))]);
    for index in [1, 1, 2, 3, 4] {
        w.go_to(T + 1).commit(|mailbox| mailbox.claim_culprit(sent[index].place.seq));
    }
    assert!(w.claims().iter().map(|claim| &claim.place).eq([&sent[1].place, &sent[2].place]));
}

#[test]
fn s4_the_name_is_held_for_the_failed_hook_which_gets_three_tries() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("a", 2)]);
    let mut entry = w.start();
    assert!(w.commit(|mailbox| mailbox.end_attempt(&mut entry, permanent(), &policy())));
    w.reopen();
    assert_eq!((w.next(), w.counts().dead), (None, 0));
    let seq = entry.place.seq;
    let tries = [seq, seq, seq, seq, seq + 1].map(|seq| w.commit(|m| Ok(m.report_again(seq))));
    assert_eq!(tries, [true, true, true, false, false]);
    let mut entry = w.entry(&entry.place).unwrap().unwrap();
    w.commit(|mailbox| mailbox.conclude(&mut entry));
    assert_eq!((w.wake_at(T), w.counts().dead), (vec![2], 1));
}

#[test]
fn s4_each_excuse_gives_the_failed_hook_one_more_try_up_to_fifty() {
    for (excuses, expected) in [(1, 4), (50, 53), (300, 53)] {
        let mut w = World::new();
        w.send_all([op("a", 1)]);
        let mut entry = w.start();
        w.commit(|mailbox| mailbox.end_attempt(&mut entry, permanent(), &policy()));
        for _ in 0..excuses {
            w.change(|mailbox| mailbox.excuse_report(entry.place.seq));
        }
        w.reopen();
        let tries = (0..100).filter(|_| w.commit(|mailbox| Ok(mailbox.report_again(entry.place.seq)))).count();
        assert_eq!(tries, expected, "after {excuses} excuses");
    }
}

fn park_next(w: &mut World) {
    let mut entry = w.start();
    w.commit(|mailbox| mailbox.park(&mut entry, "unknown kind".into()));
}

#[test]
fn f6_scenario_10_a_parked_message_holds_up_only_its_name_and_runs_once_unparked() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("a", 2), op("b", 3)]);
    assert!(!w.has_parked());
    park_next(&mut w);
    assert_eq!(w.take_notices(), [Notice::Parked { name: name("a"), reason: "unknown kind".into() }]);
    assert_eq!((w.wake_at(T + 5), w.alarm_time(), w.has_parked()), (vec![3], None, true));
    assert!(w.listed(&Lane::PENDING).iter().map(|item| item.unreadable).eq([true, false]));
    let mut entry = w.parked(None, 10).unwrap().remove(0);
    assert_eq!(entry.record.tally.attempts, 0);
    w.commit(|mailbox| mailbox.unpark(&mut entry));
    assert_eq!((w.wake_at(T + 5), w.has_parked()), (vec![1, 2], false));
}

#[test]
fn f6_parked_messages_are_paged_and_looked_at_ever_less_often() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("b", 2), op("c", 3)]);
    w.go_to(T + 7);
    (0..3).for_each(|_| park_next(&mut w));
    let first = w.parked(None, 2).unwrap();
    let rest = w.parked(first.last(), 2).unwrap();
    assert!(first.iter().chain(&rest).map(|entry| entry.place.name.to_string()).eq(["a", "b", "c"]));
    for (age, wait) in [(0, 1_000), (4_000, 4_000), (HOUR, 300_000)] {
        assert_eq!(w.go_to(T + 7 + age).next_recheck(), T + 7 + age + wait);
    }
}

#[test]
fn f6_an_unreadable_alarm_can_still_be_replaced() {
    let mut w = World::new();
    w.send_all([alarm("a", 1), alarm("b", 2)]);
    park_next(w.go_to(T + 1));
    let mut running = w.start();
    w.send_all([alarm("a", 3), alarm("b", 4)]);
    w.commit(|mailbox| mailbox.park(&mut running, "unknown kind".into()));
    assert_eq!((w.wake_at(T + 2), w.counts()), (vec![3, 4], Counts::default()));
}

//! When a batch starts, which messages it has, and how one that fails is halved.

use serde_bytes::ByteBuf;

use super::*;
use crate::disk::count_steps;

fn batched(size: usize, wait: Millis) -> Kind {
    plain(policy().batch(size, ms(wait))).handling(Handling::Batches)
}

fn members(batch: &Begun) -> Vec<u32> {
    let payloads: Vec<ByteBuf> = codec::decode("batch", &batch.payload).unwrap();
    payloads.iter().map(|payload| codec::decode("number", payload).unwrap()).collect()
}

/// Completes the next batch, and returns its members.
#[track_caller]
fn run_batch(w: &mut World) -> Vec<u32> {
    let batch = w.start();
    w.finish(&batch);
    members(&batch)
}

/// An actor with the numbers from 1 to `count` under one name.
fn with_queue(kind: Kind, count: u32) -> World {
    let mut w = with_kind(kind);
    w.send_all((1..=count).map(|number| op("a", number)));
    w
}

#[test]
fn l8_full_batches_start_at_once_and_the_rest_is_shown_as_filling_until_its_time() {
    let mut w = with_queue(batched(3, 1_000), 7);
    assert_eq!([run_batch(&mut w), run_batch(&mut w)], [[1, 2, 3], [4, 5, 6]]);
    assert_eq!(w.deadline(), due(T + 1_000, Why::NotDue));
    assert_eq!(waits(w.go_to(T + 998)), [Some((Reason::Batch, Some(T + 1_000)))]);
    // Any message may have to wait a millisecond for its wake.
    assert_eq!(waits(w.go_to(T + 999)), [None]);
    assert_eq!(w.next(), None);
    assert_eq!(run_batch(w.go_to(T + 1_000)), [7]);
}

#[test]
fn l8_a_batch_takes_own_and_outside_messages_alike_and_ends_before_another_kind() {
    let mut w = with_kind(batched(10, 0));
    w.effect(Effect::Send(op("a", 1)));
    w.send_all([op("a", 2), of_kind("Other", op("a", 3)), op("a", 4)]);
    assert_eq!(run_batch(w.go_to(T + 1)), [1, 2]);
    assert_eq!(w.numbers(&Lane::PENDING), [3, 4]);
}

#[test]
fn l8_a_batch_ends_at_2_mb() {
    for (second, count) in [(1_000_000, 2), (1_000_001, 1)] {
        let mut w = with_kind(batched(10, 0));
        w.send_all([1_000_000, second, 5].map(|size| sized(size, op("a", 0))));
        let batch = w.start();
        w.finish(&batch);
        assert_eq!(w.counts().pending, 3 - count);
    }
}

#[test]
fn l8_an_alarm_from_before_its_kind_had_batches_runs_alone() {
    let mut w = with_kind(plain(policy()));
    w.send_all([alarm("a", 1), op("a", 2)]);
    w.redeploy(batched(10, 0));
    assert_eq!(run_batch(w.go_to(T + 1)), [1]);
    assert_eq!(run_batch(&mut w), [2]);
}

#[test]
fn l8_the_halves_of_a_batch_start_in_the_next_wake_and_go_on_counting_its_attempts() {
    let mut w = with_queue(batched(4, 0), 4);
    let whole = w.start();
    let hook = w.fail_into_hook(&whole, permanent()).unwrap();
    assert_eq!((members(&hook), hook.failure.as_ref().unwrap().next), (vec![1, 2, 3, 4], Next::Retry(T + 1)));
    w.finish(&hook);
    let tally = w.listed(&Lane::PENDING)[0].record.tally;
    assert_eq!((tally.attempts, tally.outcomes, tally.failures), (1, 1, 0));
    assert_eq!((w.next(), w.alarm_time()), (None, Some(T + 1)));
    let half = w.go_to(T + 1).start();
    assert_eq!((members(&half), half.attempt), (vec![1, 2], 2));
    w.finish(&half);
    assert_eq!(run_batch(&mut w), [3, 4]);
}

#[test]
fn l8_no_later_member_of_a_running_batch_can_be_cancelled_alone() {
    let mut w = with_kind(batched(2, 0));
    w.send_all([op("a", 1), op("a", 2), op("b", 3), op("b", 4), op("b", 5)]);
    let _running = [w.start(), w.start()];
    let listed = w.listed(&Lane::PENDING);
    let places = [1, 3, 4].map(|index| listed[index].place.clone());
    assert_eq!(w.operate(Action::Cancel, Selection::Places(places.into())), 1);
    assert_eq!(w.numbers(&Lane::PENDING), [1, 2, 3, 4]);
}

#[test]
fn l8_a_batch_keeps_its_members_and_its_key_through_a_deploy_of_a_smaller_size() {
    let mut w = with_queue(batched(5, 0), 8);
    let first = w.start();
    w.fail(&first, transient());
    w.redeploy(batched(2, 0));
    let retry = w.go_to(T + 1_000).start();
    assert_eq!((members(&retry), retry.key), (vec![1, 2, 3, 4, 5], first.key));
    w.finish(&retry);
    assert_eq!(run_batch(&mut w), [6, 7]);
}

#[test]
fn l8_a_deploy_moves_the_time_of_a_batch_that_has_yet_to_start() {
    let mut w = with_queue(batched(2, 1_000), 2);
    w.redeploy(batched(3, 500));
    assert_eq!((w.next(), w.alarm_time()), (None, Some(T + 500)));
    w.redeploy(plain(policy().concurrency(1)));
    assert_eq!(w.wake_at(T), [1, 2]);
}

#[test]
fn c1_the_commit_of_a_batch_reads_no_more_beside_a_large_backlog_than_beside_a_small_one() {
    for size_on_retry in [3, 2] {
        let [small, large] = [20, 60].map(|count| {
            let mut w = with_queue(batched(3, 0), count);
            w.fail_next(transient());
            w.redeploy(batched(size_on_retry, 0));
            let batch = w.go_to(T + 1_000).start();
            count_steps(|| w.finish(&batch))
        });
        assert_eq!(small, large, "{size_on_retry}");
    }
}

#[test]
fn l6_the_expired_first_of_a_batch_that_waits_for_a_retry_is_given_up_alone() {
    let mut w = with_kind(plain(policy().batch(5, ms(0)).expires_after(ms(500))).handling(Handling::Batches));
    for (time, number) in [(T, 1), (T + 400, 2)] {
        w.go_to(time).send(op("a", number));
    }
    w.fail_next(Fault::Postponed(200));
    let batch = w.go_to(T + 600).start();
    assert_eq!((batch.scheduled, w.numbers(&[Lane::Dead])), (T + 400, vec![1]));
}

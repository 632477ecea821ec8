//! Cancel, purge, redrive and run-now, on few rows and on many.
//!
//! An action gets through 100 rows at once, and each wake through 500 more before it starts anything.

use super::world::*;

fn bury_all(w: &mut World, messages: impl IntoIterator<Item = NewMessage>) {
    w.send_all(messages);
    w.bury_all();
}

#[test]
fn f3_cancel_removes_a_names_messages_and_voids_its_attempt_with_no_dead_letter() {
    let mut w = World::new();
    w.send_all([with_id("running", op("a", 1)), with_id("waiting", alarm("a", 2)), op("a:key", 3)]);
    w.effect(Effect::Send(op("a", 4)));
    w.fail_next(transient());
    let other = w.start();
    let running = w.go_to(T + 1_000).start();
    w.take_notices();
    assert_eq!(w.operate(Action::Cancel, Selection::Name(name("a"))), 3);
    let notices = w.take_notices();
    let settled = Notice::Settled { key: running.key, outcome: Outcome::Cancelled };
    assert_eq!((&notices[0], notices.len()), (&settled, 3));
    assert_eq!([w.outcome("running"), w.outcome("waiting")], [Some(Outcome::Cancelled), Some(Outcome::Cancelled)]);
    assert_eq!(w.numbers(&Lane::ALL), [3]);
    assert!(claimed(&w).iter().map(|item| item.record.key).eq([other.key]));
}

#[test]
fn c2_a_large_cancel_takes_effect_at_once_and_deletes_in_portions() {
    let mut w = World::new();
    w.send_all((0..619).map(|n| op("a", n)).chain([with_id("last", op("a", 619)), op("b", 1_000)]));
    assert_eq!(w.operate(Action::Cancel, Selection::Name(name("a"))), 100);
    w.reopen();
    assert_eq!((w.outcome("last"), w.numbers(&Lane::ALL)), (Some(Outcome::Cancelled), vec![1_000]));
    w.send_all([op("a", 1_001), alarm("a", 1_002)]);
    assert_eq!(w.go_to(T + 1).run_all(), [1_000, 1_001]);
    for left in [21, 1] {
        assert_eq!(w.deadline(), due(T + 1, Why::Sweep));
        w.sweep_on();
        assert_eq!(w.counts().pending, left);
    }
    assert_eq!(w.wake_at(T + 2), [1_002]);
}

#[test]
fn c2_a_large_reset_runs_none_of_its_rows_and_keeps_the_order_of_the_rest() {
    let mut w = World::new();
    w.apply((0..610).map(|n| Effect::Send(op(&format!("a:{n:03}"), n))));
    w.send(op("a:609", 200));
    w.go_to(T + 5).effect(Effect::Reset);
    w.started();
    w.effect(Effect::Send(op("a:609", 201)));
    assert_eq!((w.numbers(&Lane::ALL), w.upcoming(1_000).unwrap().len()), (vec![200, 201], 1));
    assert_eq!((w.wake_at(T + 6), w.is_sweeping()), (vec![200, 201], true));
}

#[test]
fn a1_an_alarm_is_replaced_however_many_cancelled_ones_are_not_deleted_yet() {
    let mut w = World::unaudited();
    w.send_all((0..610).map(|n| alarm(&format!("a:{n}"), n)));
    for round in 0..6 {
        w.send(alarm("z", round));
        w.operate(Action::Cancel, Selection::All);
    }
    w.send_all([alarm("z", 1_000), alarm("z", 1_001)]);
    w.audits = true;
    w.sweep_to_the_end();
    assert_eq!(w.numbers(&Lane::ALL), [1_001]);
}

#[test]
fn c2_a_large_destroy_ends_with_no_table() {
    let mut w = World::new();
    w.apply((0..110).map(|n| Effect::Send(op("a", n))));
    w.effect(Effect::Destroy);
    assert_eq!((w.disk.has_tables(), w.lifecycle().vacant, w.deadline()), (true, true, due(T, Why::Sweep)));
    w.sweep_on();
    assert_eq!((w.disk.has_tables(), w.alarm_time()), (false, None));
}

#[test]
fn cancelling_picked_messages_moves_their_queues_on() {
    let mut w = World::new();
    bury_all(&mut w, [op("dead", 0)]);
    w.send_all([op("a", 1), op("a", 2), op("b", 3), op("b", 4), op("b", 5)]);
    w.apply([send_to("B:b", op("c", 6)), send_to("B:b", op("c", 7))]);
    let running = w.start();
    let listed = w.listed(&Lane::ALL);
    let picked = [0, 0, 2, 4, 5, 7].map(|index| listed[index].place.clone());
    assert_eq!(w.operate(Action::Cancel, Selection::Places(picked.into())), 4);
    w.finish(&running);
    assert_eq!((w.wake_at(T + 1), w.numbers(&Lane::ALL)), (vec![2, 4], vec![7, 0]));
}

#[test]
fn cancelling_a_name_does_not_stall_a_receiver_that_is_spelled_the_same() {
    let mut w = World::new();
    w.apply([send_to("B:b", op("c", 1)), send_to("B:b", op("c", 2))]);
    w.send_all((0..110).map(|n| op("B:b", n)));
    w.effect(Effect::Cancel(name("B:b")));
    let front = w.listed(&[Lane::Outbox]).remove(0).place;
    w.operate(Action::Cancel, Selection::Places(vec![front]));
    w.sweep_to_the_end();
    assert!(w.go_to(T + 1).ship().is_some());
}

#[test]
fn a_redriven_message_goes_last_with_its_key_its_id_and_new_budgets() {
    let mut w = World::new();
    bury_all(&mut w, [with_id("x", alarm("a", 1)), op("b", 2)]);
    let dead = w.listed(&[Lane::Dead]).remove(0);
    let pending = w.send(op("a", 3));
    let pending = w.stored(pending);
    w.send(at(T + HOUR, alarm("a", 4)));
    assert_eq!(w.operate(Action::Redrive, Selection::Places(vec![dead.place, pending.place])), 1);
    assert!(matches!(w.standing("x"), Ok(Some(Standing::Pending { attempts: 1, .. }))));
    let record = w.listed(&[Lane::Operation]).remove(1).record;
    let tally = record.tally;
    assert_eq!((record.key, tally.attempts, tally.outcomes, tally.failures), (dead.record.key, 1, 1, 0));
    assert_eq!((w.wake_at(T + 2), w.numbers(&Lane::ALL)), (vec![3, 1], vec![4, 2]));
    assert!(matches!(w.outcome("x"), Some(Outcome::Completed(_))));
}

#[test]
fn c2_a_large_redrive_keeps_the_order_and_does_not_chase_what_dies_again() {
    let mut w = World::new();
    bury_all(&mut w, (0..610).map(|n| op("a", n)));
    assert_eq!(w.operate(Action::Redrive, Selection::All), 100);
    assert_eq!(w.numbers(&[Lane::Dead]).len(), 510);
    w.go_to(T + 2).fail_next(permanent());
    assert!(w.is_sweeping());
    w.sweep_to_the_end();
    assert_eq!((w.wake_at(T + 3), w.numbers(&Lane::ALL)), ((1..610).collect(), vec![0]));
}

#[test]
fn c2_a_large_purge_holds_up_no_delivery_and_cannot_be_undone() {
    let mut w = World::new();
    bury_all(&mut w, (0..720).map(|n| with_id(&n.to_string(), op("a", n))));
    w.send(op("a", 1_000));
    assert_eq!(w.operate(Action::Purge, Selection::All), 100);
    assert_eq!(w.operate(Action::Redrive, Selection::Name(name("a"))), 0);
    assert_eq!((w.wake_at(T + 1), w.is_sweeping()), (vec![1_000], true));
    w.sweep_to_the_end();
    assert_eq!(w.counts(), Counts { result_bytes: 720 * 89, ..Counts::default() });
    assert!(matches!(w.outcome("719"), Some(Outcome::Failed(failure)) if failure.text == "hopeless"));
}

#[test]
fn run_now_brings_forward_what_waits_for_its_time_or_for_a_retry() {
    let mut w = World::new();
    w.send_all([op("retry", 1), op("retry", 2), op("running", 3)]);
    w.fail_next(transient());
    w.start();
    w.send_all([with_id("x", at(T + HOUR, alarm("later", 4))), at(T + 1, op("soon", 5)), at(T + 2, op("next", 6))]);
    assert_eq!(w.operate(Action::RunNow, Selection::Name(name("retry"))), 1);
    assert_eq!(w.operate(Action::RunNow, Selection::All), 2);
    assert!(matches!(w.standing("x"), Ok(Some(Standing::Pending { next, .. })) if next == T + 1));
    assert_eq!((w.wake_at(T), w.wake_at(T + 1)), (vec![], vec![1, 2, 5, 4, 6]));
}

#[test]
fn c2_a_large_run_now_reaches_every_row_in_order_and_holds_up_no_delivery() {
    let mut w = World::new();
    w.send_all((0..610).map(|n| at(T + HOUR + u64::from(n), op("a", n))));
    assert_eq!(w.operate(Action::RunNow, Selection::All), 100);
    assert_eq!((w.wake_at(T + 1), w.is_sweeping()), (Vec::from_iter(0..100), true));
    w.sweep_to_the_end();
    assert_eq!(w.wake_at(T + 2), Vec::from_iter(100..610));
}

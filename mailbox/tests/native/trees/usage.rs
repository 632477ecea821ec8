//! Counting what an actor uses, and its warning of many wakes.

use super::*;

const MIDNIGHT: Millis = 12 * DAY;

/// Wakes so many times with nothing to do. Returns the wakes, counted from 1, in which the actor has warned.
fn warnings(w: &mut World, wakes: u64) -> Vec<u64> {
    let mut warns = || {
        w.in_wake(|_| {});
        w.scheduler.take_notices().iter().any(|notice| matches!(notice, Notice::ManyWakes { wakes: 10_000 }))
    };
    (1..=wakes).filter(|_| warns()).collect()
}

fn attempt_at(w: &mut World, time: Millis) {
    w.go_to(time).send(op("a", 1));
    assert_eq!(w.run_all(), [1]);
}

#[test]
fn t6_each_row_written_is_counted_once_and_is_stored_by_the_commit_that_writes_it() {
    let mut w = World::vacant();
    w.disk.is_metered.set(true);
    w.started();
    for count in [1, 20, 3] {
        w.send_all((0..count).map(|n| op("a", n)));
        assert_eq!(w.usage_so_far().total.rows_written, w.disk.rows_written());
        w.run_all();
        assert_eq!(w.usage_so_far().total.rows_written, w.disk.rows_written());
    }
    w.reopen();
    let total = w.usage_so_far().total;
    assert_eq!((total.attempts, total.rows_written), (24, w.disk.rows_written()));
}

#[test]
fn t6_an_alarm_is_a_row_once_it_has_fired_or_been_replaced_and_counting_it_writes_none() {
    let mut w = World::new();
    let (before, written) = (w.usage_so_far().total, w.disk.rows_written());
    w.wake_at(T + 1);
    assert_eq!(w.usage_so_far().total, Spent { wakes: 1, rows_written: before.rows_written + 1, ..before });
    w.scheduler.count_replaced_alarms(3);
    assert_eq!(w.usage_so_far().total, Spent { wakes: 1, rows_written: before.rows_written + 4, ..before });
    assert_eq!(w.disk.rows_written(), written);
}

#[test]
fn t6_the_last_day_is_the_present_hour_and_the_23_before_it() {
    let mut w = World::new();
    for time in [0, HOUR - 1, HOUR, 5 * HOUR] {
        attempt_at(&mut w, MIDNIGHT + time);
    }
    for (time, attempts) in [(24 * HOUR - 1, 4), (24 * HOUR, 2), (25 * HOUR, 1), (29 * HOUR - 1, 1), (29 * HOUR, 0)] {
        let usage = w.go_to(MIDNIGHT + time).usage_so_far();
        assert_eq!((usage.last_day.attempts, usage.total.attempts), (attempts, 4), "after {time} ms");
    }
}

#[test]
fn t7_an_actor_warns_once_in_each_hour_in_which_it_passes_10_000_wakes() {
    let mut w = World::new();
    assert_eq!(warnings(w.go_to(MIDNIGHT), 9_000), [0; 0]);
    // The count goes on through commits and an eviction.
    attempt_at(&mut w, MIDNIGHT + 1);
    attempt_at(&mut w, MIDNIGHT + 2);
    w.go_to(MIDNIGHT + HOUR - 1).reopen();
    assert_eq!(warnings(&mut w, 1_100), [1_001]);
    attempt_at(&mut w, MIDNIGHT + HOUR - 1);
    assert_eq!(warnings(w.go_to(MIDNIGHT + HOUR), 10_100), [10_001]);
}

#[test]
fn t7_an_actor_with_a_limit_of_its_own_does_not_warn() {
    let rules = Supervision::default;
    for rules in [rules().budget(UsageBudget::per(ms(HOUR))), rules().unattended(ms(HOUR))] {
        assert_eq!(warnings(&mut World::with(rules), 10_001), [0; 0]);
    }
}

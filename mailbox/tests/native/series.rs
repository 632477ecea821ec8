//! Series at a fixed rate, and the runs that they make when they are late or are declared anew.

use super::world::*;

fn catching_up(span: Millis) -> Terms {
    Terms { catch_up: Some(span), ..Terms::default() }
}

fn declare(w: &mut World, period: Millis, terms: Terms) {
    w.effect(Effect::Schedule(alarm("a", 1), Recurrence::Every(period), terms));
}

/// Completes the runs that are due by then, and returns their times. All are counted from `T`.
fn runs_by(w: &mut World, time: Millis) -> Vec<Millis> {
    let mut times = Vec::new();
    // Each run takes a wake of its own.
    for wake in 0..8 {
        if let Some(run) = w.go_to(T + time + wake).in_wake(World::try_begin).unwrap() {
            w.finish(&run);
            times.push(run.scheduled - T);
        }
    }
    times
}

#[test]
fn a7_scenario_12_declaring_the_same_series_again_changes_nothing() {
    let mut w = World::new();
    for start in 0..10 {
        w.go_to(T + start * 5_000).reopen();
        let written = w.disk.rows_written();
        let once = Effect::Send(NewMessage { when: When::After(60_000), ..alarm("once", 2) });
        w.start_ends(done([every(60_000, alarm("tick", 1)), once]));
        assert_eq!(w.disk.rows_written() > written, start == 0);
    }
    assert_eq!((w.counts().pending, w.alarm_time()), (2, Some(T + 60_000)));
    assert_eq!(w.wake_at(T + 60_000), [1, 2]);
}

#[test]
fn a7_scenario_13_another_period_replaces_the_series_at_once_and_another_message_keeps_its_timing() {
    let other_kind = of_kind("Other", alarm("a", 1));
    let cases = [
        (10_000, alarm("a", 2), 2, 70_000),
        (10_000, alarm("a", 1), 1, 70_000),
        (HOUR, alarm("a", 200), 200, HOUR),
        (HOUR, other_kind, 1, HOUR),
    ];
    for (period, message, number, delay) in cases {
        let mut w = World::new();
        w.effect(every(HOUR, alarm("a", 1)));
        w.go_to(T + 60_000).effect(every(period, message.clone()));
        assert_eq!((w.counts().series, w.alarm_time()), (1, Some(T + delay)));
        assert_eq!((w.wake_at(T + delay), &w.listed(&[Lane::Series])[0].record.kind), (vec![number], &message.kind));
    }
}

#[test]
fn a7_a_run_that_is_due_still_happens_when_its_series_is_declared_anew() {
    for (period, next) in [(100, T + 200), (70, T + 175)] {
        for is_parked in [false, true] {
            let mut w = World::new();
            w.effect(every(100, alarm("a", 1)));
            let due = w.go_to(T + 105).next().unwrap();
            if is_parked {
                w.park_next();
            }
            w.effect(every(period, alarm("a", 2)));
            assert_eq!(w.go_to(T + 106).next().unwrap().key, due.key);
            assert_eq!((w.wake_at(T + 106), w.alarm_time()), (vec![2], Some(next)));
        }
    }
}

#[test]
fn a7_a_run_that_fails_after_its_series_was_declared_anew_is_retried_with_the_new_message() {
    let mut w = World::new();
    w.effect(every(100, alarm("a", 1)));
    let running = w.go_to(T + 100).start();
    w.effect(every(HOUR, alarm("a", 200)));
    w.fail(&running, transient());
    assert_eq!((w.wake_at(T + 1_100), w.alarm_time()), (vec![200], Some(T + 100 + HOUR)));
}

#[test]
fn a7_scenario_14_missed_runs_collapse_into_one_and_the_rate_stays_fixed() {
    let clock = |hours: u64, minutes: u64| T + (hours - 9) * HOUR + minutes * 60_000;
    let mut w = World::new();
    w.effect(every(HOUR, alarm("a", 1)));
    let first = w.go_to(clock(10, 0)).start();
    w.go_to(clock(10, 0) + 5_000).finish(&first);
    let second = w.go_to(clock(14, 20)).start();
    assert_eq!(second.scheduled, clock(11, 0));
    let Listed { place, record, .. } = w.stored(second.key);
    assert!(place.lane == Lane::Series && record.own && second.key != first.key);
    assert_eq!(record.kind, "Kind");
    w.finish(&second);
    assert_eq!(w.alarm_time(), Some(clock(15, 0)));
}

#[test]
fn a7_a_run_that_outlasts_its_period_is_followed_by_one_more() {
    let mut w = World::new();
    w.effect(every(100, alarm("a", 1)));
    let slow = w.go_to(T + 100).start();
    w.go_to(T + 450).finish(&slow);
    assert_eq!((w.wake_at(T + 451), w.alarm_time()), (vec![1], Some(T + 500)));
}

#[test]
fn a7_a_failed_run_goes_on_and_replaces_only_the_series_dead_letter() {
    let mut w = World::new();
    w.send(op("a", 9));
    w.fail_next(permanent());
    w.effect(every(100, alarm("a", 1)));
    for run in 1..=3 {
        assert_eq!(w.go_to(T + run * 100).next().unwrap().attempt, 1);
        w.fail_next(permanent());
        assert_eq!(w.numbers(&[Lane::Dead]), [1, 9]);
        assert_eq!(w.listed(&[Lane::Dead])[0].record.scheduled, T + run * 100);
    }
    w.send(op("a", 8));
    w.fail_next(permanent());
    assert_eq!((w.numbers(&[Lane::Dead]), w.alarm_time()), (vec![1, 9, 8], Some(T + 400)));
}

#[test]
fn a7_a_series_replaced_while_it_runs_has_no_further_run() {
    for back_again in [false, true] {
        let mut w = World::new();
        w.effect(every(100, alarm("a", 1)));
        let running = w.go_to(T + 100).start();
        w.effect(every(100, alarm("a", 1)));
        assert_eq!(w.counts().series, 1);
        w.effect(every(70, alarm("a", 2)));
        if back_again {
            w.effect(every(100, alarm("a", 1)));
        }
        w.finish(&running);
        assert_eq!(w.numbers(&Lane::ALL), [if back_again { 1 } else { 2 }]);
    }
}

#[test]
fn a7_an_alarm_leaves_a_series_alone_and_cancel_ends_it() {
    let mut w = World::new();
    w.effect(every(100, alarm("a", 1)));
    w.send(alarm("a", 2));
    assert_eq!((w.wake_at(T + 1), w.wake_at(T + 100)), (vec![2], vec![1]));
    w.effect(Effect::Cancel(name("a")));
    assert_eq!((w.counts(), w.alarm_time()), (Counts::default(), None));
}

#[test]
fn a7_running_a_series_now_does_not_use_its_run_up() {
    let mut w = World::new();
    w.effect(every(HOUR, alarm("a", 1)));
    w.operate(Action::RunNow, Selection::All);
    assert_eq!((w.wake_at(T + 1), w.alarm_time()), (vec![1], Some(T + HOUR)));
}

#[test]
fn a7_a_redriven_run_happens_once_beside_its_series() {
    let mut w = World::new();
    w.effect(every(100, alarm("a", 1)));
    w.go_to(T + 100).fail_next(permanent());
    w.operate(Action::Redrive, Selection::All);
    assert_eq!(w.numbers(&[Lane::OwnOperation]), [1]);
    assert_eq!((w.wake_at(T + 101), w.counts().pending, w.alarm_time()), (vec![1], 1, Some(T + 200)));
}

#[test]
fn a_period_of_zero_is_refused_and_a_huge_one_does_not_wrap() {
    let mut w = World::new();
    assert!(w.try_apply([every(0, alarm("a", 1))]).unwrap_err().contains("at least 1 ms"));
    w.effect(every(u64::MAX, alarm("a", 1)));
    assert_eq!(w.alarm_time(), Some(END_OF_TIME));
}

#[test]
fn a7_a_series_that_is_declared_anew_while_it_runs_goes_on_at_the_new_rate() {
    let mut w = World::new();
    declare(&mut w, 100, Terms::default());
    let running = w.go_to(T + 100).start();
    declare(&mut w, 70, Terms::default());
    w.finish(&running);
    assert_eq!(w.alarm_time(), Some(T + 170));
}

#[test]
fn l9_runs_that_were_missed_since_a_new_declaration_collapse_unless_it_catches_up() {
    let table = [
        (Terms::default(), vec![100]),
        (catching_up(HOUR), vec![100, 175, 245, 315, 385]),
        // The run that was due stands for the one at the moment of the declaration.
        (Terms { starting: Some(T + 105), ..catching_up(HOUR) }, vec![100, 175, 245, 315, 385]),
    ];
    for (terms, runs) in table {
        let mut w = World::new();
        declare(&mut w, 100, Terms::default());
        declare(w.go_to(T + 105), 70, terms);
        assert_eq!((runs_by(&mut w, 400), w.alarm_time()), (runs, Some(T + 455)), "{terms:?}");
    }
}

#[test]
fn l9_a_run_that_is_older_than_the_series_catches_up_is_skipped_unless_it_has_been_tried() {
    for (was_tried, hours) in [(false, &[4, 5][..]), (true, &[1, 4, 5])] {
        let mut w = World::new();
        declare(&mut w, HOUR, catching_up(2 * HOUR));
        if was_tried {
            w.go_to(T + HOUR).fail_next(transient());
        }
        assert_eq!(runs_by(&mut w, 5 * HOUR + 1), Vec::from_iter(hours.iter().map(|hour| hour * HOUR)));
    }
}

#[test]
fn l9_a_run_that_was_missed_for_longer_than_its_series_catches_up_is_not_made() {
    let mut w = World::new();
    declare(&mut w, HOUR, catching_up(HOUR));
    assert_eq!(w.go_to(T + 3 * HOUR + 5).next(), None);
    assert_eq!(w.tick().start().scheduled, T + 3 * HOUR);
}

#[test]
fn l9_a_series_may_begin_when_its_handler_did_but_not_again_when_the_actor_wakes() {
    let declare = |starting| {
        let terms = Terms { starting: Some(starting), ..Terms::default() };
        done([Effect::Schedule(alarm("tick", 1), Recurrence::Every(1_000), terms)])
    };
    let first_run = |w: &World| w.listed(&[Lane::Series])[0].record.scheduled;
    for (starting, first) in [(T, T), (T - 1, T + 999)] {
        let mut w = World::new();
        let handler = w.call(op("a", 0)).unwrap();
        w.go_to(T + 5).end(&handler, declare(starting));
        assert_eq!(first_run(&w), first);
    }
    // The boot before may have made that run in this same millisecond.
    let mut w = World::new();
    w.start_ends(declare(T));
    assert_eq!(first_run(&w), T + 1_000);
}

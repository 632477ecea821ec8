//! Which runs a series makes when it is late, or is declared anew while one is due.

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

//! An actor that suspends itself: past its budget, or when no Worker attends to it.

use super::*;

const WINDOW: Millis = 10_000;
const LIMIT: Millis = 100_000;

/// Two attempts are within its budget, and the window that its creation opened has ended.
fn budgeted() -> World {
    let mut w = World::with(Supervision::default().budget(UsageBudget::per(ms(WINDOW)).attempts(2)));
    w.go_to(T + WINDOW);
    w
}

/// When the window began, and the attempts in it.
fn window(w: &World) -> Option<(Millis, u64)> {
    w.budget_window().map(|(began, spent)| (began, spent.attempts))
}

fn unattended() -> World {
    World::with(Supervision::default().unattended(ms(LIMIT)))
}

fn rule(w: &World) -> Option<Rule> {
    w.lifecycle().suspension.clone()?.rule
}

/// Returns the rows that it writes.
fn attend(w: &mut World, time: Millis) -> u64 {
    let before = w.disk.rows_written();
    w.scheduler.attend(time).unwrap();
    w.disk.rows_written() - before
}

#[test]
fn t7_a_window_begins_with_the_first_use_and_lasts_exactly_its_length() {
    let (mut w, began) = (budgeted(), T + WINDOW + 500);
    assert_eq!((window(&w), window(&World::new())), (Some((T + WINDOW, 0)), None));
    w.go_to(began).send(op("a", 1));
    assert_eq!(w.wake_at(began + 1), [1]);
    w.go_to(began + WINDOW - 1).reopen();
    assert_eq!(window(&w), Some((began, 1)));
    assert_eq!(window(w.go_to(began + WINDOW)), Some((began + WINDOW, 0)));
}

#[test]
fn t7_an_actor_past_its_budget_waits_for_the_end_of_the_window_or_for_an_operator() {
    let (mut w, ends) = (budgeted(), T + 2 * WINDOW);
    w.send_all((0..9).map(|n| op("a", n)));
    assert_eq!(w.wake_at(w.now + 1), [0, 1, 2]);
    assert_eq!(rule(&w), Some(Rule::Budget { limit: 2, of: "attempts".into() }));
    assert_eq!((w.wake_at(ends - 1), w.deadline()), (vec![], due(ends, Why::Suspension)));
    assert_eq!(w.wake_at(ends), [3, 4, 5]);
    w.go_to(ends + 5).steer(Command::Resume);
    assert_eq!(window(&w), Some((ends + 5, 0)));
    assert_eq!(w.wake_at(ends + 6), [6, 7, 8]);
}

#[test]
fn t7_an_actor_works_for_exactly_its_unattended_time_and_goes_on_at_the_next_call() {
    let mut w = unattended();
    w.send_all([at(T + LIMIT, op("a", 1)), at(T + LIMIT + 1, op("a", 2))]);
    assert_eq!((w.wake_at(T + LIMIT), rule(&w)), (vec![1], None));
    assert_eq!((w.wake_at(T + LIMIT + 1), rule(&w), w.alarm_time()), (vec![], Some(Rule::Unattended), None));
    // Mail from a sender that is unattended too.
    attend(w.go_to(T + 3 * LIMIT), T + 2 * LIMIT - 1);
    assert_eq!(rule(&w), Some(Rule::Unattended));
    // A time that resumes it is stored, however close to the last one.
    attend(&mut w, T + 2 * LIMIT);
    assert_eq!((rule(&w), w.wake_at(w.now)), (None, vec![2]));
}

#[test]
fn t7_a_query_is_stored_only_when_it_is_over_a_hundredth_of_the_limit_after_the_last() {
    let (mut w, step) = (unattended(), LIMIT / 100);
    w.send_all([at(T + step + 1 + LIMIT, op("a", 1)), at(T + step + 2 + LIMIT, op("a", 2))]);
    let rows = [1, step, step + 1, 2 * step + 1].map(|time| attend(w.go_to(T + time), T + time));
    assert_eq!(rows, [0, 0, 1, 0]);
    w.reopen();
    assert_eq!(w.wake_at(T + step + 1 + LIMIT), [1]);
    w.reopen();
    assert_eq!((w.wake_at(T + step + 2 + LIMIT), rule(&w)), (vec![], Some(Rule::Unattended)));
    assert_eq!(attend(World::new().go_to(T + HOUR), T + HOUR), 0, "without a limit");
}

#[test]
fn t7_the_error_of_an_actor_that_has_suspended_itself_names_the_rule() {
    let rules =
        [(Rule::Budget { limit: 7, of: "wakes".into() }, "budget of 7 wakes"), (Rule::Unattended, "unattended")];
    for (rule, words) in rules {
        let suspension = Some(Suspension { until: None, refused: None, rule: Some(rule) });
        assert!(Lifecycle { suspension, ..Lifecycle::default() }.error().unwrap().contains(words));
    }
}

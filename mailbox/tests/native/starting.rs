//! The actor's own start: when it is tried, what it keeps and costs, and what the actor says of itself until it is up.

use super::world::*;

/// The next step towards a running actor, if a call finds one due.
fn step(w: &mut World) -> Option<(Run, Code)> {
    w.scheduler.arrive(Arrival::Client);
    loop {
        match w.scheduler.next(Turn::Call { is_first_try: true }).unwrap()? {
            Work::Start(run, code) => return Some((run, code)),
            Work::Done => {}
            _ => panic!("only the actor's start comes before a call"),
        }
    }
}

fn failing(text: &str) -> Ending {
    Ending::Failed(Fault::error(text))
}

#[test]
fn s3_a_start_that_has_to_wait_is_recorded_in_a_wake_and_costs_no_row_in_a_call() {
    let mut w = World::new();
    let written = w.disk.rows_written();
    let start = w.begin_start();
    assert_eq!((start.durability(), w.lifecycle().open_starts), (Durability::Lazy, 0));
    w.end_run(start, done([])).unwrap().unwrap();
    assert_eq!(w.disk.rows_written(), written);

    let start = w.in_wake(World::begin_start);
    assert_eq!((start.durability(), w.lifecycle().open_starts), (Durability::Lazy, 1));
}

#[test]
fn s3_a_start_is_durable_first_after_a_wake_that_the_platform_retries() {
    let mut w = World::new();
    w.scheduler.arrive(Arrival::Wake { is_retry: true });
    w.scheduler.end_wake();
    let start = w.begin_start();
    assert_eq!((start.durability(), w.lifecycle().open_starts), (Durability::Upfront, 1));
}

#[test]
fn s3_a_start_that_was_cut_off_is_durable_first_until_one_commits() {
    let mut w = World::new();
    drop(w.in_wake(World::begin_start));
    assert_eq!(w.begin_start().durability(), Durability::Upfront);

    // The second cut counts as a failure, and only its text tells the next boot of the cuts.
    assert!(step(&mut w).is_none());
    assert_eq!((w.lifecycle().open_starts, w.lifecycle().failed_starts), (0, 1));
    w.reopen();
    let start = w.go_to(T + 1_000).begin_start();
    assert_eq!(start.durability(), Durability::Upfront);
    w.end_run(start, done([])).unwrap().unwrap();
    assert_eq!(w.begin_start().durability(), Durability::Lazy);
}

#[test]
fn f6_a_new_boot_tries_an_unreadable_state_at_once_and_then_backs_off() {
    let mut w = World::new();
    w.start_ends(unreadable());
    assert!(step(&mut w).is_none());
    w.reopen();
    let (start, _) = step(&mut w).expect("the boot may be new code");
    w.end_run(start, unreadable()).unwrap().unwrap_err();
    assert!(step(w.go_to(T + 1_999)).is_none());
    assert!(step(w.go_to(T + 2_000)).is_some());
}

#[test]
fn s2_a_reset_does_not_wait_for_the_backoff_unless_it_has_failed() {
    let mut w = World::new();
    let culprit = w.call(NewMessage { kind: w.deploy.kind_for(Directive::Reset), ..op("a", 1) }).unwrap();
    w.fail(&culprit, permanent());
    assert_eq!(w.lifecycle().start_at, T + 1_000);
    let Some((reset, Code::Reset)) = step(&mut w) else { panic!("the reset waits") };
    w.end_run(reset, Ending::Failed(transient())).unwrap().unwrap_err();
    assert!(step(w.go_to(T + 999)).is_none());
    assert!(matches!(step(w.go_to(T + 1_000)), Some((_, Code::Reset))));
}

#[test]
fn c1_a_start_and_a_request_that_change_nothing_do_not_touch_storage() {
    let mut w = World::unaudited();
    w.reopen();
    for begin in [World::begin_start, |w: &mut World| w.request(false)] {
        let (run, calls) = (begin(&mut w), w.disk.calls.get());
        w.end_run(run, done([])).unwrap().unwrap();
        assert_eq!(w.disk.calls.get(), calls);
    }
}

#[test]
fn s3_started_may_reset_or_destroy_only_when_the_actor_was_woken() {
    for effect in [|| Effect::Reset, || Effect::Destroy] {
        let mut created = World::vacant();
        let run = created.begin_start();
        assert!(created.end_run(run, done([effect()])).unwrap().unwrap_err().contains("only on `Woken`"));
        assert_eq!(created.lifecycle().failed_starts, 1);

        let mut woken = World::new();
        woken.start_ends(done([effect()]));
        assert!(woken.take_notices().iter().any(|notice| matches!(notice, Notice::Stopped { .. })));
    }
}

#[test]
fn s2_a_start_ends_no_suspension_and_forgets_no_restart() {
    let mut w = World::new();
    w.give_up(Directive::Restart);
    w.steer(Command::Suspend);
    w.go_to(T + 1_000).started();
    let Lifecycle { reason, restarts, suspension, .. } = w.lifecycle().clone();
    assert_eq!((reason, restarts, suspension.is_some()), (None, vec![T], true));
}

#[test]
fn s3_a_failing_start_is_told_of_once_for_each_new_error() {
    let mut w = World::new();
    for (text, is_new) in [("first", true), ("first", false), ("second", true), ("second", false)] {
        w.go_to(w.now + HOUR).start_ends(failing(text));
        assert_eq!(w.take_notices(), Vec::from_iter(is_new.then(|| Notice::StartFailed { error: text.into() })));
    }
}

#[test]
fn an_actor_is_down_during_a_backoff_while_its_start_fails_and_while_storage_does() {
    let mut w = World::new();
    assert!(!w.scheduler.is_down_until(T));
    w.reopen();
    assert!(!w.scheduler.is_down_until(T), "it only has to be woken");
    w.give_up(Directive::Restart);
    assert_eq!([999, 1_000, 1_001].map(|wait| w.scheduler.is_down_until(T + wait)), [true, false, false]);
    w.go_to(T + 1_000).start_ends(failing("no luck"));
    assert!(w.scheduler.is_down_until(T + HOUR), "the next try may fail too");
    w.go_to(T + HOUR).started();
    assert!(!w.scheduler.is_down_until(w.now));
    let pause = w.scheduler.stall();
    assert!(w.scheduler.is_down_until(w.now));
    assert!(!w.go_to(w.now + pause).scheduler.is_down_until(T + HOUR + pause));
}

#[test]
fn the_condition_is_the_most_pressing_one_with_the_time_at_which_it_may_change() {
    use Condition::*;
    let starting = |start_at| Lifecycle { reason: Some(StartReason::Restarted), start_at, ..Lifecycle::default() };
    let failing = Lifecycle { failed_starts: 1, ..starting(5) };
    let suspension = Some(Suspension { until: Some(9), refused: None, rule: None });
    let suspended = Lifecycle { suspension, ..failing.clone() };
    // The flags say that the state cannot be read, and that a message is parked.
    let table = [
        (Lifecycle { vacant: true, ..Lifecycle::default() }, (true, true), (Absent, None)),
        (suspended.clone(), (true, true), (AwaitingDeploy, None)),
        (suspended, (false, true), (Suspended, Some(9))),
        (failing, (false, true), (FailingToStart, Some(5))),
        (starting(5), (false, true), (Starting, Some(5))),
        (starting(0), (false, false), (Starting, None)),
        (Lifecycle::default(), (false, true), (AwaitingDeploy, None)),
        (Lifecycle::default(), (false, false), (Healthy, None)),
    ];
    for (lifecycle, (cannot_read_state, has_parked), condition) in table {
        assert_eq!(lifecycle.condition(cannot_read_state, has_parked), condition, "{lifecycle:?}");
    }
}

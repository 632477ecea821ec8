//! When the actor's own start is tried, and when it has to leave a trace first.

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
    let unreadable = || Ending::Unreadable("another shape".into());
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

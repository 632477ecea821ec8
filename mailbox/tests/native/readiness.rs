//! What a start keeps and costs, and what the actor says of itself until it is up.

use super::world::*;

fn failing(text: &str) -> Ending {
    Ending::Failed(Fault::error(text))
}

#[test]
fn c1_a_start_and_a_request_that_change_nothing_do_not_touch_storage() {
    let mut w = World::new();
    w.audits = false;
    w.reopen();
    for begin in [World::begin_start, |w: &mut World| w.request(false)] {
        let (run, calls) = (begin(&mut w), w.disk.calls.get());
        w.end_run(run, done([])).unwrap().unwrap();
        assert_eq!(w.disk.calls.get(), calls);
    }
}

#[test]
fn t8_an_actor_that_existed_before_it_was_listed_enrols_at_its_next_start() {
    let mut w = World::new();
    w.deploy.rules = Supervision::default().listed(Listing::All);
    w.reopen();
    w.start_ends(done([]));
    assert!(w.listed(&[Lane::Outbox]).iter().map(|item| &item.record.kind).eq([REPORT_KIND]));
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

#[test]
fn t7_the_error_of_an_actor_that_has_suspended_itself_names_the_rule() {
    let rules =
        [(Rule::Budget { limit: 7, of: "wakes".into() }, "budget of 7 wakes"), (Rule::Unattended, "unattended")];
    for (rule, words) in rules {
        let suspension = Some(Suspension { until: None, refused: None, rule: Some(rule) });
        assert!(Lifecycle { suspension, ..Lifecycle::default() }.error().unwrap().contains(words));
    }
}

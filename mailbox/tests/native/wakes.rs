//! When the physical alarm has to fire.

use super::world::*;

/// An actor with a handler that runs under another name.
fn busy() -> World {
    let mut w = World::new();
    w.call(op("other", 0)).unwrap();
    w
}

/// An actor in which a cancelled handler holds the name `a`.
fn held_for(grace: Millis) -> World {
    let mut w = World::with_policy(policy().grace(ms(grace)));
    w.call(op("a", 0)).unwrap();
    w.effect(Effect::Cancel(name("a")));
    w
}

/// An actor with a handler that runs alone, because two crashes have cut it off.
fn running_alone() -> World {
    let mut w = World::new();
    w.go_to(T - 1_000).send(op("other", 0));
    for time in [T - 1_000, T - 500] {
        w.go_to(time).start();
        w.reopen();
        w.started();
    }
    w.go_to(T).start();
    w
}

#[test]
fn a6_the_next_wake_follows_from_the_mailbox_and_what_runs() {
    use Why::*;
    let later = |delay| at(T + delay, alarm("a", 1));
    let held = || held_for(900_000);
    let mut starting = World::new();
    let _start = starting.begin_start();
    let cases = [
        ("idle", vec![], World::new(), None),
        ("the earliest", vec![later(9), at(T + 5, op("b", 1))], World::new(), due(T + 5, NotDue)),
        ("the watchdog", vec![later(HOUR)], busy(), due(T + 15_000, Watchdog)),
        ("before the watchdog", vec![later(9)], busy(), due(T + 9, NotDue)),
        ("an operation about to start", vec![op("a", 1)], World::new(), due(T + 15_000, Watchdog)),
        ("a held name", vec![op("a", 1)], held(), due(T + 15_000, NameIsHeld)),
        ("a grace that ends", vec![op("a", 1)], held_for(7), due(T + 7, NameIsHeld)),
        ("a long grace", vec![op("a", 1)], held_for(HOUR), due(T + 15_000, NameIsHeld)),
        ("a held name, later", vec![later(HOUR)], held(), due(T + HOUR, NameIsHeld)),
        ("behind a held name", vec![later(5), at(T + 9, alarm("b", 1))], held(), due(T + 9, NotDue)),
        ("running alone", vec![later(5)], running_alone(), due(T + 15_000, Watchdog)),
        ("starting", vec![later(5)], starting, due(T + 15_000, Watchdog)),
    ];
    for (case, messages, mut w, deadline) in cases {
        w.send_all(messages);
        assert_eq!(w.deadline(), deadline, "{case}");
    }
    let mut w = World::with(Supervision::default().starts_per_event(1));
    w.try_call([op("other", 0), op("a", 1)], History::default(), |_| Some(done([]))).unwrap();
    assert_eq!(w.deadline(), due(T, NextWake), "an operation past the budget");
}

#[test]
fn a6_a_budget_starts_only_operations_that_are_due() {
    let mut w = World::new();
    w.send(op("a", 1));
    assert_eq!(w.go_to(T - 5).deadline(), due(T, Why::NotDue));
    w.go_to(T).send(alarm("b", 2));
    assert_eq!(w.go_to(T + 5).deadline(), due(T + 1, Why::NextWake));
}

#[test]
fn a6_work_behind_a_running_attempt_causes_no_spinning() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("a", 2), alarm("a", 3)]);
    w.start();
    assert_eq!(w.go_to(T + 5).deadline(), due(T + 15_005, Why::Watchdog));
}

#[test]
fn a8_the_pause_after_storage_errors_does_not_put_the_watchdog_off() {
    let mut w = World::new();
    let running = w.call(op("a", 1)).unwrap();
    while w.scheduler.stall() < 60_000 {}
    assert_eq!(w.deadline(), due(T + 15_000, Why::Watchdog));
    w.finish(&running);
    assert_eq!(w.deadline(), due(T + 60_000, Why::Stall));
}

#[test]
fn a6_a_failed_hook_that_is_owed_wakes_the_actor() {
    let mut w = World::new();
    let running = w.call(op("a", 1)).unwrap();
    w.end(&running, Ending::Failed(transient()));
    assert_eq!(w.deadline(), due(T, Why::FailedHook));
    w.scheduler.unload();
    assert_eq!(w.deadline(), due(0, Why::Start));
}

#[test]
fn f2_a_free_name_is_found_behind_all_that_are_running_held_or_being_cancelled() {
    let mut w = World::new();
    for under in ["held:1", "held:2"] {
        w.call(op(under, 0)).unwrap();
        w.effect(Effect::Cancel(name(under)));
    }
    w.send_all([op("run:1", 1), op("run:2", 2), op("held:1", 3), op("held:2", 4)]);
    w.effect(Effect::Send(at(T + 1, op("cancelled", 0))));
    // More than the cancel and one wake delete.
    w.send_all((0..701).map(|n| at(T + 2, op("cancelled", n))));
    let free = w.send(at(T + 1, op("free", 5)));
    w.effect(Effect::Cancel(name("cancelled")));
    for under in ["run:1", "run:2"] {
        assert_eq!(w.go_to(T + 1).try_begin().unwrap().unwrap().name, name(under));
    }
    assert_eq!((w.next().unwrap().key, w.is_sweeping()), (free, true));
    let prompt = w.send(op("prompt", 6));
    assert_eq!(w.peek().unwrap().key, prompt);
}

#[test]
fn an_actor_is_at_rest_with_nothing_but_dead_letters() {
    let mut w = World::new();
    w.send_all([op("a", 1), with_id("x", op("b", 2))]);
    w.fail_next(permanent());
    assert!(w.scheduler.may_have_work());
    w.wake_at(T);
    assert!(!w.scheduler.may_have_work());
    w.purge_results(0);
    assert!(w.scheduler.may_have_work());
    w.sweep_on();
    w.effect(send_to("B:b", op("a", 3)));
    assert!(w.scheduler.may_have_work());
}

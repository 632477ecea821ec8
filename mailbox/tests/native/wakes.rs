//! When the physical alarm has to fire.

use super::world::*;

#[test]
fn a6_the_next_wake_follows_from_the_mailbox_and_what_runs() {
    let idle = Activity::default;
    let busy = || Activity { busy: true, ..idle() };
    let budget = || Activity { has_budget: true, ..idle() };
    let held = || Activity { held: vec![name("a")], ..idle() };
    let later = |delay| at(T + delay, alarm("a", 1));
    let cases = [
        ("idle", vec![], idle(), None),
        ("the earliest", vec![later(9), at(T + 5, op("b", 1))], idle(), Some(5)),
        ("the watchdog", vec![later(HOUR)], busy(), Some(15_000)),
        ("before the watchdog", vec![later(9)], busy(), Some(9)),
        ("an operation past the budget", vec![op("a", 1)], idle(), Some(0)),
        ("an operation about to start", vec![op("a", 1)], budget(), Some(15_000)),
        ("a held name", vec![op("a", 1)], held(), Some(15_000)),
        ("a grace that ends", vec![op("a", 1)], Activity { held_until: Some(T + 7), ..held() }, Some(7)),
        ("a long grace", vec![op("a", 1)], Activity { held_until: Some(T + HOUR), ..held() }, Some(15_000)),
        ("a held name, later", vec![later(HOUR)], held(), Some(HOUR)),
        ("behind a held name", vec![later(5), at(T + 9, alarm("b", 1))], held(), Some(9)),
        ("running alone", vec![later(5)], Activity { alone: true, ..busy() }, Some(15_000)),
        ("starting", vec![later(5)], Activity { starting: true, ..busy() }, Some(15_000)),
    ];
    for (case, letters, activity, delay) in cases {
        let mut w = World::new();
        w.send_all(letters);
        assert_eq!(w.next_wake(&activity), Ok(delay.map(|delay| T + delay)), "{case}");
    }
}

#[test]
fn a6_a_budget_starts_only_operations_that_are_due() {
    let budget = Activity { has_budget: true, ..Activity::default() };
    let mut w = World::new();
    w.send(op("a", 1));
    assert_eq!(w.go_to(T - 5).next_wake(&budget), Ok(Some(T)));
    w.go_to(T).send(alarm("b", 2));
    assert_eq!(w.go_to(T + 5).next_wake(&budget), Ok(Some(T + 1)));
}

#[test]
fn a6_work_behind_a_running_attempt_causes_no_spinning() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("a", 2), alarm("a", 3)]);
    w.start();
    assert_eq!(w.go_to(T + 5).alarm_time(), None);
}

#[test]
fn a6_a_failed_hook_that_is_owed_wakes_the_actor() {
    let w = World::new();
    assert_eq!(w.next_wake(&Activity { owes_reports: true, ..Activity::default() }), Ok(Some(0)));
}

#[test]
fn f2_a_free_name_is_found_behind_all_that_are_running_held_or_being_cancelled() {
    let mut w = World::new();
    w.send_all([op("run:1", 1), op("run:2", 2), op("held:1", 3), op("held:2", 4)]);
    w.try_apply([Effect::Send(at(T + 1, op("cancelled", 0)))]).unwrap();
    w.send_all((0..101).map(|n| at(T + 2, op("cancelled", n))));
    let free = w.send(at(T + 1, op("free", 5)));
    w.effect(Effect::Cancel(name("cancelled")));
    assert_eq!(w.go_to(T + 1).next_message(&[name("run:1")], None).unwrap().unwrap().place.name, name("run:2"));
    (0..2).for_each(|_| drop(w.start()));
    let held = [name("held:1"), name("held:2")];
    assert_eq!(w.next_message(&held, Some(T + 1)), Ok(Some(free)));
    let prompt = w.send(op("prompt", 6));
    assert_eq!(w.next_message(&held, None), Ok(Some(prompt)));
}

#[test]
fn an_actor_is_at_rest_with_nothing_but_dead_letters() {
    let mut w = World::new();
    w.send_all([op("a", 1), with_id("x", op("b", 2))]);
    w.fail_next(permanent());
    assert!(!w.is_at_rest());
    w.wake_at(T);
    assert!(w.is_at_rest());
    w.change(|mailbox| mailbox.purge_results(0));
    assert!(!w.is_at_rest());
    w.commit(Mailbox::sweep_on);
    w.effect(send_to("B:b", op("a", 3)));
    assert!(!w.is_at_rest());
}

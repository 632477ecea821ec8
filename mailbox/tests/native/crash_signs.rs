//! What a boot makes of the last one, and which starts have to be durable because of that.

use super::world::*;

fn trap_elsewhere(is_explained: bool) -> Trap {
    Trap { panic: None, is_explained, ..stray_panic() }
}

#[test]
fn f4_after_a_retried_wake_the_start_and_what_was_ready_by_then_are_durable_first() {
    let mut w = World::new();
    w.send_all([at(T + 10, op("a", 1)), at(T + 11, op("b", 2))]);
    w.go_to(T + 10).reopen();
    w.scheduler.arrive(Arrival::Wake { is_retry: true });
    w.scheduler.end_wake();
    for durability in [Durability::Upfront, Durability::Lazy] {
        let start = w.begin_start();
        assert_eq!(start.durability(), durability, "one recorded start ends the doubt");
        w.end_run(start, done([])).unwrap().unwrap();
    }
    assert_eq!([w.go_to(T + 11).start(), w.start()].map(|run| run.durability), [Durability::Upfront, Durability::Lazy]);
}

#[test]
fn f4_after_a_sign_of_a_crash_what_waited_behind_another_message_is_durable_first_too() {
    let retry: fn(&mut World) = |w| w.scheduler.arrive(Arrival::Wake { is_retry: true });
    let cut_start: fn(&mut World) = |w| {
        drop(w.in_wake(World::begin_start));
        w.reopen();
    };
    let repeated_call: fn(&mut World) = |w| drop(w.scheduler.prepare(&History { again: true, ..History::default() }));
    for (sign, durability) in
        [(retry, Durability::Upfront), (cut_start, Durability::Upfront), (repeated_call, Durability::Lazy)]
    {
        let mut w = World::new();
        w.send_all([at(T + 10, op("a", 1)), at(T + 10, op("a", 2))]);
        w.go_to(T + 10).reopen();
        sign(&mut w);
        let first = w.start();
        w.go_to(T + 20).end(&first, done([]));
        assert_eq!(w.start().durability, durability);
    }
}

#[test]
fn f4_the_start_of_a_message_that_was_parked_is_durable_first() {
    let mut w = World::new();
    w.send(op("parked", 1));
    w.park_next();
    w.go_to(T + HOUR).reopen();
    assert_eq!(w.start().durability, Durability::Upfront);
}

#[test]
fn f4_a_start_is_durable_first_after_an_overdue_alarm_or_a_trap_that_nothing_explains() {
    let table = [
        (99, None, Durability::Lazy),
        (100, None, Durability::Upfront),
        (0, Some(trap_elsewhere(true)), Durability::Lazy),
        (0, Some(trap_elsewhere(false)), Durability::Upfront),
    ];
    for (late, trap, durability) in table {
        let mut w = World::new();
        w.effect(Effect::Send(at(T + HOUR, alarm("a", 1))));
        w.go_to(T + HOUR + late).boot(2 << 100, trap.clone()).unwrap();
        assert_eq!(w.begin_start().durability(), durability, "{late} ms late, after {trap:?}");
    }
}

#[test]
fn a6_a_boot_expects_the_alarm_where_storage_says_unless_a_trap_may_have_used_it_up() {
    let mut w = World::new();
    w.send_all([op("parked", 1), op("running", 2), at(T + HOUR, alarm("later", 3))]);
    w.park_next();
    w.start();
    w.reopen();
    // The orphan and the parked message are due now only because of this boot.
    assert_eq!((w.alarm_time(), w.scheduler.alarm_at_boot()), (Some(T), Some(T + HOUR)));
    w.boot_after(trap_elsewhere(true));
    assert_eq!(w.scheduler.alarm_at_boot(), None);
}

#[test]
fn f5_a_start_that_another_objects_panic_has_cut_off_is_excused() {
    for (is_explained, open_starts) in [(true, 0), (false, 1)] {
        let mut w = World::new();
        drop(w.in_wake(World::begin_start));
        w.boot_after(trap_elsewhere(is_explained));
        w.scheduler.arrive(Arrival::Recovery);
        w.scheduler.next(Turn::Call { is_first_try: false }).unwrap();
        assert_eq!(w.lifecycle().open_starts, open_starts);
    }
}

#[test]
fn f4_an_attempt_that_storage_has_lost_is_recovered_beside_those_that_run_or_are_owed_a_hook() {
    for (running, owed) in [(0, 0), (1, 1), (2, 3)] {
        let mut w = World::new();
        let all = Vec::from_iter((0..=running + owed).map(|n| w.call(op(&format!("a:{n}"), 1)).unwrap()));
        all[1..=owed].iter().for_each(|begun| w.end(begun, Ending::Failed(transient())));
        w.disk.fail_in(1);
        assert_refused(w.try_end(&all[0], done([])), ErrorKind::Storage, "disk failure");
        assert_eq!(w.deadline(), due(T, Why::Recovery));
        w.next();
        assert_eq!(w.stored(all[0].key).record.tally.interruptions, 1);
    }
}

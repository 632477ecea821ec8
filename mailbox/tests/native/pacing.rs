//! What each sort of event may start, and for how long what it starts may run.

use super::world::*;

#[test]
fn a5_a_call_after_a_wake_has_ended_starts_nothing_that_needs_one() {
    let mut w = World::new();
    w.send(alarm("a", 1));
    assert!(w.go_to(T + 1).next().is_some());
    assert_eq!((w.peek(), w.deadline()), (None, due(T + 1, Why::NextWake)));
}

#[test]
fn a5_a_wake_starts_what_was_due_when_it_began_and_operations_from_outside() {
    for (due, in_this_wake) in [(T + 10, vec![2, 3]), (T + 11, vec![3])] {
        let mut w = World::new();
        w.send_all([at(T + 10, op("a", 1)), at(due, op("a", 2))]);
        let numbers = w.go_to(T + 10).in_wake(|w| {
            let first = w.try_begin().unwrap().unwrap();
            w.go_to(T + 20).finish(&first);
            w.send(op("b", 3));
            w.run_all()
        });
        assert_eq!(numbers, in_this_wake);
    }
}

#[test]
fn m6_a_query_sets_no_work_going() {
    let mut w = World::new();
    w.send(op("a", 1));
    w.reopen();
    w.scheduler.arrive(Arrival::Read);
    assert!(!w.scheduler.may_have_work() && w.scheduler.next(Turn::Free).unwrap().is_none());
    w.scheduler.arrive(Arrival::Client);
    assert!(w.scheduler.may_have_work());
    w.scheduler.arrive(Arrival::Read);
    assert!(w.scheduler.may_have_work(), "nor does it stop any");
}

#[test]
fn c1_looking_for_work_reads_nothing_while_all_slots_are_taken() {
    let mut w = World::with(Supervision::default().concurrency(1));
    w.send_all((0..20).map(|n| op(&format!("a:{n}"), n)));
    w.start();
    w.scheduler.arrive(Arrival::Client);
    let calls = w.disk.calls.get();
    assert!(w.scheduler.next(Turn::Free).unwrap().is_none());
    assert_eq!(w.disk.calls.get(), calls);
}

#[test]
fn f3_nothing_starts_from_a_call_between_a_cancel_of_a_running_handler_and_the_commit() {
    let mut w = World::new();
    let cancel_a = |begun: &Begun| (begun.number() == 2).then(|| done([Effect::Cancel(name("a"))]));
    let accepted = w.try_call([op("a", 1), op("b", 2), op("a", 3)], History::default(), cancel_a).unwrap();
    assert_eq!(Vec::from_iter(accepted.begun.iter().map(Begun::number)), [1, 2]);
    assert_eq!(w.peek(), None, "the cancelled handler holds its name");
    w.finish(&accepted.begun[0]);
    assert_eq!(w.run_all(), [3]);
}

#[test]
fn a6_the_pause_after_storage_errors_doubles_up_to_a_minute_and_starts_afresh_after_a_quiet_one() {
    let mut w = World::new();
    for pause in [500, 1_000, 2_000, 4_000, 8_000, 16_000, 32_000, 60_000, 60_000] {
        assert_eq!((w.scheduler.stall(), w.deadline()), (pause, due(w.now + pause, Why::Stall)));
        w.go_to(w.now + pause + 60_000);
    }
    assert_eq!(w.tick().scheduler.stall(), 500);
}

#[test]
fn m4_a_wait_for_the_write_lock_puts_off_a_timeout_but_not_the_end_of_a_grace() {
    let mut w = World::with(Supervision::default().policy(policy().timeout(ms(500)).grace(ms(70))));
    let run = w.request(true);
    assert_eq!((run.deadline(30), w.scheduler.void(&run).deadline(30)), (T + 530, T + 70));
}

//! What holds while a large action is still being worked through.

use super::world::*;

#[test]
fn a7_a_series_is_declared_afresh_while_its_cancelled_run_waits_to_be_deleted() {
    let mut w = World::new();
    w.send_all((0..101).map(|n| alarm(&format!("a:{n}"), n)));
    w.effect(every(100, alarm("series", 1)));
    w.operate(Action::Cancel, Selection::All);
    w.go_to(T + 50).effect(every(100, alarm("series", 1)));
    w.sweep_to_the_end();
    assert_eq!((w.numbers(&Lane::ALL), w.alarm_time()), (vec![1], Some(T + 150)));
}

#[test]
fn s7_messages_that_an_erase_has_yet_to_delete_create_no_actor() {
    let mut w = World::new();
    w.send_all((0..110).map(|n| op("a", n)));
    w.steer(Command::Erase);
    assert_eq!((w.counts().pending, w.lifecycle().vacant), (10, true));
    assert_eq!((w.wake_at(T + 1), w.disk.has_tables()), (vec![], false));
}

#[test]
fn s5_a_parked_message_from_another_finds_a_new_actor_before_a_large_destroy_is_through() {
    let mut w = World::new();
    w.send(op("parked", 1));
    w.park_next();
    w.apply((0..110).map(|n| Effect::Send(op("a", n))));
    w.steer(Command::Destroy);
    assert_eq!((w.is_sweeping(), w.lifecycle().reason), (true, Some(StartReason::Created)));
}

#[test]
fn c2_cancelling_one_name_adds_no_statement_to_the_search_for_work() {
    let mut w = World::new();
    // Its long name keeps it in the table, where each search has to step over it.
    w.send(op(&"r".repeat(600), 0));
    w.start();
    let statements = |w: &World| {
        let before = w.disk.calls.get();
        w.deadline();
        w.disk.calls.get() - before
    };
    let usual = statements(&w);
    w.send_all((0..110).map(|n| op("a", n)));
    w.operate(Action::Cancel, Selection::Name(name("a")));
    assert_eq!((w.is_sweeping(), statements(&w)), (true, usual));
}

#[test]
fn c2_up_to_200_actions_wait_their_turn_and_a_cancel_is_never_refused() {
    let mut w = World::new();
    w.audits = false;
    w.send_all((0..110).map(|n| at(T + HOUR, op("a", n))));
    let run_now = || Command::Act(Action::RunNow, Selection::All);
    assert_eq!(w.steer(run_now()), 100);
    assert!((1..200).all(|_| w.steer(run_now()) == 0));
    assert_refused(w.try_steer(run_now()), ErrorKind::Unavailable, "200 earlier actions");
    w.operate(Action::Cancel, Selection::All);
    assert_eq!(w.numbers(&Lane::ALL), []);
}

#[test]
fn c2_a_run_now_queues_its_messages_behind_those_that_an_earlier_one_has_yet_to_move() {
    let mut w = World::new();
    w.send_all((0..110).map(|n| op("a", n)).chain([op("b", 110)]).map(|message| at(T + HOUR, message)));
    assert_eq!(["a", "b"].map(|under| w.operate(Action::RunNow, Selection::Name(name(under)))), [100, 0]);
    w.sweep_to_the_end();
    assert!(w.listed(&Lane::ALL).is_sorted_by_key(|item| item.place.seq));
    assert_eq!(w.wake_at(T + 1).len(), 111);
}

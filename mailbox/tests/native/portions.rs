//! Which rows a sweep spends its portions on, and what holds until it is through.
//!
//! An action gets through 100 rows at once, and each wake through 500 more.

use super::world::*;

fn with_dead_letters(count: u32) -> World {
    let mut w = World::unaudited();
    w.send_all((0..count).map(|n| op("dead", n)));
    w.bury_all();
    w
}

#[test]
fn c2_a_wake_first_deletes_the_cancelled_rows_that_are_due_since_others_wait_behind_them() {
    for now in [T + 10, T + 11] {
        let mut w = World::unaudited();
        w.send_all(many(200, T + HOUR, "a"));
        w.send_all(many(300, T + 10, "y").chain(many(200, T + HOUR, "y")).chain(many(150, T + 10, "z")));
        w.operate(Action::Cancel, Selection::All);
        w.send_all([at(T + 10, op("y", 1)), at(T + 10, op("z", 2))]);
        assert_eq!((w.wake_at(now), w.counts().pending), (vec![1, 2], 850 - 100 - 500));
    }
}

#[test]
fn c2_a_wake_deletes_500_cancelled_rows_however_many_are_due() {
    let mut w = World::unaudited();
    w.send_all(many(100, T + HOUR, "a").chain(many(1, T, "y")).chain(many(510, T + 10, "y")));
    w.send_all(many(1, T, "z").chain(many(10, T + 10, "z")));
    w.operate(Action::Cancel, Selection::All);
    w.send(op("live", 1));
    assert_eq!((w.wake_at(T + 10), w.counts().pending), (vec![1], 622 - 100 - 500));
}

#[test]
fn c1_a_wake_that_purges_reads_no_more_beside_many_fronts_than_beside_few() {
    let [beside_few, beside_many] = [10, 30].map(|fronts| {
        let mut w = with_dead_letters(101);
        w.send_all((0..fronts).map(|n| at(T + HOUR, in_table(&n.to_string(), n))));
        w.operate(Action::Purge, Selection::All);
        w.reads(World::sweep_on)
    });
    assert_eq!(beside_few, beside_many);
}

#[test]
fn c1_a_cancel_reads_nothing_of_what_runs_under_other_names() {
    let mut w = World::unaudited();
    w.send_all([in_table("a", 1), in_table("b", 2)]);
    w.start();
    assert_eq!(w.reads(|w| _ = w.operate(Action::Cancel, Selection::Name(name("c")))).1, 0);
}

#[test]
fn c2_a_cancel_spends_no_portion_on_dead_letters_while_there_are_no_runs() {
    let group = control("Kind", None, Control::Cancel);
    let mut w = with_dead_letters(101);
    for command in [Command::Act(Action::Cancel, Selection::All), group] {
        w.send_all(many(5, T + HOUR, "a"));
        assert_eq!((w.steer(command), w.is_sweeping(), w.counts().dead), (5, false, 101));
    }
}

#[test]
fn c2_a_cancel_behind_a_redrive_counts_the_dead_letters_that_it_takes() {
    let mut w = with_dead_letters(130);
    w.operate(Action::Redrive, Selection::All);
    // 30 that are not redriven yet, and 70 that are.
    assert_eq!(w.operate(Action::Cancel, Selection::All), 100);
    assert_eq!((w.counts().dead, w.counts().pending), (0, 30));
}

#[test]
fn c2_a_reset_behind_a_redrive_works_through_one_portion() {
    let mut w = with_dead_letters(210);
    w.operate(Action::Redrive, Selection::All);
    w.steer(Command::Reset);
    assert_eq!(w.counts().dead, 10);
}

#[test]
fn c2_behind_a_run_now_another_waits_its_turn_and_a_cancel_does_not() {
    let mut w = World::unaudited();
    w.send_all(many(101, T + HOUR, "a").chain(many(2, T + HOUR, "b")).chain(many(3, T + HOUR, "c")));
    assert_eq!(w.operate(Action::RunNow, Selection::Name(name("a"))), 100);
    assert_eq!(w.operate(Action::RunNow, Selection::Name(name("b"))), 0);
    assert_eq!(w.operate(Action::Cancel, Selection::Name(name("c"))), 3);
}

#[test]
fn c2_a_cancel_leaves_what_came_after_it_to_a_later_run_now_which_keeps_the_order() {
    let mut w = World::unaudited();
    w.send_all(many(210, T + HOUR, "a"));
    w.operate(Action::Cancel, Selection::All);
    w.send_all([at(T + 3 * HOUR, op("a", 2)), at(T + 2 * HOUR, op("a", 1))]);
    w.operate(Action::RunNow, Selection::All);
    w.sweep_to_the_end();
    assert_eq!(w.wake_at(T + 1), [1, 2]);
}

#[test]
fn s1_a_picked_dead_letter_that_the_actor_sent_itself_before_a_reset_is_not_redriven() {
    let mut w = World::new();
    w.effect(Effect::Send(op("a", 1)));
    w.bury_all();
    w.steer(Command::Reset);
    let dead = w.listed(&[Lane::Dead]).remove(0).place;
    assert_eq!((w.operate(Action::Redrive, Selection::Places(vec![dead])), w.counts().dead), (0, 1));
}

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
    // Each search has to step over it.
    w.send(in_table("running", 0));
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
    let mut w = World::unaudited();
    w.send_all((0..110).map(|n| at(T + HOUR, op("a", n))));
    let run_now = || Command::Act(Action::RunNow, Selection::All);
    assert_eq!(w.steer(run_now()), 100);
    assert!((1..200).all(|_| w.steer(run_now()) == 0));
    assert_refused(w.try_steer(run_now()), ErrorKind::Unavailable, "200 earlier actions");
    assert_eq!(w.operate(Action::Cancel, Selection::All), 100);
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

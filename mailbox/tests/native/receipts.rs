//! The rows of ids and senders: when they are trusted, and when they go.

use super::{
    front_search::{in_table, reads},
    ids::{complete_with_ids, keeping_results_for},
    outbox::one_parcel,
    world::*,
};

#[test]
fn m5_the_id_of_a_damaged_message_is_still_taken() {
    let mut w = World::new();
    w.send(with_id("x", op("a", 1)));
    w.plant_record(1, b"nonsense");
    assert_eq!(w.try_send([with_id("x", op("a", 1))]), Ok(0));
    assert_refused(w.try_send([with_id("x", op("a", 2))]), ErrorKind::IdConflict, "already used");
}

#[test]
fn m5_a_storage_error_at_any_read_of_an_id_fails_the_call() {
    let mut w = World::new();
    let message = with_id("x", in_table("a", 1));
    w.send(message.clone());
    let screen = |w: &World| w.scheduler.screen(vec![message.clone()], History::default());
    let (statements, _) = reads(&mut w, |w| assert_eq!(screen(w).unwrap().repeats(), 1));
    for statement in 1..=statements {
        w.disk.fail_in(statement);
        assert_refused(screen(&w), ErrorKind::Storage, "disk failure");
    }
}

#[test]
fn w6_an_ask_that_is_answered_leaves_no_id_whether_or_not_it_was_stored() {
    let mut ask = one_parcel("B/b", 1, 1, op("a", 1));
    let asker = Asker { actor: name("B:b"), run: name("run"), journal: 1, index: 0 };
    ask.parcels[0].post = Some(Post::Ask(Box::new(asker)));

    let mut w = World::new();
    w.receive(&ask);
    assert_eq!(w.disk.ids(), 1);
    assert_eq!((w.wake_at(T), w.disk.ids(), w.counts().outgoing), (vec![1], 0, 1));

    let mut w = World::new();
    let (_, mut intake) = w.scheduler.screen_shipment(ask, History::default()).unwrap();
    let finished = transact(&mut w.scheduler, |scheduler| {
        let Some(Work::Start(run, _)) = scheduler.take_in(&mut intake)? else { panic!("it was stored") };
        scheduler.finish(run, done([]))
    });
    assert_eq!((finished, w.disk.ids(), w.counts().outgoing), (Ok(Ok(())), 0, 1));
}

#[test]
fn c2_a_result_that_is_written_behind_the_cursor_in_a_later_round_expires_too() {
    let mut w = keeping_results_for(100);
    complete_with_ids(&mut w, 9..10);
    complete_with_ids(w.go_to(T + 50), 10..20);
    w.go_to(T + 100).send_all((0..3).map(|n| op("b", n)));
    w.go_to(T + 150).send(op("b", 3));
    assert_eq!(w.disk.ids(), 6);
    complete_with_ids(&mut w, 0..1);
    w.send(op("b", 4));
    assert_eq!(w.disk.ids(), 1);
    w.go_to(T + 250).send(op("b", 5));
    assert_eq!(w.disk.ids(), 0);
}

#[test]
fn c1_the_cursor_passes_results_that_live_with_one_statement() {
    let mut w = keeping_results_for(100);
    complete_with_ids(&mut w, 9..10);
    complete_with_ids(w.go_to(T + 50), 10..20);
    let [idle, passing] = [T + 99, T + 100].map(|time| reads(w.go_to(time), |w| _ = w.send(op("b", 1))).0);
    assert_eq!(passing, idle + 1);
}

#[test]
fn c2_four_senders_are_looked_at_for_each_new_message() {
    let mut w = World::new();
    w.audits = false;
    (0..24).for_each(|n| _ = w.receive(&one_parcel(&format!("B/{n}"), 0, 1, op("a", n))));
    w.go_to(T + 31 * 24 * HOUR).send_all((0..3).map(|n| op("b", n)));
    // The four in the header go at once.
    assert_eq!(w.disk.senders(), 20 - 3 * 4);
}

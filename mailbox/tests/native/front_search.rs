//! The search for the next front: that it misses none, and what it reads.

use super::world::*;

fn search(w: &mut World) -> (u64, u64) {
    w.reads(|w| assert!(w.alarm_time().is_some()))
}

/// An actor with slots to spare, and so many names with an operation each.
fn with_fronts(count: u32) -> World {
    let mut w = World::with(Supervision::default().concurrency(100));
    w.audits = false;
    w.send_all((0..count).map(|n| in_table(&n.to_string(), n)));
    w
}

#[test]
fn m3_a_front_is_found_whose_turn_comes_before_that_of_one_that_runs() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("a", 2), op("b", 3)]);
    let [first, _] = [w.start(), w.start()];
    assert_eq!(w.peek(), None);
    w.finish(&first);
    assert_eq!(w.run_all(), [2]);
}

#[test]
fn m1_a_front_is_found_at_the_very_beginning_of_time() {
    let mut w = World::vacant();
    w.go_to(0).reopen();
    w.send(in_table("a", 1));
    assert_eq!(w.run_all(), [1]);
}

#[test]
fn c1_a_search_reads_the_first_front_and_the_one_that_has_started_since_the_last() {
    let mut w = with_fronts(20);
    assert_eq!(search(&mut w), (1, 1));
    for _ in 0..5 {
        w.start();
        assert_eq!(search(&mut w), (1, 2));
    }
}

#[test]
fn c1_a_search_ends_at_the_end_of_its_track() {
    let mut w = with_fronts(1);
    w.start();
    assert_eq!([search(&mut w), search(&mut w)], [(1, 1), (1, 0)]);
}

#[test]
fn f2_a_search_behind_a_held_name_reads_past_all_that_runs_once() {
    let mut w = with_fronts(0);
    w.call(in_table("held", 100)).unwrap();
    w.operate(Action::Cancel, Selection::All);
    w.send(in_table("held", 101));
    w.send_all((0..50).map(|n| in_table(&n.to_string(), n)));
    assert!((0..10).all(|n| w.start().number() == n));
    // It wants two fronts. The first page has room for one that runs, and the second for all ten.
    assert_eq!(search(&mut w), (2, 3 + 12));
}

#[test]
fn c1_a_message_that_joins_a_queue_reads_its_front_once() {
    let mut w = with_fronts(1);
    assert_eq!(w.reads(|w| _ = w.send(in_table("0", 1))).1, 1);
}

#[test]
fn m1_a_start_that_is_rolled_back_leaves_no_claim_beside_a_header_full_of_them() {
    let mut w = with_fronts(25);
    (0..24).for_each(|_| drop(w.start()));
    w.peek();
    let result: Result<()> = transact(&mut w.scheduler, |scheduler| {
        let Some(Work::Start(mut run, _)) = scheduler.next(Turn::Free)? else { panic!("nothing can start") };
        scheduler.keep(&mut run)?;
        Err(Error::storage("no"))
    });
    assert_refused(result, ErrorKind::Storage, "no");
    assert_eq!(w.counts().running, 24);
    let begun = w.start();
    assert_eq!((begun.number(), begun.attempt), (24, 1));
}

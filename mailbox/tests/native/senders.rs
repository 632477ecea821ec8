//! How long a receiver remembers a sender, and the rows that it takes.

use super::world::*;

/// Whether the sender's message is taken for a new one.
fn arrives(w: &mut World, sender: &str, seq: u64) -> bool {
    assert_eq!(w.receive(&one_parcel(sender, 0, seq, op("a", 1))).accepted, 1);
    w.wake_at(w.now) == [1]
}

/// Messages are what moves expiry on.
fn traffic(w: &mut World) {
    w.send_all((0..5).map(|n| op("b", n)));
    w.wake_at(w.now);
}

/// A receiver that has heard from `A/a`, and then from so many others. Four of those push it out of the header.
fn receiver(others: usize) -> World {
    let mut w = World::new();
    assert!(arrives(&mut w, "A/a", 5) && (0..others).all(|n| arrives(&mut w, &format!("B/{n}"), 5)));
    w
}

#[test]
fn b1_a_sender_is_forgotten_30_days_after_its_last_call() {
    for others in [0, 3, 4, 10] {
        let mut w = receiver(others);
        traffic(w.go_to(T + 30 * DAY));
        assert_eq!(w.disk.senders(), 1 + others);
        w.go_to(T + 30 * DAY + 1).reopen();
        assert_eq!(w.alarm_time(), None);
        traffic(&mut w);
        assert_eq!(w.disk.senders(), 0);
        assert!(arrives(&mut w, "A/a", 5));
    }
}

#[test]
fn b1_a_sender_that_keeps_repeating_itself_is_not_forgotten() {
    for others in [0, 4] {
        let mut w = receiver(others);
        for round in 1..10 {
            traffic(w.go_to(T + round * 29 * DAY));
            assert!(!arrives(&mut w, "A/a", 5), "round {round}");
            let written = w.disk.rows_written();
            assert!(!arrives(w.go_to(T + round * 29 * DAY + DAY - 1), "A/a", 5));
            assert_eq!(w.disk.rows_written(), written, "a repeat is noted once a day");
            assert!((0..others).all(|n| arrives(&mut w, &format!("C/{n}"), round)));
        }
        assert_eq!(w.disk.senders(), 1 + others);
    }
}

#[test]
fn b1_a_sender_that_comes_back_from_the_table_keeps_its_latest_mark() {
    let mut w = receiver(4);
    for seq in 6..9 {
        assert!(!arrives(&mut w, "A/a", seq - 1) && arrives(&mut w, "A/a", seq));
        w.reopen();
        assert!(!arrives(&mut w, "A/a", seq));
        assert!((0..4).all(|n| arrives(&mut w, &format!("B/{n}"), seq)));
    }
}

#[test]
fn c1_four_senders_take_no_row_and_each_further_one_takes_one() {
    let mut w = World::new();
    let rows = [1, 2, 3, 4, 5, 6].map(|n| {
        w.receive(&one_parcel(&format!("B/{n}"), 0, 1, op("a", n)));
        w.disk.spilled()[3]
    });
    assert_eq!(rows, [0, 0, 0, 0, 1, 2]);
}

#[test]
fn b1_a_repeat_is_noted_once_a_whole_day_has_passed() {
    let (mut w, shipment) = (World::new(), one_parcel("B/b", 0, 1, op("a", 1)));
    w.receive(&shipment);
    let rows = [DAY - 1, DAY, DAY + 1].map(|time| {
        let before = w.disk.rows_written();
        w.go_to(T + time).receive(&shipment);
        w.disk.rows_written() - before
    });
    assert_eq!(rows, [0, 1, 0]);
}

#[test]
fn c2_four_senders_are_looked_at_for_each_new_message() {
    let mut w = World::unaudited();
    (0..24).for_each(|n| _ = w.receive(&one_parcel(&format!("B/{n}"), 0, 1, op("a", n))));
    w.go_to(T + 31 * DAY).send_all((0..3).map(|n| op("b", n)));
    // The four in the header go at once.
    assert_eq!(w.disk.senders(), 20 - 3 * 4);
}

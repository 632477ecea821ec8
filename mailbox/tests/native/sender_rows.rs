//! The rows that it takes to remember senders.

use super::{outbox::one_parcel, world::*};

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
    let rows = [24 * HOUR - 1, 24 * HOUR, 24 * HOUR + 1].map(|time| {
        let before = w.disk.rows_written();
        w.go_to(T + time).receive(&shipment);
        w.disk.rows_written() - before
    });
    assert_eq!(rows, [0, 1, 0]);
}

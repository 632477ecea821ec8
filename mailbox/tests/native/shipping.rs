//! What a sender puts in a call to another actor, and how many calls it makes.

use super::world::*;

/// Has a call refused, and waits for its retry.
fn turn_away(w: &mut World, call: Run) {
    w.answer(call, refusal(ErrorKind::Unavailable));
    w.go_to(w.alarm_time().unwrap());
}

/// An actor with this message for each of so many receivers.
fn sending(receivers: usize, message: &NewMessage) -> World {
    let mut w = World::unaudited();
    w.apply((0..receivers).map(|n| send_to(&format!("B:{n}"), message.clone())));
    w.go_to(T + 1);
    w
}

/// All the calls that one wake makes. They stay open.
fn calls_of_a_wake(w: &mut World) -> Vec<Run> {
    w.in_wake(|w| {
        let works = std::iter::from_fn(|| w.scheduler.next(Turn::Free).unwrap());
        works.filter_map(|work| if let Work::Ship(call, _) = work { Some(call) } else { None }).collect()
    })
}

#[test]
fn b1_a_call_says_that_it_may_be_a_repeat_after_a_refusal_or_a_sign_of_a_crash() {
    let mut w = sending(1, &op("a", 1));
    let (call, first) = w.ship().unwrap();
    turn_away(&mut w, call);
    assert_eq!((first.again, w.ship().unwrap().1.again), (false, true));

    // Its receiver may have taken it down before it could count an attempt.
    let mut w = sending(1, &op("a", 1));
    w.go_to(T + 1_000).reopen();
    assert!(w.ship().unwrap().1.again);
}

#[test]
fn b1_after_a_refusal_plain_messages_travel_without_what_the_first_release_does_not_know() {
    let (plain, watch) = (|| send_to("B:b", op("a", 1)), || Effect::Watch(name("B:b")));
    for (effects, retried) in [([plain(), plain(), watch()], 2), ([watch(), plain(), plain()], 3)] {
        let mut w = World::new();
        w.apply(effects);
        let (call, first) = w.go_to(T + 1).ship().unwrap();
        turn_away(&mut w, call);
        assert_eq!((first.shipment.parcels.len(), w.ship().unwrap().1.shipment.parcels.len()), (3, retried));
    }
}

#[test]
fn c2_a_wake_makes_40_calls_and_at_most_200_are_open() {
    let mut w = sending(202, &op("a", 1));
    let mut wakes = [(); 6].map(|()| calls_of_a_wake(&mut w));
    assert_eq!(wakes.each_ref().map(Vec::len), [40, 40, 40, 40, 40, 0]);
    assert_eq!(w.deadline(), due(T + 15_001, Why::Watchdog));
    w.answer(wakes[0].remove(0), Reception { accepted: 1, refusal: None });
    assert_eq!(calls_of_a_wake(&mut w).len(), 1);
}

#[test]
fn c1_no_call_is_made_while_the_open_ones_hold_32_mb() {
    let mut w = sending(21, &sized(1_600_000, op("a", 1)));
    assert_eq!(calls_of_a_wake(&mut w).len(), 20);
}

#[test]
fn f6_an_outgoing_message_that_cannot_be_read_stays_parked_at_no_cost_and_leaves_once_it_can() {
    // A sender need not handle the kinds that it sends.
    let mut w = sending(1, &of_kind("Foreign", op("a", 1)));
    let record = codec::pack(&w.listed(&[Lane::Outbox])[0].record);
    w.plant_record(1, &[0xc1]);
    assert_eq!((w.ship().is_some(), w.counts().unreadable, w.take_notices().len()), (false, 1, 1));
    let written = w.disk.rows_written();
    assert!(w.go_to(T + HOUR).ship().is_none());
    assert_eq!((w.disk.rows_written(), w.take_notices()), (written, vec![]));
    w.plant_record(1, &record);
    assert_eq!(w.ship().unwrap().1.shipment.parcels[0].message.kind, "Foreign");
}

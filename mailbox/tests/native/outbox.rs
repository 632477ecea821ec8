//! Both ends of a send between actors.

use super::world::*;

fn sender(numbers: std::ops::Range<u32>) -> World {
    let mut w = World::new();
    w.apply(numbers.map(|n| send_to("B:b", op("work", n))));
    w.go_to(T + 1);
    w
}

/// What a wake ships, in a call that is then lost.
fn shipment(from: &mut World) -> Shipment {
    from.ship().unwrap().1.shipment
}

fn ship(from: &mut World, to: &mut World) -> Reception {
    let (call, outgoing) = from.ship().unwrap();
    let reception = to.receive(&outgoing.shipment);
    from.answer(call, reception.clone());
    reception
}

#[test]
fn b1_a_shipment_that_is_repeated_arrives_once_and_in_order() {
    let (mut a, mut b) = (sender(0..2), World::new());
    let (call, Outgoing { shipment: unanswered, .. }) = a.ship().unwrap();
    b.receive(&unanswered);
    a.reopen();
    b.reopen();
    a.effect(send_to("B:b", op("work", 2)));
    assert_eq!(ship(&mut a, &mut b), Reception { accepted: 3, refusal: None });
    let written = b.disk.rows_written();
    let late = b.receive(&unanswered);
    assert_eq!((late.accepted, b.disk.rows_written()), (2, written));
    a.answer(call, late);
    assert_eq!((b.wake_at(T), a.counts(), a.alarm_time()), (vec![0, 1, 2], Counts::default(), None));
}

#[test]
fn b1_a_parcel_carries_the_message_and_the_front_tells_where_to() {
    let mut a = sender(0..0);
    let message = alarm("tick:k", 1);
    a.effect(Effect::SendTo { receiver: name("B:b"), location_hint: Some("weur".into()), message: message.clone() });
    assert_eq!((a.ship().is_some(), a.go_to(T + 2).next()), (false, None));
    let (front, (_, outgoing)) = (a.listed(&[Lane::Outbox]).remove(0), a.ship().unwrap());
    assert_eq!((front.record.scheduled, outgoing.location_hint), (T + 1, Some("weur".into())));
    let Shipment { sender, parcels, .. } = outgoing.shipment;
    assert_eq!((&*sender, a.address()), ("A/a to B:b", "a"));
    assert_eq!(
        parcels,
        [Parcel { seq: front.place.seq, message, key: Some(front.record.key), post: None, frees_room: false }]
    );
}

#[test]
fn b1_a_sender_that_was_destroyed_drains_its_outbox_and_is_then_a_new_sender() {
    let (mut a, mut b) = (sender(0..2), World::new());
    a.effect(Effect::Destroy);
    assert_eq!((a.disk.has_tables(), a.alarm_time()), (true, Some(T + 1)));
    let old = shipment(&mut a);
    ship(&mut a, &mut b);
    assert!(!a.disk.has_tables());
    a.go_to(T).reopen();
    a.effect(send_to("B:b", op("work", 2)));
    let new = shipment(a.go_to(T + 1));
    assert_eq!((&new.sender, new.parcels[0].seq), (&old.sender, old.parcels[0].seq));
    ship(&mut a, &mut b);
    b.receive(&old);
    assert_eq!(b.wake_at(T), [0, 1, 2]);
}

#[test]
fn b1_the_receiver_remembers_eight_lives_of_each_sender_until_it_is_destroyed() {
    let mut b = World::new();
    let mut arrives = |sender, incarnation, seq| {
        b.receive(&one_parcel(sender, incarnation, seq, with_id("ignored", op("a", 1))));
        b.wake_at(T) == [1]
    };
    assert!((0..8).all(|life| arrives("A/a", life, 5)));
    assert!((6..20).all(|seq| arrives("A/a", 7, seq)));
    assert!((0..8).all(|life| !arrives("A/a", life, 5)));
    assert!(arrives("A/other", 0, 5) && arrives("A/a", 8, 5) && arrives("A/a", 0, 5));
    b.apply([Effect::Destroy, every(HOUR, alarm("stay", 0))]);
    assert_eq!(b.disk.senders(), 0);
}

#[test]
fn b1_a_full_receiver_takes_what_fits_and_the_rest_later() {
    for (messages, bytes) in [(2, 100), (100, 2)] {
        let (mut a, mut b) = (sender(0..4), World::with(Supervision::default().capacity(messages, bytes)));
        let reception = ship(&mut a, &mut b);
        assert_eq!((reception.accepted, reception.refusal.unwrap().kind), (2, ErrorKind::MailboxFull));
        assert_eq!((b.wake_at(T), a.ship().is_some()), (vec![0, 1], false));
        ship(a.go_to(T + 101), &mut b);
        assert_eq!((b.wake_at(T), a.counts()), (vec![2, 3], Counts::default()));
    }
}

#[test]
fn b1_an_unreachable_receiver_is_retried_for_ever_and_delays_no_other() {
    let mut a = sender(0..2);
    for failures in 0..15 {
        a.go_to(a.alarm_time().unwrap()).refuse(ErrorKind::Unavailable);
        let (wait, full) = (a.alarm_time().unwrap() - a.now, (100 << failures).min(60_000));
        assert!((full / 2..=full).contains(&wait), "{wait} of {full}");
    }
    assert_eq!(a.listed(&[Lane::Outbox])[0].record.failure.as_ref().unwrap().attempt, 15);
    a.effect(send_to("C:c", op("work", 2)));
    let (_open, first) = a.go_to(a.now + 1).ship().unwrap();
    assert_eq!(first.receiver, name("C:c"));
    assert_eq!(a.operate(Action::RunNow, Selection::All), 1);
    assert_eq!(a.go_to(a.now + 1).ship().unwrap().1.receiver, name("B:b"));
}

#[test]
fn a6_a_receiver_that_is_being_called_causes_no_spinning() {
    let mut a = sender(0..1);
    assert_eq!(a.deadline(), due(T + 1, Why::NextWake));
    let mut calls = vec![a.ship().unwrap()];
    assert_eq!((a.ship().is_some(), a.deadline()), (false, due(T + 15_001, Why::Watchdog)));
    // Nor does one that waits because 200 calls are open.
    a.apply((0..200).map(|n| send_to(&format!("C:{n}"), op("work", n))));
    calls.extend((0..199).map(|_| a.go_to(T + 2).ship().unwrap()));
    assert_eq!((a.ship().is_some(), a.deadline()), (false, due(T + 15_002, Why::Watchdog)));
    calls.pop();
    assert_eq!(a.deadline(), due(T + 2, Why::NextWake));
}

#[test]
fn b1_a_hopeless_parcel_is_a_dead_letter_that_can_be_redriven() {
    for kind in [ErrorKind::TooLarge, ErrorKind::Invalid, ErrorKind::Misconfigured] {
        let (mut a, mut b) = (sender(0..2), World::new());
        a.effect(Effect::Destroy);
        a.refuse(kind);
        assert_eq!((a.numbers(&[Lane::Dead]), a.alarm_time()), (vec![0], Some(T + 1)));
        ship(&mut a, &mut b);
        a.operate(Action::Redrive, Selection::All);
        ship(a.go_to(T + 2), &mut b);
        assert_eq!((b.wake_at(T), a.disk.has_tables()), (vec![1, 0], false));
    }
}

#[test]
fn a_receiver_refuses_for_good_what_it_could_never_take() {
    let mut b = World::with(Supervision::default().capacity(10, 100));
    let malformed = NewMessage { payload: vec![0xc1], ..op("a", 0) };
    for (message, kind) in [(sized(101, op("a", 0)), ErrorKind::TooLarge), (malformed, ErrorKind::Invalid)] {
        let reception = b.receive(&one_parcel("A/a", 0, 0, message));
        assert_eq!((reception.accepted, reception.refusal.unwrap().kind), (0, kind));
    }
    let oversized = one_parcel(&"x".repeat(4_097), 0, 0, op("a", 0));
    assert_refused(b.try_receive(oversized), ErrorKind::TooLarge, "the limit is 4096");
}

#[test]
fn c2_a_shipment_is_bounded_in_parcels_and_in_bytes() {
    assert_eq!(shipment(&mut sender(0..101)).parcels.len(), 100);
    let mut a = sender(0..0);
    a.apply((0..3).map(|_| send_to("B:b", sized(128_000, op("a", 0)))));
    assert_eq!(shipment(a.go_to(T + 2)).parcels.len(), 2);
}

#[test]
fn b1_both_halves_of_the_seed_tell_one_life_from_another() {
    let incarnations = [0, 1, 2 << 64, (1 << 64) + 5, (4 << 64) + 1].map(|seed| {
        let mut a = World::vacant();
        a.boot(seed, None).unwrap();
        a.effect(send_to("B:b", op("a", 1)));
        shipment(a.go_to(T + 1)).incarnation
    });
    assert_eq!(std::collections::BTreeSet::from(incarnations).len(), incarnations.len());
}

#[test]
fn b1_a_sender_that_is_restored_to_an_earlier_time_is_not_taken_for_a_repeat() {
    let (mut a, mut b) = (sender(0..1), World::new());
    a.disk.snapshot();
    a.apply((1..6).map(|n| send_to("B:b", op("work", n))));
    ship(&mut a, &mut b);
    a.disk.restore();
    a.go_to(T + 2).reopen();
    a.apply((6..14).map(|n| send_to("B:b", op("work", n))));
    ship(&mut a, &mut b);
    assert_eq!(b.wake_at(T), Vec::from_iter(0..14));
}

#[test]
fn a3_a_parcel_has_the_same_key_after_its_receiver_was_destroyed_also_from_a_sender_that_gives_none() {
    for gives_keys in [true, false] {
        let (mut parcels, mut b) = (shipment(&mut sender(0..2)), World::new());
        parcels.parcels.iter_mut().for_each(|parcel| parcel.key = parcel.key.filter(|_| gives_keys));
        let mut keys = || {
            b.receive(&parcels);
            let keys: Vec<_> = b.listed(&Lane::ALL).iter().map(|item| item.record.key).collect();
            b.operate(Action::Cancel, Selection::All);
            b.effect(Effect::Destroy);
            keys
        };
        let first = keys();
        assert_eq!(keys(), first);
        assert_ne!(first[0], first[1]);
    }
}

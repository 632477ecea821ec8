//! The actions that go past what a full receiver has refused.

use super::*;

fn send(number: u32) -> Effect {
    send_to("B:b", op("work", number))
}

fn direct(action: Direction) -> Effect {
    Effect::Direct(name("B:b"), action)
}

/// The receiver is full, and has refused the send 1.
fn with_refused_send() -> World {
    let mut w = World::new();
    w.effect(send(1));
    w.tick().refuse(ErrorKind::MailboxFull);
    w
}

/// Each action by its name, and each send by its number.
fn delivered(w: &mut World) -> Vec<String> {
    let describe = |parcel: Parcel| match parcel.post {
        Some(Post::Direct { action, .. }) => format!("{action:?}"),
        _ => parcel.message.payload[0].to_string(),
    };
    w.deliver().into_iter().map(describe).collect()
}

#[test]
fn t3_an_action_keeps_its_place_while_the_receiver_has_room_or_is_only_unreachable() {
    let mut w = World::new();
    w.apply([send(1), direct(Direction::Erase), send(2)]);
    w.tick().refuse(ErrorKind::Unavailable);
    w.effect(direct(Direction::Suspend));
    assert!(delivered(&mut w).is_empty());
    assert_eq!(delivered(w.go_to(T + HOUR)), ["1", "Erase", "2", "Suspend"]);
}

#[test]
fn t3_an_action_overtakes_refused_sends_and_only_an_erase_cancels_them() {
    for (action, later) in [(Direction::Destroy, &["1", "2", "3"][..]), (Direction::Erase, &["3"])] {
        for is_known_to_be_full in [false, true] {
            let mut w = World::new();
            w.apply([send(1), send(2)]);
            if is_known_to_be_full {
                w.tick().refuse(ErrorKind::MailboxFull);
            }
            w.apply([direct(action), send(3)]);
            if !is_known_to_be_full {
                w.tick().refuse(ErrorKind::MailboxFull);
            }
            let mut all = delivered(&mut w);
            assert_eq!(all.remove(0), format!("{action:?}"));
            all.extend(delivered(w.go_to(T + HOUR)));
            assert_eq!(all, later);
        }
    }
}

#[test]
fn t3_later_actions_follow_one_that_has_overtaken_and_is_still_on_its_way() {
    let mut w = with_refused_send();
    w.effect(direct(Direction::Suspend));
    let (slow, _) = w.tick().ship().unwrap();
    w.go_to(T + 1_000).effect(direct(Direction::Resume));
    assert!(delivered(&mut w).is_empty());
    drop(slow);
    let mut all = delivered(&mut w);
    all.retain(|parcel| parcel != "1");
    assert_eq!(all, ["Suspend", "Resume"]);
}

#[test]
fn t3_a_later_send_waits_for_an_erase_that_has_overtaken_and_failed() {
    let mut w = with_refused_send();
    w.effect(direct(Direction::Erase));
    w.tick().refuse(ErrorKind::Unavailable);
    w.apply([send(2), send_to("B:other", op("work", 3))]);
    assert_eq!(delivered(&mut w), ["3"]);
    assert!(w.deadline().unwrap().time > w.now + 1, "the send that waits needs no wake of its own");
    assert_eq!(delivered(w.go_to(T + HOUR)), ["Erase", "2"]);
}

#[test]
fn b1_a_refused_send_does_not_wait_for_later_actions_and_takes_no_later_send_along() {
    let mut w = with_refused_send();
    w.tick().apply([direct(Direction::Suspend), send(2)]);
    w.tick().refuse(ErrorKind::Unavailable);
    let mut calls = Vec::new();
    // The action keeps failing, so its backoff soon outgrows the send's.
    while w.now < T + 10_000 {
        w.go_to(w.deadline().unwrap().time.max(w.now + 1));
        while let Some((call, Outgoing { shipment, .. })) = w.ship() {
            let is_action = shipment.parcels[0].post.is_some();
            let accepted = Reception { accepted: shipment.parcels.len(), refusal: None };
            w.answer(call, if is_action { refusal(ErrorKind::Unavailable) } else { accepted });
            calls.extend((!is_action).then_some(shipment.parcels.len()));
        }
    }
    assert_eq!(calls, [1]);
    assert_eq!(w.operate(Action::RunNow, Selection::Outbox), 2);
    assert_eq!(delivered(&mut w), ["Suspend", "2"]);
}

#[test]
fn b1_a_receiver_whose_sends_wait_for_an_open_call_that_has_overtaken_delays_no_other() {
    let mut w = with_refused_send();
    w.effect(direct(Direction::Suspend));
    let _slow = w.tick().ship().unwrap();
    w.go_to(T + 1_000).effect(send_to("B:other", op("work", 2)));
    assert_eq!(delivered(&mut w), ["2"]);
}

#[test]
fn c1_a_refusal_does_not_read_a_backlog_in_which_nothing_can_overtake() {
    let [few, many] = [110, 330].map(|count| {
        let mut w = World::unaudited();
        w.apply((0..count).map(send));
        w.tick().reads(|w| w.refuse(ErrorKind::MailboxFull)).1
    });
    assert_eq!(few, many);
}

//! What a destroy leaves for the actor that follows it.

use super::{
    outbox::one_parcel,
    portions::{many, unaudited},
    world::*,
};

#[test]
fn s5_an_actor_that_is_created_again_in_memory_keeps_its_address_and_its_order() {
    let mut w = World::new();
    let key = w.go_to(T + 10).send(op("a", 1));
    let old = w.stored(key).place;
    w.steer(Command::Erase);
    assert!(!w.disk.has_tables());
    let key = w.go_to(T + 5).send(op("a", 2));
    let new = w.stored(key).place;
    // A handler of the old actor may still run, and is known by its sequence number.
    assert_eq!((w.address(), new.due, new.seq), ("a", T + 10, old.seq + 1));
}

#[test]
fn s5_a_message_that_is_known_to_survive_creates_the_actor_before_the_cancelled_ones_are_deleted() {
    let sends: [fn(&mut World); 3] = [|_| (), |w| _ = w.send(op("b", 1)), |w| assert!(w.call(op("b", 1)).is_some())];
    for (send, is_created) in sends.into_iter().zip([false, true, true]) {
        let mut w = unaudited();
        w.send_all(many(110, T + HOUR, "a"));
        w.operate(Action::Cancel, Selection::All);
        send(&mut w);
        w.steer(Command::Destroy);
        assert_eq!((w.is_sweeping(), w.lifecycle().vacant), (true, !is_created));
    }
}

#[test]
fn t4_a_child_tells_its_parent_that_the_link_ends_once_its_spawn_has_been_handled() {
    let mut w = World::new();
    let mut spawn = one_parcel("P/p", 1, 1, op("work", 1));
    let tie = Box::new(Tie { from: name("P:p"), to: name("A:a"), number: 1 });
    spawn.parcels[0].post = Some(Post::Spawn { tie, renews: false });
    w.receive(&spawn);
    assert_eq!(w.wake_at(T), [1]);
    w.steer(Command::Destroy);
    let post = w.go_to(T + 1).ship().unwrap().1.shipment.parcels.remove(0).post;
    assert!(matches!(&post, Some(Post::Event(hearing)) if hearing.ends_links && !hearing.keeps_parent), "{post:?}");
}

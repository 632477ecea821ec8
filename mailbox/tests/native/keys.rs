//! The idempotency keys of messages with ids.

use std::collections::BTreeSet;

use super::{ids::keeping_results_for, world::*};

fn message() -> NewMessage {
    with_id("x", op("a", 1))
}

/// The key that the handler sees, which then ends like this.
fn key_in(w: &mut World, nonce: Option<Key>, ending: fn() -> Ending) -> Key {
    let call = w.try_call([message()], History { nonce, ..History::default() }, |_| Some(ending())).unwrap();
    assert_eq!(call.first_key, Some(call.begun[0].key));
    call.begun[0].key
}

#[test]
fn a3_a_call_that_storage_refused_has_the_same_keys_in_another_boot() {
    let worlds: [fn() -> World; 3] = [World::vacant, World::new, || {
        let mut w = World::new();
        w.go_to(T + 1_000 * HOUR);
        w
    }];
    for world in worlds {
        let mut refused_after_a_start = 0;
        for statement in 1.. {
            let (mut w, mut seen) = (world(), Vec::new());
            let call = [message(), with_id("y", op("b", 1))];
            w.audits = false;
            w.disk.fail_in(statement);
            let first = w.try_call(call.clone(), History { nonce: Some(1), ..History::default() }, |begun| {
                seen.push(begun.key);
                None
            });
            if first.is_ok() {
                break;
            }
            refused_after_a_start += usize::from(!seen.is_empty());
            w.go_to(w.now + 1_000).reopen();
            let again = w.try_call(call, History { nonce: Some(2), ..History::default() }, |_| None).unwrap();
            let keys = Vec::from_iter(again.begun.iter().map(|begun| begun.key));
            assert!(keys.starts_with(&seen) && keys[0] != keys[1], "statement {statement}");
        }
        assert!(refused_after_a_start > 2);
    }
}

#[test]
fn a3_a_key_belongs_to_one_id_one_message_and_one_actor() {
    let (mut w, mut other) = (World::new(), World::vacant());
    other.reopen();
    let keys = [
        w.reserve(&[message()]),
        w.reserve(&[with_id("y", op("a", 1))]),
        w.reserve(&[with_id("x", op("a", 2))]),
        w.reserve(&[of_kind("Other", message())]),
        other.reserve(&[message()]),
    ];
    assert_eq!(BTreeSet::from(keys).len(), keys.len());
    assert_eq!(w.send(message()), keys[0]);
}

#[test]
fn a3_an_id_that_is_used_again_after_it_was_forgotten_has_another_key() {
    let ways: [fn(&mut World); 6] = [
        |w| _ = w.go_to(w.now + 100),
        |w| w.purge_results(0),
        |w| w.go_to(w.now + 10).purge_results(5),
        |w| w.effect(Effect::Destroy),
        |w| w.apply([send_to("B:b", op("stays", 0)), Effect::Destroy]),
        |w| {
            // Its row is deleted, and then the clock goes back.
            let now = w.now;
            w.go_to(now + 200).call(op("b", 0));
            w.finish(&w.tasks()[0]);
            w.go_to(now);
        },
    ];
    for (way, forget) in ways.into_iter().enumerate() {
        for reopens in [false, true] {
            let (mut w, mut keys) = (keeping_results_for(100), BTreeSet::new());
            for _ in 0..if way == 5 { 2 } else { 4 } {
                assert!(keys.insert(key_in(&mut w, None, || done([]))), "way {way}");
                forget(&mut w);
                if reopens {
                    w.reopen();
                }
            }
        }
    }
}

#[test]
fn a3_a_call_that_creates_and_destroys_its_actor_has_the_same_key_on_each_try() {
    let mut w = World::vacant();
    let keys = [1, 1, 2].map(|nonce| {
        w.reopen();
        key_in(&mut w, Some(nonce), || done([Effect::Destroy]))
    });
    assert_eq!((keys[0] == keys[1], keys[0] == keys[2]), (true, false));
}

#[test]
fn a3_a_key_that_format_1_reserved_goes_to_the_same_call_alone_and_only_until_it_is_accepted() {
    let (mut w, call, reserved) = (World::of_format_1(0), [message(), op("b", 2)], 7 << 90);
    w.disk.plant_reservation(&call, reserved);
    w.reopen();
    let others =
        [[with_id("y", op("a", 1)), op("b", 2)], [with_id("x", op("a", 9)), op("b", 2)], [message(), op("b", 9)]];
    assert!(others.iter().all(|other| w.reserve(other) != reserved));
    w.reopen();
    assert_eq!((w.disk.format(), w.reserve(&call)), (2, reserved));
    w.send_all(call.clone());
    assert_eq!([reserved, reserved + 1].map(|key| w.stored(key).place.name), [name("a"), name("b")]);
    w.operate(Action::Cancel, Selection::All);
    w.purge_results(0);
    w.reopen();
    assert_ne!(w.reserve(&call), reserved);
}

#[test]
fn a3_a_call_that_was_cut_off_keeps_its_key_until_a_result_could_have_expired() {
    let mut w = keeping_results_for(100);
    let keys = [0, 99, 100].map(|later| w.go_to(T + later).reserve(&[with_id("x", op("a", 1))]));
    assert_eq!((keys[0] == keys[1], keys[0] == keys[2]), (true, false));
}

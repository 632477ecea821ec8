//! The cursor that deletes expired results.

use super::{
    ids::{complete_with_ids, keeping_results_for},
    world::*,
};

fn complete(w: &mut World, id: &str, reply: usize) {
    w.try_call([with_id(id, op("a", 0))], History::default(), |_| Some(reply_of(reply))).unwrap();
}

#[test]
fn c2_four_ids_are_looked_at_for_each_new_message() {
    let mut w = keeping_results_for(100);
    complete_with_ids(&mut w, 100..119);
    complete_with_ids(w.go_to(T + 1), 119..120);
    for (time, messages, left) in [(T + 99, 1, 20), (T + 100, 3, 8), (T + 100, 1, 4), (T + 100, 5, 1), (T + 101, 1, 0)]
    {
        w.go_to(time).send_all((0..messages).map(|n| op("b", n)));
        assert_eq!(w.disk.ids(), left);
    }
}

#[test]
fn c1_expiry_costs_no_statement_until_a_result_has_expired_and_a_message_comes() {
    let mut w = keeping_results_for(100);
    complete_with_ids(&mut w, 0..1);
    w.go_to(T + 99).send(op("b", 1));
    w.wake_at(T + 100);
    assert!(!w.disk.has_looked_for_expired_ids());
    w.send(op("b", 2));
    assert!(w.disk.has_looked_for_expired_ids());
}

#[test]
fn c2_the_cursor_passes_ids_that_live_and_keeps_its_place_across_boots() {
    let mut w = keeping_results_for(100);
    w.send_all((0..8).map(|n| with_id(&format!("pending {n}"), at(T + HOUR, op("later", n)))));
    complete(&mut w, "z", 1);
    for left in [9, 9, 8] {
        w.go_to(T + 100).reopen();
        w.send(op("b", 1));
        assert_eq!(w.disk.ids(), left);
    }
}

#[test]
fn c2_a_result_that_is_written_behind_the_cursor_expires_too() {
    let mut w = keeping_results_for(100);
    complete_with_ids(&mut w, 10..20);
    w.go_to(T + 100).send(op("b", 1));
    complete(&mut w, "0", 1);
    w.send(op("b", 2));
    assert_eq!(w.disk.ids(), 1);
    w.go_to(T + 200).send(op("b", 3));
    assert_eq!((w.disk.ids(), w.counts().result_bytes), (0, 0));
}

#[test]
fn c2_expiry_keeps_up_with_steady_traffic_whatever_the_order_of_the_ids() {
    let orders: [fn(u64) -> u64; 3] = [|n| n, |n| 9_999 - n, |n| n * 7_919 % 10_000];
    for order in orders {
        let mut w = keeping_results_for(100);
        w.audits = false;
        for n in 0..1_000 {
            complete(w.go_to(T + n), &format!("{:04}", order(n)), 1);
            assert!(w.disk.ids() <= 150, "{} rows for 100 live ids", w.disk.ids());
        }
        w.audit();
        assert!((900..1_000).all(|n| w.outcome(&format!("{:04}", order(n))).is_some()));
    }
}

#[test]
fn a_result_of_any_size_is_counted_until_it_goes_in_any_way() {
    let ways: [fn(&mut World); 4] = [
        |w| _ = w.go_to(T + 100).send(op("b", 1)),
        |w| _ = w.go_to(T + 100).send(with_id("x", op("b", 1))),
        |w| {
            w.purge_results(0);
            w.sweep_to_the_end();
        },
        |w| w.effect(Effect::Destroy),
    ];
    // A receipt is 21 bytes more than its reply.
    for (size, blobs) in [(0, 0), (679, 0), (680, 1), (codec::MAX_VALUE, 1)] {
        for way in ways {
            let mut w = keeping_results_for(100);
            w.send(at(T + HOUR, op("stays", 0)));
            complete(&mut w, "x", size);
            w.reopen();
            assert_eq!((w.outcome("x"), w.disk.spilled()[1]), (Some(Outcome::Completed(vec![7; size])), blobs));
            assert!((size..size + 25).contains(&(w.counts().result_bytes as usize)));
            way(&mut w);
            assert_eq!((w.counts().result_bytes, w.disk.spilled()[1]), (0, 0));
        }
    }
}

#[test]
fn c2_purged_results_are_gone_at_once_and_deleted_in_portions() {
    let mut w = World::new();
    complete_with_ids(&mut w, 1_000..1_510);
    complete_with_ids(w.go_to(T + 1), 1_510..1_511);
    w.go_to(T + 10).purge_results(10);
    assert_eq!((w.outcome("1509"), w.outcome("1510").is_some()), (None, true));
    for left in [11, 1] {
        assert_eq!(w.deadline(), due(T + 10, Why::Sweep));
        w.sweep_on();
        assert_eq!(w.disk.ids(), left);
    }
    assert_eq!(w.alarm_time(), None);
}

#[test]
fn c2_a_purge_also_takes_what_the_cursor_has_passed() {
    let mut w = keeping_results_for(100);
    complete(&mut w, "z", 1);
    complete_with_ids(w.go_to(T + 50), 10..20);
    complete(w.go_to(T + 100), "y", 1);
    w.purge_results(0);
    w.sweep_to_the_end();
    assert_eq!((w.disk.ids(), w.alarm_time()), (0, None));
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
    let [idle, passing] = [T + 99, T + 100].map(|time| w.go_to(time).reads(|w| _ = w.send(op("b", 1))).0);
    assert_eq!(passing, idle + 1);
}

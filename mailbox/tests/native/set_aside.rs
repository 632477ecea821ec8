//! Messages that cannot go on now: those that are parked, and those that wait for a retry.

use std::{cell::Cell, collections::BTreeSet};

use super::{front_search::in_table, world::*};

#[test]
fn f6_the_reason_why_a_message_is_parked_is_kept_until_none_is() {
    let mut w = World::new();
    w.send(op("a", 1));
    assert_eq!(w.parked_reason(), None);
    w.park_next();
    w.reopen();
    assert_eq!(w.parked_reason(), Some("the message \"Kind\" waits for a deploy: another shape"));
    assert_eq!((w.wake_at(T + 1), w.parked_reason()), (vec![1], None));
}

#[test]
fn f6_a_look_at_the_parked_messages_that_takes_two_wakes_reads_each_once() {
    thread_local! {
        static LOOKS: Cell<u32> = const { Cell::new(0) };
    }
    let can_read = |_: &[u8]| {
        LOOKS.set(LOOKS.get() + 1);
        false
    };
    let mut w = World::of(Deploy { can_read, ..Deploy::default() });
    w.audits = false;
    // The first wake ends with one that is in the header.
    w.send_all((0..99).map(|n| in_table(&n.to_string(), n)).chain([op("a", 99), op("b", 100)]));
    (0..101).for_each(|_| w.park_next());
    LOOKS.set(0);
    for looks in [100, 101] {
        assert_eq!((w.wake_at(T + HOUR), LOOKS.get()), (vec![], looks));
    }
}

#[test]
fn f1_jitter_spreads_the_retries_of_messages_that_fail_together() {
    let mut w = World::with_policy(policy().backoff(Backoff::fixed(ms(HOUR)).jitter()));
    w.send_all((0..5).map(|n| op(&format!("a:{n}"), n)));
    (0..5).for_each(|_| w.fail_next(transient()));
    let times = BTreeSet::from_iter(w.listed(&Lane::ALL).iter().map(|item| item.record.not_before));
    assert_eq!(times.range(T + HOUR / 2..=T + HOUR).count(), 5, "{times:?}");
}

//! The messages of a group: how they are filed, counted, stored, listed and cancelled.

use super::*;

#[test]
fn l4_a_group_counts_its_messages_and_goes_with_the_last() {
    let counts = |w: &World| Vec::from_iter(w.list_groups(None, 10).unwrap().0.iter().map(|group| group.messages));
    let mut w = with_kind(limited());
    w.send_all([op("a", 1), at(T + 10, op("b", 2))]);
    assert_eq!(counts(&w), [2]);
    assert_eq!((w.wake_at(T), counts(&w)), (vec![1], vec![1]));
    assert_eq!((w.wake_at(T + 10), counts(&w)), (vec![2], vec![]));
}

#[test]
fn l3_only_a_message_that_waits_to_start_is_listed_as_paused() {
    let mut w = with_kind(limited());
    w.send(op("dead", 1));
    w.bury_all();
    w.send_all([op("running", 2), op("waiting", 3)]);
    w.start();
    w.effect(send_to("B:b", op("out", 4)));
    w.steer(control("Kind", None, Control::Pause));
    let listed = w.listed(&[Lane::Operation, Lane::Outbox, Lane::Dead]);
    let reasons = Vec::from_iter(listed.into_iter().map(|item| item.waiting.map(|waiting| waiting.reason)));
    assert_eq!(reasons, [None, Some(Reason::Paused), None, None]);
}

#[test]
fn l3_a_large_cancel_of_a_group_voids_what_runs_and_starts_none_of_the_rows_that_it_has_yet_to_reach() {
    let mut w = with_kind(limited());
    w.send_all(many(105, T + HOUR, "a").chain([op("y", 1), op("z", 2)]));
    assert_eq!(w.start().number(), 1);
    assert_eq!((w.steer(control("Kind", None, Control::Cancel)), w.counts().running), (101, 0));
    assert_eq!((w.run_all(), w.is_sweeping()), (vec![], true));
}

#[test]
fn groups_are_listed_in_pages_and_the_first_has_the_setting_of_the_whole_kind() {
    for setting in [Control::Pause, Control::Throttle(HOURLY)] {
        let mut w = with_kind(grouped(policy()));
        w.send_all([10, 20, 30].map(job));
        w.steer(control("Kind", None, setting));
        let page = |after| {
            let (listed, next) = w.list_groups(after, 2).unwrap();
            (Vec::from_iter(listed.into_iter().map(|group| group.groups.value.unwrap_or("all".into()))).join(" "), next)
        };
        assert_eq!(page(None), ("all 1 2".into(), Some(name("Kind:2"))));
        assert_eq!(page(Some(name("Kind:2"))), ("3".into(), None));
    }
}

#[test]
fn a_groups_own_rows_take_none_of_the_capacity() {
    let mut w = World::declaring(Supervision::default().capacity(3, 1_000), [grouped(policy())]);
    (0..3).for_each(|n| _ = w.send(op("a", 10 * n)));
    assert_refused(w.try_send([op("a", 1)]), ErrorKind::MailboxFull, "3 messages");
}

/// A later release has to find the fronts that an earlier one stored.
#[test]
fn a_groups_tracks_have_the_numbers_that_the_format_gives_them() {
    let mut w = with_kind(grouped(policy()));
    // With such long names they are in the table.
    w.send_all([("a", 18), ("b", 10), ("c", 19)].map(|(under, n)| op(&under.repeat(600), n)));
    let id = (1 << 52) + (codec::digest("4 Kind1", &[]) as u64 >> 14) * 4;
    let tracks = w.disk.sql("SELECT track FROM _actor_messages WHERE length(name) = 600 ORDER BY name").concat();
    assert_eq!(tracks, [0, 1, 2].map(|priority| Value::Number((id + priority) as f64)));
}

#[test]
fn l3_a_kind_without_a_group_field_has_one_group_whose_value_is_empty() {
    let mut w = with_kind(limited());
    assert_refused(w.try_steer(control("Kind", Some("x"), Control::Pause)), ErrorKind::Invalid, "has no value");
    w.steer(control("Kind", Some(""), Control::Pause));
    w.send(op("a", 1));
    assert_eq!(w.wake_at(T + 1), []);
}

#[test]
fn f5_the_call_is_blamed_only_while_the_users_code_reads_a_group() {
    for (kind, blames) in [(plain(policy()), false), (limited(), false), (grouped(policy()), true)] {
        let mut w = with_kind(kind);
        w.send(op("a", 11));
        let notes = w.take_blamed();
        assert_eq!(matches!(notes[..], [Suspect::Unstored { .. }, Suspect::Nobody]), blames, "{notes:?}");
        assert_eq!(notes.is_empty(), !blames);
    }
}

#[test]
fn f5_a_call_that_trapped_while_reading_a_group_is_replayed_without_reading_it() {
    let mut w = World::declaring(Supervision::default(), [grouped(policy()), Kind { tag: "Limited", ..limited() }]);
    w.send(op("first", 11));
    let suspect = w.take_blamed()[0];
    let trap = Trap { seed: 9 << 100, ..panic_in(suspect) };
    let call = [with_id("x", op("a", 22)), with_id("y", of_kind("Limited", op("b", 1)))];
    w.try_call(call, History { replay: Some(trap), ..History::default() }, |_| None).unwrap();
    let group_of = |id| match w.standing(id) {
        Ok(Some(Standing::Pending { filed, .. })) => filed,
        other => panic!("{other:?}"),
    };
    assert_eq!((group_of("x"), group_of("y")), (None, Some((String::new(), Priority::Normal))));
    assert_eq!(w.take_blamed(), []);
}

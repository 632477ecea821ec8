//! Throttles, pauses, holds and `expires_after`, and the row that a group keeps for them.

use super::*;

/// The starts that the only group remembers, and the end of its hold.
fn remembered(w: &World) -> (Vec<(Millis, u32)>, Millis) {
    let record = w.listed(&[Lane::Group]).remove(0).record.group.unwrap();
    (record.starts, record.held_until)
}

#[test]
fn l1_a_start_counts_as_made_3_to_7_percent_of_the_window_later() {
    for (started, counted) in [(0, 40), (9, 40), (10, 80), (49, 80)] {
        let mut w = with_kind(grouped(policy().throttle(1, ms(1_000))));
        w.send_all([job(1), job(2)]);
        assert_eq!(w.wake_at(T + started), [1]);
        let opens = T + counted + 1_000;
        assert_eq!(w.deadline(), due(opens, Why::NotDue));
        assert_eq!(waits(&w), [Some((Reason::Throttled, Some(opens)))]);
        assert!(w.wake_at(opens - 1).is_empty());
        assert_eq!(w.go_to(opens).peek(), None, "the end of a hold takes a wake");
        assert_eq!(w.wake_at(opens), [2]);
    }
}

#[test]
fn l1_only_a_start_that_a_throttle_counts_has_to_be_durable_first() {
    for (policy, durability) in [(policy().throttle(5, ms(1_000)), Durability::Upfront), (policy(), Durability::Lazy)] {
        let mut w = with_kind(grouped(policy));
        w.effect(Effect::Send(job(1)));
        assert_eq!(w.go_to(T + 1).start().durability, durability);
    }
}

#[test]
fn l1_a_group_remembers_starts_only_while_it_has_a_rate_and_for_its_window() {
    let mut w = with_kind(grouped(policy().throttle(10, ms(1_000))));
    w.send_all([job(1), job(2), at(T + 500, job(3)), at(T + 1_040, job(4)), at(T + HOUR, job(5))]);
    assert_eq!(w.wake_at(T), [1, 2]);
    assert_eq!(w.wake_at(T + 500), [3]);
    assert_eq!(remembered(&w).0, [(T + 40, 2), (T + 560, 1)]);
    assert_eq!(w.wake_at(T + 1_040), [4]);
    assert_eq!(remembered(&w).0, [(T + 560, 1), (T + 1_080, 1)]);

    w.redeploy(grouped(policy()));
    w.sweep_to_the_end();
    assert_eq!(remembered(&w).0, []);
    w.go_to(T + HOUR).start();
    assert_eq!(remembered(&w).0, []);
}

#[test]
fn l3_throttled_holds_a_kind_that_declares_no_groups_and_what_is_sent_meanwhile() {
    let mut w = with_kind(plain(policy()));
    w.send_all([job(1), job(2), of_kind("Other", job(3))]);
    w.fail_next(Fault::Throttled(500));
    assert_eq!(w.wake_at(T), [3]);
    assert_eq!(w.call(job(4)), None);
    assert_eq!(waits(&w), [Some((Reason::Throttled, Some(T + 500))); 3]);
    assert_eq!((w.alarm_time(), remembered(&w).1), (Some(T + 500), T + 500));
    assert_eq!(w.go_to(T + 500).start().number(), 2);
    assert_eq!(remembered(&w).1, 0);
    assert_eq!(w.wake_at(T + 500), [4, 1]);
}

#[test]
fn l3_throttled_makes_up_no_group_for_a_message_whose_own_cannot_be_read() {
    let mut w = with_kind(grouped(policy()));
    let key = w.send(job(UNREADABLE));
    w.fail_next(Fault::Throttled(500));
    assert_eq!((w.stored(key).record.filing, w.alarm_time()), (None, Some(T + 500)));
}

#[test]
fn l3_a_kind_that_declares_no_groups_has_one_only_while_it_needs_it() {
    let mut w = with_kind(plain(policy()));
    w.send(job(1));
    let written = w.disk.rows_written();
    w.steer(control("Kind", None, Control::Unpause));
    assert_eq!(w.disk.rows_written(), written, "there was no pause to end");

    w.steer(control("Kind", None, Control::Pause));
    assert_eq!(w.call(job(2)), None);
    assert!(w.wake_at(T).is_empty());
    assert_eq!((groups(&w), w.deadline()), (vec![": 2".into()], None));
    w.steer(control("Kind", None, Control::Unpause));
    assert_eq!(w.wake_at(T), [1, 2]);
    w.send(job(3));
    assert!(groups(&w).is_empty());
}

#[test]
fn l3_a_first_pause_reads_the_pending_messages_only_if_their_kind_declares_no_groups() {
    for (kind, reads_them) in [("Kind", false), ("Other", true)] {
        let mut w = with_kind(grouped(policy()));
        w.send_all([job(1), of_kind("Other", job(2))]);
        w.steer(control(kind, None, Control::Pause));
        assert_eq!(w.is_sweeping(), reads_them, "{kind}");
    }
}

#[test]
fn l3_a_pause_of_a_whole_kind_holds_all_its_groups_at_once_and_its_end_frees_them_all() {
    let mut w = with_kind(grouped(policy()));
    let numbers = Vec::from_iter((0..105).map(|group| group * 10));
    w.send_all(numbers.iter().copied().map(job));
    w.steer(control("Kind", None, Control::Pause));
    assert!(w.is_sweeping(), "the commit gets through 100 groups");
    assert_eq!((w.peek(), w.counts().unreadable), (None, 0));
    w.sweep_to_the_end();
    assert_eq!(w.deadline(), None);
    w.steer(control("Kind", None, Control::Unpause));
    let mut ran = w.wake_at(T);
    ran.sort();
    assert_eq!(ran, numbers);
}

#[test]
fn l3_a_rate_outlasts_a_reset_and_ends_with_a_destroy() {
    for (command, rate) in [(Command::Reset, Some(HOURLY)), (Command::Destroy, None)] {
        let mut w = with_kind(grouped(policy()));
        w.send(job(1));
        w.steer(control("Kind", Some("0"), Control::Throttle(HOURLY)));
        w.steer(command);
        assert_eq!(w.list_groups(None, 1).unwrap().0[0].rate, rate);
    }
}

#[test]
fn l4_a_pause_keeps_a_row_only_while_it_makes_the_group_differ_from_its_kind() {
    let mut w = with_kind(grouped(policy()));
    for unpaused in [Some("1"), None] {
        w.steer(control("Kind", Some("1"), Control::Pause));
        assert_eq!(groups(&w), ["1: 0"]);
        w.steer(control("Kind", unpaused, Control::Unpause));
        assert!(groups(&w).is_empty(), "{unpaused:?}");
    }
}

#[test]
fn l4_an_idle_row_goes_in_the_first_commit_after_its_window_and_causes_no_wake() {
    let mut w = with_kind(grouped(policy().throttle(1, ms(1_000))));
    w.send(job(1));
    assert_eq!((w.wake_at(T), w.deadline()), (vec![1], None));
    w.go_to(T + 1_039).send(of_kind("Other", job(2)));
    assert_eq!(groups(&w), ["0: 0"]);
    w.go_to(T + 1_040).send(of_kind("Other", job(3)));
    assert!(groups(&w).is_empty());
}

#[test]
fn l3_a_group_is_listed_as_throttled_until_its_hold_ends() {
    let mut w = with_kind(grouped(policy()));
    let handler = w.call(op("a", 11)).unwrap();
    w.end(&handler, Ending::Failed(Fault::Throttled(50)));
    let waiting =
        |w: &World| w.list_groups(None, 10).unwrap().0.remove(0).waiting.map(|waiting| (waiting.reason, waiting.until));
    assert_eq!(waiting(w.go_to(T + 49)), Some((Reason::Throttled, Some(T + 50))));
    assert_eq!(waiting(w.go_to(T + 50)), None);
}

#[test]
fn l3_a_paused_series_causes_no_wake_for_its_next_run() {
    let mut w = with_kind(grouped(policy()));
    w.effect(every(100, alarm("a", 11)));
    assert_eq!((w.wake_at(T + 100), w.alarm_time()), (vec![11], Some(T + 200)));
    w.steer(control("Kind", Some("1"), Control::Pause));
    assert_eq!(w.alarm_time(), None);
}

#[test]
fn l3_a_series_that_is_declared_with_another_kind_enters_and_leaves_a_paused_group_at_once() {
    let mut w = with_kind(grouped(policy()));
    w.steer(control("Kind", Some("1"), Control::Pause));
    for (kind, wake) in [("Other", Some(T + 100)), ("Kind", None), ("Other", Some(T + 100))] {
        w.effect(every(100, of_kind(kind, alarm("a", 11))));
        assert_eq!(w.alarm_time(), wake, "{kind}");
    }
}

#[test]
fn l6_a_message_expires_only_after_the_last_millisecond_of_its_limit() {
    for (late, started) in [(500, vec![1]), (501, vec![])] {
        let mut w = World::with_policy(policy().expires_after(ms(500)));
        w.send(op("a", 1));
        assert_eq!((w.wake_at(T + late), w.counts().dead), (started, late - 500));
    }
}

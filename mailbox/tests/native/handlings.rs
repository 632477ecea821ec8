//! Kinds that are more than a plain handler's: with groups and priorities, in batches, or as events.

use std::{cell::RefCell, rc::Rc};

use super::world::*;

/// Whom the scheduler has blamed, in order.
#[derive(Default)]
pub struct Notes(pub RefCell<Vec<Suspect>>);

impl Blame for Notes {
    fn blame(&self, suspect: Suspect) {
        self.0.borrow_mut().push(suspect);
    }
}

/// A number's tens are its group, and the rest is its priority from the lowest.
fn file(payload: &[u8]) -> Option<(String, Priority)> {
    let number: usize = codec::decode("number", payload).ok()?;
    Some(((number / 10).to_string(), [Priority::Low, Priority::Normal, Priority::High][number % 10]))
}

/// A started actor with a kind of each handling.
pub fn with_handlings(rules: Supervision) -> (World, Rc<Notes>) {
    let mut settings = Settings::new("A", &[], 1, Ok(rules));
    let filer = Filer { declaration: "group, priority", has_group: true, file };
    let kinds = [
        ("Kind", policy(), Handling::Handler, None),
        ("Filed", policy(), Handling::Handler, Some(filer)),
        ("Limited", policy().concurrency(1), Handling::Handler, None),
        ("Batched", policy().batch(5, ms(0)).expires_after(ms(500)), Handling::Batches, None),
        ("Flow", policy(), Handling::Workflow { name: "flow", version: 1 }, None),
        ("Event", policy(), Handling::Event, None),
    ];
    for (kind, policy, handling, filer) in kinds {
        settings.add_kind(kind, Ok(policy), |_| true);
        settings.describe_kind(handling, false, filer);
    }
    let (mut w, notes) = (World::vacant(), Rc::new(Notes::default()));
    let (sql, blame, trials) = (w.disk.clone(), notes.clone(), Trials::default());
    let boot = Boot { sql, blame, trials, address: "a".into(), seed: 1 << 100, now: T, trap: None };
    // The audit knows only the lanes and tracks of plain handlers.
    (w.scheduler, w.audits) = (Scheduler::open(settings, boot).unwrap(), false);
    w.started();
    (w, notes)
}

pub fn of_kind(kind: &str, message: NewMessage) -> NewMessage {
    NewMessage { kind: kind.into(), ..message }
}

fn filed(under: &str, number: u32) -> NewMessage {
    of_kind("Filed", op(under, number))
}

fn control(kind: &str, value: &str, control: Control) -> Command {
    Command::Control(Groups { kind: kind.into(), value: Some(value.into()) }, control)
}

#[test]
fn l5_priorities_hold_among_more_groups_than_the_header_has_room_for() {
    for priority in [0, 2] {
        let (mut w, _) = with_handlings(Supervision::default());
        let numbers = Vec::from_iter((0..10).map(|group| 10 * group + priority));
        w.send_all(numbers.iter().map(|n| filed(&format!("a:{n}"), *n)));
        w.send(op("normal", 111));
        let order = if priority == 0 { [&[111], &numbers[..]] } else { [&numbers[..], &[111]] };
        assert_eq!(w.wake_at(T + 1), order.concat());
    }
}

#[test]
fn a_groups_own_rows_take_none_of_the_capacity() {
    let (mut w, _) = with_handlings(Supervision::default().capacity(3, 1_000));
    (0..3).for_each(|n| _ = w.send(filed("a", 10 * n)));
    assert_refused(w.try_send([filed("a", 1)]), ErrorKind::MailboxFull, "3 messages");
}

/// A later release has to find the fronts that an earlier one stored.
#[test]
fn a_groups_tracks_have_the_numbers_that_the_format_gives_them() {
    let (mut w, _) = with_handlings(Supervision::default());
    // With such long names they are in the table.
    w.send_all([10, 11, 12].map(|n| filed(&format!("{n:0600}"), n)));
    let id = (1 << 52) + (codec::digest("5 Filed1", &[]) as u64 >> 14) * 4;
    let tracks = w.disk.sql("SELECT track FROM _actor_messages WHERE length(name) = 600 ORDER BY name").concat();
    assert_eq!(tracks, [0, 1, 2].map(|priority| Value::Number((id + priority) as f64)));
}

#[test]
fn l3_a_kind_without_a_group_field_has_one_group_whose_value_is_empty() {
    let (mut w, _) = with_handlings(Supervision::default());
    assert_refused(w.try_steer(control("Limited", "x", Control::Pause)), ErrorKind::Invalid, "has no value");
    w.steer(control("Limited", "", Control::Pause));
    w.send(of_kind("Limited", op("a", 1)));
    assert_eq!(w.wake_at(T + 1), []);
}

#[test]
fn l3_a_paused_series_causes_no_wake_for_its_next_run() {
    let (mut w, _) = with_handlings(Supervision::default());
    w.effect(every(100, of_kind("Filed", alarm("a", 11))));
    assert_eq!((w.wake_at(T + 100), w.alarm_time()), (vec![11], Some(T + 200)));
    w.steer(control("Filed", "1", Control::Pause));
    assert_eq!(w.alarm_time(), None);
}

#[test]
fn l3_a_series_that_is_declared_with_another_kind_enters_and_leaves_a_paused_group_at_once() {
    let (mut w, _) = with_handlings(Supervision::default());
    w.steer(control("Filed", "1", Control::Pause));
    for (kind, wake) in [("Kind", Some(T + 100)), ("Filed", None), ("Kind", Some(T + 100))] {
        w.effect(every(100, of_kind(kind, alarm("a", 11))));
        assert_eq!(w.alarm_time(), wake, "{kind}");
    }
}

#[test]
fn f5_the_call_is_blamed_only_while_the_users_code_reads_a_group() {
    for (kind, blames) in [("Kind", false), ("Limited", false), ("Filed", true)] {
        let (mut w, notes) = with_handlings(Supervision::default());
        w.send(of_kind(kind, op("a", 11)));
        let notes = notes.0.take();
        assert_eq!(matches!(notes[..], [Suspect::Unstored { .. }, Suspect::Nobody]), blames, "{kind}");
        assert_eq!(notes.is_empty(), !blames);
    }
}

#[test]
fn f5_a_call_that_trapped_while_reading_a_group_is_replayed_without_reading_it() {
    let (mut w, notes) = with_handlings(Supervision::default());
    w.send(filed("first", 11));
    let suspect = notes.0.take()[0];
    let trap = Trap { suspect, panic: Some("oh no".into()), is_explained: true, was_alone: true, seed: 9 << 100 };
    let call = [with_id("x", filed("a", 22)), with_id("y", of_kind("Limited", op("b", 1)))];
    w.try_call(call, History { replay: Some(trap), ..History::default() }, |_| None).unwrap();
    let group_of = |id| match w.standing(id) {
        Ok(Some(Standing::Pending { filed, .. })) => filed,
        other => panic!("{other:?}"),
    };
    assert_eq!((group_of("x"), group_of("y")), (None, Some((String::new(), Priority::Normal))));
    assert_eq!(notes.0.take(), []);
}

#[test]
fn l6_a_message_expires_only_after_the_last_millisecond_of_its_limit() {
    for (late, started) in [(500, vec![1]), (501, vec![])] {
        let mut w = World::with_policy(policy().expires_after(ms(500)));
        w.send(op("a", 1));
        assert_eq!((w.wake_at(T + late), w.counts().dead), (started, late - 500));
    }
}

#[test]
fn l6_the_expired_first_of_a_batch_that_waits_for_a_retry_is_given_up_alone() {
    let (mut w, _) = with_handlings(Supervision::default());
    for (time, number) in [(T, 1), (T + 400, 2)] {
        w.go_to(time).send(of_kind("Batched", op("a", number)));
    }
    w.fail_next(Fault::Postponed(200));
    let batch = w.go_to(T + 600).start();
    assert_eq!((batch.scheduled, w.numbers(&[Lane::Dead])), (T + 400, vec![1]));
}

#[test]
fn an_event_waits_for_a_run_from_its_time_on_and_run_now_does_not_expire_it() {
    let (mut w, _) = with_handlings(Supervision::default());
    w.send_all([op("a", 1), at(T + HOUR, op("b", 2))].map(|message| of_kind("Event", message)));
    assert_eq!((w.numbers(&[Lane::Event]), w.numbers(&[Lane::Operation])), (vec![1], vec![2]));
    let event = w.listed(&[Lane::Event]).remove(0).place;
    assert_eq!((w.operate(Action::RunNow, Selection::Places(vec![event])), w.alarm_time()), (0, Some(T + HOUR)));
}

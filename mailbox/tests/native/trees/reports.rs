//! What a listed actor tells the directory, and when.

use super::*;

const APART: Millis = 30_000;

fn listed() -> World {
    World::with(Supervision::default().listed(Listing::All))
}

fn status(payload: &[u8]) -> Option<ReportedStatus> {
    codec::decode::<Report>("report", payload).unwrap().status
}

/// When each report in the outbox may leave, and its condition. One without takes the actor off the list.
fn unsent(w: &World) -> Vec<(Millis, Option<Condition>)> {
    let read = |item: Listed| (item.record.not_before, status(&item.payload).map(|status| status.condition));
    w.listed(&[Lane::Outbox]).into_iter().map(read).collect()
}

#[test]
fn t8_a_new_actor_reports_in_its_next_wake() {
    let mut w = listed();
    assert_eq!(unsent(&w), [(T + 1, Some(Condition::Healthy))]);
    let [Parcel { message, .. }] = &w.deliver()[..] else { panic!("there is not one report") };
    assert_eq!((&*message.kind, &message.name), ("Report", &name("Report")));
    assert_eq!(codec::decode::<Report>("report", &message.payload).unwrap().actor, name("A:a"));
}

#[test]
fn t8_a_report_leaves_30_seconds_after_the_one_before_also_that_of_a_new_actor_under_the_same_name() {
    let mut w = listed();
    w.deliver();
    w.steer(Command::Suspend);
    assert_eq!(unsent(&w), [(T + 1 + APART, Some(Condition::Suspended))]);
    w.go_to(T + APART).deliver();
    w.go_to(T + HOUR).steer(Command::Destroy);
    w.go_to(T + HOUR + 1).started();
    assert_eq!(unsent(&w), [(T + HOUR + 1, None), (T + HOUR + 1 + APART, Some(Condition::Healthy))]);
}

#[test]
fn t8_a_change_replaces_a_report_that_has_yet_to_leave_unless_its_time_has_come() {
    let (mut w, healthy, suspended) = (listed(), Some(Condition::Healthy), Some(Condition::Suspended));
    w.steer(Command::Suspend);
    assert_eq!(unsent(&w), [(T + 1, suspended)]);
    w.go_to(T + 1).steer(Command::Resume);
    assert_eq!(unsent(&w), [(T + 1, suspended), (T + 1 + APART, healthy)]);
    // The second is overdue but waits behind the first, so reports do not pile up while the directory is down.
    w.go_to(T + HOUR).steer(Command::Suspend);
    assert_eq!(unsent(&w), [(T + 1, suspended), (T + HOUR + 1, suspended)]);
}

#[test]
fn t8_a_destroyed_actor_leaves_the_list_without_the_usual_wait_and_then_has_no_table() {
    let mut w = listed();
    w.deliver();
    w.go_to(T + 10).steer(Command::Destroy);
    assert_eq!(unsent(&w), [(T + 11, None)]);
    assert_eq!((w.deliver().len(), w.disk.has_tables()), (1, false));
}

#[test]
fn t8_an_actor_enrols_and_leaves_at_its_first_start_after_a_deploy() {
    let mut w = World::new();
    let rules = Supervision::default;
    for (rules, condition) in [(rules().listed(Listing::All), Some(Condition::Healthy)), (rules(), None)] {
        w.deploy.rules = rules;
        w.go_to(w.now + HOUR).reopen();
        w.started();
        assert_eq!(unsent(&w), [(w.now + 1, condition)]);
        w.deliver();
    }
}

#[test]
fn c1_a_start_with_nothing_to_report_does_not_touch_storage() {
    let mut w = listed();
    w.deliver();
    w.audits = false;
    w.go_to(T + HOUR).reopen();
    let before = w.disk.calls.get();
    w.started();
    assert_eq!(w.disk.calls.get(), before);
}

#[test]
fn t8_the_last_error_is_reported_for_as_long_as_there_are_dead_letters() {
    let mut w = listed();
    let latest = |w: &mut World| {
        let status = status(&w.go_to(w.now + APART).deliver().pop().unwrap().message.payload).unwrap();
        (status.dead, status.last_error)
    };
    w.deliver();
    w.send(op("a", 1));
    w.bury_all();
    assert_eq!(latest(&mut w), (1, Some("hopeless".into())));
    w.operate(Action::Purge, Selection::All);
    assert_eq!(latest(&mut w), (0, None));
}

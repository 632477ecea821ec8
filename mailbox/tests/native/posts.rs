//! Actions and reports, which keep an order of their own in the outbox.

use super::world::*;

#[test]
fn t3_an_action_overtakes_a_send_as_soon_as_that_is_refused_as_full() {
    for (kind, overtakes) in [(ErrorKind::MailboxFull, true), (ErrorKind::Unavailable, false)] {
        let mut w = World::new();
        w.apply([send_to("B:b", op("a", 1)), Effect::Direct(name("B:b"), Direction::Resume)]);
        let (call, _) = w.go_to(T + 1).ship().unwrap();
        let refusal = Reception { accepted: 0, refusal: Some(Error::new(kind, "no")) };
        drop(w.end_run(call, Ending::Received(refusal)).unwrap());
        let next = w.go_to(T + 2).ship().and_then(|(_, mut outgoing)| outgoing.shipment.parcels.remove(0).post);
        assert_eq!(matches!(next, Some(Post::Direct { action: Direction::Resume, .. })), overtakes);
    }
}

#[test]
fn t8_a_report_is_replaced_by_a_later_one_unless_it_may_be_on_its_way() {
    let conditions = |w: &World| {
        let reports = w.listed(&[Lane::Outbox]).into_iter().map(|item| codec::unpack("report", &item.payload).unwrap());
        Vec::from_iter(reports.map(|report: Report| report.status.unwrap().condition))
    };
    let mut w = World::with(Supervision::default().listed(Listing::All));
    w.go_to(T + 5).steer(Command::Suspend);
    assert_eq!(conditions(&w), [Condition::Healthy, Condition::Suspended]);
    // The second is due by now, but stands behind the first.
    w.go_to(T + HOUR).steer(Command::Resume);
    assert_eq!(conditions(&w), [Condition::Healthy, Condition::Healthy]);
}

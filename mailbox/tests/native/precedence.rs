//! Who goes first among groups and priorities.

use std::rc::Rc;

use super::world::*;

struct NoBlame;

impl Blame for NoBlame {
    fn blame(&self, _: Suspect) {}
}

/// An actor whose kinds are more than a [`Deploy`] can say. Reopening it deploys plain handlers.
pub fn declaring(rules: Supervision, add_kinds: impl FnOnce(&mut Settings)) -> World {
    let mut settings = Settings::new("A", &[], 1, Ok(rules));
    add_kinds(&mut settings);
    let mut w = World::vacant();
    let (sql, blame, trials) = (w.disk.clone(), Rc::new(NoBlame), Trials::default());
    let boot = Boot { sql, blame, trials, address: "a".into(), seed: 1 << 99, now: T, trap: None };
    // The audit knows neither groups nor runs.
    (w.scheduler, w.audits) = (Scheduler::open(settings, boot).unwrap(), false);
    w.started();
    w
}

const LOW: u32 = 0;
const NORMAL: u32 = 1;
const HIGH: u32 = 2;

/// An actor to which a message's number is its priority, and also its group.
fn ranking(rules: Supervision) -> World {
    let file = |payload: &[u8]| {
        let number: usize = codec::decode("number", payload).ok()?;
        Some((number.to_string(), [Priority::Low, Priority::Normal, Priority::High][number]))
    };
    declaring(rules, |settings| {
        settings.add_kind("Kind", Ok(policy()), |_| true);
        settings.describe_kind(Handling::Handler, false, Some(Filer { declaration: "rank", has_group: true, file }));
    })
}

#[test]
fn l5_a_message_starts_straight_from_its_call_unless_a_more_urgent_one_could_start() {
    for (waiting, starts_at_once) in [(LOW, true), (HIGH, false)] {
        let mut w = ranking(Supervision::default());
        w.send(op("waiting", waiting));
        // Or the repeated call above would make this start durable first.
        w.go_to(T + 1);
        assert_eq!(w.call(op("new", NORMAL)).is_some(), starts_at_once, "beside {waiting}");
    }
}

#[test]
fn l5_the_last_slot_is_left_to_a_more_urgent_message_that_only_needs_a_wake() {
    let cases = [(1, alarm("a", HIGH), false), (1, at(T + 2, alarm("a", HIGH)), true), (2, alarm("a", HIGH), true)];
    for (slots, urgent, starts_at_once) in cases {
        let mut w = ranking(Supervision::default().concurrency(slots));
        w.effect(Effect::Send(urgent.clone()));
        assert_eq!(w.call(op("b", NORMAL)).is_some(), starts_at_once, "{slots} slots, {:?}", urgent.when);
    }
}

#[test]
fn f3_a_cancelled_handler_does_not_hold_a_group_that_is_spelled_as_its_name() {
    let mut w = ranking(Supervision::default());
    w.call(op("Kind:1", LOW)).unwrap();
    w.effect(Effect::Cancel(name("Kind:1")));
    w.send(op("a", NORMAL));
    assert_eq!(w.run_all(), [NORMAL]);
}

#[test]
fn l3_a_group_is_listed_as_throttled_until_its_hold_ends() {
    let mut w = ranking(Supervision::default());
    let handler = w.call(op("a", NORMAL)).unwrap();
    w.end(&handler, Ending::Failed(Fault::Throttled(50)));
    let waiting =
        |w: &World| w.list_groups(None, 10).unwrap().0.remove(0).waiting.map(|waiting| (waiting.reason, waiting.until));
    assert_eq!(waiting(w.go_to(T + 49)), Some((Reason::Throttled, Some(T + 50))));
    assert_eq!(waiting(w.go_to(T + 50)), None);
}

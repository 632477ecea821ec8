//! What follows from the kinds of message that the user's code declares.

use std::{cell::RefCell, rc::Rc};

use super::world::*;

struct Blameless;

impl Blame for Blameless {
    fn blame(&self, _: Suspect) {}
}

/// Boots with settings or storage that a `Deploy` cannot describe.
pub fn boot_with(w: &mut World, settings: Settings, sql: Rc<dyn Sql>) {
    let (blame, address, seed) = (Rc::new(Blameless), w.deploy.address.clone(), u128::from(w.now) << 64);
    let boot = Boot { sql, blame, trials: Trials::default(), address, seed, now: w.now, trap: None };
    w.scheduler = Scheduler::open(settings, boot).unwrap();
}

/// Deploys code whose only kind is `Kind`.
fn declare(w: &mut World, policy: Policy, handling: Handling, is_alarm: bool, filer: Option<Filer>) {
    let mut settings = Settings::new("A", &[], 1, Ok(Supervision::default()));
    settings.add_kind("Kind", Ok(policy), |_| true);
    settings.describe_kind(handling, is_alarm, filer);
    // The audit knows nothing of groups.
    w.audits = false;
    boot_with(w, settings, w.disk.clone());
}

/// Makes the message with this number urgent.
fn favouring<const NUMBER: u8>(declaration: &'static str) -> Option<Filer> {
    let file = |payload: &[u8]| Some((String::new(), if payload == [NUMBER] { Priority::High } else { Priority::Low }));
    Some(Filer { declaration, has_group: false, file })
}

fn start_error(policy: Policy, handling: Handling, is_alarm: bool, filer: Option<Filer>) -> Option<String> {
    let mut w = World::vacant();
    declare(&mut w, policy, handling, is_alarm, filer);
    w.send(op("a", 1));
    w.next();
    w.lifecycle().start_error.clone()
}

#[test]
fn an_event_with_a_priority_or_a_batch_of_alarms_keeps_the_actor_from_starting() {
    for (error, words) in [
        (start_error(policy(), Handling::Event, false, favouring::<1>("priority")), "no `group` or `priority`"),
        (start_error(policy(), Handling::Batches, true, None), "no `batches` of it"),
    ] {
        let error = error.expect("it has started");
        assert!(error.contains("the settings of Kind make no sense") && error.contains(words), "{error}");
    }
    assert_eq!(start_error(policy(), Handling::Batches, false, None), None);
}

#[test]
fn the_policy_that_an_event_inherits_is_not_held_against_it() {
    let for_alarms = policy().debounce(ms(10), ms(100));
    assert_eq!(start_error(for_alarms.clone(), Handling::Event, false, None), None);
    assert!(start_error(for_alarms, Handling::Handler, false, None).unwrap().contains("`debounce` is for alarms"));
}

#[test]
fn l5_each_deploy_that_changes_priorities_applies_to_what_is_stored() {
    let mut w = World::new();
    for [one, other] in [["a", "b"], ["c", "d"], ["e", "f"], ["g", "h"]] {
        for (filer, order) in [(favouring::<2>(one), [2, 1]), (favouring::<1>(other), [1, 2])] {
            w.send_all([op("a", 1), op("b", 2)]);
            declare(w.go_to(w.now + 10), policy(), Handling::Handler, false, filer);
            assert_eq!(w.wake_at(w.now), order, "{one} {other}");
        }
    }
}

#[test]
fn f8_a_policy_for_is_asked_about_each_message_unless_it_is_the_default() {
    for (is_default, expected) in [(false, &[1, 2, 3][..]), (true, &[1])] {
        let (mut w, asked) = (World::new(), Rc::new(RefCell::new(Vec::new())));
        let record = asked.clone();
        w.scheduler.ask_policies_of(Box::new(move |_, _, payload, base| {
            record.borrow_mut().extend_from_slice(payload);
            Ok(Some(if is_default { base.same_for_all("Kind") } else { base }))
        }));
        w.send_all((1..=3).map(|n| op("a", n)));
        assert_eq!(w.wake_at(T + 1), [1, 2, 3]);
        assert_eq!(*asked.borrow(), expected);
    }
}

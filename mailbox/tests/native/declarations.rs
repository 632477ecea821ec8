//! What the user's code declares of a kind: settings that make no sense, and when `policy_for` is asked.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::world::*;

fn handled_as(handling: Handling) -> Kind {
    Kind::new("Kind").handling(handling)
}

fn start_error(kind: Kind) -> Option<String> {
    let mut w = World::vacant();
    w.redeploy(kind);
    w.send(op("a", 1));
    w.next();
    w.lifecycle().start_error.clone()
}

#[test]
fn an_event_with_a_priority_or_a_batch_of_alarms_keeps_the_actor_from_starting() {
    let urgent = Filer { declaration: "priority", has_group: false, file: |_| Some((String::new(), Priority::High)) };
    for (error, words) in [
        (start_error(handled_as(Handling::Event).filer(urgent)), "no `group` or `priority`"),
        (start_error(Kind { is_alarm: true, ..handled_as(Handling::Batches) }), "no `batches` of it"),
    ] {
        let error = error.expect("it has started");
        assert!(error.contains("the settings of Kind make no sense") && error.contains(words), "{error}");
    }
    assert_eq!(start_error(handled_as(Handling::Batches)), None);
}

#[test]
fn the_policy_that_an_event_inherits_is_not_held_against_it() {
    let for_alarms = policy().debounce(ms(10), ms(100));
    assert_eq!(start_error(handled_as(Handling::Event).policy(for_alarms.clone())), None);
    assert!(
        start_error(handled_as(Handling::Handler).policy(for_alarms)).unwrap().contains("`debounce` is for alarms")
    );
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

#[test]
fn f8_policy_for_is_asked_before_each_attempt_unless_it_is_the_default() {
    // A handler may hand back what another kind's default has given it.
    for (default_of, asks) in [("Kind", 1), ("Other", 3)] {
        let (mut w, asked) = (World::new(), Rc::new(Cell::new(0)));
        let count = asked.clone();
        w.scheduler.ask_policies_of(Box::new(move |_, _, _, base| {
            count.update(|count| count + 1);
            Ok(Some(base.same_for_all(default_of)))
        }));
        w.send_all((1..=3).map(|n| op(&format!("a:{n}"), n)));
        assert_eq!((w.run_all(), asked.get()), (vec![1, 2, 3], asks));
    }
}

//! How the links of parents, children and watchers begin and end, and what is told along them.

use super::*;

fn spawn(child: &str) -> Effect {
    Effect::Spawn(Mail { receiver: name(child), location_hint: None, message: op("work", 0) })
}

/// It is never taken for a repeat.
fn shipment(w: &mut World, post: Post) -> Shipment {
    w.tick();
    one_post("other", w.now, post, op("work", 0))
}

fn receive(w: &mut World, post: Post) {
    let shipment = shipment(w, post);
    assert_eq!(w.receive(&shipment), Reception { accepted: 1, refusal: None });
}

/// A child of `P:p`, whose spawn is pending.
fn child() -> World {
    let mut w = World::new();
    receive(&mut w, Post::Spawn { tie: tie("P:p", 5), renews: false });
    w
}

fn children(w: &World) -> Vec<Name> {
    w.family(1_000).unwrap().1
}

/// The kinds that an operator sees in the outbox.
fn outbox(w: &World) -> Vec<String> {
    w.listed(&[Lane::Outbox]).into_iter().map(|item| item.record.kind).collect()
}

/// Delivers the outbox, which has only events.
fn told(w: &mut World) -> Vec<(Happening, Hearing)> {
    let open = |parcel: Parcel| match parcel.post {
        Some(Post::Event(hearing)) => {
            (codec::decode::<News>("news", &parcel.message.payload).unwrap().change, *hearing)
        }
        other => panic!("{other:?} is no event"),
    };
    w.deliver().into_iter().map(open).collect()
}

/// Delivers these links in turn, each as if the receiver had never heard from its sender. Returns who hears of trouble.
fn hearing_after(numbers: [u64; 2], post: fn(Box<Tie>) -> Post) -> Hearing {
    let mut w = World::new();
    for (sender, number) in ["first", "second"].into_iter().zip(numbers) {
        let shipment = one_post(sender, 1, post(tie("P:p", number)), op("work", 0));
        assert_eq!(w.receive(&shipment), Reception { accepted: 1, refusal: None });
    }
    w.steer(Command::Suspend);
    told(&mut w).pop().unwrap().1
}

#[test]
fn t3_an_actor_lists_its_parent_and_as_many_children_as_are_asked_for() {
    assert_eq!(World::new().family(10).unwrap(), (None, vec![]));
    let mut w = child();
    w.apply([spawn("C:1"), spawn("C:2"), Effect::Watch(name("B:b")), spawn("C:3")]);
    assert_eq!(w.family(2).unwrap(), (Some(name("P:p")), vec![name("C:1"), name("C:2")]));
    assert_eq!(children(&w), ["C:1", "C:2", "C:3"].map(name));
}

#[test]
fn t1_a_parent_hears_under_its_childs_name_that_a_message_waits_for_a_deploy() {
    let mut w = child();
    w.deploy.can_read = |_| false;
    w.reopen();
    w.park_next();
    let [Parcel { message, .. }] = &w.deliver()[..] else { panic!("there is not one event") };
    assert_eq!((&*message.kind, &message.name), ("ActorEvent", &name("ActorEvent:A/a")));
    let news = News { actor: name("A:a"), change: Happening::Became(Condition::AwaitingDeploy) };
    assert_eq!(codec::decode::<News>("news", &message.payload).unwrap(), news);
}

#[test]
fn t2_an_unwatch_ends_the_events_and_means_nothing_to_an_actor_that_was_never_watched() {
    let mut w = World::new();
    receive(&mut w, Post::Unwatch(name("W:1")));
    receive(&mut w, Post::Watch(tie("W:1", 1)));
    receive(&mut w, Post::Watch(tie("W:2", 2)));
    assert_eq!(told(&mut w).len(), 2);
    receive(&mut w, Post::Unwatch(name("W:1")));
    w.steer(Command::Suspend);
    assert_eq!(Vec::from_iter(told(&mut w).iter().map(|(_, hearing)| hearing.as_watcher)), [Some(2)]);
}

#[test]
fn t4_an_event_for_a_watch_that_is_gone_is_answered_with_an_unwatch_unless_it_ends_that_watch() {
    let stray = Hearing { about: name("B:b"), ..Hearing::default() };
    for (hearing, answers) in [
        (Hearing { as_watcher: Some(1), ..stray.clone() }, vec![Some(Post::Unwatch(name("A:a")))]),
        (Hearing { as_watcher: Some(1), ends_links: true, ..stray.clone() }, vec![]),
        (Hearing { as_parent: Some(1), ..stray }, vec![]),
    ] {
        let mut w = World::new();
        receive(&mut w, Post::Event(Box::new(hearing)));
        assert_eq!(w.counts().pending, 0);
        assert_eq!(Vec::from_iter(w.deliver().into_iter().map(|parcel| parcel.post)), answers);
    }
}

#[test]
fn t4_a_watch_that_is_refused_for_good_is_a_dead_letter_and_leaves_no_link() {
    let mut w = World::new();
    w.effect(Effect::Watch(name("B:b")));
    w.tick().refuse(ErrorKind::Misconfigured);
    let Record { kind, onward, .. } = w.listed(&[Lane::Dead]).remove(0).record;
    assert_eq!((&*kind, onward.unwrap().name), ("watch", name("watch")));
    w.effect(Effect::Destroy);
    assert!(!w.disk.has_tables(), "there is no watch to end");
}

#[test]
fn t4_a_cancelled_spawn_is_checked_once_and_its_link_ends_if_the_check_is_refused() {
    for is_refused in [true, false] {
        let mut w = World::new();
        w.effect(spawn("C:c"));
        w.operate(Action::Cancel, Selection::Outbox);
        assert_eq!((outbox(&w), children(&w)), (vec!["link check".into()], vec![name("C:c")]));
        if is_refused {
            w.tick().refuse(ErrorKind::Misconfigured);
        } else {
            w.operate(Action::Cancel, Selection::Outbox);
        }
        assert_eq!((w.counts(), children(&w).is_empty()), (Counts::default(), is_refused));
    }
}

#[test]
fn t4_the_check_of_a_link_outlasts_an_erase_that_overtakes_it() {
    let mut w = World::new();
    w.effect(spawn("C:c"));
    w.tick().refuse(ErrorKind::MailboxFull);
    for expected in [&["link check", "action"][..], &["link check", "action", "action"]] {
        w.effect(Effect::Direct(name("C:c"), Direction::Erase));
        assert_eq!(outbox(&w), expected);
    }
}

#[test]
fn t4_a_cascade_erases_only_the_child_of_that_parent_by_that_link_or_an_earlier_one() {
    for (from, number, erases) in [("P:p", 5, true), ("P:p", 6, true), ("P:p", 4, false), ("Q:q", 5, false)] {
        let (mut w, link) = (child(), Some(tie(from, number)));
        let post = Post::Direct { action: Direction::Erase, link, first_shipped: None, by_operator: false };
        let shipment = shipment(&mut w, post);
        let (_, intake) = w.scheduler.screen_shipment(shipment, History::default()).unwrap();
        let command = transact(&mut w.scheduler, |scheduler| scheduler.command_in(&intake)).unwrap();
        assert_eq!(matches!(command, Some(Command::Erase)), erases, "{from} {number}");
        assert_eq!(w.family(0).unwrap().0.is_none(), erases);
    }
}

#[test]
fn t4_a_child_that_is_spawned_again_during_a_cascade_is_erased_first_and_then_kept() {
    let mut w = World::unaudited();
    w.apply((100..203).map(|n| spawn(&format!("C:{n}"))));
    w.effect(Effect::Destroy);
    assert_eq!((w.counts().outgoing, children(&w)), (103 + 100, vec![]));
    // The first portion has not reached this one.
    w.apply([spawn("C:202"), spawn("C:202")]);
    w.sweep_to_the_end();
    assert_eq!((w.counts().outgoing, children(&w)), (2 * 103 + 2, vec![name("C:202")]));
    let to_it = w.listed(&[Lane::Outbox]).into_iter().filter(|item| item.place.name == name("C:202"));
    assert_eq!(Vec::from_iter(to_it.map(|item| item.record.kind)), ["Kind", "action", "Kind", "Kind"]);
}

#[test]
fn t4_only_a_pending_spawn_keeps_the_parent_through_a_destroy() {
    for has_run in [false, true] {
        let mut w = child();
        if has_run {
            w.run_all();
        }
        w.send(at(T + HOUR, op("plain", 1)));
        w.steer(Command::Destroy);
        assert_eq!(w.family(0).unwrap().0.is_none(), has_run);
        assert!(matches!(&told(&mut w)[..], [(Happening::Destroyed, hearing)] if hearing.keeps_parent != has_run));
    }
}

#[test]
fn t4_a_link_that_a_spawn_has_kept_through_an_erase_ends_silently_when_the_sweep_reaches_that_spawn() {
    let mut w = child();
    w.audits = false;
    w.send_all((0..300).map(|n| op("backlog", n)));
    w.steer(Command::Erase);
    assert_eq!((w.family(0).unwrap().0, outbox(&w).len()), (Some(name("P:p")), 1));
    w.sweep_to_the_end();
    let told = Vec::from_iter(told(&mut w).iter().map(|(_, it)| (it.ends_links, it.keeps_parent, it.is_silent)));
    assert_eq!((told, w.disk.has_tables()), (vec![(true, true, false), (true, false, true)], false));
}

#[test]
fn t1_a_child_reports_under_its_newest_spawn_in_whatever_order_they_arrive() {
    for numbers in [[1, 2], [2, 1]] {
        assert_eq!(hearing_after(numbers, |tie| Post::Spawn { tie, renews: false }).as_parent, Some(2));
    }
}

#[test]
fn t1_an_actor_reports_under_its_newest_watch_in_whatever_order_they_arrive() {
    for numbers in [[1, 2], [2, 1]] {
        assert_eq!(hearing_after(numbers, Post::Watch).as_watcher, Some(2));
    }
}

#[test]
fn t4_a_child_tells_its_parent_that_the_link_ends_once_its_spawn_has_been_handled() {
    let mut w = child();
    assert_eq!(w.run_all(), [0]);
    w.steer(Command::Destroy);
    assert!(matches!(&told(&mut w)[..], [(_, hearing)] if hearing.ends_links && !hearing.keeps_parent));
}

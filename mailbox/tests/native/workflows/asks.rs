//! A run's asks of another actor, at both ends.

use super::*;

fn ask() -> Wanted {
    Wanted::Ask { mail: to_stock(op("reserve:7", 7)), within: 5_000 }
}

#[track_caller]
fn shipped(w: &mut World) -> Shipment {
    w.tick().accept().expect("nothing is shipped")
}

/// The kind and the name of each message in the outbox.
fn outgoing(w: &World) -> Vec<(String, Name)> {
    w.listed(&[Lane::Outbox]).into_iter().map(|item| (item.record.kind, item.record.onward.unwrap().name)).collect()
}

/// An actor that has completed the ask in `w`'s outbox, and has yet to ship its answer.
fn answering(w: &mut World) -> World {
    let mut stock = World::new();
    stock.receive(&shipped(w));
    let handler = stock.start();
    stock.end(&handler, Ending::Done(Effects { reply: codec::pack(&"reserved"), ..Effects::default() }));
    stock
}

#[test]
fn w6_an_answer_is_listed_under_the_run_that_asked_and_brings_it_the_reply_at_once() {
    let mut w = with_workflow(Supervision::default());
    w.begin_waiting("1", ask());
    let mut stock = answering(&mut w);
    assert_eq!(outgoing(&stock), [("answer".into(), name("order:1"))]);

    w.receive(&shipped(&mut stock));
    let mut run = w.resume().unwrap();
    let mut asked = w.want(&mut run, "wait", ask());
    assert_eq!(w.conclude(&mut run, &mut asked), Ok(codec::pack(&"reserved")));
}

#[test]
fn w6_an_answer_that_comes_after_the_ask_has_ended_changes_nothing() {
    let mut w = with_workflow(Supervision::default());
    w.begin_waiting("1", ask());
    let answer = shipped(&mut answering(&mut w));
    let mut run = w.resume_at(T + 5_000).unwrap();
    let mut asked = w.want(&mut run, "wait", ask());
    assert_eq!(w.conclude(&mut run, &mut asked), Err(ErrorKind::Deadline));

    let journal = w.journal("1");
    assert_eq!(w.receive(&answer).accepted, 1);
    assert_eq!(w.journal("1"), journal);
}

#[test]
fn w6_a_dropped_ask_gives_way_to_a_withdrawal_under_its_name() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    let asked = w.want(&mut run, "reserve", ask());
    assert_eq!(outgoing(&w), [("Kind".into(), name("reserve:7"))]);
    w.scheduler.drop_step(&mut run, asked).unwrap();
    assert_eq!(outgoing(&w), [("withdrawal".into(), name("reserve:7"))]);
    assert_eq!(w.states("1"), [StepState::Dropped]);
}

#[test]
fn w6_a_run_that_fails_withdraws_its_open_ask_and_asks_anew_when_it_is_redriven() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    w.want(&mut run, "reserve", ask());
    w.go_to(T + 300);
    w.return_error(run);
    let StepRecord { state, began, at, .. } = w.journal("1")[0].record;
    assert_eq!((state, began, at), (StepState::Dropped, T, T + 300));
    assert!(matches!(shipped(&mut w).parcels[..], [Parcel { post: Some(Post::Withdraw(_)), .. }]));

    w.operate(Action::Redrive, Selection::All);
    let mut run = w.resume_at(T + 1_000).unwrap();
    let asked = w.want(&mut run, "reserve", ask());
    assert_eq!((w.need(&asked), w.states("1")), (Need::Wait(T + 6_000), vec![StepState::Waiting]));
    assert_eq!(outgoing(&w), [("Kind".into(), name("reserve:7"))]);
}

#[test]
fn w6_an_ask_that_is_answered_leaves_no_id_whether_or_not_it_was_stored() {
    let asker = Asker { actor: name("B:b"), run: name("run"), journal: 1, index: 0 };
    let ask = one_post("B/b", 1, Post::Ask(Box::new(asker)), op("a", 1));

    let mut w = World::new();
    w.receive(&ask);
    assert_eq!(w.disk.ids(), 1);
    assert_eq!((w.wake_at(T), w.disk.ids(), w.counts().outgoing), (vec![1], 0, 1));

    let mut w = World::new();
    let (_, mut intake) = w.scheduler.screen_shipment(ask, History::default()).unwrap();
    let finished = transact(&mut w.scheduler, |scheduler| {
        let Some(Work::Start(run, _)) = scheduler.take_in(&mut intake)? else { panic!("it was stored") };
        scheduler.finish(run, done([]))
    });
    assert_eq!((finished, w.disk.ids(), w.counts().outgoing), (Ok(Ok(())), 0, 1));
}

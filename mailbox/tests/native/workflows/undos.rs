//! What a run that fails or is cancelled sends, and when it ends.

use super::flows::*;

#[test]
fn w7_an_undo_for_another_actor_is_sent_as_declared_and_the_run_fails_in_the_next_wake() {
    let mut w = Flows::new();
    let mut run = w.begin("1");
    w.declare(&mut run, "release", Wanted::UndoTo(to_stock(alarm("release:7", 7))));
    w.go_to(T + 300);
    w.return_error(run);

    let StepRecord { state, began, at, .. } = w.journal("1")[0].record;
    assert_eq!((state, began, at), (StepState::Done, T, T + 300));
    assert_eq!((w.alarm_time(), w.counts().dead), (Some(T + 301), 0));
    let (_call, Outgoing { receiver, shipment, .. }) = w.go_to(T + 301).ship().unwrap();
    assert_eq!((receiver, &shipment.parcels[0].message), (name("STOCK:s"), &alarm("release:7", 7)));
    assert!(w.wake(T + 301).is_none());
    assert_eq!((w.run("1").place.lane, w.counts().outgoing), (Lane::Dead, 1));
}

#[test]
fn w7_an_undo_for_the_actor_itself_runs_under_its_own_name_and_run_now_does_not_skip_the_wait_for_it() {
    let mut w = Flows::new();
    let mut run = w.begin("1");
    w.declare(&mut run, "refund", Wanted::Undo(op("refund", 1)));
    w.declare(&mut run, "release", Wanted::Undo(op("release", 2)));
    w.go_to(T + 300);
    w.return_error(run);
    let release = w.go_to(T + 400).start();
    assert_eq!((&release.name, release.scheduled), (&name("release"), T + 300));

    assert_eq!(w.operate(Action::RunNow, Selection::Name(name("order:1"))), 0);
    assert_eq!(w.wake_at(T + 500), [0; 0]);
    assert_eq!(w.run("1").waiting, Some(Waiting { reason: Reason::Undo, step: Some("release".into()), until: None }));
    w.finish(&release);
    assert_eq!(w.wake_at(T + 501), [1]);
}

#[test]
fn m3_the_undo_of_a_dead_run_waits_for_the_handler_that_has_taken_its_name_since() {
    let mut w = Flows::new();
    let mut run = w.begin("1");
    w.declare(&mut run, "refund", Wanted::Undo(op("order:1", 1)));
    w.leave(run, Ending::Failed(permanent()));
    assert!(w.resume().is_none());
    let dead = w.run("1").place;

    let handler = w.call(op("order:1", 2)).unwrap();
    assert_eq!(w.operate(Action::Cancel, Selection::Places(vec![dead])), 1);
    assert_eq!(w.wake_at(T + 10), [0; 0]);
    w.finish(&handler);
    assert_eq!(w.wake_at(T + 20), [1]);
    assert_eq!(w.counts(), Counts::default());
}

#[test]
fn c2_no_run_goes_on_while_it_waits_for_a_large_cancel_to_reach_it() {
    let mut w = Flows::new();
    // A cancel's first portion is 100 rows, and it goes by name.
    for key in 100..=200 {
        w.begin_waiting(&key.to_string(), receive(&key.to_string()));
    }
    w.call(approval("200", 9));
    w.steer(Command::Control(Groups { kind: "Order".into(), value: None }, Control::Cancel));
    assert!(w.is_sweeping());
    assert!(w.resume().is_none());
    assert_eq!(w.listed(&[Lane::Run]), []);
}

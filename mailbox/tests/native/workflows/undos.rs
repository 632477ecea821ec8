//! What a run that fails or is cancelled sends, and when it ends.

use super::*;

/// An actor that has sent itself a run, which has returned an error. Its undo is running.
fn undoing() -> (World, Begun) {
    let mut w = with_workflow(Supervision::default());
    w.effect(Effect::Send(order("1")));
    let mut run = w.resume_at(T + 1).unwrap();
    w.declare_undo(&mut run, "undo", Wanted::Undo(op("b", 2)));
    w.leave(run, Ending::Undo { error: "no".into(), retry_from: 0 });
    let undo = w.go_to(T + 2).start();
    (w, undo)
}

#[test]
fn w7_an_undo_for_another_actor_is_sent_as_declared_and_the_run_fails_in_the_next_wake() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    w.declare_undo(&mut run, "release", Wanted::UndoTo(to_stock(alarm("release:7", 7))));
    w.go_to(T + 300);
    w.return_error(run);

    let StepRecord { state, began, at, .. } = w.journal("1")[0].record;
    assert_eq!((state, began, at), (StepState::Done, T, T + 300));
    assert_eq!((w.alarm_time(), w.counts().dead), (Some(T + 301), 0));
    let (_call, Outgoing { receiver, shipment, .. }) = w.go_to(T + 301).ship().unwrap();
    assert_eq!((receiver, &shipment.parcels[0].message), (name("STOCK:s"), &alarm("release:7", 7)));
    assert!(w.resume_at(T + 301).is_none());
    assert_eq!((w.stored_run("1").place.lane, w.counts().outgoing), (Lane::Dead, 1));
}

#[test]
fn w7_an_undo_for_the_actor_itself_runs_under_its_own_name_and_run_now_does_not_skip_the_wait_for_it() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    w.declare_undo(&mut run, "refund", Wanted::Undo(op("refund", 1)));
    w.declare_undo(&mut run, "release", Wanted::Undo(op("release", 2)));
    w.go_to(T + 300);
    w.return_error(run);
    let release = w.go_to(T + 400).start();
    assert_eq!((&release.name, release.scheduled), (&name("release"), T + 300));

    assert_eq!(w.operate(Action::RunNow, Selection::Name(name("order:1"))), 0);
    assert_eq!(w.wake_at(T + 500), [0; 0]);
    assert_eq!(
        w.stored_run("1").waiting,
        Some(Waiting { reason: Reason::Undo, step: Some("release".into()), until: None })
    );
    w.finish(&release);
    assert_eq!(w.wake_at(T + 501), [1]);
}

#[test]
fn m3_the_undo_of_a_dead_run_waits_for_the_handler_that_has_taken_its_name_since() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    w.declare_undo(&mut run, "refund", Wanted::Undo(op("order:1", 1)));
    w.leave(run, Ending::Failed(permanent()));
    assert!(w.resume().is_none());
    let dead = w.stored_run("1").place;

    let handler = w.call(op("order:1", 2)).unwrap();
    assert_eq!(w.operate(Action::Cancel, Selection::Places(vec![dead])), 1);
    assert_eq!(w.wake_at(T + 10), [0; 0]);
    w.finish(&handler);
    assert_eq!(w.wake_at(T + 20), [1]);
    assert_eq!(w.counts(), Counts::default());
}

#[test]
fn c2_no_run_goes_on_while_it_waits_for_a_large_cancel_to_reach_it() {
    let mut w = with_workflow(Supervision::default());
    // A cancel's first portion is 100 rows, and it goes by name.
    for key in 100..=200 {
        w.begin_waiting(&key.to_string(), receive(&key.to_string()));
    }
    w.call(approval("200", 9));
    w.steer(control("Order", None, Control::Cancel));
    assert!(w.is_sweeping());
    assert!(w.resume().is_none());
    assert_eq!(w.listed(&[Lane::Run]), []);
}

#[test]
fn f3_a_run_with_an_empty_journal_is_cancelled() {
    let mut w = with_workflow(Supervision::default());
    w.call(with_id("x", order("1")));
    let run = w.resume().unwrap();
    w.leave(run, Ending::Wait(NEVER, Some(Waiting { reason: Reason::Event, step: None, until: None })));
    assert_eq!((w.operate(Action::Cancel, Selection::All), w.outcome("x")), (1, Some(Outcome::Cancelled)));
}

#[test]
fn w8_cancelling_its_group_sends_the_undos_of_a_run_that_was_given_up() {
    let mut w = with_workflow(Supervision::default());
    let run = w.begin_with_undos("1", &[5]);
    w.leave(run, Ending::Failed(permanent()));
    w.sweep_on();
    assert_eq!((w.counts().dead, w.counts().outgoing), (1, 0));
    assert_eq!(w.steer(control("Order", None, Control::Cancel)), 1);
    assert_eq!((w.counts().dead, w.counts().outgoing), (0, 1));
}

#[test]
fn w7_a_redriven_undo_goes_before_what_is_sent_after_it() {
    let (mut w, undo) = undoing();
    w.fail(&undo, permanent());
    assert_eq!(w.operate(Action::Redrive, Selection::Name(name("b"))), 1);
    w.send(op("b", 3));
    assert_eq!(w.wake_at(T + 3), [2, 3]);
}

#[test]
fn w7_a_run_that_finishes_its_undos_across_a_reset_leaves_a_dead_letter_that_can_be_redriven() {
    let (mut w, undo) = undoing();
    w.finish(&undo);
    w.effect(Effect::Reset);
    assert_eq!((w.wake_at(T + 3), w.numbers(&[Lane::Dead])), (vec![], vec![0]));
    assert_eq!(w.operate(Action::Redrive, Selection::All), 1);
}

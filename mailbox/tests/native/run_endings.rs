//! A workflow's run that is parked, damaged or undone.

use super::{
    handlings::{of_kind, with_handlings},
    world::*,
};

fn flow() -> NewMessage {
    of_kind("Flow", op("flow:a", 1))
}

/// The run that a wake takes up.
#[track_caller]
fn resume(w: &mut World) -> Activation {
    w.in_wake(|w| {
        loop {
            match w.scheduler.next(Turn::Free).unwrap() {
                Some(Work::Resume(run)) => return *run,
                Some(Work::Done) => {}
                _ => panic!("no run is due"),
            }
        }
    })
}

/// An actor that has sent itself a run, which has returned an error. Its undo is running.
fn undoing() -> (World, Begun) {
    let (mut w, _) = with_handlings(Supervision::default());
    w.effect(Effect::Send(flow()));
    let mut run = resume(w.go_to(T + 1));
    assert!(w.scheduler.declare_undo(&mut run, "undo".into(), Wanted::Undo(op("b", 2))).is_ok());
    w.scheduler.deactivate(run, Ending::Undo { error: "no".into(), retry_from: 0 }).unwrap();
    let undo = w.go_to(T + 2).start();
    (w, undo)
}

#[test]
fn f6_a_run_that_cannot_be_read_is_told_of_once_however_often_it_is_tried() {
    let (mut w, _) = with_handlings(Supervision::default());
    w.send(flow());
    let told = [0, 1, 2].map(|hours| {
        let run = resume(w.go_to(T + hours * HOUR));
        w.scheduler.deactivate(run, Ending::Unreadable("another shape".into())).unwrap();
        w.scheduler.take_notices().iter().filter(|notice| matches!(notice, Notice::Parked { .. })).count()
    });
    assert_eq!((told, w.counts().unreadable), ([1, 0, 0], 1));
}

#[test]
fn f6_a_run_a_series_or_a_dead_letter_with_the_record_of_a_plain_message_is_unreadable() {
    let (mut w, _) = with_handlings(Supervision::default());
    w.send_all([op("dead", 3), flow()]);
    w.fail_next(permanent());
    let run = resume(&mut w);
    w.scheduler.deactivate(run, Ending::Wait(T + HOUR, None)).unwrap();
    w.effect(every(HOUR, alarm("series", 2)));
    let plain = w.send(op("plain", 4));
    let plain = codec::pack(&w.stored(plain).record);
    for (number, lane) in [(1, Lane::Run), (2, Lane::Series), (3, Lane::Dead)] {
        assert!(!w.listed(&[lane])[0].unreadable);
        w.plant_record(number, &plain);
        assert!(w.listed(&[lane])[0].unreadable, "{lane:?}");
    }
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
    assert_eq!((w.wake_at(T + 3), w.numbers(&[Lane::Dead])), (vec![], vec![1]));
    assert_eq!(w.operate(Action::Redrive, Selection::All), 1);
}

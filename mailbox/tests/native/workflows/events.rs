//! Events, and the runs that they stir.

use super::*;

#[test]
fn w5_an_event_from_outside_stirs_its_run_at_once() {
    let mut w = with_workflow(Supervision::default());
    w.begin_waiting("1", receive("1"));
    assert_eq!(w.alarm_time(), None);
    let target = w.journal("1").remove(0).record.target.unwrap();
    assert_eq!((&*target.kind, target.name), ("Approval", name("Approval:1")));

    w.go_to(T + 50).call(approval("1", 9));
    let mut run = w.resume().unwrap();
    let mut wait = w.want(&mut run, "wait", receive("1"));
    assert_eq!(w.conclude(&mut run, &mut wait), Ok(codec::pack(&9)));
    assert_eq!(w.numbers(&Lane::EVENTS), [0; 0]);
}

#[test]
fn a5_an_event_that_the_actor_sends_itself_stirs_its_run_in_the_next_wake() {
    let mut w = with_workflow(Supervision::default());
    w.begin_waiting("1", receive("1"));
    w.go_to(T + 50).effect(Effect::Send(approval("1", 9)));
    assert_eq!(w.alarm_time(), Some(T + 51));
    assert!(w.resume_at(T + 50).is_none());
    assert!(w.resume_at(T + 51).is_some());
}

#[test]
fn a4_an_event_for_later_reaches_its_run_only_after_its_time() {
    let mut w = with_workflow(Supervision::default());
    w.begin_waiting("1", receive("1"));
    w.call(at(T + 500, approval("1", 9)));
    assert!(w.resume_at(T + 499).is_none());
    assert_eq!(w.numbers(&Lane::EVENTS), [0; 0]);
    assert!(w.resume_at(T + 500).is_none());
    assert_eq!(w.numbers(&Lane::EVENTS), [9]);
    assert!(w.resume_at(T + 501).is_some());
}

#[test]
fn w5_an_event_for_a_run_at_work_is_told_to_it_and_does_not_start_it_twice() {
    let mut w = with_workflow(Supervision::default());
    w.begin_waiting("1", sleep(100));
    let mut run = w.resume_at(T + 100).unwrap();
    w.scheduler.listen(&mut run, [name("Approval:1")].into()).unwrap();
    w.call(approval("1", 9));
    assert!(w.take_notices().contains(&Notice::Stirred { seq: run.seq(), stir: Stir::Event(name("Approval:1")) }));
    assert_eq!(w.scheduler.is_cut(&run), Some(false));
    assert!(w.resume().is_none());
}

#[test]
fn w5_a_cancelled_run_leaves_its_event_to_the_next_that_waits_for_it() {
    let mut w = with_workflow(Supervision::default());
    w.begin_waiting("1", receive("shared"));
    w.begin_waiting("2", receive("shared"));
    assert_eq!(w.operate(Action::Cancel, Selection::Name(name("order:1"))), 1);
    w.call(approval("shared", 9));
    assert_eq!(w.resume().unwrap().name(), &name("order:2"));
}

#[test]
fn w10_a_full_actor_takes_only_the_one_event_that_a_run_waits_for() {
    // The run and its wait fill it.
    let mut w = with_workflow(Supervision::default().capacity(2, 1_000));
    w.begin_waiting("1", receive("1"));
    assert_refused(w.try_send([approval("2", 8)]), ErrorKind::MailboxFull, "2 messages");
    assert_eq!(w.try_send([approval("1", 9)]), Ok(1));
    assert_refused(w.try_send([approval("1", 10)]), ErrorKind::MailboxFull, "2 messages");
}

#[test]
fn f6_an_event_whose_record_is_damaged_is_parked_and_does_not_expire() {
    let mut w = with_workflow(Supervision::default().retention(ms(HOUR)));
    w.send_all([approval("1", 8), approval("2", 9)]);
    w.plant_record(9, b"\xc1");
    assert!(w.resume_at(T + HOUR).is_none());
    assert_eq!((w.numbers(&[Lane::Dead]), w.numbers(&Lane::EVENTS), w.counts().unreadable), (vec![8], vec![9], 1));
}

#[test]
fn an_event_waits_for_a_run_from_its_time_on_and_run_now_does_not_expire_it() {
    let mut w = with_workflow(Supervision::default());
    w.send_all([approval("1", 1), at(T + HOUR, approval("2", 2))]);
    assert_eq!((w.numbers(&[Lane::Event]), w.numbers(&[Lane::Operation])), (vec![1], vec![2]));
    let event = w.listed(&[Lane::Event]).remove(0).place;
    assert_eq!((w.operate(Action::RunNow, Selection::Places(vec![event])), w.alarm_time()), (0, Some(T + HOUR)));
}

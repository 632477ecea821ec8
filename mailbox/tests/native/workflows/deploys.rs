//! A run that meets other code, or that cannot be read.

use super::*;

#[test]
fn w2_a_run_keeps_its_version_its_beginning_and_its_deadlines_through_a_deploy() {
    let mut w = with_workflow(Supervision::default());
    w.go_to(T + 20);
    let mut run = w.begin_run("1");
    let [soon, _] = w.join(&mut run, [("soon", sleep(100)), ("late", sleep(5_000))]);
    w.rest(run, &soon);

    w.redeploy(workflow(2));
    let mut run = w.resume_at(T + 120).unwrap();
    assert_eq!(run.beginning(), (1, T + 20));
    let waits = w.join(&mut run, [("late", sleep(9_000)), ("added", sleep(9_000))]);
    assert_eq!(waits.map(|wait| w.need(&wait)), [Need::Wait(T + 5_020), Need::Wait(T + 9_120)]);
    assert_eq!(w.begin_run("2").beginning(), (2, T + 120));
}

#[test]
fn f6_a_run_that_has_begun_waits_for_a_deploy_if_its_kind_has_become_a_handler() {
    let mut w = with_workflow(Supervision::default());
    let run = w.begin_run("1");
    w.leave(run, Ending::Wait(T + 10, None));
    w.redeploy(Kind::new("Order"));
    assert_eq!((w.wake_at(T + 10), w.counts().unreadable), (vec![], 1));
    assert!(w.parked_reason().unwrap().contains("this code has no workflow of the kind \"Order\""));
}

#[test]
fn f6_a_run_that_cannot_be_read_is_reported_again_only_if_it_has_got_further() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    let mut reports = Vec::new();
    for gets_further in [false, false, true] {
        if gets_further {
            w.perform(&mut run, "further", Ok(b""));
            assert!(!w.stored_run("1").record.run.unwrap().was_parked, "a crash would bring the mark back");
        }
        w.leave(run, unreadable());
        reports.push(w.scheduler.take_notices().iter().any(|notice| matches!(notice, Notice::Parked { .. })));
        run = w.wake_for_a_run();
    }
    assert_eq!(reports, [true, false, true]);
}

#[test]
fn w2_the_replays_of_a_run_that_stays_unreadable_grow_further_apart() {
    let mut w = with_workflow(Supervision::default());
    let run = w.begin_run("1");
    w.leave(run, unreadable());
    for waited in [1_000, 2_000, 4_000] {
        let run = w.resume_at(T + waited).unwrap();
        w.leave(run, unreadable());
        assert_eq!(w.deadline(), due(T + 2 * waited, Why::Parked));
    }
}

#[test]
fn t1_a_watcher_hears_nothing_of_the_replay_of_a_run_that_stays_unreadable() {
    let mut w = with_workflow(Supervision::default());
    let run = w.begin_run("1");
    w.leave(run, unreadable());
    w.receive(&one_post("W/w", 1, Post::Watch(tie("W:w", 1)), op("watch", 0)));
    assert_eq!(w.counts().outgoing, 1, "a watch first reports the present condition");
    let run = w.resume_at(T + 1_000).unwrap();
    w.leave(run, unreadable());
    assert_eq!(w.counts().outgoing, 1);
}

#[test]
fn f6_a_run_that_cannot_be_read_is_told_of_once_however_often_it_is_tried() {
    let mut w = with_workflow(Supervision::default());
    w.send(order("1"));
    let told = [0, 1, 2].map(|hours| {
        let run = w.resume_at(T + hours * HOUR).unwrap();
        w.leave(run, unreadable());
        w.scheduler.take_notices().iter().filter(|notice| matches!(notice, Notice::Parked { .. })).count()
    });
    assert_eq!((told, w.counts().unreadable), ([1, 0, 0], 1));
}

#[test]
fn f6_a_run_a_series_or_a_dead_letter_with_the_record_of_a_plain_message_is_unreadable() {
    let mut w = with_workflow(Supervision::default());
    w.send_all([op("dead", 3), order("1")]);
    w.fail_next(permanent());
    let run = w.resume_at(T).unwrap();
    w.leave(run, Ending::Wait(T + HOUR, None));
    w.effect(every(HOUR, alarm("series", 2)));
    let plain = w.send(op("plain", 4));
    let plain = codec::pack(&w.stored(plain).record);
    for (number, lane) in [(0, Lane::Run), (2, Lane::Series), (3, Lane::Dead)] {
        assert!(!w.listed(&[lane])[0].unreadable);
        w.plant_record(number, &plain);
        assert!(w.listed(&[lane])[0].unreadable, "{lane:?}");
    }
}

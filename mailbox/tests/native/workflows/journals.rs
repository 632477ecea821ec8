//! A run's journal: its rows, its limits, its listing and its deletion.

use super::*;

/// Completes so many steps, named by their numbers, in one transaction to save time.
fn perform_many(w: &mut World, run: &mut Activation, count: u32) {
    let performed = transact(&mut w.scheduler, |scheduler| {
        for number in 0..count {
            let mut step = scheduler.open_step(run, number.to_string(), step()).ok().unwrap();
            scheduler.finish_step(run, &mut step, Ok(Effects::default()))?;
        }
        Ok(())
    });
    performed.unwrap();
}

/// Lets a run rest, and returns it with nothing but what it has read of its journal.
fn replay(w: &mut World, run: Activation) -> Activation {
    w.leave(run, Ending::Wait(w.now + 1, None));
    w.wake_for_a_run()
}

#[track_caller]
fn assert_given_up(w: &World, run: &mut Activation, words: &str) {
    let Err(Halt::End(Ending::Failed(fault))) = w.scheduler.open_step(run, "one too many".into(), step()) else {
        panic!("it is not given up")
    };
    assert!(matches!(&fault, Fault::Error { text, permanent: true, .. } if text.contains(words)), "{fault:?}");
}

#[test]
fn w10_a_step_touches_storage_only_to_commit_its_row_and_the_header() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    w.perform(&mut run, "first", Ok(b"123"));

    let (calls, rows, bytes) = (w.disk.calls.get(), w.disk.rows_written(), w.counts().bytes);
    let mut second = w.want(&mut run, "second", step());
    assert_eq!(w.disk.calls.get(), calls);
    w.attempt(&mut run, &mut second, Ok(b"12345"));
    assert_eq!((w.disk.rows_written() - rows, w.counts().bytes - bytes, w.counts().steps), (2, 5, 2));
}

#[test]
fn a_step_that_runs_is_listed_as_running_before_it_has_a_row() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    w.go_to(T + 5);
    let mut charge = w.want(&mut run, "charge", step());
    w.scheduler.start_step(&mut run, &mut charge).unwrap();
    let StepRow { name, record: StepRecord { state, began, at, .. }, .. } = charge.running_row();
    assert_eq!((charge.name(), &*name, state, began, at), ("charge", "charge", StepState::Running, T + 5, T + 5));
    assert_eq!(w.journal("1"), []);
}

#[test]
fn w3_dropping_marks_a_wait_but_keeps_a_result_and_adds_no_row() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    let [wait, mut finished, unstarted] =
        w.join(&mut run, [("wait", sleep(100)), ("finished", step()), ("unstarted", step())]);
    w.attempt(&mut run, &mut finished, Ok(b""));
    for step in [wait, finished, unstarted] {
        w.scheduler.drop_step(&mut run, step).unwrap();
    }
    assert_eq!(w.states("1"), [StepState::Dropped, StepState::Done]);
}

#[test]
fn w1_a_replay_finds_every_result_of_a_journal_of_several_pages() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    perform_many(&mut w, &mut run, 501);
    let mut run = replay(&mut w, run);
    for number in 0..501 {
        let step = w.open_step(&mut run, &number.to_string(), step());
        assert_eq!(w.need(&step), Need::Return(number));
    }
    assert_eq!(w.leave(run, done([])).names(), 501);
}

#[test]
fn w8_a_redrive_deletes_the_row_of_the_step_that_failed_and_keeps_the_results_after_it() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    w.perform(&mut run, "failed", Err(permanent()));
    w.perform(&mut run, "beside it", Ok(b""));
    w.return_error(run);

    w.operate(Action::Redrive, Selection::All);
    let mut run = w.wake_for_a_run();
    assert_eq!(Vec::from_iter(w.journal("1").into_iter().map(|row| row.name)), ["beside it"]);
    let steps = w.join(&mut run, [("failed", step()), ("beside it", step())]);
    assert_eq!(steps.map(|step| w.need(&step)), [Need::Start, Need::Return(1)]);
}

#[test]
fn w10_a_run_has_at_most_50_000_steps() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    for number in 0..50_000 {
        w.open_step(&mut run, &number.to_string(), Wanted::Sleep(When::Now));
    }
    assert_given_up(&w, &mut run, "at most 50000 steps");
}

#[test]
fn w10_a_run_is_given_up_before_its_rows_could_reach_the_next_journal() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    w.perform(&mut run, "first", Ok(b""));
    // As after many redrives, each of which leaves a gap. All the steps that may be open have to fit below 2^17.
    w.disk.sql(&format!("UPDATE _actor_steps SET id = id + {}", (1 << 17) - 50_000 - 2));
    let mut run = replay(&mut w, run);
    w.perform(&mut run, "last", Ok(b""));
    assert_given_up(&w, &mut run, "at most 50000 steps");
}

#[test]
fn w10_a_full_actor_has_room_for_an_undo_but_not_for_a_step() {
    let mut w = with_workflow(Supervision::default().capacity(1, 1_000));
    // The actor itself may go 10,000 past its capacity, which leaves room for the run and one step.
    w.disk.plant_usage(9_999, 0);
    w.reopen();
    w.effect(Effect::Send(order("1")));
    let mut run = w.wake_for_a_run();
    let [mut first, mut second] = w.join(&mut run, [("first", step()), ("second", step())]);
    w.attempt(&mut run, &mut first, Ok(b""));
    assert_refused(w.scheduler.start_step(&mut run, &mut second), ErrorKind::MailboxFull, "10001 messages");

    w.declare_undo(&mut run, "refund", Wanted::Undo(op("refund", 1)));
    assert_given_up(&w, &mut run, "mailbox full");
    assert_eq!(w.counts().steps, 2);
}

/// Completes runs with so many steps. Returns the steps that are left, at once and after each wake that follows.
fn steps_left(lengths: &[u32]) -> Vec<u64> {
    let mut w = with_workflow(Supervision::default());
    let runs = Vec::from_iter(lengths.iter().map(|length| (w.begin_run(&length.to_string()), *length)));
    for (mut run, length) in runs {
        perform_many(&mut w, &mut run, length);
        w.leave(run, done([]));
    }
    let mut left = vec![w.counts().steps];
    while w.alarm_time().is_some() && left.len() < 5 {
        w.sweep_on();
        left.push(w.counts().steps);
    }
    left
}

#[test]
fn c2_a_short_journal_goes_with_its_run_and_needs_no_wake() {
    assert_eq!(steps_left(&[199]), [0]);
}

#[test]
fn c2_a_long_journal_loses_200_rows_with_its_run_and_2_000_in_each_wake() {
    // The mark of a journal that is being deleted is one more row.
    assert_eq!(steps_left(&[2_199]), [1_999, 0]);
}

#[test]
fn c2_long_journals_share_a_wakes_portion() {
    assert_eq!(steps_left(&[2_150, 300]), [2_050, 51, 0]);
}

#[test]
fn a_journal_is_listed_in_pages_from_an_index_or_from_its_end() {
    let mut w = with_workflow(Supervision::default());
    let _run = w.begin_with_undos("1", &[5; 5]);
    let place = w.stored_run("1").place;
    let page = |from| {
        let (steps, next) = w.list_steps(&place, from, 2).unwrap();
        (Vec::from_iter(steps.iter().map(|step| step.index)), next)
    };
    assert_eq!([0, 2, 4].map(page), [(vec![0, 1], Some(2)), (vec![2, 3], Some(4)), (vec![4], None)]);
    // No journal reaches the index 131,072.
    assert_eq!([131_071, 131_072, u32::MAX].map(page), [(vec![], None), (vec![3, 4], None), (vec![3, 4], None)]);
}

#[test]
fn a_page_of_a_journal_leaves_out_the_values_that_could_take_it_past_four_megabytes() {
    let mut w = with_workflow(Supervision::default());
    let _run = w.begin_with_undos("1", &[4_000, 4_001]);
    // It reads one more row than it lists.
    let (steps, _) = w.list_steps(&w.stored_run("1").place, 0, 999).unwrap();
    let sizes = Vec::from_iter(steps.into_iter().map(|step| (step.size, step.value.map(|value| value.len()))));
    assert_eq!(sizes, [(4_000, Some(4_000)), (4_001, None)]);
}

#[test]
fn w10_a_journals_rows_and_bytes_count_towards_the_capacity() {
    for (rows, bytes, limit) in [(4, 1_000, "4 messages"), (1_000, 32, "32 bytes")] {
        let mut w = with_workflow(Supervision::default().capacity(rows, bytes));
        let _run = w.begin_with_undos("1", &[10, 20]);
        assert_eq!((w.counts().steps, w.counts().bytes), (2, 31));
        w.send(order("2"));
        assert_refused(w.try_send([order("3")]), ErrorKind::MailboxFull, limit);
    }
}

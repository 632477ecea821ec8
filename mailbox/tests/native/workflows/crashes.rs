//! Which starts are recorded, and who is charged when a run leaves memory.

use super::*;

fn at_most_once() -> Wanted {
    Wanted::Step(Rc::new(policy().repeat_unknown(false)))
}

/// Crashes, and returns the run when it goes on.
fn crash(w: &mut World, run: Activation) -> Activation {
    drop(run);
    w.reopen();
    w.wake_for_a_run()
}

#[test]
fn w1_a_steps_start_is_recorded_only_if_its_policy_or_a_crash_calls_for_it() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    assert_eq!(w.perform(&mut run, "plain", Ok(b"")).durability, Durability::Lazy);
    let mut once = w.want(&mut run, "once", at_most_once());
    assert_eq!(w.attempt(&mut run, &mut once, Ok(b"")).durability, Durability::Upfront);

    let mut run = crash(&mut w, run);
    let cut = w.want(&mut run, "cut", step());
    assert_eq!(w.perform(&mut run, "just after", Ok(b"")).durability, Durability::Upfront);
    w.rest(run, &cut);

    // The crash is now held only against the step that it cut off.
    let mut run = w.wake_for_a_run();
    assert_eq!(w.perform(&mut run, "later", Ok(b"")).durability, Durability::Lazy);
    let again = w.perform(&mut run, "cut", Ok(b""));
    assert_eq!((again.durability, again.attempt.number), (Durability::Upfront, 2));
}

#[test]
fn w1_a_crash_is_charged_to_the_steps_that_may_have_been_running_up_to_the_concurrency() {
    let mut w = with_workflow(Supervision::default().concurrency(3));
    let mut run = w.begin_run("1");
    w.perform(&mut run, "retry is due", Err(Fault::Postponed(1)));
    w.perform(&mut run, "retry is later", Err(Fault::Postponed(HOUR)));
    let mut recorded = w.want(&mut run, "recorded", at_most_once());
    w.go_to(T + 1).scheduler.start_step(&mut run, &mut recorded).unwrap();

    let mut run = crash(&mut w, run);
    let awaited = [
        ("would be recorded", at_most_once()),
        ("retry is later", step()),
        ("retry is due", step()),
        ("recorded", at_most_once()),
        ("third slot", step()),
        ("no slot", step()),
    ];
    w.join(&mut run, awaited);
    let charged = w.journal("1").into_iter().filter(|row| row.record.tally.interruptions == 1);
    assert_eq!(Vec::from_iter(charged.map(|row| row.name)), ["retry is due", "recorded", "third slot"]);
    assert_eq!(w.stored_run("1").record.tally.interruptions, 0);
}

#[test]
fn f4_a_step_that_two_crashes_in_a_row_have_cut_off_runs_alone() {
    let mut w = with_workflow(Supervision::default());
    let mut run = w.begin_run("1");
    let mut ran_alone = Vec::new();
    for time in [T, T + 1_000, T + 2_000] {
        let mut killer = w.want(&mut run, "killer", step());
        ran_alone.push(killer.runs_alone());
        w.go_to(time).scheduler.start_step(&mut run, &mut killer).unwrap();
        run = crash(&mut w, run);
    }
    assert_eq!(ran_alone, [false, false, true]);
}

#[test]
fn f5_a_panic_between_steps_is_charged_to_the_run_until_it_gets_a_step_further() {
    let mut w = with_workflow(Supervision::default());
    let suspect = w.begin_run("1").suspect();
    w.boot_after(panic_in(suspect));
    let mut run = w.wake_for_a_run();
    let Record { tally, failure, .. } = w.stored_run("1").record;
    assert_eq!((tally.failures, failure.map(|failure| failure.cause)), (1, Some(Cause::Panic)));

    w.perform(&mut run, "further", Ok(b""));
    let Record { tally, failure, .. } = w.stored_run("1").record;
    assert_eq!((tally.failures, failure), (0, None));
}

//! Who is charged for a trap or a crash, and how the code that it has cut off starts again.

use super::world::*;

/// Boots and recovers after a trap, and leaves the actor's start for later.
fn recover(w: &mut World, trap: Trap) {
    w.boot_after(trap);
    w.scheduler.arrive(Arrival::Recovery);
    while let Some(Work::Done) = w.scheduler.next(Turn::Call { is_first_try: false }).unwrap() {}
}

fn crash(w: &mut World) {
    w.reopen();
    w.started();
}

fn restart(w: &mut World) {
    w.steer(Command::Restart);
    w.started();
}

/// Recovers from a trap, and waits until what it has cut off may start again.
fn suffer(w: &mut World, trap: Trap) {
    recover(w, trap);
    w.next();
    w.go_to(w.now + 10);
}

/// An actor whose messages two unexplained traps have cut off.
fn with_suspects(count: u32) -> World {
    let mut w = World::new();
    w.send_all((0..count).map(|n| op(&format!("a:{n}"), n)));
    for _ in 0..2 {
        (0..count).for_each(|_| _ = w.start());
        suffer(&mut w, Trap { was_alone: true, ..stray_panic() });
    }
    w
}

#[test]
fn f5_handlers_that_two_stray_panics_have_cut_off_take_turns_while_others_go_on() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("b", 2)]);
    for time in [T, T + 100] {
        assert_eq!([w.go_to(time).start().number(), w.start().number()], [1, 2]);
        recover(&mut w, stray_panic());
    }
    let first = w.go_to(T + 200).start();
    assert_eq!((first.number(), w.next(), w.deadline()), (1, None, due(T + 1_200, Why::NotDue)));
    assert!(w.call(op("innocent", 3)).is_some());
    w.finish(&first);
    assert_eq!(w.wake_at(T + 1_200), [2]);
}

#[test]
fn f5_failed_hooks_that_two_stray_panics_have_cut_off_take_turns() {
    let mut w = World::new();
    for handler in [op("a", 1), op("b", 2)].map(|message| w.call(message).unwrap()) {
        w.end(&handler, Ending::Failed(permanent()));
    }
    for time in [T, T + 100] {
        w.go_to(time);
        assert_eq!([(); 2].map(|()| w.begin_hook().unwrap().number()), [1, 2]);
        recover(&mut w, stray_panic());
    }
    let first = w.go_to(T + 200).begin_hook().unwrap();
    assert_eq!((first.number(), w.begin_hook(), w.scheduler.next_timer()), (1, None, Some(T + 1_200)));
    w.finish(&first);
    assert_eq!(w.go_to(T + 1_200).begin_hook().unwrap().number(), 2);
}

#[test]
fn f4_a_message_that_was_interrupted_is_durable_before_it_starts_again() {
    let mut w = World::new();
    w.call(op("a", 1)).unwrap();
    crash(&mut w);
    let again = w.go_to(T + 100).start();
    assert_eq!((again.attempt, again.durability), (2, Durability::Upfront));
    assert_eq!(w.call(op("b", 2)).unwrap().durability, Durability::Lazy);
}

#[test]
fn f4_a_message_that_two_crashes_have_cut_off_waits_until_it_can_run_alone() {
    let mut w = World::new();
    w.send(op("a", 1));
    for time in [T, T + 100] {
        w.go_to(time).start();
        crash(&mut w);
    }
    let other = w.call(op("b", 2)).unwrap();
    assert_eq!((w.go_to(T + 300).next(), w.deadline()), (None, due(T + 15_300, Why::Watchdog)));
    assert_eq!(w.go_to(T + 301).call(op("c", 3)), None, "a stream of others would starve it");
    w.finish(&other);
    assert_eq!(w.deadline(), due(T + 300, Why::NextWake));
    let alone = w.start();
    assert_eq!((alone.number(), w.next()), (1, None));
    w.finish(&alone);
    assert_eq!(w.wake_at(T + 301), [3]);
}

#[test]
fn f7_a_deploy_that_forbids_repeats_gives_up_what_was_cut_off_before_it() {
    for cut_off in [crash, restart] {
        let mut w = World::new();
        w.call(op("a", 1)).unwrap();
        cut_off(&mut w);
        let failing = w.call(op("b", 2)).unwrap();
        w.fail(&failing, transient());
        w.deploy.policy = Some(policy().repeat_unknown(false));
        w.reopen();
        assert_eq!((w.wake_at(T + 1_000), w.numbers(&[Lane::Dead])), (vec![2], vec![1]));
    }
}

#[test]
fn a6_suspects_that_wait_for_their_turn_share_one_wake() {
    let mut w = World::with(Supervision::default().starts_per_event(1));
    w.send_all([op("a", 1), op("b", 2), op("c", 3)]);
    for time in [T, T + 100] {
        assert_eq!([0, 1, 2].map(|later| w.go_to(time + later).start().number()), [1, 2, 3]);
        recover(&mut w, stray_panic());
    }
    w.go_to(T + 200).start();
    assert_eq!((w.go_to(T + 201).next(), w.deadline()), (None, due(T + 1_201, Why::NotDue)));
}

#[test]
fn f5_a_suspects_turn_lasts_thirty_seconds_and_its_late_end_does_not_end_the_next() {
    let mut w = with_suspects(3);
    let (slow, began) = (w.start(), w.now);
    assert_eq!(w.go_to(began + 29_000).next(), None);
    let second = w.go_to(began + 30_000).start();
    w.finish(&slow);
    assert_eq!(w.next(), None);
    w.finish(&second);
    assert_eq!(w.wake_at(began + 31_000), [2]);
}

#[test]
fn f5_a_suspect_is_charged_only_if_nothing_ran_beside_it_in_its_actor_or_another() {
    for (was_alone, has_bystander, failures) in [(true, false, 1), (true, true, 0), (false, false, 0), (false, true, 0)]
    {
        let mut w = with_suspects(1);
        let suspect = w.start();
        if has_bystander {
            w.call(op("b", 9)).unwrap();
        }
        suffer(&mut w, Trap { was_alone, ..stray_panic() });
        let tally = w.stored(suspect.key).record.tally;
        assert_eq!((tally.traps, tally.failures), (3, failures), "{was_alone}, {has_bystander}");
    }
}

#[test]
fn f5_an_attempt_that_a_restart_had_cut_off_before_the_trap_is_no_suspect() {
    let mut w = World::new();
    let running = w.call(op("a", 1)).unwrap();
    w.steer(Command::Restart);
    suffer(&mut w, Trap { was_alone: true, ..stray_panic() });
    let tally = w.stored(running.key).record.tally;
    assert_eq!((tally.cuts, tally.traps), (1, 0));
}

#[test]
fn s4_a_failed_hook_that_overflows_its_stack_is_not_tried_again() {
    let mut w = World::new();
    let running = w.call(op("a", 1)).unwrap();
    let hook = w.fail_into_hook(&running, permanent()).unwrap();
    w.boot_after(Trap { panic: None, ..panic_in(hook.suspect) });
    assert_eq!((w.begin_hook(), w.counts().dead), (None, 1));
    assert!(matches!(w.take_notices()[0], Notice::HookFailed { panicked: true, .. }));
}

#[test]
fn f5_a_replayed_call_keeps_its_times_and_its_culprit_is_charged_when_its_turn_comes() {
    let mut w = World::new();
    let trap = panic_in(Suspect::Unstored { index: 1, keys_used: 50, arrived: T });
    w.go_to(T + 5).boot_after(trap.clone());
    let call = [op("a", 1), op("a", 2), at(T + HOUR, op("b", 3))];
    w.try_call(call, History { replay: Some(trap), ..History::default() }, |_| None).unwrap();
    assert!(w.listed(&Lane::ALL).iter().map(|item| item.record.scheduled).eq([T, T, T + HOUR]));
    assert_eq!(w.wake_at(T + 5), [1]);
    let failure = w.listed(&Lane::ALL).remove(0).record.failure.unwrap();
    assert_eq!((failure.cause, &*failure.text, failure.attempt), (Cause::Panic, "oh no", 1));
}

//! Who is charged for a trap, and how suspects take turns.

use super::world::*;

/// Boots with a seed of its own.
fn boot_after(w: &mut World, trap: Trap) {
    w.boot(u128::from(w.disk.calls.get()) << 80, Some(trap)).unwrap();
}

fn panic_of(suspect: Suspect) -> Trap {
    let is_explained = suspect != Suspect::Nobody;
    Trap { suspect, panic: Some("oh no".into()), is_explained, was_alone: true, seed: 1 << 100 }
}

/// Recovers from a trap, and waits until what it has cut off may start again.
fn suffer(w: &mut World, trap: Trap) {
    boot_after(w, trap);
    w.next();
    w.go_to(w.now + 10);
}

/// An actor whose messages two unexplained traps have cut off.
fn with_suspects(count: u32) -> World {
    let mut w = World::new();
    w.send_all((0..count).map(|n| op(&format!("a:{n}"), n)));
    for _ in 0..2 {
        (0..count).for_each(|_| _ = w.start());
        suffer(&mut w, panic_of(Suspect::Nobody));
    }
    w
}

#[test]
fn f5_suspects_take_turns_while_other_work_goes_on() {
    let mut w = with_suspects(2);
    let (first, now) = (w.start(), w.now);
    w.send(op("innocent", 9));
    assert_eq!(w.wake_at(now), [9]);
    w.finish(&first);
    assert_eq!((w.alarm_time(), w.wake_at(now + 1_000)), (Some(now + 1_000), vec![1]));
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
        suffer(&mut w, Trap { was_alone, ..panic_of(Suspect::Nobody) });
        let tally = w.stored(suspect.key).record.tally;
        assert_eq!((tally.traps, tally.failures), (3, failures), "{was_alone}, {has_bystander}");
    }
}

#[test]
fn f5_an_attempt_that_a_restart_had_cut_off_before_the_trap_is_no_suspect() {
    let mut w = World::new();
    let running = w.call(op("a", 1)).unwrap();
    w.steer(Command::Restart);
    suffer(&mut w, panic_of(Suspect::Nobody));
    let tally = w.stored(running.key).record.tally;
    assert_eq!((tally.cuts, tally.traps), (1, 0));
}

#[test]
fn s4_a_failed_hook_that_overflows_its_stack_is_not_tried_again() {
    let mut w = World::new();
    let running = w.call(op("a", 1)).unwrap();
    let hook = w.fail_into_hook(&running, permanent()).unwrap();
    boot_after(&mut w, Trap { panic: None, ..panic_of(hook.suspect) });
    assert_eq!((w.begin_hook(), w.counts().dead), (None, 1));
    assert!(matches!(w.take_notices()[0], Notice::HookFailed { panicked: true, .. }));
}

#[test]
fn f5_a_replayed_call_keeps_its_times_and_its_culprit_is_charged_when_its_turn_comes() {
    let mut w = World::new();
    let trap = panic_of(Suspect::Unstored { index: 1, keys_used: 50, arrived: T });
    boot_after(w.go_to(T + 5), trap.clone());
    let call = [op("a", 1), op("a", 2), at(T + HOUR, op("b", 3))];
    w.try_call(call, History { replay: Some(trap), ..History::default() }, |_| None).unwrap();
    assert!(w.listed(&Lane::ALL).iter().map(|item| item.record.scheduled).eq([T, T, T + HOUR]));
    assert_eq!(w.wake_at(T + 5), [1]);
    let failure = w.listed(&Lane::ALL).remove(0).record.failure.unwrap();
    assert_eq!((failure.cause, &*failure.text, failure.attempt), (Cause::Panic, "oh no", 1));
}

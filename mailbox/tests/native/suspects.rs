//! How code starts again after a crash, a restart or a panic that nobody is blamed for.

use super::world::*;

/// Boots and recovers after a panic outside any handler, in an isolate where others had work too.
fn stray_panic(w: &mut World) {
    let trap =
        Trap { suspect: Suspect::Nobody, panic: Some("oh no".into()), is_explained: false, was_alone: false, seed: 0 };
    w.boot(u128::from(w.now) << 64, Some(trap)).unwrap();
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

#[test]
fn f5_handlers_that_two_stray_panics_have_cut_off_take_turns_while_others_go_on() {
    let mut w = World::new();
    w.send_all([op("a", 1), op("b", 2)]);
    for time in [T, T + 100] {
        assert_eq!([w.go_to(time).start().number(), w.start().number()], [1, 2]);
        stray_panic(&mut w);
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
        stray_panic(&mut w);
    }
    let first = w.go_to(T + 200).begin_hook().unwrap();
    assert_eq!((first.number(), w.begin_hook(), w.scheduler.next_timer()), (1, None, Some(T + 1_200)));
    w.finish(&first);
    assert_eq!(w.go_to(T + 1_200).begin_hook().unwrap().number(), 2);
}

#[test]
fn s4_a_failure_is_durable_before_its_hook_runs() {
    let mut w = World::new();
    let handler = w.call(op("a", 1)).unwrap();
    let hook = w.fail_into_hook(&handler, transient()).unwrap();
    assert_eq!((handler.durability, hook.durability), (Durability::Lazy, Durability::Upfront));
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
        stray_panic(&mut w);
    }
    w.go_to(T + 200).start();
    assert_eq!((w.go_to(T + 201).next(), w.deadline()), (None, due(T + 1_201, Why::NotDue)));
}

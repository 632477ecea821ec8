//! Creation, starts, restarts, suspension and destruction.

use super::world::*;

fn no_luck() -> Ending {
    Ending::Failed(Fault::error("no luck"))
}

#[test]
fn s3_the_first_message_creates_the_actor_and_waits_for_its_start() {
    let mut w = World::vacant();
    assert_eq!((w.lifecycle().vacant, w.alarm_time(), w.next()), (true, None, None));
    w.send(op("a", 1));
    w.reopen();
    assert_eq!((w.lifecycle().reason, w.deadline()), (Some(StartReason::Created), due(0, Why::Start)));
    let start = w.begin_start();
    assert_eq!(w.next(), None);
    w.end_run(start, done([])).unwrap().unwrap();
    assert_eq!((w.lifecycle().clone(), w.wake_at(T)), (Lifecycle::default(), vec![1]));
}

#[test]
fn s3_scenario_11_a_failing_start_backs_off_to_its_cap_and_charges_no_message() {
    let mut w = World::new();
    w.send(op("a", 1));
    for failures in 0..100 {
        w.start_ends(no_luck());
        let wait = if failures < 9 { 1_000 << failures } else { 300_000 };
        assert_eq!((w.next(), w.deadline()), (None, due(w.now + wait, Why::Start)));
        w.go_to(w.now + wait);
    }
    assert_eq!((w.lifecycle().failed_starts, w.lifecycle().start_error.as_deref()), (100, Some("no luck")));
    w.started();
    assert_eq!(w.start().attempt, 1);
}

#[test]
fn f6_an_unreadable_state_sets_an_alarm_only_while_something_waits() {
    let failed = |unreadable, prepare: fn(&mut World)| {
        let mut w = World::new();
        prepare(&mut w);
        w.start_ends(if unreadable { Ending::Unreadable("newer".into()) } else { no_luck() });
        w.deadline()
    };
    assert_eq!(failed(true, |_| ()), None);
    assert_eq!(failed(false, |_| ()), due(T + 1_000, Why::Start));
    assert_eq!(failed(true, |w| _ = w.send(op("a", 1))), due(T + 1_000, Why::Start));
    assert_eq!(failed(true, |w| w.effect(Effect::Reset)), due(T + 1_000, Why::Start));
}

#[test]
fn s1_scenario_24_a_restart_cuts_attempts_and_keeps_the_mailbox() {
    let mut w = World::new();
    w.send_all((1..=3).map(|n| op("a", n)));
    w.effect(Effect::Send(op("a", 4)));
    let running = w.start();
    w.give_up(Directive::Resume);
    assert_eq!((w.take_notices(), w.lifecycle()), (vec![], &Lifecycle::default()));
    w.give_up(Directive::Restart);
    assert_eq!(w.take_notices(), [Notice::Stopped { by: Directive::Restart }]);
    assert_eq!((w.lifecycle().owes_reset, w.deadline()), (false, due(T, Why::Recovery)));
    assert_eq!(w.next(), None);
    let tally = w.stored(running.key).record.tally;
    assert_eq!((tally.cuts, tally.interruptions), (1, 0));
    assert_eq!((w.lifecycle().reason, w.deadline()), (Some(StartReason::Restarted), due(T + 1_000, Why::Start)));
    let start = w.go_to(T + 1_000).begin_start();
    assert_eq!(w.wake_at(T + 1_000), []);
    w.end_run(start, done([])).unwrap().unwrap();
    assert_eq!(w.wake_at(T + 1_000), [1, 2, 3, 4]);
}

#[test]
fn s1_a_reset_drops_only_what_the_actor_sent_itself() {
    let mut w = World::new();
    w.send(op("dead", 1));
    w.effect(Effect::Send(op("dead", 2)));
    w.go_to(T + 1).fail_next(permanent());
    w.fail_next(permanent());
    let own = [op("a", 3), alarm("b", 4)].map(Effect::Send);
    w.apply(own.into_iter().chain([every(5, alarm("c", 5)), send_to("B:b", op("d", 6))]));
    w.send_all([with_id("x", op("a", 7)), alarm("e", 8)]);
    w.give_up(Directive::Reset);
    assert_eq!((w.lifecycle().reason, w.lifecycle().owes_reset), (Some(StartReason::Reset), true));
    assert_eq!(w.numbers(&Lane::ALL), [8, 7, 6, 1, 2]);
    assert!(w.standing("x").unwrap().is_some());
    assert_eq!(w.next(), None, "the state is reset at once, and the start waits for its backoff");
    assert!(!w.lifecycle().owes_reset);
    w.go_to(T + 1_001).started();
    assert!(w.listed(&[Lane::Dead]).iter().map(|item| item.redrivable).eq([true, false]));
    assert_eq!(w.operate(Action::Redrive, Selection::All), 1);
    assert_eq!(w.wake_at(T + 1_002), [7, 8, 1]);
}

#[test]
fn s1_what_dies_after_a_reset_can_be_redriven() {
    let mut w = World::new();
    w.apply([send_to("B:b", op("a", 1)), Effect::Reset]);
    w.started();
    w.effect(Effect::Send(op("a", 2)));
    w.go_to(T + 1).fail_next(permanent());
    assert_eq!(w.operate(Action::Redrive, Selection::All), 1);
}

#[test]
fn s3_the_more_thorough_start_reason_holds_until_the_start() {
    use {Command::*, StartReason as Reason};
    let cases = [
        (true, [Restart, Restart], Reason::Restarted),
        (true, [Restart, Reset], Reason::Reset),
        (true, [Reset, Restart], Reason::Reset),
        (false, [Restart, Reset], Reason::Created),
    ];
    for (has_started, commands, reason) in cases {
        let mut w = if has_started { World::new() } else { World::vacant() };
        w.start_ends(no_luck());
        for command in commands {
            w.steer(command);
        }
        assert_eq!((w.lifecycle().reason, w.deadline()), (Some(reason), due(0, Why::Start)));
        assert_eq!(w.scheduler.recent_restarts(), []);
    }
}

#[test]
fn s2_past_five_restarts_in_an_hour_the_actor_rests_for_an_hour_and_then_heals() {
    for by in [Directive::Restart, Directive::Reset] {
        let mut w = World::new();
        for wait in [1_000, 2_000, 4_000, 8_000, 16_000] {
            w.give_up(by);
            assert_eq!(w.deadline(), due(w.now + wait, Why::Start));
            w.go_to(w.now + wait).started();
            w.reopen();
        }
        w.give_up(by);
        let until = w.now + HOUR;
        assert_eq!(w.take_notices(), [Notice::Suspended { until: Some(until) }]);
        w.send(op("a", 1));
        assert_eq!((w.next(), w.deadline()), (None, due(until, Why::Suspension)));
        assert_eq!((w.go_to(until - 1).next(), w.take_notices()), (None, vec![]));
        assert!(matches!(w.go_to(until).scheduler.next(Turn::Free), Ok(Some(Work::Done))));
        assert_eq!(w.scheduler.take_notices(), [Notice::Stopped { by }]);
        assert_eq!((w.deadline(), w.scheduler.recent_restarts()), (due(until, Why::Start), vec![until]));
        w.started();
        assert_eq!(w.wake_at(until), [1]);
    }
}

#[test]
fn s2_the_window_slides() {
    for (time, is_refused) in [(T + 99, true), (T + 100, false)] {
        let mut w = World::with(Supervision::default().max_restarts(2, ms(100)).restart_backoff(Backoff::fixed(ms(1))));
        w.give_up(Directive::Restart);
        w.go_to(T + 50).give_up(Directive::Restart);
        w.go_to(time).give_up(Directive::Restart);
        assert_eq!(w.lifecycle().suspension.is_some(), is_refused);
    }
}

#[test]
fn s2_endless_restarts_do_not_grow_the_header() {
    let rules = Supervision::default().max_restarts(2, ms(HOUR)).on_exhausted(Directive::Restart);
    let mut w = World::with(rules.restart_backoff(Backoff::fixed(ms(7))));
    (0..10).for_each(|step| w.go_to(T + 7 * step).give_up(Directive::Restart));
    assert_eq!((w.scheduler.recent_restarts(), w.deadline()), (vec![T + 49, T + 56, T + 63], due(T + 70, Why::Start)));
}

#[test]
fn s1_a_suspended_actor_accepts_messages_and_drains_its_outbox() {
    let mut w = World::new();
    w.give_up(Directive::Suspend);
    w.send(op("a", 1));
    w.started();
    assert_eq!((w.wake_at(T + HOUR), w.alarm_time(), w.lifecycle().suspension.is_some()), (vec![], None, true));
    w.effect(send_to("B:b", op("b", 2)));
    assert_eq!(w.deadline(), due(T + HOUR + 1, Why::NotDue));
    assert!(w.go_to(T + HOUR + 1).ship().is_some());
    w.steer(Command::Resume);
    assert_eq!(w.wake_at(w.now), [1]);
}

#[test]
fn s1_of_two_suspensions_the_longer_and_the_more_thorough_hold() {
    let (restart, reset) = (Some(Directive::Restart), Some(Directive::Reset));
    let cases = [
        ((Some(5), None), (Some(9), restart), (Some(9), restart)),
        ((Some(9), restart), (Some(5), None), (Some(9), restart)),
        ((None, reset), (Some(5), restart), (None, reset)),
        ((Some(5), restart), (None, reset), (None, reset)),
    ];
    let pause = |span: Option<Millis>| span.map_or(Directive::Suspend, |span| Directive::SuspendFor(ms(span)));
    let refusing_restarts = |span| Supervision::default().max_restarts(0, ms(HOUR)).on_exhausted(pause(span));
    for (old, new, (span, refused)) in cases {
        // Two messages are given up side by side. A deploy between their `failed` hooks changes `on_exhausted`.
        let mut w = World::with(refusing_restarts(old.0));
        let running = [("a", old), ("b", new)].map(|(under, (span, refused))| {
            let kind = w.deploy.kind_for(refused.unwrap_or(pause(span)));
            w.call(NewMessage { kind, ..op(under, 0) }).unwrap()
        });
        w.fail(&running[0], permanent());
        assert_eq!(
            w.lifecycle().suspension,
            Some(Suspension { until: old.0.map(|span| T + span), refused: old.1, rule: None })
        );
        w.end(&running[1], Ending::Failed(permanent()));
        w.deploy.rules = refusing_restarts(new.0);
        w.reopen();
        assert_eq!((w.next(), w.counts().dead), (None, 2));
        assert_eq!(
            w.lifecycle().suspension,
            Some(Suspension { until: span.map(|span| T + span), refused, rule: None })
        );
    }
}

const USER_TABLES: &str = r#"
    PRAGMA foreign_keys = ON;
    CREATE TABLE parent (id INTEGER PRIMARY KEY AUTOINCREMENT);
    CREATE TABLE "odd ""name""; --" (parent REFERENCES parent (id));
    CREATE VIEW everyone AS SELECT * FROM parent;
    CREATE VIRTUAL TABLE words USING fts5 (text);
    INSERT INTO parent VALUES (1);
    INSERT INTO "odd ""name""; --" VALUES (1)"#;

#[test]
fn s5_scenario_22_destroy_leaves_no_table_and_no_alarm() {
    let mut w = World::new();
    w.disk.sql(USER_TABLES);
    w.set_state(vec![1]);
    w.send_all([with_id("x", op("a", 1)), op("b", 2)]);
    w.fail_next(permanent());
    w.wake_at(T);
    w.apply([Effect::Send(op("c", 3)), every(5, alarm("d", 4))]);
    let running = w.go_to(T + 1).start();
    w.take_notices();
    // SQLite keeps this table of its own for ever.
    w.audits = false;
    w.effect(Effect::Destroy);
    assert_eq!(w.disk.schema(), [Value::Text("sqlite_sequence".into())]);
    let notices = w.take_notices();
    assert_eq!(notices[0], Notice::Settled { key: running.key, outcome: Outcome::Cancelled });
    assert!(notices.ends_with(&[Notice::Stopped { by: Directive::Restart }, Notice::Destroyed, Notice::Vanished]));
    assert_eq!((w.alarm_time(), w.state(), w.standing("x")), (None, Ok(None), Ok(None)));
    w.send(op("a", 5));
    assert_eq!(w.lifecycle().reason, Some(StartReason::Created));
}

#[test]
fn s5_messages_from_others_find_a_new_actor_and_keep_their_ids() {
    for message in [op("a", 1), alarm("a", 1)] {
        let migrations = &["CREATE TABLE notes (text)"];
        let mut w = World::of(Deploy { migrations, ..Deploy::default() });
        assert!(!w.lacks(migrations));
        w.set_state(vec![1]);
        w.send(with_id("done", op("b", 2)));
        w.wake_at(T);
        w.send(with_id("x", message.clone()));
        w.effect(Effect::Destroy);
        w.reopen();
        assert_eq!(
            (w.lifecycle().reason, w.state(), w.standing("done")),
            (Some(StartReason::Created), Ok(None), Ok(None))
        );
        assert!(w.lacks(migrations) && matches!(w.standing("x"), Ok(Some(Standing::Pending { .. }))));
        w.started();
        assert_eq!(w.send_all([with_id("x", message)]), 0);
        assert_eq!((w.wake_at(T + 1), w.outcome("x")), (vec![1], Some(Outcome::Completed(b"reply".into()))));
    }
}

#[test]
fn s5_an_effect_after_destroy_creates_the_actor_again() {
    for effect in [Effect::Send(op("a", 1)), every(5, alarm("a", 1))] {
        let mut w = World::new();
        w.apply([Effect::Destroy, effect]);
        assert_eq!((w.lifecycle().reason, w.counts().pending), (Some(StartReason::Created), 1));
    }
}

#[test]
fn an_actor_that_does_not_exist_cannot_be_restarted() {
    let mut w = World::with_policy(policy().on_give_up(Directive::Restart));
    // The directive is due after the hook's effects, when the actor is gone.
    let running = w.call(op("a", 1)).unwrap();
    let hook = w.fail_into_hook(&running, permanent()).unwrap();
    w.end(&hook, done([Effect::Destroy, Effect::Reset]));
    w.steer(Command::Restart);
    w.steer(Command::Reset);
    assert_eq!(w.lifecycle(), &Lifecycle { vacant: true, ..Lifecycle::default() });
    assert!(!w.disk.has_tables());
}

#[test]
fn s5_an_actor_that_is_created_again_in_memory_keeps_its_address_and_its_order() {
    let mut w = World::new();
    let key = w.go_to(T + 10).send(op("a", 1));
    let old = w.stored(key).place;
    w.steer(Command::Erase);
    assert!(!w.disk.has_tables());
    let key = w.go_to(T + 5).send(op("a", 2));
    let new = w.stored(key).place;
    // A handler of the old actor may still run, and is known by its sequence number.
    assert_eq!((w.address(), new.due, new.seq), ("a", T + 10, old.seq + 1));
}

#[test]
fn s5_a_message_that_is_known_to_survive_creates_the_actor_before_the_cancelled_ones_are_deleted() {
    let sends: [fn(&mut World); 3] = [|_| (), |w| _ = w.send(op("b", 1)), |w| assert!(w.call(op("b", 1)).is_some())];
    for (send, is_created) in sends.into_iter().zip([false, true, true]) {
        let mut w = World::unaudited();
        w.send_all(many(110, T + HOUR, "a"));
        w.operate(Action::Cancel, Selection::All);
        send(&mut w);
        w.steer(Command::Destroy);
        assert_eq!((w.is_sweeping(), w.lifecycle().vacant), (true, !is_created));
    }
}

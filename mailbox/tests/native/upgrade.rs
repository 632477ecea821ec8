//! From format 1 to format 2, statement by statement. `tests/format` has the same with real actors.

use super::{disk::count_steps, world::*};

const PEER: &str = "PEER/name:peer to ARCHIVE:name:archive";

/// The parcel that the database has accepted last.
fn repeat_from_peer() -> Shipment {
    one_parcel(PEER, 0xE8D7_FFB3_C522_FF75, 1, op("repeat", 0))
}

/// Does all the work that is left, and notes what has committed. After an error it can be called again.
fn finish_work(w: &mut World, finished: &mut Vec<Name>) -> Result<()> {
    w.try_steer(Command::Resume)?;
    w.try_receive(repeat_from_peer())?;
    w.try_send([with_id("large", sized(2_000, op("large", 0)))])?;
    w.try_steer(Command::Act(Action::Redrive, Selection::All))?;
    // The second wake retries what was cut off.
    for _ in 0..2 {
        w.go_to(w.now + HOUR);
        while let Some(begun) = w.in_wake(World::try_begin)? {
            w.try_end(&begun, reply_of(1_000))?;
            finished.push(begun.name);
        }
    }
    Ok(())
}

#[test]
fn m1_a_storage_error_at_any_statement_of_the_upgrade_or_after_it_loses_and_repeats_nothing() {
    let mut expected =
        ["Novel", "Remind:alarm", "Remind:own alarm", "Work:dead", "Work:own operation"].map(name).to_vec();
    expected.extend(["Work:retried", "Work:running", "Work:waiting", "large"].map(name));
    for statement in 1.. {
        for reopens in [false, true] {
            let (mut w, mut finished) = (World::of_format_1(0), Vec::new());
            w.audits = false;
            w.disk.fail_in(statement);
            let result = finish_work(&mut w, &mut finished);
            w.disk.failing_call.set(None);
            w.audit();
            if result.is_ok() {
                return assert!(statement > 100, "only {statement} statements");
            }
            assert_refused(result, ErrorKind::Storage, "disk failure");
            if reopens {
                w.reopen();
            }
            finish_work(&mut w, &mut finished).unwrap();
            w.audit();
            finished.sort();
            assert_eq!(finished, expected, "statement {statement}");
            assert_eq!(w.outcome("waiting"), Some(Outcome::Completed(vec![7; 1_000])));
            assert_eq!((w.counts().series, w.counts().outgoing, w.counts().pending), (2, 2, 2));
        }
    }
}

#[test]
fn f6_an_upgrade_that_fails_leaves_format_1_as_it_was() {
    let mut w = World::of_format_1(0);
    let seen = |w: &World| (w.disk.dump(), w.disk.sql("SELECT * FROM sqlite_master"), w.standing("completed"));
    let before = seen(&w);
    for statement in 1.. {
        w.disk.fail_in(statement);
        let result = transact(&mut w.scheduler, |scheduler| scheduler.store().standing("completed"));
        w.disk.failing_call.set(None);
        if result.is_ok() {
            return assert!(statement > 4 && w.disk.format() == 2);
        }
        assert_eq!(seen(&w), before, "statement {statement}");
    }
}

#[test]
fn an_id_that_was_read_before_the_upgrade_expires_after_it() {
    let mut w = World::of_format_1(0);
    assert!(matches!(w.standing("waiting"), Ok(Some(Standing::Pending { .. }))));
    w.operate(Action::Cancel, Selection::All);
    assert_eq!(w.go_to(w.now + 7 * DAY).standing("waiting"), Ok(None));
}

#[test]
fn c1_the_upgrade_reads_and_writes_the_same_few_rows_however_many_are_stored() {
    let [small, large] = [10, 10_000].map(|more| {
        let mut w = World::of_format_1(more);
        w.audits = false;
        let (disk, read, written) = (w.disk.clone(), w.disk.native.rows_returned(), w.disk.rows_written());
        let steps = count_steps(|| {
            w.reopen();
            w.steer(Command::Resume);
        });
        let cost = (steps, disk.native.rows_returned() - read, disk.rows_written() - written);
        assert_eq!(disk.format(), 2);
        w.audit();
        cost
    });
    assert_eq!(small, large);
    assert!(matches!(large, (1.., ..=10, 1)), "{large:?}");
}

#[test]
fn m6_reading_upgrades_nothing() {
    let w = World::of_format_1(0);
    let before = w.disk.dump();
    assert!(w.state().unwrap().is_some() && w.outcome("completed").is_some() && w.alarm_time().is_some());
    assert!(!w.listed(&Lane::ALL).is_empty() && !w.upcoming(5).unwrap().is_empty());
    assert_eq!(w.scheduler.screen_shipment(repeat_from_peer(), repeated()).unwrap().0.accepted, 1);
    assert_eq!(w.disk.dump(), before);
}

#[test]
fn the_results_of_format_1_expire_on_time_and_its_senders_30_days_after_the_upgrade() {
    let mut w = World::of_format_1(10);
    let (upgraded, ids) = (w.now, w.disk.ids());
    let mut left_after = |days: Millis| {
        w.go_to(upgraded + days * DAY).send_all((0..10).map(|n| op("a", n)));
        (w.disk.ids(), w.disk.senders())
    };
    // Four results have ended, besides the ten more.
    assert_eq!(
        [0, 6, 7, 30, 31].map(&mut left_after),
        [(ids, 11), (ids, 11), (ids - 14, 11), (ids - 14, 11), (ids - 14, 0)]
    );
}

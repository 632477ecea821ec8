//! Transactions, the state, migrations and the stored format.

use super::world::*;

#[test]
fn m6_reading_an_actor_that_does_not_exist_stores_nothing() {
    let w = World::vacant(Supervision::default());
    assert_eq!((w.state(), w.standing("x"), w.upcoming(5)), (Ok(None), Ok(None), Ok(vec![])));
    assert_eq!(w.screen(&[with_id("x", op("a", 1))]).unwrap().len(), 1);
    assert_eq!((w.listed(&Lane::ALL), w.has_tables()), (vec![], false));
}

#[test]
fn m2_a_storage_error_at_any_statement_undoes_the_whole_commit() {
    let everything = |mailbox: &mut Mailbox| {
        take_in(mailbox, &[with_id("y", alarm("a", 2)), op("b", 3)])?;
        mailbox.set_state(2, vec![2]);
        [every(5, alarm("c", 4)), send_to("B:b", op("d", 5)), Effect::Cancel(name("b")), Effect::Destroy]
            .into_iter()
            .try_for_each(|effect| mailbox.apply(effect))
    };
    let mut existing = World::new();
    existing.send(with_id("x", alarm("a", 1)));
    existing.change(|mailbox| mailbox.set_state(1, vec![1]));
    for mut w in [existing, World::vacant(Supervision::default())] {
        let seen = |w: &World| (w.dump(), w.counts(), w.state(), w.life().clone(), w.standing("x"), w.alarm_time());
        let before = seen(&w);
        for call in 1.. {
            w.disk.failing_call.set(Some(w.disk.calls.get() + call));
            let result = transact(&mut *w, everything);
            w.disk.failing_call.set(None);
            if result.is_ok() {
                assert!(call > 20, "only {call} statements");
                break;
            }
            assert_refused(result, ErrorKind::Storage, "disk failure");
            assert_eq!((&seen(&w), w.take_notices()), (&before, vec![]), "statement {call}");
        }
        assert_eq!(w.numbers(&Lane::ALL), [2, 5]);
    }
}

#[test]
fn m2_an_inner_transaction_fails_alone_and_the_state_is_written_once() {
    let mut w = World::new();
    let written = w.rows_written();
    w.commit(|mailbox| {
        for version in 1..=3 {
            let result = transact(mailbox, |mailbox| {
                mailbox.set_state(version, vec![version as u8]);
                if version == 3 { Err(Error::invalid("no")) } else { Ok(()) }
            });
            assert_eq!(result.is_ok(), version < 3);
        }
        assert_eq!(mailbox.state(), Ok(Some((2, vec![2]))));
        Ok(())
    });
    w.reopen();
    assert_eq!((w.state(), w.rows_written() - written), (Ok(Some((2, vec![2]))), 1));
}

#[test]
fn the_state_survives_commits_that_leave_it_alone() {
    let mut w = World::new();
    for byte in 1..=2 {
        w.change(|mailbox| mailbox.set_state(7, vec![byte]));
        w.reopen();
        assert_eq!(w.state(), Ok(Some((7, vec![byte]))));
    }
    w.send(op("a", 1));
    w.reopen();
    assert_eq!(w.state(), Ok(Some((7, vec![2]))));
    w.change(Mailbox::clear_state);
    assert_eq!((w.state(), w.count("_actor_head WHERE length(state) > 0")), (Ok(None), 0));
}

#[test]
fn the_largest_state_fits_beside_a_large_header() {
    let mut w = World::new();
    w.change(|mailbox| mailbox.set_state(1, vec![0; 100_000]));
    assert_eq!(w.count("_actor_head WHERE slot = 0 AND header IS NOT NULL"), 1);
    w.change(|mailbox| {
        mailbox.set_address(&"x".repeat(150_000));
        mailbox.set_state(2, vec![0; codec::MAX_VALUE]);
    });
    w.reopen();
    let (version, bytes) = w.state().unwrap().unwrap();
    assert_eq!((w.address().len(), version, bytes.len()), (150_000, 2, codec::MAX_VALUE));
}

#[test]
fn migrations_run_once_and_a_failure_names_the_one_at_fault() {
    let migrations = ["CREATE TABLE a (x); INSERT INTO a VALUES (1)", "INSERT INTO a VALUES (2)", "NONSENSE"];
    let mut w = World::new();
    assert!(!w.lacks(&[]) && w.lacks(&migrations[..1]));
    w.commit(|mailbox| mailbox.migrate(&migrations[..1]));
    assert_refused(w.try_commit(|mailbox| mailbox.migrate(&migrations)), ErrorKind::Storage, "MIGRATIONS[2] failed");
    assert_eq!(w.count("a"), 1);
    w.commit(|mailbox| mailbox.migrate(&migrations[..2]));
    w.reopen();
    w.commit(|mailbox| mailbox.migrate(&migrations[..1]));
    assert_eq!((w.count("a"), w.lacks(&migrations[..1]), w.lacks(&migrations[..2])), (2, false, false));
}

#[test]
fn f6_a_newer_format_is_refused_and_left_untouched() {
    let mut w = World::new();
    w.send(op("a", 1));
    w.sql(&format!("UPDATE _actor_head SET format = {}", FORMAT + 1));
    let before = w.dump();
    assert_refused(w.try_reopen(), ErrorKind::Unreadable, &format!("stored in format {}", FORMAT + 1));
    assert_eq!(w.dump(), before);
}

#[test]
fn native_sql_binds_numbers_as_doubles_and_has_the_platforms_limits() {
    let sql = NativeSql::in_memory().unwrap();
    let values = [Value::Null, Value::Number(1.5), Value::Text("é".into()), Value::Blob(vec![1])];
    let params: Vec<Param> = values.iter().map(Param::from).collect();
    assert_eq!(sql.run("SELECT ?, ?, ?, ?", &params), Ok(vec![values.to_vec()]));
    let table = sql.run_text("SELECT 1 UNION SELECT 2; SELECT typeof(?) AS kind", &[7.into()]);
    assert_eq!(table, Ok(Table { columns: vec!["kind".into()], rows: vec![vec![Value::Text("real".into())]] }));
    assert_eq!(sql.rows_returned(), 4);
    assert_refused(sql.run("SELECT zeroblob(2000001)", &[]), ErrorKind::Storage, "too big");
    assert_refused(sql.run("SELECT ?101", &[]), ErrorKind::Storage, "?100");
}

//! Work per message does not grow with the backlog.

use super::{disk::count_steps, world::*};

/// An actor with `size` each of finished, dead, future, blocked and outgoing messages.
fn with_backlog(size: u32) -> World {
    let mut w = World::counting(Supervision::default().retention(ms(10)));
    w.audits = false;
    w.send_all((0..size).map(|n| with_id(&format!("old {n}"), op("done", n))));
    w.wake_at(T);
    w.send_all((0..size).map(|n| op("work", n)));
    (0..size).for_each(|_| w.fail_next(permanent()));
    w.send_all((0..size).flat_map(|n| [op("blocked", n), at(T + HOUR, alarm(&format!("future:{n}"), n))]));
    w.fail_next(Fault::Postponed(10));
    w.send_all((0..size).map(|n| at(T + HOUR, op("work", n))));
    w.apply((0..size).map(|n| send_to("B:b", op("out", n))));
    w
}

/// Takes a few messages down every path that does not depend on the number of rows by its nature.
fn traffic(w: &mut World) {
    w.go_to(T + 10).reopen();
    assert_eq!(w.start().name, name("blocked"));
    w.send_all([with_id("x", op("work", 1)), op("work", 2), op("blocked", 3), alarm("future:1", 4)]);
    w.apply([every(5, alarm("series", 5)), send_to("B:b", op("out", 6))]);
    w.fail_next(permanent());
    w.fail_next(Fault::Postponed(1));
    let next = w.go_to(T + 20).start();
    w.finish(&next);
    assert_eq!(w.wake_at(T + 20), [4, 5]);
    w.effect(Effect::Cancel(name("series")));
    let (call, _) = w.ship().unwrap();
    drop(w.end_run(call, Ending::Received(Reception { accepted: 1, refusal: None })).unwrap());
    let parcels = vec![Parcel { seq: 0, message: op("in", 7), key: None, post: None, frees_room: false }];
    for sender in 0..5 {
        w.receive(&Shipment {
            sender: format!("A/{sender}"),
            incarnation: 0,
            parcels: parcels.clone(),
            attended: None,
        });
    }
    w.send_all([sized(800, alarm("large", 0)), alarm("large", 8)]);
    let culprit = w.next().unwrap();
    w.trap(culprit.suspect);
    let (_, after) = w.list(&Lane::ALL, None, 3).unwrap();
    assert_eq!(w.list(&Lane::ALL, after.as_ref(), 3).unwrap().0.len() + w.upcoming(3).unwrap().len(), 6);
    assert!(w.standing("x").unwrap().is_some() && w.alarm_time().is_some());
}

#[test]
fn c1_scenario_6_sqlite_takes_as_many_steps_beside_a_large_backlog_as_beside_a_small_one() {
    // Both fill a shipment.
    let [small, large] = [110, 310].map(|size| {
        let mut w = with_backlog(size);
        let taken = count_steps(|| traffic(&mut w));
        assert!(w.disk.ids() < size as usize, "nothing expired");
        taken
    });
    assert_eq!(small, large);
}

#[test]
fn c1_no_statement_scans_or_sorts_a_table_that_grows() {
    let mut w = with_backlog(30);
    traffic(&mut w);
    let plans = w.disk.plans();
    assert!(plans.len() >= 15, "{plans:#?}");
    for (statement, steps) in plans {
        for step in steps {
            // Expiry adds up the few rows that its inner query has found.
            let scans = step.contains("SCAN") && !step.starts_with("SCAN (subquery");
            assert!(!scans && !step.contains("TEMP B-TREE"), "{statement}: {step}");
        }
    }
}

#[test]
fn c1_waking_a_healthy_actor_reads_a_handful_of_rows_and_writes_none() {
    let mut w = with_backlog(30);
    let (read, written) = (w.disk.native.rows_returned(), w.disk.rows_written());
    w.go_to(T + 5).reopen();
    assert_eq!((w.wake_at(T + 5), w.deadline()), (vec![], due(T + 1, Why::NextWake)));
    assert_eq!(w.disk.rows_written(), written);
    assert!(w.disk.native.rows_returned() - read <= 15);
}

#[test]
fn a_hundred_operations_that_run_unstored_write_one_row_and_read_none() {
    let mut w = World::unaudited();
    let (calls, written) = (w.disk.calls.get(), w.disk.rows_written());
    let handler = |begun: &Begun| Some(new_state(begun.payload.to_vec()));
    let call = w.try_call((0..100).map(|n| op("a", n)), History::default(), handler).unwrap();
    assert_eq!(call.begun.len(), 100);
    assert_eq!(w.alarm_time(), None);
    assert_eq!((w.disk.rows_written() - written, w.disk.calls.get() - calls), (1, 2), "one transaction and one update");
}

#[test]
fn a_cancel_writes_no_row_twice() {
    let mut w = World::new();
    // Eight are in the header.
    w.send_all((0..18).map(|n| op("a", n)));
    let written = w.disk.rows_written();
    w.effect(Effect::Cancel(name("a")));
    assert_eq!(w.disk.rows_written() - written, 11);
}

#[test]
fn a_plain_record_spends_no_bytes_on_what_it_does_not_use() {
    let mut w = World::new();
    w.send(op("a", 1));
    assert!(matches!(&w.disk.records()[..], [record] if record.len() <= 80));
}

#[test]
fn c1_a_page_reads_its_rows_their_payloads_and_one_more() {
    let mut w = World::new();
    // They are too large for the header.
    let long = |under: &str| under.repeat(600);
    w.send_all((0..20).map(|n| op(&long("a"), n)).chain([alarm(&long("b"), 0), alarm(&long("c"), 0)]));
    let read = w.disk.native.rows_returned();
    assert_eq!(w.list(&Lane::ALL, None, 5).unwrap().0.len(), 5);
    assert_eq!(w.disk.native.rows_returned() - read, 11);
}

#[test]
fn c1_a_message_costs_the_same_few_rows_beside_a_thousand_that_run_as_beside_a_hundred() {
    let [hundred, thousand] = [100, 1_000].map(|slots| {
        let mut w = World::counting(Supervision::default().concurrency(slots as usize));
        w.audits = false;
        w.send_all((0..slots + 50).map(|n| op(&format!("a:{n:04}"), n)));
        let running = Vec::from_iter((0..slots).map(|_| w.start()));
        let disk = w.disk.clone();
        // Those whose claims are in the header stay, since each search reads past them.
        let costs = running[30..60].iter().map(|begun| {
            let (read, written) = (disk.native.rows_returned(), disk.rows_written());
            let steps = count_steps(|| {
                w.finish(begun);
                assert!(w.try_begin().unwrap().is_some() && w.peek().is_none() && w.alarm_time().is_some());
            });
            (disk.native.rows_returned() - read, disk.rows_written() - written, steps)
        });
        costs.max().unwrap()
    });
    assert!(thousand.0 <= 50, "{} rows read", thousand.0);
    assert_eq!(hundred, thousand);
}

#[test]
fn ten_thousand_payloads_take_little_more_disk_than_their_bytes() {
    // Rows are fullest at 700 bytes, and two blobs stop sharing a page at about 2,040.
    for size in [500, 699, 700, 701, 1_000, 1_360, 2_030, 2_050, 2_100, 4_070, 5_000] {
        let mut w = World::with(Supervision::default().capacity(10_000, u64::MAX));
        w.audits = false;
        w.send_all((0..10_000).map(|n| sized(size, op(&format!("a:{}", n % 100), 0))));
        let ratio = w.disk.size() as f64 / w.counts().bytes as f64;
        assert!(ratio <= if size == 1_000 { 1.6 } else { 2.2 }, "{ratio:.2} times the bytes at {size}");
    }
}

#[test]
fn f4_only_the_first_100_overdue_messages_of_each_track_start_durably_after_a_boot() {
    for (starts_per_event, durable) in [(1, 100), (100, 100), (120, 120)] {
        let mut w = World::with(Supervision::default().starts_per_event(starts_per_event));
        w.audits = false;
        w.send_all((0..130).flat_map(|n| [op(&format!("a:{n}"), n), alarm(&format!("b:{n}"), n)]));
        w.go_to(T + HOUR).reopen();
        let starts = Vec::from_iter((0..260).map(|_| {
            let begun = w.start();
            w.finish(&begun);
            begun
        }));
        for under in ["a", "b"] {
            let starts = starts.iter().filter(|begun| begun.name.name == under);
            let upfront = starts.filter(|begun| begun.durability == Durability::Upfront).map(Begun::number);
            assert_eq!(Vec::from_iter(upfront), Vec::from_iter(0..durable));
        }
    }
}

#[test]
fn a_long_name_id_or_error_does_not_give_a_payload_a_page_of_its_own() {
    for (size, key, id, error) in [(700, 150, 150, 0), (700, 1, 1, 200), (500, 100, 1, 300)] {
        let mut w = World::unaudited();
        let message = |n: u32| with_id(&format!("{n:0id$}"), sized(size, op(&format!("a:{n:0key$}"), 0)));
        w.send_all((0..500).map(message));
        for _ in 0..if error > 0 { 500 } else { 0 } {
            w.fail_next(Fault::Error { text: "e".repeat(error), permanent: true, retry_after: 0 });
        }
        w.audit();
        let each = w.disk.size() / 500;
        assert!(each < 3_000, "{each} bytes for each of {size}");
        w.operate(if error > 0 { Action::Purge } else { Action::Cancel }, Selection::All);
        w.sweep_to_the_end();
        w.audit();
    }
}

#[test]
fn c1_a_message_reads_few_rows_beside_hundreds_that_run_while_slots_are_free() {
    let mut w = World::with(Supervision::default().concurrency(1_000));
    w.audits = false;
    w.send_all((0..500).map(|n| op(&format!("a:{n}"), n)));
    w.send_all((0..100).map(|n| at(T + HOUR, alarm(&format!("later:{n}"), n))));
    (0..500).for_each(|_| drop(w.start()));
    let read = w.disk.native.rows_returned();
    let begun = w.call(op("b", 0)).unwrap();
    assert!(w.peek().is_none() && w.alarm_time().is_some());
    w.finish(&begun);
    assert!(w.peek().is_none() && w.alarm_time().is_some());
    let read = w.disk.native.rows_returned() - read;
    assert!(read <= 50, "{read} rows read");
}

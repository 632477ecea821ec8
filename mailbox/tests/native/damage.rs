//! Damaged bytes and rows give a typed error, never a panic.

use fastrand::Rng;

use super::{
    codec::nested,
    disk::{self, Column},
    world::*,
};

/// Truncates or replaces `bytes`, or changes one of them. A small number often becomes a huge one of a valid shape.
fn mangle(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let at = random.usize(..bytes.len().max(1));
    let splice = |at: usize, middle: &[u8]| [&bytes[..at], middle, bytes.get(at + 1..).unwrap_or_default()].concat();
    let small = random.choice(Vec::from_iter((0..bytes.len()).filter(|at| bytes[*at] < 0x20))).unwrap_or(at);
    match random.u8(..9) {
        0 => bytes[..at].to_vec(),
        1 => (0..random.usize(..40)).map(|_| random.u8(..)).collect(),
        2 => splice(at, &[random.u8(..)]),
        3 => splice(small, &nested(&[0x91], *random.choice(&[100, 20_000]).unwrap())),
        4 => splice(at, &[*random.choice(&[0xc6, 0xdb, 0xdd, 0xdf]).unwrap(), 0xff, 0xff, 0xff, 0xff]),
        5 => splice(small, &codec::pack(&u32::MAX)),
        6 => splice(small, &[0]),
        _ => splice(small, &codec::pack(&u64::MAX)),
    }
}

fn shipment() -> Shipment {
    let parcels = vec![Parcel {
        seq: 1,
        message: with_id("x", at(5, alarm("in:k", 1))),
        key: Some(7),
        post: None,
        frees_room: false,
    }];
    Shipment { sender: "A/a".into(), incarnation: 1, parcels, attended: None }
}

/// An actor with a row of every sort.
fn populated() -> World {
    let rules = Supervision::default().concurrency(100);
    let mut w = World::of(Deploy { rules, policy: Some(policy().max_attempts(2)), ..Deploy::default() });
    w.audits = false;
    w.set_state(vec![1]);
    w.send(with_id("done", op("a", 1)));
    w.wake_at(T);
    w.send_all([with_id("dead", op("a", 2)), with_id("retry", op("b", 3)), op("b", 4), op("c", 5), alarm("d", 6)]);
    w.fail_next(permanent());
    w.fail_next(transient());
    w.park_next();
    w.apply([every(5, alarm("e", 7)), send_to("B:b", op("f", 8))]);
    w.receive(&shipment());
    (0..4).for_each(|n| drop(w.receive(&Shipment { sender: format!("B/{n}"), ..shipment() })));
    w.try_call([with_id("large", op("g", 9))], History::default(), |_| Some(reply_of(800))).unwrap();
    w.send(sized(800, op("h", 0)));
    w.give_up(Directive::Restart);
    w.go_to(T + 1_000).start();
    w.try_call((0..24).map(|n| op(&format!("runs:{n}"), n)), History::default(), |_| None).unwrap();
    assert!(w.disk.residents() > 0 && !w.disk.spilled().contains(&0));
    w
}

/// Uses everything that reads a stored row, and returns the errors.
fn exercise(w: &mut World) -> Vec<Error> {
    if let Err(error) = w.try_reopen() {
        return vec![error];
    }
    let steps: [fn(&mut World) -> Result<()>; 11] = [
        |w| w.state().and(w.scheduler.next_wake()).map(drop),
        |w| w.list(&Lane::ALL, None, 20).and(w.upcoming(5)).map(drop),
        |w| w.try_send([with_id("done", op("a", 1)), alarm("d", 1), op("b", 1), op("new", 1)]).map(drop),
        |w| w.try_receive(shipment()).map(drop),
        |w| answer_shipment(w, Reception { accepted: 0, refusal: Some(Error::storage("no")) }),
        |w| (0..5).try_for_each(|_| w.in_wake(World::try_begin).map(drop)),
        |w| ["done", "dead", "retry", "large"].into_iter().try_for_each(|id| w.standing(id).map(drop)),
        |w| {
            w.tasks().iter().try_for_each(|task| w.try_end(task, Ending::Failed(permanent())))?;
            // Their `failed` hooks come first.
            w.try_begin().map(drop)
        },
        |w| {
            [Action::Redrive, Action::RunNow]
                .into_iter()
                .try_for_each(|action| w.try_steer(Command::Act(action, Selection::All)).map(drop))
        },
        |w| w.try_steer(Command::Reset).map(drop),
        |w| w.in_wake(World::try_begin).map(drop),
    ];
    steps.into_iter().filter_map(|step| step(w).err()).collect()
}

fn answer_shipment(w: &mut World, reception: Reception) -> Result<()> {
    w.try_ship()?.map_or(Ok(()), |(call, _)| w.end_run(call, Ending::Received(reception)).map(drop))
}

/// Damages one cell, uses the actor, and rolls all of it back.
fn try_damage(w: &mut World, column: Column, row: usize, value: &Value) -> Vec<Error> {
    w.disk.snapshot();
    w.disk.plant(column, row, value);
    let errors = exercise(w);
    w.disk.restore();
    errors
}

#[test]
fn mangled_bytes_in_any_stored_value_never_panic() {
    let (mut w, mut random, mut refused) = (populated(), Rng::with_seed(2), 0);
    let columns = [(disk::HEADER, 100), (disk::RECORD, 50), (disk::RECEIPT, 15)];
    for (column, rounds) in columns.into_iter().chain([disk::MARKS, disk::BLOB, disk::CLAIM].map(|column| (column, 10)))
    {
        let rows = w.disk.blobs(column);
        for _ in 0..rounds {
            let row = random.usize(..rows.len());
            let errors = try_damage(&mut w, column, row, &Value::Blob(mangle(&rows[row], &mut random)));
            refused += errors.iter().filter(|error| error.kind == ErrorKind::Unreadable).count();
        }
    }
    assert!(refused > 20, "only {refused} were noticed");
    assert_eq!(exercise(&mut w), []);
}

#[test]
fn a_value_of_any_type_in_any_column_never_panics() {
    let (mut w, mut random, mut refused) = (populated(), Rng::with_seed(3), 0);
    let values = [Value::Null, Value::Number(-1.5), Value::Number(1e300), Value::Text("x".into()), Value::Blob(vec![])];
    for column in disk::all_columns() {
        let rows = w.disk.values(column).len();
        for value in &values {
            refused += try_damage(&mut w, column, random.usize(..rows), value).len();
        }
    }
    assert!(refused > 20, "only {refused} were noticed");
}

#[test]
fn mangled_bytes_from_a_caller_never_panic() {
    let mut random = Rng::with_seed(4);
    let mut w = populated();
    let failure = w.listed(&[Lane::Dead]).remove(0).record.failure.unwrap();
    let samples = [
        codec::pack(&shipment()),
        codec::pack(&Reception { accepted: 1, refusal: Some(Error::invalid("no")) }),
        codec::pack(&Selection::Places(w.listed(&Lane::ALL).into_iter().map(|item| item.place).collect())),
        codec::pack(&Failure { next: Next::GiveUp(Directive::SuspendFor(ms(5))), ..failure }),
    ];
    let mut decoded = 0;
    for round in 0..400 {
        let bytes = mangle(&samples[round % 4], &mut random);
        assert_eq!(codec::digest("K", &bytes) == codec::digest("K", &samples[round % 4]), bytes == samples[round % 4]);
        w.disk.snapshot();
        w.reopen();
        let result = match round % 4 {
            0 => codec::unpack("call", &bytes).and_then(|shipment| w.try_receive(shipment).map(drop)),
            1 => codec::unpack("answer", &bytes).and_then(|reception| answer_shipment(&mut w, reception)),
            2 => codec::unpack("call", &bytes)
                .and_then(|selection| w.try_steer(Command::Act(Action::RunNow, selection)).map(drop)),
            _ => codec::unpack("failure", &bytes).map(|failure: Failure| {
                if let Next::GiveUp(directive) = failure.next {
                    w.deploy.directives = vec![directive];
                    w.reopen();
                    w.give_up(directive);
                }
            }),
        };
        w.disk.restore();
        match result {
            Ok(()) => decoded += 1,
            Err(error) => assert_eq!(error.kind, ErrorKind::Unreadable, "{error}"),
        }
    }
    assert!((20..380).contains(&decoded), "{decoded} of 400 decoded");
}

#[test]
fn a_header_whose_counts_could_overflow_is_refused() {
    let mut w = World::new();
    for header in disk::overflowing_headers() {
        w.disk.plant_header(&header);
        assert_refused(w.try_reopen(), ErrorKind::Unreadable, "damaged");
    }
    w.disk.remove_headers();
    assert_refused(w.try_reopen(), ErrorKind::Unreadable, "missing or damaged");
}

#[test]
fn a_count_of_attempts_at_its_maximum_stays_there() {
    let mut w = World::new();
    let key = w.send(with_id("x", op("a", 1)));
    let mut record = w.stored(key).record;
    record.tally.attempts = u32::MAX;
    w.plant_record(1, &codec::pack(&record));
    assert_eq!(w.start().attempt, u32::MAX);
    assert!(matches!(w.standing("x"), Ok(Some(Standing::Pending { attempts: u32::MAX, .. }))));
}

/// A name whose messages are kept in the header, and one that is too long for that.
fn names_in_each_place() -> [String; 2] {
    ["a".into(), "a".repeat(600)]
}

fn count_records(w: &World, bytes: &[u8]) -> usize {
    w.disk.records().iter().filter(|record| *record == bytes).count()
}

fn parked_as_damaged(under: &str) -> Notice {
    Notice::Parked { name: name(under), reason: "its stored record is damaged".into() }
}

#[test]
fn f6_a_record_that_cannot_be_read_is_never_overwritten_and_holds_up_only_its_name() {
    for under in names_in_each_place() {
        let mut w = World::new();
        w.send(op("dead", 0));
        w.fail_next(permanent());
        w.send_all([op(&under, 1), op(&under, 2), op("b", 3)]);
        (0..2).for_each(|number| w.plant_record(number, &[0xc1]));
        assert_eq!((w.next().unwrap().number(), w.take_notices()), (3, vec![parked_as_damaged(&under)]));
        assert_eq!(w.operate(Action::RunNow, Selection::All) + w.operate(Action::Redrive, Selection::All), 0);
        assert_eq!((w.wake_at(T + 1), count_records(&w, &[0xc1])), (vec![3], 2));
    }
}

#[test]
fn f6_a_record_that_lacks_what_its_lane_needs_is_damaged_and_is_neither_shipped_nor_written_back() {
    let mut w = World::new();
    let pending = w.send(with_id("x", op("a", 1)));
    w.apply((2..5).map(|n| send_to("B:b", op("c", n))));
    for record in [vec![0xc1], vec![0x80], codec::pack(&w.stored(pending).record)] {
        w.plant_record(3, &record);
        assert_eq!(w.go_to(T + 1).ship().unwrap().1.shipment.parcels.len(), 1);
        assert!(w.listed(&[Lane::Outbox]).iter().map(|item| item.unreadable).eq([false, true, false]));
    }
    w.start();
    w.plant_record(1, &[0x80]);
    assert_eq!((w.next(), w.take_notices()), (None, vec![parked_as_damaged("a")]));
    assert_refused(w.standing("x"), ErrorKind::Unreadable, "damaged");
    assert_eq!(count_records(&w, &[0x80]), 1);
}

#[test]
fn f6_a_damaged_header_is_not_passed_over_for_the_older_one() {
    for damage in [Value::Text("text".into()), Value::Blob(vec![0x80]), Value::Null] {
        let mut w = World::new();
        w.set_state(vec![1]);
        w.send(op("a", 1));
        w.disk.plant_header(&damage);
        assert_refused(w.try_reopen(), ErrorKind::Unreadable, "");
    }
}

#[test]
fn a_cancelled_damaged_message_frees_its_id() {
    for under in names_in_each_place() {
        let mut w = World::new();
        w.send(with_id("x", op(&under, 1)));
        w.plant_record(1, &[0xc1]);
        w.operate(Action::Cancel, Selection::All);
        assert_eq!(w.go_to(T + 10_000 * HOUR).standing("x"), Ok(None));
        assert_eq!(w.send_all([with_id("x", op("a", 2))]), 1);
    }
}

#[test]
fn s5_a_destroy_forgets_the_id_of_a_damaged_dead_letter() {
    let mut w = World::new();
    w.send(with_id("x", op("a", 1)));
    w.bury_all();
    w.send(at(T + HOUR, op("b", 2)));
    w.plant_record(1, &[0xc1]);
    w.effect(Effect::Destroy);
    assert_eq!(w.send_all([with_id("x", op("a", 1))]), 1);
}

#[test]
fn a_senders_time_at_its_maximum_does_not_overflow() {
    let mut w = populated();
    w.disk.plant(disk::SEEN, 0, &Value::Number(1e300));
    assert_eq!(exercise(&mut w), []);
}

#[test]
fn a_damaged_size_of_a_payload_does_not_overflow() {
    let mut w = World::unaudited();
    w.send_all([sized(800, op("a", 1)), sized(800, op("b", 2))]);
    w.apply((3..5).map(|n| send_to("B:b", sized(800, op("c", n)))));
    for row in [1, 3] {
        w.disk.plant(disk::PAYLOAD, row, &Value::Number(1e300));
    }
    assert_eq!(w.list(&Lane::PENDING, None, 5).unwrap().0.len(), 2);
    assert_eq!(w.go_to(T + 1).ship().unwrap().1.shipment.parcels.len(), 2);
}

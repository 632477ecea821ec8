//! Whether a message or its claim is kept in the header or a table, and its payload in its row or among the blobs.

use super::{disk::PAYLOAD, world::*};

/// The numbers of the messages in the table. A group's row has none.
fn numbers_in_table(w: &World) -> Vec<Option<u32>> {
    w.disk.blobs(PAYLOAD).iter().map(|payload| codec::decode("number", payload).ok()).collect()
}

/// Operations that are due, each under a name of its own.
fn fronts(numbers: std::ops::Range<u32>) -> impl Iterator<Item = NewMessage> {
    numbers.map(|n| op(&format!("front:{n}"), n))
}

/// An operation whose name and record have `rest` bytes together.
fn measuring(payload: usize, rest: usize) -> NewMessage {
    let mut w = World::new();
    w.send(op("a", 0));
    let key = "k".repeat(rest - w.disk.records()[0].len() - "name".len());
    sized(payload, op(&format!("name:{key}"), 0))
}

/// One call with so many operations. The last ends as given on its first poll, and the others go on running.
fn running(count: u32, mut last: Option<Ending>) -> World {
    let mut w = World::with(Supervision::default().concurrency(100));
    let call = (1..=count).map(|n| op(&format!("a:{n}"), n));
    w.try_call(call, History::default(), |begun| last.take_if(|_| begun.number() == count)).unwrap();
    w
}

fn spilled(w: &World) -> usize {
    w.disk.spilled()[2]
}

#[test]
fn the_header_takes_a_payload_of_700_bytes_and_a_name_and_record_of_500() {
    for (payload, rest, residents) in [(5, 100, 1), (700, 500, 1), (701, 100, 0), (5, 501, 0)] {
        let mut w = World::new();
        w.send(measuring(payload, rest));
        assert_eq!((w.disk.residents(), w.disk.spilled()[0]), (residents, 1 - residents), "{payload} and {rest}");
    }
}

#[test]
fn a_dead_letter_leaves_the_header() {
    let mut w = World::new();
    w.send(op("a", 1));
    w.bury_all();
    assert_eq!((w.disk.residents(), numbers_in_table(&w)), (0, vec![Some(1)]));
}

#[test]
fn past_eight_the_message_that_will_wait_longest_leaves_the_header() {
    let mut w = World::new();
    // One that runs straight from its call has no turn, but is the next to go.
    w.call(op("running", 0)).unwrap();
    w.send(op("parked", 1));
    w.park_next();
    w.send_all([op("running", 2), at(T + HOUR, op("soon", 3)), at(T + 2 * HOUR, op("late", 4))]);
    w.send_all(fronts(10..13));
    assert_eq!((w.disk.residents(), numbers_in_table(&w)), (8, vec![]));
    for (n, spilled) in [(13, &[2][..]), (14, &[1, 2]), (15, &[1, 2, 4]), (16, &[1, 2, 3, 4]), (17, &[1, 2, 3, 4, 17])]
    {
        w.send_all(fronts(n..n + 1));
        assert_eq!(numbers_in_table(&w), Vec::from_iter(spilled.iter().copied().map(Some)));
    }
}

#[test]
fn a_groups_row_stays_in_the_header_while_it_has_work_and_goes_first_once_it_is_idle() {
    let mut w = World::unaudited();
    w.steer(control("Kind", Some(""), Control::Pause));
    w.send_all(fronts(0..8));
    assert_eq!(numbers_in_table(&w), [Some(7)]);

    let mut w = World::unaudited();
    w.send(op("a", 0));
    // The hold keeps the group's row after its only message has gone.
    w.fail_next(Fault::Throttled(HOUR));
    w.sweep_to_the_end();
    w.operate(Action::Cancel, Selection::All);
    w.send_all(fronts(0..8).map(|message| at(T + 2 * HOUR, of_kind("Other", message))));
    assert_eq!(numbers_in_table(&w), [None]);
}

#[test]
fn a_payload_is_a_blob_past_700_bytes_or_past_200_if_its_row_would_exceed_960() {
    let cases = [(700, 100, 0), (701, 100, 1), (300, 660, 0), (300, 661, 1), (200, 900, 0), (201, 900, 1)];
    for (payload, rest, blobs) in cases {
        let mut w = World::new();
        w.send_all(fronts(0..8));
        let message = measuring(payload, rest);
        let key = w.send(message.clone());
        assert_eq!(w.disk.spilled()[..2], [1, blobs], "{payload} and {rest}");
        assert_eq!(w.stored(key).payload, message.payload);
    }
}

#[test]
fn deleting_a_payload_of_up_to_200_bytes_takes_no_look_among_the_blobs() {
    let [small, largest, larger] = [5, 200, 201].map(|payload| {
        let mut w = World::new();
        w.send_all([measuring(payload, 600), sized(800, op("blob", 0))]);
        let begun = w.start();
        w.audits = false;
        let calls = w.disk.calls.get();
        w.finish(&begun);
        w.disk.calls.get() - calls
    });
    assert_eq!((largest, larger), (small, small + 1));
}

#[test]
fn f3_a_place_from_an_old_listing_cancels_no_other_message_with_its_sequence_number() {
    let mut w = World::new();
    let key = w.send(op("old", 1));
    let old = w.stored(key).place;
    w.steer(Command::Erase);
    w.reopen();
    let key = w.send(op("new", 2));
    assert_eq!(w.stored(key).place.seq, old.seq);
    assert_eq!(w.operate(Action::Cancel, Selection::Places(vec![old])), 0);
    assert_eq!(w.wake_at(T), [2]);
}

#[test]
fn c1_the_first_24_claims_cost_no_row_and_each_later_one_has_its_row_while_it_runs() {
    let mut w = running(26, None);
    let tasks = w.tasks();
    assert_eq!(spilled(&w), 2);
    w.finish(&tasks[25]);
    assert_eq!(spilled(&w), 1);
    w.finish(&tasks[0]);
    w.call(op("b", 0)).unwrap();
    assert_eq!((spilled(&w), w.counts().running), (1, 25));
}

#[test]
fn c1_a_claim_that_comes_and_goes_in_one_commit_is_never_written() {
    let w = running(25, Some(Ending::Failed(Fault::Postponed(5))));
    assert_eq!((w.counts().running, w.counts().pending), (24, 25));
    assert!(!w.disk.schema().contains(&Value::Text("_actor_claims".into())));
}

#[test]
fn m2_effects_that_are_refused_undo_no_claim_that_their_call_made_before() {
    let w = running(27, Some(done([every(0, alarm("never", 0))])));
    // The last keeps its claim for its `failed` hook.
    assert_eq!((w.counts().running, spilled(&w)), (27, 3));
}

#[test]
fn m2_a_commit_that_is_rolled_back_leaves_the_claims_that_it_had_released() {
    let mut w = running(25, None);
    assert!(w.try_apply([Effect::Cancel(name("a:25")), every(0, alarm("never", 0))]).is_err());
    assert_eq!((w.counts().running, spilled(&w)), (25, 1));
}

#[test]
fn s1_a_restart_cuts_all_attempts_off_for_free() {
    let mut w = running(25, None);
    w.steer(Command::Restart);
    w.reopen();
    w.audits = false;
    w.next();
    let tallies = w.listed(&Lane::ALL).into_iter().map(|item| item.record.tally);
    assert_eq!(Vec::from_iter(tallies.map(|tally| (tally.cuts, tally.interruptions))), [(1, 0); 25]);
}

//! More running attempts than the header has room for.

use super::world::*;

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

//! The checker has to catch a journal that is forged to show a bug.

use std::rc::Rc;

use worker_actor::{
    ErrorKind,
    testing::{Fault, Sim},
};

use crate::{
    Tally,
    adoption::{
        drive,
        journal::{Code, Evidence, Note},
        plan::{Act, Plan},
    },
};

/// A query and a send set the adoption off, and the old alarm's message runs. Then comes a destroy, and a send.
fn verdict(forge: impl FnOnce(&mut Plan, &mut Evidence)) -> String {
    let mut plan = Plan {
        seed: 0,
        faults: Vec::new(),
        keys: [("a1".into(), 1), ("a2".into(), 2), ("b".into(), 3)].into(),
        rows: Some(vec![4]),
        alarm: Some(20_000),
        first_lacks_adopts: false,
        prefix: "a".into(),
        page_size: 1,
        wait: 200,
        setbacks: Vec::new(),
        rounds: vec![vec![(0, Act::Query), (1, Act::Send)], vec![(0, Act::Destroy)], vec![(0, Act::Send)]],
    };
    let mut evidence = drive::run(&Rc::new(Sim::new(0)), plan.clone(), false).unwrap();
    forge(&mut plan, &mut evidence);
    super::check(&plan, &evidence, &mut Tally::default()).err().unwrap_or_default()
}

fn assert_caught(expected: &str, forge: impl FnOnce(&mut Plan, &mut Evidence)) {
    let verdict = verdict(forge);
    assert!(verdict.contains(expected), "{verdict:?} does not say {expected:?}");
}

/// Changes each note that fits the pattern.
macro_rules! forge {
    ($pattern:pat => $change:expr) => {
        |_: &mut Plan, evidence: &mut Evidence| {
            for (_, note) in &mut evidence.notes {
                if let $pattern = note {
                    $change;
                }
            }
        }
    };
}

fn lose(evidence: &mut Evidence, is_lost: fn(Code) -> bool) {
    evidence.commits.retain(|place| !matches!(evidence.notes[*place].1, Note::Ran { code, .. } if is_lost(code)));
}

#[test]
fn d1_an_adoption_that_is_skipped_repeated_late_or_uncalled_for() {
    assert_eq!(verdict(|_, _| {}), "");
    assert_caught("Created sees the wrong state", |_, it| lose(it, |code| code == Code::Adopt));
    assert_caught("Adopt commits", |_, it| it.commits.insert(0, it.commits[0]));
    assert_caught("after Some(Adopt)", |_, it| it.commits.swap(1, 2));
    assert_caught("has not started", |_, it| it.commits.clear());
    assert_caught("left empty", |plan, it| (plan.keys, plan.rows, it.old_alarm) = Default::default());
}

#[test]
fn d1_another_time_for_the_alarm_is_excused_only_by_refused_writes() {
    let with_other_time = |faults: [Fault; 2], wakes_before| {
        verdict(|plan, evidence| {
            evidence.old_alarm = Some(1);
            forge!(Note::Adopting { wakes, .. } => *wakes = wakes_before)(plan, evidence);
            // The faults take the place of the query, which is all that comes before `adopt`.
            let adopting = evidence.notes[1].clone();
            forge!(note @ Note::Answered { call: 0, .. } => *note = Fault::Crash.into())(plan, evidence);
            let read = evidence.notes.iter().position(|(_, note)| matches!(note, Note::Read { .. })).unwrap();
            (evidence.notes[0].1, evidence.notes[1].1, evidence.notes[read]) =
                (faults[0].into(), faults[1].into(), adopting);
        })
    };
    assert_eq!(with_other_time([Fault::Panic, Fault::StorageError], 0), "");
    assert_eq!(with_other_time([Fault::Crash, Fault::FullDisk], 4), "");
    assert!(with_other_time([Fault::Crash, Fault::FullDisk], 3).contains("saw the alarm"));
    assert!(with_other_time([Fault::Crash, Fault::Panic], 4).contains("saw the alarm"));
}

#[test]
fn m6_a_query_that_does_not_wait() {
    assert_caught("M6", forge!(Note::Answered { call: 0, result } => *result = Ok(Some(false))));
    assert_caught(
        "is not failing",
        forge!(Note::Answered { call: 0, result } => *result = Err(ErrorKind::Unavailable)),
    );
}

#[test]
fn m1_work_that_is_lost_or_left() {
    assert_caught("M1", |_, it| lose(it, |code| matches!(code, Code::Job(_))));
    assert_caught("M1", |_, it| it.commits.extend(it.commits.last().copied()));
    assert_caught("M2: Renew", |_, it| lose(it, |code| matches!(code, Code::Renew(_))));
    assert_caught("A6", forge!(Note::Surveyed { has_alarm, .. } => *has_alarm = true));
}

#[test]
fn d2_old_data_that_is_misread_or_goes_at_the_wrong_time() {
    assert_caught("read at", forge!(Note::Read { by_key, .. } => by_key.pop()));
    assert_caught("read at", forge!(Note::Read { by_prefix, .. } => by_prefix.reverse()));
    assert_caught("read at", forge!(Note::Paged(pages) => pages.push(Vec::new())));
    assert_caught("0 old keys", forge!(Note::Surveyed { keys, .. } => keys.clear()));
    assert_caught(
        "3 old keys",
        forge!(Note::Surveyed { keys, .. } => *keys = ["a1", "a2", "b"].map(Into::into).into()),
    );
    assert_caught("S5", forge!(Note::Surveyed { has_tables, .. } => *has_tables = true));
}

#[test]
fn d3_an_old_alarm_that_goes_unlogged() {
    assert_caught("D3", |plan, _| plan.first_lacks_adopts = true);
}

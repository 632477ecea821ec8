//! The checker has to catch a survey that is forged to show a bug.

use ::trees::{Do, Node, Settings, Step};
use worker_actor::{prelude::*, testing::Sim, tree::Action};

use super::{Act, Plan, Survey, round};
use crate::Tally;

/// `a` has spawned `b`, which then gives a message up.
fn verdict(forge: impl FnOnce(&mut Survey)) -> String {
    verdict_in(None, Vec::new(), forge)
}

/// The same, in a round that is said to have had this capacity and these steps.
fn verdict_in(capacity: Option<u64>, steps: Vec<Step>, forge: impl FnOnce(&mut Survey)) -> String {
    let sim = Sim::new(0);
    Settings { paged: true, lists_all: true, ..Settings::default() }.apply();
    sim.register(|| Node);
    let survey_after = |name, step| {
        sim.run(sim.actor::<Node>(name).send(Do(vec![step]))).unwrap();
        sim.advance(Duration::from_secs(60));
        Survey::take(&sim).unwrap()
    };
    let before = survey_after("a", Step::Spawn("b".into(), Vec::new()));
    let mut after = survey_after("b", Step::Fail("no".into()));
    forge(&mut after);
    let plan = Plan { lists_all: true, capacity, rounds: Vec::new(), ..Plan::of(0) };
    let acts = vec![(0, "c".into(), Act::Send(steps))];
    round(&plan, &acts, true, [&before, &after], &mut Tally::default()).err().unwrap_or_default()
}

type Forgery = fn(&mut Survey);

#[test]
fn t4_the_row_of_a_watch_is_excused_only_if_its_watcher_was_destroyed() {
    let with_row_after_destroying = |destroyed: &str| {
        verdict(|survey| {
            survey.actors.get_mut("b").unwrap().watchers.push("c".into());
            survey.paged.push((destroyed.into(), "Destroyed".into()));
        })
    };
    assert_eq!(with_row_after_destroying("c"), "");
    assert!(with_row_after_destroying("d").contains("the watch link from c to b"));
}

#[test]
fn t3_only_a_new_child_may_outlive_its_parent_and_only_where_a_mailbox_can_be_full() {
    let orphan_of = |parent: &'static str| {
        move |survey: &mut Survey| {
            survey.actors.get_mut("a").unwrap().children.clear();
            survey.actors.get_mut("b").unwrap().parent = Some(parent.into());
            survey.paged.push((parent.into(), "Destroyed".into()));
        }
    };
    assert_eq!(verdict_in(Some(3), Vec::new(), orphan_of("d")), "");
    assert!(verdict(orphan_of("d")).contains("the child link from d to b"));
    assert!(verdict_in(Some(3), Vec::new(), orphan_of("a")).contains("the child link from a to b"));
}

#[test]
fn t4_a_parent_hears_past_a_destruction_only_if_a_redrive_may_have_brought_its_spawn_back() {
    let destroyed_first = |survey: &mut Survey| {
        let event = ("b".to_owned(), "Destroyed".to_owned());
        survey.paged.insert(0, event.clone());
        survey.actors.get_mut("a").unwrap().heard.insert(0, event);
    };
    let after_a_redrive_of =
        |name: &str| verdict_in(None, vec![Step::Direct(name.into(), Action::Redrive)], destroyed_first);
    assert_eq!(after_a_redrive_of("b"), "");
    assert!(after_a_redrive_of("d").contains("of b, a has heard"));
}

#[test]
fn each_forgery_is_caught() {
    assert_eq!(verdict(|_| {}), "");
    let forgeries: [(Forgery, &str); 5] = [
        (|survey| survey.paged.extend_from_within(..), "2 were heard of"),
        (|survey| survey.actors.get_mut("a").unwrap().heard.clear(), "a has heard []"),
        (|survey| survey.actors.get_mut("a").unwrap().children.clear(), "the child link from a to b"),
        (|survey| survey.actors.get_mut("c").unwrap().has_storage = true, "c is gone and has storage"),
        (|survey| survey.directory.clear(), "the directory has None"),
    ];
    for (forge, expected) in forgeries {
        let verdict = verdict(forge);
        assert!(verdict.contains(expected), "{verdict:?} does not say {expected:?}");
    }
}

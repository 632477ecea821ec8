//! Each check can fail: a small plan runs clean, its journal is forged to show a bug, and the checker names it.

use std::rc::Rc;

use worker_actor::{Cause, Status, testing::Sim};

use crate::{
    Tally,
    workflows::{
        drive::Driver,
        journal::{Evidence, Note, Place, Value},
        plan::{Leaf, LeafId, Order, Plan},
    },
};

const STEP: &str = "Step((writes: true), None)";
const SLOW_STEP: &str = "Step((scripts: [(outside_call: 500)]), None)";
const BAD_STEP: &str = "Step((scripts: [(end: Permanent)]), None)";
const UNDO: &str = "Undo(work: (), has_runs_name: true)";
const SLEEP: &str = "Sleep(60000)";
const RECEIVE: &str = "Receive(key: None, within: 60000)";

#[derive(Clone)]
struct Forgery {
    plan: Plan,
    evidence: Evidence,
}

impl Forgery {
    /// Starts one run, and then does these acts, a second apart. It is sent at place 0.
    fn of(leaves: &[&str], program: &str, acts: &[&str]) -> Self {
        let text = format!(
            "#![enable(implicit_some)] (seed: 0, nodes: 2, rules: (limits: (timeout: 5000, max_attempts: 2, \
             max_interruptions: 0, backoff: 10), on_give_up: resume, concurrency: 10, starts_per_event: 100), \
             leaves: {{{}}}, jobs: {{0: (node: 0, key: 0, program: InTurn([{program}]))}}, \
             acts: [(0, 0, Start(0)), {}], faults: [])",
            leaves.iter().enumerate().map(|(id, leaf)| format!("{id}: {leaf},")).collect::<String>(),
            acts.iter().map(|act| format!("(1000, 0, {act}),")).collect::<String>(),
        );
        let (plan, sim): (Plan, _) = (ron::from_str(&text).unwrap(), Rc::new(Sim::new(0)));
        let forgery = Self { evidence: Driver::new(&sim, plan.clone(), false).run().unwrap(), plan };
        assert_eq!(forgery.verdict(), Ok(()));
        forgery
    }

    fn verdict(&self) -> Result<(), String> {
        super::check(&self.plan, &self.evidence, &mut Tally::default())
    }

    #[track_caller]
    fn shows(&self, violation: &str, forge: impl FnOnce(&mut Self)) {
        let mut forged = self.clone();
        forge(&mut forged);
        let verdict = forged.verdict();
        assert!(verdict.as_ref().is_err_and(|text| text.contains(violation)), "{verdict:?}");
    }

    fn note(&mut self, place: Place) -> &mut Note {
        &mut self.evidence.notes[place].1
    }

    fn all(&self, is_wanted: impl Fn(&Note) -> bool) -> Vec<Place> {
        (0..self.evidence.notes.len()).filter(|place| is_wanted(&self.evidence.notes[*place].1)).collect()
    }

    fn is_of(&self, origin: Place, wanted: LeafId) -> bool {
        matches!(self.evidence.notes[origin].1, Note::Opened { leaf, .. } | Note::Declared { leaf, .. } if leaf == wanted)
    }

    fn attempts(&self, leaf: LeafId) -> Vec<Place> {
        self.all(|note| matches!(note, Note::Began { origin, .. } if self.is_of(*origin, leaf)))
    }

    fn returns(&self, leaf: LeafId) -> Vec<Place> {
        self.all(|note| matches!(note, Note::Returned { opened, .. } if self.is_of(*opened, leaf)))
    }

    fn commit(&self, leaf: LeafId) -> Place {
        self.all(|note| matches!(note, Note::Committing { attempt } if self.attempts(leaf).contains(attempt)))[0]
    }

    fn set_value(&mut self, place: Place, forged: Value) {
        let Note::Returned { value, .. } = self.note(place) else { panic!("it is no result") };
        *value = forged;
    }

    fn append(&mut self, note: Note) -> Place {
        let (place, time) = (self.evidence.notes.len(), self.evidence.notes.last().unwrap().0);
        self.evidence.notes.push((time, note));
        self.evidence.durable.insert(place);
        place
    }

    /// Appends a copy of a note.
    fn repeat(&mut self, place: Place) -> Place {
        self.append(self.evidence.notes[place].1.clone())
    }

    /// Makes the plan's first order another one.
    fn change_order(&mut self, forged: Order) {
        let place = self.all(|note| matches!(note, Note::Ordering { .. }))[0];
        *self.note(place) = Note::Ordering { node: 0, order: forged };
    }
}

#[test]
fn w1_a_step_that_runs_again_or_whose_effects_part_from_its_result() {
    let run = Forgery::of(&[STEP, STEP, BAD_STEP], "Do(0), Do(1), Do(2)", &[]);
    run.shows("has committed twice", |it| _ = it.repeat(it.commit(0)));
    run.shows("has run again after its commit", |it| _ = it.repeat(it.attempts(0)[0]));
    run.shows("has run again at", |it| _ = it.repeat(it.attempts(2)[0]));
    run.shows("which it has not committed", |it| _ = it.evidence.durable.remove(&it.commit(0)));
    run.shows("has committed, and has not returned", |it| _ = it.evidence.durable.remove(&it.returns(1)[0]));
    run.shows("a failed or voided attempt", |it| _ = it.append(Note::Committing { attempt: it.attempts(2)[0] }));
    run.shows("saw the state of None", |it| _ = it.append(Note::Wrote { attempt: it.attempts(1)[0], saw: None }));
}

#[test]
fn w1_a_cancel_does_not_excuse_a_result_that_no_crash_has_delayed() {
    let run = Forgery::of(&["Step((effect: Destroy), None)", SLEEP], "Do(0), Do(1)", &["Operate(Cancel(0))"]);
    run.shows("has committed, and has not returned", |it| {
        it.returns(0).iter().for_each(|at| _ = it.evidence.durable.remove(at))
    });
}

#[test]
fn w1_a_step_that_breaks_its_policy_or_changes_its_key() {
    let run = Forgery::of(&["Step((scripts: [(end: Error)]), None)", BAD_STEP], "Do(0), Do(1)", &[]);
    run.shows("against F1", |it| it.plan.rules.limits.max_attempts = 1);
    run.shows("is retried early", |it| it.plan.rules.limits.backoff = 1_000);
    run.shows("against its policy", |it| {
        it.set_value(it.returns(1)[0], Value::Failed { cause: Cause::Timeout, at: 0 })
    });
    run.shows("another idempotency key", |it| {
        let Note::Began { key, .. } = it.note(it.attempts(0)[1]) else { return };
        key.push('!');
    });
}

#[test]
fn w2_w3_a_replay_that_gets_another_result_or_another_order() {
    let run = Forgery::of(&[SLOW_STEP, STEP, SLEEP], "Join([Do(0), Do(1)]), Do(2)", &["Crash"]);
    run.shows("W2: 0 of", |it| it.set_value(it.returns(0)[1], Value::From(it.attempts(1)[0])));
    run.shows("W3: the replay", |it| {
        let (first, second) = (it.returns(0)[1], it.returns(1)[1]);
        it.evidence.notes.swap(first, second);
    });
    run.shows("W2: the version", |it| {
        let Note::Pass { version, .. } = it.note(it.all(|note| matches!(note, Note::Pass { .. }))[1]) else { return };
        *version = 2;
    });
}

#[test]
fn w4_a_waiting_run_that_a_crash_gives_up_or_that_wakes_at_another_time() {
    let run = Forgery::of(&[SLEEP, BAD_STEP], "Do(0), Catch(Do(1), InTurn([]))", &["Crash"]);
    run.shows("against its policy", |it| {
        it.set_value(it.returns(1)[0], Value::Failed { cause: Cause::Interruption, at: 0 });
    });
    run.shows("has ended early", |it| it.plan.leaves[0] = Leaf::Sleep(90_000));
    Forgery::of(&[SLEEP], "Do(0)", &[]).shows("has returned late", |it| it.plan.leaves[0] = Leaf::Sleep(30_000));
}

#[test]
fn w5_an_event_that_is_lost_taken_twice_or_passed_over() {
    let run = Forgery::of(&[SLEEP, RECEIVE, RECEIVE], "Do(0), Do(1), Do(2)", &["Raise(0)"; 3]);
    let events = run.all(|note| matches!(note, Note::Raising { .. }));
    run.shows("is lost", |it| _ = it.evidence.dead.remove(&events[2]));
    run.shows("has expired early", |it| _ = it.evidence.dead.insert(events[2], 0));
    run.shows("was taken twice", |it| it.set_value(it.returns(2)[0], Value::Event(events[0])));
    run.shows("has passed over", |it| {
        it.set_value(it.returns(1)[0], Value::Event(events[1]));
        it.set_value(it.returns(2)[0], Value::Event(events[0]));
    });
    run.shows("has ended early", |it| it.set_value(it.returns(2)[0], Value::Nothing));
}

#[test]
fn w5_a_wait_that_takes_no_notice_of_its_event() {
    let run = Forgery::of(&["Receive(key: None, within: None)"], "Do(0)", &["Raise(1)"]);
    let event = run.all(|note| matches!(note, Note::Raising { .. }))[0];
    run.shows("waits for ever beside", |it| *it.note(event) = Note::Raising { node: 0, key: 0 });
    let run = Forgery::of(&[RECEIVE], "Do(0)", &["Raise(1)"]);
    let event = run.all(|note| matches!(note, Note::Raising { .. }))[0];
    run.shows("has passed over", |it| *it.note(event) = Note::Raising { node: 0, key: 0 });
}

#[test]
fn w6_an_ask_that_ends_twice_or_wrongly() {
    let run = Forgery::of(&["Ask(node: 1, work: (), deadline: 60000)"], "Do(0)", &[]);
    let returned = run.returns(0)[0];
    run.shows("was handled twice", |it| _ = it.repeat(it.commit(0)));
    run.shows("no reply to it", |it| _ = it.evidence.durable.remove(&it.commit(0)));
    run.shows("overdue too early", |it| it.set_value(returned, Value::Overdue));
    run.shows("cancelled by nobody", |it| it.set_value(returned, Value::Cancelled));
    run.shows("told of a failure", |it| it.set_value(returned, Value::Failed { cause: Cause::Error, at: 0 }));
}

#[test]
fn w6_an_overdue_ask_that_commits_after_its_undo() {
    let ask = "Ask(node: 1, work: (scripts: [(outside_call: 3000)]), deadline: 1000)";
    let run = Forgery::of(&["UndoTo(node: 1, work: ())", ask], "Do(0), Do(1)", &[]);
    run.shows("sent after its withdrawal", |it| _ = it.append(Note::Committing { attempt: it.attempts(1)[0] }));
}

#[test]
fn w7_an_undo_that_is_lost_repeated_or_out_of_order() {
    let run = Forgery::of(&[UNDO, UNDO, SLEEP], "Do(0), Do(1), Do(2)", &["Operate(Cancel(0))"]);
    run.shows("is lost", |it| _ = it.evidence.durable.remove(&it.commit(0)));
    run.shows("has committed twice", |it| _ = it.repeat(it.commit(1)));
    run.shows("has not waited for", |it| {
        let (first, second) = (it.attempts(0)[0], it.attempts(1)[0]);
        it.evidence.notes.swap(first, second);
    });
    run.shows("has succeeded, and is undone", |it| _ = it.append(Note::Finished { pass: 1, is_ok: true }));
    run.shows("after its first undo", |it| _ = it.repeat(1));
    run.shows("after a destroy", |it| it.change_order(Order::Destroy));
    run.shows("W8: the run [1] of job 0 is undone", |it| it.change_order(Order::Restart));
}

#[test]
fn w8_a_redrive_that_keeps_the_old_keys_or_the_old_error() {
    let run = Forgery::of(&[UNDO, BAD_STEP], "Do(0), Do(1)", &["Operate(Redrive)"]);
    run.shows("begins afresh with no cause", |it| it.change_order(Order::Restart));
    run.shows("the same idempotency key", |it| {
        let (first, second) = (it.attempts(1)[0], it.attempts(1)[1]);
        let Note::Began { key: old, .. } = it.note(first).clone() else { return };
        let Note::Began { key, .. } = it.note(second) else { return };
        *key = old;
    });
    let run = Forgery::of(
        &["Ask(node: 1, work: (scripts: [(end: Permanent)]), deadline: 500)"],
        "Do(0)",
        &["Operate(Redrive)"],
    );
    run.shows("has not retried", |it| {
        let (first, second) = (it.returns(0)[0], it.returns(0)[1]);
        let Note::Returned { value: old, now: then, .. } = it.note(first).clone() else { return };
        let Note::Returned { value, now, .. } = it.note(second) else { return };
        (*value, *now) = (old, then);
    });
}

#[test]
fn w9_a_run_that_a_restart_ends_or_that_outlives_a_destroy() {
    let run = Forgery::of(&[SLEEP, STEP], "Do(0), Do(1)", &["Operate(Restart)"]);
    run.shows("after Destroy", |it| it.change_order(Order::Destroy));
    run.shows("is cancelled with no cause", |it| _ = it.evidence.statuses.insert(0, Status::Cancelled));
    run.shows("is forgotten with no cause", |it| _ = it.evidence.statuses.insert(0, Status::NotFound));
}

//! Each check can fail: a small plan runs clean, its journal is forged to show a bug, and the checker names it.

use std::rc::Rc;

use worker_actor::testing::{Fault, Sim};

use crate::messages::{
    Plan, Tally,
    drive::Driver,
    journal::{Evidence, Frame, Note, Role, RunId},
    node::Outside,
    plan::{End, JobId, Limits, Order},
};

struct Forgery {
    plan: Plan,
    evidence: Evidence,
}

impl Forgery {
    /// Runs a plan of one node. Each job is given by its kind and further fields, and each act by its pause.
    fn of(on_give_up: &str, jobs: &[(&str, &str)], acts: &[(u64, &str)]) -> Self {
        Self::amended(on_give_up, jobs, acts, |_| {})
    }

    fn amended(on_give_up: &str, jobs: &[(&str, &str)], acts: &[(u64, &str)], amend: fn(&mut Plan)) -> Self {
        let limits = format!(
            "(timeout: 5000, retry_timeouts: true, grace: 0, max_attempts: 2, max_interruptions: 3, backoff: 10, \
             on_give_up: {on_give_up}),"
        );
        let job = |(id, (kind, rest))| format!("{id}: (node: 0, kind: {kind}, name: {id}, {rest}),");
        let text = format!(
            "#![enable(implicit_some)] (seed: 0, rules: (limits: ({}), concurrency: 10, starts_per_event: 100, \
             max_restarts: 9, restart_window: 300000, restart_backoff: 50, capacity: 100), starts: [[]], \
             jobs: {{{}}}, acts: [{}], faults: [])",
            limits.repeat(5),
            jobs.iter().copied().enumerate().map(job).collect::<String>(),
            acts.iter().map(|(pause, act)| format!("({pause}, 0, {act}),")).collect::<String>(),
        );
        let (mut plan, sim): (Plan, _) = (ron::from_str(&text).unwrap(), Rc::new(Sim::new(0)));
        amend(&mut plan);
        let evidence = Driver::new(&sim, Outside::new(&sim, plan.clone(), false)).run().unwrap();
        let forgery = Self { plan, evidence };
        assert_eq!(forgery.verdict(), Ok(()));
        forgery
    }

    fn verdict(&self) -> Result<(), String> {
        super::check(&self.plan, &self.evidence, &mut Tally::default())
    }

    #[track_caller]
    fn shows(&self, violation: &str) {
        let verdict = self.verdict();
        assert!(verdict.as_ref().is_err_and(|text| text.contains(violation)), "{verdict:?}");
    }

    fn notes(&mut self) -> impl DoubleEndedIterator<Item = &mut Note> + ExactSizeIterator {
        self.evidence.notes.iter_mut().map(|(_, note)| note)
    }

    fn last_run(&mut self, is_wanted: impl Fn(&Role) -> bool) -> RunId {
        self.notes().rposition(|note| matches!(note, Note::Began { role, .. } if is_wanted(role))).unwrap()
    }

    fn last_attempt(&mut self, wanted: JobId) -> RunId {
        self.last_run(|role| matches!(role, Role::Handler { job, .. } if *job == wanted))
    }

    fn lose_commit(&mut self, run: RunId) {
        self.evidence.durable.retain(|other| *other != run);
    }

    /// As if the run had never begun.
    fn erase(&mut self, erased: RunId) {
        self.lose_commit(erased);
        for (place, note) in self.notes().enumerate() {
            let run = match *note {
                Note::Resumed(run) | Note::Gone(run) | Note::Ended { run, .. } | Note::Committing { run, .. } => run,
                _ => place,
            };
            if run == erased {
                *note = Note::Calling;
            }
        }
    }

    /// As if the first such order had been another. Returns the place of its note.
    fn reorder(&mut self, given: Order, forged: Order) -> usize {
        let place = self.notes().position(|note| matches!(note, Note::Operated { order, .. } if *order == given));
        if let Some(Note::Operated { order, .. }) = self.notes().nth(place.unwrap()) {
            *order = forged;
        }
        place.unwrap()
    }
}

/// An order that reaches nothing.
const NO_ORDER: Order = Order::Cancel(Some(99));
const SUCCEEDS: (&str, &str) = ("Plain", "scripts: [()]");
const HOPELESS: (&str, &str) = ("Plain", "scripts: [(end: Permanent), ()]");
const SEND: [&str; 3] =
    ["Send(jobs: [0], with_id: false)", "Send(jobs: [1], with_id: false)", "Send(jobs: [2], with_id: false)"];

#[test]
fn three_crashes_excuse_a_skipped_hook_and_neither_two_nor_any_restarts_do() {
    for end in ["Error(retry_after: 0)", "Permanent"] {
        let job = format!("scripts: [(end: {end}), ()], failed_hook: (outside_call: 5000)");
        let restart = (1_000, "Operate(Restart)");
        let mut forgery = Forgery::of("resume", &[("Plain", &job)], &[(0, SEND[0]), restart, restart, restart]);
        let hook = forgery.last_run(|role| matches!(role, Role::Failed { .. }));
        forgery.erase(hook);
        for crashes in 0..3 {
            forgery.shows("S4: `failed` was skipped");
            forgery.evidence.notes[hook + crashes].1 = Note::Struck { fault: Fault::Crash, node: None };
        }
        assert_eq!(forgery.verdict(), Ok(()));
    }
}

#[test]
fn a_lost_turn_excuses_a_start_during_a_suspension_only_if_it_had_a_destroy() {
    let acts = [(0, SEND[0]), (100, "Crash"), (100, "Operate(Suspend)"), (0, "Operate(Resume)"), (100, SEND[1])];
    let mut forgery = Forgery::of("suspend", &[HOPELESS, SUCCEEDS], &acts);
    forgery.reorder(Order::Resume, NO_ORDER);
    let lost = [forgery.last_run(|role| matches!(role, Role::Started(_))), forgery.last_attempt(1)];
    lost.into_iter().for_each(|run| forgery.lose_commit(run));
    forgery.shows("began too soon after Some(Suspend)");
}

#[test]
fn a_reset_does_not_excuse_the_loss_of_a_later_message() {
    let jobs = [HOPELESS, ("Plain", "scripts: [()], effects: [Send(2)]"), SUCCEEDS];
    let mut forgery = Forgery::of("reset", &jobs, &[(0, SEND[0]), (1_000, SEND[1])]);
    let run = forgery.last_attempt(2);
    forgery.erase(run);
    forgery.shows("M1: job 2 was accepted and is lost");
}

#[test]
fn an_operators_restart_excuses_one_restart() {
    let acts = [(0, SEND[0]), (100, "Operate(Restart)"), (100, SEND[1]), (100, SEND[2])];
    let mut forgery = Forgery::of("restart", &[HOPELESS; 3], &acts);
    forgery.plan.rules.max_restarts = 2;
    assert_eq!(forgery.verdict(), Ok(()));
    forgery.plan.rules.max_restarts = 1;
    forgery.shows("S2: node 0 restarted");
}

#[test]
fn a_restart_has_to_wait_out_its_backoff() {
    let mut forgery = Forgery::of("restart", &[HOPELESS], &[(0, SEND[0])]);
    forgery.plan.rules.restart_backoff += 1;
    forgery.shows("began too soon after Some(Restart)");
}

#[test]
fn of_a_redrive_and_a_purge_the_first_decides() {
    let (redrive, purge) = (Order::Redrive(None), Order::Purge(None));
    let acts = [(0, SEND[0]), (100, "InTurn([Operate(Redrive(None)), Operate(Purge(None))])")];
    let redriven = || Forgery::of("resume", &[HOPELESS], &acts);

    let mut forgery = redriven();
    let run = forgery.last_attempt(0);
    forgery.erase(run);
    forgery.shows("the dead letter of job 0 is gone");
    forgery.evidence.dead.insert(0, forgery.evidence.notes.len());
    forgery.shows("was redriven, and is still a dead letter");
    forgery.reorder(redrive, NO_ORDER);
    forgery.shows("was purged, and is still a dead letter");

    let mut forgery = redriven();
    forgery.reorder(purge, redrive);
    forgery.reorder(redrive, purge);
    forgery.shows("is of a dead letter that was not redriven");
}

#[test]
fn a_tenant_that_forbids_it_has_no_unknown_outcome_repeated() {
    let slow = ("Plain", "scripts: [(outside_call: 1000)]");
    let mut forgery = Forgery::of("resume", &[slow], &[(0, SEND[0]), (100, "Crash")]);
    let careful = Limits { gives_up_unknown: true, ..*forgery.plan.limits(0) };
    forgery.plan.rules.tenant = Some((1, careful));
    assert_eq!(forgery.verdict(), Ok(()));
    forgery.plan.rules.tenant = Some((0, careful));
    forgery.shows("repeats an unknown outcome");
}

#[test]
fn a_dismissed_message_is_neither_kept_nor_redriven() {
    for order in ["Operate(Resume)", "Operate(Redrive(None))"] {
        let mut forgery = Forgery::of("resume", &[HOPELESS], &[(0, SEND[0]), (100, order)]);
        forgery.plan.rules.dismissed = Some(0);
        forgery.shows("S6: job 0 was dismissed");
    }
}

#[test]
fn an_erase_spares_no_message_from_others() {
    let later = ("Plain", "delay: 9000, scripts: [()]");
    let mut forgery = Forgery::of("resume", &[later], &[(0, SEND[0]), (100, "Operate(Destroy)")]);
    forgery.reorder(Order::Destroy, Order::Erase);
    forgery.shows("went on after");
}

#[test]
fn a_run_now_brings_forward_its_own_name_and_no_other() {
    let acts = [(0, SEND[0]), (0, SEND[1]), (100, "Operate(RunNow(0))")];
    let mut forgery = Forgery::of("resume", &[("Plain", "delay: 9000, scripts: [()]"); 2], &acts);
    forgery.reorder(Order::RunNow(Some(0)), Order::RunNow(None));
    forgery.shows("job 1 still waits after a run-now");
    forgery.reorder(Order::RunNow(None), Order::RunNow(Some(2)));
    forgery.shows("began early");
}

#[test]
fn a_cron_series_keeps_to_its_zone_and_misses_no_run() {
    let series = ("Series", "delay: 120000, is_cron: true, scripts: [(), ()]");
    let run = || Forgery::of("resume", &[("Plain", "scripts: [()], effects: [Send(1)]"), series], &[(0, SEND[0])]);

    let mut forgery = run();
    let last = forgery.last_attempt(1);
    if let Note::Began { role: Role::Handler { scheduled, .. }, .. } = &mut forgery.evidence.notes[last].1 {
        *scheduled -= 60_000;
    }
    forgery.shows("is off its schedule");

    let mut forgery = run();
    let first = forgery.notes().position(|note| matches!(note, Note::Began { role: Role::Handler { job: 1, .. }, .. }));
    forgery.erase(first.unwrap());
    forgery.shows("is missing");
}

#[test]
fn a_run_goes_back_to_an_earlier_declaration_only_if_a_crash_erased_the_later() {
    let jobs = [
        ("Plain", "scripts: [()], effects: [Send(1), Send(2)]"),
        ("Plain", "scripts: [(outside_call: 1000), (end: Permanent)], effects: [Send(3)]"),
        ("Series", "delay: 1, scripts: [(), ()]"),
        ("Series", "delay: 1, scripts: [(end: Kill), ()]"),
    ];
    let mut forgery = Forgery::amended("resume", &jobs, &[(0, SEND[0])], |plan| {
        (plan.rules.concurrency, plan.jobs[3].name) = (1, 2);
    });
    *forgery.notes().find(|note| matches!(note, Note::Ended { end: End::Kill, .. })).unwrap() = Note::Calling;
    forgery.shows("has the key of another job");
}

#[test]
fn only_one_kill_may_leave_no_trace() {
    let mut forgery = Forgery::of("resume", &[("Plain", "delay: 100, scripts: [(end: Kill)]")], &[(0, SEND[0])]);
    for note in forgery.notes() {
        if let Note::Began { role: Role::Handler { attempt: attempt @ 2, .. }, .. } = note {
            *attempt = 1;
        }
    }
    forgery.shows("a second kill that left no trace");
}

#[test]
fn a_viewer_sees_each_commit_and_each_answer_once_and_in_order() {
    let acts = [(0, "Watch(0)"), (0, SEND[0]), (100, SEND[1]), (100, "Speak")];
    let mut forgery = Forgery::of("resume", &[SUCCEEDS; 2], &acts);
    let frames = forgery.evidence.viewings[0].frames.clone();
    let wanted = [Frame::Committed(forgery.last_attempt(1)), Frame::Echo(2)];
    assert!(wanted.iter().all(|frame| frames.contains(frame)), "{frames:?}");
    for (index, frame) in frames.iter().enumerate() {
        let guarantee = if matches!(frame, Frame::Echo(_)) { "V1" } else { "V2" };
        for copies in [0, 2] {
            forgery.evidence.viewings[0].frames =
                [&frames[..index], &vec![*frame; copies], &frames[index + 1..]].concat();
            forgery.shows(guarantee);
        }
    }
}

#[test]
fn a_closing_that_socket_never_hears_of_is_found() {
    let mut forgery = Forgery::of("resume", &[], &[(0, "Watch(0)"), (100, "Leave")]);
    *forgery.notes().find(|note| matches!(note, Note::Left(0))).unwrap() = Note::Calling;
    forgery.shows("never heard that viewer 0 left");
}

//! What the store keeps of a workflow's run: its journal, its waits, and what cancelling or parking does to it.

use std::rc::Rc;

use super::{outbox::one_parcel, world::*};

struct NoBlame;

impl Blame for NoBlame {
    fn blame(&self, _: Suspect) {}
}

/// Boots with settings or storage that a [`Deploy`] cannot describe. The audit knows neither.
pub fn boot_with(w: &mut World, settings: Settings, sql: Rc<dyn Sql>) {
    let (blame, trials, address) = (Rc::new(NoBlame), Trials::default(), "a".into());
    w.scheduler =
        Scheduler::open(settings, Boot { sql, blame, trials, address, seed: 7, now: w.now, trap: None }).unwrap();
    w.audits = false;
}

/// An actor whose operations are runs, and whose `Other` messages are events.
fn with_workflow(rules: Supervision) -> World {
    let mut settings = Settings::new("A", &[], 1, Ok(rules));
    for (kind, handling) in [("Kind", Handling::Workflow { name: "run", version: 1 }), ("Other", Handling::Event)] {
        settings.add_kind(kind, Ok(policy()), |_| true);
        settings.describe_kind(handling, false, None);
    }
    let mut w = World::vacant();
    let disk = w.disk.clone();
    boot_with(&mut w, settings, disk);
    w.started();
    w
}

/// The run that the current event lets go on.
fn resumed(w: &mut World) -> Option<Activation> {
    std::iter::from_fn(|| w.scheduler.next(Turn::Free).unwrap()).take(100).find_map(|work| match work {
        Work::Resume(run) => Some(*run),
        _ => None,
    })
}

/// Begins a run, which declares an undo of each size.
fn begin(w: &mut World, undos: &[usize]) -> Activation {
    w.send(with_id("x", op("run", 1)));
    let mut run = w.in_wake(resumed).unwrap();
    for (index, size) in undos.iter().enumerate() {
        let mail = Mail { receiver: name("B:b"), location_hint: None, message: sized(*size, op("undo", 0)) };
        assert!(w.scheduler.declare_undo(&mut run, index.to_string(), Wanted::UndoTo(mail)).is_ok());
    }
    run
}

fn leave(w: &mut World, run: Activation, ending: Ending) {
    w.scheduler.deactivate(run, ending).unwrap();
}

fn for_an_event() -> Ending {
    Ending::Wait(NEVER, Some(Waiting { reason: Reason::Event, step: None, until: None }))
}

#[test]
fn a_journal_is_listed_in_pages_from_an_index_or_from_its_end() {
    let mut w = with_workflow(Supervision::default());
    let _run = begin(&mut w, &[5; 5]);
    let place = w.listed(&[Lane::Run]).remove(0).place;
    let page = |from| {
        let (steps, next) = w.list_steps(&place, from, 2).unwrap();
        (Vec::from_iter(steps.iter().map(|step| step.index)), next)
    };
    assert_eq!([0, 2, 4].map(page), [(vec![0, 1], Some(2)), (vec![2, 3], Some(4)), (vec![4], None)]);
    // No journal reaches the index 131,072.
    assert_eq!([131_071, 131_072, u32::MAX].map(page), [(vec![], None), (vec![3, 4], None), (vec![3, 4], None)]);
}

#[test]
fn a_page_of_a_journal_leaves_out_the_values_that_could_take_it_past_four_megabytes() {
    let mut w = with_workflow(Supervision::default());
    let _run = begin(&mut w, &[4_000, 4_001]);
    // It reads one more row than it lists.
    let (steps, _) = w.list_steps(&w.listed(&[Lane::Run])[0].place, 0, 999).unwrap();
    let sizes = Vec::from_iter(steps.into_iter().map(|step| (step.size, step.value.map(|value| value.len()))));
    assert_eq!(sizes, [(4_000, Some(4_000)), (4_001, None)]);
}

#[test]
fn w10_a_journals_rows_and_bytes_count_towards_the_capacity() {
    for (rows, bytes, limit) in [(4, 1_000, "4 messages"), (1_000, 32, "32 bytes")] {
        let mut w = with_workflow(Supervision::default().capacity(rows, bytes));
        let _run = begin(&mut w, &[10, 20]);
        assert_eq!((w.counts().steps, w.counts().bytes), (2, 31));
        w.send(op("run", 2));
        assert_refused(w.try_send([op("run", 3)]), ErrorKind::MailboxFull, limit);
    }
}

#[test]
fn a5_an_event_from_outside_resumes_its_run_at_once_and_the_actors_own_in_the_next_wake() {
    for is_own in [false, true] {
        let mut w = with_workflow(Supervision::default());
        let mut run = begin(&mut w, &[]);
        w.scheduler.listen(&mut run, [name("Other")].into()).unwrap();
        leave(&mut w, run, for_an_event());
        let event = NewMessage { kind: "Other".into(), ..op("event", 2) };
        if is_own {
            w.effect(Effect::Send(event));
            assert!(resumed(&mut w).is_none() && w.go_to(T + 1).in_wake(resumed).is_some());
        } else {
            w.send(event);
            assert!(resumed(&mut w).is_some());
        }
    }
}

#[test]
fn f3_a_run_with_an_empty_journal_is_cancelled() {
    let mut w = with_workflow(Supervision::default());
    let run = begin(&mut w, &[]);
    leave(&mut w, run, for_an_event());
    assert_eq!((w.operate(Action::Cancel, Selection::All), w.outcome("x")), (1, Some(Outcome::Cancelled)));
}

#[test]
fn w8_cancelling_its_group_sends_the_undos_of_a_run_that_was_given_up() {
    let mut w = with_workflow(Supervision::default());
    let run = begin(&mut w, &[5]);
    leave(&mut w, run, Ending::Failed(permanent()));
    w.sweep_on();
    assert_eq!((w.counts().dead, w.counts().outgoing), (1, 0));
    assert_eq!(w.steer(Command::Control(Groups { kind: "Kind".into(), value: None }, Control::Cancel)), 1);
    assert_eq!((w.counts().dead, w.counts().outgoing), (0, 1));
}

fn unreadable() -> Ending {
    Ending::Unreadable("another shape".into())
}

#[test]
fn w2_the_replays_of_a_run_that_stays_unreadable_grow_further_apart() {
    let mut w = with_workflow(Supervision::default());
    let run = begin(&mut w, &[]);
    leave(&mut w, run, unreadable());
    for waited in [1_000, 2_000, 4_000] {
        let run = w.go_to(T + waited).in_wake(resumed).unwrap();
        leave(&mut w, run, unreadable());
        assert_eq!(w.deadline(), due(T + 2 * waited, Why::Parked));
    }
}

#[test]
fn t1_a_watcher_hears_nothing_of_the_replay_of_a_run_that_stays_unreadable() {
    let mut w = with_workflow(Supervision::default());
    let run = begin(&mut w, &[]);
    leave(&mut w, run, unreadable());
    let mut watch = one_parcel("W/w", 1, 1, op("watch", 0));
    watch.parcels[0].post = Some(Post::Watch(Box::new(Tie { from: name("W:w"), to: name("A:a"), number: 1 })));
    w.receive(&watch);
    assert_eq!(w.counts().outgoing, 1, "a watch first reports the present condition");
    let run = w.go_to(T + 1_000).in_wake(resumed).unwrap();
    leave(&mut w, run, unreadable());
    assert_eq!(w.counts().outgoing, 1);
}

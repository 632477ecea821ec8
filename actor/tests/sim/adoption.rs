//! Taking over an object from a class that was written by hand.

use std::{cell::RefCell, rc::Rc};

use worker_actor::{
    admin::Condition,
    adopt::{Adopt, Legacy},
    prelude::*,
    testing::{Fault, Sim, kill_process},
};

const HOUR: Duration = Duration::from_secs(3_600);

#[derive(Clone, Copy, Default, PartialEq)]
enum Manner {
    #[default]
    Plain,
    Slow,
    Fails,
    Panics,
    Kills,
    Destroys,
}

#[actor(adopts, messages(Renew, Note), queries(Show, Panic))]
#[derive(Default)]
struct Club {
    manner: Manner,
    kept: Rc<RefCell<Option<Legacy>>>,
}

impl Actor for Club {
    /// What has committed, in order.
    type State = Vec<String>;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self::default())
    }

    async fn started(&self, reason: StartReason, ctx: &Ctx<Self>) -> HandlerResult<()> {
        if reason == StartReason::Created {
            ctx.update(|log| log.push("created".into())).await;
        }
        Ok(())
    }
}

impl Adopt for Club {
    async fn adopt(&self, old: &Legacy, ctx: &Ctx<Self>) -> HandlerResult<()> {
        self.kept.replace(Some(old.clone()));
        let plan: String = old.get("plan")?.unwrap_or_default();
        ctx.update(|log| log.push(format!("adopted {plan}"))).await;
        if let Some(time) = old.alarm() {
            ctx.send_at(Renew, time)?;
        }
        match self.manner {
            Manner::Plain => {}
            Manner::Slow => ctx.sleep(Duration::from_secs(5)).await,
            Manner::Fails => return Err(HandlerError::permanent("not yet")),
            Manner::Panics => panic!("not ever"),
            Manner::Kills => kill_process(),
            Manner::Destroys => ctx.destroy(),
        }
        Ok(())
    }
}

#[derive(Message, Serialize, Deserialize)]
#[message(alarm)]
struct Renew;

impl Handler<Renew> for Club {
    async fn handle(&self, _: Renew, ctx: &Ctx<Self>) -> HandlerResult<()> {
        ctx.update(|log| log.push(renewed(ctx.delivery().scheduled_time()))).await;
        Ok(())
    }
}

#[derive(Message, Serialize, Deserialize)]
struct Note;

impl Handler<Note> for Club {
    async fn handle(&self, _: Note, ctx: &Ctx<Self>) -> HandlerResult<()> {
        ctx.update(|log| log.push("note".into())).await;
        Ok(())
    }
}

#[derive(Message, Serialize, Deserialize)]
#[message(reply = Vec<String>)]
struct Show;

impl Query<Show> for Club {
    fn query(_: Show, view: &View<Self>) -> HandlerResult<Vec<String>> {
        Ok(view.state().clone())
    }
}

#[derive(Message, Serialize, Deserialize)]
struct Panic;

impl Query<Panic> for Club {
    fn query(_: Panic, _: &View<Self>) -> HandlerResult<()> {
        panic!("as asked")
    }
}

/// The same class without `adopts`.
#[actor(binding = "CLUB")]
struct Forgetful;

impl Actor for Forgetful {
    type State = Vec<String>;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }
}

fn renewed(time: Timestamp) -> String {
    format!("renewed for {}", time.as_millis())
}

/// An object with a key, and an alarm at the time that is returned.
fn old_club(sim: &Sim, manner: Manner) -> (Client<Club>, Timestamp) {
    sim.register(move || Club { manner, ..Club::default() });
    let (club, time) = (sim.actor::<Club>("club"), sim.now() + HOUR);
    sim.storage(&club).put_legacy("plan", "gold");
    sim.storage(&club).set_legacy_alarm(time);
    (club, time)
}

#[test]
fn d1_the_old_alarm_alone_adopts_once_through_a_crash_at_any_point() {
    let points = Sim::each_crash_point(1, |sim| {
        let (club, time) = old_club(sim, Manner::Slow);
        sim.advance(2 * HOUR);
        assert_eq!(sim.state(&club), ["adopted gold", "created", &renewed(time)]);
    });
    assert!(points > 6, "{points}");
}

#[test]
fn d1_a_query_waits_for_adopt_through_a_crash_at_any_point() {
    Sim::each_crash_point(1, |sim| {
        let (club, time) = old_club(sim, Manner::Slow);
        assert_eq!(sim.run(club.query(Show)).unwrap()[0], "adopted gold");
        sim.advance(2 * HOUR);
        assert_eq!(sim.state(&club), ["adopted gold", "created", &renewed(time)]);
    });
}

#[test]
fn d1_adopt_commits_once_and_keeps_the_alarm_under_random_faults() {
    for seed in 0..100 {
        let sim = Sim::new(seed);
        let (club, time) = old_club(&sim, Manner::Plain);
        let faults = [Fault::StorageError, Fault::Crash, Fault::LostCommit, Fault::Eviction, Fault::RepeatedWake];
        faults.iter().for_each(|fault| sim.inject(*fault, 0.03));
        if seed % 2 == 0
            && let Ok(log) = sim.run(club.query(Show))
        {
            assert_eq!(log[0], "adopted gold");
        }
        sim.advance(3 * HOUR);
        assert_eq!(sim.state(&club), ["adopted gold", "created", &renewed(time)]);
    }
}

#[test]
fn d1_a_key_a_table_or_an_alarm_is_enough_and_an_empty_object_stays_empty() {
    let sim = Sim::new(1);
    sim.register(Club::default);
    let [key, table, alarm, empty] = ["key", "table", "alarm", "empty"].map(|name| sim.actor::<Club>(name));
    sim.storage(&key).put_legacy("other", 1);
    sim.storage(&table).sql().execute("CREATE TABLE jobs (due)", ()).unwrap();
    sim.storage(&alarm).set_legacy_alarm(sim.now() + HOUR);
    for club in [key, table, alarm] {
        assert_eq!(sim.run(club.query(Show)).unwrap(), ["adopted ", "created"]);
    }
    assert_eq!(sim.run(empty.query(Show)).unwrap(), [""; 0]);
    assert_eq!(sim.storage(&empty).tables(), [""; 0]);
    sim.run(empty.ask(Note)).unwrap();
    assert_eq!(sim.state(&empty), ["created", "note"]);
}

#[test]
fn d1_an_inspection_adopts_too() {
    let sim = Sim::new(1);
    let (club, _) = old_club(&sim, Manner::Plain);
    assert_eq!(sim.run(club.admin().health()).unwrap().condition, Condition::Starting);
    sim.settle();
    assert_eq!(sim.state(&club), ["adopted gold", "created"]);
}

#[test]
fn d1_a_failing_adopt_refuses_queries_and_takes_sends_until_a_deploy_mends_it() {
    for (manner, cause) in [(Manner::Fails, "`adopt` failed: not yet"), (Manner::Panics, "not ever")] {
        let sim = Sim::new(1);
        let (club, time) = old_club(&sim, manner);
        let error = sim.run(club.query(Show)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert!(error.to_string().contains(cause), "{error}");
        sim.run(club.send(Note)).unwrap();
        sim.advance(2 * HOUR);
        assert_eq!(sim.run(club.admin().health()).unwrap().condition, Condition::FailingToStart);
        assert_eq!(sim.run(club.cancel(Name::of::<Renew>())).unwrap_err().kind(), ErrorKind::Unavailable);
        assert_eq!(sim.state(&club), [""; 0]);

        sim.deploy(Club::default);
        sim.advance(HOUR);
        assert_eq!(sim.state(&club), ["adopted gold", "created", "note", &renewed(time)]);
    }
}

#[test]
fn d1_an_adopt_that_kills_the_process_backs_off_and_keeps_the_alarm() {
    let sim = Sim::new(1);
    let (club, time) = old_club(&sim, Manner::Kills);
    sim.advance(2 * HOUR);
    let health = sim.run(club.admin().health()).unwrap();
    assert!(health.error.unwrap().starts_with("`adopt` keeps being cut off"));
    sim.deploy(Club::default);
    sim.advance(HOUR);
    assert_eq!(sim.state(&club), ["adopted gold", "created", &renewed(time)]);
}

#[test]
fn d1_code_without_adopts_does_not_skip_an_adoption_that_is_owed() {
    let sim = Sim::new(1);
    let (club, _) = old_club(&sim, Manner::Fails);
    sim.run(club.query(Show)).unwrap_err();
    sim.deploy(|| Forgetful);
    sim.advance(HOUR);
    assert!(sim.run(club.admin().health()).unwrap().error.unwrap().contains("lacks `#[actor(adopts)]`"));
}

#[test]
fn d1_a_first_call_that_replaces_cancels_or_resets_is_not_undone_by_adopt() {
    let sim = Sim::new(1);
    let (club, time) = old_club(&sim, Manner::Slow);
    sim.run(club.send_at(Renew, time + HOUR)).unwrap();
    sim.advance(3 * HOUR);
    assert_eq!(sim.state(&club), ["adopted gold", "created", &renewed(time + HOUR)]);

    let sim = Sim::new(1);
    let (club, _) = old_club(&sim, Manner::Slow);
    sim.run(club.cancel(Name::of::<Renew>())).unwrap();
    sim.advance(3 * HOUR);
    assert_eq!(sim.state(&club), ["adopted gold", "created"]);

    let sim = Sim::new(1);
    let (club, _) = old_club(&sim, Manner::Slow);
    sim.run(club.admin().reset()).unwrap();
    sim.advance(3 * HOUR);
    assert_eq!(sim.state(&club), [""; 0]);
}

#[test]
fn d2_lists_and_pages_go_by_prefix_in_key_order() {
    let (sim, kept) = (Sim::new(1), Rc::<RefCell<Option<Legacy>>>::default());
    let shared = kept.clone();
    sim.register(move || Club { kept: shared.clone(), ..Club::default() });
    let club = sim.actor::<Club>("club");
    for (key, value) in [("a:é", 4), ("a:2", 3), ("a;", 9), ("a:", 1), ("A:1", 9), ("a:10", 2), ("a", 9)] {
        sim.storage(&club).put_legacy(key, value);
    }
    sim.run(club.query(Show)).unwrap();
    let old = kept.take().unwrap();

    let all = [("a:", 1), ("a:10", 2), ("a:2", 3), ("a:é", 4)].map(|(key, value)| (key.to_string(), value));
    assert_eq!(old.list::<u8>("a:").unwrap(), all);
    for size in [1, 2, 3, 4, 5, u32::MAX] {
        let pages: Vec<_> = old.pages::<u8>("a:", size).map(Result::unwrap).collect();
        assert_eq!(pages, all.chunks(size as usize).collect::<Vec<_>>());
    }
    assert_eq!(old.list::<u8>("").unwrap().len(), 7);
    assert_eq!(old.pages::<u8>("%", 1).count(), 0);
    assert_eq!((old.get::<u8>("a:1").unwrap(), old.alarm()), (None, None));

    let kinds: Vec<_> = old.pages::<u8>("a:", 0).map(|page| page.unwrap_err().kind()).collect();
    assert_eq!(kinds, [ErrorKind::Invalid]);
    let misfit = old.list::<String>("a:1").unwrap_err();
    assert_eq!(misfit.kind(), ErrorKind::Unreadable);
    assert!(misfit.to_string().contains(r#""a:10""#), "{misfit}");
}

#[test]
fn d2_old_keys_stay_until_destroy_and_nothing_is_adopted_twice() {
    for has_survivor in [false, true] {
        let sim = Sim::new(1);
        let (club, _) = old_club(&sim, Manner::Plain);
        (0..1_200).for_each(|number| sim.storage(&club).put_legacy(&number.to_string(), number));
        sim.run(club.admin().reset()).unwrap();
        sim.settle();
        assert_eq!(sim.storage(&club).legacy_keys().len(), 1_201);

        if has_survivor {
            sim.run(club.send_after(Note, HOUR)).unwrap();
        }
        sim.run(club.admin().destroy()).unwrap();
        sim.crash(&club);
        sim.settle();
        assert_eq!(sim.storage(&club).legacy_keys(), [""; 0]);
        sim.advance(2 * HOUR);
        let expected: &[&str] = if has_survivor { &["created", "note"] } else { &[] };
        assert_eq!(sim.run(club.query(Show)).unwrap(), expected);
        assert_eq!(sim.storage(&club).alarm(), None);
    }
}

#[test]
fn d2_adopt_can_destroy_an_object_that_is_not_wanted() {
    let sim = Sim::new(1);
    let (club, _) = old_club(&sim, Manner::Destroys);
    assert_eq!(sim.run(club.query(Show)).unwrap(), [""; 0]);
    let storage = sim.storage(&club);
    assert_eq!((storage.tables(), storage.legacy_keys(), storage.alarm()), (vec![], vec![], None));
}

#[test]
fn d3_an_old_alarm_that_finds_no_actor_is_logged_and_the_keys_can_still_be_adopted() {
    let sim = Sim::new(1);
    let (club, _) = old_club(&sim, Manner::Plain);
    sim.deploy(|| Forgetful);
    sim.advance(2 * HOUR);
    assert_eq!(sim.trace().matches("an alarm found no actor").count(), 1);
    sim.deploy(Club::default);
    assert_eq!(sim.run(club.query(Show)).unwrap(), ["adopted gold", "created"]);
}

#[test]
fn d1_a_query_that_panics_while_storage_fails_gives_a_new_object_no_alarm_to_adopt() {
    for seed in 0..100 {
        let sim = Sim::new(seed);
        sim.register(Club::default);
        let club = sim.actor::<Club>("new");
        sim.inject(Fault::StorageError, 0.1);
        sim.run(club.query(Panic)).unwrap_err();
        sim.inject(Fault::StorageError, 0.0);
        sim.advance(HOUR);
        assert_eq!(sim.state(&club), [""; 0]);
    }
}

#[test]
fn c2_a_query_sees_a_reset_whose_new_state_storage_has_put_off() {
    let mut put_off = 0;
    for seed in 0..100 {
        let sim = Sim::new(seed);
        sim.register(Club::default);
        let club = sim.actor::<Club>("new");
        sim.run(club.ask(Note)).unwrap();
        sim.inject(Fault::StorageError, 0.1);
        let reset = sim.run(club.admin().reset());
        sim.inject(Fault::StorageError, 0.0);
        if reset.is_ok() {
            put_off += sim.state(&club).len();
            assert_eq!(sim.run(club.query(Show)).unwrap(), [""; 0]);
        }
    }
    assert!(put_off > 0, "storage put off no reset");
}

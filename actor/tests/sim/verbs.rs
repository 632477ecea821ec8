use worker_actor::{
    prelude::*,
    testing::{Fault, Sim},
};

use crate::shop::{Books, Charge, DAY, Daily, Forward, HOUR, SECOND, open};

#[test]
fn run_passes_only_the_time_that_a_call_needs() {
    let sim = Sim::new(1);
    let ((shop, _), start) = (open(&sim), sim.now());
    sim.run(shop.send(Charge(5))).unwrap();
    assert_eq!((sim.now(), sim.state(&shop).cents), (start, 0));
    assert_eq!(sim.run(shop.ask(Charge(7))).unwrap(), 12);
    assert_eq!(sim.now() - start, 2 * SECOND);
}

#[test]
fn settle_finishes_what_is_due_and_leaves_what_is_not() {
    let sim = Sim::new(1);
    let ((shop, _), branch) = (open(&sim), sim.actor("branch"));
    sim.run(shop.send_after(Charge(1), HOUR)).unwrap();
    sim.run(shop.send(Forward(branch.addr().clone(), 9))).unwrap();
    sim.settle();
    assert_eq!((sim.state(&shop).cents, sim.state(&branch).cents), (0, 9));
    sim.run_until(|| sim.state(&shop).cents == 1);
    sim.advance(HOUR);
    assert_eq!(sim.storage(&shop).alarm(), None);
}

#[test]
fn a_year_of_a_daily_job_takes_one_wake_a_day() {
    let sim = Sim::new(1);
    let (shop, _) = open(&sim);
    sim.run(shop.send(Daily)).unwrap();
    sim.advance(365 * DAY);
    assert_eq!((sim.state(&shop).days, sim.storage(&shop).wakes()), (366, 365));
}

#[test]
fn an_outage_runs_nothing_until_it_is_over() {
    let sim = Sim::new(1);
    let (shop, _) = open(&sim);
    sim.run(shop.send(Daily)).unwrap();
    sim.outage(10 * DAY + HOUR);
    assert_eq!(sim.state(&shop).days, 1);
    sim.settle();
    assert_eq!(sim.state(&shop).days, 2);
}

#[test]
fn a_crash_loses_the_running_attempt_and_keeps_its_message() {
    let sim = Sim::new(1);
    let (shop, seen) = open(&sim);
    let reply = sim.spawn(shop.ask(Charge(5)));
    sim.run_until(|| seen.charges.borrow().len() == 1);
    sim.crash(&shop);
    assert_eq!(sim.run(reply).unwrap_err().kind(), ErrorKind::OutcomeUnknown);
    sim.advance(HOUR);
    let charges = seen.charges.take();
    assert_eq!((charges.len(), &charges[0], sim.state(&shop).cents), (2, &charges[1], 5));
}

#[test]
fn an_actor_leaves_memory_on_demand_and_when_idle() {
    let sim = Sim::new(1);
    let (shop, seen) = open(&sim);
    sim.run(shop.send(Charge(1))).unwrap();
    sim.evict(&shop);
    sim.run(shop.ask(Charge(1))).unwrap();
    sim.run(shop.ask(Charge(1))).unwrap();
    assert_eq!(seen.starts.take(), [StartReason::Created, StartReason::Woken]);
    sim.advance(HOUR);
    seen.starts.take();
    assert_eq!(sim.run(shop.ask(Charge(1))).unwrap(), 4);
    assert_eq!((seen.starts.take(), seen.charges.take().len()), (vec![StartReason::Woken], 4));
}

#[test]
fn set_state_is_what_the_next_handler_sees() {
    let sim = Sim::new(1);
    let (shop, _) = open(&sim);
    assert_eq!((sim.state(&shop), sim.storage(&shop).tables().len()), (Books::default(), 0));
    sim.set_state(&shop, Books { cents: 40, days: 0 });
    assert_eq!(sim.run(shop.ask(Charge(2))).unwrap(), 42);
    sim.set_state(&shop, Books { cents: 1, days: 0 });
    assert_eq!(sim.run(shop.ask(Charge(2))).unwrap(), 3);
}

#[test]
fn a_deleted_alarm_never_fires_and_a_forced_wake_does() {
    let sim = Sim::new(1);
    let (shop, _) = open(&sim);
    sim.run(shop.send_after(Charge(1), HOUR)).unwrap();
    assert_eq!(sim.storage(&shop).alarm(), Some(sim.now() + HOUR));
    sim.storage(&shop).delete_alarm();
    sim.advance(DAY);
    assert_eq!(sim.state(&shop).cents, 0);
    sim.wake(&shop);
    sim.settle();
    assert_eq!(sim.state(&shop).cents, 1);
}

#[test]
fn viewers_outlast_an_eviction_but_not_a_crash() {
    let sim = Sim::new(1);
    let (shop, seen) = open(&sim);
    let (stays, leaves) = (sim.connect(&shop).unwrap(), sim.connect(&shop).unwrap());
    let refused = sim.connect_with(&shop, "https://example.com/banned").unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::HandlerFailed);
    sim.evict(&shop);
    leaves.send(&3);
    leaves.close(4000);
    sim.settle();
    assert_eq!((stays.received::<u64>(), leaves.received::<u64>()), (vec![0, 3], vec![0]));
    stays.send_text("ping");
    sim.settle();
    assert_eq!((stays.received_text(), stays.closing()), (vec!["pong".into()], None));
    sim.crash(&shop);
    assert_eq!((stays.closing().unwrap().code(), seen.closings.take()), (1006, vec![4000]));
}

#[test]
fn v1_a_storage_error_as_the_object_boots_closes_the_viewer_who_spoke_and_refuses_a_new_one() {
    let sim = Sim::new(1);
    let (shop, _) = open(&sim);
    let viewer = sim.connect(&shop).unwrap();
    sim.evict(&shop);
    sim.inject(Fault::StorageError, 1.0);
    viewer.send(&3);
    sim.advance(SECOND);
    assert_eq!(viewer.closing().map(|closing| closing.code()), Some(1013));
    assert_eq!(sim.connect(&shop).unwrap_err().kind(), ErrorKind::Unavailable);
}

/// The shop's next version, which knows no `Daily`.
#[actor(messages(Charge), binding = "SHOP")]
struct Kiosk;

impl Actor for Kiosk {
    type State = Books;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }
}

impl Handler<Charge> for Kiosk {
    async fn handle(&self, Charge(cents): Charge, ctx: &Ctx<Self>) -> HandlerResult<u64> {
        ctx.update(|books| books.cents += 100 * cents).await;
        Ok(ctx.state().cents)
    }
}

#[test]
fn a_deploy_puts_another_type_on_the_same_storage() {
    let sim = Sim::new(1);
    let (shop, _) = open(&sim);
    sim.run(shop.send(Daily)).unwrap();
    sim.run(shop.send(Charge(2))).unwrap();
    sim.deploy(|| Kiosk);
    sim.advance(2 * DAY);
    assert_eq!(sim.state(&sim.actor::<Kiosk>("main")), Books { cents: 200, days: 1 });
    assert_eq!(sim.run(shop.admin().health()).unwrap().unreadable, 1);
}

#[test]
fn a_class_that_is_not_registered_says_so() {
    let sim = Sim::new(1);
    let error = sim.run(sim.actor::<Kiosk>("main").send(Charge(1))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Misconfigured);
    assert!(error.to_string().contains("sim.register"), "{error}");
}

#[test]
#[should_panic(expected = "the condition does not hold, and nothing is left to happen")]
fn a_wait_that_cannot_end_fails() {
    let sim = Sim::new(1);
    let (shop, _) = open(&sim);
    sim.run(shop.send(Charge(1))).unwrap();
    sim.run_until(|| sim.state(&shop).cents == 2);
}

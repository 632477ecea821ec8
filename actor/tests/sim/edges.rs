//! Guarantees at edges that need settings of their own.

use std::{cell::Cell, rc::Rc};

use worker_actor::{prelude::*, testing::Sim};

use crate::shop::{HOUR, SECOND};

#[actor(messages(Doomed, Slow, Tick, Once))]
struct Edgy(Rc<Cell<u32>>);

/// The same class before `Once` was added.
#[actor(messages(Slow), binding = "EDGY")]
struct Older;

#[derive(Message, Serialize, Deserialize)]
struct Doomed;

#[derive(Message, Serialize, Deserialize)]
struct Slow;

#[derive(Message, Serialize, Deserialize)]
#[message(alarm)]
struct Tick;

#[derive(Message, Serialize, Deserialize)]
struct Once;

fn short_table(attempt: u32) -> Duration {
    [SECOND, SECOND][attempt as usize]
}

impl Actor for Edgy {
    type State = Option<Timestamp>;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self(Rc::default()))
    }

    fn supervision() -> Supervision {
        Supervision::default().concurrency(1).restart_backoff(Backoff::custom(|_| short_table(2)))
    }
}

impl Actor for Older {
    type State = Option<Timestamp>;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }
}

impl Handler<Slow> for Older {
    async fn handle(&self, _: Slow, _: &Ctx<Self>) -> HandlerResult<()> {
        Ok(())
    }
}

impl Handler<Doomed> for Edgy {
    fn policy(base: Policy) -> Policy {
        base.max_attempts(4).backoff(Backoff::custom(short_table)).on_give_up(Directive::Restart)
    }

    async fn handle(&self, _: Doomed, _: &Ctx<Self>) -> HandlerResult<()> {
        self.0.update(|starts| starts + 1);
        Err(HandlerError::msg("doomed"))
    }
}

impl Handler<Slow> for Edgy {
    async fn handle(&self, _: Slow, ctx: &Ctx<Self>) -> HandlerResult<()> {
        ctx.sleep(SECOND / 2).await;
        Ok(())
    }
}

impl Handler<Tick> for Edgy {
    async fn handle(&self, _: Tick, ctx: &Ctx<Self>) -> HandlerResult<()> {
        ctx.update(|ticked| *ticked = Some(ctx.now())).await;
        Ok(())
    }
}

impl Handler<Once> for Edgy {
    fn policy(base: Policy) -> Policy {
        base.max_attempts(1).max_interruptions(0)
    }

    async fn handle(&self, _: Once, ctx: &Ctx<Self>) -> HandlerResult<()> {
        self.0.update(|starts| starts + 1);
        ctx.sleep(10 * SECOND).await;
        Ok(())
    }
}

fn deploy(sim: &Sim, starts: &Rc<Cell<u32>>) -> Client<Edgy> {
    let starts = starts.clone();
    sim.deploy(move || Edgy(starts.clone()));
    sim.actor("edge")
}

#[test]
fn f1_a_custom_backoff_that_panics_does_not_make_a_message_retry_for_ever() {
    let (sim, starts) = (Sim::new(1), Rc::default());
    let edgy = deploy(&sim, &starts);
    sim.run(edgy.send(Doomed).id("doomed")).unwrap();
    sim.advance(HOUR);
    assert!(matches!(sim.run(edgy.status::<Doomed>("doomed")).unwrap(), Status::Failed(_)));
    assert_eq!(starts.get(), 4);
    sim.run(edgy.ask(Slow)).unwrap();
}

#[test]
fn a5_a_stream_of_operations_leaves_the_last_slot_to_a_due_alarm() {
    let sim = Sim::new(1);
    let edgy = deploy(&sim, &Rc::default());
    let due = sim.now() + SECOND;
    sim.run(edgy.send_all((0..60).map(|_| Slow))).unwrap();
    sim.run(edgy.send_at(Tick, due)).unwrap();
    sim.advance(HOUR);
    assert!(sim.state(&edgy).unwrap() - due < 2 * SECOND);
}

#[test]
fn f4_an_at_most_once_handler_does_not_start_again_after_a_rollback() {
    let (sim, starts) = (Sim::new(1), Rc::default());
    let edgy = deploy(&sim, &starts);
    sim.run(edgy.send(Once).id("once")).unwrap();
    sim.run_until(|| starts.get() == 1);
    sim.deploy(|| Older);
    sim.advance(HOUR);
    deploy(&sim, &starts);
    sim.advance(HOUR);
    let Status::Failed(failure) = sim.run(edgy.status::<Once>("once")).unwrap() else { panic!("it was not given up") };
    assert_eq!((starts.get(), failure.cause()), (1, Cause::Interruption));
}

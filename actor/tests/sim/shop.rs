//! An actor that charges cards at a fake bank.

use std::{cell::RefCell, rc::Rc};

use worker_actor::{
    prelude::*,
    testing::{Clock, Sim, kill_process},
};

pub const SECOND: Duration = Duration::from_secs(1);
pub const HOUR: Duration = Duration::from_secs(3_600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// What the outside has seen.
#[derive(Default)]
pub struct Seen {
    pub charges: RefCell<Vec<String>>,
    pub starts: RefCell<Vec<StartReason>>,
    pub closings: RefCell<Vec<u16>>,
}

#[actor(messages(Charge, Forward, Daily, Misbehave))]
pub struct Shop {
    clock: Clock,
    seen: Rc<Seen>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Books {
    pub cents: u64,
    pub days: u64,
}

pub fn open(sim: &Sim) -> (Client<Shop>, Rc<Seen>) {
    let (clock, seen) = (sim.clock(), Rc::<Seen>::default());
    let shared = seen.clone();
    sim.register(move || Shop { clock: clock.clone(), seen: shared.clone() });
    (sim.actor("main"), seen)
}

impl Actor for Shop {
    type State = Books;

    fn new(_: &Env) -> HandlerResult<Self> {
        Err(HandlerError::msg("this actor runs in the simulator only"))
    }

    async fn started(&self, reason: StartReason, _: &Ctx<Self>) -> HandlerResult<()> {
        self.seen.starts.borrow_mut().push(reason);
        Ok(())
    }

    async fn socket(&self, event: SocketEvent, ctx: &Ctx<Self>) -> HandlerResult<()> {
        match event {
            SocketEvent::Opened(viewer) if viewer.url().is_some_and(|url| url.ends_with("banned")) => {
                return Err(HandlerError::msg("banned"));
            }
            SocketEvent::Opened(viewer) => viewer.send(&ctx.state().cents)?,
            SocketEvent::Message(_, message) => ctx.send(Charge(message.json()?))?,
            SocketEvent::Closed(_, closing) => self.seen.closings.borrow_mut().push(closing.code()),
            _ => {}
        }
        Ok(())
    }
}

#[derive(Message, Serialize, Deserialize)]
#[message(reply = u64)]
pub struct Charge(pub u64);

impl Handler<Charge> for Shop {
    async fn handle(&self, Charge(cents): Charge, ctx: &Ctx<Self>) -> HandlerResult<u64> {
        self.seen.charges.borrow_mut().push(ctx.delivery().idempotency_key().into());
        self.clock.sleep(SECOND).await;
        ctx.update(|books| books.cents += cents).await;
        ctx.broadcast(&ctx.state().cents)?;
        Ok(ctx.state().cents)
    }
}

#[derive(Message, Serialize, Deserialize)]
pub struct Forward(pub Addr<Shop>, pub u64);

impl Handler<Forward> for Shop {
    async fn handle(&self, Forward(to, cents): Forward, ctx: &Ctx<Self>) -> HandlerResult<()> {
        Ok(ctx.send_to(&to, Charge(cents))?)
    }
}

#[derive(Message, Serialize, Deserialize)]
pub struct Daily;

impl Handler<Daily> for Shop {
    async fn handle(&self, _: Daily, ctx: &Ctx<Self>) -> HandlerResult<()> {
        ctx.update(|books| books.days += 1).await;
        Ok(ctx.schedule(Daily, Schedule::every(DAY))?)
    }
}

#[derive(Message, Serialize, Deserialize)]
pub enum Misbehave {
    Panic,
    Kill,
}

impl Handler<Misbehave> for Shop {
    fn policy(base: Policy) -> Policy {
        base.max_attempts(1).max_interruptions(8)
    }

    async fn handle(&self, how: Misbehave, _: &Ctx<Self>) -> HandlerResult<()> {
        match how {
            Misbehave::Panic => panic!("out of stock"),
            Misbehave::Kill => kill_process(),
        }
    }
}

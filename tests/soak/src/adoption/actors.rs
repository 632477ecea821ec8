//! The actor that adopts, and a witness. It hears of each commit through the outbox, which outlasts a destroy.

use std::{
    cell::Cell,
    panic::resume_unwind,
    rc::{Rc, Weak},
};

use worker_actor::{
    adopt::{Adopt, Legacy},
    prelude::*,
    testing::{Sim, kill_process},
};

use super::{
    journal::{Code, Journal, Note, Place},
    plan::{Plan, Setback},
};

pub const HEIR: &str = "heir";
pub const WITNESS: &str = "witness";

/// What outlasts the actors' crashes.
pub struct Outside {
    pub sim: Weak<Sim>,
    pub plan: Plan,
    pub journal: Journal,
    pub setbacks_met: Cell<usize>,
}

#[actor(adopts, messages(Job, Renew), queries(IsAdopted, Panic))]
pub struct Heir(pub Rc<Outside>);

impl Heir {
    fn report(&self, code: Code, ctx: &Ctx<Self>) -> HandlerResult<()> {
        let place = self.0.journal.note(Note::Ran { code, is_adopted: *ctx.state() });
        Ok(ctx.send_to(&Addr::<Witness>::named(WITNESS), Committed(place))?)
    }

    fn read(&self, old: &Legacy, ctx: &Ctx<Self>) -> HandlerResult<()> {
        let Outside { plan, journal, .. } = &*self.0;
        let mut by_key = Vec::new();
        for key in plan.keys_asked_for() {
            by_key.extend(old.get(key)?.map(|value| (key.clone(), value)));
        }
        let rows = plan.rows.as_ref().map(|_| ctx.sql().query("SELECT value FROM old ORDER BY rowid", ()));
        journal.note(Note::Read { by_key, by_prefix: old.list(&plan.prefix)?, rows: rows.transpose()? });
        let (outside, pages) = (self.0.clone(), old.pages(&plan.prefix, plan.page_size));
        ctx.in_commit(move |_| {
            outside.journal.note(Note::Paged(pages.collect::<Result<_, _>>()?));
            Ok(())
        });
        Ok(())
    }
}

impl Actor for Heir {
    /// Whether it came from `adopt`.
    type State = bool;

    fn new(_: &Env) -> HandlerResult<Self> {
        unreachable!("the simulator builds it")
    }

    async fn started(&self, reason: StartReason, ctx: &Ctx<Self>) -> HandlerResult<()> {
        match reason {
            StartReason::Created => self.report(Code::Created, ctx),
            StartReason::Reset => self.report(Code::StartedAfresh, ctx),
            _ => Ok(()),
        }
    }
}

impl Adopt for Heir {
    async fn adopt(&self, old: &Legacy, ctx: &Ctx<Self>) -> HandlerResult<()> {
        let Outside { sim, plan, journal, setbacks_met } = &*self.0;
        let wakes = sim.upgrade().map_or(0, |sim| sim.storage(&sim.actor::<Self>(HEIR)).wakes());
        journal.note(Note::Adopting { alarm: old.alarm().map(|time| time.as_millis()), wakes });
        if plan.wait > 0 {
            ctx.sleep(Duration::from_millis(plan.wait)).await;
        }
        self.read(old, ctx)?;
        ctx.update(|is_adopted| *is_adopted = true).await;
        ctx.send(Job(Code::FollowUp))?;
        old.alarm().map_or(Ok(()), |time| ctx.send_at(Renew, time))?;
        self.report(Code::Adopt, ctx)?;
        // After the effects, so that any that leak from a failed try show.
        let Some(&setback) = plan.setbacks.get(setbacks_met.replace(setbacks_met.get() + 1)) else { return Ok(()) };
        journal.note(Note::SetBack(setback));
        match setback {
            Setback::Fails => Err(HandlerError::permanent("as planned")),
            // It passes the hook by, which takes any panic for the library's.
            Setback::Panics => resume_unwind(Box::new("as planned")),
            Setback::Hangs => std::future::pending().await,
            Setback::Kills => kill_process(),
        }
    }
}

#[derive(Message, Serialize, Deserialize)]
pub struct Job(pub Code);

impl Handler<Job> for Heir {
    async fn handle(&self, Job(code): Job, ctx: &Ctx<Self>) -> HandlerResult<()> {
        self.report(code, ctx)
    }
}

#[derive(Message, Serialize, Deserialize)]
#[message(alarm)]
pub struct Renew;

impl Handler<Renew> for Heir {
    async fn handle(&self, _: Renew, ctx: &Ctx<Self>) -> HandlerResult<()> {
        self.report(Code::Renew(ctx.delivery().scheduled_time().as_millis()), ctx)
    }
}

#[derive(Message, Serialize, Deserialize)]
#[message(reply = bool)]
pub struct IsAdopted;

impl Query<IsAdopted> for Heir {
    fn query(_: IsAdopted, view: &View<Self>) -> HandlerResult<bool> {
        Ok(*view.state())
    }
}

#[derive(Message, Serialize, Deserialize)]
pub struct Panic;

impl Query<Panic> for Heir {
    fn query(_: Panic, _: &View<Self>) -> HandlerResult<()> {
        resume_unwind(Box::new("as planned"))
    }
}

/// The same class without `adopts`.
#[actor(binding = "HEIR")]
pub struct Forgetful;

impl Actor for Forgetful {
    type State = bool;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }
}

#[actor(messages(Committed, Job))]
pub struct Witness;

impl Actor for Witness {
    type State = Vec<Place>;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self)
    }
}

#[derive(Message, Serialize, Deserialize)]
pub struct Committed(Place);

impl Handler<Committed> for Witness {
    async fn handle(&self, Committed(place): Committed, ctx: &Ctx<Self>) -> HandlerResult<()> {
        ctx.update(|commits| commits.push(place)).await;
        Ok(())
    }
}

impl Handler<Job> for Witness {
    async fn handle(&self, job: Job, ctx: &Ctx<Self>) -> HandlerResult<()> {
        Ok(ctx.send_to(&Addr::<Heir>::named(HEIR), job)?)
    }
}

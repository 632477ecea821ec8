//! Code that kills the process at once takes with it the commit just before it, which is not that work's fault.

use std::{cell::Cell, rc::Rc, time::Duration};

use worker_actor::{
    Failure,
    prelude::*,
    testing::{Sim, kill_process},
    workflow::*,
};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Deed {
    Work,
    /// Leaves the work to `failed`.
    Fail,
    Kill,
    /// In a run: kills between two steps.
    KillBetween,
}

#[derive(Message, Serialize, Deserialize)]
struct Job(Deed);

#[derive(Message, Serialize, Deserialize)]
struct Steps(Vec<Deed>);

/// Counts how often it begins its work. Its state is how often that has committed.
#[actor(messages(Job), workflows(Steps))]
#[derive(Default)]
struct Worker(Rc<Cell<u32>>);

impl Actor for Worker {
    type State = u32;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self::default())
    }
}

impl Worker {
    async fn perform(&self, deed: Deed, ctx: &Ctx<Self>) -> HandlerResult<()> {
        match deed {
            Deed::Work => self.0.set(self.0.get() + 1),
            Deed::Fail => return Err(HandlerError::permanent("no")),
            Deed::Kill | Deed::KillBetween => kill_process(),
        }
        ctx.sleep(Duration::from_secs(1)).await;
        ctx.update(|commits| *commits += 1).await;
        Ok(())
    }
}

impl Handler<Job> for Worker {
    async fn handle(&self, Job(deed): Job, ctx: &Ctx<Self>) -> HandlerResult<()> {
        self.perform(deed, ctx).await
    }

    async fn failed(&self, Job(deed): Job, _: &Failure, ctx: &Ctx<Self>) -> HandlerResult<()> {
        if deed == Deed::Fail {
            self.perform(Deed::Work, ctx).await?;
            ctx.dismiss();
        }
        Ok(())
    }
}

impl Workflow<Steps> for Worker {
    async fn run(&self, Steps(deeds): Steps, flow: &Flow<Self>) -> HandlerResult<()> {
        for (number, deed) in deeds.into_iter().enumerate() {
            if deed == Deed::KillBetween {
                kill_process();
            }
            flow.step(format!("step {number}"), async |ctx| self.perform(deed, ctx).await).await?;
        }
        Ok(())
    }
}

/// Sends the messages under their one name. Only the first kill may repeat the work, and only the killer is given up.
#[track_caller]
fn assert_work_commits<M: Message>(messages: impl IntoIterator<Item = M>)
where
    Worker: worker_actor::Accepts<M>,
{
    let (sim, starts) = (Sim::new(1), Rc::new(Cell::new(0)));
    let counted = starts.clone();
    sim.register(move || Worker(counted.clone()));
    let worker = sim.actor::<Worker>("a");
    messages.into_iter().for_each(|message| drop(sim.run(worker.send(message)).unwrap()));
    sim.advance(Duration::from_secs(86_400));
    let dead = sim.run(worker.admin().dead(None, 10)).unwrap().items.len();
    assert_eq!((starts.get(), sim.state(&worker), dead), (2, 1, 1), "starts, commits and dead letters");
}

#[test]
fn f4_a_handler_commits_though_the_message_behind_it_kills_the_process() {
    assert_work_commits([Job(Deed::Work), Job(Deed::Kill)]);
}

#[test]
fn s4_a_failed_hook_commits_though_the_message_behind_it_kills_the_process() {
    assert_work_commits([Job(Deed::Fail), Job(Deed::Kill)]);
}

#[test]
fn w1_a_step_commits_though_the_next_step_kills_the_process() {
    assert_work_commits([Steps(vec![Deed::Work, Deed::Kill])]);
}

#[test]
fn w1_a_step_commits_though_the_code_after_it_kills_the_process() {
    assert_work_commits([Steps(vec![Deed::Work, Deed::KillBetween])]);
}

#[test]
fn w1_a_last_step_commits_though_the_run_behind_it_kills_the_process() {
    assert_work_commits([Steps(vec![Deed::Work]), Steps(vec![Deed::Kill])]);
}

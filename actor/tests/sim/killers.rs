//! Code that kills the process at once takes with it the commit just before it, which is not that work's fault.

use std::{cell::Cell, rc::Rc, time::Duration};

use worker_actor::{
    Failure, StartReason,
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
    /// In a run: takes an event.
    Receive,
    /// Does the work, and resets the actor, whose `started` then kills.
    Reset,
}

#[derive(Message, Serialize, Deserialize)]
struct Go;

#[derive(Message, Serialize, Deserialize)]
struct Job(Deed);

#[derive(Message, Serialize, Deserialize)]
struct Steps(Vec<Deed>);

/// Counts how often it begins its work. Its state is how often that has committed.
#[actor(messages(Job), workflows(Steps), events(Go))]
#[derive(Default)]
struct Worker(Rc<Cell<u32>>);

impl Actor for Worker {
    type State = u32;

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self::default())
    }

    fn reset(commits: &u32) -> u32 {
        *commits
    }

    async fn started(&self, reason: StartReason, _: &Ctx<Self>) -> HandlerResult<()> {
        if reason == StartReason::Reset { kill_process() } else { Ok(()) }
    }
}

impl Worker {
    async fn perform(&self, deed: Deed, ctx: &Ctx<Self>) -> HandlerResult<()> {
        match deed {
            Deed::Fail => return Err(HandlerError::permanent("no")),
            Deed::Kill => kill_process(),
            _ => self.0.set(self.0.get() + 1),
        }
        ctx.sleep(Duration::from_secs(1)).await;
        ctx.update(|commits| *commits += 1).await;
        if deed == Deed::Reset {
            ctx.reset();
        }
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
            let name = format!("step {number}");
            match deed {
                Deed::KillBetween => kill_process(),
                Deed::Receive => flow.receive::<Go>(name).await.map(drop)?,
                _ => flow.step(name, async |ctx| self.perform(deed, ctx).await).await?,
            }
        }
        Ok(())
    }
}

/// Sends the messages under their one name. Only the first kill may repeat the work. Returns the dead letters' ids.
#[track_caller]
fn dead_after<M: Message>(messages: impl IntoIterator<Item = M>) -> Vec<String>
where
    Worker: worker_actor::Accepts<M>,
{
    let (sim, starts) = (Sim::new(1), Rc::new(Cell::new(0)));
    let counted = starts.clone();
    sim.register(move || Worker(counted.clone()));
    let worker = sim.actor::<Worker>("a");
    sim.run(worker.send::<Go>(Go)).unwrap();
    for (id, message) in ["first", "second"].into_iter().zip(messages) {
        sim.run(worker.send(message).id(id)).unwrap();
    }
    sim.advance(Duration::from_secs(7_200));
    assert_eq!((starts.get(), sim.state(&worker)), (2, 1), "starts and commits");
    sim.run(worker.admin().dead(None, 10)).unwrap().items.into_iter().filter_map(|item| item.id).collect()
}

#[test]
fn f4_a_handler_commits_though_the_message_behind_it_kills_the_process() {
    assert_eq!(dead_after([Job(Deed::Work), Job(Deed::Kill)]), ["second"]);
}

#[test]
fn s4_a_failed_hook_commits_though_the_message_behind_it_kills_the_process() {
    assert_eq!(dead_after([Job(Deed::Fail), Job(Deed::Kill)]), ["second"]);
}

#[test]
fn w1_a_step_commits_though_the_next_step_or_the_code_after_it_kills_the_process() {
    for killer in [Deed::Kill, Deed::KillBetween] {
        assert_eq!(dead_after([Steps(vec![Deed::Work, killer])]), ["first"]);
    }
}

#[test]
fn w1_a_run_ends_though_the_run_behind_it_kills_the_process() {
    for deeds in [vec![Deed::Work], vec![Deed::Work, Deed::Receive]] {
        assert_eq!(dead_after([Steps(deeds), Steps(vec![Deed::Kill])]), ["second"]);
    }
}

#[test]
fn s3_a_start_that_kills_the_process_is_not_charged_to_the_reset_before_it() {
    assert_eq!(dead_after([Job(Deed::Reset)]), [""; 0]);
    assert_eq!(dead_after([Steps(vec![Deed::Reset])]), [""; 0]);
}

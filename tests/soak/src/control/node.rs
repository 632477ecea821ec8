//! The actor, with its messages grouped in two ways. Its attempts follow the plan, and write down what they see.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    panic::resume_unwind,
    rc::Rc,
};

use worker_actor::{
    Accepts, Signal,
    control::{BatchHandler, Group, Priority},
    prelude::*,
    testing::{Clock, Sim, kill_process},
    workflow::{Flow, Workflow},
};

use super::{
    journal::{Journal, Note, Place, Start},
    plan::{Code, End, Kind, Letter, LetterId, Order, Plan, SERIES_BEGINS, Verb},
};

thread_local! {
    /// Policies are plain functions, so this is how a seed's reach them.
    static RULES: Cell<Option<Rules>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
struct Rules {
    code: Code,
    concurrency: usize,
    starts_per_event: u32,
    window: u64,
    debounce: (u64, u64),
}

/// What outlives every crash.
pub struct Outside {
    pub plan: Plan,
    pub journal: Journal,
    pub began: u64,
    clock: Clock,
    tried: RefCell<BTreeSet<LetterId>>,
    /// Each run's letter, and when it began.
    runs: RefCell<BTreeSet<(LetterId, u64)>>,
    running: RefCell<Vec<Running>>,
    /// Each attempt and each step holds a clone while it works.
    slot: Rc<()>,
}

struct Running {
    place: Place,
    group: (Kind, Option<u8>),
    signal: Signal,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub commits: Vec<Vec<LetterId>>,
    pub ticks: Vec<u64>,
}

#[derive(Message, Serialize, Deserialize)]
#[message(alarm)]
pub struct Tick;

#[derive(Message, Serialize, Deserialize)]
#[message(priority = High)]
pub struct Steer(pub Order);

macro_rules! letter {
    ($(#[$of_type:meta])* $kind:ident, [$($group:meta)?], [$($region:meta)?], [$($priority:meta)?]) => {
        #[derive(Message, Serialize, Deserialize)]
        $(#[$of_type])*
        pub struct $kind {
            pub id: LetterId,
            #[message(key)]
            pub key: usize,
            $(#[$group])?
            pub group: u8,
            $(#[$region])?
            pub region: u8,
            $(#[$priority])?
            pub priority: Priority,
        }
    };
}

macro_rules! version {
    ($actor:ident) => {
        #[actor(messages(Call, Ring, Tick, Steer), batches(Line), workflows(Trip), binding = "PACED")]
        pub struct $actor(pub Rc<Outside>);

        impl Actor for $actor {
            type State = Record;

            fn new(_: &Env) -> HandlerResult<Self> {
                Err(HandlerError::msg("this actor runs in the simulator only"))
            }

            fn supervision() -> Supervision {
                supervision()
            }

            async fn started(&self, _: StartReason, ctx: &Ctx<Self>) -> HandlerResult<()> {
                self.0.journal.note(Note::Booted);
                self.0.declare(ctx)
            }
        }

        impl Handler<Call> for $actor {
            fn policy(base: Policy) -> Policy {
                policy(base, Kind::Call)
            }

            async fn handle(&self, call: Call, ctx: &Ctx<Self>) -> HandlerResult<()> {
                self.0.attempt(Kind::Call, vec![call.id], ctx).await
            }
        }

        impl Handler<Ring> for $actor {
            fn policy(base: Policy) -> Policy {
                policy(base, Kind::Ring).debounce(ms(rules().debounce.0), ms(rules().debounce.1))
            }

            async fn handle(&self, ring: Ring, ctx: &Ctx<Self>) -> HandlerResult<()> {
                self.0.attempt(Kind::Ring, vec![ring.id], ctx).await
            }
        }

        impl Handler<Tick> for $actor {
            fn policy(base: Policy) -> Policy {
                policy(base, Kind::Tick)
            }

            async fn handle(&self, _: Tick, ctx: &Ctx<Self>) -> HandlerResult<()> {
                self.0.attempt(Kind::Tick, Vec::new(), ctx).await
            }
        }

        impl Handler<Steer> for $actor {
            async fn handle(&self, Steer(order): Steer, ctx: &Ctx<Self>) -> HandlerResult<()> {
                obey(order, ctx);
                Ok(())
            }
        }

        impl BatchHandler<Line> for $actor {
            fn policy(base: Policy) -> Policy {
                policy(base, Kind::Line).batch(rules().code.batch.0, ms(rules().code.batch.1))
            }

            async fn handle(&self, lines: Vec<Line>, ctx: &Ctx<Self>) -> HandlerResult<()> {
                self.0.attempt(Kind::Line, lines.iter().map(|line| line.id).collect(), ctx).await
            }
        }

        impl Workflow<Trip> for $actor {
            fn policy(base: Policy) -> Policy {
                policy(base, Kind::Trip)
            }

            async fn run(&self, trip: Trip, flow: &Flow<Self>) -> HandlerResult<()> {
                self.0.note_run(trip.id, flow.now().as_millis());
                flow.sleep("rest", ms(10)).await?;
                Ok(flow.step("travel", async |ctx| self.0.work(None, vec![trip.id], ctx).await).await?)
            }
        }
    };
}

pub use self::by_group::{Call, Paced};

mod by_group {
    use super::*;

    letter!(Call, [message(group)], [], [message(priority)]);
    letter!(
        #[message(alarm)]
        Ring,
        [message(group)],
        [],
        [message(priority)]
    );
    letter!(Line, [message(group)], [], [message(priority)]);
    letter!(Trip, [message(group)], [], [message(priority)]);
    version!(Paced);
}

mod by_region {
    use super::*;

    letter!(Call, [], [], []);
    letter!(
        #[message(alarm)]
        Ring,
        [],
        [message(group)],
        []
    );
    letter!(Line, [], [message(group)], []);
    letter!(Trip, [], [message(group)], [message(priority)]);
    version!(Regrouped);
}

pub fn envelope(id: LetterId, Letter { kind, key, group, region, priority, .. }: Letter) -> Envelope<Paced> {
    let envelope = match kind {
        Kind::Call => Envelope::new(Call { id, key, group, region, priority }),
        Kind::Ring => Envelope::new(by_group::Ring { id, key, group, region, priority }),
        Kind::Line => Envelope::new(by_group::Line { id, key, group, region, priority }),
        Kind::Trip => Envelope::new(by_group::Trip { id, key, group, region, priority }),
        Kind::Tick => Envelope::new(Tick),
    };
    envelope.id(id.to_string())
}

pub fn group(order: Order) -> Group {
    order.group.into_iter().fold(Group::new(format!("{:?}", order.kind)), Group::with)
}

fn obey<A: Actor>(order: Order, ctx: &Ctx<A>) {
    match order.verb {
        Verb::Pause => ctx.pause(group(order)),
        Verb::Unpause => ctx.unpause(group(order)),
        Verb::Cancel => ctx.cancel_group(group(order)),
        Verb::Throttle(starts) => ctx.set_throttle(group(order), starts, ms(rules().window)),
    }
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn rules() -> Rules {
    RULES.get().expect("a plan is running")
}

fn supervision() -> Supervision {
    let policy = Policy::default().timeout(ms(1_000)).retry_timeouts(true).max_attempts(3).max_interruptions(50);
    Supervision::default()
        .policy(policy.backoff(Backoff::fixed(ms(150))))
        .concurrency(rules().concurrency)
        .starts_per_event(rules().starts_per_event)
}

fn policy(mut policy: Policy, kind: Kind) -> Policy {
    let limits = rules().code.limits(kind);
    policy = limits.throttle.into_iter().fold(policy, |policy, starts| policy.throttle(starts, ms(rules().window)));
    policy = limits.concurrency.into_iter().fold(policy, Policy::concurrency);
    limits.expires_after.map(ms).into_iter().fold(policy, Policy::expires_after)
}

impl Outside {
    pub fn new(sim: &Rc<Sim>, plan: Plan, is_traced: bool) -> Rc<Self> {
        let (journal, began, clock) = (Journal::new(sim, is_traced), sim.now().as_millis(), sim.clock());
        let (tried, runs, running, slot) = Default::default();
        Rc::new(Self { plan, journal, began, clock, tried, runs, running, slot })
    }

    pub fn deploy(self: &Rc<Self>, sim: &Sim, code: Code) {
        let (outside, Plan { concurrency, starts_per_event, window, debounce, .. }) = (self.clone(), &self.plan);
        let (concurrency, starts_per_event, window, debounce) = (*concurrency, *starts_per_event, *window, *debounce);
        RULES.set(Some(Rules { code, concurrency, starts_per_event, window, debounce }));
        if code.is_regrouped {
            sim.deploy(move || by_region::Regrouped(outside.clone()));
        } else {
            sim.deploy(move || Paced(outside.clone()));
        }
    }

    fn declare<A: Actor + Accepts<Tick>>(&self, ctx: &Ctx<A>) -> HandlerResult<()> {
        let (series, first) = (self.plan.series, Timestamp::from_millis(self.began + SERIES_BEGINS));
        let last = first + ms(series.period * (series.runs - 1));
        let schedule = Schedule::every(ms(series.period)).jitter(ms(series.jitter)).starting(first).until(last);
        Ok(ctx.schedule(Tick, if series.catches_up { schedule.catch_up(Duration::MAX) } else { schedule })?)
    }

    fn start(&self, kind: Kind, letters: Vec<LetterId>, time: u64) -> Start {
        let code = rules().code;
        let group = letters.first().and_then(|id| code.group_of(&self.plan.letters[*id]));
        let slots_taken = Rc::strong_count(&self.slot);
        Start { kind, letters, group, code, time, scheduled: None, key: String::new(), running: 1, slots_taken }
    }

    /// A replay is no start.
    fn note_run(&self, id: LetterId, began: u64) {
        if self.runs.borrow_mut().insert((id, began)) {
            self.journal.note(Note::Began(self.start(Kind::Trip, vec![id], began).into()));
        }
    }

    async fn attempt<A: Actor<State = Record>>(
        &self,
        kind: Kind,
        ids: Vec<LetterId>,
        ctx: &Ctx<A>,
    ) -> HandlerResult<()> {
        let start = self.start(kind, ids.clone(), self.clock.now().as_millis());
        let (group, delivery) = ((kind, start.group), ctx.delivery());
        let others = self.running.borrow().iter().filter(|it| it.group == group && !it.signal.is_aborted()).count();
        let (scheduled, key) = (Some(delivery.scheduled_time().as_millis()), delivery.idempotency_key().into());
        let place = self.journal.note(Note::Began(Start { scheduled, key, running: others + 1, ..start }.into()));
        self.running.borrow_mut().push(Running { place, group, signal: ctx.signal().clone() });
        let _gone = Leaves(self, place);
        self.work(Some(place), ids, ctx).await
    }

    /// A batch ends as the first of its letters does that has a say.
    async fn work<A: Actor<State = Record>>(
        &self,
        start: Option<Place>,
        ids: Vec<LetterId>,
        ctx: &Ctx<A>,
    ) -> HandlerResult<()> {
        let _slot = self.slot.clone();
        let end_of = |id: &LetterId| match self.plan.letters[*id] {
            Letter { is_bad: true, .. } => End::Error,
            Letter { first, .. } if self.tried.borrow_mut().insert(*id) => first,
            _ => End::Succeed,
        };
        let ends: Vec<_> = ids.iter().map(end_of).collect();
        if let Some(takes) = ids.first().map(|id| self.plan.letters[*id].takes).filter(|takes| *takes > 0) {
            self.clock.sleep(ms(takes)).await;
        }
        match ends.into_iter().find(|end| *end != End::Succeed).unwrap_or_default() {
            End::Succeed if ids.is_empty() => {
                ctx.update(|record| record.ticks.push(ctx.delivery().scheduled_time().as_millis())).await;
            }
            End::Succeed => ctx.update(|record| record.commits.push(ids)).await,
            End::Error => return Err(HandlerError::msg("planned")),
            End::Hang => ctx.signal().aborted().await,
            End::Throttled(span) => {
                if let Some(start) = start.filter(|_| !ctx.signal().is_aborted()) {
                    self.journal.note(Note::Throttled(start, span));
                }
                return Err(HandlerError::throttled(ms(span)));
            }
            // This skips the panic hook, which is left to catch the panics that nobody planned.
            End::Panic => resume_unwind(Box::new("planned")),
            End::Kill => kill_process(),
        }
        Ok(())
    }
}

/// Takes an attempt off the list of those that run, however it ends.
struct Leaves<'a>(&'a Outside, Place);

impl Drop for Leaves<'_> {
    fn drop(&mut self) {
        self.0.running.borrow_mut().retain(|running| running.place != self.1);
    }
}

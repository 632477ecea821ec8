//! Asking the scheduler for work, and playing the user's code. Hooks succeed at once unless a test takes hold of them.

use super::*;

/// What a handler or a `failed` hook was given.
#[derive(Clone, Debug, PartialEq)]
pub struct Begun {
    pub name: Name,
    pub key: Key,
    pub payload: Rc<Vec<u8>>,
    pub scheduled: Millis,
    /// Counted from 1.
    pub attempt: u32,
    /// Set for a `failed` hook.
    pub failure: Option<Failure>,
    pub durability: Durability,
    pub suspect: Suspect,
    pub times_out: Millis,
}

impl Begun {
    pub fn number(&self) -> u32 {
        codec::decode("number", &self.payload).unwrap()
    }

    pub(super) fn of(work: Work) -> Option<(Self, Run)> {
        let Work::Start(run, Code::Handler { payload, attempt, failure, .. }) = work else { return None };
        let Attempt { name, key, scheduled, number: attempt, .. } = attempt;
        let (durability, suspect, times_out) = (run.durability(), run.suspect(), run.deadline(0));
        Some((Self { name, key, payload, scheduled, attempt, failure, durability, suspect, times_out }, run))
    }
}

/// The actor's start.
impl World {
    /// Creates the actor if need be, and starts it unless it is up.
    #[track_caller]
    pub fn started(&mut self) {
        drop(self.request(true));
    }

    /// Drops the actor's struct, and begins its `started`, which goes on running.
    #[track_caller]
    pub fn begin_start(&mut self) -> Run {
        self.scheduler.unload();
        self.scheduler.arrive(Arrival::Client);
        let work = self.ask_past(Turn::Request { creates: true }, |code| matches!(code, Code::Reset));
        let Some(Work::Start(mut run, Code::Started(_))) = work.unwrap() else { panic!("no start is due") };
        self.scheduler.keep(&mut run).unwrap();
        run
    }

    /// Starts the actor anew, with a `started` that ends like this.
    #[track_caller]
    pub fn start_ends(&mut self, ending: Ending) {
        let run = self.begin_start();
        let succeeds = matches!(ending, Ending::Done(_));
        assert_eq!(self.end_run(run, ending).unwrap().is_ok(), succeeds);
    }
}

/// Handlers and `failed` hooks.
impl World {
    /// What may start in the open wake or, without one, after a call. It is left unstarted.
    pub fn peek(&mut self) -> Option<Begun> {
        self.next_handler().unwrap().map(|(begun, _)| begun)
    }

    /// Starts what [`Self::peek`] shows. It goes on running.
    pub fn try_begin(&mut self) -> Result<Option<Begun>> {
        self.next_handler()?.map(|(begun, run)| self.keep(begun, run)).transpose()
    }

    /// Completes all that [`Self::peek`] shows in turn, and returns the payloads.
    pub fn run_all(&mut self) -> Vec<u32> {
        self.auditing_once(|w| {
            let mut numbers = Vec::new();
            while let Some((begun, run)) = w.next_handler().unwrap() {
                numbers.push(begun.number());
                w.complete_at_once(run, done([])).unwrap();
                assert!(numbers.len() <= 2_000, "the event never ends");
            }
            numbers
        })
    }

    /// Starts the `failed` hook that is owed, if it may start. It goes on running.
    pub fn begin_hook(&mut self) -> Option<Begun> {
        self.scheduler.arrive(Arrival::Mail);
        let work = self.ask_past(Turn::Free, |code| matches!(code, Code::Reset | Code::Started(_))).unwrap();
        let (hook, run) = work.and_then(Begun::of).filter(|(begun, _)| begun.failure.is_some())?;
        Some(self.keep(hook, run).unwrap())
    }

    /// Hands a run back. A `failed` hook that follows from it is only owed.
    #[track_caller]
    pub fn try_end(&mut self, begun: &Begun, ending: Ending) -> Result<()> {
        let index = self.tasks.iter().position(|(other, _)| other == begun).expect("it is not running");
        let (_, run) = self.tasks.remove(index);
        if run.is_voided() { Ok(()) } else { self.end_run(run, ending).map(drop) }
    }

    #[track_caller]
    pub fn end(&mut self, begun: &Begun, ending: Ending) {
        self.try_end(begun, ending).unwrap();
    }

    #[track_caller]
    pub fn finish(&mut self, begun: &Begun) {
        self.end(begun, done([]));
    }

    /// Fails an attempt, and returns its `failed` hook, which goes on running.
    #[track_caller]
    pub fn fail_into_hook(&mut self, begun: &Begun, fault: Fault) -> Option<Begun> {
        self.end(begun, Ending::Failed(fault));
        self.begin_hook()
    }

    /// Fails an attempt, and completes its `failed` hook.
    #[track_caller]
    pub fn fail(&mut self, begun: &Begun, fault: Fault) {
        if let Some(hook) = self.fail_into_hook(begun, fault) {
            self.finish(&hook);
        }
    }

    /// When a handler's grace would end, if it were voided now.
    pub fn grace_ends(&self, begun: &Begun) -> Millis {
        let (_, run) = self.tasks.iter().find(|(other, _)| other == begun).expect("it is not running");
        self.scheduler.void(run).deadline(0)
    }

    /// The handlers and hooks that have not returned, voided or not.
    pub fn tasks(&self) -> Vec<Begun> {
        self.tasks.iter().map(|(begun, _)| begun.clone()).collect()
    }
}

/// Wakes. Each of these is one, and so does a wake's share of the sweeps first.
impl World {
    pub fn in_wake<V>(&mut self, steps: impl FnOnce(&mut Self) -> V) -> V {
        self.scheduler.arrive(Arrival::Wake { is_retry: false });
        let value = steps(self);
        self.scheduler.end_wake();
        value
    }

    /// What a wake starts first. It is left unstarted.
    pub fn next(&mut self) -> Option<Begun> {
        self.in_wake(Self::peek)
    }

    #[track_caller]
    pub fn start(&mut self) -> Begun {
        self.in_wake(Self::try_begin).unwrap().expect("nothing can start")
    }

    #[track_caller]
    pub fn fail_next(&mut self, fault: Fault) {
        let begun = self.start();
        self.fail(&begun, fault);
    }

    #[track_caller]
    pub fn park_next(&mut self) {
        let begun = self.start();
        self.end(&begun, unreadable());
    }

    /// Completes all that one wake at `time` can start, and returns the payloads.
    pub fn wake_at(&mut self, time: Millis) -> Vec<u32> {
        self.go_to(time).in_wake(Self::run_all)
    }

    /// Gives up all that is due a millisecond from now.
    pub fn bury_all(&mut self) {
        self.tick().auditing_once(|w| {
            while let Some(begun) = w.in_wake(Self::try_begin).unwrap() {
                w.fail(&begun, permanent());
            }
        });
    }

    pub fn sweep_on(&mut self) {
        self.next();
    }

    pub fn sweep_to_the_end(&mut self) {
        for _ in 0..10 {
            if !self.is_sweeping() {
                return;
            }
            self.sweep_on();
        }
        panic!("the sweeps do not end");
    }

    /// The first call that a wake makes to another actor. It is open until its run is answered or dropped.
    pub fn try_ship(&mut self) -> Result<Option<(Run, Outgoing)>> {
        Ok(match self.in_wake(|w| w.ask(Turn::Free))? {
            Some(Work::Ship(run, outgoing)) => Some((run, outgoing)),
            _ => None,
        })
    }

    pub fn ship(&mut self) -> Option<(Run, Outgoing)> {
        self.try_ship().unwrap()
    }

    /// Has the first call refused from its first parcel on.
    #[track_caller]
    pub fn refuse(&mut self, kind: ErrorKind) {
        let (call, _) = self.ship().expect("nothing is shipped");
        self.answer(call, refusal(kind));
    }

    /// Has the first call accepted in full, and returns what it carried.
    pub fn accept(&mut self) -> Option<Shipment> {
        let (call, Outgoing { shipment, .. }) = self.ship()?;
        self.answer(call, Reception { accepted: shipment.parcels.len(), refusal: None });
        Some(shipment)
    }

    /// Has all that is due accepted, a call in each millisecond, and returns it.
    pub fn deliver(&mut self) -> Vec<Parcel> {
        std::iter::from_fn(|| self.tick().accept()).flat_map(|shipment| shipment.parcels).collect()
    }
}

/// The supervisor's loop.
impl World {
    /// The inner error says why the run's effects were discarded.
    pub fn end_run(&mut self, run: Run, ending: Ending) -> Result<Result<(), String>> {
        let finished = self.scheduler.finish(run, ending);
        self.publish(finished)
    }

    /// Ends a call to another actor.
    pub fn answer(&mut self, call: Run, reception: Reception) {
        drop(self.end_run(call, Ending::Received(reception)).unwrap());
    }

    /// The next request, shipment or handler.
    pub(super) fn ask(&mut self, turn: Turn) -> Result<Option<Work>> {
        self.ask_past(turn, |code| !matches!(code, Code::Request | Code::Handler { failure: None, .. }))
    }

    /// The next work, after completing the code that `is_passed`.
    fn ask_past(&mut self, turn: Turn, is_passed: fn(&Code) -> bool) -> Result<Option<Work>> {
        for _ in 0..1_000 {
            let work = self.scheduler.next(turn);
            match self.publish(work)? {
                Some(Work::Done) => {}
                Some(Work::Start(run, code)) if is_passed(&code) => {
                    if matches!(code, Code::Started(_)) {
                        self.scheduler.migrate()?;
                    }
                    let ending = if matches!(code, Code::Reset) { new_state(codec::pack(&())) } else { done([]) };
                    self.complete_at_once(run, ending)?;
                }
                work => return Ok(work),
            }
        }
        panic!("the scheduler spins");
    }

    /// Mail renews the budget of starts and ends a wake's calls, so neither that budget nor the outbox gets in the way.
    fn next_handler(&mut self) -> Result<Option<(Begun, Run)>> {
        self.scheduler.arrive(Arrival::Mail);
        Ok(self.ask(Turn::Free)?.and_then(Begun::of))
    }

    fn keep(&mut self, begun: Begun, mut run: Run) -> Result<Begun> {
        let kept = self.scheduler.keep(&mut run).map(|()| self.tasks.push((begun.clone(), run)));
        self.publish(kept).map(|()| begun)
    }

    fn complete_at_once(&mut self, mut run: Run, ending: Ending) -> Result<()> {
        if run.durability() == Durability::Upfront {
            self.scheduler.keep(&mut run)?;
        }
        self.end_run(run, ending).map(|finished| finished.expect("its effects were discarded"))
    }
}

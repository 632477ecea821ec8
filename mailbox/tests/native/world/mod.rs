//! A scheduler on SQLite, driven the way the supervisor drives it, and audited after every step.
//!
//! This file boots it. `calls` brings events in, `runs` plays the user's code, and `outputs` reads what came of it.

mod calls;
mod deploy;
mod inputs;
mod outputs;
mod runs;

pub use std::time::Duration;
use std::{cell::RefCell, ops::Deref, rc::Rc};

pub use worker_mailbox::*;

pub use self::{
    deploy::{Deploy, Kind},
    inputs::*,
    outputs::*,
    runs::Begun,
};
use super::disk::{Disk, counting_sql};

pub struct World {
    pub scheduler: Scheduler,
    pub disk: Rc<Disk>,
    pub deploy: Deploy,
    pub now: Millis,
    /// The audit knows only plain handlers: no groups, runs or events.
    pub audits: bool,
    /// Handlers and `failed` hooks that have not returned.
    tasks: Vec<(Begun, Run)>,
    notices: Vec<Notice>,
    blamed: Rc<Blamed>,
    boots: u128,
}

#[derive(Default)]
struct Blamed(RefCell<Vec<Suspect>>);

impl Blame for Blamed {
    fn blame(&self, suspect: Suspect) {
        self.0.borrow_mut().push(suspect);
    }
}

impl Deref for World {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.scheduler.store()
    }
}

impl World {
    /// An actor that has started.
    pub fn new() -> Self {
        Self::of(Deploy::default())
    }

    pub fn with(rules: Supervision) -> Self {
        Self::of(Deploy { rules, ..Deploy::default() })
    }

    pub fn with_policy(policy: Policy) -> Self {
        Self::of(Deploy { policy: Some(policy), ..Deploy::default() })
    }

    pub fn of(deploy: Deploy) -> Self {
        let mut world = Self::on(NativeSql::in_memory().unwrap(), deploy);
        world.started();
        world
    }

    /// An actor that has started, on SQLite that counts its steps.
    pub fn counting(rules: Supervision) -> Self {
        let mut world = Self::on(counting_sql(), Deploy { rules, ..Deploy::default() });
        world.started();
        world
    }

    /// An actor that has started, for so many rows that an audit after each step would take too long.
    pub fn unaudited() -> Self {
        Self { audits: false, ..Self::new() }
    }

    /// An actor that has started with these kinds, beside or in place of the usual ones. It is not audited.
    pub fn declaring(rules: Supervision, kinds: impl IntoIterator<Item = Kind>) -> Self {
        let mut deploy = Deploy { rules, ..Deploy::default() };
        kinds.into_iter().for_each(|kind| deploy.declare(kind));
        let mut world = Self { audits: false, ..Self::on(counting_sql(), deploy) };
        world.started();
        world
    }

    /// An actor that does not exist yet.
    pub fn vacant() -> Self {
        Self::on(NativeSql::in_memory().unwrap(), Deploy::default())
    }

    /// The first release's database, with so many more operations, results and senders, a minute after it was written.
    pub fn of_format_1(more: u64) -> Self {
        let deploy = Deploy { kinds: ["Kind", "Work", "Remind", "Novel"].map(Kind::new).into(), ..Deploy::default() };
        let mut world = Self::on(counting_sql(), deploy);
        let written = world.disk.plant_format_1();
        if more > 0 {
            world.disk.grow_format_1(more);
        }
        world.go_to(written + 60_000).reopen();
        world
    }

    pub fn on(native: NativeSql, deploy: Deploy) -> Self {
        let (disk, blamed) = (Rc::new(Disk::new(native)), Rc::default());
        let scheduler = open(&disk, &blamed, &deploy, 1 << 100, T, None).unwrap();
        Self { scheduler, disk, deploy, now: T, audits: true, tasks: Vec::new(), notices: Vec::new(), blamed, boots: 1 }
    }

    pub fn go_to(&mut self, time: Millis) -> &mut Self {
        self.now = time;
        self.scheduler.set_time(time);
        self
    }

    /// Lets a millisecond pass, so that what the actor has just sent is due.
    pub fn tick(&mut self) -> &mut Self {
        self.go_to(self.now + 1)
    }

    /// Loses all that is in memory, as a crash, a deploy or an eviction does.
    pub fn reopen(&mut self) {
        self.try_reopen().unwrap();
    }

    pub fn try_reopen(&mut self) -> Result<()> {
        self.boot((self.boots + 1) << 100, None)
    }

    /// Reopens with code that declares this kind. The audits end.
    pub fn redeploy(&mut self, kind: Kind) {
        self.deploy.declare(kind);
        self.audits = false;
        self.reopen();
    }

    /// Overwrites the record of the message whose payload is this number, between two boots.
    pub fn plant_record(&mut self, number: u32, record: &[u8]) {
        self.disk.plant_record(number, record);
        self.reopen();
    }

    /// Boots and recovers after a panic in the suspect's code.
    pub fn trap(&mut self, suspect: Suspect) {
        self.boot_after(panic_in(suspect));
        self.scheduler.arrive(Arrival::Recovery);
        assert!(self.ask(Turn::Free).unwrap().is_none(), "recovery starts no handler");
    }

    /// Boots after a trap has taken the present boot, and does not recover yet.
    pub fn boot_after(&mut self, trap: Trap) {
        self.boot((self.boots + 1) << 100, Some(Trap { seed: self.boots << 100, ..trap })).unwrap();
    }

    pub fn boot(&mut self, seed: u128, trap: Option<Trap>) -> Result<()> {
        self.boots += 1;
        self.tasks.clear();
        self.notices.clear();
        self.scheduler = open(&self.disk, &self.blamed, &self.deploy, seed, self.now, trap)?;
        Ok(())
    }

    /// Brings memory in line with what has committed, and passes on the result of the step before.
    #[track_caller]
    fn publish<V>(&mut self, result: Result<V>) -> Result<V> {
        for notice in self.scheduler.take_notices() {
            if matches!(notice, Notice::Stopped { .. }) {
                self.tasks.retain(|(_, run)| run.is_voided());
            }
            self.notices.push(notice);
        }
        for (_, run) in &mut self.tasks {
            if self.scheduler.has_lost_its_claim(run) {
                *run = self.scheduler.void(run);
            }
        }
        if self.audits {
            self.audit();
        }
        result
    }

    /// For many steps in a row, where an audit after each would take too long.
    fn auditing_once<V>(&mut self, steps: impl FnOnce(&mut Self) -> V) -> V {
        let audits = std::mem::replace(&mut self.audits, false);
        let value = steps(self);
        self.audits = audits;
        self.publish(Ok(value)).unwrap()
    }
}

fn open(
    disk: &Rc<Disk>,
    blamed: &Rc<Blamed>,
    deploy: &Deploy,
    seed: u128,
    now: Millis,
    trap: Option<Trap>,
) -> Result<Scheduler> {
    let (sql, blame, address) = (disk.clone(), blamed.clone(), deploy.address.clone());
    Scheduler::open(deploy.settings(), Boot { sql, blame, trials: Trials::default(), address, seed, now, trap })
}

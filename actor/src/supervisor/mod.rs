//! The supervisor: one for each object in memory. It takes one event at a time, and never waits itself.
//!
//! Each event is a turn: do what the event asks, work until nothing more can be done, then set the alarm and the timer,
//! and only then answer. The scheduler decides. This module runs the user's code, whose types it does not know.

mod adoption;
mod alarm;
mod calls;
mod class;
mod execute;
mod flow;
mod frame;
mod handover;
mod host;
mod legacy;
mod object;
mod output;
mod publish;
mod requests;
mod scope;
mod shipping;
mod tasks;
mod waiters;

use std::rc::Rc;

use worker_mailbox::{self as mailbox, Arrival, Error, Millis, Result, Scheduler, Store, Suspect, Trap, Turn};

pub use self::class::Adopter;
use self::{
    alarm::PhysicalAlarm, flow::Runs, output::Output, requests::Requests, scope::Stage, shipping::Shipping,
    tasks::Tasks, waiters::Waiters,
};
pub(crate) use self::{
    class::{Class, Factory, Hook, Kind, QueryKind, StoredState},
    flow::{Driver, Line, Order, Plug},
    frame::{Frame, Peer},
    handover::{Handover, Returned, UserFuture},
    host::{Answer, Boot, Event, Host, Request, Ticket, WakeInfo},
    legacy::{OldStorage, OldValue},
    object::Object,
    scope::{Erased, Scope, Wipe},
};
use crate::wire::{Address, Call};

struct Supervisor {
    class: Rc<Class>,
    factory: Rc<Factory>,
    stage: Rc<Stage>,
    scheduler: Scheduler,
    /// Set once `started` has committed.
    actor: Option<Erased>,
    tasks: Tasks,
    runs: Runs,
    shipping: Shipping,
    requests: Requests,
    waiters: Waiters,
    /// Set if the class adopts.
    old: Option<Rc<dyn OldStorage>>,
    /// The calls that wait for `adopt`.
    held: Vec<(Ticket, Call)>,
    alarm: PhysicalAlarm,
    output: Output,
    /// The trap before this boot. If it cut a call off, the first event is that call's replay.
    trap: Option<Trap>,
}

impl AsMut<Store> for Supervisor {
    fn as_mut(&mut self) -> &mut Store {
        self.scheduler.as_mut()
    }
}

impl Supervisor {
    /// Reads a handful of rows, and writes none unless it finds something to adopt.
    fn boot(class: Rc<Class>, factory: Rc<Factory>, host: Rc<dyn Host>, boot: &Boot) -> Result<Self> {
        let mut scheduler = Scheduler::open(
            class.settings(&*host, &boot.broken),
            mailbox::Boot {
                sql: host.sql(),
                blame: host.clone(),
                trials: host.trials(),
                address: boot.address.route(),
                seed: boot.seed,
                now: host.now(),
                trap: boot.trap.clone(),
            },
        )?;
        let stage = Rc::new(Stage::new(host.clone(), class.name, Address::from_route(scheduler.store().address())));
        let (asked, weak_stage) = (class.clone(), Rc::downgrade(&stage));
        scheduler.ask_policies_of(Box::new(move |store, kind, payload, base| {
            let Some(stage) = weak_stage.upgrade() else { return Ok(None) };
            match committed_state(&asked, &stage, store) {
                Err(error) if error.kind == mailbox::ErrorKind::Unreadable => Ok(None),
                state => Ok((asked.kinds[kind].policy_for)(payload, state?, base)),
            }
        }));
        let mut supervisor = Self {
            stage,
            tasks: Tasks::new(host.waker()),
            shipping: Shipping::new(host.waker()),
            runs: Runs::default(),
            requests: Requests::default(),
            waiters: Waiters::default(),
            alarm: PhysicalAlarm::new(host, scheduler.alarm_at_boot(), scheduler.watchdog()),
            output: Output::default(),
            trap: boot.trap.clone(),
            actor: None,
            old: None,
            held: Vec::new(),
            class,
            factory,
            scheduler,
        };
        boot.old.clone().map_or(Ok(()), |old| supervisor.look_for_legacy(old))?;
        Ok(supervisor)
    }

    fn handle(&mut self, event: Event) {
        self.read_clock();
        if self.actor.take_if(|_| self.stage.state().is_none()).is_some() {
            // Its state was released. As after an eviction, `started` may have to put back what storage does not hold.
            self.scheduler.unload();
        }
        let trap = self.trap.take();
        let from_outside = matches!(event, Event::Call { .. } | Event::Request { .. });
        match event {
            Event::Call { ticket, bytes } => {
                // A call does no other work, so that the host may replay it if it is cut off.
                self.call(ticket, bytes, trap);
                return self.rest(from_outside);
            }
            Event::Wake { ticket, info } => {
                self.report_stray_wake();
                self.scheduler.arrive(Arrival::Wake { is_retry: info.is_retry });
                if let Some(earlier) = self.alarm.open_wake(ticket, info) {
                    self.output.answer(earlier, Answer::Done);
                }
            }
            Event::Request { ticket, request } => {
                self.scheduler.arrive(Arrival::Client);
                if let Err(error) = self.scheduler.attend(self.now()) {
                    self.stall_after(&error);
                }
                self.requests.push(ticket, request, mailbox::after(self.now(), self.scheduler.hook_timeout()));
            }
            Event::Timer => self.alarm.timer_fired(),
            Event::Poll => {}
            Event::Recover => self.scheduler.arrive(Arrival::Recovery),
        }
        self.work();
        self.rest(from_outside);
    }

    fn work(&mut self) {
        loop {
            match self.step() {
                Ok(true) => self.read_clock(),
                Ok(false) => break,
                Err(error) => drop(self.stall_after(&error)),
            }
        }
        self.release_held();
        self.requests.turn_away(&self.scheduler, &self.stage, &mut self.output);
        self.waiters.expire(self.now(), &mut self.output);
    }

    /// Attends to what already runs, or else starts something. Returns false if there was nothing to do.
    fn step(&mut self) -> Result<bool> {
        if self.poll_task()? || self.poll_shipping()? || self.advance_run(false)? {
            return Ok(true);
        }
        let request = self.requests.peek(&self.tasks);
        let turn = request.map_or(Turn::Free, |request| Turn::Request { creates: request.creates() });
        // Steps run side by side only in the slots that no message wants.
        Ok(self.start_next(turn)? || self.advance_run(true)?)
    }

    fn advance_run(&mut self, widens: bool) -> Result<bool> {
        self.class.driver.map_or(Ok(false), |driver| (driver.advance)(self, widens))
    }

    /// Ends a turn. After an event `from_outside`, it also makes sure that the alarm is still there.
    fn rest(&mut self, from_outside: bool) {
        let now = self.now();
        let wanted = match self.scheduler.next_wake() {
            Ok(deadline) => deadline.map(|deadline| deadline.time),
            Err(error) => Some(self.stall_after(&error)),
        };
        // With nothing stored there is nothing to wake for, and the alarm would pass for an old class's.
        let wanted = wanted.filter(|_| self.scheduler.store().has_mailbox());
        let exists = !self.scheduler.store().lifecycle().vacant;
        let armed = self.alarm.arm(wanted, now, from_outside, exists);
        self.scheduler.count_replaced_alarms(self.alarm.take_replaced());
        let retry = armed.as_ref().err().map(|error| {
            // What was accepted might now wait for traffic, so its sender must not count on it.
            self.output.cast_doubt(error);
            self.stall_after(error)
        });
        if let Some(ticket) = self.alarm.end_wake(now, self.scheduler.is_busy()) {
            self.scheduler.end_wake();
            self.output.answer(ticket, armed.map_or_else(Answer::lost_to, |()| Answer::Done));
        }
        let timers = [
            self.tasks.next_timer(),
            self.runs.next_timer(),
            self.shipping.next_timer(),
            self.waiters.next_timer(),
            self.requests.next_timer(),
            self.scheduler.next_timer(),
            retry,
        ];
        self.alarm.set_timer(timers.into_iter().flatten().min(), now);
        self.output.send_answers(self.stage.host());
    }

    fn now(&self) -> Millis {
        self.scheduler.store().now()
    }

    fn read_clock(&mut self) {
        self.scheduler.set_time(self.stage.host().now());
    }

    /// Returns when the pause ends.
    fn stall_after(&mut self, error: &Error) -> Millis {
        let pause = self.scheduler.stall();
        self.stage.log(format_args!("storage failed, and is tried again in {pause} ms: {:?}", error.text));
        self.now() + pause
    }

    /// Runs the user's code, with a note of whose it is.
    fn blaming<T>(&mut self, suspect: Suspect, run: impl FnOnce(&mut Self) -> T) -> T {
        self.stage.host().blame(suspect);
        let result = run(self);
        self.stage.host().blame(Suspect::Nobody);
        result
    }

    fn state(&self) -> Result<Erased> {
        committed_state(&self.class, &self.stage, self.scheduler.store())
    }
}

/// Reading it runs the user's code.
fn committed_state(class: &Class, stage: &Stage, store: &Store) -> Result<Erased> {
    if let Some(state) = stage.state() {
        return Ok(state);
    }
    let stored = store.state()?;
    let size = stored.as_ref().map_or(0, |(_, bytes)| bytes.len());
    let state = (class.read_state)(stored)?;
    stage.set_state(Some((state.clone(), size)));
    Ok(state)
}

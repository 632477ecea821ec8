//! Calls from clients and from other actors.

use worker_mailbox::{
    Arrival, Command, Error, ErrorKind, History, Intake, Key, Lane, Millis, NewMessage, Parcel, Place, Reception,
    Result, Shipment, Standing, Suspect, Trap, after, codec,
};

use super::{Supervisor, frame::Frame, host::Ticket};
use crate::wire::{Call, Reply, Report, Shelf};

const MAX_PAGE: u32 = 1_000;
const UPCOMING: u64 = 50;

impl Supervisor {
    /// `trap` is the one that came just before this call, if one did.
    pub(super) fn call(&mut self, ticket: Ticket, bytes: Vec<u8>, trap: Option<Trap>) {
        let replay = trap.filter(|trap| !matches!(trap.suspect, Suspect::Nobody | Suspect::Setting { .. }));
        let call = codec::unpack("call", &bytes);
        // A batch can fill a quarter of the isolate's memory.
        drop(bytes);
        self.scheduler.arrive(match call {
            Ok(Call::Send { .. } | Call::Steer(_)) => Arrival::Client,
            Ok(Call::Ship { .. } | Call::Post { .. }) => Arrival::Mail,
            _ => Arrival::Read,
        });
        self.answer_call(ticket, call, replay);
    }

    pub(super) fn answer_call(&mut self, ticket: Ticket, call: Result<Call>, replay: Option<Trap>) {
        let reply = call.and_then(|call| self.serve(ticket, call, replay));
        self.publish();
        match reply {
            Ok(None) => {}
            Ok(Some(reply)) => self.output.reply(ticket, &reply),
            Err(error) => {
                self.waiters.remove(ticket);
                self.output.reply(ticket, &Reply::Refused(error));
            }
        }
        if self.scheduler.may_have_work() || self.runs.need_a_look() {
            self.tasks.ask_for_poll();
        }
    }

    /// Returns no reply if the caller has become a waiter.
    fn serve(&mut self, ticket: Ticket, call: Call, replay: Option<Trap>) -> Result<Option<Reply>> {
        let Some(call) = self.hold(ticket, call) else { return Ok(None) };
        match &call {
            Call::Send { .. } => self.scheduler.attend(self.now())?,
            // A query is answered even if storage takes no write. The time stays in memory for the next one.
            Call::Query { .. } => drop(self.scheduler.attend(self.now())),
            Call::Ship { shipment, .. } | Call::Post { shipment, .. } => {
                shipment.attended.map_or(Ok(()), |time| self.scheduler.attend(time))?;
            }
            _ => {}
        }
        // Reading the state is what this very call died of.
        let fatal = replay.as_ref().filter(|trap| trap.suspect == Suspect::Query).map(Trap::text);
        Ok(Some(match call {
            Call::Send { messages, wait: Some(wait), again, nonce } => {
                return self.ask(ticket, messages, wait, History { again, replay, nonce });
            }
            Call::Send { messages, wait: None, again, nonce } => {
                Reply::Accepted { repeats: self.accept(messages, History { again, replay, nonce }, &mut |_, _| {})? }
            }
            Call::Ship { shipment, again } | Call::Post { shipment, again } => {
                Reply::Received(self.receive(shipment, History { again, replay, nonce: None }, fatal)?)
            }
            Call::Query { kind, payload } => match fatal {
                Some(text) => return Err(Error::new(ErrorKind::HandlerFailed, format!("the query panicked: {text}"))),
                None => Reply::Value(self.blaming(Suspect::Query, |this| this.query(&kind, &payload))?.into()),
            },
            Call::Status { id } => Reply::Standing(self.scheduler.store().standing(&id)?),
            Call::Inspect { details } => Reply::Report(Box::new(self.inspect(details, fatal)?)),
            Call::List { shelf, after, limit } => {
                let lanes: &[Lane] = match shelf {
                    Shelf::Pending => &Lane::PENDING,
                    Shelf::Series => &[Lane::Series],
                    Shelf::Outbox => &[Lane::Outbox],
                    Shelf::Dead => &[Lane::Dead],
                };
                let (items, next) =
                    self.scheduler.store().list(lanes, after.as_ref(), limit.clamp(1, MAX_PAGE).into())?;
                Reply::Page { items, next }
            }
            Call::Steps { run, from, limit } => self.steps(&run, from, limit)?,
            Call::Groups { after, limit } => {
                let (groups, next) = self.scheduler.store().list_groups(after, limit.into())?;
                Reply::Groups { groups, next }
            }
            Call::Steer(command) => {
                Reply::Steered { count: self.steer(command, fatal)?, more: self.scheduler.store().is_sweeping() }
            }
        }))
    }

    /// Accepts all of a call's messages or none.
    ///
    /// Returns how many were repeats. `on_first_key` learns the first message's key before that message can end.
    fn accept(
        &mut self,
        messages: Vec<NewMessage>,
        history: History,
        on_first_key: &mut dyn FnMut(&mut Self, Key),
    ) -> Result<usize> {
        let count = messages.len();
        let mut intake = self.scheduler.screen(messages, history.clone())?;
        let repeats = intake.repeats();
        if repeats < count {
            self.prepare(&history)?;
            let first_key = self.scheduler.assign_keys(&mut intake)?;
            on_first_key(self, first_key);
            self.take_in(intake, None)?;
        }
        Ok(repeats)
    }

    /// Accepts as many of another actor's parcels as there is room for.
    fn receive(&mut self, shipment: Shipment, history: History, fatal: Option<String>) -> Result<Reception> {
        if shipment.parcels.iter().any(Parcel::is_message) {
            self.prepare(&history)?;
        } else if !self.scheduler.store().has_mailbox() && !shipment.parcels.iter().any(Parcel::needs_answer) {
            // They are about an actor that is gone, and must not bring it back.
            return Ok(Reception { accepted: shipment.parcels.len(), refusal: None });
        }
        let (reception, intake) = self.scheduler.screen_shipment(shipment, history)?;
        self.take_in(intake, fatal).map(|()| reception)
    }

    /// Stores a call's messages in one transaction, and runs those that the scheduler lets run at once.
    fn take_in(&mut self, mut intake: Intake, fatal: Option<String>) -> Result<()> {
        self.transaction(|this| {
            if let Some(command) = this.scheduler.command_in(&intake)? {
                this.steer(command, fatal)?;
            }
            while let Some(work) = this.scheduler.take_in(&mut intake)? {
                this.execute(work)?;
            }
            Ok(())
        })
    }

    /// Creates and starts the actor, as far as that goes without waiting.
    fn prepare(&mut self, history: &History) -> Result<()> {
        let turn = self.scheduler.prepare(history)?;
        while self.start_next(turn)? {}
        Ok(())
    }

    fn ask(
        &mut self,
        ticket: Ticket,
        messages: Vec<NewMessage>,
        wait: Millis,
        history: History,
    ) -> Result<Option<Reply>> {
        let [message] = &messages[..] else { return Err(Error::invalid("only one message can be waited for")) };
        let (id, deadline) = (message.id.clone(), after(self.now(), wait));
        let mut wait_for = |this: &mut Self, key| this.waiters.add(ticket, key, deadline);
        let is_repeat = self.accept(messages, history, &mut wait_for)? > 0;
        if let Some(id) = id.filter(|_| is_repeat) {
            match self.scheduler.store().standing(&id)? {
                Some(Standing::Pending { key, .. }) => wait_for(self, key),
                Some(Standing::Ended(outcome)) => return Ok(Some(Reply::Ended(outcome))),
                None => return Err(Error::unreadable("the id's result is missing")),
            }
        }
        Ok(None)
    }

    fn query(&mut self, kind: &str, payload: &[u8]) -> Result<Vec<u8>> {
        let Some(run) = self.class.queries.iter().find(|query| query.kind == kind).map(|query| query.run) else {
            return Err(Error::unreadable(format!(
                "the code that runs {} does not know the query {kind:?}",
                self.class.name
            )));
        };
        let (mut state, sql, store) = (self.state()?, self.stage.host().sql(), self.scheduler.store());
        if store.lifecycle().resets_at_once() {
            // Storage has put off writing the new state.
            state = (self.class.reset_state)(state);
        }
        let (exists, now) = (!store.lifecycle().vacant, store.now());
        if !store.lacks(self.class.migrations) || (exists && self.scheduler.migrate().is_ok()) {
            return run(payload, state, sql, exists, now);
        }
        // The query sees the tables that it was written for, in a transaction that is then rolled back.
        let mut reply = None;
        let rolled_back = self.transaction(|this| {
            // A migration that fails shows in the actor's health, and the query may not need it.
            let _ = this.scheduler.migrate();
            reply = Some(run(payload, state, sql, exists, now));
            Err(Error::invalid("rolled back"))
        });
        reply.unwrap_or(rolled_back)
    }

    fn inspect(&mut self, details: bool, fatal: Option<String>) -> Result<Report> {
        let state_error = self.state_error(fatal)?;
        let store = self.scheduler.store();
        let state = if details { store.state()? } else { None };
        let (parent, children) = store.family(if details { UPCOMING } else { 0 })?;
        Ok(Report {
            usage: store.usage_so_far(),
            budget: self.scheduler.budget().zip(store.budget_window()),
            parent,
            children,
            state_error,
            parked_reason: store.parked_reason().map(String::from),
            lifecycle: store.lifecycle().clone(),
            counts: store.counts(),
            restarts: self.scheduler.recent_restarts(),
            next_wake: self.scheduler.next_wake()?.map(|deadline| deadline.time),
            state: state.map(|(version, bytes)| (version, bytes.into())),
            upcoming: if details { store.upcoming(UPCOMING)? } else { Vec::new() },
        })
    }

    /// A page of a run's journal, and after the last page the steps that run and have no row.
    fn steps(&self, run: &Place, from: u32, limit: u32) -> Result<Reply> {
        let (mut steps, next) = self.scheduler.store().list_steps(run, from, limit)?;
        for running in self.class.driver.iter().flat_map(|driver| (driver.running_steps)(&self.runs, run.seq)) {
            match steps.iter_mut().find(|row| row.index == running.index && row.name == running.name) {
                Some(row) => *row = running,
                None if next.is_none() && running.index == u32::MAX => steps.push(running),
                None => {}
            }
        }
        Ok(Reply::Steps { steps, next })
    }

    /// Why this code cannot read the state, if it cannot.
    fn state_error(&mut self, fatal: Option<String>) -> Result<Option<String>> {
        if let Some(text) = fatal {
            return Ok(Some(format!("reading the state panicked: {text}")));
        }
        match self.blaming(Suspect::Query, |this| this.state()) {
            Ok(_) => Ok(None),
            Err(error) if error.kind == ErrorKind::Unreadable => Ok(Some(error.text)),
            Err(error) => Err(error),
        }
    }

    fn steer(&mut self, command: Command, fatal: Option<String>) -> Result<u64> {
        let discards_state = matches!(command, Command::Reset) && self.state_error(fatal)?.is_some();
        let destroys = matches!(command, Command::Destroy | Command::Erase);
        let changed = self.scheduler.steer(command, discards_state)?;
        self.output.add_frames(destroys.then_some(Frame::CloseAll));
        Ok(changed)
    }
}

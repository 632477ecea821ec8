//! What follows a trap, in which a panic takes the memory of every object. cloudflare/object.js does the same under
//! the same names, except that `hand_over` is its `request`. Change the two together.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
};

use worker_mailbox::{Error, ErrorKind, Suspect, Trap, WATCHDOG};

use super::{Caller, SimObject, host};
use crate::{
    supervisor::{Event, Ticket},
    testing::fault::Killed,
};

const MAX_TRIES: usize = 3;

impl SimObject {
    /// Hands the supervisor one event. Returns false if that trapped or killed the process.
    fn run(self: &Rc<Self>, event: Event) -> bool {
        let mut in_memory = self.in_memory.take().unwrap_or_else(|| host::boot(self));
        let outcome = catch_unwind(AssertUnwindSafe(|| in_memory.handle(event)));
        self.in_memory.replace(Some(in_memory));
        match &outcome {
            Ok(()) => {}
            Err(payload) if payload.is::<Killed>() => {
                self.isolate.objects().iter().for_each(|object| object.crash("crash, because the process was killed"));
            }
            Err(payload) => self.note_trap(panic_text(&**payload)),
        }
        self.suspect.take();
        outcome.is_ok()
    }

    pub(super) fn run_or_recover(self: &Rc<Self>, event: Event) {
        let crash_count = self.crash_count.get();
        if self.is_booted() && !self.run(event) && !self.has_crashed_since(crash_count) {
            self.recover();
        }
    }

    /// Hands the supervisor an event that gets an answer.
    pub(super) fn hand_over(self: &Rc<Self>, caller: Caller, event: impl Fn(Ticket) -> Event) {
        let (crash_count, ticket) = (self.crash_count.get(), self.world.serial() as Ticket);
        let is_call = matches!(caller, Caller::Call(_));
        let (mut caller, mut tries, mut trapped) = (Some(caller), 0, false);
        while tries < MAX_TRIES {
            self.open.borrow_mut().extend(caller.take().map(|caller| (ticket, caller)));
            if self.run(event(ticket)) {
                break;
            }
            trapped = true;
            // Tickets count up, so the event that was cut off is the last one lost.
            caller = self.lost.borrow_mut().pop();
            // A call that users' code cut off has committed nothing, and is handed over again.
            if !is_call || self.has_crashed_since(crash_count) || self.trap_suspect() == Suspect::Nobody {
                break;
            }
            // A setting that has panicked is not asked again, so this cannot go on for ever.
            let is_free = matches!((&caller, self.trap_suspect()), (Some(Caller::Call(_)), Suspect::Setting { .. }));
            tries += usize::from(!is_free);
        }
        self.lost.borrow_mut().extend(caller);
        if trapped && !self.has_crashed_since(crash_count) {
            self.recover();
        }
    }

    /// One instance serves every object, so all of them lose their supervisors.
    pub(super) fn note_trap(&self, panic: Option<&str>) {
        self.note(format_args!("the instance is reset: {:?}", panic.unwrap_or("no text")));
        if let Suspect::Setting { number } = self.suspect.get() {
            self.isolate.deployment().note_broken_setting(&self.binding, number, panic.unwrap_or("a stack overflow"));
        }
        let objects = self.isolate.objects();
        let is_explained = self.suspect.get() != Suspect::Nobody;
        let was_alone = objects.iter().filter(|object| object.is_booted() && object.is_working.get()).count() == 1;
        for object in objects {
            let Some(seed) = object.boot.get() else { continue };
            let (suspect, panic) = (object.suspect.get(), panic.map(String::from));
            object.lose(Trap { suspect, panic, is_explained, was_alone, seed });
        }
    }

    /// Notes that this object's supervisor is gone. An object that had work stays awake until it has recovered.
    fn lose(self: Rc<Self>, trap: Trap) {
        let (crash_count, was_working) = (self.crash_count.get(), self.is_working.get());
        self.trap.replace(Some(trap));
        self.lost.borrow_mut().extend(self.open.take().into_values());
        self.drop_memory();
        if was_working {
            self.is_working.set(true);
            self.world.clone().at(self.world.now(), move || {
                if !self.has_crashed_since(crash_count) {
                    self.is_working.set(self.timer.get().is_some());
                    self.turn("recover", || self.recover());
                }
            });
        }
    }

    /// Boots a new supervisor, which records the trap and sets the alarm. Then it ends the events that were open.
    fn recover(self: &Rc<Self>) {
        let (crash_count, mut unexplained) = (self.crash_count.get(), 0);
        while !self.run(Event::Recover) && !self.has_crashed_since(crash_count) {
            // Each trap with a suspect is recorded by the next try. One without would repeat for ever.
            unexplained += usize::from(self.trap_suspect() == Suspect::Nobody);
            if unexplained == MAX_TRIES {
                self.write_alarm(Some(self.world.now() + WATCHDOG));
                break;
            }
        }
        for caller in self.lost.take() {
            let failed = |kind| Err(Error::new(kind, "a panic reset the Wasm instance"));
            let answer = match caller {
                Caller::Call(_) => failed(ErrorKind::OutcomeUnknown),
                Caller::Request(_) | Caller::Message(_) => failed(ErrorKind::Unavailable),
                // Only the platform's retry outlasts this object while no alarm can be set.
                Caller::Wake if self.alarm_refused.get() => failed(ErrorKind::Storage),
                Caller::Wake => Ok(Vec::new()),
            };
            self.answer(caller, answer);
        }
    }

    fn trap_suspect(&self) -> Suspect {
        self.trap.borrow().as_ref().map_or(Suspect::Nobody, |trap| trap.suspect)
    }
}

/// A payload that is no text stands for a stack overflow, which has none.
fn panic_text(payload: &dyn Any) -> Option<&str> {
    payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref().map(String::as_str))
}

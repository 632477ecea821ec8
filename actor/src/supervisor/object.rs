use std::rc::Rc;

use worker_mailbox::{ErrorKind, Millis, Suspect, WATCHDOG, codec};

use super::{
    Supervisor,
    class::{Class, Factory},
    host::{Answer, Boot, Event, Host},
};
use crate::wire::Reply;

/// How often an object in a newer format wakes to see whether newer code has come.
const NEWER_FORMAT_RECHECK: u64 = 300_000;
/// An alarm that may be an old class's is left to so many of the platform's retries, which keep its time.
const OLD_ALARM_RETRIES: u32 = 3;
/// A state of this size takes about as much memory as the rest of its object, so it is not worth another start.
const SMALL_STATE: usize = 4_000;

/// What a host holds for each object in memory: a supervisor, or the means to boot one.
pub(crate) struct Object {
    class: Rc<Class>,
    factory: Rc<Factory>,
    host: Rc<dyn Host>,
    boot: Boot,
    supervisor: Option<Box<Supervisor>>,
    /// After a trap, storage refused the boot, and no alarm was set. Only a timer is left to try again.
    owes_alarm: bool,
    /// The trap was in a read, so it has used up no alarm, and the object may have no mailbox.
    was_only_read: bool,
}

impl Object {
    pub fn new(class: Rc<Class>, factory: Factory, host: Rc<dyn Host>, boot: Boot) -> Self {
        let was_only_read = boot.trap.as_ref().is_some_and(|trap| trap.suspect == Suspect::Query);
        Self { class, factory: Rc::new(factory), host, boot, supervisor: None, owes_alarm: false, was_only_read }
    }

    pub fn handle(&mut self, event: Event) {
        if let Some(supervisor) = &mut self.supervisor {
            return supervisor.handle(event);
        }
        let error = match Supervisor::boot(self.class.clone(), self.factory.clone(), self.host.clone(), &self.boot) {
            Ok(supervisor) => {
                if self.owes_alarm {
                    self.host.set_timer(None);
                }
                return self.supervisor.insert(Box::new(supervisor)).handle(event);
            }
            Err(error) => error,
        };
        if let Some(trap) = &mut self.boot.trap
            && matches!(trap.suspect, Suspect::Unstored { .. } | Suspect::Query)
        {
            // The call that was cut off is refused below, and the next one must not take its blame.
            trap.suspect = Suspect::Nobody;
        }
        // Nothing is known of the mailbox, so the chain of wakes must not end here.
        let delay = if error.kind == ErrorKind::Unreadable { NEWER_FORMAT_RECHECK } else { WATCHDOG };
        let wake_again = || {
            self.host.log(&format!("worker-actor: {} cannot open its storage: {:?}", self.class.name, error.text));
            self.host.set_alarm(Some(self.host.now() + delay))
        };
        let may_be_old = self.boot.old.is_some() && error.kind == ErrorKind::Storage;
        match event {
            Event::Call { ticket, .. } => self.host.answer(ticket, Answer::Bytes(codec::pack(&Reply::Refused(error)))),
            Event::Request { ticket, .. } => self.host.answer(ticket, Answer::lost_to(error)),
            Event::Wake { ticket, info } if may_be_old && info.retry_count < OLD_ALARM_RETRIES => {
                self.host.answer(ticket, Answer::lost_to(error))
            }
            Event::Wake { ticket, .. } => {
                self.host.answer(ticket, wake_again().map_or_else(Answer::lost_to, |()| Answer::Done))
            }
            Event::Recover | Event::Timer => {
                // On an object with no mailbox, a new alarm would pass for an old class's.
                self.owes_alarm = (may_be_old && self.was_only_read) || wake_again().is_err();
                self.host.set_timer(self.owes_alarm.then(|| self.host.now() + WATCHDOG));
            }
            Event::Poll => {}
        }
    }

    /// Lets go of a large state if there has been no event since `time`. The actor then has to start again.
    ///
    /// This may run in another object's context, so it does no I/O, and leaves the actor's struct, which may hold some.
    pub fn release_state_if_idle_since(&self, time: Millis) {
        // Each scope shares the stage, and reads the state from it with no event between.
        if let Some(supervisor) = &self.supervisor
            && supervisor.now() <= time
            && supervisor.stage.sized_state().is_some_and(|(_, size)| size > SMALL_STATE)
            && Rc::strong_count(&supervisor.stage) == 1
        {
            supervisor.stage.set_state(None);
        }
    }

    /// Whether a handler or a hook has yet to return, even one that was voided.
    #[cfg(all(feature = "testing", not(target_arch = "wasm32")))]
    pub fn runs_code(&self) -> bool {
        self.supervisor.as_ref().is_some_and(|supervisor| !supervisor.tasks.is_empty() || supervisor.runs.any_at_work())
    }

    /// Frees an object that the runtime has let go of. Futures that it still had are leaked.
    pub fn abandon(self) {
        if let Some(mut supervisor) = self.supervisor {
            supervisor.stage.set_state(None);
            supervisor.tasks.leak();
            supervisor.runs.leak();
        }
    }
}

//! An object's turns: an event comes in, its writes commit, and only then does anything leave.

use std::rc::Rc;

use futures::channel::oneshot;
use worker_mailbox::{Error, ErrorKind, Millis, Result};

use super::{Caller, PendingAnswer, SimObject};
use crate::{
    supervisor::{Event, Frame, Request, Ticket, WakeInfo},
    testing::fault::Fault,
};

const TRY_AGAIN_LATER: u16 = 1013;

impl SimObject {
    /// `what` describes the event in the trace, here and below.
    pub fn call(self: &Rc<Self>, what: &str, bytes: &[u8]) -> PendingAnswer {
        let (sender, answer) = oneshot::channel();
        self.open_event(what, Caller::Call(sender), |ticket| Event::Call { ticket, bytes: bytes.into() });
        answer
    }

    pub fn request(self: &Rc<Self>, what: &str, request: impl Fn() -> Request) -> PendingAnswer {
        let (sender, answer) = oneshot::channel();
        self.open_event(what, Caller::Request(sender), |ticket| Event::Request { ticket, request: request() });
        answer
    }

    pub(super) fn wake(self: &Rc<Self>, info: WakeInfo) {
        let what = if info.is_retry { format!("wake, retry {}", info.retry_count) } else { "wake".into() };
        self.open_event(&what, Caller::Wake, |ticket| Event::Wake { ticket, info });
    }

    pub fn poll(self: &Rc<Self>) {
        if self.bell.take() {
            self.continue_with("poll", Event::Poll);
        }
    }

    pub(super) fn set_timer(self: &Rc<Self>, time: Option<Millis>) {
        self.is_working.set(time.is_some());
        let object = self.clone();
        let slot = time.map(|time| self.world.at(time, move || object.continue_with("timer", Event::Timer)));
        self.world.agenda.cancel(self.timer.replace(slot));
    }

    pub(super) fn write_alarm(&self, time: Option<Millis>) {
        self.alarm_refused.set(false);
        self.alarm.write(time);
        self.disk.mark_dirty();
    }

    /// The output gate: lets something leave the object once the writes before it are durable.
    pub fn emit(&self, action: impl FnOnce() + 'static) {
        if self.disk.is_dirty() { self.after_commit(action) } else { action() }
    }

    pub(super) fn after_commit(&self, action: impl FnOnce() + 'static) {
        self.held.borrow_mut().push(Box::new(action));
    }

    pub(super) fn answer(self: &Rc<Self>, caller: Caller, result: Result<Vec<u8>>) {
        if let (Caller::Message(connection), Err(Error { kind: ErrorKind::Unavailable, .. })) = (&caller, &result) {
            // As `object.js` does, so that the viewer learns that its message was lost.
            self.transmit(&Frame::Close {
                to: connection.clone(),
                code: TRY_AGAIN_LATER,
                reason: "try again later".into(),
            });
        }
        let alarm = self.alarm.clone();
        self.after_commit(move || match caller {
            Caller::Call(sender) | Caller::Request(sender) => drop(sender.send(result)),
            Caller::Message(_) => {}
            Caller::Wake => alarm.end_wake(result.is_ok()),
        });
    }

    /// An event, the polls that follow it with no I/O between, and their one commit.
    pub(super) fn turn(self: &Rc<Self>, what: &str, body: impl FnOnce()) {
        let crash_count = self.crash_count.get();
        self.note(format_args!("{what}"));
        self.last_event.set(self.world.now());
        self.ran_behind_gate.set(false);
        if self.crashes_here(Fault::Crash) {
            return self.crash("crash before the event");
        }
        if self.strikes(Fault::Panic) {
            self.note_trap(Some("other code panicked"));
        }
        body();
        while self.bell.take() {
            self.run_or_recover(Event::Poll);
        }
        if !self.has_crashed_since(crash_count) {
            self.commit();
        }
    }

    fn commit(&self) {
        let has_written = self.disk.is_dirty();
        if has_written && !self.ran_behind_gate.get() && self.crashes_here(Fault::LostCommit) {
            return self.crash("crash before the commit");
        }
        if let Err(error) = self.disk.commit() {
            return self.crash(&format!("crash, because the commit failed: {error}"));
        }
        self.alarm.commit();
        if has_written && self.crashes_here(Fault::Crash) {
            return self.crash("crash after the commit");
        }
        self.held.take().into_iter().for_each(|action| action());
    }

    /// The turn of an event that gets an answer.
    pub(super) fn open_event(self: &Rc<Self>, what: &str, caller: Caller, event: impl Fn(Ticket) -> Event) {
        self.hibernate_if_due();
        self.turn(what, || self.hand_over(caller, event));
    }

    /// The turn of an event that only means something to the supervisor that asked for it.
    fn continue_with(self: &Rc<Self>, what: &str, event: Event) {
        self.hibernate_if_due();
        if self.is_booted() {
            self.turn(what, || self.run_or_recover(event));
        }
    }

    /// Random crashes spare a wake's last retries: no code could survive the loss of all seven tries.
    fn crashes_here(&self, fault: Fault) -> bool {
        self.world.faults.is_crash_point() || (!self.alarm.is_on_last_retries() && self.strikes(fault))
    }
}

//! The simulator as one supervisor sees it.

use std::{rc::Rc, task::Waker};

use futures::{
    channel::oneshot,
    future::{LocalBoxFuture, join, ready},
};
use worker_mailbox::{Blame, Error, ErrorKind, Millis, Result, Sql, Suspect, Trials};

use super::{SimObject, legacy};
use crate::{
    supervisor::{Answer, Boot, Frame, Host, Object, Peer, Ticket},
    testing::clock::Clock,
    wire::{Address, HttpRequest, Link, PendingResponse},
};

/// Brings an object into memory, and tells it its seed, its address and the trap before it.
pub(super) fn boot(object: &Rc<SimObject>) -> Object {
    let code = object.isolate.deployment().code(&object.binding);
    let code = code.unwrap_or_else(|| panic!("{} has no actor: call `sim.register` first", object.binding));
    let seed = object.world.random.seed();
    object.boot.set(Some(seed));
    let host = Rc::new(SimHost { object: object.clone(), boot: seed });
    let old = code.class.adopter.map(|_| legacy::open(object));
    let boot = Boot { address: object.address.clone(), seed, trap: object.trap.take(), broken: code.broken, old };
    Object::new(code.class, Box::new(move || Ok((code.build)())), host, boot)
}

struct SimHost {
    object: Rc<SimObject>,
    /// The seed of the boot that it serves.
    boot: u128,
}

impl Blame for SimHost {
    fn blame(&self, suspect: Suspect) {
        self.object.suspect.set(suspect);
        if suspect != Suspect::Nobody && self.object.disk.is_dirty() {
            self.object.ran_behind_gate.set(true);
        }
    }
}

impl Host for SimHost {
    fn now(&self) -> Millis {
        self.object.world.now()
    }

    fn sql(&self) -> Rc<dyn Sql> {
        self.object.disk.clone()
    }

    fn set_alarm(&self, time: Option<Millis>) -> Result<()> {
        self.object.disk.maybe_fail().inspect_err(|_| self.object.alarm_refused.set(true))?;
        self.object.write_alarm(time);
        Ok(())
    }

    fn alarm(&self) -> LocalBoxFuture<'static, Option<Millis>> {
        Box::pin(ready(self.object.alarm.read()))
    }

    fn sync(&self) -> LocalBoxFuture<'static, ()> {
        let (commit, committed) = oneshot::channel::<()>();
        self.object.after_commit(|| drop(commit));
        Box::pin(async move {
            let _ = committed.await;
        })
    }

    /// The tables are gone already, and `deleteAll` takes the keys and the alarm too.
    fn release_storage(&self) {
        self.object.disk.delete_all_keys();
        self.object.write_alarm(None);
    }

    fn set_timer(&self, time: Option<Millis>) {
        self.object.set_timer(time);
    }

    fn waker(&self) -> Waker {
        self.object.bell.clone().into()
    }

    fn trials(&self) -> Trials {
        self.object.isolate.trials()
    }

    fn answer(&self, ticket: Ticket, answer: Answer) {
        let caller = self.object.open.borrow_mut().remove(&ticket).expect("the supervisor answers each event once");
        let result = match answer {
            Answer::Bytes(bytes) => Ok(bytes),
            Answer::Done | Answer::Response(_) => Ok(Vec::new()),
            Answer::HookFailed(text) => Err(Error::new(ErrorKind::HandlerFailed, text)),
            Answer::Unavailable(text) => Err(Error::new(ErrorKind::Unavailable, text)),
        };
        self.object.answer(caller, result);
    }

    fn link(&self, binding: &str, address: &Address) -> Result<Rc<dyn Link>> {
        self.object.isolate.clone().link(self.object.clone(), binding, address)
    }

    fn fake_http(&self, request: HttpRequest) -> Option<PendingResponse> {
        self.object.note(format_args!("{} {}", request.method(), request.uri()));
        let response = self.object.world.web.call(request)?;
        // However quick the fake is, I/O ends in a later event, so the attempt is claimed and can be cut off.
        let later = Clock(self.object.world.clone()).sleep_for(0);
        Some(Box::pin(async move { join(response, later).await.0 }))
    }

    fn transmit(&self, frame: &Frame) {
        // A crash runs no destructor on the platform, so what one does here must not show.
        if self.object.boot.get() == Some(self.boot) {
            self.object.transmit(frame);
        }
    }

    fn peer(&self, id: &str) -> Option<Peer> {
        self.object.sockets.borrow().iter().map(|socket| socket.peer()).find(|peer| peer.id == id)
    }

    fn log(&self, line: &str) {
        self.object.world.note(format_args!("{line}"));
    }

    fn print(&self, line: &str) {
        self.log(line);
    }
}

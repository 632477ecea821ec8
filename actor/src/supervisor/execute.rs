//! The loop's three steps: ask the scheduler for a run, run the user's code, and hand the run back.

use std::{rc::Rc, task::Poll};

use tracing::Span;
use worker_mailbox::{Code, Durability, Effects, Ending, ErrorKind, Fault, Result, Run, StartReason, Turn, Work};

use super::{
    Supervisor,
    class::Hook,
    frame::Frame,
    handover::{Handover, Returned, UserFuture},
    host::{Answer, Request},
    scope::{Erased, Scope},
    tasks::{Begun, Purpose, Task},
};

/// What a commit changes outside storage.
pub(super) struct Changes {
    frames: Vec<Frame>,
    state: Option<(Erased, usize)>,
}

impl Supervisor {
    /// Returns false if the scheduler had nothing.
    pub(super) fn start_next(&mut self, turn: Turn) -> Result<bool> {
        let work = self.scheduler.next(turn).inspect_err(|_| self.publish())?;
        work.map_or(Ok(false), |work| self.execute(work).map(|()| true))
    }

    pub(super) fn execute(&mut self, work: Work) -> Result<()> {
        match work {
            Work::Start(run, code) => return self.blaming(run.suspect(), |this| this.start(run, code)),
            Work::Ship(run, outgoing) => self.shipping.open(self.stage.host(), run, outgoing),
            Work::Resume(run) => return self.class.driver.map_or(Ok(()), |driver| (driver.resume)(self, run)),
            Work::Done => self.publish(),
        }
        Ok(())
    }

    /// Attends to one task that was woken or whose time is up. Returns false if there is none.
    pub(super) fn poll_task(&mut self) -> Result<bool> {
        let Some(mut task) = self.tasks.take_ready(self.now()) else { return Ok(false) };
        self.blaming(task.run().suspect(), |this| match task.is_overdue(this.now()) {
            false => this.poll(task),
            true if task.run().is_attempt() => {
                let run = task.void(&this.scheduler);
                this.tasks.push(task);
                this.finish_unrun(run, Ending::Failed(Fault::TimedOut))
            }
            true => this.finish(task.cut(), Err(Fault::TimedOut)),
        })?;
        Ok(true)
    }

    /// Finishes the calls to other actors that have ended, in one transaction. Returns false if there are none.
    pub(super) fn poll_shipping(&mut self) -> Result<bool> {
        let ended = self.shipping.take_ended(self.now());
        if ended.is_empty() {
            return Ok(false);
        }
        self.transaction(|this| {
            ended.into_iter().try_for_each(|(run, reception)| this.finish_unrun(run, Ending::Received(reception)))
        })?;
        Ok(true)
    }

    fn start(&mut self, run: Run, code: Code) -> Result<()> {
        let scope = Scope::new(self.stage.clone());
        let mut span = Span::none();
        let (purpose, future): (_, UserFuture) = match code {
            Code::Handler { kind, payload, attempt, failure } => {
                let Some(actor) = self.actor.clone() else { return Ok(()) };
                if failure.is_none() {
                    let (class, actor, name) = (self.class.name, self.stage.address().text(), &attempt.name);
                    let attempt = attempt.number;
                    span = tracing::info_span!("attempt", class, actor, name = name.name, key = name.key, attempt);
                }
                let wake = self.alarm.wake().filter(|_| attempt.is_woken);
                let handover = Handover { actor, scope: scope.clone(), attempt, wake };
                (Purpose::Message, (self.class.kinds[kind].run)(handover, payload, failure))
            }
            Code::Started(reason) => match self.build_actor()? {
                Ok(actor) => (Purpose::Start(actor.clone()), self.started(actor, &scope, reason)),
                Err(ending) => return self.finish_unrun(run, ending),
            },
            Code::Adopt(adoption) => match self.build_actor()? {
                Ok(actor) => (Purpose::Message, self.adopt(actor, &scope, adoption)),
                Err(ending) => return self.finish_unrun(run, ending),
            },
            Code::Reset => {
                let old = match self.readable_state()? {
                    Ok(old) => old,
                    Err(ending) => return self.finish_unrun(run, ending),
                };
                scope.set_draft((self.class.reset_state)(old));
                return self.finish(Begun { run, purpose: Purpose::Message, scope, span }, Ok(Returned::Nothing));
            }
            Code::Request => {
                let Some((ticket, request)) = self.requests.take(&self.tasks) else { return Ok(()) };
                let Some(actor) = self.actor.clone() else {
                    self.output.answer(ticket, Answer::Done);
                    return Ok(());
                };
                let connection = request.connection().map(String::from);
                (Purpose::Request { ticket, connection }, self.request_hook(actor, &scope, request))
            }
        };
        let mut task = self.tasks.prepare(Begun { run, purpose, scope, span }, future);
        if task.run().durability() == Durability::Upfront {
            task.keep(&mut self.scheduler)?;
            task = task.after(self.stage.host().sync());
        }
        self.poll(task)
    }

    fn poll(&mut self, mut task: Task) -> Result<()> {
        match task.poll() {
            Poll::Ready(result) => self.finish(task.end(), result),
            Poll::Pending => task.keep(&mut self.scheduler).map(|()| self.tasks.push(task)),
        }
    }

    /// Hands the scheduler a run with what its code has buffered, and brings memory in line with the outcome.
    fn finish(&mut self, begun: Begun, result: Result<Returned, Fault>) -> Result<()> {
        let Begun { run, purpose, scope, span } = begun;
        if run.is_voided() {
            return Ok(());
        }
        let _entered = span.enter();
        let (mut response, mut unreadable) = (None, None);
        let reply = result.and_then(|returned| {
            match returned {
                Returned::Reply(reply) => return Ok(reply),
                Returned::Refused(error) => return Err(Fault::permanent(error.text)),
                Returned::Response(returned) => response = Some(returned),
                Returned::Unreadable(error) => unreadable = Some(Ending::Unreadable(error.text)),
                Returned::Nothing => {}
            }
            Ok(Vec::new())
        });
        let (effects, changes) = self.gather(&scope, reply);
        let ending = unreadable.unwrap_or_else(|| effects.map_or_else(Ending::Failed, Ending::Done));
        if !matches!(&ending, Ending::Done(effects) if effects.list.is_empty()) {
            // Local workerd's clock moves while a handler computes. A wait counts from the failure, and what the
            // handler has sent for now must not lie in the scheduler's future.
            self.read_clock();
        }
        let is_attempt = run.is_attempt();
        let finished = self.scheduler.finish(run, ending);
        if let Ok(Ok(())) = finished {
            self.show(changes);
            if let Purpose::Start(actor) = &purpose {
                // Before the notices, so that a reset or a destroy in this very commit takes it away again.
                self.actor = Some(actor.clone());
            }
            if is_attempt {
                tracing::debug!("attempt completed");
            }
        }
        self.publish();
        scope.close();
        let Purpose::Request { ticket, connection } = purpose else { return finished.map(drop) };
        let answer = match finished {
            Ok(Ok(())) => response.map_or(Answer::Done, Answer::Response),
            Ok(Err(text)) => {
                let hook = hook_name(connection.as_deref());
                self.stage.log(format_args!("`{hook}` failed: {text:?}"));
                Answer::HookFailed(format!("`{hook}` failed: {text}"))
            }
            Err(error) => Answer::lost_to(error),
        };
        self.output.answer(ticket, answer);
        Ok(())
    }

    /// Takes what a scope has buffered: for storage if its code has succeeded, and for memory and the viewers after that.
    pub(super) fn gather(&self, scope: &Scope, reply: Result<Vec<u8>, Fault>) -> (Result<Effects, Fault>, Changes) {
        let (list, frames, draft) = scope.take_changes();
        let effects = reply.and_then(|reply| {
            let state = draft.clone().map(self.class.write_state).transpose();
            Ok(Effects {
                list,
                state: state.map_err(|error| Fault::permanent(error.text))?,
                reply,
                ..Effects::default()
            })
        });
        let size = effects.as_ref().ok().and_then(|effects| effects.state.as_ref()).map(Vec::len);
        (effects, Changes { frames, state: draft.zip(size) })
    }

    /// For changes that have committed.
    pub(super) fn show(&mut self, changes: Changes) {
        self.output.add_frames(changes.frames);
        if changes.state.is_some() {
            self.stage.set_state(changes.state);
        }
    }

    /// Finishes a run that has buffered nothing.
    fn finish_unrun(&mut self, run: Run, ending: Ending) -> Result<()> {
        let finished = self.scheduler.finish(run, ending);
        self.publish();
        finished.map(drop)
    }

    /// Reads the state, runs the migrations and calls `new`. The inner error says how the start has ended.
    fn build_actor(&mut self) -> Result<Result<Erased, Ending>> {
        let failed = |text| Ending::Failed(Fault::error(text));
        Ok(self
            .readable_state()?
            .and_then(|_| self.scheduler.migrate().map_err(|error| failed(error.text)))
            .and_then(|()| (self.factory)().map_err(|error| failed(format!("`new` failed: {error}")))))
    }

    fn readable_state(&self) -> Result<Result<Erased, Ending>> {
        match self.state() {
            Err(error) if error.kind == ErrorKind::Unreadable => Ok(Err(Ending::Unreadable(error.text))),
            state => state.map(Ok),
        }
    }

    fn started(&mut self, actor: Erased, scope: &Rc<Scope>, reason: StartReason) -> UserFuture {
        let attempt = self.scheduler.hook_attempt("started");
        (self.class.hook)(Handover { actor, scope: scope.clone(), attempt, wake: None }, Hook::Started(reason))
    }

    fn request_hook(&mut self, actor: Erased, scope: &Rc<Scope>, mut request: Request) -> UserFuture {
        let attempt = self.scheduler.hook_attempt(hook_name(request.connection()));
        match &mut request {
            Request::Fetch(_) => {}
            Request::Opening { peer, .. } => scope.open_connection(&peer.id),
            // An earlier event may have changed the connection's data while this one waited.
            Request::Message { peer, .. } | Request::Closed { peer, .. } => {
                if let Some(current) = self.stage.host().peer(&peer.id) {
                    *peer = current;
                }
            }
        }
        (self.class.hook)(Handover { actor, scope: scope.clone(), attempt, wake: None }, Hook::Request(request))
    }
}

fn hook_name(connection: Option<&str>) -> &'static str {
    if connection.is_some() { "socket" } else { "fetch" }
}

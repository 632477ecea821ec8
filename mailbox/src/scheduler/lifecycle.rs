//! The actor as a whole: creation, restarts, suspension and destruction.

use super::{
    Presence, Scheduler,
    restart::{RestartDecision, rule},
};
use crate::{Directive, Lane, Millis, Notice, Result, StartReason, Suspension, after, store::SweepKind, transact};

impl Scheduler {
    /// The times of the restarts in the window.
    pub fn recent_restarts(&self) -> Vec<Millis> {
        let is_recent = |time: &Millis| after(*time, self.settings.rules().restart_window) > self.now();
        self.store.lifecycle().restarts.iter().copied().filter(is_recent).collect()
    }

    /// Whether no hook can be expected to start by that time.
    pub fn is_down_until(&self, time: Millis) -> bool {
        let lifecycle = self.store.lifecycle();
        let cannot_start = lifecycle.failed_starts > 0 || lifecycle.start_at > time;
        (self.presence != Presence::Up && cannot_start) || self.pace.stalled_until(self.now()).is_some()
    }

    /// Whether a start is due even with no message to deliver.
    pub(super) fn owes_start(&self) -> bool {
        self.store.lifecycle().owes_start() || (self.presence != Presence::Up && !self.owed_hooks.is_empty())
    }

    pub(super) fn ensure_created(&mut self) -> Result<()> {
        if !self.store.lifecycle().vacant {
            return Ok(());
        }
        transact(self, |this| {
            this.store.ensure_created();
            Ok(())
        })
    }

    /// Applies the directive of a message that was given up.
    pub(super) fn supervise(&mut self, directive: Directive) -> Result<()> {
        let (recent, random) = (self.recent_restarts().len() as u32, self.store.random());
        match rule(directive, recent, self.settings.rules(), self.now(), random) {
            RestartDecision::CarryOn => {}
            RestartDecision::Restart { by, at } => {
                // It stands for one that a pause has put off, which would else follow within the same window.
                let refused = self.store.lifecycle_mut().suspension.as_mut().and_then(|pause| pause.refused.take());
                self.counted_restart(more_thorough(refused, by), at)?;
            }
            RestartDecision::Suspend(suspension) => self.suspend(suspension),
        }
        Ok(())
    }

    /// Of two suspensions, the longer one and the more thorough restart hold.
    pub(super) fn suspend(&mut self, mut suspension: Suspension) {
        if let Some(old) = self.store.lifecycle_mut().suspension.take() {
            // What ends an unattended suspension must not be lost to one that ends by itself.
            suspension.rule = suspension.rule.or(old.rule.filter(|_| suspension.until.is_some()));
            suspension.until = old.until.zip(suspension.until).map(|(old, new)| old.max(new));
            suspension.refused = suspension.refused.map(|by| more_thorough(old.refused, by)).or(old.refused);
        }
        self.store.raise(Notice::Suspended { until: suspension.until });
        self.store.lifecycle_mut().suspension = Some(suspension);
    }

    pub(super) fn resume(&mut self) -> Result<()> {
        match self.store.lifecycle_mut().suspension.take().and_then(|suspension| suspension.refused) {
            Some(by) => self.counted_restart(by, self.now()),
            None => Ok(()),
        }
    }

    /// Resumes an actor because someone says so. Its own rules then start afresh, or they would suspend it again.
    pub(super) fn resume_by_command(&mut self) -> Result<()> {
        if self.store.lifecycle().suspension.is_some() {
            self.store.attend(self.now());
            self.store.end_budget_window();
        }
        self.resume()
    }

    /// Another actor cannot lift its own rules, or a parent that resumes its children would undo each of those.
    pub(super) fn resume_for_another(&mut self) -> Result<()> {
        let is_by_rule = self.store.lifecycle().suspension.as_ref().is_some_and(|suspension| suspension.rule.is_some());
        if is_by_rule { Ok(()) } else { self.resume() }
    }

    /// Restarts or resets the actor at once. This is for what is asked for, so it does not count as a restart.
    pub(super) fn restart(&mut self, by: Directive) -> Result<()> {
        let lifecycle = self.store.lifecycle_mut();
        if lifecycle.vacant {
            return Ok(());
        }
        lifecycle.start_at = 0;
        lifecycle.reason = match (lifecycle.reason, by) {
            (Some(StartReason::Created), _) => Some(StartReason::Created),
            (Some(StartReason::Reset), _) | (_, Directive::Reset) => Some(StartReason::Reset),
            _ => Some(StartReason::Restarted),
        };
        if by == Directive::Reset {
            lifecycle.owes_reset = true;
            self.store.discard_own()?;
        }
        self.stop(by);
        Ok(())
    }

    pub(super) fn destroy(&mut self) -> Result<()> {
        self.store.forget_actor()?;
        self.stop(Directive::Restart);
        self.store.raise(Notice::Destroyed);
        Ok(())
    }

    /// Destroys the actor, with what others have sent it.
    pub(super) fn erase(&mut self) -> Result<()> {
        self.store.sweep(SweepKind::Discard, &Lane::UNBEGUN, None)?;
        self.destroy()
    }

    fn counted_restart(&mut self, by: Directive, at: Millis) -> Result<()> {
        let mut restarts = self.recent_restarts();
        // More than `max_restarts` of them would decide nothing.
        restarts.drain(..restarts.len().saturating_sub(self.settings.rules().max_restarts as usize));
        restarts.push(self.now());
        // It shares a start that is owed already, and must not bring that forward.
        let at = at.max(self.store.lifecycle().start_at);
        self.restart(by)?;
        let lifecycle = self.store.lifecycle_mut();
        if !lifecycle.vacant {
            (lifecycle.restarts, lifecycle.start_at) = (restarts, at);
        }
        Ok(())
    }

    /// Cuts off all that runs, which is not its fault.
    fn stop(&mut self, by: Directive) {
        self.store.lifecycle_mut().open_starts = 0;
        self.store.cut_claims();
        self.store.raise(Notice::Stopped { by });
    }
}

/// The one restart that stands for both: a reset does all that a restart does.
fn more_thorough(earlier: Option<Directive>, later: Directive) -> Directive {
    earlier.filter(|earlier| *earlier == Directive::Reset).unwrap_or(later)
}

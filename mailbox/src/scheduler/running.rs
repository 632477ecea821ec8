//! What runs in memory. Each run has a seat here, and gives it up when it is dropped.

use std::{cell::RefCell, rc::Rc};

use crate::{Millis, NEVER, Name};

pub(super) enum Role {
    /// A handler or a `failed` hook.
    Message {
        seq: u64,
        runs_alone: bool,
    },
    /// A step beside the one that its run's own seat is for.
    Step,
    Start,
    Request,
    Shipment {
        receiver: Name,
        bytes: usize,
    },
    Voided {
        name: Name,
        until: Millis,
    },
}

#[derive(Clone, Default)]
pub(super) struct Running(Rc<RefCell<Seats>>);

/// A thousand handlers may run, and the gate asks about them at every step, so they are kept apart from the rest.
#[derive(Default)]
struct Seats {
    /// In order.
    messages: Vec<u64>,
    alone: usize,
    steps: usize,
    /// When the runs that are among the messages need a wake.
    wakes: Vec<(u64, Millis)>,
    others: Vec<Rc<Role>>,
}

pub(super) struct Seat {
    running: Running,
    role: Rc<Role>,
}

impl Running {
    pub fn seat(&self, role: Role) -> Seat {
        let (role, mut seats) = (Rc::new(role), self.0.borrow_mut());
        if let Role::Message { seq, runs_alone } = *role {
            let index = seats.messages.partition_point(|other| *other < seq);
            seats.messages.insert(index, seq);
            seats.alone += usize::from(runs_alone);
        } else if let Role::Step = *role {
            seats.steps += 1;
        } else {
            seats.others.push(role.clone());
        }
        Seat { running: self.clone(), role }
    }

    /// Whether anything runs that still counts.
    pub fn is_busy(&self) -> bool {
        self.messages() > 0 || self.0.borrow().others.len() > self.voided()
    }

    pub fn is_starting(&self) -> bool {
        self.count(&|role| matches!(role, Role::Start)) > 0
    }

    pub fn messages(&self) -> usize {
        self.0.borrow().messages.len()
    }

    pub fn steps(&self) -> usize {
        self.0.borrow().steps
    }

    pub fn set_wake(&self, seq: u64, time: Millis) {
        let wakes = &mut self.0.borrow_mut().wakes;
        wakes.retain(|(other, _)| *other != seq);
        wakes.extend((time < NEVER).then_some((seq, time)));
    }

    pub fn next_wake(&self) -> Option<Millis> {
        self.0.borrow().wakes.iter().map(|(_, time)| *time).min()
    }

    pub fn has_message(&self, seq: u64) -> bool {
        self.0.borrow().messages.binary_search(&seq).is_ok()
    }

    pub fn runs_one_alone(&self) -> bool {
        self.0.borrow().alone > 0
    }

    pub fn voided(&self) -> usize {
        self.count(&|role| matches!(role, Role::Voided { .. }))
    }

    /// If a voided handler holds this name, the time at which the first of all graces ends.
    pub fn held_until(&self, wanted: &Name) -> Option<Millis> {
        let seats = self.0.borrow();
        let graces = seats.others.iter().filter_map(|role| match &**role {
            Role::Voided { name, until } => Some((name, *until)),
            _ => None,
        });
        graces.clone().any(|(name, _)| name == wanted).then(|| graces.map(|(_, until)| until).min())?
    }

    pub fn is_calling(&self, wanted: &Name) -> bool {
        self.count(&|role| matches!(role, Role::Shipment { receiver, .. } if receiver == wanted)) > 0
    }

    /// How many queues of the outbox wait for an open call. One that has overtaken holds two.
    pub fn held_queues(&self) -> usize {
        let has_overtaken =
            |role: &Role| matches!(role, Role::Shipment { receiver, .. } if *receiver == receiver.urgent());
        self.open_calls().0 + self.count(&has_overtaken)
    }

    /// How many calls to other actors are open, and the bytes in them.
    pub fn open_calls(&self) -> (usize, usize) {
        self.0.borrow().others.iter().fold((0, 0), |(calls, sum), role| match **role {
            Role::Shipment { bytes, .. } => (calls + 1, sum + bytes),
            _ => (calls, sum),
        })
    }

    fn count(&self, counts: &dyn Fn(&Role) -> bool) -> usize {
        self.0.borrow().others.iter().filter(|role| counts(role)).count()
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = self.running.0.borrow_mut();
        let (seq, runs_alone) = match *self.role {
            Role::Message { seq, runs_alone } => (seq, runs_alone),
            Role::Step => return seats.steps -= 1,
            _ => return seats.others.retain(|role| !Rc::ptr_eq(role, &self.role)),
        };
        seats.wakes.retain(|(other, _)| *other != seq);
        if let Ok(index) = seats.messages.binary_search(&seq) {
            seats.messages.remove(index);
        }
        seats.alone -= usize::from(runs_alone);
    }
}

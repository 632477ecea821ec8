//! The journal, sorted into starts and calls.

use crate::control::{
    journal::{Evidence, Note, Place, Start},
    plan::{Act, LetterId, Order, Plan},
};

/// It had its effect between its two times. One that is not certain has no second.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub from: u64,
    pub to: Option<u64>,
}

pub struct History<'a> {
    pub plan: &'a Plan,
    pub evidence: &'a Evidence,
    pub starts: Vec<(Place, &'a Start)>,
    pub orders: Vec<(Order, Span)>,
    /// By letter.
    pub sends: Vec<Span>,
    pub deploys: Vec<u64>,
    boots: Vec<u64>,
}

impl Span {
    pub fn is_before(self, time: u64) -> bool {
        self.to.is_some_and(|to| to < time)
    }
}

impl<'a> History<'a> {
    pub fn of(plan: &'a Plan, evidence: &'a Evidence) -> Self {
        let (mut starts, mut orders, mut deploys, mut boots) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut sends = vec![Span { from: 0, to: None }; plan.letters.len()];
        for (place, (time, note)) in evidence.notes.iter().enumerate() {
            let answer = |(time, note): &(u64, Note)| {
                matches!(note, Note::Answered { act, is_certain: true } if *act == place).then_some(*time)
            };
            let span = || Span { from: *time, to: evidence.notes[place..].iter().find_map(answer) };
            match note {
                Note::Began(start) => starts.push((place, &**start)),
                Note::Acting(Act::Send(ids)) => sends[ids.clone()].fill(span()),
                Note::Acting(Act::Order(order)) => orders.push((*order, span())),
                Note::Acting(Act::Deploy(_)) => deploys.push(*time),
                Note::Booted => boots.push(*time),
                _ => {}
            }
        }
        Self { plan, evidence, starts, orders, sends, deploys, boots }
    }

    pub fn has_deploy(&self, from: u64, to: u64) -> bool {
        self.deploys.iter().any(|time| (from..=to).contains(time))
    }

    pub fn has_boot(&self, from: u64, to: u64) -> bool {
        self.boots.iter().any(|time| (from..=to).contains(time))
    }

    /// Of the orders that `pick` takes, those that may be the last to cover a group when it makes this start.
    pub fn latest<T>(&self, start: &Start, pick: impl Fn(&Order) -> Option<T>) -> Vec<(T, Span)> {
        let covering = self.orders.iter().filter(|(order, _)| order.covers(start.kind, start.group));
        let begun = covering.filter(|(_, span)| span.from <= start.time);
        let mut all: Vec<_> = begun.filter_map(|(order, span)| Some((pick(order)?, *span))).collect();
        let done = all.iter().filter(|(_, span)| span.is_before(start.time));
        let last_done = done.map(|(_, span)| span.from).max().unwrap_or(0);
        all.retain(|(_, span)| !span.is_before(last_done));
        all
    }

    pub fn of_group(&self, start: &Start) -> impl Iterator<Item = &'a Start> {
        let group = (start.kind, start.group);
        self.starts.iter().map(|(_, other)| *other).filter(move |other| (other.kind, other.group) == group)
    }

    pub fn first_start(&self, id: LetterId) -> Option<(Place, &'a Start)> {
        self.starts.iter().find(|(_, start)| start.letters.contains(&id)).copied()
    }
}

//! How a group stands in line for its messages.
//!
//! The fronts of a group's queues are on tracks of their own, one for each priority, which the search for work never
//! reads. In their place the group has a ticket for each priority on the shared tracks, at the time when it may start
//! the first of them. So held work costs no reads and no wakes. The ticket for `Normal` is the row with the group's record.

use super::{
    Front, Store,
    format::{Entry, GroupChange, GroupRecord, Lane, Overrides, Place, Record, Track},
    table::Turn,
};
use crate::{Millis, Name, Priority, Result, codec};

/// For each commit, so that this keeps up and needs no wake.
const DELETED_AT_ONCE: u64 = 4;
/// No ticket that has been served is further back than this.
const SEARCHED_TICKETS: u64 = 4;

/// A group's claim to a start.
struct Ticket {
    member: Entry,
    timing: Timing,
}

#[derive(Clone, Copy)]
struct Timing {
    is_prompt: bool,
    ready: Millis,
    /// A wake that began before this time does not serve it.
    not_before: Millis,
}

impl Timing {
    /// Served by no event that does not serve `other` too.
    fn behind(self, other: Self) -> Self {
        Self {
            is_prompt: self.is_prompt && other.is_prompt,
            ready: self.ready.max(other.ready),
            not_before: self.not_before.max(other.not_before),
        }
    }
}

/// The `due` of a priority's row.
fn slot(priority: Priority) -> Millis {
    match priority {
        Priority::Normal => 0,
        Priority::High => 1,
        Priority::Low => 2,
    }
}

impl Store {
    /// The message that a ticket stands for, unless the ticket is out of date.
    pub(crate) fn member_for(&self, ticket: &Entry) -> Result<Option<Entry>> {
        let (group, priority) =
            (&ticket.place.name, ticket.turn.map_or(Priority::Normal, |(track, _)| track.priority()));
        let record = ticket.record.group.as_deref().cloned().map_or_else(|| self.group_record(group), Ok)?;
        let ticket = self.ticket(group, &record, priority)?;
        Ok(ticket.filter(|ticket| ticket.timing.ready <= self.now).map(|ticket| ticket.member))
    }

    /// The tickets of the same group that outrank this one and need a wake, the most urgent first.
    pub(crate) fn more_urgent_tickets(&self, ticket: &Entry) -> Result<Vec<(Front, Entry)>> {
        let priority = ticket.turn.map_or(Priority::Normal, |(track, _)| track.priority());
        let mut tickets = Vec::new();
        for [_, track] in Track::STARTING {
            if track.priority() > priority && self.header.fronts_on(track) > 0 {
                let rows = self.page(Lane::Group, Some(&ticket.place.name), None, Priority::ALL.len() as u64)?;
                let found = rows.into_iter().find(|row| row.turn.is_some_and(|(own, _)| own == track));
                tickets.extend(found.map(|row| (Front { track, ready: row.ready(), place: row.place.clone() }, row)));
            }
        }
        Ok(tickets)
    }

    /// The member with this sequence number, if it was about to start.
    pub(super) fn due_member(&self, seq: u64) -> Result<Option<Entry>> {
        for track in Track::STARTING.into_iter().flatten() {
            let tickets = self.idle_fronts(track, None, SEARCHED_TICKETS as usize)?;
            for (_, ticket) in tickets.iter().filter(|(_, place)| place.lane == Lane::Group) {
                if let Some((_, place)) =
                    self.first_member(&ticket.name, track.priority())?.filter(|(_, at)| at.seq == seq)
                {
                    return self.entry(&place);
                }
            }
        }
        Ok(None)
    }

    pub(super) fn first_member(&self, group: &Name, priority: Priority) -> Result<Option<(Millis, Place)>> {
        Ok(self.idle_fronts(Track::of_members(group, priority), None, 1)?.into_iter().next())
    }

    /// Writes what the transaction has done to batches and groups.
    pub(super) fn save_groups(&mut self) -> Result<()> {
        for name in std::mem::take(&mut self.header.unsaved.batches) {
            self.time_batch(name)?;
        }
        for (group, change) in std::mem::take(&mut self.header.unsaved).groups {
            self.save_group(&group, &change)?;
        }
        if self.header.count(&[Lane::Group]) == 0 && !self.is_refiling() {
            self.header.controls.kinds.retain(|(_, overrides)| overrides.is_paused() || overrides.rate.is_some());
        }
        Ok(())
    }

    pub(super) fn delete_idle_groups(&mut self) -> Result<()> {
        for (ready, place) in self.fronts(Track::Idle, None, DELETED_AT_ONCE)? {
            if ready <= self.now {
                self.save_group(&place.name, &GroupChange::default())?;
            }
        }
        Ok(())
    }

    fn ticket(&self, group: &Name, record: &GroupRecord, priority: Priority) -> Result<Option<Ticket>> {
        let Some(opens) = self.hold_on(group, record).map_or(Some(0), |hold| hold.until) else { return Ok(None) };
        let Some((ready, place)) = self.first_member(group, priority)? else { return Ok(None) };
        let ready = ready.max(opens);
        Ok(self.entry(&place)?.map(|member| {
            // A hold's end takes a new wake. One that is still open would serve old messages before newer, urgent ones.
            let not_before = if member.is_alarm() { member.ready() } else { member.record.not_before }.max(opens);
            let is_prompt = member.record.prompt && ready <= self.now;
            Ticket { member, timing: Timing { is_prompt, ready, not_before } }
        }))
    }

    fn save_group(&mut self, group: &Name, change: &GroupChange) -> Result<()> {
        let rows = self.page(Lane::Group, Some(group), None, Priority::ALL.len() as u64)?;
        let mut record = rows.first().and_then(|row| row.record.group.as_deref().cloned()).unwrap_or_default();
        let matters_until = self.update_record(group, &mut record, change);
        // Or messages from outside would take each start that a limit allows, while a more urgent one waits for its wake.
        let (is_limited, mut ahead) = (self.is_limited(group, &record), None);
        for priority in Priority::ALL {
            let old = rows.iter().find(|row| row.place.due == slot(priority));
            let (mut content, mut turn, mut goes_last) = (Record::default(), None, false);
            if let Some(Ticket { timing, .. }) = self.ticket(group, &record, priority)? {
                let timing = ahead.map_or(timing, |ahead| timing.behind(ahead));
                ahead = Some(timing).filter(|timing| is_limited && timing.ready <= self.now + 1).or(ahead);
                let Timing { is_prompt, ready, not_before } = timing;
                // It keeps its place in line until it is served, and then goes behind the other groups.
                let place =
                    old.and_then(|old| old.turn).filter(|(track, since)| *track != Track::Idle && *since <= self.now);
                goes_last = (change.started == Some(priority) || place.is_none()) && ready <= self.now;
                let since = if goes_last {
                    self.now
                } else {
                    place.filter(|_| ready <= self.now).map_or(ready, |(_, since)| since)
                };
                turn = Some((Track::of_tickets(priority, is_prompt), since));
                content.not_before = not_before;
            }
            let is_kept = if priority == Priority::Normal {
                let is_in_use = record.messages > 0 || record.overrides != Overrides::default() || turn.is_some();
                turn = turn.or((!is_in_use).then_some((Track::Idle, matters_until)));
                content.group = Some(Box::new(record.clone()));
                is_in_use || matters_until > self.now
            } else {
                turn.is_some()
            };
            let place = Place { lane: Lane::Group, name: group.clone(), due: slot(priority), seq: 0 };
            self.put_ticket(old, is_kept.then_some((place, turn, content)), goes_last)?;
        }
        Ok(())
    }

    /// Ties go by sequence number, and the platform's clock may stand still, so one that `goes_last` gets a new one.
    fn put_ticket(&mut self, old: Option<&Entry>, new: Option<(Place, Turn, Record)>, goes_last: bool) -> Result<()> {
        if let Some((old, (_, turn, record))) = old.zip(new.as_ref()).filter(|_| !goes_last) {
            if (old.turn, &old.record) != (*turn, record) {
                self.change_row(&old.place, *turn, Some(codec::pack(record)))?;
                self.count_turn(old.turn, *turn);
            }
            return Ok(());
        }
        if let Some(old) = old {
            self.remove_row(old)?;
            self.count_turn(old.turn, None);
            *self.header.rows_mut(Lane::Group) = self.header.count(&[Lane::Group]).saturating_sub(1);
        }
        if let Some((place, turn, record)) = new {
            self.add_row(&Place { seq: self.header.next_seq, ..place }, turn, codec::pack(&record), &codec::pack(&()))?;
            self.header.next_seq += 1;
            self.count_turn(None, turn);
            *self.header.rows_mut(Lane::Group) += 1;
        }
        Ok(())
    }
}

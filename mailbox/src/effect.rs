//! What a handler asks of the mailbox.

use crate::{Directive, Lane, Letter, Mailbox, Name, Origin, Record, Recurrence, Result, codec, entry::Onward};

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Send(Letter),
    /// An alarm that leaves a pending one alone.
    SendIfAbsent(Letter),
    Schedule(Letter, Recurrence),
    Cancel(Name),
    SendTo {
        receiver: Name,
        location_hint: Option<String>,
        letter: Letter,
    },
    Reset,
    Destroy,
}

impl Mailbox {
    pub fn apply(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::SendIfAbsent(letter) if !self.live(&Lane::ALARMS, &letter.name)?.is_empty() => Ok(()),
            Effect::Send(letter) | Effect::SendIfAbsent(letter) => {
                self.inhabit();
                let key = self.new_keys(1);
                let mut entry = self.admit(&letter, Origin::Own, None, key);
                self.within_headroom(|mailbox| mailbox.enqueue(&mut entry, &letter.payload))
            }
            Effect::Schedule(letter, series) => self.declare(letter, series),
            Effect::Cancel(name) => self.cancel(&name),
            Effect::SendTo { receiver, location_hint, letter } => {
                let onward = Some(Onward { name: letter.name, alarm: letter.alarm, location_hint });
                let record = Record {
                    kind: letter.kind,
                    key: self.new_keys(1),
                    scheduled: self.now,
                    onward,
                    ..Record::default()
                };
                let mut entry = self.place(Lane::Outbox, receiver, self.now, record);
                self.within_headroom(|mailbox| mailbox.insert(&mut entry, &letter.payload, false))
            }
            Effect::Reset => self.restart(Directive::Reset),
            Effect::Destroy => self.destroy(),
        }
    }

    fn declare(&mut self, letter: Letter, series: Recurrence) -> Result<()> {
        for current in self.live(&[Lane::Series], &letter.name)? {
            if current.record.series.as_ref() == Some(&series)
                && !self.claim_of(current.place.seq).is_some_and(|claim| claim.replaced)
                && codec::digest(&current.record.kind, &self.payload(&current.place)?)
                    == codec::digest(&letter.kind, &letter.payload)
            {
                return Ok(());
            }
        }
        self.inhabit();
        let scheduled = series.first(self.now)?;
        let (kind, key) = (letter.kind, self.new_keys(1));
        let record = Record { kind, key, scheduled, own: true, series: Some(series), ..Record::default() };
        let mut entry = self.place(Lane::Series, letter.name, scheduled, record);
        self.within_headroom(|mailbox| mailbox.enqueue(&mut entry, &letter.payload))
    }

    /// Checks after the change, so that a replacement needs no room. An error rolls the commit back.
    fn within_headroom(&mut self, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let before = self.usage();
        change(self)?;
        let (rows, bytes) = self.usage();
        self.check_room(before, (rows.saturating_sub(before.0), bytes.saturating_sub(before.1)), Origin::Own)
    }
}

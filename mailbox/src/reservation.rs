//! Idempotency keys that are stored ahead of their messages.
//!
//! A handler may begin an outside call inside the transaction that accepts its message. If that transaction fails, a
//! sender that gave an id repeats the call, perhaps to another boot, and the outside must see the same key again.

use serde::{Deserialize, Serialize};

use crate::{Admission, Key, Letter, Mailbox, codec};

/// Only failed calls leave one behind, and the header has to stay small.
const KEPT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reservation {
    /// A digest of the call's new messages and their ids.
    call: u128,
    pub first_key: Key,
}

impl Mailbox {
    /// Stores `first_key` for a call, unless an earlier try of it has left one.
    pub fn reserve(&mut self, letters: &[Letter], admissions: &[Admission], first_key: Key) -> Reservation {
        let call = digest_of_call(letters, admissions);
        let reservations = &mut self.header.reservations;
        if let Some(earlier) = reservations.iter().find(|earlier| earlier.call == call) {
            return *earlier;
        }
        reservations.drain(..reservations.len().saturating_sub(KEPT - 1));
        let reservation = Reservation { call, first_key };
        reservations.push(reservation);
        reservation
    }

    /// Belongs in the transaction that accepts the call, so that no later one gets its keys.
    pub fn redeem(&mut self, reservation: Reservation) {
        self.header.reservations.retain(|other| *other != reservation);
    }
}

fn digest_of_call(letters: &[Letter], admissions: &[Admission]) -> u128 {
    let parts = letters.iter().zip(admissions).map(|(letter, admission)| match admission {
        Admission::New(Some(id)) => Some((Some(&id.text), id.digest)),
        Admission::New(None) => Some((None, codec::digest(&letter.kind, &letter.payload))),
        Admission::Repeat => None,
    });
    codec::digest("", &codec::pack(&parts.collect::<Vec<_>>()))
}

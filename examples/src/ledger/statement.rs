//! An account's history. It grows without end, so it is a table of the account's own and not part of the state.

use worker_actor::prelude::*;

use super::{Account, Payment};

const PAGE_LINES: u32 = 1000;

pub const MIGRATIONS: &[&str] = &["CREATE TABLE statement (
    number   INTEGER PRIMARY KEY,
    kind     TEXT NOT NULL,
    amount   INTEGER NOT NULL,
    transfer TEXT,
    party    TEXT
) STRICT"];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Deposit,
    Sent,
    Received,
    Refunded,
}

/// A change to the balance.
pub struct Entry {
    pub kind: Kind,
    pub amount: i64,
    pub transfer: Option<String>,
    pub party: Option<String>,
}

impl Entry {
    pub fn sent(payment: &Payment) -> Self {
        Self::of(payment, Kind::Sent, -1, &payment.to)
    }

    pub fn received(payment: &Payment) -> Self {
        Self::of(payment, Kind::Received, 1, &payment.from)
    }

    pub fn refunded(payment: &Payment) -> Self {
        Self::of(payment, Kind::Refunded, 1, &payment.to)
    }

    fn of(payment: &Payment, kind: Kind, sign: i64, party: &Addr<Account>) -> Self {
        let amount = sign * i64::from(payment.amount.get());
        Self { kind, amount, transfer: Some(payment.id.clone()), party: Some(party.to_string()) }
    }
}

/// An entry as it was stored.
#[derive(Serialize, Deserialize)]
pub struct Line {
    pub number: u32,
    pub kind: Kind,
    pub amount: i64,
    pub transfer: Option<String>,
    pub party: Option<String>,
}

pub fn append(ctx: &Ctx<Account>, entry: Entry) {
    ctx.in_commit(move |tx| {
        let values = (entry.kind, entry.amount, entry.transfer, entry.party);
        tx.execute("INSERT INTO statement (kind, amount, transfer, party) VALUES (?, ?, ?, ?)", values)?;
        Ok(())
    });
}

pub fn page(view: &View<Account>, after: u32) -> HandlerResult<Vec<Line>> {
    Ok(view.sql().query("SELECT * FROM statement WHERE number > ? ORDER BY number LIMIT ?", (after, PAGE_LINES))?)
}

//! What crosses between a client and an object: one byte array each way.
//!
//! Old and new code call each other during a deploy, so variants and fields may be added but never changed.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use worker_mailbox::{
    Action, Counts, Error, Letter, Life, Listed, Millis, Outcome, Place, Reception, Selection, Shipment, Standing,
};

/// An RPC message holds 32 MiB.
pub(crate) const MAX_CALL: usize = 32_000_000;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Call {
    Send {
        letters: Vec<Letter>,
        /// How long to wait for the outcome of the one letter.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        wait: Option<Millis>,
        /// An earlier try broke off, perhaps because a handler killed the object.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        again: bool,
    },
    Ship {
        shipment: Shipment,
        again: bool,
    },
    Query {
        kind: String,
        payload: ByteBuf,
    },
    Status {
        id: String,
    },
    /// Without `details`, the state and the upcoming messages are left out.
    Inspect {
        details: bool,
    },
    List {
        shelf: Shelf,
        after: Option<Place>,
        limit: u32,
    },
    Steer(Command),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Shelf {
    Pending,
    Series,
    Outbox,
    Dead,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Command {
    Act(Action, Selection),
    PurgeResults { age: Millis },
    Suspend,
    Resume,
    Restart,
    Reset,
    Destroy,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Accepted { repeats: usize },
    Ended(Outcome),
    Received(Reception),
    Value(ByteBuf),
    Standing(Option<Standing>),
    Report(Box<Report>),
    Page { items: Vec<Listed>, next: Option<Place> },
    Steered { count: u64, more: bool },
    Refused(Error),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub life: Life,
    pub counts: Counts,
    pub restarts: Vec<Millis>,
    pub next_wake: Option<Millis>,
    /// Why this code cannot read the state.
    pub state_error: Option<String>,
    pub state: Option<(u32, ByteBuf)>,
    pub upcoming: Vec<Listed>,
}

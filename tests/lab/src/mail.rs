//! The lab's messages, and the JSON that describes one.
use std::collections::HashMap;

use serde_json::{Value, json};
use worker_actor::prelude::*;

use crate::script::Step;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Script {
    /// Names the script in the log and in the state. An empty one logs nothing.
    pub label: String,
    pub steps: Vec<Step>,
    tags: HashMap<String, u32>,
    cargo: Value,
}

macro_rules! messages {
    ($($(#[$attribute:meta])* $kind:ident;)*) => {
        $(
            #[derive(Message, Serialize, Deserialize)]
            $(#[$attribute])*
            pub struct $kind {
                #[message(key)]
                pub key: String,
                pub script: Script,
            }
        )*

        #[derive(Clone, Copy, Serialize, Deserialize)]
        pub enum Kind {
            $($kind),*
        }

        impl Kind {
            fn name(self) -> Name {
                match self {
                    $(Self::$kind => Name::of::<$kind>()),*
                }
            }
        }
    };
}

messages! {
    #[message(reply = Value)]
    Op;
    #[message(alarm, reply = Value)]
    Timer;
    /// An operation that shares its name with `Timer`.
    #[message(name = "Timer", reply = Value)]
    Errand;
    /// An operation that times out after a second.
    #[message(reply = Value)]
    Hasty;
    /// An operation that starts at most once.
    #[message(reply = Value)]
    Once;
}

/// A value that is too bulky to write out in a test.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cargo {
    Bytes(usize),
    Depth(usize),
}

impl Cargo {
    pub fn unpack(self) -> Value {
        match self {
            Self::Bytes(length) => "x".repeat(length).into(),
            Self::Depth(levels) => (0..levels).fold(json!(0), |inner, _| Value::Array(vec![inner])),
        }
    }
}

/// A message of any kind, and how to send it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mail {
    pub kind: Kind,
    pub key: String,
    #[serde(default)]
    script: Script,
    cargo: Option<Cargo>,
    pub id: Option<String>,
    pub at: Option<u64>,
    pub after: Option<u64>,
    pub deadline: Option<u64>,
}

impl Mail {
    pub fn name(&self) -> Name {
        self.kind.name().with_key(self.key.as_str())
    }

    pub fn script(&self) -> Script {
        Script { cargo: self.cargo.map_or(Value::Null, Cargo::unpack), ..self.script.clone() }
    }
}

/// Evaluates `$body` with `$message` bound to the typed message that `$mail` describes.
macro_rules! typed {
    ($mail:expr, |$message:ident| $body:expr) => {
        typed!($mail, $message, $body, Op, Timer, Errand, Hasty, Once)
    };
    ($mail:expr, $message:ident, $body:expr, $($kind:ident),*) => {
        match $mail.kind {
            $($crate::mail::Kind::$kind => {
                let $message = $crate::mail::$kind { key: $mail.key.clone(), script: $mail.script() };
                $body
            })*
        }
    };
}
pub(crate) use typed;

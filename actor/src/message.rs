use std::fmt;

use serde::{Deserialize, Serialize, Serializer, de::DeserializeOwned};
use worker_mailbox::{self as mailbox, Letter, When, codec};

use crate::CtxError;

/// An operation, a named alarm or a query. Implement it with [`derive(Message)`](macro@crate::Message).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a message",
    note = "add `#[derive(Message, Serialize, Deserialize)]` to `{Self}`"
)]
pub trait Message: Serialize + DeserializeOwned + 'static {
    /// What its handler or query returns.
    type Reply: Serialize + DeserializeOwned + 'static;

    /// Its stored tag.
    const KIND: &'static str;

    /// The name that it queues under.
    const NAME: &'static str = Self::KIND;

    /// Whether sending it replaces the pending alarm of its name.
    const ALARM: bool = false;

    /// What splits the name. Empty stands for no key.
    fn key(&self) -> String {
        String::new()
    }
}

/// What handlers are exclusive on, and alarms are replaced by: a message's [`NAME`](Message::NAME) and its key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Name(pub(crate) mailbox::Name);

impl Name {
    /// The name of `M`, with no key.
    pub fn of<M: Message>() -> Self {
        Self::new(M::NAME)
    }

    /// A name given as text, for tools that do not have the message's type.
    pub fn new(name: impl Into<String>) -> Self {
        Self(mailbox::Name { name: name.into(), key: String::new() })
    }

    /// The same name with a key.
    #[must_use]
    pub fn with_key(self, key: impl fmt::Display) -> Self {
        Self(mailbox::Name { key: key.to_string(), ..self.0 })
    }

    /// The part before the key.
    pub fn base(&self) -> &str {
        &self.0.name
    }

    /// The key, which is empty if there is none.
    pub fn key(&self) -> &str {
        &self.0.key
    }
}

/// `Name`, or `Name:key`.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A stored message or state whose type is not known here. It serializes as its content.
#[derive(Clone, PartialEq, Eq)]
pub struct Payload(pub(crate) Vec<u8>);

impl Payload {
    /// Reads it as a `T`.
    ///
    /// # Errors
    /// [`Unreadable`](crate::ErrorKind::Unreadable) if it has another shape.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, CtxError> {
        Ok(codec::decode("stored value", &self.0)?)
    }

    /// Its content as JSON. Bytes become arrays, keys become text, and a damaged value is `null`.
    pub fn to_json(&self) -> serde_json::Value {
        let checked = codec::check("stored value", &self.0).ok();
        checked.and_then(|()| rmpv::decode::read_value(&mut &self.0[..]).ok()).map(json).unwrap_or_default()
    }
}

fn json(value: rmpv::Value) -> serde_json::Value {
    let key = |key| match json(key) {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    match value {
        rmpv::Value::Nil | rmpv::Value::Ext(..) => serde_json::Value::Null,
        rmpv::Value::Boolean(flag) => flag.into(),
        rmpv::Value::Integer(number) => number.as_u64().map_or_else(|| number.as_i64().into(), Into::into),
        rmpv::Value::F32(number) => number.into(),
        rmpv::Value::F64(number) => number.into(),
        rmpv::Value::String(text) => text.into_str().into(),
        rmpv::Value::Binary(bytes) => bytes.into(),
        rmpv::Value::Array(items) => items.into_iter().map(json).collect(),
        rmpv::Value::Map(entries) => entries.into_iter().map(|(name, value)| (key(name), json(value))).collect(),
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Payload({})", self.to_json())
    }
}

pub(crate) fn letter<M: Message>(message: &M, when: When) -> mailbox::Result<Letter> {
    let name = mailbox::Name { name: M::NAME.into(), key: message.key() };
    name.check()?;
    let payload = codec::encode("message", message)?;
    Ok(Letter { kind: M::KIND.into(), name, alarm: M::ALARM, when, id: None, payload })
}

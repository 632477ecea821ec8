//! Stored and transmitted values: MessagePack with field names, within limits of size and nesting.

use std::hash::Hasher;

use rmp::Marker;
use serde::{Serialize, de::DeserializeOwned};
use siphasher::sip128::{Hasher128, SipHasher13};

use crate::{Error, ErrorKind, Result, unpack::Unpacker};

/// The most bytes in a message, a reply or a state. A row holds 2 MB.
pub const MAX_VALUE: usize = 1_900_000;
/// The most bytes in an id or a name.
pub const MAX_LABEL: usize = 1_024;
/// The most levels of nesting in a value.
pub const MAX_DEPTH: usize = 128;

/// Encodes a user's value, which `what` names in errors.
pub fn encode<T: Serialize + ?Sized>(what: &str, value: &T) -> Result<Vec<u8>> {
    let bytes = rmp_serde::to_vec_named(value).map_err(|error| unencodable(what, &error))?;
    check(what, &bytes)?;
    Ok(bytes)
}

/// Encodes one of the library's own values. Those hold nothing that MessagePack refuses.
pub fn pack<T: Serialize>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    let encoded = rmp_serde::encode::write_named(&mut bytes, value);
    debug_assert!(encoded.is_ok());
    bytes
}

/// Decodes what [`pack`] encoded.
pub fn unpack<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    Unpacker::read(bytes).map_err(|error| undecodable(what, &error))
}

/// Decodes a user's value.
pub fn decode<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    // The decoder's own depth limit does not count enums, so the structure is checked first.
    walk::<false>(bytes).map_err(|flaw| undecodable(what, &flaw))?;
    rmp_serde::from_slice(bytes).map_err(|error| undecodable(what, &error))
}

/// Checks that `bytes` are one whole value within the limits.
pub fn check(what: &str, bytes: &[u8]) -> Result<()> {
    check_size(what, bytes.len(), MAX_VALUE)?;
    walk::<false>(bytes).map(drop).map_err(|flaw| {
        let kind = if matches!(flaw, Flaw::TooDeep) { ErrorKind::TooLarge } else { ErrorKind::Invalid };
        Error::new(kind, format!("the {what} is refused: {flaw}"))
    })
}

pub fn check_size(what: &str, size: usize, limit: usize) -> Result<()> {
    if size > limit {
        return Err(Error::new(ErrorKind::TooLarge, format!("the {what} has {size} bytes; the limit is {limit}")));
    }
    Ok(())
}

/// A hash of a message that ignores the order of a map's entries. It is stored, so it must never change.
pub fn digest(kind: &str, payload: &[u8]) -> u128 {
    hash(kind.as_bytes(), walk::<true>(payload).unwrap_or_else(|_| hash(payload, 0)))
}

/// Passes over the value at the start of `rest`, if it is whole and within the limit of nesting.
pub(crate) fn skip(rest: &mut &[u8]) -> Option<()> {
    walk_value::<false>(rest, 0).ok().map(drop)
}

fn unencodable(what: &str, error: &dyn std::error::Error) -> Error {
    Error::invalid(format!("the {what} cannot be encoded: {error}"))
}

fn undecodable(what: &str, error: &dyn std::error::Error) -> Error {
    Error::unreadable(format!("the {what} cannot be read: {error}"))
}

#[derive(Debug, thiserror::Error)]
enum Flaw {
    #[error("it is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("it is not one whole MessagePack value")]
    Malformed,
}

fn hash(bytes: &[u8], previous: u128) -> u128 {
    let mut hasher = SipHasher13::new_with_keys((previous >> 64) as u64, previous as u64);
    hasher.write(bytes);
    hasher.finish128().as_u128()
}

fn walk<const HASH: bool>(mut bytes: &[u8]) -> Result<u128, Flaw> {
    let digest = walk_value::<HASH>(&mut bytes, 0)?;
    if bytes.is_empty() { Ok(digest) } else { Err(Flaw::Malformed) }
}

fn walk_value<const HASH: bool>(rest: &mut &[u8], depth: usize) -> Result<u128, Flaw> {
    let start = *rest;
    let (items, is_map) = match shape(rest)? {
        Shape::Scalar(size) => {
            take(rest, size)?;
            return Ok(if HASH { hash(&start[..start.len() - rest.len()], 0) } else { 0 });
        }
        Shape::Array(items) => (items, false),
        Shape::Map(items) => (items, true),
    };
    if depth == MAX_DEPTH {
        return Err(Flaw::TooDeep);
    }
    let mut digest = 0u128;
    for _ in 0..items {
        let first = walk_value::<HASH>(rest, depth + 1)?;
        let second = if is_map { walk_value::<HASH>(rest, depth + 1)? } else { 0 };
        if HASH && is_map {
            digest = digest.wrapping_add(hash(&second.to_le_bytes(), first));
        } else if HASH {
            digest = hash(&first.to_le_bytes(), digest);
        }
    }
    Ok(if HASH { hash(&[is_map.into()], digest) } else { 0 })
}

enum Shape {
    /// So many more bytes.
    Scalar(usize),
    Array(usize),
    Map(usize),
}

fn shape(rest: &mut &[u8]) -> Result<Shape, Flaw> {
    let marker = Marker::from_u8(take(rest, 1)?[0]);
    let mut length = |width| Ok(take(rest, width)?.iter().fold(0usize, |sum, byte| sum << 8 | usize::from(*byte)));
    Ok(match marker {
        Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => Shape::Scalar(0),
        Marker::U8 | Marker::I8 => Shape::Scalar(1),
        Marker::U16 | Marker::I16 => Shape::Scalar(2),
        Marker::U32 | Marker::I32 | Marker::F32 => Shape::Scalar(4),
        Marker::U64 | Marker::I64 | Marker::F64 => Shape::Scalar(8),
        Marker::FixStr(size) => Shape::Scalar(size.into()),
        Marker::Str8 | Marker::Bin8 => Shape::Scalar(length(1)?),
        Marker::Str16 | Marker::Bin16 => Shape::Scalar(length(2)?),
        Marker::Str32 | Marker::Bin32 => Shape::Scalar(length(4)?),
        Marker::FixArray(items) => Shape::Array(items.into()),
        Marker::Array16 => Shape::Array(length(2)?),
        Marker::Array32 => Shape::Array(length(4)?),
        Marker::FixMap(items) => Shape::Map(items.into()),
        Marker::Map16 => Shape::Map(length(2)?),
        Marker::Map32 => Shape::Map(length(4)?),
        // Extension types, which serde's data model does not produce.
        _ => return Err(Flaw::Malformed),
    })
}

fn take<'a>(rest: &mut &'a [u8], size: usize) -> Result<&'a [u8], Flaw> {
    rest.split_off(..size).ok_or(Flaw::Malformed)
}

//! Asks a type for its fields. Serde tells them only to a deserializer, so this is one that walks a path and stops.

use std::{fmt, iter};

use serde::de::{
    self, DeserializeOwned, IntoDeserializer, Visitor,
    value::{MapDeserializer, SeqDeserializer},
};

/// What is at the end of the path. It travels back as the deserializer's error.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("{self:?}")]
pub(super) enum Shape {
    Unit,
    Struct(&'static [&'static str]),
    /// No struct, or no such path.
    Other,
    /// An enum hides what lies behind it.
    Hidden,
}

impl de::Error for Shape {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Other
    }
}

/// `path` holds field names, keys and indices.
pub(super) fn shape_at<T: DeserializeOwned>(path: &[String]) -> Shape {
    T::deserialize(Walk(path)).err().unwrap_or(Shape::Other)
}

struct Walk<'a>(&'a [String]);

impl<'de> de::Deserializer<'de> for Walk<'_> {
    type Error = Shape;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
        Err(Shape::Other)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, _: V) -> Result<V::Value, Shape> {
        Err(Shape::Unit)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Shape> {
        if self.0.is_empty() { Err(Shape::Struct(fields)) } else { self.deserialize_map(visitor) }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        let (key, rest) = self.0.split_first().ok_or(Shape::Other)?;
        visitor.visit_map(MapDeserializer::new(iter::once((key.as_str(), Walk(rest)))))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        let (_, rest) = self.0.split_first().ok_or(Shape::Other)?;
        visitor.visit_seq(SeqDeserializer::new(iter::once(Walk(rest))))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], _: V) -> Result<V::Value, Shape> {
        Err(Shape::Hidden)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit tuple tuple_struct
        identifier ignored_any
    }
}

impl IntoDeserializer<'_, Shape> for Walk<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

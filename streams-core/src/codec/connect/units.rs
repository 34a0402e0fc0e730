//! Refuses to read a column as a `Timestamp` if its schema says that it is not in milliseconds.

use std::any::type_name;
use std::iter::once;

use serde::Deserialize;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use crate::error::Result;
use crate::time::TimestampVisitor;

const DEBEZIUM: &str = "io.debezium.time.";
const CONNECT_DATE: &str = "org.apache.kafka.connect.data.Date";

/// The unit of the numbers whose Connect schema has this name, unless it is milliseconds.
pub(in crate::codec) fn other_unit(name: &str) -> Option<&'static str> {
    match name.strip_prefix(DEBEZIUM) {
        Some("MicroTimestamp" | "MicroTime" | "MicroDuration") => Some("micros"),
        Some("NanoTimestamp" | "NanoTime" | "NanoDuration") => Some("nanos"),
        Some("Date") => Some("days"),
        Some("Year") => Some("years"),
        _ => (name == CONNECT_DATE).then_some("days"),
    }
}

#[derive(Deserialize)]
struct Envelope {
    schema: Option<Schema>,
}

#[derive(Deserialize)]
struct Schema {
    name: Option<String>,
    field: Option<String>,
    fields: Option<Vec<Schema>>,
    items: Option<Box<Schema>>,
    values: Option<Box<Schema>>,
}

pub(super) fn check<T: DeserializeOwned>(envelope: &[u8]) -> Result<()> {
    if !str::from_utf8(envelope).is_ok_and(|text| text.contains(DEBEZIUM) || text.contains(CONNECT_DATE)) {
        return Ok(());
    }
    let Envelope { schema } = crate::codec::json::read(envelope)?;
    schema.as_ref().map_or(Ok(()), |schema| check_part::<T>(schema, &mut Vec::new()))
}

/// In a route, an item of a list or a map has an empty name.
fn check_part<'a, T: DeserializeOwned>(schema: &'a Schema, route: &mut Vec<&'a str>) -> Result<()> {
    if let Some(unit) = schema.name.as_deref().and_then(other_unit)
        && matches!(T::deserialize(Route(route.as_slice())), Err(Found::Timestamp))
    {
        let column = route.iter().rev().copied().find(|name| !name.is_empty()).unwrap_or("payload");
        let problem = format!("its `{column}` is in {unit}, and a `Timestamp` is in millis");
        return Err(format!("{problem}; read it as a plain `i64`, and convert that").into());
    }
    for part in schema.fields.iter().flatten().chain(schema.items.as_deref()).chain(schema.values.as_deref()) {
        route.push(part.field.as_deref().unwrap_or_default());
        check_part::<T>(part, route)?;
        route.pop();
    }
    Ok(())
}

/// Leads a type to one of its parts, and fails with what is there.
#[derive(Clone, Copy)]
struct Route<'a>(&'a [&'a str]);

#[derive(Debug, thiserror::Error)]
#[error("a route reads nothing")]
enum Found {
    Timestamp,
    Other,
}

impl de::Error for Found {
    fn custom<T>(_: T) -> Self {
        Self::Other
    }
}

impl<'de> Deserializer<'de> for Route<'_> {
    type Error = Found;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        match self.0.split_first() {
            Some((&name, rest)) => visitor.visit_map(MapDeserializer::<_, Found>::new(once((name, Route(rest))))),
            None if type_name::<V>() == type_name::<TimestampVisitor>() => Err(Found::Timestamp),
            None => Err(Found::Other),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        let (_, rest) = self.0.split_first().ok_or(Found::Other)?;
        visitor.visit_seq(SeqDeserializer::<_, Found>::new(once(Route(rest))))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Found> for Route<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

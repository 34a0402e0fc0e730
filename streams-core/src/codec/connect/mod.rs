//! What Kafka Connect's `JsonConverter` reads and writes.

mod change;
mod row;
pub(super) mod units;

use std::borrow::Cow;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use sonic_rs::LazyValue;

pub use self::change::Change;
use self::row::Row;
use super::definition::{self, HasSchema, Source, once};
use super::framing::Framing;
use super::{Codec, Json, Notation};
use crate::error::Result;

/// Kafka Connect's JSON: the codec of `#[message(connect)]`. It reads keys and values with or without the envelope of
/// `schema` and `payload`, and writes them without.
///
/// An object that has none of a struct's fields, or has one in another spelling, is an error, even if the fields are
/// optional.
#[derive(Debug)]
pub struct Connect;

impl<T: Serialize + DeserializeOwned> Codec<T> for Connect {
    const NAME: &'static str = "connect";
    const NOTATION: Notation = Notation::Json;
    const FRAMING: Framing = Framing::Connect(|| Ok(()));

    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        Json::encode(value, out)
    }

    fn decode(bytes: &[u8]) -> Result<T> {
        let payload = payload(bytes);
        if payload.is_some() {
            units::check::<T>(bytes)?;
        }
        let json = payload.as_deref().map_or(bytes, str::as_bytes);
        let row = super::json::read(json).map(|Row(value)| value);
        if payload.is_some() { row.map_err(|error| error.context("in its `payload`")) } else { row }
    }
}

/// Like [`Connect`], but it writes the envelope, which sinks such as JDBC's need: the codec of
/// `#[message(connect, envelope)]`. It takes `String`, `bool`, `i32`, `i64`, floats and `Uuid` too.
#[derive(Debug)]
pub struct ConnectEnvelope;

impl<T: HasSchema + Serialize + DeserializeOwned> Codec<T> for ConnectEnvelope {
    const NAME: &'static str = "connect-envelope";
    const NOTATION: Notation = Notation::Json;
    const FRAMING: Framing = Framing::Connect(|| envelope_start::<T>().map(drop));

    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(envelope_start::<T>()?.as_bytes());
        Json::encode(value, out)?;
        out.push(b'}');
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<T> {
        Connect::decode(bytes)
    }
}

/// All that comes before the payload.
fn envelope_start<T: HasSchema>() -> Result<&'static String> {
    let definition = T::definition();
    once(&definition.envelope, || match definition.source {
        Source::Derived(outline) => {
            Ok(format!(r#"{{"schema":{},"payload":"#, definition::connect::derive(&outline())?))
        }
        _ => Err("an envelope's schema is derived from the type's fields, so it cannot have `schema =`".into()),
    })
}

/// Whether it is a null that Connect has written out, as it does when it has a schema for it.
pub(super) fn is_null(bytes: &[u8]) -> bool {
    payload(bytes).as_deref().map_or(bytes, str::as_bytes).trim_ascii() == b"null"
}

/// `None` if this is no envelope. A row can have columns with the same names, but no schema in the first.
fn payload(bytes: &[u8]) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Envelope<'a> {
        #[serde(rename = "schema", deserialize_with = "Option::deserialize")]
        _schema: Option<Typed>,
        #[serde(borrow)]
        payload: LazyValue<'a>,
    }

    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "type")]
        _kind: IgnoredAny,
    }

    let first_key = bytes.trim_ascii_start().strip_prefix(b"{")?.trim_ascii_start();
    if !first_key.starts_with(br#""schema""#) && !first_key.starts_with(br#""payload""#) {
        return None;
    }
    super::json::read::<Envelope>(bytes).ok().map(|envelope| envelope.payload.as_raw_cow())
}

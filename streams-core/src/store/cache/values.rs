//! How a store's values are encoded, and what they weigh.

use std::mem;
use std::sync::Arc;

use crate::codec::Format;
use crate::error::{Error, Result};
use crate::store::bytes::Bytes;
use crate::store::row::Row;

pub(in crate::store) struct Values<V> {
    pub(super) store: Arc<str>,
    pub(super) format: Format<V>,
    /// The memory outside the table that a value takes, from its encoded length.
    pub(super) weigh: fn(usize) -> usize,
    pub(super) typical_weight: usize,
    pub(super) until_sample: u32,
    /// Whether each value is replaced by its own decoding when it is flushed.
    pub(super) round_trip: bool,
}

/// About what a value takes outside the table, from its encoded length.
pub(in crate::store) fn decoded_weight<V>(length: usize) -> usize {
    if mem::needs_drop::<V>() { length + length / 2 + 16 } else { 0 }
}

impl<V> Values<V> {
    pub fn new(store: Arc<str>, format: Format<V>) -> Self {
        Self { store, format, weigh: decoded_weight::<V>, typical_weight: 0, until_sample: 0, round_trip: false }
    }

    #[inline]
    pub(super) fn encode<'a>(&self, key: &[u8], row: &Row<V>, buffer: &'a mut Vec<u8>) -> Result<Row<&'a [u8]>> {
        let Some(value) = &row.value else { return Ok(row.with(None)) };
        let bytes = self.format.encode(value, buffer).and_then(|bytes| Ok(bytes.ok_or("it is null")?));
        Ok(row.with(Some(bytes.map_err(|error| self.describe(error, key, "cannot encode the value"))?)))
    }

    /// Gives the weight too.
    #[inline]
    pub(super) fn decode(&self, key: &[u8], row: &Row<&[u8]>) -> Result<(Row<V>, usize)> {
        let Some(bytes) = row.value else { return Ok((Row::ABSENT, 0)) };
        let problem = "cannot decode the stored value (if its type has changed, give new fields \
                       `#[serde(default)]`, or give the store a new name)";
        let value = self.format.decode(Some(bytes)).map_err(|error| self.describe(error, key, problem))?;
        Ok((row.with(Some(value)), (self.weigh)(bytes.len())))
    }

    #[cold]
    pub(super) fn describe(&self, error: Error, key: &[u8], problem: &str) -> Error {
        let key = key.strip_suffix(&[0]).unwrap_or(key);
        error.context(format!("store `{}`, key `{}`: {problem}", self.store, key[..key.len().min(200)].escape_ascii()))
    }
}

impl Values<Bytes> {
    /// For a shard that is restoring or standing by, whose types are not known.
    pub fn undecoded(store: Arc<str>) -> Self {
        Self { weigh: Bytes::heap_size, ..Self::new(store, Format::of::<Verbatim>()) }
    }
}

struct Verbatim;

impl crate::codec::Codec<Bytes> for Verbatim {
    const NAME: &'static str = "bytes";

    fn encode(value: &Bytes, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(value);
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<Bytes> {
        Ok(Bytes::new(bytes))
    }
}

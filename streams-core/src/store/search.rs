//! Reading a shard as bytes, for queries: the same for a running task and a standby, here and over the network.

use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::bytes::{Bytes, Limit, Span};
use super::lookup::{KeyEncoder, Lookup, Prefix};
use crate::codec::Format;
use crate::error::Result;

/// A page ends once its keys and values reach this size.
const PAGE_BYTES: usize = 1 << 20;

/// Encoded keys to look for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Wanted {
    /// Unlike a span, it can use the disk's filters.
    Key(Vec<u8>),
    /// `end` is left out.
    Span { start: Vec<u8>, end: Option<Vec<u8>> },
    /// Each partition's last entry in a span.
    Last { start: Vec<u8>, end: Option<Vec<u8>> },
}

impl Wanted {
    pub fn key<K>(format: Format<K>, key: &(impl Lookup<K> + ?Sized)) -> Result<Self> {
        let mut keys = KeyEncoder::new(format);
        key.write(&mut keys)?;
        Ok(Self::Key(keys.bytes))
    }

    pub fn between<K, Q: Lookup<K>>(store: &str, format: Format<K>, start: Bound<&Q>, end: Bound<&Q>) -> Result<Self> {
        let mut keys = KeyEncoder::new(format);
        if !matches!((start, end), (Bound::Unbounded, Bound::Unbounded)) {
            keys.check_order(store)?;
        }
        Ok(keys.span(start, end)?.into())
    }

    pub fn only_last(self) -> Self {
        if let Self::Span { start, end } = self { Self::Last { start, end } } else { self }
    }

    /// Leaves out of a span the keys that do not start with `prefix`.
    pub fn with_prefix<K>(self, format: Format<K>, prefix: &impl Prefix<K>) -> Result<Self> {
        let (Self::Span { start, end }, mut keys) = (&self, KeyEncoder::new(format)) else { return Ok(self) };
        prefix.write(&mut keys)?;
        let within = Span::with_prefix(&keys.bytes);
        Ok(Span { start: within.start.max(Bytes::new(start)), end: within.end.min(limit(end)) }.into())
    }
}

impl From<Span> for Wanted {
    fn from(span: Span) -> Self {
        let end = if let Limit::Before(end) = span.end { Some(end.to_vec()) } else { None };
        Self::Span { start: span.start.to_vec(), end }
    }
}

/// An entry's place in a whole store. Several partitions may hold one key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    pub key: Vec<u8>,
    pub partition: i32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Search {
    pub wanted: Wanted,
    /// The `next` of the page before.
    pub from: Option<Position>,
    /// The most entries in a page. At least 1.
    pub limit: usize,
}

impl Search {
    /// What is left to look for in one partition.
    pub(super) fn remaining(&self, partition: i32) -> Span {
        let floor = self.from.as_ref().map_or(Bytes::EMPTY, |from| {
            if partition < from.partition { Bytes::after(&from.key) } else { Bytes::new(&from.key) }
        });
        let (start, end) = match &self.wanted {
            Wanted::Key(key) => (key, Limit::Before(Bytes::after(key))),
            Wanted::Span { start, end } | Wanted::Last { start, end } => (start, limit(end)),
        };
        Span { start: Bytes::new(start).max(floor), end }
    }
}

fn limit(end: &Option<Vec<u8>>) -> Limit {
    end.as_ref().map_or(Limit::End, |end| Limit::Before(Bytes::new(end)))
}

/// The first entries that a search finds, in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Page {
    pub entries: Vec<(Position, Vec<u8>)>,
    /// Everything before this is in the page. `None` if nothing is left.
    pub next: Option<Position>,
    #[serde(skip)]
    bytes: usize,
}

impl Page {
    /// Adds an entry that comes after all the others, and says whether it had room.
    pub(super) fn push(&mut self, position: Position, value: Vec<u8>, limit: usize) -> bool {
        if self.entries.len() >= limit.max(1) || self.bytes >= PAGE_BYTES {
            self.next = Some(position);
            return false;
        }
        self.bytes += position.key.len() + value.len();
        self.entries.push((position, value));
        true
    }

    /// Adds the page of other partitions.
    pub fn merge(&mut self, other: Self, limit: usize) {
        let next = self.next.take().into_iter().chain(other.next).min();
        let mut entries = std::mem::take(&mut self.entries);
        entries.extend(other.entries);
        // Beyond one page's end, the other's entries would leave gaps.
        entries.retain(|(position, _)| next.as_ref().is_none_or(|next| position < next));
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        *self = Self { next, ..Self::default() };
        entries.into_iter().all(|(position, value)| self.push(position, value, limit));
    }
}

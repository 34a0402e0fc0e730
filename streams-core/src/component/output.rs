//! The way out of a task: typed topics, and the bytes that go to them.

use super::Commons;
use crate::codec::Format;
use crate::error::Result;
use crate::record::{RawRecord, Record, TopicId};

/// A topic that the application writes. Declare it as a `#[topic]` field of the `#[topology]` struct.
pub struct Output<K, V> {
    pub(crate) topic: TopicId,
    pub(crate) key: Format<K>,
    pub(crate) value: Format<V>,
}

impl<K, V> Clone for Output<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Output<K, V> {}

/// Where a record goes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target<'a> {
    /// The partition of the record's key.
    Topic(TopicId),
    /// The partition that these bytes would have as a key.
    PlacedBy(TopicId, &'a [u8]),
    /// The partition with this number.
    Partition(TopicId, i32),
    /// A topic outside the topology's list, at the partition of the record's key.
    Named(&'a str),
}

/// Writes records in the task's transaction.
pub(crate) trait Outbox {
    fn commons(&mut self) -> &mut Commons;

    /// A topic's partition count. `None` once the transaction has failed, when nothing is written anyway.
    fn partitions(&mut self, topic: TopicId) -> Result<Option<i32>>;

    /// Fails only if this record can never be written.
    fn send(&mut self, to: Target<'_>, record: &RawRecord<'_>) -> Result<()>;
}

/// Buffers that one record after another is encoded into.
#[derive(Default)]
pub(crate) struct Encoder {
    key: Vec<u8>,
    value: Vec<u8>,
}

impl Encoder {
    pub fn encode<K, V>(&mut self, key: Format<K>, value: Format<V>, record: Record<K, V>) -> Result<RawRecord<'_>> {
        Ok(Record {
            key: key.encode(&record.key, &mut self.key).map_err(|error| error.context("cannot encode the key"))?,
            value: value
                .encode(&record.value, &mut self.value)
                .map_err(|error| error.context("cannot encode the value"))?,
            timestamp: record.timestamp,
            headers: record.headers,
        })
    }
}

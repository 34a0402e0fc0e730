//! Reading a topic.

use super::input_time::TimeRules;
use super::{GraphRef, Placement, Stream};
use crate::codec::Format;
use crate::component::Outbox;
use crate::error::Result;
use crate::record::{RawRecord, Record, TopicId};
use crate::time::Timestamp;
use crate::topology::{Edge, Outlet, Reader};

/// A topic that the application reads. Declare it as a `#[topic]` field of the `#[topology]` struct.
pub struct Input<K, V> {
    pub(crate) graph: GraphRef,
    pub(crate) topic: TopicId,
    pub(crate) key: Format<K>,
    pub(crate) value: Format<V>,
    pub(crate) time: TimeRules<V>,
}

impl<K: 'static, V: 'static> Input<K, V> {
    /// The topic's records, in order within each partition.
    pub fn stream(&self) -> Stream<K, V> {
        let (key, value, outlet) = (self.key, self.value, Outlet::of(self.graph.edit().next_node()));
        let (children, time) = (outlet.clone(), self.time.clone());
        let node = self.graph.edit().add_source(self.topic, move |task| {
            Ok(Box::new(Decoder {
                key,
                value,
                time: time.clone(),
                ruled: None,
                held: None,
                next: children.build(task)?,
            }))
        });
        self.graph.edit().routing.add(self.topic, key);
        let placement = Placement::of_source(key.encoding);
        Stream { graph: self.graph.clone(), node, outlet, placement }
    }
}

struct Decoder<K, V> {
    key: Format<K>,
    value: Format<V>,
    time: TimeRules<V>,
    ruled: Option<Timestamp>,
    held: Option<Record<K, V>>,
    next: Edge<K, V>,
}

impl<K, V> Reader for Decoder<K, V> {
    fn load(&mut self, record: &RawRecord<'_>) -> Result<Timestamp> {
        let key = decode(self.key, record.key, "key")?;
        let value = decode(self.value, record.value, "value")?;
        let timestamp = self.time.timestamp(&value, record.timestamp)?;
        self.ruled = self.time.watermark(&value, timestamp);
        self.held = Some(Record { key, value, timestamp, headers: record.headers.clone() });
        Ok(timestamp)
    }

    fn watermark(&self) -> Option<Timestamp> {
        self.ruled
    }

    fn release(&mut self, out: &mut dyn Outbox) -> Result<()> {
        self.held.take().map_or(Ok(()), |record| self.next.push(record, out))
    }
}

pub(super) fn decode<T>(format: Format<T>, bytes: Option<&[u8]>, part: &str) -> Result<T> {
    format
        .decode(bytes)
        .map_err(|error| error.context(format_args!("cannot decode the {part} as {}", format.encoding.name)))
}

//! Reading a topic.

use super::input_time::TimeRules;
use super::{GraphRef, Placement, Stream};
use crate::codec::Format;
use crate::component::Outbox;
use crate::error::Result;
use crate::record::{RawHint, RawRecord, Record, TopicId};
use crate::registry::Reading;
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
    /// The topic's records, in order within each partition. Those of several topics take turns by timestamp.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let orders = input([("a", 1), ("a", 2)]);
    /// assert_eq!(results(orders.stream()), [("a", 1), ("a", 2)]);
    /// ```
    pub fn stream(&self) -> Stream<K, V> {
        let others = self.topics().into_iter().skip(1);
        others.fold(self.source(self.topic), |merged, topic| merged.merge(self.source(topic)))
    }

    fn source(&self, topic: TopicId) -> Stream<K, V> {
        let mut graph = self.graph.edit();
        let (key, value, node, is_pattern) = (self.key, self.value, graph.next_node(), graph.shape.is_pattern(topic));
        let outlet = Outlet::of(node);
        let (children, time) = (outlet.clone(), self.time.clone());
        graph.add_source(topic, move |task| {
            // Each topic that matches has a reader of its own.
            let next = if is_pattern { children.build_once(node, task) } else { children.build(task) }?;
            let (key, value) = (Reading::new(key, task.registry()), Reading::new(value, task.registry()));
            Ok(Box::new(Decoder { key, value, time: time.clone(), ruled: None, held: None, next }))
        });
        graph.routing.add(topic, key);
        let is_scattered = is_pattern || graph.shape.inputs.scattered.contains(&topic);
        let placement = if is_scattered { Placement::Scattered } else { Placement::of_source(key.encoding) };
        Stream { graph: self.graph.clone(), node, outlet, placement }
    }
}

struct Decoder<K, V> {
    key: Reading<K>,
    value: Reading<V>,
    time: TimeRules<V>,
    ruled: Option<Timestamp>,
    held: Option<Record<K, V>>,
    next: Edge<K, V>,
}

impl<K, V> Reader for Decoder<K, V> {
    fn load(&mut self, record: &RawRecord<'_>) -> Result<Timestamp> {
        let key = self.key.decode(record.key, "key")?;
        let value = self.value.decode(record.value, "value")?;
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

    fn expect(&mut self, coming: &mut dyn Iterator<Item = RawHint<'_>>) {
        self.next.expect(&mut coming.map_while(|(key, time)| Some((self.key.decode(key, "key").ok()?, time))));
    }
}

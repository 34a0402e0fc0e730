//! Bringing equal keys together, through an internal topic.

use super::{GraphRef, Input, Placement, Stream};
use crate::codec::{Binary, Data, Format, Key, Ordered, partitioning_bytes};
use crate::component::{Encoder, Target};
use crate::topology::{Edge, TopicId, TopicRole, edge};

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Sends each record to the task of its key, through the topic `<application.id>-<name>-repartition`.
    /// The runtime creates the topic, and purges what has been processed.
    ///
    /// Operators with state do this by themselves when the key may have changed. Call it to share one
    /// repartition between several of them, or when the input's producer did not partition by key.
    pub fn repartition(self, name: &str) -> Self
    where
        K: Key,
        V: Data,
    {
        let internal = Internal::new(&self.graph, name);
        self.add_sink("repartition", internal.topic);
        self.outlet.attach(move |_| Ok(internal.writer()));
        internal.read(&self.graph)
    }
}

/// A topic that the runtime creates and purges.
pub(crate) struct Internal<K, V> {
    pub topic: TopicId,
    pub key: Format<K>,
    pub value: Format<V>,
}

impl<K, V> Clone for Internal<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Internal<K, V> {}

impl<K: Key, V: Data> Internal<K, V> {
    pub fn new(graph: &GraphRef, name: &str) -> Self {
        let (key, value, mut graph) = (Format::of::<Ordered>(), Format::of::<Binary>(), graph.edit());
        let name = graph.internal_topic(name, "repartition");
        Self { topic: graph.add_topic(&name, TopicRole::Repartition, key.encoding, value.encoding), key, value }
    }

    /// Writes each record to the partition of its key.
    pub fn writer(self) -> Edge<K, V> {
        let (Self { topic, key, value }, mut encoder, mut placing) = (self, Encoder::default(), Vec::new());
        edge(move |record, out| {
            partitioning_bytes(&record.key, &mut placing)?;
            out.send(Target::PlacedBy(topic, &placing), &encoder.encode(key, value, record)?)
        })
    }

    pub fn read(self, graph: &GraphRef) -> Stream<K, V> {
        let Self { topic, key, value } = self;
        let input = Input { graph: graph.clone(), topic, key, value, time: Default::default() };
        Stream { placement: Placement::Repartitioned, ..input.stream() }
    }
}

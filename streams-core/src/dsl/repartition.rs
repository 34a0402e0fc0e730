//! Bringing equal keys together, through an internal topic.

use super::{Input, Placement, Stream};
use crate::codec::{Binary, Data, Format, Key, Ordered, partitioning_bytes};
use crate::component::{Encoder, Target};
use crate::topology::{TopicRole, edge};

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
        let (key, value) = (Format::<K>::of::<Ordered>(), Format::<V>::of::<Binary>());
        let topic = {
            let mut graph = self.graph.edit();
            let name = graph.internal_topic(name, "repartition");
            graph.add_topic(&name, TopicRole::Repartition, key.encoding, value.encoding)
        };
        self.add_sink("repartition", topic);
        self.outlet.attach(move |_| {
            let (mut encoder, mut placing) = (Encoder::default(), Vec::new());
            Ok(edge(move |record, out| {
                placing.clear();
                partitioning_bytes(&record.key, &mut placing)?;
                out.send(Target::PlacedBy(topic, &placing), &encoder.encode(key, value, record)?)
            }))
        });
        Self {
            placement: Placement::Repartitioned,
            ..Input { graph: self.graph, topic, key, value, time: Default::default() }.stream()
        }
    }

    /// Repartitions only if the key may have changed.
    pub(crate) fn by_key(self, name: &str) -> Self
    where
        K: Key,
        V: Data,
    {
        if self.placement == Placement::Scattered { self.repartition(name) } else { self }
    }
}

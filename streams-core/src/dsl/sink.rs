//! Writing a stream to topics.

use std::sync::Arc;

use super::Stream;
use crate::component::{Encoder, Output, Target};
use crate::record::TopicId;
use crate::topology::{Shared, edge};

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Writes each record to `topic`, in the partition that Java's producer would choose for its key.
    pub fn to(self, topic: Output<K, V>) {
        self.add_sink("to", topic.topic);
        self.outlet.attach(move |_| {
            let mut encoder = Encoder::default();
            Ok(edge(move |record, out| {
                out.send(Target::Topic(topic.topic), &encoder.encode(topic.key, topic.value, record)?)
            }))
        });
    }

    /// Writes each record to the topic that `choose` names, or to `fallback` for `None`. All of them take
    /// `fallback`'s codecs, and must exist.
    pub fn to_chosen(self, fallback: Output<K, V>, choose: impl Fn(&K, &V) -> Option<String> + Shared) {
        self.add_sink("to_chosen", fallback.topic);
        let choose = Arc::new(choose);
        self.outlet.attach(move |_| {
            let (mut encoder, choose) = (Encoder::default(), choose.clone());
            Ok(edge(move |record, out| {
                let name = choose(&record.key, &record.value);
                let target = name.as_deref().map_or(Target::Topic(fallback.topic), Target::Named);
                out.send(target, &encoder.encode(fallback.key, fallback.value, record)?)
            }))
        });
    }

    pub(super) fn add_sink(&self, operator: &'static str, topic: TopicId) {
        let mut graph = self.graph.edit();
        let node = graph.add_node(operator, &[self.node]);
        graph.node(node).writes.push(topic);
    }
}

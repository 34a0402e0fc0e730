//! Writing a stream to topics.

use std::sync::Arc;

use super::Stream;
use crate::component::{Encoder, Output, Target};
use crate::record::TopicId;
use crate::registry::ChosenTopics;
use crate::topology::{Shared, edge};

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Writes each record to `topic`, in the partition that Java's producer would choose for its key.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let totals = output("totals");
    /// stream([("a", 1), ("b", 2)]).to(totals);
    /// assert_eq!(written(totals), [("a", 1), ("b", 2)]);
    /// ```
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
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let orders = output("orders");
    /// stream([("a", 500), ("b", 3)]).to_chosen(orders, |_, amount| (*amount > 100).then(|| "large-orders".into()));
    /// assert_eq!(written(orders), [("b", 3)]);
    /// ```
    pub fn to_chosen(self, fallback: Output<K, V>, choose: impl Fn(&K, &V) -> Option<String> + Shared) {
        self.add_sink("to_chosen", fallback.topic);
        let choose = Arc::new(choose);
        self.outlet.attach(move |task| {
            let (mut encoder, choose) = (Encoder::default(), choose.clone());
            let mut chosen = ChosenTopics::new(task.registry(), [fallback.key.encoding, fallback.value.encoding]);
            Ok(edge(move |record, out| {
                let name = choose(&record.key, &record.value);
                let record = encoder.encode(fallback.key, fallback.value, record)?;
                match (name.as_deref(), &mut chosen) {
                    (None, _) => out.send(Target::Topic(fallback.topic), &record),
                    (Some(name), None) => out.send(Target::Named(name), &record),
                    (Some(name), Some(chosen)) => out.send(Target::Named(name), &chosen.stamp(name, &record)?),
                }
            }))
        });
    }

    /// Writes each record to the partitions that `choose` returns, given how many the topic has: one, several or none.
    /// A number that the topic lacks makes the record a bad one.
    ///
    /// To read the topic into state again, call [`custom_partitioned`](crate::Input::custom_partitioned).
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// // Partition 0 gets all, and the others a copy of what is urgent.
    /// let notes = stream([("a", "routine"), ("b", "urgent")]);
    /// notes.to_partitions(output("notes"), |_, note, count| if note == "urgent" { 0..count } else { 0..1 });
    /// assert_eq!(destinations(), [("notes", 0), ("notes", 0), ("notes", 1), ("notes", 2)]);
    /// ```
    pub fn to_partitions<P>(self, topic: Output<K, V>, choose: impl Fn(&K, &V, i32) -> P + Shared)
    where
        P: IntoIterator<Item = i32>,
    {
        self.add_sink("to_partitions", topic.topic);
        self.graph.edit().shape.inputs.partitioned.insert(topic.topic);
        let choose = Arc::new(choose);
        self.outlet.attach(move |task| {
            let name = task.shape().topic(topic.topic).name.clone();
            let (mut encoder, choose) = (Encoder::default(), choose.clone());
            Ok(edge(move |record, out| {
                let Some(count) = out.partitions(topic.topic)? else { return Ok(()) };
                let chosen = choose(&record.key, &record.value, count);
                let record = encoder.encode(topic.key, topic.value, record)?;
                chosen.into_iter().try_for_each(|number| match (0..count).contains(&number) {
                    true => out.send(Target::Partition(topic.topic, number), &record),
                    false => Err(format!("`{name}` has partitions 0 to {}, and no {number}", count - 1).into()),
                })
            }))
        });
    }

    pub(super) fn add_sink(&self, operator: &'static str, topic: TopicId) {
        let mut graph = self.graph.edit();
        let node = graph.add_node(operator, &[self.node]);
        graph.node(node).writes.push(topic);
    }
}

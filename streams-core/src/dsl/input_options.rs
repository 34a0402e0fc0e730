//! What an input's user knows of it, beyond its types and its time.

use serde::Deserialize;

use super::Input;
use crate::config::OffsetReset;
use crate::record::TopicId;
use crate::topology::TopicRole;

/// Where to read an input whose committed offset is missing, or is no longer in the topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResetTo {
    /// The first record that the topic still has.
    Earliest,
    /// The next record to arrive.
    Latest,
    /// Nowhere: the application stops with an error.
    None,
}

impl<K, V> Input<K, V> {
    /// Replaces `auto.offset.reset` for this input's topics.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// # use streams_core::ResetTo;
    /// // These arrive after the start. What the topic held before it would be skipped.
    /// let alerts = input([("a", 1)]).reset_to(ResetTo::Latest).stream();
    /// assert_eq!(results(alerts), [("a", 1)]);
    /// ```
    #[must_use]
    pub fn reset_to(self, place: ResetTo) -> Self {
        let policy = match place {
            ResetTo::Earliest => OffsetReset::Earliest,
            ResetTo::Latest => OffsetReset::Latest,
            ResetTo::None => OffsetReset::Fail,
        };
        for topic in self.topics() {
            let mut graph = self.graph.edit();
            let name = graph.shape.topic(topic).name.clone();
            if graph.shape.inputs.offset_resets.insert(name.clone(), policy).is_some_and(|other| other != policy) {
                graph.refuse(format!("`{name}` has one offset, so it cannot have two `reset_to`s that differ"));
            }
        }
        self
    }

    /// Says that the topic's producer does not partition as Java's does by default. Its stream is then
    /// repartitioned before any state or join, as after [`select_key`](super::Stream::select_key). Call it before
    /// [`stream`](Self::stream), or the topology is refused.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = input([("a", 0), ("a", 0)]).custom_partitioned().stream();
    /// assert_eq!(rows(clicks.group_by_key().count("clicks")), [("a", 2)]);
    /// ```
    #[must_use]
    pub fn custom_partitioned(self) -> Self {
        let topics = self.topics();
        for topic in topics {
            let mut graph = self.graph.edit();
            let is_read = graph.shape.nodes.iter().any(|node| node.reads == Some(topic));
            if graph.shape.inputs.scattered.insert(topic) && is_read {
                let name = graph.shape.topic(topic).name.clone();
                graph.refuse(format!(
                    "`{name}` is read before its `custom_partitioned`, so that stream would not be repartitioned; \
                     call `custom_partitioned` first"
                ));
            }
        }
        self
    }

    /// The topics that the field lists.
    pub(super) fn topics(&self) -> Vec<TopicId> {
        let graph = self.graph.edit();
        [self.topic].iter().chain(graph.shape.inputs.lists.get(&self.topic).into_iter().flatten()).copied().collect()
    }

    /// Notes a mistake if this is a list or a pattern, which `operator` cannot read.
    pub(super) fn require_one_topic(&self, operator: &str) {
        if self.topics().len() > 1 || self.graph.edit().shape.is_pattern(self.topic) {
            self.refuse(operator, "is more than one topic");
        }
    }

    pub(super) fn require_standard_partitions(&self, operator: &str) {
        if self.graph.edit().shape.inputs.scattered.contains(&self.topic) {
            self.refuse(operator, "has a partitioner of its own");
        }
    }

    fn refuse(&self, operator: &str, why: &str) {
        let mut graph = self.graph.edit();
        if let TopicRole::Input { field } = graph.shape.topic(self.topic).role {
            graph
                .refuse(format!("the input `{field}` {why}, so it has no `{operator}`; use `stream().to_table(name)`"));
        }
    }
}

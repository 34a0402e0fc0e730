//! Which parts of a topology carry a watermark: those upstream of an operator that uses one. The rest pay nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::{NodeId, Shape, StoreId, TopicId, TopicRole};
use crate::codec::{Format, Json, Ordered};
use crate::store::StoreSpec;

#[derive(Clone, Debug, Default)]
pub(crate) struct Timing {
    /// The nodes that use a watermark and, once the graph is finished, all that feed them.
    pub nodes: BTreeSet<NodeId>,
    /// Edges, as parent and child, that only fill a table for the child to look up. They say nothing of its time.
    pub lookups: BTreeSet<(NodeId, NodeId)>,
    /// The repartition topics that carry watermarks, each with the store in which its reader keeps the latest.
    pub topics: BTreeMap<TopicId, StoreId>,
}

impl Shape {
    /// The parents whose records set a node's time.
    pub fn timed_parents(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        let parents = self.nodes[node.0].parents.iter().copied();
        parents.filter(move |&parent| !self.timing.lookups.contains(&(parent, node)))
    }

    pub fn writers(&self, topic: TopicId) -> impl Iterator<Item = NodeId> + '_ {
        (0..self.nodes.len()).map(NodeId).filter(move |node| self.nodes[node.0].writes.contains(&topic))
    }

    /// The store in which a repartition topic's reader keeps the watermarks that it has heard.
    pub(super) fn watermark_store(&self, topic: TopicId, application_id: &str) -> StoreSpec {
        let topic = &self.topic(topic).name;
        let name = format!("{}-watermarks", &topic[application_id.len() + 1..]);
        let changelog = Some(format!("{topic}-watermarks-changelog").into());
        let (key, value) = (Format::<()>::of::<Ordered>().encoding, Format::<()>::of::<Json>().encoding);
        StoreSpec { name: name.into(), changelog, in_memory: true, ttl: None, key, value }
    }

    /// Marks everything upstream of the watermark's users. Returns the repartition topics crossed, with a reader.
    pub(super) fn spread_timing(&mut self) -> BTreeMap<TopicId, NodeId> {
        let (mut pending, mut crossed) = (Vec::from_iter(std::mem::take(&mut self.timing.nodes)), BTreeMap::new());
        while let Some(node) = pending.pop() {
            if !self.timing.nodes.insert(node) {
                continue;
            }
            pending.extend(self.timed_parents(node));
            // A source writes no watermarks, so its topic is timed like an input.
            let carries = |id: &TopicId| {
                self.topic(*id).role == TopicRole::Repartition && !self.fed.iter().any(|fed| fed.0 == *id)
            };
            if let Some(topic) = self.nodes[node.0].reads.filter(carries) {
                crossed.insert(topic, node);
                pending.extend(self.writers(topic));
            }
        }
        crossed
    }
}

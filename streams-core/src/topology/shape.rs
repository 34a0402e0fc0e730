//! A built topology without its types: all that the cluster and the command line need to know.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Contents, Detour, Inputs, Timing};
use crate::codec::{Encoding, SchemaIds};
use crate::error::Result;
pub(crate) use crate::record::TopicId;
use crate::store::StoreSpec;

/// An index into [`Shape::stores`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StoreId(pub usize);

/// An index into [`Shape::nodes`]. A node's is higher than its parents'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(pub usize);

#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    /// Two fields may name one Kafka topic, and then it has two entries.
    pub topics: Vec<TopicSpec>,
    pub stores: Vec<StoreSpec>,
    /// For each changelog and repartition topic.
    pub contents: BTreeMap<Arc<str>, Contents>,
    pub nodes: Vec<Node>,
    pub subtopologies: Vec<Subtopology>,
    pub timing: Timing,
    pub inputs: Inputs,
    /// The repartition topics whose partition counts the user chose.
    pub chosen_counts: BTreeMap<TopicId, i32>,
    /// Where bad records go. It is among the sinks of every sub-topology.
    pub dead_letters: Option<TopicId>,
    /// In groups that are taken or bypassed together.
    pub detours: Vec<Vec<Detour>>,
    /// The nodes that read a topic as a table, or whose table a stream looks rows up in.
    pub tables: Vec<NodeId>,
    /// The nodes that look rows up in a global table, each with its topic. No task reads that.
    pub global_reads: Vec<(NodeId, TopicId)>,
    /// The topics of the `queryable` global tables, by name.
    pub served_globals: BTreeMap<String, TopicId>,
    /// By topic. Empty unless the application has schemas, and runs on Kafka.
    pub schema_ids: Vec<SchemaIds>,
    /// The topics that a `#[source]` writes, each with its name.
    pub fed: Vec<(TopicId, String)>,
}

#[derive(Clone, Debug)]
pub(crate) struct TopicSpec {
    pub name: Arc<str>,
    pub role: TopicRole,
    pub key: Encoding,
    pub value: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TopicRole {
    /// The user's topic, from this `Input` field.
    Input { field: &'static str },
    /// The user's topic, from this `Output` field.
    Output { field: &'static str },
    /// The runtime creates and purges it.
    Repartition,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// The DSL method, such as `filter`.
    pub operator: &'static str,
    /// The name that the user gave it.
    pub name: Option<String>,
    pub parents: Vec<NodeId>,
    pub reads: Option<TopicId>,
    pub writes: Vec<TopicId>,
    pub stores: Vec<StoreId>,
}

/// Nodes joined by an edge, a store or an input topic. Partition N of all its sources is one task.
#[derive(Clone, Debug, Default)]
pub(crate) struct Subtopology {
    pub nodes: Vec<NodeId>,
    /// One for each Kafka topic read: tables first, and then by name. No other sub-topology reads it. Never empty.
    pub sources: Vec<TopicId>,
    pub sinks: Vec<TopicId>,
    /// With any, all sources need the same number of partitions.
    pub stores: Vec<StoreId>,
}

impl Shape {
    pub fn topic(&self, id: TopicId) -> &TopicSpec {
        &self.topics[id.0]
    }

    /// The topics that are kept as global tables, some more than once.
    pub fn global_topics(&self) -> impl Iterator<Item = &TopicId> {
        self.global_reads.iter().map(|(_, topic)| topic).chain(self.served_globals.values())
    }

    pub fn is_repartition(&self, name: &str) -> bool {
        self.topics.iter().any(|topic| topic.role == TopicRole::Repartition && *topic.name == *name)
    }

    /// The names of the sources that write a topic.
    pub fn fed_by(&self, topic: &str) -> impl Iterator<Item = &str> {
        self.fed.iter().filter(move |(id, _)| *self.topic(*id).name == *topic).map(|(_, source)| &**source)
    }

    /// Whether everything that reaches these nodes within their task comes from one topic.
    pub fn reads_one_topic(&self, nodes: &[NodeId]) -> bool {
        let (mut above, mut topics) = (BTreeSet::from_iter(nodes), BTreeSet::new());
        while let Some(node) = above.pop_last() {
            above.extend(&self.nodes[node.0].parents);
            topics.extend(self.nodes[node.0].reads.map(|topic| &self.topic(topic).name));
        }
        topics.len() == 1
    }

    /// Whether anything that a node sends on reaches a node that is `wanted`, within its task.
    pub fn feeds(&self, node: NodeId, wanted: impl Fn(NodeId) -> bool) -> bool {
        let mut reached = BTreeSet::from([node]);
        self.nodes.iter().enumerate().skip(node.0 + 1).any(|(index, later)| {
            later.parents.iter().any(|parent| reached.contains(parent))
                && reached.insert(NodeId(index))
                && wanted(NodeId(index))
        })
    }

    /// For each node, its place in a tie between records. A table's input goes before the stream that joins it.
    pub fn precedence(&self) -> Vec<usize> {
        let mut ranks = vec![usize::MAX; self.nodes.len()];
        for &NodeId(table) in &self.tables {
            ranks[table] = if self.nodes[table].parents.is_empty() { 0 } else { table };
        }
        for (index, node) in self.nodes.iter().enumerate().rev() {
            node.parents.iter().for_each(|parent| ranks[parent.0] = ranks[parent.0].min(ranks[index]));
        }
        ranks
    }

    pub fn store_named(&self, name: &str) -> Result<StoreId> {
        let index = self.stores.iter().position(|store| *store.name == *name);
        Ok(StoreId(index.ok_or_else(|| format!("the topology does not use the store `{name}`"))?))
    }

    pub fn store(&self, id: StoreId) -> &StoreSpec {
        &self.stores[id.0]
    }
}

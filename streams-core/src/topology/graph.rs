//! A topology while it is being built. Mistakes are collected, so that they are all reported together.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Assembly, Node, NodeId, Reader, Shape, Shared, StoreId, TopicId, TopicRole, TopicSpec, split};
use crate::codec::{Encoding, Format, Json, Ordered};
use crate::config::{Settings, SettingsReader};
use crate::error::Result;
use crate::metrics::Metrics;
use crate::store::StoreSpec;

const LONGEST_TOPIC_NAME: usize = 249;

type BuildReader = Box<dyn Fn(&mut Assembly) -> Result<Box<dyn Reader>> + Send + Sync>;

pub(crate) struct Graph {
    pub config: SettingsReader,
    pub settings: Arc<Settings>,
    pub metrics: Metrics,
    pub shape: Shape,
    readers: BTreeMap<Arc<str>, Vec<BuildReader>>,
    operator_names: BTreeSet<String>,
    shared_stores: BTreeMap<TypeId, StoreId>,
    problems: Vec<String>,
}

/// A finished topology, from which any worker can build any task.
pub(crate) struct Blueprint {
    pub shape: Arc<Shape>,
    pub settings: Arc<Settings>,
    pub metrics: Metrics,
    readers: BTreeMap<Arc<str>, Vec<BuildReader>>,
}

impl Blueprint {
    /// Builds everything downstream of a topic: one reader for each time that the topology reads it.
    pub fn readers(&self, topic: &str, task: &mut Assembly) -> Result<Vec<Box<dyn Reader>>> {
        self.readers[topic].iter().map(|build| build(task)).collect()
    }
}

impl Graph {
    pub fn new(mut config: SettingsReader, application_id: &str) -> Self {
        Self {
            settings: Arc::new(config.runtime(application_id)),
            config,
            metrics: Metrics::default(),
            shape: Shape::default(),
            readers: BTreeMap::new(),
            operator_names: BTreeSet::new(),
            shared_stores: BTreeMap::new(),
            problems: Vec::new(),
        }
    }

    pub fn refuse(&mut self, problem: String) {
        self.problems.push(problem);
    }

    pub fn add_node(&mut self, operator: &'static str, parents: &[NodeId]) -> NodeId {
        let parents = parents.to_vec();
        self.shape.nodes.push(Node { operator, name: None, parents, reads: None, writes: vec![], stores: vec![] });
        NodeId(self.shape.nodes.len() - 1)
    }

    /// The id that the next node will get.
    pub fn next_node(&self) -> NodeId {
        NodeId(self.shape.nodes.len())
    }

    pub fn node(&mut self, node: NodeId) -> &mut Node {
        &mut self.shape.nodes[node.0]
    }

    /// Gives a node the name that the user wrote, which must be its own.
    pub fn name_node(&mut self, node: NodeId, name: &str) {
        self.check_name("operator", name);
        if !self.operator_names.insert(name.to_owned()) {
            self.refuse(format!("two operators are named `{name}`; give each its own name"));
        }
        self.node(node).name = Some(name.to_owned());
    }

    pub fn add_source(
        &mut self,
        topic: TopicId,
        build: impl Fn(&mut Assembly) -> Result<Box<dyn Reader>> + Shared,
    ) -> NodeId {
        self.readers.entry(self.shape.topic(topic).name.clone()).or_default().push(Box::new(build));
        let node = self.add_node("source", &[]);
        self.node(node).reads = Some(topic);
        node
    }

    pub fn add_topic(&mut self, name: &str, role: TopicRole, key: Encoding, value: Encoding) -> TopicId {
        self.check_name("topic", name);
        let internal = |role| role == TopicRole::Repartition;
        if self.shape.topics.iter().any(|other| *other.name == *name && (internal(other.role) || internal(role))) {
            self.refuse(format!("the internal topic `{name}` would have two uses; rename one of its operators"));
        }
        self.shape.topics.push(TopicSpec { name: name.into(), role, key, value });
        TopicId(self.shape.topics.len() - 1)
    }

    /// The name of an internal topic.
    pub fn internal_topic(&self, name: &str, kind: &str) -> String {
        format!("{}-{name}-{kind}", self.settings.application_id)
    }

    /// Connects a store to a node. Nodes that pass the same `declared_by` share one store.
    pub fn add_store(&mut self, node: NodeId, spec: StoreSpec, declared_by: Option<TypeId>) -> StoreId {
        let known = declared_by.and_then(|owner| self.shared_stores.get(&owner).copied());
        let store = known.unwrap_or_else(|| self.new_store(spec));
        self.shared_stores.extend(declared_by.map(|owner| (owner, store)));
        if !self.node(node).stores.contains(&store) {
            self.node(node).stores.push(store);
        }
        store
    }

    fn new_store(&mut self, spec: StoreSpec) -> StoreId {
        self.check_name("store", &spec.name);
        if let Some(changelog) = spec.changelog.as_ref().filter(|changelog| changelog.len() > LONGEST_TOPIC_NAME) {
            self.check_name("topic", changelog);
        }
        if self.shape.stores.iter().any(|other| other.name == spec.name) {
            self.refuse(format!("two stores are named `{}`; give each its own name", spec.name));
        }
        self.shape.stores.push(spec);
        StoreId(self.shape.stores.len() - 1)
    }

    /// Every name ends up in a topic's or a folder's.
    fn check_name(&mut self, kind: &str, name: &str) {
        let legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if matches!(name, "" | "." | "..") || name.len() > LONGEST_TOPIC_NAME || !name.chars().all(legal) {
            self.refuse(format!(
                "`{name}` is not a valid {kind} name; use 1 to {LONGEST_TOPIC_NAME} letters, digits, `.`, `_` and `-`"
            ));
        }
    }

    /// Gives each repartition topic that carries watermarks a store for them.
    fn carry_watermarks(&mut self) {
        for (topic, reader) in self.shape.spread_timing() {
            let own_name = &self.shape.topic(topic).name[self.settings.application_id.len() + 1..];
            let name = format!("{own_name}-watermarks");
            let changelog = Some(self.internal_topic(&name, "changelog").into());
            let (key, value) = (Format::<()>::of::<Ordered>().encoding, Format::<()>::of::<Json>().encoding);
            let spec = StoreSpec { name: name.into(), changelog, in_memory: true, ttl: None, key, value };
            let store = self.add_store(reader, spec, None);
            self.shape.timing.topics.insert(topic, store);
        }
    }

    pub fn finish(mut self) -> Result<Blueprint> {
        self.carry_watermarks();
        if self.readers.is_empty() {
            self.refuse("the topology reads no topic; call `stream` on an `Input` in `build`".into());
        }
        self.problems.extend(self.config.finish().err().map(|error| error.to_string()));
        if !self.problems.is_empty() {
            return Err(self.problems.join("\n").into());
        }
        self.shape.subtopologies = split::subtopologies(&self.shape);
        Ok(Blueprint {
            shape: Arc::new(self.shape),
            settings: self.settings,
            metrics: self.metrics,
            readers: self.readers,
        })
    }
}

//! A topology while it is being built. Mistakes are collected, so that they are all reported together.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{
    Assembly, Feeder, GlobalCopy, Legacy, Node, NodeId, Reader, Route, Routing, Served, Shape, Shared, Showcase,
    StoreId, TopicId, TopicRole, TopicSpec, WindowGrid, split,
};
use crate::codec::{Encoding, Message};
use crate::component::Listener;
use crate::config::{Given, Settings, SettingsReader};
use crate::error::Result;
use crate::metrics::Metrics;
use crate::registry::Registry;
use crate::store::StoreSpec;

const LONGEST_TOPIC_NAME: usize = 249;

type BuildReader = Box<dyn Fn(&mut Assembly) -> Result<Box<dyn Reader>> + Send + Sync>;
/// By topic.
type Readers = BTreeMap<Arc<str>, Vec<(NodeId, BuildReader)>>;
pub(crate) type Globals = BTreeMap<TopicId, Arc<dyn GlobalCopy>>;

pub(crate) struct Graph {
    pub config: SettingsReader,
    pub settings: Arc<Settings>,
    pub metrics: Metrics,
    pub shape: Shape,
    pub globals: Globals,
    /// The stores of the topics' own tables.
    pub topic_tables: BTreeMap<TopicId, StoreId>,
    pub routing: Routing,
    pub served: BTreeMap<StoreId, Served>,
    pub window_grids: BTreeMap<StoreId, WindowGrid>,
    pub listener: Option<Listener>,
    pub legacy: Legacy,
    pub feeders: Vec<Arc<Feeder>>,
    readers: Readers,
    operator_names: BTreeSet<String>,
    shared_stores: BTreeMap<TypeId, StoreId>,
    problems: Vec<String>,
}

/// A finished topology, from which any worker can build any task.
pub(crate) struct Blueprint {
    pub shape: Arc<Shape>,
    pub settings: Arc<Settings>,
    pub metrics: Metrics,
    pub globals: Globals,
    /// The `queryable` stores.
    pub served: BTreeMap<StoreId, Served>,
    pub window_grids: BTreeMap<StoreId, WindowGrid>,
    pub showcase: Arc<Showcase>,
    pub listener: Option<Listener>,
    pub legacy: Arc<Legacy>,
    pub given: Arc<Given>,
    /// `None` unless the application has schemas, and runs on Kafka.
    pub registry: Option<Arc<Registry>>,
    pub feeders: Vec<Arc<Feeder>>,
    routing: Arc<Routing>,
    readers: Arc<Readers>,
}

impl Blueprint {
    pub fn route(&self, store: StoreId) -> Route<'_> {
        Route { routing: &self.routing, shape: &self.shape, store }
    }

    /// Builds everything downstream of a topic: one reader for each time that the topology reads it.
    pub fn readers(&self, topic: &str, task: &mut Assembly) -> Result<Vec<Box<dyn Reader>>> {
        self.readers[self.shape.source_name(topic)].iter().map(|(_, build)| build(task)).collect()
    }

    /// One process's own copy, with global tables of its own, and the shape that [`Shape::fitted`] gave it.
    pub fn for_process(&self, shape: Shape) -> Self {
        Self {
            shape: Arc::new(shape),
            settings: self.settings.clone(),
            metrics: self.metrics.clone(),
            globals: self.globals.iter().map(|(&topic, table)| (topic, table.blank())).collect(),
            served: self.served.clone(),
            window_grids: self.window_grids.clone(),
            showcase: self.showcase.clone(),
            listener: self.listener.clone(),
            legacy: self.legacy.clone(),
            given: self.given.clone(),
            registry: self.registry.clone(),
            feeders: self.feeders.clone(),
            routing: self.routing.clone(),
            readers: self.readers.clone(),
        }
    }
}

impl Graph {
    pub fn new(mut config: SettingsReader, application_id: &str) -> Self {
        Self {
            settings: Arc::new(config.runtime(application_id)),
            config,
            metrics: Metrics::default(),
            shape: Shape::default(),
            globals: BTreeMap::new(),
            topic_tables: BTreeMap::new(),
            routing: Routing::default(),
            served: BTreeMap::new(),
            window_grids: BTreeMap::new(),
            listener: None,
            legacy: Legacy::default(),
            feeders: Vec::new(),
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
        self.claim_name(name);
        self.node(node).name = Some(name.to_owned());
    }

    pub fn claim_name(&mut self, name: &str) {
        self.check_name("operator", name);
        if !self.operator_names.insert(name.to_owned()) {
            self.refuse(format!("two operators are named `{name}`; give each its own name"));
        }
    }

    pub fn add_source(
        &mut self,
        topic: TopicId,
        build: impl Fn(&mut Assembly) -> Result<Box<dyn Reader>> + Shared,
    ) -> NodeId {
        let node = self.add_node("source", &[]);
        self.readers.entry(self.shape.topic(topic).name.clone()).or_default().push((node, Box::new(build)));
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
        self.check_store_name(&spec.name);
        if let Some(changelog) = spec.changelog.as_ref().filter(|changelog| changelog.len() > LONGEST_TOPIC_NAME) {
            self.check_name("topic", changelog);
        }
        let sharer = spec.changelog.as_ref().and_then(|changelog| self.shape.store_logged_in(changelog));
        if let Some(other) = sharer.map(|id| self.shape.store(id).name.clone()).filter(|other| *other != spec.name) {
            self.refuse(format!("the stores `{other}` and `{}` would have one changelog; rename either", spec.name));
        }
        self.shape.stores.push(spec);
        StoreId(self.shape.stores.len() - 1)
    }

    /// Has each process keep a global table, and serve it as if it were a store.
    pub fn serve_global(&mut self, name: &str, topic: TopicId) {
        self.check_store_name(name);
        self.shape.served_globals.insert(name.to_owned(), topic);
    }

    fn check_store_name(&mut self, name: &str) {
        self.check_name("store", name);
        if self.shape.store_named(name).is_ok() || self.shape.served_globals.contains_key(name) {
            self.refuse(format!("two stores are named `{name}`; give each its own name"));
        }
    }

    /// Every name ends up in a topic's or a folder's.
    pub fn check_name(&mut self, kind: &str, name: &str) {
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
            let spec = self.shape.watermark_store(topic, &self.settings.application_id);
            let store = self.add_store(reader, spec, None);
            self.shape.timing.topics.insert(topic, store);
        }
    }

    fn add_dead_letters(&mut self) {
        const SETTING: &str = "errors.dead.letter.queue.topic.name";
        let Some(name) = self.config.text(SETTING).filter(|name| !name.is_empty()) else { return };
        let name = name.replace("{application.id}", &self.settings.application_id);
        if self.shape.topics.iter().any(|topic| *topic.name == *name) {
            self.config.refuse(SETTING, "the topology uses that topic; dead letters need one of their own");
        }
        let bytes = <Vec<u8>>::FORMAT.encoding;
        self.shape.dead_letters = Some(self.add_topic(&name, TopicRole::Output { field: SETTING }, bytes, bytes));
    }

    pub fn finish(mut self) -> Result<Blueprint> {
        self.carry_watermarks();
        self.add_dead_letters();
        self.settle_schemas();
        if self.readers.is_empty() {
            self.refuse("the topology reads no topic; call `stream` on an `Input` in `build`".into());
        }
        self.shape.subtopologies = split::subtopologies(&self.shape);
        self.problems.extend(self.shape.input_mistakes());
        let given = self.config.given();
        self.problems.extend(self.config.finish().err().map(|error| error.to_string()));
        if !self.problems.is_empty() {
            return Err(self.problems.join("\n").into());
        }
        let precedence = self.shape.precedence();
        self.readers.values_mut().for_each(|readers| readers.sort_by_key(|(node, _)| precedence[node.0]));
        Ok(Blueprint {
            showcase: Arc::new(Showcase::new(self.settings.threads)),
            shape: Arc::new(self.shape),
            settings: self.settings,
            metrics: self.metrics,
            globals: self.globals,
            served: self.served,
            window_grids: self.window_grids,
            listener: self.listener,
            legacy: Arc::new(self.legacy),
            given: Arc::new(given),
            registry: None,
            feeders: self.feeders,
            routing: Arc::new(self.routing),
            readers: Arc::new(self.readers),
        })
    }
}

//! A topology for people and for tools: as text, as a Mermaid flowchart and as JSON.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::{Node, NodeId, Shape, TopicId, TopicRole};
use crate::time::whole_millis;

/// A [`Shape`] with names in place of indexes. It serializes as the JSON description, and displays as the text.
#[derive(Serialize)]
pub(crate) struct Description<'a> {
    application_id: &'a str,
    subtopologies: Vec<Part<'a>>,
    topics: Vec<Topic<'a>>,
    stores: Vec<Store<'a>>,
}

#[derive(Serialize)]
struct Part<'a> {
    nodes: Vec<Step<'a>>,
}

#[derive(Serialize)]
struct Step<'a> {
    id: usize,
    operator: &'a str,
    name: Option<&'a str>,
    parents: Vec<usize>,
    reads: Option<&'a str>,
    /// A global table's topic.
    #[serde(skip_serializing_if = "Option::is_none")]
    looks_up: Option<&'a str>,
    writes: Vec<&'a str>,
    stores: Vec<&'a str>,
}

#[derive(Serialize)]
struct Topic<'a> {
    name: &'a str,
    role: &'a str,
    field: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fed_by: Vec<&'a str>,
    key: &'a str,
    value: &'a str,
}

#[derive(Serialize)]
struct Store<'a> {
    name: &'a str,
    in_memory: bool,
    changelog: Option<&'a str>,
    ttl_ms: Option<i64>,
    key: &'a str,
    value: &'a str,
}

impl<'a> Description<'a> {
    pub fn new(application_id: &'a str, shape: &'a Shape) -> Self {
        let step = |&id: &NodeId| Step::new(id, &shape.nodes[id.0], shape);
        let topics = shape.topics.iter().map(|topic| {
            let (role, field) = match topic.role {
                TopicRole::Input { field } => ("input", Some(field)),
                TopicRole::Output { field } => ("output", Some(field)),
                TopicRole::Repartition => ("repartition", None),
            };
            let fed_by = shape.fed_by(&topic.name).collect();
            Topic { name: &topic.name, role, field, fed_by, key: topic.key.name, value: topic.value.name }
        });
        let stores = shape.stores.iter().map(|store| Store {
            name: &store.name,
            in_memory: store.in_memory,
            changelog: store.changelog.as_deref(),
            ttl_ms: store.ttl.map(whole_millis),
            key: store.key.name,
            value: store.value.name,
        });
        let parts = shape.subtopologies.iter().map(|part| Part { nodes: part.nodes.iter().map(step).collect() });
        Self { application_id, subtopologies: parts.collect(), topics: topics.collect(), stores: stores.collect() }
    }

    pub fn mermaid(&self) -> impl Display {
        fmt::from_fn(|f| self.write_mermaid(f))
    }

    fn write_mermaid(&self, f: &mut Formatter) -> fmt::Result {
        // By name, so that a topic that is both written and read is one box.
        let topic = |name: &str| self.topics.iter().take_while(|topic| topic.name != name).count();
        let store = |name: &str| self.stores.iter().take_while(|store| store.name != name).count();
        writeln!(f, "flowchart TD")?;
        for (index, each) in self.topics.iter().enumerate().filter(|(index, each)| topic(each.name) == *index) {
            writeln!(f, "  t{index}[/\"{}\"/]", each.name.replace('"', "#quot;"))?;
        }
        for (index, each) in self.stores.iter().enumerate() {
            writeln!(f, "  s{index}[(\"{}\")]", each.name)?;
        }
        for (index, part) in self.subtopologies.iter().enumerate() {
            writeln!(f, "  subgraph sub{index}[\"Sub-topology {index}\"]")?;
            for step in &part.nodes {
                writeln!(f, "    n{}(\"{}\")", step.id, step.label().replace('"', "#quot;"))?;
            }
            writeln!(f, "  end")?;
        }
        for step in self.subtopologies.iter().flat_map(|part| &part.nodes) {
            let id = step.id;
            step.reads.iter().try_for_each(|name| writeln!(f, "  t{} --> n{id}", topic(name)))?;
            step.looks_up.iter().try_for_each(|name| writeln!(f, "  t{} -.-> n{id}", topic(name)))?;
            step.parents.iter().try_for_each(|parent| writeln!(f, "  n{parent} --> n{id}"))?;
            step.stores.iter().try_for_each(|name| writeln!(f, "  n{id} -.- s{}", store(name)))?;
            step.writes.iter().try_for_each(|name| writeln!(f, "  n{id} --> t{}", topic(name)))?;
        }
        Ok(())
    }
}

impl<'a> Step<'a> {
    fn new(id: NodeId, node: &'a Node, shape: &'a Shape) -> Self {
        let topic = |id: TopicId| &*shape.topic(id).name;
        Self {
            id: id.0,
            operator: node.operator,
            name: node.name.as_deref(),
            parents: node.parents.iter().map(|parent| parent.0).collect(),
            reads: node.reads.map(topic),
            looks_up: shape.global_reads.iter().find(|(node, _)| *node == id).map(|&(_, table)| topic(table)),
            writes: node.writes.iter().copied().map(topic).collect(),
            stores: node.stores.iter().map(|&id| &*shape.store(id).name).collect(),
        }
    }

    fn label(&self) -> String {
        self.name.map_or_else(|| self.operator.to_owned(), |name| format!("{} {name}", self.operator))
    }
}

impl Display for Description<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Application {}", self.application_id)?;
        for (index, part) in self.subtopologies.iter().enumerate() {
            writeln!(f, "\nSub-topology {index}")?;
            part.nodes.iter().try_for_each(|step| writeln!(f, "  {step}"))?;
        }
        writeln!(f, "\nTopics")?;
        for Topic { name, role, key, value, fed_by, .. } in &self.topics {
            write!(f, "  {name}: {role}, {key} to {value}")?;
            write_list(f, "fed by", fed_by).and_then(|()| writeln!(f))?;
        }
        if !self.stores.is_empty() {
            writeln!(f, "\nStores")?;
        }
        self.stores.iter().try_for_each(|store| writeln!(f, "  {store}"))
    }
}

impl Display for Step<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}. {}", self.id, self.label())?;
        write_list(f, "after", &self.parents)?;
        write_list(f, "reads", self.reads.as_slice())?;
        write_list(f, "looks up", self.looks_up.as_slice())?;
        write_list(f, "uses", &self.stores)?;
        write_list(f, "writes", &self.writes)
    }
}

impl Display for Store<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let place = if self.in_memory { "in memory" } else { "on disk" };
        write!(f, "{}: {place}, {} to {}", self.name, self.key, self.value)?;
        self.ttl_ms.iter().try_for_each(|ttl| write!(f, ", kept for {ttl} ms"))?;
        write!(f, ", changelog {}", self.changelog.unwrap_or("off"))
    }
}

fn write_list(f: &mut Formatter, verb: &str, items: &[impl Display]) -> fmt::Result {
    let Some((first, rest)) = items.split_first() else { return Ok(()) };
    write!(f, ", {verb} {first}")?;
    rest.iter().try_for_each(|item| write!(f, " and {item}"))
}

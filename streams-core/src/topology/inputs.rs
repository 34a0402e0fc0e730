//! Inputs that are more than one topic, or whose keys are not where Java's producer would put them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use regex::Regex;

use super::{Graph, Shape, TopicId, TopicRole, TopicSpec};
use crate::codec::Encoding;
use crate::config::OffsetReset;

/// What follows the application's id in the names of its own topics, and in those of its earlier builds.
const INTERNAL_ENDINGS: [&str; 2] = ["-changelog", "-repartition"];
const CONTROL_NAMES: [&str; 2] = ["group-control", "stores-control"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    /// Each of these "topics" is named `/expression/`, and stands for all that match.
    pub patterns: BTreeMap<TopicId, Pattern>,
    /// How many partitions the topics that will match them are to have, if that is known; else 0.
    pub partitions_to_come: i32,
    /// For a field that lists several topics: those after the first, by the first.
    pub lists: BTreeMap<TopicId, Vec<TopicId>>,
    /// Inputs that are declared to have a partitioner of their own.
    pub scattered: BTreeSet<TopicId>,
    /// Outputs that the topology writes with a partitioner of its own.
    pub partitioned: BTreeSet<TopicId>,
    /// In place of `auto.offset.reset`, by the name of a topic or a pattern.
    pub offset_resets: BTreeMap<Arc<str>, OffsetReset>,
}

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    whole_name: Regex,
    internal_prefix: String,
}

impl Pattern {
    /// Kafka's internal topics and the application's never match.
    pub fn matches(&self, topic: &str) -> bool {
        let is_own = topic
            .strip_prefix(self.internal_prefix.as_str())
            .is_some_and(|rest| CONTROL_NAMES.contains(&rest) || INTERNAL_ENDINGS.iter().any(|it| rest.ends_with(it)));
        !is_own && !topic.starts_with("__") && self.whole_name.is_match(topic)
    }
}

impl Shape {
    pub fn is_pattern(&self, topic: TopicId) -> bool {
        self.inputs.patterns.contains_key(&topic)
    }

    /// The first pattern that a node reads, of those that `topic` matches.
    pub fn pattern_of(&self, topic: &str) -> Option<&TopicSpec> {
        self.read_patterns().find(|(_, pattern)| pattern.matches(topic)).map(|(id, _)| self.topic(id))
    }

    /// What the topology calls a topic that it reads: its own name, or its pattern.
    pub fn source_name<'a>(&'a self, topic: &'a str) -> &'a str {
        self.pattern_of(topic).map_or(topic, |pattern| &pattern.name)
    }

    pub fn read_patterns(&self) -> impl Iterator<Item = (TopicId, &Pattern)> {
        let patterns = self.inputs.patterns.iter().map(|(&id, pattern)| (id, pattern));
        patterns.filter(|(id, _)| self.nodes.iter().any(|node| node.reads == Some(*id)))
    }

    /// What would let state miss some of its keys' records, or let a partition have two readers.
    pub(super) fn input_mistakes(&self) -> Vec<String> {
        let mut mistakes = Vec::new();
        for (id, spec) in self.topics.iter().enumerate().map(|(index, spec)| (TopicId(index), spec)) {
            if let Some(pattern) = self.pattern_of(&spec.name).filter(|_| !self.is_pattern(id)) {
                mistakes.push(format!(
                    "the pattern `{}` matches `{}`, which the topology names too; narrow the pattern",
                    pattern.name, spec.name
                ));
            }
        }
        for part in &self.subtopologies {
            let Some(store) = part.stores.first().map(|&id| &self.store(id).name) else { continue };
            for id in BTreeSet::from_iter(part.nodes.iter().filter_map(|node| self.nodes[node.0].reads)) {
                let name = &self.topic(id).name;
                let is_partitioned = self.inputs.partitioned.iter().any(|&output| self.topic(output).name == *name);
                if self.is_pattern(id) {
                    mistakes.push(format!(
                        "the pattern `{name}` may gain partitions at any time, so it cannot share tasks with the \
                         store `{store}`; call `repartition` on its stream before merging it"
                    ));
                } else if is_partitioned && !self.inputs.scattered.contains(&id) {
                    mistakes.push(format!(
                        "`{name}` is written by `to_partitions`, so its keys would not meet their state in \
                         `{store}`; call `custom_partitioned` on the input that reads it"
                    ));
                }
            }
        }
        mistakes
    }
}

impl Graph {
    /// `names` is a topic, several with commas between, or a regular expression between slashes.
    /// `{application.id}` in it is replaced.
    pub fn add_input(&mut self, names: &str, field: &'static str, key: Encoding, value: Encoding) -> TopicId {
        let (role, application_id) = (TopicRole::Input { field }, self.settings.application_id.clone());
        if let Some(expression) = names.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            let expression = expression.replace("{application.id}", &regex::escape(&application_id));
            let (id, name) = (TopicId(self.shape.topics.len()), format!("/{expression}/"));
            // Alone first, so that it cannot close the group that anchors it.
            match Regex::new(&expression).and_then(|_| Regex::new(&format!("^(?:{expression})$"))) {
                Ok(whole_name) => {
                    let pattern = Pattern { whole_name, internal_prefix: format!("{application_id}-") };
                    self.shape.inputs.patterns.insert(id, pattern);
                }
                Err(error) => self.refuse(format!("the pattern of the input `{field}` is not valid: {error}")),
            }
            self.shape.topics.push(TopicSpec { name: name.into(), role, key, value });
            return id;
        }
        let (names, mut seen) = (names.replace("{application.id}", &application_id), BTreeSet::new());
        let distinct = names.split(',').map(str::trim).filter(|name| seen.insert(*name));
        let mut topics: Vec<_> = distinct.map(|name| self.add_topic(name, role, key, value)).collect();
        let first = topics.remove(0);
        if !topics.is_empty() {
            self.shape.inputs.lists.insert(first, topics);
        }
        first
    }
}

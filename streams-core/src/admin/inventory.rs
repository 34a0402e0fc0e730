//! Every topic that an application may use, by exact name. It needs no cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use crate::broker::NewTopic;
use crate::cluster::{layout, topics};
use crate::config::Settings;
use crate::topology::{Shape, TopicRole};

/// What the application does with one of the user's topics.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// By tasks, whose offsets the group keeps.
    pub consumed: bool,
    pub as_table: bool,
    pub as_global_table: bool,
    pub written: bool,
    /// By a source. Unlike output, a replay does not write it again.
    pub fed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Repartition,
    Changelog,
    Control,
    Ledger,
}

pub(super) struct Internal {
    /// Without a partition count, if that depends on the inputs'.
    pub topic: NewTopic,
    pub purpose: Purpose,
    /// Whether it is needed only if joined inputs have unequal partition counts.
    pub conditional: bool,
}

pub(crate) struct Inventory {
    pub(super) users: BTreeMap<Arc<str>, Usage>,
    pub(super) patterns: BTreeSet<Arc<str>>,
    pub(super) internal: Vec<Internal>,
}

impl Inventory {
    pub fn new(shape: &Shape, settings: &Settings) -> Self {
        let certain = layout::names(shape);
        // A repartition whose topic exists is always made.
        let shape = &shape.fitted(&settings.application_id, |_| Some(1));
        let patterns = shape.read_patterns().map(|(id, _)| shape.topic(id).name.clone()).collect();
        let mut inventory = Self { users: BTreeMap::new(), patterns, internal: Vec::new() };
        let mut add = |topic: NewTopic, purpose| {
            let conditional = topic.partitions == 0 && !certain.contains(&&*topic.name);
            inventory.internal.push(Internal { topic, purpose, conditional });
        };
        for id in layout::used(shape) {
            let spec = shape.topic(id);
            if spec.role == TopicRole::Repartition {
                add(topics::repartition(settings, &spec.name, 0), Purpose::Repartition);
                continue;
            }
            let consumed = shape.nodes.iter().any(|node| node.reads == Some(id));
            let global = shape.global_topics().any(|&topic| topic == id);
            let usage = inventory.users.entry(spec.name.clone()).or_default();
            usage.consumed |= consumed;
            usage.as_global_table |= global;
            usage.as_table |= shape.tables.iter().any(|node| shape.nodes[node.0].reads == Some(id));
            usage.written |= !matches!(spec.role, TopicRole::Input { .. });
            usage.fed |= shape.fed_by(&spec.name).next().is_some();
        }
        for name in shape.stores.iter().filter_map(|store| store.changelog.as_ref()) {
            add(topics::changelog(settings, name, 0), Purpose::Changelog);
        }
        add(topics::control(settings), Purpose::Control);
        add(topics::ledger(settings), Purpose::Ledger);
        inventory
    }

    pub(super) fn names_for(&self, purposes: &[Purpose]) -> Vec<&str> {
        self.internal.iter().filter(|it| purposes.contains(&it.purpose)).map(|it| &*it.topic.name).collect()
    }
}

impl Usage {
    pub fn is_read(self) -> bool {
        self.consumed || self.as_global_table
    }
}

impl fmt::Display for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Your topics, which must exist")?;
        for (name, usage) in &self.users {
            let role = match (usage.is_read(), usage.written || usage.fed) {
                (true, true) => "input and output",
                (true, false) => "input",
                (false, _) => "output",
            };
            writeln!(f, "  {name}: {role}")?;
        }
        self.patterns.iter().try_for_each(|pattern| writeln!(f, "  any that match {pattern}: input"))?;
        writeln!(f, "\nInternal topics, which the first start or `topics --create` makes")?;
        for Internal { topic, conditional, .. } in &self.internal {
            let condition = if *conditional { " (only if joined inputs have unequal partition counts)" } else { "" };
            writeln!(f, "  {}{condition}", specification(topic))?;
        }
        Ok(())
    }
}

/// All that is needed to create the topic by other means.
pub(super) fn specification(topic: &NewTopic) -> String {
    let partitions = match topic.partitions {
        0 => "partitions follow the inputs".to_owned(),
        1 => "1 partition".to_owned(),
        count => format!("{count} partitions"),
    };
    let settings: String = topic.settings.iter().map(|(name, value)| format!(", {name}={value}")).collect();
    format!("{}: {partitions}{settings}", topic.name)
}

//! The topics that match the inputs' patterns.
//!
//! Task N reads partition N of all those that its instance knows, and no task has a store. So instances need not
//! agree on them: a partition has one reader whatever each has seen, and its offset waits for whoever reads it next.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Layout;
use super::layout::Existing;
use crate::broker::{Admin, BrokerResult};
use crate::error::Result;
use crate::topology::{Shape, TopicId};

/// For each pattern that is read, its topics by name, each with its partition count.
pub(crate) type Matched = BTreeMap<TopicId, Vec<(Arc<str>, i32)>>;

/// The names of the topics that match. Without a pattern, it asks nothing.
pub(crate) fn discover(admin: &dyn Admin, shape: &Shape) -> BrokerResult<Vec<String>> {
    let all = if shape.read_patterns().next().is_some() { admin.topic_names()? } else { Vec::new() };
    Ok(all.into_iter().filter(|name| shape.pattern_of(name).is_some()).collect())
}

/// Fails if a topic matches two patterns, since the group has one offset for both.
pub(super) fn matched(shape: &Shape, existing: &Existing) -> Result<Matched> {
    let mut all = Matched::new();
    for (id, pattern) in shape.read_patterns() {
        let topics = all.entry(id).or_default();
        for (&name, info) in existing.iter().filter(|(name, _)| pattern.matches(name)) {
            let (first, this) = (shape.source_name(name), &*shape.topic(id).name);
            if first != this {
                return Err(format!("topic `{name}` matches both `{first}` and `{this}`; narrow one of them").into());
            }
            topics.push((name.into(), info.partitions));
        }
    }
    Ok(all)
}

/// Gives each pattern as many partitions as its widest topic has.
pub(super) fn set_counts(matched: &Matched, counts: &mut [i32]) {
    for (id, topics) in matched {
        counts[id.0] = topics.iter().map(|&(_, partitions)| partitions).max().unwrap_or(0);
    }
}

impl Layout {
    /// The Kafka topics that a source stands for, each with its partition count.
    pub fn topics_of(&self, shape: &Shape, source: TopicId) -> Vec<(Arc<str>, i32)> {
        let alone = || vec![(shape.topic(source).name.clone(), self.partitions[source.0])];
        self.matched.get(&source).cloned().unwrap_or_else(alone)
    }

    /// Every Kafka topic that a task reads, with its partition count.
    pub fn source_topics(&self, shape: &Shape) -> Vec<(Arc<str>, i32)> {
        let sources = shape.subtopologies.iter().flat_map(|part| &part.sources);
        sources.flat_map(|&source| self.topics_of(shape, source)).collect()
    }

    /// Whether a topic that matched a pattern has been deleted since.
    pub fn has_lost_a_match(&self, admin: &dyn Admin) -> bool {
        let names: Vec<_> = self.matched.values().flatten().map(|(name, _)| &**name).collect();
        !names.is_empty() && admin.describe(&names).is_ok_and(|found| found.contains(&None))
    }
}

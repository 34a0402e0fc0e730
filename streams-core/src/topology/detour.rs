//! Repartitions that are made only if partition counts call for them.
//!
//! A topology is built before any broker is asked, so it holds both roads, and each process chooses when it starts.
//! The choice must be the same everywhere and must last, so it depends only on topics that exist.

use std::collections::BTreeSet;

use super::{NodeId, Shape, StoreId, Subtopology, TopicId, split};

/// A repartition that can be bypassed. Then `sink` writes nothing, and `source` is its child.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Detour {
    pub topic: TopicId,
    pub sink: NodeId,
    pub source: NodeId,
    /// Whether, given as many partitions, its topic would put each key where it was.
    pub keeps_places: bool,
}

impl Shape {
    /// Adds detours that are taken or bypassed together. They start bypassed.
    pub fn add_detours(&mut self, together: Vec<Detour>) {
        together.iter().for_each(|detour| self.route(detour, false));
        self.detours.push(together);
    }

    pub fn takes(&self, detour: &Detour) -> bool {
        self.nodes[detour.source.0].reads.is_some()
    }

    /// The shape to run, given the partition count of each topic that exists.
    pub fn fitted(&self, application_id: &str, partitions: impl Fn(&str) -> Option<i32>) -> Self {
        let mut shape = self.clone();
        self.detours.iter().flatten().for_each(|detour| shape.route(detour, true));
        shape.subtopologies = split::subtopologies(&shape);
        for together in &self.detours {
            if !shape.needs(together, &partitions) {
                together.iter().for_each(|detour| shape.route(detour, false));
                shape.subtopologies = split::subtopologies(&shape);
            }
        }
        for Detour { topic, source, .. } in self.detours.iter().flatten().copied() {
            if shape.nodes[source.0].reads.is_some() && shape.timing.nodes.contains(&source) {
                let store = StoreId(shape.stores.len());
                shape.stores.push(shape.watermark_store(topic, application_id));
                shape.nodes[source.0].stores.push(store);
                shape.timing.topics.insert(topic, store);
            }
        }
        shape.subtopologies = split::subtopologies(&shape);
        shape
    }

    fn needs(&self, together: &[Detour], partitions: impl Fn(&str) -> Option<i32>) -> bool {
        let count = |topic: &TopicId| partitions(&self.topic(*topic).name);
        // It may hold records that have not been processed.
        if together.iter().any(|detour| count(&detour.topic).is_some()) {
            return true;
        }
        // State that was placed by another rule cannot follow its keys, so the unequal counts must be refused.
        let has_state = |part: &Subtopology| {
            part.stores.iter().any(|&store| self.store(store).changelog.as_deref().and_then(&partitions).is_some())
        };
        if together.iter().any(|detour| !detour.keeps_places && has_state(self.part_of(detour.source))) {
            return false;
        }
        let ends = together.iter().flat_map(|detour| [detour.sink, detour.source]);
        let future_count = |topic: &TopicId| count(topic).or(self.chosen_counts.get(topic).copied());
        ends.flat_map(|end| &self.part_of(end).sources).filter_map(future_count).collect::<BTreeSet<_>>().len() > 1
    }

    fn part_of(&self, node: NodeId) -> &Subtopology {
        self.subtopologies.iter().find(|part| part.nodes.contains(&node)).expect("each node is in a sub-topology")
    }

    fn route(&mut self, detour: &Detour, taken: bool) {
        self.nodes[detour.sink.0].writes = Vec::from_iter(taken.then_some(detour.topic));
        let source = &mut self.nodes[detour.source.0];
        (source.reads, source.parents) =
            (taken.then_some(detour.topic), Vec::from_iter((!taken).then_some(detour.sink)));
    }
}

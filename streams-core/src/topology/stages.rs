//! Watermarks in a task that reads what it writes, directly or through other tasks.
//!
//! With one watermark for all its inputs, such a task would wait for itself. So its nodes have stages, by the number
//! of repartitions above them, and each stage follows only the inputs of that stage and the earlier ones.

use std::collections::{BTreeMap, BTreeSet};

use super::{NodeId, Shape, Subtopology};

impl Shape {
    /// The stage of each of a sub-topology's timed nodes. All are 0 unless its watermarks come back to it.
    pub fn stages(&self, part: &Subtopology) -> BTreeMap<NodeId, usize> {
        let (is_circular, mut depths) = (self.hears_itself(part), BTreeMap::new());
        self.timed_nodes(part).map(|node| (node, if is_circular { self.depth(node, &mut depths) } else { 0 })).collect()
    }

    fn hears_itself(&self, part: &Subtopology) -> bool {
        let (mut pending, mut heard) = (vec![part], BTreeSet::new());
        while let Some(listener) = pending.pop() {
            for writer in self.timed_nodes(listener).flat_map(|node| self.reporters(node)) {
                if heard.insert(writer) {
                    pending.extend(self.subtopologies.iter().find(|other| other.nodes.contains(&writer)));
                }
            }
        }
        part.nodes.iter().any(|node| heard.contains(node))
    }

    fn depth(&self, node: NodeId, known: &mut BTreeMap<NodeId, usize>) -> usize {
        if let Some(&depth) = known.get(&node) {
            return depth;
        }
        let above = self.timed_parents(node).map(|parent| (parent, 0)).chain(self.reporters(node).map(|it| (it, 1)));
        let depth = above.map(|(other, step)| self.depth(other, known) + step).max().unwrap_or(0);
        known.insert(node, depth);
        depth
    }

    fn timed_nodes(&self, part: &Subtopology) -> impl Iterator<Item = NodeId> {
        part.nodes.iter().copied().filter(|node| self.timing.nodes.contains(node))
    }

    /// The nodes whose watermarks this one reads from a repartition topic.
    fn reporters(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let topic = self.nodes[node.0].reads.filter(|topic| self.timing.topics.contains_key(topic));
        topic.into_iter().flat_map(|topic| self.writers(topic))
    }
}

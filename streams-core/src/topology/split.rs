//! Splits a graph into the parts that must run together.

use std::collections::BTreeMap;

use super::{NodeId, Shape, Subtopology, TopicId};

pub(super) fn subtopologies(shape: &Shape) -> Vec<Subtopology> {
    // Each node is labelled with the lowest node that it is tied to.
    let mut labels: Vec<usize> = (0..shape.nodes.len()).collect();
    let (mut first_reader, mut first_user) = (BTreeMap::new(), BTreeMap::new());
    for (index, node) in shape.nodes.iter().enumerate() {
        let parents = node.parents.iter().map(|parent| parent.0);
        let reader = node.reads.map(|topic| *first_reader.entry(&shape.topic(topic).name).or_insert(index));
        let users = node.stores.iter().map(|store| *first_user.entry(store).or_insert(index));
        for tied in parents.chain(reader).chain(users) {
            let (kept, replaced) = (labels[tied].min(labels[index]), labels[tied].max(labels[index]));
            labels[..=index].iter_mut().filter(|label| **label == replaced).for_each(|label| *label = kept);
        }
    }

    let mut parts = BTreeMap::<usize, Subtopology>::new();
    for (index, node) in shape.nodes.iter().enumerate() {
        let part = parts.entry(labels[index]).or_default();
        part.nodes.push(NodeId(index));
        part.sources.extend(node.reads);
        part.sinks.extend(&node.writes);
        part.stores.extend(&node.stores);
    }
    let precedence = shape.precedence();
    for part in parts.values_mut() {
        part.sources.sort_by_key(|topic| &shape.topic(*topic).name);
        part.sources.dedup_by_key(|topic| &shape.topic(*topic).name);
        part.sources.sort_by_cached_key(|topic| {
            let is_read = |read: TopicId| shape.topic(read).name == shape.topic(*topic).name;
            let readers = part.nodes.iter().filter(|node| shape.nodes[node.0].reads.is_some_and(is_read));
            readers.map(|node| precedence[node.0]).min()
        });
        part.sinks.extend(shape.dead_letters);
        part.sinks.sort();
        part.sinks.dedup();
        part.stores.sort();
        part.stores.dedup();
    }
    parts.into_values().collect()
}

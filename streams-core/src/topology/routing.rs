//! From a record's key to the bytes that chose its partition, so that a query goes where the records went.

use std::any::Any;
use std::collections::BTreeMap;

use super::{NodeId, Shape, Shared, StoreId, TopicId, TopicRole};
use crate::codec::{Format, Key, partitioning_bytes};
use crate::error::Result;

/// Overwrites the buffer with the bytes whose hash chooses a key's partition.
pub(crate) trait Place<K>: Fn(&K, &mut Vec<u8>) -> Result<()> + Shared {}
impl<K, F: Fn(&K, &mut Vec<u8>) -> Result<()> + Shared> Place<K> for F {}

/// Each read topic's key [`Format`], or its own [`Place`]. Only the caller of a query knows the type, and only at run time.
#[derive(Default)]
pub struct Routing(BTreeMap<TopicId, Box<dyn Any + Send + Sync>>);

/// How records reach one store.
pub struct Route<'a> {
    pub(crate) routing: &'a Routing,
    pub(crate) shape: &'a Shape,
    pub(crate) store: StoreId,
}

impl Routing {
    pub(crate) fn add<K: 'static>(&mut self, topic: TopicId, key: Format<K>) {
        self.0.insert(topic, Box::new(key));
    }

    pub(crate) fn place_by<K: 'static>(&mut self, topic: TopicId, place: impl Place<K>) {
        self.0.insert(topic, Box::new(Box::new(place) as Box<dyn Place<K>>));
    }
}

impl Route<'_> {
    /// `None` if no topic that feeds the store has keys of type `K`.
    pub(crate) fn placing<K: Key>(&self, key: &K) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        for topic in self.shape.sources_above(self.store) {
            let Some(format) = self.routing.0.get(&topic) else { continue };
            if let Some(place) = format.downcast_ref::<Box<dyn Place<K>>>() {
                return place(key, &mut bytes).map(|()| Some(bytes));
            } else if let Some(place) = format.downcast_ref::<Box<dyn Place<Option<K>>>>() {
                return place(&Some(key.clone()), &mut bytes).map(|()| Some(bytes));
            }
            let (plain, optional) = (format.downcast_ref::<Format<K>>(), format.downcast_ref::<Format<Option<K>>>());
            let is_placed = match (plain, optional) {
                (None, None) => continue,
                _ if self.shape.topic(topic).role == TopicRole::Repartition => {
                    partitioning_bytes(key, &mut bytes).map(|()| true)?
                }
                (Some(format), _) => format.encode(key, &mut bytes)?.is_some(),
                (_, Some(format)) => format.encode(&Some(key.clone()), &mut bytes)?.is_some(),
            };
            return Ok(is_placed.then_some(bytes));
        }
        Ok(None)
    }
}

impl Shape {
    /// The topics upstream of the store within its sub-topology, by the first users and parents first.
    pub fn sources_above(&self, store: StoreId) -> Vec<TopicId> {
        let nodes = &self.nodes;
        let users = (0..nodes.len()).rev().filter(|&node| nodes[node].stores.contains(&store));
        let (mut unvisited, mut seen, mut topics) =
            (Vec::from_iter(users.map(NodeId)), vec![false; nodes.len()], vec![]);
        while let Some(NodeId(node)) = unvisited.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                topics.extend(nodes[node].reads);
                unvisited.extend(nodes[node].parents.iter().rev());
            }
        }
        topics
    }
}

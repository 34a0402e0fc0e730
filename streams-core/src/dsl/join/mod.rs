//! Joins with tables.

mod foreign_key;
mod matches;
mod stream_global;
mod stream_table;
mod table_table;

pub(crate) use self::matches::Matches;
use super::Stream;
use super::wiring::{Declare, StoreOptions};
use crate::codec::{Data, Key};
use crate::topology::{NodeId, StoreHandle};

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Adds a node below both this stream and `other`, and returns that node's stream.
    pub(crate) fn child_with<K2: 'static, V2: 'static>(&self, other: NodeId, operator: &'static str) -> Stream<K2, V2> {
        let child = self.child(operator);
        self.graph.edit().node(child.node).parents.push(other);
        child
    }
}

impl Declare<'_> {
    /// A store named `<join>-<part>`.
    fn join_store<K: Key, V: Data>(&mut self, part: &str) -> StoreHandle<K, V> {
        self.key_value(&format!("{}-{part}", self.name), StoreOptions::default(), None)
    }
}

//! Folds records into a store, and sends the store's changes on.

use std::sync::Arc;

use crate::codec::{Data, Key};
use crate::component::Outbox;
use crate::dsl::materialized::StoreChoice;
use crate::dsl::{Stream, Table};
use crate::error::Result;
use crate::record::Record;
use crate::store::KeyValueStore;
use crate::topology::{Edge, Lifecycle, Shared, edge};

/// Adds a value to a key's result, which is `None` at first.
pub(crate) trait Fold<V, A>: Fn(&mut Option<A>, V) + Shared {}
impl<V, A, F: Fn(&mut Option<A>, V) + Shared> Fold<V, A> for F {}

impl<K: Key, V: 'static> Stream<K, V> {
    /// Equal keys must already be in one partition.
    pub(crate) fn fold_into<A: Data>(
        self,
        store: StoreChoice<K, A>,
        every_update: bool,
        add: Arc<impl Fold<V, A>>,
    ) -> Table<K, A> {
        let changes = self.child("aggregate");
        let (store, node, outlet) = (store.declare(&changes), changes.node, changes.outlet.clone());
        self.outlet.attach(move |task| {
            let (mut results, add) = (task.store(store), add.clone());
            let next = outlet.has_children().then(|| outlet.build(task)).transpose()?;
            let announcer = next.map(|next| task.drive(node, Announcer { store: results.share(), next }));
            let at_once = announcer.filter(|_| every_update);
            Ok(edge(move |Record { key, value, timestamp, headers }, out| {
                results.modify(&key, headers, |row| {
                    add(&mut row.value, value);
                    row.timestamp = row.timestamp.max(timestamp);
                })?;
                at_once.as_ref().map_or(Ok(()), |announcer| announcer.borrow_mut().flush(out))
            }))
        });
        Table::stored(changes, store)
    }
}

/// Sends on each key that has changed in a store, expiries included.
struct Announcer<K, V> {
    store: KeyValueStore<K, V>,
    next: Edge<K, Option<V>>,
}

impl<K: Key, V: Data> Lifecycle for Announcer<K, V> {
    fn flush(&mut self, out: &mut dyn Outbox) -> Result<()> {
        while let Some(change) = self.store.next_change()? {
            self.next.push(change, out)?;
        }
        Ok(())
    }
}

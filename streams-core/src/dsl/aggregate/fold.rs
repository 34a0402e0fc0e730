//! Folds records into a store, and sends the store's changes on.

use std::sync::Arc;

use crate::codec::{Data, Key};
use crate::component::Outbox;
use crate::dsl::materialized::StoreChoice;
use crate::dsl::{Stream, Table};
use crate::error::Result;
use crate::record::Record;
use crate::store::KeyValueStore;
use crate::topology::{Edge, Lifecycle, Shared, expectant_edge};

/// Adds a value to a key's result, which is `None` at first.
pub(crate) trait Fold<V, A>: Fn(&mut Option<A>, V) -> Result<()> + Shared {}
impl<V, A, F: Fn(&mut Option<A>, V) -> Result<()> + Shared> Fold<V, A> for F {}

pub(crate) fn reducing<V>(reduce: impl Fn(V, V) -> V + Shared) -> impl Fold<V, V> {
    move |result: &mut Option<V>, value| {
        *result = Some(match result.take() {
            Some(so_far) => reduce(so_far, value),
            None => value,
        });
        Ok(())
    }
}

pub(crate) fn starting_with<V, A>(init: impl Fn() -> A + Shared, add: impl Fn(&mut A, V) + Shared) -> impl Fold<V, A> {
    move |result: &mut Option<A>, value| {
        add(result.get_or_insert_with(&init), value);
        Ok(())
    }
}

pub(crate) fn merging<A>(merge: impl Fn(&mut A, A) + Shared) -> impl Fold<A, A> {
    move |result: &mut Option<A>, partial| {
        match result {
            Some(result) => merge(result, partial),
            None => *result = Some(partial),
        }
        Ok(())
    }
}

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
            let (results, add) = (task.store(store), add.clone());
            let next = outlet.has_children().then(|| outlet.build(task)).transpose()?;
            let announcer = next.map(|next| task.drive(node, Announcer { store: results.share(), next }));
            let at_once = announcer.filter(|_| every_update);
            let fold = move |results: &mut KeyValueStore<K, A>, record, out: &mut dyn Outbox| {
                let Record { key, value, timestamp, headers } = record;
                results.modify(&key, headers, |row| {
                    row.timestamp = row.timestamp.max(timestamp);
                    add(&mut row.value, value)
                })??;
                at_once.as_ref().map_or(Ok(()), |announcer| announcer.borrow_mut().flush(out))
            };
            Ok(expectant_edge(results, fold, |results, coming| results.expect_keys(coming)))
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

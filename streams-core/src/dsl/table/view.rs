//! Looking a table's rows up, for a stream that joins it.

use std::sync::Arc;

use super::Table;
use crate::codec::{Data, Key};
use crate::dsl::Stream;
use crate::dsl::wiring::{Declare, StoreOptions};
use crate::error::Result;
use crate::record::{Record, TopicId};
use crate::store::{KeyValueStore, VersionedStore};
use crate::time::Timestamp;
use crate::topology::{Assembly, Coming, Shared, StoreHandle, StoreId, expectant_edge};

/// One task's rows of a table.
pub(crate) trait View<K, V> {
    /// Lends the key's row to `visit`, once. A table with history gives the row as of `time`.
    fn read(&self, key: &K, time: Timestamp, visit: &mut dyn FnMut(Option<&V>)) -> Result<()>;

    /// Prepares for reads of these keys.
    fn expect(&self, _coming: Coming<K>) {}
}

impl<K: Key, V: Data> View<K, V> for KeyValueStore<K, V> {
    fn read(&self, key: &K, _: Timestamp, visit: &mut dyn FnMut(Option<&V>)) -> Result<()> {
        self.read_stamped(key, |row| visit(row.map(|(value, _)| value)))
    }

    fn expect(&self, coming: Coming<K>) {
        self.expect_keys(coming);
    }
}

impl<K: Key, V: Data> View<K, V> for VersionedStore<K, V> {
    fn read(&self, key: &K, time: Timestamp, visit: &mut dyn FnMut(Option<&V>)) -> Result<()> {
        if self.read_as_of(key, time, |value| visit(Some(value)))?.is_none() {
            visit(None);
        }
        Ok(())
    }
}

type Open<K, V> = dyn Fn(&mut Assembly) -> Result<Box<dyn View<K, V>>> + Send + Sync;

/// Opens a [`View`] in each task.
#[derive(Clone)]
pub(crate) struct Viewer<K, V> {
    pub store: StoreId,
    pub open: Arc<Open<K, V>>,
}

impl<K: Key, V: Data> Viewer<K, V> {
    pub(super) fn of(store: StoreHandle<K, V>) -> Self {
        Self { store: store.id, open: Arc::new(move |task| Ok(Box::new(task.store(store)))) }
    }
}

/// Where a table's rows can be found.
pub(super) enum Rows<K, V> {
    Stored(Viewer<K, V>),
    /// It is this topic's table, whose one store is made for the first stream that joins it.
    Topic(TopicId),
    Unstored,
}

/// A stored table, seen through a filter or a mapper.
pub(super) struct Derived<K, V, F> {
    stored: Box<dyn View<K, V>>,
    row: Arc<F>,
}

impl<K: Key, V: Data, V2: Data, F: Fn(&K, V) -> Option<V2> + Shared> Derived<K, V, F> {
    pub fn viewer(Viewer { store, open }: Viewer<K, V>, row: Arc<F>) -> Viewer<K, V2> {
        Viewer { store, open: Arc::new(move |task| Ok(Box::new(Self { stored: open(task)?, row: row.clone() }))) }
    }
}

impl<K, V: Clone, V2, F: Fn(&K, V) -> Option<V2>> View<K, V2> for Derived<K, V, F> {
    fn read(&self, key: &K, time: Timestamp, visit: &mut dyn FnMut(Option<&V2>)) -> Result<()> {
        self.stored.read(key, time, &mut |row| visit(row.and_then(|row| (self.row)(key, row.clone())).as_ref()))
    }

    fn expect(&self, coming: Coming<K>) {
        self.stored.expect(coming);
    }
}

impl<K: Key, V: Data> Table<K, V> {
    /// The table's own store if it has one, or else a new one called `name`.
    pub(crate) fn viewer(&self, name: &str) -> Viewer<K, V> {
        match self.rows {
            Rows::Stored(ref viewer) => viewer.clone(),
            Rows::Unstored => Viewer::of(self.to_stream().keep_rows(name)),
            Rows::Topic(topic) => {
                let known = self.changes.graph.edit().topic_tables.get(&topic).copied();
                let StoreOptions { key, value, .. } = StoreOptions::default();
                let store = known.map(|id| StoreHandle { id, key, value }).unwrap_or_else(|| {
                    let name = format!("{}-table", self.changes.graph.edit().shape.topic(topic).name);
                    self.to_stream().keep_rows(&name)
                });
                self.changes.graph.edit().topic_tables.insert(topic, store.id);
                self.changes.graph.edit().legacy.tables.insert(store.id, topic);
                Viewer::of(store)
            }
        }
    }
}

impl<K: Key, V: Data> Stream<K, Option<V>> {
    /// Keeps each key's latest value in a new store, before any other operator sees the change.
    fn keep_rows(self, name: &str) -> StoreHandle<K, V> {
        let store = {
            let mut graph = self.graph.edit();
            let node = graph.add_node("table", &[self.node]);
            Declare { graph: &mut graph, node, name }.key_value(name, StoreOptions::default(), None)
        };
        self.outlet.attach_first(move |task| {
            Ok(expectant_edge(
                task.store(store),
                |rows, Record { key, value, timestamp, .. }: Record<K, _>, _| rows.set(&key, value, timestamp),
                |rows, coming| rows.expect_keys(coming),
            ))
        });
        store
    }
}

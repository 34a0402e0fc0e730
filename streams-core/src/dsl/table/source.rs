//! Making a table of a topic or a stream.

use std::sync::Arc;

use super::view::Rows;
use super::{Table, Viewer};
use crate::codec::{Data, Key};
use crate::dsl::java_state::converter;
use crate::dsl::materialized::StoreChoice;
use crate::dsl::repartition::Internal;
use crate::dsl::wiring::{StateStore, StoreKind, StoreOf, StoreOptions};
use crate::dsl::{Input, Materialized, Placement, Stream};
use crate::record::Record;
use crate::store::{KeyValueStore, VersionedStore};
use crate::topology::{TopicRole, edge, expectant_edge};

impl<K: Key, V: Data> Input<K, Option<V>> {
    /// The latest value of each key, where null deletes. Every record is a change, and the last offset wins.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let cities = input([("ann", Some("Oslo")), ("bo", Some("Rome")), ("ann", Some("Bern")), ("bo", None)]);
    /// assert_eq!(rows(cities.table()), [("ann", "Bern")]);
    /// ```
    pub fn table(&self) -> Table<K, V> {
        self.require_one_topic("table");
        self.require_standard_partitions("table");
        let is_scattered = Placement::of_source(self.key.encoding) == Placement::Scattered;
        let changes = if is_scattered { self.gathered() } else { self.stream() };
        changes.graph.edit().shape.tables.push(changes.node);
        let StoreOptions { key, value, .. } = StoreOptions::default();
        let rows = converter::<KeyValueStore<K, V>, _>((self.key, self.value), |row| row, (key, value));
        changes.graph.edit().legacy.table_rows.insert(self.topic, rows);
        Table { changes, rows: Rows::Topic(self.topic) }
    }

    /// The records with equal keys brought together, through one repartition for all of this input's tables.
    fn gathered(&self) -> Stream<K, Option<V>> {
        let role = self.graph.edit().shape.topic(self.topic).role;
        let TopicRole::Input { field } = role else { unreachable!("only a declared input has `table`") };
        let name = format!("{field}-table");
        match Internal::existing(&self.graph, &name) {
            Some(internal) => internal.read(&self.graph),
            None => self.stream().repartition(&name),
        }
    }
}

impl<K: 'static, V: 'static> Stream<K, Option<V>> {
    /// Keeps the latest value of each key in `store`, where `None` deletes. It repartitions if the key may have
    /// changed.
    ///
    /// With a [`VersionedStore`], the latest timestamp wins, and a stream joins the table as of each record's time.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let prices = stream([("pear", 2), ("pear", 3)]).map_values(Some).to_table("prices");
    /// assert_eq!(rows(prices), [("pear", 3)]);
    /// ```
    pub fn to_table(self, store: impl TableStore<K, V>) -> Table<K, V>
    where
        K: Key,
        V: Data,
    {
        store.fill(self)
    }
}

/// The store of [`Stream::to_table`]: a name, or the `store()` of a `#[state_store]` that wraps a
/// [`KeyValueStore`] or a [`VersionedStore`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a name nor a store of `{K}` to `{V}`",
    label = "give a name, or the `store()` of a `#[state_store]` with these types"
)]
pub trait TableStore<K, V> {
    #[doc(hidden)]
    fn fill(self, changes: Stream<K, Option<V>>) -> Table<K, V>;
}

impl<K: Key, V: Data> TableStore<K, V> for &str {
    fn fill(self, changes: Stream<K, Option<V>>) -> Table<K, V> {
        KeyValueStore::fill(self.choice(), changes)
    }
}

impl<K: Key, V: Data, S: StateStore<Inner: TableKind<Key = K, Value = V>>> TableStore<K, V> for StoreOf<S> {
    fn fill(self, changes: Stream<K, Option<V>>) -> Table<K, V> {
        S::Inner::fill(StoreChoice::of::<S>(), changes)
    }
}

/// A kind of store that can hold a table.
pub trait TableKind: StoreKind {
    fn fill(
        store: StoreChoice<Self::Key, Self::Value>,
        changes: Stream<Self::Key, Option<Self::Value>>,
    ) -> Table<Self::Key, Self::Value>;
}

impl<K: Key, V: Data> TableKind for KeyValueStore<K, V> {
    fn fill(store: StoreChoice<K, V>, input: Stream<K, Option<V>>) -> Table<K, V> {
        let input = input.by_key(&store.name);
        if store.options.ttl.is_some() {
            // A fold sends expiries on too, as deletes.
            return input.fold_into(
                store,
                true,
                Arc::new(|row: &mut Option<V>, value| {
                    *row = value;
                    Ok(())
                }),
            );
        }
        let changes = input.child("to_table");
        let (store, outlet) = (store.declare(&changes), changes.outlet.clone());
        input.outlet.attach(move |task| {
            Ok(expectant_edge(
                (task.store(store), outlet.build(task)?),
                |(rows, next), record: Record<K, Option<V>>, out| {
                    rows.set(&record.key, record.value.clone(), record.timestamp)?;
                    next.push(record, out)
                },
                |(rows, _), coming| rows.expect_keys(coming),
            ))
        });
        Table::stored(changes, store)
    }
}

impl<K: Key, V: Data> TableKind for VersionedStore<K, V> {
    fn fill(store: StoreChoice<K, V>, input: Stream<K, Option<V>>) -> Table<K, V> {
        // Its history cannot be copied to a join later, so it goes now where any stream can follow.
        let input = input.by_standard_key(&store.name);
        let changes = input.child("to_table");
        let StoreChoice { name, options, declared_by } = store;
        let (store, retention) = changes.declare(&name, |declare| declare.versions(&name, options, declared_by));
        let outlet = changes.outlet.clone();
        input.outlet.attach(move |task| {
            let (mut rows, mut next) = (Self::new(task.store(store), retention), outlet.build(task)?);
            Ok(edge(move |record: Record<K, Option<V>>, out| {
                let is_latest = rows.set(&record.key, record.value.clone(), record.timestamp)?;
                if is_latest { next.push(record, out) } else { Ok(()) }
            }))
        });
        let viewer = Viewer {
            store: store.id,
            open: Arc::new(move |task| Ok(Box::new(Self::new(task.store(store), retention)))),
        };
        Table { changes, rows: Rows::Stored(viewer) }
    }
}

//! Tables: the latest value of each key.
//!
//! A table's edges carry only new values, and a table stores nothing by itself. An operator that must look rows up
//! or retract them keeps what it needs, under its own name.

mod global;
mod regroup;
mod source;
mod view;

use std::sync::Arc;

pub use self::global::GlobalTable;
pub(crate) use self::global::{Published, Snapshot};
pub use self::regroup::GroupedTable;
pub use self::source::TableStore;
pub(crate) use self::view::Viewer;
use self::view::{Derived, Rows};
use super::Stream;
use crate::codec::{Data, Key};
use crate::record::Record;
use crate::topology::{Shared, StoreHandle};

/// The latest value of each key. Its methods borrow it, since a table is often read more than once.
pub struct Table<K, V> {
    /// `None` is a delete. Equal keys are in one partition.
    pub(crate) changes: Stream<K, Option<V>>,
    rows: Rows<K, V>,
}

impl<K: Key, V: Data> Table<K, V> {
    /// Every change; `None` is a delete.
    pub fn to_stream(&self) -> Stream<K, Option<V>> {
        self.changes.clone()
    }

    /// Inserts and updates, without deletes.
    pub fn updates(&self) -> Stream<K, V> {
        self.to_stream().without_deletes()
    }

    /// The rows for which `keep` is true. A change to any other row becomes a delete.
    pub fn filter(&self, keep: impl Fn(&K, &V) -> bool + Shared) -> Self {
        self.derive("filter", move |key, value| keep(key, &value).then_some(value))
    }

    /// The rows for which `drop` is false.
    pub fn filter_not(&self, drop: impl Fn(&K, &V) -> bool + Shared) -> Self {
        self.derive("filter_not", move |key, value| (!drop(key, &value)).then_some(value))
    }

    /// Replaces each row's value. `f` may run again whenever a stream joins the row.
    pub fn map_values<V2: Data>(&self, f: impl Fn(V) -> V2 + Shared) -> Table<K, V2> {
        self.derive("map_values", move |_, value| Some(f(value)))
    }

    /// A table whose rows are in `store`.
    pub(crate) fn stored(changes: Stream<K, Option<V>>, store: StoreHandle<K, V>) -> Self {
        Self { changes, rows: Rows::Stored(Viewer::of(store)) }
    }

    /// A table that is only its changes.
    pub(crate) fn unstored(changes: Stream<K, Option<V>>) -> Self {
        Self { changes, rows: Rows::Unstored }
    }

    fn derive<V2: Data>(&self, operator: &'static str, row: impl Fn(&K, V) -> Option<V2> + Shared) -> Table<K, V2> {
        let row = Arc::new(row);
        let rows = match &self.rows {
            Rows::Stored(viewer) => Rows::Stored(Derived::viewer(viewer.clone(), row.clone())),
            Rows::Topic(_) | Rows::Unstored => Rows::Unstored,
        };
        let changes = self.to_stream().stateless(operator, move |record, next, out| {
            let Record { key, value, timestamp, headers } = record;
            next.push(Record { value: value.and_then(|value| row(&key, value)), key, timestamp, headers }, out)
        });
        Table { changes, rows }
    }
}

impl<K: 'static, V: 'static> Stream<K, Option<V>> {
    pub(crate) fn without_deletes(self) -> Stream<K, V> {
        self.stateless("updates", |Record { key, value, timestamp, headers }, next, out| {
            value.map_or(Ok(()), |value| next.push(Record { key, value, timestamp, headers }, out))
        })
    }
}

//! Tables: the latest value of each key.
//!
//! A table's edges carry only new values, and a table stores nothing by itself. An operator that must look rows up
//! or retract them keeps what it needs, under its own name.

mod global;
mod regroup;
mod replicate;
mod source;
mod view;

use std::sync::Arc;

pub use self::global::{GlobalStore, GlobalTable};
pub(crate) use self::global::{Published, Snapshot};
pub use self::regroup::GroupedTable;
pub use self::source::TableStore;
pub(crate) use self::view::Viewer;
use self::view::{Derived, Rows};
use super::{Component, Stream, Supplier};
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
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let stock = input([("pear", Some(2)), ("pear", None)]).table();
    /// assert_eq!(results(stock.to_stream()), [("pear", Some(2)), ("pear", None)]);
    /// ```
    pub fn to_stream(&self) -> Stream<K, Option<V>> {
        self.changes.clone()
    }

    /// Inserts and updates, without deletes.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let stock = input([("pear", Some(2)), ("pear", None)]).table();
    /// assert_eq!(results(stock.updates()), [("pear", 2)]);
    /// ```
    pub fn updates(&self) -> Stream<K, V> {
        self.to_stream().without_deletes()
    }

    /// The rows for which `keep` is true. A change to any other row becomes a delete.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let in_stock = table([("pear", 2), ("pear", 0)]).filter(|_, count| *count > 0);
    /// assert_eq!(results(in_stock.to_stream()), [("pear", Some(2)), ("pear", None)]);
    /// ```
    pub fn filter(&self, keep: impl Fn(&K, &V) -> bool + Shared) -> Self {
        self.derive("filter", move |key, value| keep(key, &value).then_some(value))
    }

    /// The rows for which `drop` is false.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let in_stock = table([("pear", 2), ("fig", 0)]).filter_not(|_, count| *count == 0);
    /// assert_eq!(rows(in_stock), [("pear", 2)]);
    /// ```
    pub fn filter_not(&self, drop: impl Fn(&K, &V) -> bool + Shared) -> Self {
        self.derive("filter_not", move |key, value| (!drop(key, &value)).then_some(value))
    }

    /// Replaces each row's value. `f` may run again whenever a stream joins the row.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// assert_eq!(rows(table([("pear", 2)]).map_values(|euros| euros * 100)), [("pear", 200)]);
    /// ```
    pub fn map_values<V2: Data>(&self, f: impl Fn(V) -> V2 + Shared) -> Table<K, V2> {
        self.derive("map_values", move |_, value| Some(f(value)))
    }

    /// Like [`map_values`](Self::map_values), and `f` sees the key too.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let labels = table([("pear", 2)]).map_values_with_key(|item, count| format!("{count} x {item}"));
    /// assert_eq!(rows(labels), [("pear", "2 x pear")]);
    /// ```
    pub fn map_values_with_key<V2: Data>(&self, f: impl Fn(&K, V) -> V2 + Shared) -> Table<K, V2> {
        self.derive("map_values_with_key", move |key, value| Some(f(key, value)))
    }

    /// Runs each change through a `#[processor]` or a `#[value_mapper]`, once. Its values are `Option`s, in which
    /// `None` is a delete, and what it forwards are the new table's changes.
    ///
    /// Unless a processor has `keeps_key`, those are repartitioned, through `<name>-results`.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// #[processor(input = (String, Option<i64>), output = (String, Option<i64>), keeps_key)]
    /// struct Change {
    ///     #[store]
    ///     last: KeyValueStore<String, i64>,
    /// }
    ///
    /// impl Processor for Change {
    ///     fn process(&mut self, record: Record<String, Option<i64>>, cx: &mut Context<Self>) -> Result<()> {
    ///         let before = self.last.get(&record.key)?.unwrap_or(0);
    ///         self.last.put(record.key.clone(), record.value.unwrap_or(0))?;
    ///         cx.forward(record.key, record.value.map(|price| price - before));
    ///         Ok(())
    ///     }
    /// }
    ///
    /// assert_eq!(rows(table([("pear", 2), ("pear", 5)]).apply("change", Change::supplier())), [("pear", 3)]);
    /// ```
    pub fn apply<C, V2: Data>(&self, name: &str, supplier: Supplier<C>) -> Table<K, V2>
    where
        C: Component<K, Option<V>, Output = Stream<K, Option<V2>>>,
    {
        Table::unstored(self.to_stream().apply(name, supplier).by_key(&format!("{name}-results")))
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
        let changes = self.to_stream().one_for_one(operator, move |record, next, out| {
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

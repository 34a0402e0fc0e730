//! Looking each record's key up in a table.

use std::sync::Arc;

use super::Matches;
use crate::codec::{Data, Key};
use crate::dsl::null_key::is_none_test;
use crate::dsl::placement::Rule;
use crate::dsl::{Stream, Table};
use crate::record::Record;
use crate::topology::{Shared, expectant_edge};

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Joins each record with the table's row for its key, and drops it if there is none.
    ///
    /// Changes to the table emit nothing. The two inputs take turns by timestamp, and the table wins a tie.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let prices = table([("pear", 2)]);
    /// let costs = stream([("pear", 3), ("fig", 1)]).join("costs", &prices, |count, price| count * price);
    /// assert_eq!(results(costs), [("pear", 6)]);
    /// ```
    pub fn join<T: Data, R: 'static>(
        self,
        name: &str,
        table: &Table<K, T>,
        join: impl Fn(V, &T) -> R + Shared,
    ) -> Stream<K, R>
    where
        K: Key,
        V: Data,
    {
        self.look_up("join", name, table, move |value, row| row.map(|row| join(value, row)))
    }

    /// Like [`join`](Self::join), but a record without a row is joined with `None`.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let prices = table([("pear", 2)]);
    /// let costs = stream([("pear", 3), ("fig", 1)]).left_join("costs", &prices, |n, price| price.map(|it| n * it));
    /// assert_eq!(results(costs), [("pear", Some(6)), ("fig", None)]);
    /// ```
    pub fn left_join<T: Data, R: 'static>(
        self,
        name: &str,
        table: &Table<K, T>,
        join: impl Fn(V, Option<&T>) -> R + Shared,
    ) -> Stream<K, R>
    where
        K: Key,
        V: Data,
    {
        self.look_up("left_join", name, table, move |value, row| Some(join(value, row)))
    }
}

impl<K: Key, V: Data> Stream<K, V> {
    fn look_up<T: Data, R: 'static>(
        self,
        operator: &'static str,
        name: &str,
        table: &Table<K, T>,
        join: impl Fn(V, Option<&T>) -> Option<R> + Shared,
    ) -> Stream<K, R> {
        let table_name = format!("{name}-table");
        let (stream, moved) = self.meet(name, table.to_stream(), &table_name);
        let table = moved.as_ref().unwrap_or(table);
        let viewer = table.viewer(&table_name);

        let results = stream.child_with(table.changes.node, operator);
        let (node, outlet, join) = (results.node, results.outlet.clone(), Arc::new(join));
        results.declare(name, |declare| {
            declare.graph.node(node).stores.push(viewer.store);
            declare.graph.shape.tables.push(table.changes.node);
            if table.changes.node != stream.node {
                declare.graph.shape.timing.lookups.insert((table.changes.node, node));
            }
        });
        let name = name.to_owned();
        stream.outlet.attach(move |task| {
            let (rows, matches) = ((viewer.open)(task)?, Matches::open(task, &name));
            let (next, join) = (outlet.build(task)?, join.clone());
            let is_none = is_none_test::<K>();
            Ok(expectant_edge(
                (rows, next),
                move |(rows, next), Record { key, value, timestamp, headers }, out| {
                    let (mut value, mut result) = (Some(value), None);
                    rows.read(&key, timestamp, &mut |row| {
                        let row = row.filter(|_| !is_none(&key));
                        matches.count(row.is_some());
                        result = value.take().and_then(|value| join(value, row));
                    })?;
                    result.map_or(Ok(()), |value| next.push(Record { key, value, timestamp, headers }, out))
                },
                |(rows, _), coming| rows.expect(coming),
            ))
        });
        results
    }

    /// Brings the stream to its table. The table moves only if it must, since a record can overtake a row that is
    /// on its way through a repartition.
    fn meet<T: Data>(self, name: &str, table: Stream<K, Option<T>>, table_name: &str) -> (Self, Option<Table<K, T>>) {
        if table.placement.rule() == Rule::Standard {
            (self.following(table.node, name), None)
        } else if self.placement.agrees_with(table.placement) {
            let (stream, table) = self.paired_with(name, table, table_name);
            (stream, Some(Table::unstored(table)))
        } else {
            let table = table.repartition(table_name);
            (self.following(table.node, name), Some(Table::unstored(table)))
        }
    }
}

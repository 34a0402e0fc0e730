//! Looking a key of each record's choosing up in a global table.

use std::sync::Arc;

use super::Matches;
use crate::codec::{Data, Key};
use crate::dsl::null_key::is_none_test;
use crate::dsl::table::Snapshot;
use crate::dsl::{GlobalTable, Stream};
use crate::record::Record;
use crate::time::Clock;
use crate::topology::{Shared, TopicRole, edge};

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Joins each record with the row that `key` names, and drops it if there is none. The record keeps its key.
    ///
    /// `key` returns the table's key or, if a record may name no row, an `Option` of it.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let prices = input([("pear", Some(2))]).global_table();
    /// let orders = stream([("ann", "pear"), ("bo", "fig")]);
    /// let costs = orders.join_global(&prices, |_, item| item.clone(), |_, price| *price);
    /// assert_eq!(results(costs), [("ann", 2)]);
    /// ```
    pub fn join_global<G: Key + Sync, F: Into<Option<G>>, T: Data + Sync, R: 'static>(
        self,
        table: &GlobalTable<G, T>,
        key: impl Fn(&K, &V) -> F + Shared,
        join: impl Fn(V, &T) -> R + Shared,
    ) -> Stream<K, R> {
        self.look_up_global("join_global", table, key, move |value, row| row.map(|row| join(value, row)))
    }

    /// Like [`join_global`](Self::join_global), but a record without a row is joined with `None`.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let prices = input([("pear", Some(2))]).global_table();
    /// let orders = stream([("ann", "pear"), ("bo", "fig")]);
    /// let costs = orders.left_join_global(&prices, |_, item| item.clone(), |_, price| price.copied());
    /// assert_eq!(results(costs), [("ann", Some(2)), ("bo", None)]);
    /// ```
    pub fn left_join_global<G: Key + Sync, F: Into<Option<G>>, T: Data + Sync, R: 'static>(
        self,
        table: &GlobalTable<G, T>,
        key: impl Fn(&K, &V) -> F + Shared,
        join: impl Fn(V, Option<&T>) -> R + Shared,
    ) -> Stream<K, R> {
        self.look_up_global("left_join_global", table, key, move |value, row| Some(join(value, row)))
    }

    fn look_up_global<G: Key + Sync, F: Into<Option<G>>, T: Data + Sync, R: 'static>(
        self,
        operator: &'static str,
        table: &GlobalTable<G, T>,
        choose: impl Fn(&K, &V) -> F + Shared,
        join: impl Fn(V, Option<&T>) -> Option<R> + Shared,
    ) -> Stream<K, R> {
        let results = self.child(operator);
        let (topic, node, outlet) = (table.topic, results.node, results.outlet.clone());
        let field = {
            let mut graph = self.graph.edit();
            table.connect(&mut graph, node);
            let TopicRole::Input { field } = graph.shape.topic(topic).role else {
                unreachable!("a global table comes from a declared input")
            };
            field
        };
        let functions = Arc::new((choose, join));
        self.outlet.attach(move |task| {
            let (rows, matches) = (task.drive(node, Snapshot::<G, T>::open(task, topic)), Matches::open(task, field));
            task.let_watermark_through(node);
            let (mut next, functions, scope) = (outlet.build(task)?, functions.clone(), task.scope.clone());
            let is_none = is_none_test::<G>();
            Ok(edge(move |Record { key, value, timestamp, headers }, out| {
                let ((choose, join), mut rows) = (&*functions, rows.borrow_mut());
                let chosen: Option<G> = choose(&key, &value).into();
                let row = chosen
                    .filter(|chosen| !is_none(chosen))
                    .and_then(|chosen| rows.get(&chosen, scope.now(Clock::Wall)));
                matches.count(row.is_some());
                join(value, row).map_or(Ok(()), |value| next.push(Record { key, value, timestamp, headers }, out))
            }))
        });
        results
    }
}

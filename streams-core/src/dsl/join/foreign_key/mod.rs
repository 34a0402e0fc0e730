//! Joining each row of a table with the row of another that it refers to.
//!
//! Rows never leave their task. A task subscribes once to each foreign key that its rows hold, and keeps a copy of
//! that key's row, its partner. So a changed row is joined in its own task, by the next commit, and a changed partner
//! costs one message for each task, however many rows depend on it. The answers for one key come from one task, in
//! order, so none is ever older than the one before, and a result is always made from the row as it is now.

mod dependants;
mod hold;
mod latest;
mod referenced;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::dependants::{Dependants, Plan};
use crate::codec::{Data, Key};
use crate::dsl::Table;
use crate::dsl::repartition::Internal;
use crate::time::Timestamp;
use crate::topology::{Assembly, Junction, Shared, edge};

/// From a task with rows, by its partition, to the task of a foreign key.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Subscription {
    Start(i32),
    End(i32),
}

/// A foreign key's row, and that row's timestamp.
type Answer<T> = (Option<T>, Timestamp);

impl<K: Key, V: Data> Table<K, V> {
    /// Joins each row with the row of `other` that `key` names, whichever arrives first. The result keeps this
    /// table's key, and a change on either side updates it.
    ///
    /// `key` returns the other table's key or, for a nullable column, an `Option` of it.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (orders, prices) = (table([("order-1", "pear"), ("order-2", "fig")]), table([("pear", 2), ("pear", 3)]));
    /// assert_eq!(rows(orders.join_on("costs", &prices, |item| item.clone(), |_, price| *price)), [("order-1", 3)]);
    /// ```
    pub fn join_on<F: Key, O: Into<Option<F>>, T: Data, R: Data>(
        &self,
        name: &str,
        other: &Table<F, T>,
        key: impl Fn(&V) -> O + Shared,
        join: impl Fn(&V, &T) -> R + Shared,
    ) -> Table<K, R> {
        self.refer(name, other, false, move |row| key(row).into(), move |row, partner| Some(join(row, partner?)))
    }

    /// Like [`join_on`](Self::join_on), but a row without a partner is joined with `None`.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (orders, prices) = (table([("order-1", "pear"), ("order-2", "fig")]), table([("pear", 2)]));
    /// let costs = orders.left_join_on("costs", &prices, |item| item.clone(), |_, price| price.copied());
    /// assert_eq!(rows(costs), [("order-1", Some(2)), ("order-2", None)]);
    /// ```
    pub fn left_join_on<F: Key, O: Into<Option<F>>, T: Data, R: Data>(
        &self,
        name: &str,
        other: &Table<F, T>,
        key: impl Fn(&V) -> O + Shared,
        join: impl Fn(&V, Option<&T>) -> R + Shared,
    ) -> Table<K, R> {
        self.refer(name, other, true, move |row| key(row).into(), move |row, partner| Some(join(row, partner)))
    }

    fn refer<F: Key, T: Data, R: Data>(
        &self,
        name: &str,
        other: &Table<F, T>,
        is_left: bool,
        foreign_key: impl Fn(&V) -> Option<F> + Shared,
        join: impl Fn(&V, Option<&T>) -> Option<R> + Shared,
    ) -> Table<K, R> {
        let rows = self.to_stream();
        let subscriptions = Internal::new(&rows.graph, &format!("{name}-subscriptions"));
        let answers = Internal::new(&rows.graph, &format!("{name}-answers"));
        referenced::serve(name, other.to_stream(), subscriptions, answers);

        let answered = answers.read(&rows.graph);
        let changes = rows.child_with(answered.node, if is_left { "left_join_on" } else { "join_on" });
        let (node, outlet) = (changes.node, changes.outlet.clone());
        let is_none = crate::dsl::null_key::is_none_test::<F>();
        let plan = changes.declare(name, |declare| {
            declare.graph.node(node).writes.push(subscriptions.topic);
            declare.graph.shape.timing.lookups.insert((answered.node, node));
            Arc::new(Plan {
                name: name.to_owned(),
                references: declare.join_store("references"),
                rows: declare.join_store("left"),
                partners: declare.join_store("partners"),
                unfinished: declare.join_store("unfinished"),
                subscriptions,
                is_left,
                foreign_key: Box::new(move |row: &V| foreign_key(row).filter(|key| !is_none(key))),
                join: Box::new(join),
            })
        });
        let junction = Junction::of(node);
        let open = move |task: &mut Assembly| {
            task.junction(junction, |task| {
                let next = outlet.build(task)?;
                let dependants = Dependants::open(plan.clone(), task, node, next);
                Ok(task.drive(node, dependants))
            })
        };
        let open_too = open.clone();
        rows.outlet.attach(move |task| {
            let dependants = open(task)?;
            Ok(edge(move |record, out| dependants.borrow_mut().change(record, out)))
        });
        answered.outlet.attach(move |task| {
            let dependants = open_too(task)?;
            Ok(edge(move |record, out| dependants.borrow_mut().hear(record, out)))
        });
        Table::unstored(changes)
    }
}

//! Joining two tables on their key. The join keeps each side's rows as it last saw them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::Matches;
use crate::codec::{Data, Key};
use crate::dsl::null_key::is_none_test;
use crate::dsl::{Stream, Table};
use crate::record::Record;
use crate::topology::{Edge, Junction, NodeId, Outlet, Shared, StoreHandle, edge};

impl<K: Key, V: Data> Table<K, V> {
    /// A row for each key that both tables have. A change on either side updates it.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (stock, prices) = (table([("pear", 3), ("fig", 1)]), table([("pear", 2), ("plum", 4)]));
    /// assert_eq!(rows(stock.join("worth", &prices, |count, price| count * price)), [("pear", 6)]);
    /// ```
    pub fn join<T: Data, R: Data>(
        &self,
        name: &str,
        other: &Table<K, T>,
        join: impl Fn(&V, &T) -> R + Shared,
    ) -> Table<K, R> {
        self.combine("join", name, other, [false, false], move |left, right| Some(join(left?, right?)))
    }

    /// A row for each key of this table.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (stock, prices) = (table([("pear", 3), ("fig", 1)]), table([("pear", 2), ("plum", 4)]));
    /// let worth = stock.left_join("worth", &prices, |count, price| price.map(|price| count * price));
    /// assert_eq!(rows(worth), [("fig", None), ("pear", Some(6))]);
    /// ```
    pub fn left_join<T: Data, R: Data>(
        &self,
        name: &str,
        other: &Table<K, T>,
        join: impl Fn(&V, Option<&T>) -> R + Shared,
    ) -> Table<K, R> {
        self.combine("left_join", name, other, [true, false], move |left, right| Some(join(left?, right)))
    }

    /// A row for each key of either table. `join` never gets two `None`s.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (shop, depot) = (table([("pear", 3), ("fig", 1)]), table([("pear", 2), ("plum", 4)]));
    /// let stock = shop.outer_join("stock", &depot, |here, there| here.unwrap_or(&0) + there.unwrap_or(&0));
    /// assert_eq!(rows(stock), [("fig", 1), ("pear", 5), ("plum", 4)]);
    /// ```
    pub fn outer_join<T: Data, R: Data>(
        &self,
        name: &str,
        other: &Table<K, T>,
        join: impl Fn(Option<&V>, Option<&T>) -> R + Shared,
    ) -> Table<K, R> {
        self.combine("outer_join", name, other, [true, true], move |left, right| {
            (left.is_some() || right.is_some()).then(|| join(left, right))
        })
    }

    /// `stands_alone` says, for each side, whether its rows have a result without the other's.
    fn combine<T: Data, R: Data>(
        &self,
        operator: &'static str,
        name: &str,
        other: &Table<K, T>,
        stands_alone: [bool; 2],
        join: impl Fn(Option<&V>, Option<&T>) -> Option<R> + Shared,
    ) -> Table<K, R> {
        let (left, right) = self.to_stream().aligned_with(other.to_stream(), name);
        let changes = left.child_with(right.node, operator);
        let (lefts, rights) =
            changes.declare(name, |declare| (declare.join_store("left"), declare.join_store("right")));
        let results = Results { node: changes.node, outlet: changes.outlet.clone(), name: name.to_owned() };
        let join = Arc::new(join);
        let (straight, swapped) = (join.clone(), move |right: Option<&T>, left: Option<&V>| join(left, right));
        results.clone().feed(left, (lefts, rights), stands_alone[0], straight);
        results.feed(right, (rights, lefts), stands_alone[1], Arc::new(swapped));
        Table::unstored(changes)
    }
}

/// The way out that both sides share.
#[derive(Clone)]
struct Results<K, R> {
    node: NodeId,
    outlet: Outlet<K, Option<R>>,
    name: String,
}

impl<K: Key, R: Data> Results<K, R> {
    fn feed<A: Data, B: Data>(
        self,
        changes: Stream<K, Option<A>>,
        (own, other): (StoreHandle<K, A>, StoreHandle<K, B>),
        stands_alone: bool,
        join: Arc<impl Fn(Option<&A>, Option<&B>) -> Option<R> + Shared>,
    ) {
        let junction = Junction::<Edge<K, Option<R>>>::of(self.node);
        changes.outlet.attach(move |task| {
            let next = task.junction(junction, |task| Ok(Rc::new(RefCell::new(self.outlet.build(task)?))))?;
            let matches = Matches::open(task, &self.name);
            let (mut own, other, join) = (task.store(own), task.store(other), join.clone());
            let is_none = is_none_test::<K>();
            Ok(edge(move |Record { key, value, timestamp, headers }: Record<K, Option<A>>, out| {
                if is_none(&key) {
                    matches.count(false);
                    return Ok(());
                }
                let alone_is_news = stands_alone && (value.is_some() || own.contains(&key)?);
                let change = other.read_stamped(&key, |partner| {
                    if value.is_some() {
                        matches.count(partner.is_some());
                    }
                    match partner {
                        Some((partner, since)) => Some((join(value.as_ref(), Some(partner)), timestamp.max(since))),
                        None => alone_is_news.then(|| (join(value.as_ref(), None), timestamp)),
                    }
                })?;
                own.set(&key, value, timestamp)?;
                let Some((value, timestamp)) = change else { return Ok(()) };
                next.borrow_mut().push(Record { key, value, timestamp, headers }, out)
            }))
        });
    }
}

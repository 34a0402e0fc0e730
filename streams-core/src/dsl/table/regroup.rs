//! Aggregating a table by another key. A changed row leaves its old group before it joins its new one.

use serde::{Deserialize, Serialize};

use super::Table;
use crate::codec::{Data, Key};
use crate::dsl::aggregate::{Summable, replace_amount};
use crate::dsl::wiring::StoreOptions;
use crate::dsl::{Grouped, Materialized, Stream};
use crate::record::Record;
use crate::topology::{Shared, edge};

/// A table keyed by `K`, whose rows are about to be aggregated by `G`.
///
/// A group that loses its last row keeps its result, such as a count of zero: filter the results to delete it.
#[must_use = "a grouped table does nothing until it is aggregated"]
pub struct GroupedTable<K, G, V> {
    rows: Stream<K, Option<(G, V)>>,
    every_update: bool,
}

/// What one change of a row does to one group.
#[derive(Clone, Serialize, Deserialize)]
struct Delta<V> {
    removed: Option<V>,
    added: Option<V>,
}

impl<K: Key, V: Data> Table<K, V> {
    /// Groups the rows by a new key. The aggregate repartitions them.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let homes = table([("ann", "Oslo"), ("bo", "Oslo"), ("ann", "Rome")]);
    /// assert_eq!(rows(homes.group_by(|_, city| city.clone()).count("people")), [("Oslo", 1), ("Rome", 1)]);
    /// ```
    pub fn group_by<G: Key>(&self, group: impl Fn(&K, &V) -> G + Shared) -> GroupedTable<K, G, V> {
        let rows = self.to_stream().stateless("group_by", move |record, next, out| {
            let Record { key, value, timestamp, headers } = record;
            let value = value.map(|value| (group(&key, &value), value));
            next.push(Record { key, value, timestamp, headers }, out)
        });
        GroupedTable { rows, every_update: false }
    }
}

impl<K: Key, G: Key, V: Data> GroupedTable<K, G, V> {
    /// Asks for one result for each change, instead of at most one for each group in each commit.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let people = table([("ann", "Oslo"), ("bo", "Oslo")]).group_by(|_, city| city.clone()).every_update();
    /// assert_eq!(results(people.count("people").updates()), [("Oslo", 1), ("Oslo", 2)]);
    /// ```
    pub fn every_update(self) -> Self {
        Self { every_update: true, ..self }
    }

    /// The number of rows in each group.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let homes = table([("ann", "Oslo"), ("ann", "Rome")]);
    /// assert_eq!(rows(homes.group_by(|_, city| city.clone()).count("people")), [("Oslo", 0), ("Rome", 1)]);
    /// ```
    pub fn count(self, store: impl Materialized<G, i64>) -> Table<G, i64> {
        let store = store.choice();
        let change = |delta: &Delta<()>| i64::from(delta.added.is_some()) - i64::from(delta.removed.is_some());
        self.keeping(drop).deltas(&store.name).sum(store, change)
    }

    /// The total of `amount` over each group's rows. A total that overflows `N` is an error.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let balances = table([("ann", 10), ("bo", 5), ("ann", 1)]);
    /// assert_eq!(rows(balances.group_by(|_, _| "all".to_owned()).sum("total", |balance| *balance)), [("all", 6)]);
    /// ```
    pub fn sum<N: Summable + Default>(
        self,
        store: impl Materialized<G, N>,
        amount: impl Fn(&V) -> N + Shared,
    ) -> Table<G, N> {
        let store = store.choice();
        let name = store.name.clone();
        self.keeping(move |value| amount(&value)).deltas(&name).fold(
            store,
            move |total: &mut Option<N>, delta: Delta<N>| {
                replace_amount(&name, total.get_or_insert_default(), delta.removed, delta.added)
            },
        )
    }

    /// Starts each group with `init`. For a changed row, `remove` gets its old value, and then `add` its new one.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sizes = table([("ann", 38), ("bo", 44), ("ann", 39)]).group_by(|_, _| "all".to_owned());
    /// let worn = sizes.aggregate("worn", Vec::new, |all, new| all.push(new), |all, old| all.retain(|it| *it != old));
    /// assert_eq!(rows(worn), [("all", [44, 39])]);
    /// ```
    pub fn aggregate<A: Data>(
        self,
        store: impl Materialized<G, A>,
        init: impl Fn() -> A + Shared,
        add: impl Fn(&mut A, V) + Shared,
        remove: impl Fn(&mut A, V) + Shared,
    ) -> Table<G, A> {
        let store = store.choice();
        self.deltas(&store.name).aggregate(store, init, move |result, Delta { removed, added }| {
            removed.into_iter().for_each(|value| remove(result, value));
            added.into_iter().for_each(|value| add(result, value));
        })
    }

    /// Narrows each row to what the aggregate needs, since that is stored.
    fn keeping<W: Data>(self, part: impl Fn(V) -> W + Shared) -> GroupedTable<K, G, W> {
        let rows = self.rows.map_values(move |row| row.map(|(group, value)| (group, part(value))));
        GroupedTable { rows, every_update: self.every_update }
    }

    /// Remembers what each row last gave, and to which group, since a table's edges do not say.
    fn deltas(self, aggregate: &str) -> Grouped<G, Delta<V>> {
        let (deltas, name) = (self.rows.child("regroup"), format!("{aggregate}-rows"));
        let store = deltas.declare(&name, |declare| declare.key_value(&name, StoreOptions::default(), None));
        let outlet = deltas.outlet.clone();
        self.rows.outlet.attach(move |task| {
            let (mut given, mut next) = (task.store::<K, (G, V)>(store), outlet.build(task)?);
            Ok(edge(move |Record { key, value: new, timestamp, headers }: Record<K, Option<(G, V)>>, out| {
                let old = given.alter(&key, |row| std::mem::replace(row, new.clone()))?;
                let mut send = |key, removed, added| {
                    next.push(Record { key, value: Delta { removed, added }, timestamp, headers: headers.clone() }, out)
                };
                match (old, new) {
                    (Some((from, old)), Some((to, new))) if from == to => send(to, Some(old), Some(new)),
                    (old, new) => {
                        old.map_or(Ok(()), |(from, old)| send(from, Some(old), None))?;
                        new.map_or(Ok(()), |(to, new)| send(to, None, Some(new)))
                    }
                }
            }))
        });
        let grouped = deltas.rekeyed().group_by_key();
        if self.every_update { grouped.every_update() } else { grouped }
    }
}

//! Grouping a stream by key, and folding each group into one value.

mod cogroup;
mod combine;
mod fold;
mod sum;

use std::sync::Arc;

pub use self::cogroup::Either;
use self::combine::Pooling;
pub(crate) use self::fold::{Fold, merging, reducing, starting_with};
pub use self::sum::Summable;
pub(crate) use self::sum::{adding, replace_amount, summing};
use super::materialized::StoreChoice;
use super::null_key::null_key;
use super::{Materialized, Placement, Stream, Table};
use crate::codec::{Data, Key};
use crate::topology::Shared;

/// A stream whose records are about to be aggregated by key.
///
/// An aggregate emits at most one result for each key in each commit, with the latest of its records' timestamps
/// and the last record's headers.
#[must_use = "a grouped stream does nothing until it is aggregated"]
pub struct Grouped<K, V> {
    pub(crate) stream: Stream<K, V>,
    pub(crate) every_update: bool,
}

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Groups the records by their key. The aggregate repartitions them if the key may have changed.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let visits = stream([("ann", "/"), ("bo", "/"), ("ann", "/cart")]);
    /// assert_eq!(rows(visits.group_by_key().count("visits")), [("ann", 2), ("bo", 1)]);
    /// ```
    pub fn group_by_key(self) -> Grouped<K, V>
    where
        K: Key,
    {
        let every_update = self.graph.edit().settings.every_update;
        // Producers spread null keys over all partitions, and each would have its own result for `None`.
        let is_spread = null_key::<K>().is_some() && self.placement != Placement::Repartitioned;
        Grouped { stream: if is_spread { self.rekeyed() } else { self }, every_update }
    }

    /// Groups the records by a new key. The aggregate repartitions them.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let visits = stream([("ann", "/"), ("bo", "/"), ("ann", "/cart")]);
    /// assert_eq!(rows(visits.group_by(|_, page| page.clone()).count("views")), [("/", 2), ("/cart", 1)]);
    /// ```
    pub fn group_by<K2: Key>(self, key: impl Fn(&K, &V) -> K2 + Shared) -> Grouped<K2, V> {
        self.select_key(key).group_by_key()
    }
}

impl<K: Key, V: 'static> Grouped<K, V> {
    /// Asks for one result for each record: nothing is merged, in the store's cache or before the repartition.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let twice = stream([("a", 0)]).flat_map_values(|value| [value, value]);
    /// assert_eq!(results(twice.group_by_key().every_update().count("counts").updates()), [("a", 1), ("a", 2)]);
    /// ```
    pub fn every_update(self) -> Self {
        Self { every_update: true, ..self }
    }

    /// The number of records with each key.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let counts = stream([("a", 7), ("b", 7), ("a", 7)]).group_by_key().count("counts");
    /// assert_eq!(results(counts.updates()), [("a", 1), ("b", 1), ("a", 2)]);
    /// ```
    pub fn count(self, store: impl Materialized<K, i64>) -> Table<K, i64> {
        self.sum(store, |_| 1)
    }

    /// The total of `amount` over each key's records. A total that overflows `N` is an error.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let totals = stream([("a", 5), ("b", 1), ("a", 2)]).group_by_key().sum("totals", |amount| *amount);
    /// assert_eq!(rows(totals), [("a", 7), ("b", 1)]);
    /// ```
    pub fn sum<N: Summable>(self, store: impl Materialized<K, N>, amount: impl Fn(&V) -> N + Shared) -> Table<K, N> {
        let store = store.choice();
        let (add, merge, queued) = (summing(&store.name, amount), adding(&store.name), adding(&store.name));
        self.fold_combining(store, add, merge, Pooling::Queued(Arc::new(queued)))
    }

    /// Each key's first value, then `reduce` of the result so far and each later value.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let highest = stream([("a", 5), ("a", 9), ("a", 2)]).group_by_key().reduce("highest", i64::max);
    /// assert_eq!(rows(highest), [("a", 9)]);
    /// ```
    pub fn reduce(self, store: impl Materialized<K, V>, reduce: impl Fn(V, V) -> V + Shared) -> Table<K, V>
    where
        V: Data,
    {
        self.fold(store.choice(), reducing(reduce))
    }

    /// Starts each key with `init`, and has `add` change that in place for each record.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let bids = stream([("a", 5), ("a", 9)]).group_by_key().aggregate("bids", Vec::new, |all, bid| all.push(bid));
    /// assert_eq!(rows(bids), [("a", [5, 9])]);
    /// ```
    pub fn aggregate<A: Data>(
        self,
        store: impl Materialized<K, A>,
        init: impl Fn() -> A + Shared,
        add: impl Fn(&mut A, V) + Shared,
    ) -> Table<K, A>
    where
        V: Data,
    {
        self.fold(store.choice(), starting_with(init, add))
    }

    /// Like [`aggregate`](Self::aggregate), but only partial results cross the repartition topic, not every record.
    ///
    /// `combine` merges two partial results. It must be associative and commutative, and combining with what `init`
    /// returns must change nothing.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let longest = stream([("a", "fig"), ("b", "pear")]).group_by(|_, _| "all".to_owned()).aggregate_combining(
    ///     "longest",
    ///     || 0,
    ///     |longest, word| *longest = word.len().max(*longest),
    ///     |longest, other| *longest = other.max(*longest),
    /// );
    /// assert_eq!(rows(longest), [("all", 4)]);
    /// ```
    pub fn aggregate_combining<A: Data>(
        self,
        store: impl Materialized<K, A>,
        init: impl Fn() -> A + Shared,
        add: impl Fn(&mut A, V) + Shared,
        combine: impl Fn(&mut A, A) + Shared,
    ) -> Table<K, A> {
        self.fold_combining(store.choice(), starting_with(init, add), merging(combine), Pooling::Worker)
    }

    pub(super) fn fold<A: Data>(self, store: StoreChoice<K, A>, add: impl Fold<V, A>) -> Table<K, A>
    where
        V: Data,
    {
        self.stream.by_key(&store.name).fold_into(store, self.every_update, Arc::new(add))
    }

    fn fold_combining<A: Data>(
        self,
        store: StoreChoice<K, A>,
        add: impl Fold<V, A>,
        combine: impl Fold<A, A>,
        pooling: Pooling<A>,
    ) -> Table<K, A> {
        let Self { stream, every_update } = self;
        if stream.placement.is_by_key() {
            return stream.fold_into(store, every_update, Arc::new(add));
        }
        // The repartition after a merge may be bypassed, and each key must then stay in its task.
        let pooling = if stream.placement == Placement::Scattered { pooling } else { Pooling::Task };
        // The topic holds partial results either way, so `every_update` can change between deployments.
        Grouped { stream: stream.combine_pooled(every_update, Arc::new(add), pooling), every_update }
            .fold(store, combine)
    }
}

//! The aggregates of a stream that is grouped by key and window.

use std::marker::PhantomData;
use std::sync::Arc;

use super::fixed::Fixed;
use super::folds::{Folds, Sharing};
use super::plan::{Kind, Plan};
use super::session::Merger;
use super::sliding::Sliding;
use super::{Sessions, WindowedTable, Windowing, Windows, wire};
use crate::codec::{Data, Key};
use crate::dsl::aggregate::{Fold, Summable, adding, merging, reducing, starting_with, summing};
use crate::dsl::materialized::StoreChoice;
use crate::dsl::timed::check_time;
use crate::dsl::wiring::{Recipe, StateStore, StoreOf};
use crate::dsl::{Grouped, Stream};
use crate::record::Record;
use crate::store::{Session, SessionStore, WindowStore};
use crate::time::{Clock, Timestamp, millis};
use crate::topology::{Shared, edge};

/// A stream whose records are about to be aggregated by key and window.
///
/// A result has the latest of its records' timestamps. The aggregate's name prefixes its counters: `late` records,
/// `updates` sent, and windows `closed` and `expired`.
#[must_use = "a grouped stream does nothing until it is aggregated"]
pub struct WindowedGroup<K, V, W = Windows> {
    grouped: Grouped<K, V>,
    plan: Plan,
    windows: PhantomData<W>,
}

/// The store of a windowed aggregate: a name, or the `store()` of a `#[state_store]` that processors and tests can read.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a name nor a store for `{W}` of `{K}` to `{A}`",
    label = "give a name, or the `store()` of a `WindowStore`, or for sessions a `SessionStore`, with these types"
)]
pub trait MaterializedWindows<K, A, W: Windowing> {
    #[doc(hidden)]
    fn choice(self) -> StoreChoice<(K, W::Id), A>;
}

impl<K: Key, A: Data, W: Windowing> MaterializedWindows<K, A, W> for &str {
    fn choice(self) -> StoreChoice<(K, W::Id), A> {
        StoreChoice::named(self)
    }
}

impl<K: Key, A: Data, S: StateStore<Inner = WindowStore<K, A>>> MaterializedWindows<K, A, Windows> for StoreOf<S> {
    fn choice(self) -> StoreChoice<(K, Timestamp), A> {
        StoreChoice::of::<S>()
    }
}

impl<K: Key, A: Data, S: StateStore<Inner = SessionStore<K, A>>> MaterializedWindows<K, A, Sessions> for StoreOf<S> {
    fn choice(self) -> StoreChoice<(K, Session), A> {
        StoreChoice::of::<S>()
    }
}

impl<K: Key, V: 'static> Grouped<K, V> {
    /// Groups by window too.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = timed([(1, "a", 0), (2, "b", 0), (61, "a", 0)]).group_by_key();
    /// let counts = clicks.windowed_by(Windows::tumbling(secs(60)).grace(secs(0))).count("counts");
    /// assert_eq!(windows(counts.on_close()), [("a", 0..60, 1), ("b", 0..60, 1), ("a", 60..120, 1)]);
    /// ```
    pub fn windowed_by<W: Windowing>(self, windows: W) -> WindowedGroup<K, V, W> {
        WindowedGroup { grouped: self, plan: windows.plan(), windows: PhantomData }
    }
}

impl<K: Key, V: 'static> WindowedGroup<K, V, Windows> {
    /// The number of records in each key's windows.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let minutes = Windows::tumbling(secs(60)).grace(secs(0));
    /// assert_eq!(windows(sales.windowed_by(minutes).count("sales").on_close()), [("a", 0..60, 2), ("a", 60..120, 1)]);
    /// ```
    pub fn count(self, store: impl MaterializedWindows<K, i64, Windows>) -> WindowedTable<K, i64> {
        self.sum(store, |_| 1)
    }

    /// The total of `amount` over each key's windows. A total that overflows `N` is an error.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let minutes = Windows::tumbling(secs(60)).grace(secs(0));
    /// let totals = sales.windowed_by(minutes).sum("totals", |amount| *amount);
    /// assert_eq!(windows(totals.on_close()), [("a", 0..60, 7), ("a", 60..120, 4)]);
    /// ```
    pub fn sum<N: Summable>(
        self,
        store: impl MaterializedWindows<K, N, Windows>,
        amount: impl Fn(&V) -> N + Shared,
    ) -> WindowedTable<K, N> {
        let store = store.choice();
        let (add, merge) = (summing(&store.name, amount), adding(&store.name));
        self.combining(store, add, merge)
    }

    /// Each window's first value, then `reduce` of the result so far and each later value.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let minutes = Windows::tumbling(secs(60)).grace(secs(0));
    /// let highest = sales.windowed_by(minutes).reduce("highest", i64::max);
    /// assert_eq!(windows(highest.on_close()), [("a", 0..60, 5), ("a", 60..120, 4)]);
    /// ```
    pub fn reduce(
        self,
        store: impl MaterializedWindows<K, V, Windows>,
        reduce: impl Fn(V, V) -> V + Shared,
    ) -> WindowedTable<K, V>
    where
        V: Data,
    {
        self.by_key(store.choice(), reducing(reduce))
    }

    /// Starts each window with `init`, and has `add` change that in place for each record.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let minutes = Windows::tumbling(secs(60)).grace(secs(0));
    /// let lists = sales.windowed_by(minutes).aggregate("lists", Vec::new, |all, amount| all.push(amount));
    /// assert_eq!(windows(lists.on_close()), [("a", 0..60, vec![5, 2]), ("a", 60..120, vec![4])]);
    /// ```
    pub fn aggregate<A: Data>(
        self,
        store: impl MaterializedWindows<K, A, Windows>,
        init: impl Fn() -> A + Shared,
        add: impl Fn(&mut A, V) + Shared,
    ) -> WindowedTable<K, A>
    where
        V: Data,
    {
        self.by_key(store.choice(), starting_with(init, add))
    }

    /// Like [`aggregate`](Self::aggregate), but only partial results cross the repartition topic, and a record is
    /// added once however many hopping windows it lies in.
    ///
    /// `combine` merges two partial results. It must be associative and commutative, and combining with what `init`
    /// returns must change nothing.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let minutes = Windows::tumbling(secs(60)).grace(secs(0));
    /// let means = sales.windowed_by(minutes).aggregate_combining(
    ///     "means",
    ///     || (0, 0),
    ///     |(total, count), amount| (*total, *count) = (*total + amount, *count + 1),
    ///     |(total, count), other| (*total, *count) = (*total + other.0, *count + other.1),
    /// );
    /// assert_eq!(windows(means.on_close()), [("a", 0..60, (7, 2)), ("a", 60..120, (4, 1))]);
    /// ```
    pub fn aggregate_combining<A: Data>(
        self,
        store: impl MaterializedWindows<K, A, Windows>,
        init: impl Fn() -> A + Shared,
        add: impl Fn(&mut A, V) + Shared,
        combine: impl Fn(&mut A, A) + Shared,
    ) -> WindowedTable<K, A> {
        self.combining(store.choice(), starting_with(init, add), merging(combine))
    }

    fn by_key<A: Data>(mut self, store: StoreChoice<(K, Timestamp), A>, add: impl Fold<V, A>) -> WindowedTable<K, A>
    where
        V: Data,
    {
        self.grouped.stream = self.grouped.stream.by_key(&store.name);
        self.fold(store, Folds { add: Arc::new(add), sharing: Sharing::Copy(V::clone) })
    }

    fn combining<A: Data>(
        self,
        store: StoreChoice<(K, Timestamp), A>,
        add: impl Fold<V, A>,
        merge: impl Fold<A, A>,
    ) -> WindowedTable<K, A> {
        let merge = Arc::new(merge);
        if self.grouped.stream.placement.is_by_key() {
            return self.fold(store, Folds { add: Arc::new(add), sharing: Sharing::Merge(merge) });
        }
        self.partials(&store.name, add).fold(store, Folds { add: merge.clone(), sharing: Sharing::Merge(merge) })
    }

    fn fold<A: Data, F: Fold<V, A>>(
        self,
        store: StoreChoice<(K, Timestamp), A>,
        folds: Folds<V, A, F>,
    ) -> WindowedTable<K, A> {
        let (Self { grouped: Grouped { stream, every_update }, plan, .. }, shared) =
            (self, store.declared_by.is_some());
        if let Kind::Sliding { size } = plan.kind {
            let folds = Arc::new(folds);
            let sliding = Recipe::new(move |_| Ok(Sliding { folds: folds.clone(), size }));
            return wire::aggregate(stream, plan, store, every_update, |_, _| sliding);
        }
        wire::aggregate(stream, plan.clone(), store, every_update, |declare, durability| {
            Fixed::recipe(folds, &plan, (every_update, shared), declare, durability)
        })
    }
}

impl<K: Key, V: 'static> WindowedGroup<K, V, Sessions> {
    /// The number of records in each key's sessions.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let visits = Sessions::with_gap(secs(30)).grace(secs(0));
    /// assert_eq!(windows(sales.windowed_by(visits).count("sales").on_close()), [("a", 1..9, 2), ("a", 70..70, 1)]);
    /// ```
    pub fn count(self, store: impl MaterializedWindows<K, i64, Sessions>) -> WindowedTable<K, i64> {
        self.sum(store, |_| 1)
    }

    /// The total of `amount` over each key's sessions. A total that overflows `N` is an error.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let visits = Sessions::with_gap(secs(30)).grace(secs(0));
    /// let totals = sales.windowed_by(visits).sum("totals", |amount| *amount);
    /// assert_eq!(windows(totals.on_close()), [("a", 1..9, 7), ("a", 70..70, 4)]);
    /// ```
    pub fn sum<N: Summable>(
        self,
        store: impl MaterializedWindows<K, N, Sessions>,
        amount: impl Fn(&V) -> N + Shared,
    ) -> WindowedTable<K, N> {
        let store = store.choice();
        let (add, merge) = (summing(&store.name, amount), Arc::new(adding(&store.name)));
        if self.grouped.stream.placement.is_by_key() {
            return self.fold(store, Arc::new(add), merge);
        }
        self.partials(&store.name, add).fold(store, merge.clone(), merge)
    }

    /// Each session's first value, then `reduce` of the result so far and each later value, or later session.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let visits = Sessions::with_gap(secs(30)).grace(secs(0));
    /// let highest = sales.windowed_by(visits).reduce("highest", i64::max);
    /// assert_eq!(windows(highest.on_close()), [("a", 1..9, 5), ("a", 70..70, 4)]);
    /// ```
    pub fn reduce(
        mut self,
        store: impl MaterializedWindows<K, V, Sessions>,
        reduce: impl Fn(V, V) -> V + Shared,
    ) -> WindowedTable<K, V>
    where
        V: Data,
    {
        let (store, reduce) = (store.choice(), Arc::new(reducing(reduce)));
        self.grouped.stream = self.grouped.stream.by_key(&store.name);
        self.fold(store, reduce.clone(), reduce)
    }

    /// Starts each session with `init`, and has `add` change that in place for each record. When a record joins two
    /// sessions, `merge` first adds the later to the earlier.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let visits = Sessions::with_gap(secs(30)).grace(secs(0));
    /// let lists = sales.windowed_by(visits).aggregate("lists", Vec::new, Vec::push, |all, later| all.extend(later));
    /// assert_eq!(windows(lists.on_close()), [("a", 1..9, vec![5, 2]), ("a", 70..70, vec![4])]);
    /// ```
    pub fn aggregate<A: Data>(
        mut self,
        store: impl MaterializedWindows<K, A, Sessions>,
        init: impl Fn() -> A + Shared,
        add: impl Fn(&mut A, V) + Shared,
        merge: impl Fn(&mut A, A) + Shared,
    ) -> WindowedTable<K, A>
    where
        V: Data,
    {
        let store = store.choice();
        self.grouped.stream = self.grouped.stream.by_key(&store.name);
        self.fold(store, Arc::new(starting_with(init, add)), Arc::new(merging(merge)))
    }

    /// Equal keys must already be in one partition.
    fn fold<A: Data>(
        self,
        store: StoreChoice<(K, Session), A>,
        add: Arc<impl Fold<V, A>>,
        merge: Arc<dyn Fold<A, A>>,
    ) -> WindowedTable<K, A> {
        let gap = if let Kind::Session { gap } = self.plan.kind { gap } else { unreachable!("`Sessions` have a gap") };
        let merger = Recipe::new(move |_| Ok(Merger { add: add.clone(), merge: merge.clone(), gap, sessions: None }));
        wire::aggregate(self.grouped.stream, self.plan, store, self.grouped.every_update, |_, _| merger)
    }
}

impl<K: Key, V: 'static, W> WindowedGroup<K, V, W> {
    /// Folds each key's records by pane, and repartitions those results. Each is dated by its latest record.
    fn partials<A: Data>(self, name: &str, add: impl Fold<V, A>) -> WindowedGroup<K, A, W> {
        let Self { grouped: Grouped { stream, every_update }, plan, windows } = self;
        let paned: Stream<(K, Timestamp, Timestamp), V> = stream.child("pane");
        let (outlet, geometry) = (paned.outlet.clone(), plan.clone());
        stream.outlet.attach(move |task| {
            let (mut next, plan, scope) = (outlet.build(task)?, geometry.clone(), task.scope.clone());
            let (mut scratch, mut stragglers) = (Vec::new(), Timestamp::MIN);
            Ok(edge(move |record: Record<K, V>, out| {
                check_time(record.timestamp)?;
                let mut pane = plan.pane(record.timestamp, &mut scratch)?;
                // A record that may be late must stay alone.
                if pane.end <= plan.closed_through(scope.now(Clock::Stream) - millis(1)) {
                    stragglers = stragglers + millis(1);
                    pane.start = stragglers;
                }
                next.push(record.map(|key, value| ((key, pane.start, pane.end), value)), out)
            }))
        });
        let partials = paned.combine(every_update, Arc::new(add)).map(|(key, ..), partial| (key, partial));
        let stream = Stream { placement: stream.placement, ..partials }.by_key(name);
        WindowedGroup { grouped: Grouped { stream, every_update }, plan, windows }
    }
}

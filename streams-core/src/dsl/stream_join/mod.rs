//! Joining two streams within a span of time.
//!
//! A record waits for partners until the watermark has passed the last time at which one could be dated, and the
//! grace after that. Only then does an outer side that has found none go out alone.

mod archive;
mod head;
mod operator;

use std::sync::Arc;
use std::time::Duration;

use self::archive::{Archive, Side};
use self::operator::{Joiner, Lane, Operator};
use super::join::Matches;
use super::timed::Durability;
use super::{Either, NeedsGrace, Stream};
use crate::codec::{Data, Key, Typing};
use crate::error::Result;
use crate::store::Agenda;
use crate::topology::{Assembly, Junction, Outlet, Shared, expectant_edge};

/// How far apart two records may be dated and still join. Both limits are inclusive.
#[derive(Clone, Copy, Debug)]
pub struct JoinWindow {
    before: Duration,
    after: Duration,
    grace: Duration,
}

impl JoinWindow {
    /// Either record may be up to `difference` later than the other.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (left, right) = (timed([(10, "a", 0)]), timed([(4, "a", 4), (5, "a", 5), (15, "a", 15), (16, "a", 16)]));
    /// let near = left.join_within("near", right, JoinWindow::within(secs(5)).grace(secs(0)), |_, time| *time);
    /// assert_eq!(results(near), [("a", 5), ("a", 15)]);
    /// ```
    pub fn within(difference: Duration) -> NeedsGrace<Self> {
        Self::around(difference, difference)
    }

    /// The other stream's record may be dated from `before` this stream's record to `after` it.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (left, right) = (timed([(10, "a", 0)]), timed([(9, "a", 9), (12, "a", 12)]));
    /// let window = JoinWindow::around(secs(0), secs(5)).grace(secs(0));
    /// assert_eq!(results(left.join_within("after", right, window, |_, time| *time)), [("a", 12)]);
    /// ```
    pub fn around(before: Duration, after: Duration) -> NeedsGrace<Self> {
        NeedsGrace { windows: Self { before, after, grace: Duration::ZERO }, set: |window, grace| window.grace = grace }
    }
}

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Joins each record with every record of `other` that has its key and lies within `window`.
    ///
    /// A result has the later of the two timestamps. `name` prefixes the stores, and the counters `matches` and
    /// `misses`, of arriving records that did and did not find a partner, and `late`, of those that came too late
    /// to wait for one.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (orders, payments) = (timed([(0, "a", 30), (1, "b", 50)]), timed([(5, "a", 30), (99, "b", 50)]));
    /// let window = JoinWindow::within(secs(10)).grace(secs(0));
    /// assert_eq!(results(orders.join_within("owed", payments, window, |due, paid| due - paid)), [("a", 0)]);
    /// ```
    pub fn join_within<W: Data, R: 'static>(
        self,
        name: &str,
        other: Stream<K, W>,
        window: JoinWindow,
        join: impl Fn(&V, &W) -> R + Shared,
    ) -> Stream<K, R>
    where
        K: Key,
        V: Data,
    {
        self.within(name, other, window).inner(join)
    }

    /// Like [`join_within`](Self::join_within). A record of this stream that has found no partner by the end of its
    /// window and grace is joined with `None`.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (orders, payments) = (timed([(0, "a", 30), (1, "b", 50)]), timed([(5, "a", 30)]));
    /// let window = JoinWindow::within(secs(10)).grace(secs(0));
    /// let owed = orders.left_join_within("owed", payments, window, |due, paid| due - paid.unwrap_or(&0));
    /// assert_eq!(results(owed), [("a", 0), ("b", 50)]);
    /// ```
    pub fn left_join_within<W: Data, R: 'static>(
        self,
        name: &str,
        other: Stream<K, W>,
        window: JoinWindow,
        join: impl Fn(&V, Option<&W>) -> R + Shared,
    ) -> Stream<K, R>
    where
        K: Key,
        V: Data,
    {
        self.within(name, other, window).left(join)
    }

    /// Like [`left_join_within`](Self::left_join_within), for the records of both streams.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (orders, payments) = (timed([(0, "a", 30)]), timed([(5, "b", 50)]));
    /// let window = JoinWindow::within(secs(10)).grace(secs(0));
    /// let pairs = orders.outer_join_within("pairs", payments, window, |due, paid| (due.copied(), paid.copied()));
    /// assert_eq!(results(pairs), [("a", (Some(30), None)), ("b", (None, Some(50)))]);
    /// ```
    pub fn outer_join_within<W: Data, R: 'static>(
        self,
        name: &str,
        other: Stream<K, W>,
        window: JoinWindow,
        join: impl Fn(Option<&V>, Option<&W>) -> R + Shared,
    ) -> Stream<K, R>
    where
        K: Key,
        V: Data,
    {
        self.within(name, other, window).outer(join)
    }

    /// Begins any of these joins, in a form that also gives its late records.
    ///
    /// ```
    /// # use streams_core::prelude::*;
    /// fn paid(orders: Stream<String, i64>, payments: Stream<String, i64>) -> Stream<String, i64> {
    ///     let join = orders.within("paid", payments, JoinWindow::within(secs(60)).grace(secs(5)));
    ///     join.late().for_each(|order, late| warn!("{late:?} came too late for {order}"));
    ///     join.inner(|price, payment| price - payment)
    /// }
    /// ```
    pub fn within<W: Data>(self, name: &str, other: Stream<K, W>, window: JoinWindow) -> StreamJoin<K, V, W>
    where
        K: Key,
        V: Data,
    {
        let (left, right) = self.aligned_with(other, name);
        StreamJoin { name: name.to_owned(), window, late: left.child_with(right.node, "within"), left, right }
    }
}

/// Two streams that are about to be joined within a window.
#[must_use = "a join does nothing until `inner`, `left` or `outer` is called"]
pub struct StreamJoin<K, V, W> {
    name: String,
    window: JoinWindow,
    left: Stream<K, V>,
    right: Stream<K, W>,
    late: Stream<K, Either<V, W>>,
}

impl<K: Key, V: Data, W: Data> StreamJoin<K, V, W> {
    /// A copy of each record that came too late to wait for partners, and so may have missed some. It still joins
    /// those that are waiting.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let orders = input([("a", 60), ("b", 1)]).timed_by(|second| Timestamp(second * 1000)).stream();
    /// let join = orders.within("paid", stream([("c", 0)]), JoinWindow::within(secs(10)).grace(secs(0)));
    /// let late = join.late();
    /// join.inner(|_, _| 0).to(output::<i64>("paid"));
    /// assert_eq!(results(late), [("b", Either::Left(1)), ("c", Either::Right(0))]);
    /// ```
    pub fn late(&self) -> Stream<K, Either<V, W>> {
        self.late.clone()
    }

    /// As [`Stream::join_within`].
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (orders, payments) = (timed([(0, "a", 30), (1, "b", 50)]), timed([(5, "a", 30)]));
    /// let join = orders.within("owed", payments, JoinWindow::within(secs(10)).grace(secs(0)));
    /// assert_eq!(results(join.inner(|due, paid| due - paid)), [("a", 0)]);
    /// ```
    pub fn inner<R: 'static>(self, join: impl Fn(&V, &W) -> R + Shared) -> Stream<K, R> {
        self.join("join_within", [false, false], move |left: Option<&V>, right: Option<&W>| Some(join(left?, right?)))
    }

    /// As [`Stream::left_join_within`].
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (orders, payments) = (timed([(0, "a", 30), (1, "b", 50)]), timed([(5, "a", 30)]));
    /// let join = orders.within("owed", payments, JoinWindow::within(secs(10)).grace(secs(0)));
    /// assert_eq!(results(join.left(|due, paid| due - paid.unwrap_or(&0))), [("a", 0), ("b", 50)]);
    /// ```
    pub fn left<R: 'static>(self, join: impl Fn(&V, Option<&W>) -> R + Shared) -> Stream<K, R> {
        self.join("left_join_within", [true, false], move |left: Option<&V>, right: Option<&W>| {
            Some(join(left?, right))
        })
    }

    /// As [`Stream::outer_join_within`].
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (orders, payments) = (timed([(0, "a", 30), (1, "b", 50)]), timed([(5, "a", 30)]));
    /// let join = orders.within("owed", payments, JoinWindow::within(secs(10)).grace(secs(0)));
    /// assert_eq!(results(join.outer(|due, paid| due.is_some() && paid.is_some())), [("a", true), ("b", false)]);
    /// ```
    pub fn outer<R: 'static>(self, join: impl Fn(Option<&V>, Option<&W>) -> R + Shared) -> Stream<K, R> {
        self.join("outer_join_within", [true, true], move |left: Option<&V>, right: Option<&W>| Some(join(left, right)))
    }

    fn join<R: 'static, J: Joiner<V, W, R>>(
        self,
        operator: &'static str,
        is_outer: [bool; 2],
        join: J,
    ) -> Stream<K, R> {
        let Self { name, window: JoinWindow { before, after, grace }, left, right, late } = self;
        let (name, Stream { graph, node, outlet: late_outlet, placement }) = (&*name, late);
        graph.edit().node(node).operator = operator;
        let results = Stream { graph, node, outlet: Outlet::of(node), placement };
        let (records, unmatched, late) = results.declare(name, |declare| {
            declare.use_watermark();
            let records = declare.key_value(&format!("{name}-records"), archive::options(), None);
            if let Some(contents) = declare.graph.shape.contents_mut(records.id) {
                contents.value = Typing::of::<(V, W)>(records.value.encoding);
                let span = humantime::format_duration(before.saturating_add(after));
                contents.arrangement = Some(format!("a join window that spans {span}"));
            }
            let unmatched = is_outer.contains(&true).then(|| declare.helper_store("unmatched", Durability::DEFAULT));
            (records, unmatched, declare.late_records())
        });
        let (outlet, name, join) = (results.outlet.clone(), name.to_owned(), Arc::new(join));
        let build = Arc::new(move |task: &mut Assembly| -> Result<_> {
            task.junction(Junction::of(node), |task| {
                let mut lane = |side: Side, reach| {
                    let store = unmatched.filter(|_| is_outer[side as usize]);
                    Lane { reach, unmatched: store.map(|store| Agenda::new(task.store(store), side as u8)) }
                };
                let operator = Operator {
                    lanes: [lane(Side::Left, after), lane(Side::Right, before)],
                    archive: Archive::new(task.store(records), before.saturating_add(after)),
                    grace,
                    is_none: Box::new(super::null_key::is_none_test::<K>()),
                    join: join.clone(),
                    pairs: Vec::new(),
                    watermark: task.watermark(node, &name),
                    late: late.clone(),
                    matches: Matches::open(task, &name),
                    next: outlet.build(task)?,
                    missed: late_outlet.has_children().then(|| late_outlet.build(task)).transpose()?,
                };
                Ok(task.drive(node, operator))
            })
        });
        let build_right = build.clone();
        left.outlet.attach(move |task| {
            Ok(expectant_edge(
                build(task)?,
                |operator, record, out| operator.borrow_mut().left(record, out),
                |operator, coming| operator.borrow().expect(Side::Left, coming),
            ))
        });
        right.outlet.attach(move |task| {
            Ok(expectant_edge(
                build_right(task)?,
                |operator, record, out| operator.borrow_mut().right(record, out),
                |operator, coming| operator.borrow().expect(Side::Right, coming),
            ))
        });
        results
    }
}

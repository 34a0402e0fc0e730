//! Joining two streams within a span of time.
//!
//! A record waits for partners until the watermark has passed the last time at which one could be dated, and the
//! grace after that. Only then does an outer side that has found none go out alone.

mod archive;
mod operator;

use std::sync::Arc;
use std::time::Duration;

use self::archive::{Archive, Side};
use self::operator::{Joiner, Lane, Operator};
use super::join::Matches;
use super::timed::Durability;
use super::{NeedsGrace, Stream};
use crate::codec::{Data, Key};
use crate::error::Result;
use crate::store::Agenda;
use crate::topology::{Assembly, Junction, Shared, edge};

/// How far apart two records may be dated and still join. Both limits are inclusive.
#[derive(Clone, Copy, Debug)]
pub struct JoinWindow {
    before: Duration,
    after: Duration,
    grace: Duration,
}

impl JoinWindow {
    /// Either record may be up to `difference` later than the other.
    pub fn within(difference: Duration) -> NeedsGrace<Self> {
        Self::around(difference, difference)
    }

    /// The other stream's record may be dated from `before` this stream's record to `after` it.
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
        let join = move |left: Option<&V>, right: Option<&W>| Some(join(left?, right?));
        self.join_stream("join_within", name, other, window, [false, false], join)
    }

    /// Like [`join_within`](Self::join_within). A record of this stream that has found no partner by the end of its
    /// window and grace is joined with `None`.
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
        let join = move |left: Option<&V>, right: Option<&W>| Some(join(left?, right));
        self.join_stream("left_join_within", name, other, window, [true, false], join)
    }

    /// Like [`left_join_within`](Self::left_join_within), for the records of both streams.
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
        let join = move |left: Option<&V>, right: Option<&W>| Some(join(left, right));
        self.join_stream("outer_join_within", name, other, window, [true, true], join)
    }
}

impl<K: Key, V: Data> Stream<K, V> {
    fn join_stream<W: Data, R: 'static, J: Joiner<V, W, R>>(
        self,
        operator: &'static str,
        name: &str,
        other: Stream<K, W>,
        JoinWindow { before, after, grace }: JoinWindow,
        is_outer: [bool; 2],
        join: J,
    ) -> Stream<K, R> {
        let (left, right) = self.aligned_with(other, name);
        let results = left.child_with(right.node, operator);
        let (records, unmatched, late) = results.declare(name, |declare| {
            declare.use_watermark();
            let records = declare.key_value(&format!("{name}-records"), archive::options(), None);
            let unmatched = is_outer.contains(&true).then(|| declare.helper_store("unmatched", Durability::DEFAULT));
            (records, unmatched, declare.late_records())
        });
        let (node, outlet, name, join) = (results.node, results.outlet.clone(), name.to_owned(), Arc::new(join));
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
                    values: std::marker::PhantomData,
                };
                Ok(task.drive(node, operator))
            })
        });
        let build_right = build.clone();
        left.outlet.attach(move |task| {
            let operator = build(task)?;
            Ok(edge(move |record, out| operator.borrow_mut().left(record, out)))
        });
        right.outlet.attach(move |task| {
            let operator = build_right(task)?;
            Ok(edge(move |record, out| operator.borrow_mut().right(record, out)))
        });
        results
    }
}

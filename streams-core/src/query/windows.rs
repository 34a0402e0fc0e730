//! Typed queries of windows.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::{Bound, RangeBounds, RangeInclusive};

use super::Query;
use crate::codec::{Data, Format, Key, Ordered};
use crate::dsl::wiring::StateStore;
use crate::error::{Result, StreamsError};
use crate::store::{Parts, Wanted, WindowStore};
use crate::time::Timestamp;

impl<S: WindowState> Query<S> {
    /// One key's windows, by their starts. It looks in the key's own partition, unless told otherwise.
    ///
    /// For tumbling and hopping aggregates, an inclusive end rounds up to a window's start, no end means now, and no
    /// start goes back as far as windows are kept. In other stores the range is taken as it is.
    pub async fn windows(
        &self,
        key: impl Into<S::Key>,
        starts: impl RangeBounds<Timestamp>,
    ) -> Result<BTreeMap<Timestamp, S::Value>, StreamsError> {
        let (key, starts) = (key.into(), self.starts(&starts));
        let span = timed_span(S::NAME, Included(&key), Included(&key), &starts);
        let query = self.by_default_routed(&key);
        let entries = query.entries(span, |_| true).await?;
        Ok(entries.into_iter().map(|((_, start), value)| (start, value)).collect())
    }

    /// For keys of two parts: the windows of one `primary` and a range of `secondaries`, by start and secondary.
    /// `starts` is as for [`windows`](Self::windows).
    ///
    /// It looks in the partition of `primary` if records reach the store by that key, and otherwise in all.
    pub async fn composite<P: Key, T: Key>(
        &self,
        primary: impl Into<P>,
        secondaries: impl RangeBounds<T>,
        starts: impl RangeBounds<Timestamp>,
    ) -> Result<BTreeMap<Timestamp, BTreeMap<T, S::Value>>, StreamsError>
    where
        S: WindowState<Key = (P, T)>,
    {
        let (primary, starts) = (primary.into(), self.starts(&starts));
        let [from, to] = [secondaries.start_bound(), secondaries.end_bound()]
            .map(|bound| bound.map(|secondary| (primary.clone(), secondary.clone())));
        let span = timed_span(S::NAME, from.as_ref(), to.as_ref(), &starts)
            .and_then(|span| span.with_prefix(S::options().key, &Parts((&primary,))));
        let query = if self.is_routable(&primary) { self.by_default_routed(&primary) } else { self.clone() };
        let mut windows = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (((_, secondary), start), value) in query.entries(span, |(_, start)| starts.contains(start)).await? {
            windows.entry(start).or_default().insert(secondary, value);
        }
        Ok(windows)
    }

    fn starts(&self, asked: &impl RangeBounds<Timestamp>) -> RangeInclusive<Timestamp> {
        let (first, last) = inclusive(asked).into_inner();
        let Some(grid) = self.desk.blueprint().window_grids.get(&self.store) else { return first..=last };
        let last = match asked.end_bound() {
            Excluded(_) => last,
            Included(_) => grid.round_up(last),
            Unbounded => grid.round_up(self.desk.view().wall),
        };
        (if asked.start_bound() == Unbounded { grid.earliest(last) } else { first })..=last
    }
}

pub(super) fn inclusive(times: &impl RangeBounds<Timestamp>) -> RangeInclusive<Timestamp> {
    let end = |bound: Bound<&Timestamp>, inwards, outermost| match bound {
        Included(time) => *time,
        Excluded(time) => Timestamp(time.0.saturating_add(inwards)),
        Unbounded => outermost,
    };
    end(times.start_bound(), 1, Timestamp::MIN)..=end(times.end_bound(), -1, Timestamp::MAX)
}

/// In a store of windows or versions: from the first key's first start to the last key's last. The keys between them
/// come with all their times.
pub(super) fn timed_span<K: Key>(
    store: &str,
    from: Bound<&K>,
    to: Bound<&K>,
    starts: &RangeInclusive<Timestamp>,
) -> Result<Wanted> {
    let bound = |bound, inside, beyond| match bound {
        Included(key) => Included(Parts((key, inside))),
        Excluded(key) => Excluded(Parts((key, beyond))),
        Unbounded => Unbounded,
    };
    let (from, to) = (bound(from, *starts.start(), Timestamp::MAX), bound(to, *starts.end(), Timestamp::MIN));
    Wanted::between(store, Format::<(K, Timestamp)>::of::<Ordered>(), from.as_ref(), to.as_ref())
}

/// A `#[state_store]` that wraps a [`WindowStore`].
pub trait WindowState: StateStore<Inner = WindowStore<Self::Key, Self::Value>> {
    /// The store's key, without the window.
    type Key: Key;
    /// The store's value.
    type Value: Data;
}

impl<K: Key, V: Data, S: StateStore<Inner = WindowStore<K, V>>> WindowState for S {
    type Key = K;
    type Value = V;
}

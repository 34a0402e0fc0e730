//! A value for each key and window.

use std::borrow::Borrow;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use serde::Serialize;

use super::{KeyValueStore, Parts, Scan};
use crate::codec::{Data, Key};
use crate::error::Result;
use crate::time::Timestamp;

/// One task's values by key and by time, which is a window's start or a record's own timestamp.
///
/// A windowed aggregate that keeps its results here deletes them itself. Otherwise give the store a `ttl`.
pub struct WindowStore<K, V>(KeyValueStore<(K, Timestamp), V>);

impl<K: Key, V: Data> WindowStore<K, V> {
    pub(crate) fn new(rows: KeyValueStore<(K, Timestamp), V>) -> Self {
        Self(rows)
    }

    /// A copy of one window's value.
    pub fn get<Q: Serialize + ?Sized>(&self, key: &Q, start: Timestamp) -> Result<Option<V>>
    where
        K: Borrow<Q>,
    {
        self.0.get(&Parts((key, start)))
    }

    /// Sets one window's value.
    pub fn put(&mut self, key: K, start: Timestamp, value: V) -> Result<()> {
        self.0.put((key, start), value)
    }

    /// Changes one window's value in place, starting from the default if it has none.
    pub fn update<Q: Serialize + ?Sized, R>(
        &mut self,
        key: &Q,
        start: Timestamp,
        change: impl FnOnce(&mut V) -> R,
    ) -> Result<R>
    where
        K: Borrow<Q>,
        V: Default,
    {
        self.0.update(&Parts((key, start)), change)
    }

    /// Deletes one window, and gives the value that it had.
    pub fn delete<Q: Serialize + ?Sized>(&mut self, key: &Q, start: Timestamp) -> Result<Option<V>>
    where
        K: Borrow<Q>,
    {
        self.0.delete(&Parts((key, start)))
    }

    /// One key's windows that start in a range, in order.
    pub fn fetch<Q: Serialize + ?Sized>(&self, key: &Q, starts: impl RangeBounds<Timestamp>) -> Scan<(K, Timestamp), V>
    where
        K: Borrow<Q>,
    {
        let bound = |bound, outermost| match bound {
            Unbounded => Included(Parts((key, outermost))),
            bound => bound.map(|start: &Timestamp| Parts((key, *start))),
        };
        let (from, to) = (bound(starts.start_bound(), Timestamp::MIN), bound(starts.end_bound(), Timestamp::MAX));
        self.0.between(from.as_ref(), to.as_ref())
    }

    /// Every window of the keys in a range, by key and then by start.
    pub fn range(&self, keys: impl RangeBounds<K>) -> Scan<(K, Timestamp), V> {
        let bound = |bound, inner, outer| match bound {
            Included(key) => Included(Parts((key, outer))),
            Excluded(key) => Excluded(Parts((key, inner))),
            Unbounded => Unbounded,
        };
        let from = bound(keys.start_bound(), Timestamp::MAX, Timestamp::MIN);
        self.0.between(from.as_ref(), bound(keys.end_bound(), Timestamp::MIN, Timestamp::MAX).as_ref())
    }

    /// Every window, by key and then by start.
    pub fn iter(&self) -> Scan<(K, Timestamp), V> {
        self.0.iter()
    }
}

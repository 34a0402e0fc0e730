//! A store that keeps each key's history.
//!
//! A version is an entry under its key and its time. Once a later one supersedes it, it gets an expiry, so the
//! ordinary sweep bounds the history. The latest version expires only if it is a delete.

use std::ops::Bound::{Excluded, Included};
use std::time::Duration;

use super::{KeyValueStore, Parts, Row};
use crate::codec::{Data, Key};
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::time::Timestamp;

/// One task's part of a store in which each value holds from its own timestamp until the key's next.
///
/// Its `ttl` option, which it needs, is how long in stream time a value stays readable after it was superseded.
pub struct VersionedStore<K, V> {
    /// `None` is a delete.
    versions: KeyValueStore<(K, Timestamp), Option<V>>,
    retention: Duration,
}

impl<K: Key, V: Data> VersionedStore<K, V> {
    /// The value with the latest timestamp.
    pub fn get(&self, key: &K) -> Result<Option<V>> {
        self.get_as_of(key, Timestamp::MAX)
    }

    /// The value that held at `time`. `None` if there was none, or if it has expired.
    pub fn get_as_of(&self, key: &K, time: Timestamp) -> Result<Option<V>> {
        self.read_as_of(key, time, V::clone)
    }

    /// Sets the key's value from `time` until its next version. Returns whether this is now the latest.
    pub fn put(&mut self, key: &K, value: V, time: Timestamp) -> Result<bool> {
        self.set(key, Some(value), time)
    }

    /// Deletes the key from `time` until its next version. Returns whether this is now the latest.
    pub fn delete(&mut self, key: &K, time: Timestamp) -> Result<bool> {
        self.set(key, None, time)
    }

    pub(crate) fn new(versions: KeyValueStore<(K, Timestamp), Option<V>>, retention: Duration) -> Self {
        Self { versions, retention }
    }

    pub(crate) fn read_as_of<R>(&self, key: &K, time: Timestamp, read: impl FnOnce(&V) -> R) -> Result<Option<R>> {
        let mut earlier = self.versions.between(Included(&Parts(key)), Included(&Parts((key, time))));
        Ok(earlier.next_back_with(|value| value.as_ref().map(read))?.and_then(|version| version.value))
    }

    pub(crate) fn set(&mut self, key: &K, value: Option<V>, time: Timestamp) -> Result<bool> {
        let (here, end) = (Parts((key, time)), Parts((key, Timestamp::MAX)));
        let time_of = |version: Record<(K, Timestamp), ()>| version.key.1;
        let later = self.versions.between(Excluded(&here), Included(&end)).next_with(|_| ())?.map(time_of);
        let earlier =
            self.versions.between(Included(&Parts(key)), Excluded(&here)).next_back_with(|_| ())?.map(time_of);
        if let Some(earlier) = earlier {
            self.versions
                .modify(&Parts((key, earlier)), Headers::default(), |row| row.expires = time + self.retention)?;
        }
        let ends = later.or(value.is_none().then_some(time));
        let expires = ends.map_or(Timestamp::MAX, |ends| ends + self.retention);
        self.versions
            .modify(&here, Headers::default(), |row| *row = Row { value: Some(value), timestamp: time, expires })?;
        Ok(later.is_none())
    }
}

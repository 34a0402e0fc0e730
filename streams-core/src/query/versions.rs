//! Typed queries of a versioned store.

use std::collections::BTreeMap;
use std::ops::Bound::Included;
use std::ops::RangeBounds;

use super::Query;
use super::handle::at_most_one;
use super::windows::{inclusive, timed_span};
use crate::codec::{Binary, Codec, Data, Key, Ordered};
use crate::dsl::wiring::StateStore;
use crate::error::{Result, StreamsError};
use crate::store::{VersionedStore, Wanted};
use crate::time::Timestamp;

/// Each looks in the key's own partition, unless told otherwise.
impl<S: VersionedState> Query<S> {
    /// The key's value with the latest timestamp.
    pub async fn latest(&self, key: impl Into<S::Key>) -> Result<Option<S::Value>, StreamsError> {
        self.as_of(key, Timestamp::MAX).await
    }

    /// The value that held at `time`. `None` if there was none, or if it has expired.
    pub async fn as_of(&self, key: impl Into<S::Key>, time: Timestamp) -> Result<Option<S::Value>, StreamsError> {
        let key = key.into();
        let (query, wanted) = (self.by_default_routed(&key), version_at::<S>(&key, time));
        let found = query.collect(wanted, |key, value| Ok(Some(decode_version::<S>(key, value)?.1))).await?;
        Ok(at_most_one::<S, _>(found)?.flatten())
    }

    /// The key's versions that are dated within `times`. A delete is `None`.
    pub async fn versions(
        &self,
        key: impl Into<S::Key>,
        times: impl RangeBounds<Timestamp>,
    ) -> Result<BTreeMap<Timestamp, Option<S::Value>>, StreamsError> {
        let key = key.into();
        let span = timed_span(S::NAME, Included(&key), Included(&key), &inclusive(&times));
        let query = self.by_default_routed(&key);
        let found = query.collect(span, |key, value| decode_version::<S>(key, value).map(Some)).await?;
        Ok(found.into_iter().map(|((_, time), value)| (time, value)).collect())
    }
}

pub(super) fn version_at<S: VersionedState>(key: &S::Key, time: Timestamp) -> Result<Wanted> {
    timed_span(S::NAME, Included(key), Included(key), &(Timestamp::MIN..=time)).map(Wanted::only_last)
}

type Version<K, V> = ((K, Timestamp), Option<V>);

pub(super) fn decode_version<S: VersionedState>(key: &[u8], value: &[u8]) -> Result<Version<S::Key, S::Value>> {
    Ok((Ordered::decode(key)?, Binary::decode(value)?))
}

/// A `#[state_store]` that wraps a [`VersionedStore`].
pub trait VersionedState: StateStore<Inner = VersionedStore<Self::Key, Self::Value>> {
    /// The store's key.
    type Key: Key;
    /// The store's value.
    type Value: Data;
}

impl<K: Key, V: Data, S: StateStore<Inner = VersionedStore<K, V>>> VersionedState for S {
    type Key = K;
    type Value = V;
}

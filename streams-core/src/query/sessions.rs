//! Typed queries of sessions.

use std::ops::Bound::{Included, Unbounded};
use std::ops::{RangeBounds, RangeInclusive};

use super::Query;
use super::windows::inclusive;
use crate::codec::{Data, Key};
use crate::dsl::wiring::StateStore;
use crate::error::{Result, StreamsError};
use crate::store::{Parts, Session, SessionStore, Wanted};
use crate::time::Timestamp;

impl<S: SessionState> Query<S> {
    /// One key's sessions that overlap `times`, in order. It looks in the key's own partition, unless told otherwise.
    pub async fn sessions(
        &self,
        key: impl Into<S::Key>,
        times: impl RangeBounds<Timestamp>,
    ) -> Result<Vec<(Session, S::Value)>, StreamsError> {
        let (key, times) = (key.into(), inclusive(&times));
        let (query, span) = (self.by_default_routed(&key), session_span::<S>(Some(&key), Some(&key), &times));
        let entries = query.entries(span, |(_, session)| overlaps(*session, &times)).await?;
        Ok(entries.into_iter().map(|((_, session), value)| (session, value)).collect())
    }
}

pub(super) fn overlaps(session: Session, times: &RangeInclusive<Timestamp>) -> bool {
    session.start.max(*times.start()) <= session.end.min(*times.end())
}

/// Sessions sort by their ends, so only the start of `times` narrows it.
pub(super) fn session_span<S: SessionState>(
    from: Option<&S::Key>,
    to: Option<&S::Key>,
    times: &RangeInclusive<Timestamp>,
) -> Result<Wanted> {
    let bound = |bound, end, start| match bound {
        Some(key) => Included(Parts((key, Session { end, start }))),
        None => Unbounded,
    };
    let (from, to) = (bound(from, *times.start(), Timestamp::MIN), bound(to, Timestamp::MAX, Timestamp::MAX));
    Wanted::between(S::NAME, S::options().key, from.as_ref(), to.as_ref())
}

/// A `#[state_store]` that wraps a [`SessionStore`].
pub trait SessionState: StateStore<Inner = SessionStore<Self::Key, Self::Value>> {
    /// The store's key, without the session.
    type Key: Key;
    /// The store's value.
    type Value: Data;
}

impl<K: Key, V: Data, S: StateStore<Inner = SessionStore<K, V>>> SessionState for S {
    type Key = K;
    type Value = V;
}

//! A value for each key and session.

use std::borrow::Borrow;
use std::ops::Bound::Included;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{KeyValueStore, Parts, Scan};
use crate::codec::{Data, Key};
use crate::error::Result;
use crate::time::Timestamp;

/// The times of a session's last and first records. Sessions sort by their ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Session {
    /// Inclusive.
    pub end: Timestamp,
    /// Inclusive.
    pub start: Timestamp,
}

/// One task's values by key and session.
///
/// A session aggregate that keeps its results here deletes them itself. Otherwise give the store a `ttl`.
pub struct SessionStore<K, V>(KeyValueStore<(K, Session), V>);

impl<K: Key, V: Data> SessionStore<K, V> {
    pub(crate) fn new(rows: KeyValueStore<(K, Session), V>) -> Self {
        Self(rows)
    }

    /// A copy of one session's value.
    pub fn get<Q: Serialize + ?Sized>(&self, key: &Q, session: Session) -> Result<Option<V>>
    where
        K: Borrow<Q>,
    {
        self.0.get(&Parts((key, session)))
    }

    /// Sets one session's value.
    pub fn put(&mut self, key: K, session: Session, value: V) -> Result<()> {
        self.0.put((key, session), value)
    }

    /// Deletes one session, and gives the value that it had.
    pub fn delete<Q: Serialize + ?Sized>(&mut self, key: &Q, session: Session) -> Result<Option<V>>
    where
        K: Borrow<Q>,
    {
        self.0.delete(&Parts((key, session)))
    }

    /// One key's sessions that end at `from` or later, in order.
    pub fn fetch<Q: Serialize + ?Sized>(&self, key: &Q, from: Timestamp) -> Scan<(K, Session), V>
    where
        K: Borrow<Q>,
    {
        self.0.between(Included(&Parts((key, from))), Included(&Parts((key, Timestamp::MAX, Timestamp::MAX))))
    }

    /// One key's sessions that touch a span of time: those that a record would merge. Sessions must not overlap.
    pub fn touching<Q: Serialize + ?Sized>(&self, key: &Q, span: RangeInclusive<Timestamp>) -> Result<Vec<Session>>
    where
        K: Borrow<Q>,
    {
        let (mut rest, mut sessions) = (self.fetch(key, *span.start()), Vec::new());
        while let Some(next) = rest.next_with(|_| ())?.filter(|next| next.key.1.start <= *span.end()) {
            sessions.push(next.key.1);
        }
        Ok(sessions)
    }

    /// Every session, by key and then by end.
    pub fn iter(&self) -> Scan<(K, Session), V> {
        self.0.iter()
    }
}

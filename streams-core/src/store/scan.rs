//! A cursor over a range of a store.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use super::bytes::{Bytes, Direction, Span};
use super::cache::Cache;
use super::entries::Entry;
use super::row::Row;
use crate::codec::Format;
use crate::error::{Error, Result};
use crate::record::Record;

/// The entries in a range of keys, in order. Call `rev()` to go backwards.
///
/// It borrows nothing, so the loop may put, delete and forward. Each step sees the store as it is then.
#[must_use = "a scan does nothing until it is iterated"]
pub struct Scan<K, V> {
    cache: Rc<RefCell<Cache<V>>>,
    key: Format<K>,
    rest: Span,
    /// Why the range could not be encoded.
    refusal: Option<Error>,
}

/// How far a forward scan has deleted. A later one that starts there spares the disk a pass over all those deletes.
#[derive(Clone)]
pub(crate) struct Cleared(Bytes);

impl Cleared {
    pub const NOTHING: Self = Self(Bytes::EMPTY);
}

impl<K, V> Scan<K, V> {
    /// Nothing may have been written in the part that is skipped.
    pub(crate) fn beyond(mut self, cleared: &Cleared) -> Self {
        if self.rest.start < cleared.0 {
            self.rest.start = cleared.0.clone();
        }
        self
    }

    /// Notes that everything so far has been deleted.
    pub(crate) fn mark(self, cleared: &mut Cleared) {
        if self.rest.start > cleared.0 {
            cleared.0 = self.rest.start;
        }
    }

    pub(super) fn new(cache: Rc<RefCell<Cache<V>>>, key: Format<K>, span: Result<Span>) -> Self {
        match span {
            Ok(rest) => Self { cache, key, rest, refusal: None },
            Err(error) => Self { cache, key, rest: Span::NONE, refusal: Some(error) },
        }
    }

    /// The next entry, with its value's timestamp. `read` takes what it needs of the value, which is not cloned.
    pub(crate) fn next_with<R>(&mut self, read: impl FnOnce(&V) -> R) -> Result<Option<Record<K, R>>> {
        self.peek_at(Direction::Forward, read)
    }

    /// Like [`Self::next_with`], from the other end.
    pub(crate) fn next_back_with<R>(&mut self, read: impl FnOnce(&V) -> R) -> Result<Option<Record<K, R>>> {
        self.peek_at(Direction::Backward, read)
    }

    /// Where a forward scan stands, for [`KeyValueStore::iter_from`](super::KeyValueStore::iter_from).
    pub(crate) fn position(&self) -> Vec<u8> {
        self.rest.start.to_vec()
    }

    /// Deletes the next entry, and gives it, with the headers of any change to it since the last commit.
    pub(crate) fn take_next(&mut self) -> Result<Option<Record<K, V>>> {
        let format = self.key;
        self.step(Direction::Forward, |cache, bucket| {
            let key = decode_key(format, cache, bucket)?;
            let headers = cache.unannounced(bucket).unwrap_or_default();
            let Row { value, timestamp, .. } = cache.take(bucket);
            Ok(value.map(|value| Record { key, value, timestamp, headers }))
        })
    }

    /// Deletes up to `limit` entries without decoding their keys, and returns how many.
    pub(crate) fn delete(&mut self, limit: usize) -> Result<usize> {
        let mut deleted = 0;
        while deleted < limit && self.step(Direction::Forward, |cache, bucket| Ok(cache.take(bucket).value))?.is_some()
        {
            deleted += 1;
        }
        Ok(deleted)
    }

    fn peek_at<R>(&mut self, direction: Direction, read: impl FnOnce(&V) -> R) -> Result<Option<Record<K, R>>> {
        let format = self.key;
        self.step(direction, |cache, bucket| {
            let key = decode_key(format, cache, bucket)?;
            let Entry { row, .. } = cache.entry(bucket);
            Ok(row.value.as_ref().map(|value| Record::new(key, read(value), row.timestamp)))
        })
    }

    fn step<R>(
        &mut self,
        direction: Direction,
        visit: impl FnOnce(&mut Cache<V>, usize) -> Result<Option<R>>,
    ) -> Result<Option<R>> {
        self.refusal.take().map_or(Ok(()), Err)?;
        let stepped = enter(&self.cache).and_then(|mut cache| match cache.seek_live(&mut self.rest, direction)? {
            Some(bucket) => visit(&mut cache, bucket),
            None => Ok(None),
        });
        // A loop that ignores errors must still end.
        stepped.inspect_err(|_| self.rest = Span::NONE)
    }
}

impl<K, V: Clone> Iterator for Scan<K, V> {
    type Item = Result<(K, V)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_with(V::clone).map(|record| record.map(|record| (record.key, record.value))).transpose()
    }

    fn last(mut self) -> Option<Self::Item> {
        self.next_back()
    }
}

impl<K, V: Clone> DoubleEndedIterator for Scan<K, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.next_back_with(V::clone).map(|record| record.map(|record| (record.key, record.value))).transpose()
    }
}

#[inline]
pub(super) fn enter<V>(cache: &RefCell<Cache<V>>) -> Result<RefMut<'_, Cache<V>>> {
    cache.try_borrow_mut().map_err(|_| "a store cannot be used inside a closure that was given to it".into())
}

fn decode_key<K, V>(format: Format<K>, cache: &mut Cache<V>, bucket: usize) -> Result<K> {
    let decoded = format.decode(Some(&cache.entry(bucket).key));
    decoded.map_err(|error| undecodable_key(error, cache.name()))
}

#[cold]
pub(super) fn undecodable_key(error: Error, store: &str) -> Error {
    error.context(format!("store `{store}`: cannot decode a key (if its type has changed, give the store a new name)"))
}

//! The store that processors use, and on which every other kind is built.

use std::cell::RefCell;
use std::ops::{Bound, RangeBounds};
use std::rc::Rc;
use std::time::Duration;

use super::bytes::{Bytes, Limit, Span};
use super::cache::{Access, Cache, Untyped};
use super::foresight::Foresight;
use super::lookup::{KeyEncoder, Lookup, Prefix};
use super::row::Row;
use super::scan::{Scan, enter, undecodable_key};
use crate::codec::{Data, Format, Key};
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::time::Timestamp;

/// One task's part of a store: a sorted map that survives restarts, and changes in step with the task's output.
///
/// Values stay decoded in memory and are encoded once per commit, so [`update`](Self::update) and
/// [`read`](Self::read) cost about as much as they would on a `HashMap`, whatever the value's size.
pub struct KeyValueStore<K, V> {
    cache: Rc<RefCell<Cache<V>>>,
    keys: RefCell<KeyEncoder<K>>,
    format: Format<K>,
    ttl: Option<Duration>,
}

impl<K: Key, V: Data> KeyValueStore<K, V> {
    /// A copy of the key's value.
    pub fn get<Q: Lookup<K> + ?Sized>(&self, key: &Q) -> Result<Option<V>> {
        self.read(key, V::clone)
    }

    /// A copy of the key's value, or the default if it has none.
    pub fn get_or_default<Q: Lookup<K> + ?Sized>(&self, key: &Q) -> Result<V>
    where
        V: Default,
    {
        self.get(key).map(Option::unwrap_or_default)
    }

    /// What `read` makes of the key's value, which is not copied.
    pub fn read<Q: Lookup<K> + ?Sized, R>(&self, key: &Q, read: impl FnOnce(&V) -> R) -> Result<Option<R>> {
        self.read_stamped(key, |found| found.map(|(value, _)| read(value)))
    }

    /// Whether the key has a value.
    pub fn contains<Q: Lookup<K> + ?Sized>(&self, key: &Q) -> Result<bool> {
        self.read_stamped(key, |found| found.is_some())
    }

    /// Sets the key's value. If the store has a time to live, it starts again.
    pub fn put(&mut self, key: K, value: V) -> Result<()> {
        self.set_now(&key, Some(value))
    }

    /// Sets the key's value until stream time reaches `expires`, whatever the store's own time to live.
    pub fn put_until(&mut self, key: K, value: V, expires: Timestamp) -> Result<()> {
        self.change(&key, Access::Blind, Headers::default(), |row, timestamp| {
            *row = Row { value: Some(value), timestamp, expires };
        })
    }

    /// Changes the key's value in place, starting from the default if it has none.
    /// If the store has a time to live, it starts again.
    pub fn update<Q: Lookup<K> + ?Sized, R>(&mut self, key: &Q, change: impl FnOnce(&mut V) -> R) -> Result<R>
    where
        V: Default,
    {
        self.alter(key, |value| change(value.get_or_insert_default()))
    }

    /// Like [`update`](Self::update), but an absent value is `None`, and leaving `None` deletes the key.
    pub fn alter<Q: Lookup<K> + ?Sized, R>(&mut self, key: &Q, change: impl FnOnce(&mut Option<V>) -> R) -> Result<R> {
        self.change(key, Access::Read, Headers::default(), |row, timestamp| {
            row.timestamp = timestamp;
            change(&mut row.value)
        })
    }

    /// Deletes the key, and gives the value that it had.
    pub fn delete<Q: Lookup<K> + ?Sized>(&mut self, key: &Q) -> Result<Option<V>> {
        self.with_key(key, |cache, key| Ok(cache.find(key)?.and_then(|bucket| cache.take(bucket).value)))
    }

    /// Deletes the key without reading it, which can spare a visit to the disk.
    pub fn discard<Q: Lookup<K> + ?Sized>(&mut self, key: &Q) -> Result<()> {
        self.set_now(key, None)
    }

    /// Deletes every key in the range, and returns how many there were. All of them go in one transaction.
    pub fn delete_range(&mut self, keys: impl RangeBounds<K>) -> Result<usize> {
        self.range(keys).delete(usize::MAX)
    }

    /// Each key that has changed since the last commit, once, in the order of their first changes; `None` is a
    /// delete. It is for [`Processor::on_flush`](crate::Processor::on_flush).
    ///
    /// A change is given only once, so a store can have only one such reader, and an aggregate is one.
    pub fn changes(&mut self) -> impl Iterator<Item = Result<(K, Option<V>)>> + use<K, V> {
        let mut store = self.share();
        std::iter::from_fn(move || store.next_change().map(|next| next.map(|it| (it.key, it.value))).transpose())
    }

    /// Every entry, in the order of the keys.
    pub fn iter(&self) -> Scan<K, V> {
        self.scan(Ok(Span::ALL))
    }

    /// The entries whose keys are in the range, in order.
    ///
    /// The key's codec must keep that order, as the default does; otherwise the scan gives an error.
    pub fn range(&self, keys: impl RangeBounds<K>) -> Scan<K, V> {
        self.between(keys.start_bound(), keys.end_bound())
    }

    /// The entries whose keys start with `prefix`, in order. It needs the same of the codec as a range does.
    pub fn prefix<P: Prefix<K> + ?Sized>(&self, prefix: &P) -> Scan<K, V> {
        self.scan(self.ordered_span(|keys| {
            prefix.write(keys)?;
            Ok(Span::with_prefix(&keys.bytes))
        }))
    }
}

/// For operators and other kinds of store.
impl<K: Key, V: Data> KeyValueStore<K, V> {
    pub(super) fn new(cache: Rc<RefCell<Cache<V>>>, format: Format<K>, ttl: Option<Duration>) -> Self {
        Self { cache, keys: RefCell::new(KeyEncoder::new(format)), format, ttl }
    }

    /// Another handle to the same store.
    pub(crate) fn share(&self) -> Self {
        Self::new(Rc::clone(&self.cache), self.format, self.ttl)
    }

    /// Whether it has nothing in memory or on disk. Unlike a scan, this begins no index.
    pub(crate) fn is_blank(&self) -> bool {
        self.cache.borrow().is_blank()
    }

    /// Prepares for look-ups of the keys that `list` gives.
    #[inline]
    pub(crate) fn expect(&self, list: impl FnOnce(&mut Foresight<K, V>)) {
        Foresight::prepare(self.cache.borrow().entries(), &mut self.keys.borrow_mut(), list);
    }

    pub(crate) fn expect_keys(&self, coming: impl Iterator<Item = (K, Timestamp)>) {
        self.expect(|keys| coming.for_each(|(key, _)| keys.add(&key)));
    }

    /// Lends the key's value and its timestamp. `read` cannot use this store.
    #[inline]
    pub(crate) fn read_stamped<Q: Lookup<K> + ?Sized, R>(
        &self,
        key: &Q,
        read: impl FnOnce(Option<(&V, Timestamp)>) -> R,
    ) -> Result<R> {
        self.with_key(key, |cache, key| {
            let row = cache.find(key)?.map(|bucket| &cache.entry(bucket).row);
            Ok(read(row.and_then(|row| Some((row.value.as_ref()?, row.timestamp)))))
        })
    }

    /// Sets or deletes a key without reading it.
    #[inline]
    pub(crate) fn set<Q: Lookup<K> + ?Sized>(&mut self, key: &Q, value: Option<V>, timestamp: Timestamp) -> Result<()> {
        let has_ttl = self.ttl.is_some();
        self.change(key, Access::Blind, Headers::default(), |row, _| {
            *row = Row { value, timestamp, expires: if has_ttl { row.expires } else { Timestamp::MAX } };
        })
    }

    /// Like [`Self::set`], at the time of the record being processed.
    pub(crate) fn set_now<Q: Lookup<K> + ?Sized>(&mut self, key: &Q, value: Option<V>) -> Result<()> {
        let timestamp = enter(&self.cache)?.time().record.get();
        self.set(key, value, timestamp)
    }

    /// The headers of the key's last change, if [`Self::next_change`] has yet to give that.
    pub(crate) fn unannounced<Q: Lookup<K> + ?Sized>(&self, key: &Q) -> Result<Option<Headers>> {
        self.with_key(key, |cache, key| Ok(cache.find(key)?.and_then(|bucket| cache.unannounced(bucket))))
    }

    /// Changes the key's value and timestamp in place; an absent key's row is [`Row::ABSENT`].
    /// The key counts as changed, and [`Self::next_change`] gives it with the last `headers`.
    #[inline]
    pub(crate) fn modify<Q: Lookup<K> + ?Sized, R>(
        &mut self,
        key: &Q,
        headers: Headers,
        change: impl FnOnce(&mut Row<V>) -> R,
    ) -> Result<R> {
        self.change(key, Access::Read, headers, |row, _| change(row))
    }

    /// The next key that has changed since the last commit and since it was last given, in first-change order.
    /// A delete is `None`. All handles share one position, so a store has one such reader.
    #[inline]
    pub(crate) fn next_change(&mut self) -> Result<Option<Record<K, Option<V>>>> {
        let mut cache = enter(&self.cache)?;
        let Some((entry, headers)) = cache.announce() else { return Ok(None) };
        let (value, timestamp) = (entry.row.value.clone(), entry.row.timestamp);
        let key = self.format.decode(Some(&entry.key)).map_err(|error| undecodable_key(error, cache.name()))?;
        Ok(Some(Record { key, value, timestamp, headers }))
    }

    /// Like [`Self::range`], with bounds in any form. A bound of only the first fields sorts before all its keys.
    pub(crate) fn between<A, B>(&self, start: Bound<&A>, end: Bound<&B>) -> Scan<K, V>
    where
        A: Lookup<K> + ?Sized,
        B: Lookup<K> + ?Sized,
    {
        if let (Bound::Unbounded, Bound::Unbounded) = (start, end) {
            return self.iter();
        }
        self.scan(self.ordered_span(|keys| keys.span(start, end)))
    }

    /// Carries on from a [`Scan::position`].
    pub(crate) fn iter_from(&self, position: &[u8]) -> Scan<K, V> {
        self.scan(Ok(Span { start: Bytes::new(position), end: Limit::End }))
    }

    /// Like [`Self::prefix`], from just after `key`, which has that prefix.
    pub(crate) fn prefix_after(&self, prefix: &impl Prefix<K>, key: &impl Lookup<K>) -> Scan<K, V> {
        self.scan(self.ordered_span(|keys| {
            prefix.write(keys)?;
            let Span { end, .. } = Span::with_prefix(&keys.bytes);
            key.write(keys).map(|()| Span { start: Bytes::after(&keys.bytes), end })
        }))
    }

    fn scan(&self, span: Result<Span>) -> Scan<K, V> {
        Scan::new(Rc::clone(&self.cache), self.format, span)
    }

    fn ordered_span(&self, encode: impl FnOnce(&mut KeyEncoder<K>) -> Result<Span>) -> Result<Span> {
        let cache = enter(&self.cache)?;
        let mut keys = self.keys.borrow_mut();
        keys.check_order(cache.name())?;
        encode(&mut keys)
    }

    /// `change` also gets the time of the record being processed.
    #[inline]
    fn change<Q: Lookup<K> + ?Sized, R>(
        &mut self,
        key: &Q,
        access: Access,
        headers: Headers,
        change: impl FnOnce(&mut Row<V>, Timestamp) -> R,
    ) -> Result<R> {
        self.with_key(key, |cache, key| {
            let record_time = cache.time().record.get();
            let expires = self.ttl.map(|ttl| record_time.max(cache.time().stream.get()) + ttl);
            cache.modify(key, access, headers, |row| {
                row.expires = expires.unwrap_or(row.expires);
                change(row, record_time)
            })
        })
    }

    #[inline]
    fn with_key<Q: Lookup<K> + ?Sized, R>(
        &self,
        key: &Q,
        access: impl FnOnce(&mut Cache<V>, &[u8]) -> Result<R>,
    ) -> Result<R> {
        let mut cache = enter(&self.cache)?;
        let mut keys = self.keys.borrow_mut();
        key.write(&mut keys)
            .map_err(|error| error.context(format!("store `{}`: cannot encode a key", cache.name())))?;
        access(&mut cache, &keys.bytes)
    }
}

impl<K: Key, V: Data> IntoIterator for &KeyValueStore<K, V> {
    type Item = Result<(K, V)>;
    type IntoIter = Scan<K, V>;

    fn into_iter(self) -> Scan<K, V> {
        self.iter()
    }
}

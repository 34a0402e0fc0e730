//! One partition of one store: decoded values by encoded key, over the rows on disk.
//!
//! A store in memory is a cache with no disk under it, which never evicts. The keys are encoded because short
//! ones then need no allocation, and because the changelog, the disk and scans all want them so.

mod commit;
mod expire;
mod index;
mod seek;
mod undo;
mod values;

use std::mem;
use std::rc::Rc;
use std::sync::Arc;

pub(super) use self::commit::Untyped;
use self::expire::Expiry;
use self::index::Index;
use self::undo::UndoLog;
pub(super) use self::values::{Values, decoded_weight};
use super::archive::Archive;
use super::budget::Account;
use super::bytes::Bytes;
use super::coverage::Coverage;
use super::entries::{Entries, Entry};
use super::row::Row;
use crate::error::{Error, Result};
use crate::record::Headers;
use crate::time::{TaskTime, Timestamp};

/// One new value in this many is encoded early, to learn what new values weigh.
const SAMPLE_EVERY: u32 = 64;
/// What a key takes in a B-tree whose nodes are about half full.
const TREE_SLOT: usize = 2 * size_of::<Bytes>();

/// What a persistent store has, and one in memory lacks.
pub(super) struct Backing {
    pub archive: Archive,
    pub account: Account,
}

pub(super) struct Cache<V> {
    entries: Entries<V>,
    values: Values<V>,
    backing: Option<Backing>,
    coverage: Coverage,
    /// It is begun by the first scan.
    index: Option<Index>,
    expiry: Expiry,
    time: Rc<TaskTime>,
    undo: Option<UndoLog<V>>,
    /// The bytes read from disk since the last eviction.
    loaded: usize,
    /// The bytes of the shard's mirror.
    mirrored: usize,
    /// Why the cache can no longer be trusted. Commits fail too, in case user code ignored the first error.
    /// The flag says that it was an outage.
    failure: Option<(String, bool)>,
    buffer: Vec<u8>,
}

impl Cache<Bytes> {
    /// Moves everything into a cache of decoded values.
    pub fn decode<V>(&mut self, values: Values<V>, time: Rc<TaskTime>) -> Cache<V> {
        let mut first_error = None;
        let entries =
            self.entries.convert(|key, bytes| match values.decode(key, &Row::<()>::ABSENT.with(Some(&bytes))) {
                Ok((row, weight)) => (row.value, weight),
                Err(error) => {
                    first_error.get_or_insert(error);
                    (None, 0)
                }
            });
        let mut cache = Cache::new(values, self.backing.take(), self.expiry.earliest(), 0);
        (cache.entries, cache.time, cache.failure) = (entries, time, self.failure.take());
        cache.mirrored = self.mirrored;
        mem::swap(&mut cache.coverage, &mut self.coverage);
        if let Some(error) = first_error {
            cache.fail(error);
        }
        cache
    }
}

/// Whether a change needs the value that it replaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Blind,
}

impl<V> Cache<V> {
    pub fn new(values: Values<V>, backing: Option<Backing>, earliest_expiry: Timestamp, seed: u64) -> Self {
        Self {
            entries: Entries::new(seed),
            values,
            coverage: above_disk(backing.as_ref()),
            backing,
            index: None,
            expiry: Expiry::new(earliest_expiry),
            time: Rc::default(),
            undo: None,
            loaded: 0,
            mirrored: 0,
            failure: None,
            buffer: Vec::new(),
        }
    }

    #[inline]
    pub fn time(&self) -> &TaskTime {
        &self.time
    }

    pub fn name(&self) -> &Arc<str> {
        &self.values.store
    }

    #[inline]
    pub fn entries(&self) -> &Entries<V> {
        &self.entries
    }

    /// The bucket of the key's entry, if it has a value that has not expired.
    #[inline]
    pub fn find(&mut self, key: &[u8]) -> Result<Option<usize>> {
        let hash = self.entries.hash(key);
        let bucket = match self.entries.reuse(hash, key) {
            Some(bucket) => bucket,
            None if self.coverage.contains(key) => return Ok(None),
            None => self.fetch(hash, key)?,
        };
        Ok(self.is_live(bucket).then_some(bucket))
    }

    #[inline]
    pub fn is_live(&mut self, bucket: usize) -> bool {
        let row = &self.entries.at(bucket).row;
        row.value.is_some() && !row.has_expired(self.time.stream.get())
    }

    #[inline]
    pub fn entry(&mut self, bucket: usize) -> &Entry<V> {
        self.entries.at(bucket)
    }

    /// Changes the key's row in place. `headers` go with the change when it is announced.
    #[inline]
    pub fn modify<R>(
        &mut self,
        key: &[u8],
        access: Access,
        headers: Headers,
        change: impl FnOnce(&mut Row<V>) -> R,
    ) -> Result<R> {
        let hash = self.entries.hash(key);
        let (bucket, unread) = match self.entries.reuse(hash, key) {
            Some(bucket) => (bucket, false),
            None => self.admit(hash, key, if self.may_be_undone() { Access::Read } else { access })?,
        };
        if self.may_be_undone() {
            self.remember(bucket);
        }
        self.entries.mark_changed(bucket, unread);
        let has_headers = !headers.is_empty();
        self.entries.set_headers(bucket, headers);
        if has_headers {
            self.report();
        }
        Ok(self.apply(bucket, change))
    }

    /// Deletes the entry in a bucket, and gives what it held.
    pub fn take(&mut self, bucket: usize) -> Row<V> {
        if self.may_be_undone() {
            self.remember(bucket);
        }
        self.entries.mark_changed(bucket, false);
        self.entries.set_headers(bucket, Headers::default());
        let timestamp = self.time.record.get();
        self.apply(bucket, |row| mem::replace(row, Row { timestamp, ..Row::ABSENT }))
    }

    /// The next change that has not gone downstream.
    #[inline]
    pub fn announce(&mut self) -> Option<(&mut Entry<V>, Headers)> {
        self.entries.announce()
    }

    #[inline]
    pub fn unannounced(&mut self, bucket: usize) -> Option<Headers> {
        self.entries.unannounced(bucket)
    }

    #[inline]
    fn apply<R>(&mut self, bucket: usize, change: impl FnOnce(&mut Row<V>) -> R) -> R {
        let row = &mut self.entries.at(bucket).row;
        let had_value = row.value.is_some();
        if !had_value || row.has_expired(self.time.stream.get()) {
            *row = Row::ABSENT;
        }
        let result = change(row);
        if row.can_expire() {
            self.expiry.note(row.expires);
        }
        if row.value.is_some() != had_value {
            self.reindex(bucket);
            self.estimate(bucket);
        }
        result
    }

    /// Makes an entry for a key that has none. Also says whether it may hide a value on disk.
    fn admit(&mut self, hash: u64, key: &[u8], access: Access) -> Result<(usize, bool)> {
        let on_disk = !self.coverage.contains(key);
        if on_disk && access == Access::Read {
            return Ok((self.fetch(hash, key)?, false));
        }
        self.check()?;
        let bucket = self.entries.insert(hash, Entry::new(Bytes::new(key), Row::ABSENT, on_disk));
        self.charge(bucket, 0);
        Ok((bucket, on_disk))
    }

    /// Makes an entry from what the disk holds. An absent key gets one too, since it may well be asked for again.
    fn fetch(&mut self, hash: u64, key: &[u8]) -> Result<usize> {
        self.check()?;
        self.make_room_to_load();
        let stored = self.backing.as_mut().map_or(Ok(Row::ABSENT), |backing| backing.archive.get(key));
        let decoded = stored.and_then(|row| self.values.decode(key, &row));
        let (row, weight) = decoded.map_err(|error| self.fail(error))?;
        Ok(self.insert_loaded(hash, Bytes::new(key), row, weight))
    }

    fn insert_loaded(&mut self, hash: u64, key: Bytes, row: Row<V>, weight: usize) -> usize {
        self.loaded += size_of::<Entry<V>>() + Bytes::heap_size(key.len()) + weight;
        let on_disk = row.value.is_some();
        let bucket = self.entries.insert(hash, Entry::new(key, row, on_disk));
        self.reindex(bucket);
        self.charge(bucket, weight);
        bucket
    }

    #[inline]
    fn reindex(&mut self, bucket: usize) {
        let Some(index) = &mut self.index else { return };
        let entry = self.entries.at(bucket);
        index.update(&entry.key, entry.row.value.is_some());
    }

    /// Charges for a value that has come or gone, until a flush gives its true length.
    #[inline]
    fn estimate(&mut self, bucket: usize) {
        if !mem::needs_drop::<V>() || self.backing.is_none() {
            return;
        }
        let Some(value) = &self.entries.at(bucket).row.value else { return self.charge(bucket, 0) };
        let values = &mut self.values;
        if values.until_sample == 0 {
            values.until_sample = SAMPLE_EVERY;
            // The flush reports a value that cannot be encoded.
            let length = values.format.encode(value, &mut self.buffer).ok().flatten().map_or(0, <[u8]>::len);
            values.typical_weight = (values.weigh)(length).max(values.typical_weight / 2);
        }
        values.until_sample -= 1;
        self.charge(bucket, self.values.typical_weight);
    }

    #[inline]
    fn charge(&mut self, bucket: usize, weight: usize) {
        self.entries.weigh(bucket, weight);
        self.report();
    }

    #[inline]
    fn report(&mut self) {
        let demand = self.demand();
        if let Some(backing) = &mut self.backing {
            backing.account.report_roughly(demand);
        }
    }

    /// The bytes in use.
    #[inline]
    fn size(&self) -> usize {
        let indexed = self.index.as_ref().map_or(0, |index| index.keys.len());
        self.entries.size() + self.mirrored + (indexed + 2 * self.coverage.len().saturating_sub(1)) * TREE_SLOT
    }

    #[inline]
    fn demand(&self) -> usize {
        self.size() + self.entries.coming_growth()
    }

    /// Lets one callback read more than fits in memory. An eviction visits every entry, so it waits until enough
    /// has been read to pay for that.
    fn make_room_to_load(&mut self) {
        if self.loaded > self.size() / 4 {
            self.evict();
        }
    }

    /// The size to which the cache must shrink, if it must.
    fn overdraft(&mut self) -> Option<usize> {
        let demand = self.demand();
        let account = &mut self.backing.as_mut()?.account;
        account.report(demand);
        account.overdraft()
    }

    /// If the cache must shrink, drops saved entries until the rest fill about half of what it is allowed.
    fn evict(&mut self) {
        while let Some(allowed) = self.overdraft() {
            let fraction = (allowed as f64 / self.size() as f64).min(1.0) / 2.0;
            let keep = ((self.entries.len() as f64 * fraction) as usize).saturating_sub(self.entries.unsaved());
            (self.index, self.coverage, self.loaded) = (None, above_disk(self.backing.as_ref()), 0);
            self.entries.evict(keep);
            if keep == 0 {
                self.overdraft();
                break;
            }
        }
    }

    #[inline]
    fn check(&self) -> Result<()> {
        match &self.failure {
            None => Ok(()),
            Some((text, false)) => Err(text.as_str().into()),
            Some((text, true)) => Err(Error::transient(text.as_str())),
        }
    }

    /// Empties the cache and covers nothing, so that every later call reaches [`Self::check`].
    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        self.failure = Some((error.to_string(), error.is_transient()));
        (self.entries, self.coverage, self.index) = (Entries::new(0), Coverage::nothing(), None);
        error
    }
}

/// What an empty cache covers. Stores whose keys rise with time never ask the disk about a new key.
fn above_disk(backing: Option<&Backing>) -> Coverage {
    Coverage::from(backing.map_or(Bytes::EMPTY, |backing| backing.archive.ceiling().clone()))
}

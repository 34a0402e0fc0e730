//! The cache's hash table, with the list of its changes in first-change order.
//!
//! Entries lie in the table itself, so a look-up touches one of them and follows no pointer. The list names them
//! by bucket, and each names its place in the list, so that the list can be mended when the table moves them.

mod evict;
mod weight;

use std::hash::{BuildHasher, Hasher};
use std::hint::black_box;
use std::mem;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use self::weight::Weight;
use super::bytes::{Bytes, same};
use super::row::Row;
use crate::record::{Header, Headers};

const UNCHANGED: u32 = u32::MAX;
const SUPERSEDED: u32 = u32::MAX;
/// How many scattered entries are fetched from memory at once, so that their cache misses overlap.
pub(super) const FETCH_AHEAD: usize = 32;

/// With a number for its value, it fills exactly one cache line.
pub(super) struct Entry<V> {
    pub key: Bytes,
    pub row: Row<V>,
    /// Its index in the list of changes.
    place: u32,
    weight: Weight,
    /// The disk lacks this version, so it cannot be evicted.
    unsaved: bool,
    /// The disk may hold some version.
    pub on_disk: bool,
    /// It was used again since it came in, or since the last eviction.
    reused: bool,
}

impl<V> Entry<V> {
    pub fn new(key: Bytes, row: Row<V>, on_disk: bool) -> Self {
        Self { key, row, place: UNCHANGED, weight: Weight::ZERO, unsaved: false, on_disk, reused: false }
    }

    pub fn is_unsaved(&self) -> bool {
        self.unsaved
    }
}

#[derive(Clone, Copy)]
struct Change {
    bucket: u32,
    /// Whether anybody may have been told of a value. If not, a delete is no news.
    was_known: bool,
}

/// How far the list of changes had got.
#[derive(Clone, Copy)]
pub(super) struct ListEnd {
    changes: usize,
    announced: usize,
}

/// Where an entry stood in the list of changes.
pub(super) struct Listing {
    place: u32,
    headers: Headers,
}

impl Listing {
    pub fn is_after(&self, end: ListEnd) -> bool {
        self.place != UNCHANGED && self.place as usize >= end.changes
    }
}

pub(super) struct Entries<V> {
    table: HashTable<Entry<V>>,
    hasher: FixedState,
    changes: Vec<Change>,
    /// By place in `changes`, and no longer than needed.
    headers: Vec<Headers>,
    /// About what `headers` take.
    header_bytes: usize,
    /// How many of `changes` have gone downstream.
    announced: usize,
    unsaved: usize,
    /// The sum of the weights.
    heap: usize,
}

impl<V> Entries<V> {
    pub fn new(seed: u64) -> Self {
        Self::around(HashTable::new(), FixedState::with_seed(seed))
    }

    fn around(table: HashTable<Entry<V>>, hasher: FixedState) -> Self {
        Self {
            table,
            hasher,
            changes: Vec::new(),
            headers: Vec::new(),
            header_bytes: 0,
            announced: 0,
            unsaved: 0,
            heap: 0,
        }
    }

    pub fn clear(&mut self) {
        *self = Self::around(HashTable::new(), self.hasher.clone());
    }

    /// Empties it, but keeps room for as many entries again.
    pub fn recycle(&mut self) {
        let typical = self.table.len() * 2;
        self.table.clear();
        self.table.shrink_to(typical, |_| 0);
        self.clear_changes();
        (self.unsaved, self.heap) = (0, 0);
    }

    /// Brings the likely entries for these hashes into the processor's cache, all at once.
    #[inline]
    pub fn fetch_ahead(&self, hashes: &[u64]) {
        touch(hashes.iter().filter_map(|&hash| self.table.find(hash, |_| true)));
    }

    #[inline]
    pub fn hash(&self, key: &[u8]) -> u64 {
        hash(&self.hasher, key)
    }

    #[inline]
    pub fn find(&self, hash: u64, key: &[u8]) -> Option<usize> {
        self.table.find_bucket_index(hash, |entry| same(&entry.key, key))
    }

    /// Finds an entry, and counts that as a reason to keep it.
    #[inline]
    pub fn reuse(&mut self, hash: u64, key: &[u8]) -> Option<usize> {
        let bucket = self.find(hash, key)?;
        self.at(bucket).reused = true;
        Some(bucket)
    }

    /// A bucket holds until the next insert or eviction.
    #[inline]
    pub fn at(&mut self, bucket: usize) -> &mut Entry<V> {
        self.table.get_bucket_mut(bucket).expect("the bucket is in use")
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry<V>> {
        self.table.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entry<V>> {
        self.table.iter_mut()
    }

    /// The key must be new.
    #[inline]
    pub fn insert(&mut self, key_hash: u64, entry: Entry<V>) -> usize {
        if self.table.len() == self.table.capacity() {
            self.grow();
        }
        self.heap += entry.weight.bytes();
        self.unsaved += usize::from(entry.unsaved);
        self.table.insert_unique(key_hash, entry, |entry| hash(&self.hasher, &entry.key)).bucket_index()
    }

    #[cold]
    fn grow(&mut self) {
        self.table.reserve(1, |entry| hash(&self.hasher, &entry.key));
        self.mend_changes();
    }

    fn mend_changes(&mut self) {
        if self.changes.is_empty() {
            return;
        }
        for bucket in self.table.iter_buckets() {
            if let Some(entry) = self.table.get_bucket(bucket).filter(|entry| entry.place != UNCHANGED) {
                self.changes[entry.place as usize].bucket = bucket as u32;
            }
        }
    }

    /// The entry must not be in the list of changes.
    pub fn remove(&mut self, bucket: usize) {
        if let Ok(occupied) = self.table.get_bucket_entry(bucket) {
            let (entry, _) = occupied.remove();
            self.heap -= entry.weight.bytes();
            self.unsaved -= usize::from(entry.unsaved);
        }
    }

    /// Charges an entry for its key, and for `value` bytes outside the table.
    #[inline]
    pub fn weigh(&mut self, bucket: usize, value: usize) {
        let entry = self.at(bucket);
        let weight = Weight::of(Bytes::heap_size(entry.key.len()) + value);
        let before = mem::replace(&mut entry.weight, weight);
        self.heap = self.heap + weight.bytes() - before.bytes();
    }

    #[inline]
    pub fn mark_unsaved(&mut self, bucket: usize) {
        let before = mem::replace(&mut self.at(bucket).unsaved, true);
        self.unsaved += usize::from(!before);
    }

    /// Lists an entry that is about to change. `unread` says that it may have a value that was never fetched.
    #[inline]
    pub fn mark_changed(&mut self, bucket: usize, unread: bool) {
        let (announced, next) = (self.announced, self.changes.len() as u32);
        let entry = self.at(bucket);
        let place = entry.place;
        if place != UNCHANGED && place as usize >= announced {
            return;
        }
        entry.place = next;
        let mut was_known = unread || entry.row.value.is_some();
        if let Some(earlier) = self.changes.get_mut(place as usize) {
            earlier.bucket = SUPERSEDED;
            was_known |= earlier.was_known;
        }
        self.changes.push(Change { bucket: bucket as u32, was_known });
        self.mark_unsaved(bucket);
    }

    /// Keeps the headers of the record that last changed a listed entry, and returns those before.
    #[inline]
    pub fn set_headers(&mut self, bucket: usize, headers: Headers) -> Headers {
        if headers.is_empty() && self.headers.is_empty() {
            return headers;
        }
        let place = self.at(bucket).place as usize;
        if self.headers.len() <= place {
            self.headers.resize(place + 1, Headers::default());
        }
        self.header_bytes = (self.header_bytes + heap_size(&headers)).saturating_sub(heap_size(&self.headers[place]));
        mem::replace(&mut self.headers[place], headers)
    }

    pub fn list_end(&self) -> ListEnd {
        ListEnd { changes: self.changes.len(), announced: self.announced }
    }

    pub fn listing(&mut self, bucket: usize) -> Listing {
        let place = self.at(bucket).place;
        Listing { place, headers: self.headers.get(place as usize).cloned().unwrap_or_default() }
    }

    /// Puts an entry back where it stood, and says whether that is on the list.
    pub fn relist(&mut self, bucket: usize, Listing { place, headers }: Listing) -> bool {
        self.at(bucket).place = place;
        let Some(change) = self.changes.get_mut(place as usize) else { return false };
        change.bucket = bucket as u32;
        self.set_headers(bucket, headers);
        true
    }

    /// Follows [`Self::relist`] of every entry listed since `end`.
    pub fn cut_list(&mut self, end: ListEnd) {
        self.changes.truncate(end.changes);
        self.headers.truncate(end.changes);
        self.announced = end.announced;
    }

    pub fn changes(&self) -> usize {
        self.changes.len()
    }

    /// The next change that has not gone downstream.
    #[inline]
    pub fn announce(&mut self) -> Option<(&mut Entry<V>, Headers)> {
        while self.announced < self.changes.len() {
            let place = self.announced;
            self.announced += 1;
            if let Some((bucket, true)) = self.change(place) {
                let headers = self.headers.get_mut(place).map(mem::take).unwrap_or_default();
                return Some((self.at(bucket), headers));
            }
        }
        None
    }

    /// The headers of an entry's change, if it has one that has not gone downstream.
    #[inline]
    pub fn unannounced(&mut self, bucket: usize) -> Option<Headers> {
        let place = self.at(bucket).place;
        let is_pending = place != UNCHANGED && place as usize >= self.announced;
        is_pending.then(|| self.headers.get(place as usize).cloned().unwrap_or_default())
    }

    /// Takes the entry at `place` off the list. Gives its bucket, and whether the change is news.
    #[inline]
    pub fn unlist(&mut self, place: usize) -> Option<(usize, bool)> {
        let (bucket, is_news) = self.change(place)?;
        self.at(bucket).place = UNCHANGED;
        Some((bucket, is_news))
    }

    /// Follows [`Self::unlist`] of every place.
    pub fn clear_changes(&mut self) {
        let typical = self.changes.len() * 2;
        self.changes.clear();
        self.changes.shrink_to(typical);
        (self.headers, self.header_bytes) = (Vec::new(), 0);
        self.announced = 0;
    }

    #[inline]
    fn change(&self, place: usize) -> Option<(usize, bool)> {
        if place.is_multiple_of(FETCH_AHEAD) {
            let ahead = self.changes[place..].iter().take(FETCH_AHEAD);
            touch(ahead.filter_map(|change| self.table.get_bucket(change.bucket as usize)));
        }
        let Change { bucket, was_known } = self.changes[place];
        let entry = self.table.get_bucket(bucket as usize)?;
        Some((bucket as usize, was_known || entry.row.value.is_some()))
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn unsaved(&self) -> usize {
        self.unsaved
    }

    /// The disk now has everything, so deleted keys need no entry to hide them.
    pub fn mark_all_saved(&mut self) {
        self.unsaved = 0;
        self.table.retain(|entry| {
            entry.unsaved = false;
            entry.on_disk = entry.row.value.is_some();
            if !entry.on_disk {
                self.heap -= entry.weight.bytes();
            }
            entry.on_disk
        });
    }

    #[inline]
    pub fn table_size(&self) -> usize {
        self.table.allocation_size()
    }

    /// The bytes in use.
    #[inline]
    pub fn size(&self) -> usize {
        self.table.allocation_size() + self.heap + self.header_bytes + self.changes.capacity() * size_of::<Change>()
    }

    /// The bytes that the table will soon ask for. Counting them lets an eviction come first.
    #[inline]
    pub fn coming_growth(&self) -> usize {
        let (buckets, length) = (self.table.num_buckets(), self.table.len());
        // Removals use up its room too. When none is left, a table that is over half full doubles.
        if self.table.capacity() - length < buckets / 8 && length > buckets / 16 * 7 {
            self.table.allocation_size() * 2
        } else {
            0
        }
    }

    /// Moves every entry to a table of another value type. `convert` also gives the bytes to charge for the value.
    pub fn convert<W>(&mut self, mut convert: impl FnMut(&[u8], V) -> (Option<W>, usize)) -> Entries<W> {
        let source = mem::replace(self, Self::around(HashTable::new(), self.hasher.clone()));
        let mut target = Entries::around(HashTable::with_capacity(source.len()), source.hasher);
        for Entry { key, mut row, unsaved, on_disk, .. } in source.table {
            let (value, size) = row.value.take().map_or((None, 0), |value| convert(&key, value));
            let bucket =
                target.insert(target.hash(&key), Entry { unsaved, ..Entry::new(key, row.with(value), on_disk) });
            target.weigh(bucket, size);
        }
        target
    }
}

#[inline]
fn hash(state: &FixedState, key: &[u8]) -> u64 {
    let mut hasher = state.build_hasher();
    hasher.write(key);
    hasher.finish()
}

/// Reads both ends of each entry. The reads do not depend on each other, so their cache misses overlap.
#[inline]
pub(super) fn touch<'a, V: 'a>(entries: impl Iterator<Item = &'a Entry<V>>) {
    black_box(
        entries.fold(0, |sum, entry| {
            sum ^ entry.place as usize ^ entry.key.len() ^ usize::from(entry.row.value.is_some())
        }),
    );
}

fn heap_size(headers: &Headers) -> usize {
    let text = |header: &Header| header.name.len() + header.value.as_ref().map_or(0, Vec::len);
    // With the list's own allocations, and the allocator's rounding.
    headers.iter().map(|header| 2 * size_of::<Header>() + text(header)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_with_a_number_fills_one_cache_line() {
        assert_eq!(size_of::<Entry<i64>>(), 64);
    }
}

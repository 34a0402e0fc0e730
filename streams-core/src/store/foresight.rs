//! Bringing the entries of several keys into the processor's cache at once.
//!
//! A look-up in a large table waits for memory twice. Made together, the waits of many overlap.

use super::entries::Entries;
use super::lookup::{KeyEncoder, Lookup};

const MOST_KEYS: usize = 64;
/// A smaller table is likely to be in the processor's cache already, and encoding its keys twice would not pay.
const SMALLEST_TABLE: usize = 3 << 20;

/// Gathers the keys.
pub(crate) struct Foresight<'a, K, V> {
    entries: &'a Entries<V>,
    keys: &'a mut KeyEncoder<K>,
    hashes: [u64; MOST_KEYS],
    count: usize,
}

impl<'a, K, V> Foresight<'a, K, V> {
    /// Calls `list` only if it is worth the while.
    #[inline]
    pub(super) fn prepare(entries: &'a Entries<V>, keys: &'a mut KeyEncoder<K>, list: impl FnOnce(&mut Self)) {
        if entries.table_size() >= SMALLEST_TABLE {
            let mut foresight = Self { entries, keys, hashes: [0; MOST_KEYS], count: 0 };
            list(&mut foresight);
            entries.fetch_ahead(&foresight.hashes[..foresight.count]);
        }
    }

    #[inline]
    pub fn add<Q: Lookup<K> + ?Sized>(&mut self, key: &Q) {
        if self.count < MOST_KEYS && key.write(self.keys).is_ok() {
            self.hashes[self.count] = self.entries.hash(&self.keys.bytes);
            self.count += 1;
        }
    }
}

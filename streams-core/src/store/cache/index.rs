//! The cached keys in order, as far up as scans have reached.
//!
//! A store whose keys rise with time is scanned only at its old end. Its new keys then cost no tree insertion and no
//! memory, and are sorted in bulk when their turn comes.

use std::collections::BTreeSet;

use crate::store::bytes::{Bytes, Limit};
use crate::store::entries::Entries;

const SAMPLE: usize = 256;
/// An extension visits every entry, so it takes in at least one in this many.
const STRIDE: usize = 8;

pub(super) struct Index {
    /// Of the entries below `end` that have a value.
    pub keys: BTreeSet<Bytes>,
    pub end: Limit,
}

impl Default for Index {
    fn default() -> Self {
        Self { keys: BTreeSet::new(), end: Limit::Before(Bytes::EMPTY) }
    }
}

impl Index {
    #[inline]
    pub fn update(&mut self, key: &Bytes, has_value: bool) {
        match has_value {
            _ if !self.end.admits(key) => false,
            true => self.keys.insert(key.clone()),
            false => self.keys.remove(key),
        };
    }

    /// Moves the end to `needed`, which is above it, or further.
    #[cold]
    pub fn extend<V>(&mut self, needed: &Limit, entries: &Entries<V>) {
        // The table is in the order of the hashes, so its first entries are a fair sample.
        let sample = entries.iter().take(SAMPLE).filter(|entry| entry.row.value.is_some());
        let mut beyond = Vec::from_iter(sample.map(|entry| &entry.key).filter(|key| !needed.admits(key)));
        beyond.sort_unstable();
        let end = beyond.get(SAMPLE / STRIDE).map_or(Limit::End, |key| Limit::Before(Bytes::clone(key)));
        let keys = entries.iter().filter(|entry| entry.row.value.is_some()).map(|entry| &entry.key);
        self.keys.append(&mut keys.filter(|key| !self.end.admits(key) && end.admits(key)).cloned().collect());
        self.end = end;
    }
}

//! The undo log of the record in hand: each row as it was, and where it stood in the list of changes.

use super::Cache;
use crate::store::bytes::Bytes;
use crate::store::entries::{ListEnd, Listing};
use crate::store::row::Row;

pub(super) struct UndoLog<V> {
    duplicate: fn(&Row<V>) -> Row<V>,
    /// The [`TaskTime::attempt`](crate::time::TaskTime::attempt) that the rest belongs to.
    attempt: u64,
    end: ListEnd,
    rows: Vec<(Bytes, Row<V>, Listing)>,
}

impl<V> Cache<V> {
    pub fn allow_undo(&mut self)
    where
        V: Clone,
    {
        self.undo = Some(UndoLog { duplicate: Row::clone, attempt: 0, end: self.entries.list_end(), rows: Vec::new() });
    }

    #[inline]
    pub(super) fn may_be_undone(&self) -> bool {
        self.time.attempt.get() != 0
    }

    /// Call before an entry changes, if the change [may be undone](Self::may_be_undone).
    pub(super) fn remember(&mut self, bucket: usize) {
        let Some(log) = &mut self.undo else { return };
        if log.attempt != self.time.attempt.get() {
            (log.attempt, log.end) = (self.time.attempt.get(), self.entries.list_end());
            log.rows.clear();
            log.rows.shrink_to(64);
        }
        let listing = self.entries.listing(bucket);
        // An entry that this attempt has listed is in the log already.
        if !listing.is_after(log.end) {
            let entry = self.entries.at(bucket);
            log.rows.push((entry.key.clone(), (log.duplicate)(&entry.row), listing));
        }
    }

    pub(super) fn undo_attempt(&mut self) {
        let attempt = self.time.attempt.get();
        let Some(log) = self.undo.as_mut().filter(|log| log.attempt == attempt) else { return };
        let (end, rows) = (log.end, std::mem::take(&mut log.rows));
        for (key, row, listing) in rows.into_iter().rev() {
            // Changed entries are never evicted, so only a cache that has failed can lack one.
            let Some(bucket) = self.entries.find(self.entries.hash(&key), &key) else { return };
            self.entries.at(bucket).row = row;
            let is_listed = self.entries.relist(bucket, listing);
            self.reindex(bucket);
            let entry = self.entries.at(bucket);
            if !is_listed && entry.row.value.is_none() && !entry.on_disk {
                self.entries.remove(bucket);
            }
        }
        self.entries.cut_list(end);
    }
}

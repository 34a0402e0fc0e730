//! One partition.
//!
//! Every reader reads committed records only, so markers and aborted records are kept as gaps in the offsets.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use hashbrown::HashMap;

use crate::broker::{BrokerError, BrokerResult, Edge};
use crate::record::{RawRecord, Record};

pub(super) type StoredRecord = Record<Option<Arc<[u8]>>, Option<Arc<[u8]>>>;

/// How many records a fetch returns at most.
const FETCH_RECORDS: usize = 256;
/// What an entry weighs besides its key and value.
const ENTRY_BYTES: usize = 128;
/// A log is compacted when its weight has doubled and grown by this, which keeps the cost per byte constant.
const COMPACTION_SLACK: usize = 64 * ENTRY_BYTES;

struct Entry {
    offset: i64,
    record: StoredRecord,
    /// The epoch of the transactional writer.
    epoch: Option<u64>,
    appended: Duration,
}

struct Reader {
    id: u64,
    fetched: i64,
    waker: Waker,
}

#[derive(Default)]
pub(super) struct Log {
    entries: VecDeque<Entry>,
    start: i64,
    end: i64,
    /// Each open transaction's epoch and first offset, oldest first.
    open: Vec<(u64, i64)>,
    readers: Vec<Reader>,
    /// The weight that the last compaction left, and that of all appended since.
    kept: usize,
    added: usize,
}

impl Log {
    pub fn edge(&self, edge: Edge) -> i64 {
        match edge {
            Edge::Start => self.start,
            Edge::Stable => self.open.first().map_or(self.end, |&(_, first)| first),
            Edge::End => self.end,
        }
    }

    /// Whether this epoch has a transaction open here.
    pub fn is_open(&self, epoch: u64) -> bool {
        self.open.iter().any(|&(open, _)| open == epoch)
    }

    pub fn append(&mut self, record: &RawRecord<'_>, epoch: Option<u64>, now: Duration) -> i64 {
        let offset = self.end;
        if let Some(epoch) = epoch.filter(|&epoch| !self.is_open(epoch)) {
            self.open.push((epoch, offset));
        }
        let record = record.clone().map(|key, value| (key.map(Arc::from), value.map(Arc::from)));
        self.added += weight(&record);
        self.entries.push_back(Entry { offset, record, epoch, appended: now });
        self.end += 1;
        if self.open.is_empty() {
            self.wake_readers();
        }
        offset
    }

    /// Writes the transaction's marker.
    pub fn end_transaction(&mut self, epoch: u64, commit: bool) {
        let Some(index) = self.open.iter().position(|&(open, _)| open == epoch) else { return };
        let (_, first) = self.open.remove(index);
        if !commit {
            let tail = self.entries.split_off(self.index_of(first));
            self.entries.extend(tail.into_iter().filter(|entry| entry.epoch != Some(epoch)));
        }
        self.end += 1;
        self.wake_readers();
    }

    pub fn add_reader(&mut self, id: u64, offset: i64, waker: Waker) {
        self.readers.push(Reader { id, fetched: offset, waker });
    }

    pub fn remove_reader(&mut self, id: u64) {
        self.readers.retain(|reader| reader.id != id);
    }

    /// Adds the next committed records to `batch`, and returns the offset to fetch from next.
    pub fn fetch(&mut self, reader: u64, from: i64, batch: &mut VecDeque<(i64, StoredRecord)>) -> BrokerResult<i64> {
        if from < self.start || from > self.end {
            return Err(BrokerError::OutOfRange);
        }
        let next = {
            let mut entries = self.committed_from(from);
            batch.extend(entries.by_ref().take(FETCH_RECORDS).map(|entry| (entry.offset, entry.record.clone())));
            entries.next().map_or(self.edge(Edge::Stable).max(from), |entry| entry.offset)
        };
        self.readers.iter_mut().filter(|each| each.id == reader).for_each(|reader| reader.fetched = next);
        Ok(next)
    }

    pub fn has_committed_from(&self, offset: i64) -> bool {
        self.committed_from(offset).next().is_some()
    }

    pub fn purge(&mut self, below: i64) {
        if below > self.start && below <= self.end {
            let purged = self.entries.drain(..self.index_of(below)).map(|entry| weight(&entry.record)).sum();
            self.kept = self.kept.saturating_sub(purged);
            self.start = below;
        }
    }

    /// Keeps only each key's last record, sparing what is uncommitted and what a reader has yet to fetch.
    pub fn compact_if_due(&mut self, tombstone_retention: Duration, now: Duration) {
        if self.added < self.kept + COMPACTION_SLACK {
            return;
        }
        let limit = self.readers.iter().map(|reader| reader.fetched).fold(self.edge(Edge::Stable), i64::min);
        let cleanable = self.entries.range(..self.index_of(limit));
        let last: HashMap<_, _> = cleanable.map(|entry| (entry.record.key.clone(), entry.offset)).collect();
        self.entries.retain(|entry| {
            let expired = entry.record.value.is_none() && now - entry.appended >= tombstone_retention;
            entry.offset >= limit || (last[&entry.record.key] == entry.offset && !expired)
        });
        (self.kept, self.added) = (self.entries.iter().map(|entry| weight(&entry.record)).sum(), 0);
    }

    fn committed_from(&self, offset: i64) -> impl Iterator<Item = &Entry> {
        let stable = self.edge(Edge::Stable);
        self.entries.range(self.index_of(offset)..).take_while(move |entry| entry.offset < stable)
    }

    /// The index of the first entry at or past `offset`.
    fn index_of(&self, offset: i64) -> usize {
        // Every step asks each feed for more, and most are at the end.
        if offset >= self.end {
            return self.entries.len();
        }
        self.entries.partition_point(|entry| entry.offset < offset)
    }

    fn wake_readers(&self) {
        self.readers.iter().for_each(|reader| reader.waker.wake_by_ref());
    }
}

fn weight(Record { key, value, .. }: &StoredRecord) -> usize {
    ENTRY_BYTES + key.as_deref().map_or(0, <[u8]>::len) + value.as_deref().map_or(0, <[u8]>::len)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{Timestamp, secs};

    fn write(log: &mut Log, key: u32, value: Option<&[u8]>, retention: Duration) {
        log.append(&Record::new(Some(&key.to_be_bytes()[..]), value, Timestamp(1)), None, Duration::ZERO);
        log.compact_if_due(retention, Duration::ZERO);
    }

    #[test]
    fn compaction_bounds_a_log_by_its_live_keys() {
        let mut log = Log::default();
        for key in 10..10_000 {
            write(&mut log, key % 10, Some(b"updated"), Duration::ZERO);
            write(&mut log, key, Some(b"short-lived"), Duration::ZERO);
            write(&mut log, key, None, Duration::ZERO);
        }
        assert!((10..100).contains(&log.entries.len()), "{} entries", log.entries.len());
    }

    #[test]
    fn many_small_keys_do_not_shelter_old_copies_of_a_large_value() {
        let mut log = Log::default();
        (1..=1000).for_each(|key| write(&mut log, key, Some(b"small"), Duration::ZERO));
        for _ in 0..20 {
            write(&mut log, 0, Some(&[0; 200_000]), Duration::ZERO);
            assert!(log.entries.len() <= 1002, "{} entries", log.entries.len());
        }
    }

    #[test]
    fn compaction_spares_young_tombstones_and_unread_records() {
        let mut log = Log::default();
        (0..500).for_each(|key| write(&mut log, key, None, secs(1)));
        log.add_reader(1, 500, Waker::noop().clone());
        (0..2000).for_each(|_| write(&mut log, 1000, Some(b"unread"), secs(1)));
        assert_eq!(log.entries.len(), 2500);
    }
}

//! Values that an operator holds by key until it sends them on, in a table like a store's but with nothing behind it.

use std::marker::PhantomData;
use std::ops::Range;

use super::Disk;
use super::budget::Account;
use super::bytes::Bytes;
use super::cache::decoded_weight;
use super::entries::{Entries, Entry};
use super::row::Row;
use crate::codec::{Binary, Codec, Data, Key, Ordered};
use crate::error::Result;
use crate::record::{Headers, Record};

/// How many look-ups wait for each other, so that their cache misses overlap.
const QUEUE: usize = 48;
/// More would make a commit wait too long.
const MOST_KEYS: usize = 200_000;
/// How many keys come between two looks at the budget.
const CHECK_EVERY: usize = 1024;
const SAMPLE: usize = 8;

pub(crate) struct Staging<K, V> {
    entries: Entries<V>,
    /// Each with its key's place in `queued_keys`.
    queue: Vec<Record<Range<usize>, V>>,
    queued_keys: Vec<u8>,
    key: Vec<u8>,
    account: Account,
    /// It is not full before it has this many keys.
    check_at: usize,
    keys: PhantomData<K>,
}

impl<K: Key, V: Data> Staging<K, V> {
    pub fn new(disk: &Disk) -> Self {
        Self {
            entries: Entries::new(fastrand::u64(..)),
            queue: Vec::new(),
            queued_keys: Vec::new(),
            key: Vec::new(),
            account: disk.open_staging_account(),
            check_at: CHECK_EVERY,
            keys: PhantomData,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.len() == 0 && self.queue.is_empty()
    }

    /// Whether it should be drained without waiting for a commit.
    #[inline]
    pub fn is_full(&mut self) -> bool {
        self.entries.len() >= self.check_at && !self.find_room()
    }

    #[cold]
    fn find_room(&mut self) -> bool {
        let size = self.weigh_values() + self.entries.size() + self.entries.coming_growth();
        self.account.report(size);
        let has_room = self.entries.len() < MOST_KEYS && self.account.overdraft().is_none();
        self.check_at += if has_room { CHECK_EVERY } else { 0 };
        has_room
    }

    /// The table is in the order of the hashes, so its first entries are a fair sample.
    fn weigh_values(&mut self) -> usize {
        self.key.clear();
        let sample = self.entries.iter().take(SAMPLE).filter_map(|entry| entry.row.value.as_ref());
        // A value that cannot be encoded is reported if it is ever written.
        sample.for_each(|value| drop(Binary::encode(value, &mut self.key)));
        decoded_weight::<V>(self.key.len() / SAMPLE) * self.entries.len()
    }

    /// The key's row, which is [`Row::ABSENT`] at first. `headers` are swapped with those that it had.
    #[inline]
    pub fn row(&mut self, key: &K, headers: &mut Headers) -> Result<&mut Row<V>> {
        self.key.clear();
        encode(key, &mut self.key)?;
        let hash = self.entries.hash(&self.key);
        let bucket = place(&mut self.entries, hash, &self.key);
        *headers = self.entries.set_headers(bucket, std::mem::take(headers));
        Ok(&mut self.entries.at(bucket).row)
    }

    /// The key's settled value.
    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Result<Option<&mut V>> {
        self.key.clear();
        encode(key, &mut self.key)?;
        let Some(bucket) = self.entries.find(self.entries.hash(&self.key), &self.key) else { return Ok(None) };
        Ok(self.entries.at(bucket).row.value.as_mut())
    }

    /// Merges a value into its key's row, now or at the latest in [`Self::settle`].
    #[inline]
    pub fn enqueue(&mut self, record: Record<K, V>, merge: impl Fn(&mut Option<V>, V) -> Result<()>) -> Result<()> {
        let start = self.queued_keys.len();
        encode(&record.key, &mut self.queued_keys)?;
        let Record { value, timestamp, headers, .. } = record;
        self.queue.push(Record { key: start..self.queued_keys.len(), value, timestamp, headers });
        if self.queue.len() == QUEUE { self.settle(merge) } else { Ok(()) }
    }

    pub fn settle(&mut self, merge: impl Fn(&mut Option<V>, V) -> Result<()>) -> Result<()> {
        // Hashing a key just after writing it would wait for the write.
        let mut hashes = [0; QUEUE];
        for (hash, record) in hashes.iter_mut().zip(&self.queue) {
            *hash = self.entries.hash(&self.queued_keys[record.key.clone()]);
        }
        self.entries.fetch_ahead(&hashes[..self.queue.len()]);
        for (Record { key, value, timestamp, headers }, &hash) in self.queue.drain(..).zip(&hashes) {
            let bucket = place(&mut self.entries, hash, &self.queued_keys[key]);
            self.entries.set_headers(bucket, headers);
            let row = &mut self.entries.at(bucket).row;
            merge(&mut row.value, value)?;
            row.timestamp = row.timestamp.max(timestamp);
        }
        self.queued_keys.clear();
        Ok(())
    }

    /// Takes every settled value out, in the order in which their keys first came.
    pub fn drain(&mut self, mut send: impl FnMut(Record<K, V>) -> Result<()>) -> Result<()> {
        // The tasks that share it all ask, and only the first finds anything. Its size must not follow the others.
        if self.entries.len() == 0 {
            return Ok(());
        }
        while let Some((Entry { key, row, .. }, headers)) = self.entries.announce() {
            if let Some(value) = row.value.take() {
                send(Record { key: Ordered::decode(key)?, value, timestamp: row.timestamp, headers })?;
            }
        }
        self.entries.recycle();
        self.account.report(self.entries.size());
        self.check_at = CHECK_EVERY;
        Ok(())
    }
}

#[inline]
fn encode(key: &impl Key, out: &mut Vec<u8>) -> Result<()> {
    Ordered::write(key, out).map_err(|error| error.context("cannot encode the key"))
}

#[inline]
fn place<V>(entries: &mut Entries<V>, hash: u64, key: &[u8]) -> usize {
    entries.find(hash, key).unwrap_or_else(|| {
        let bucket = entries.insert(hash, Entry::new(Bytes::new(key), Row::ABSENT, false));
        entries.mark_changed(bucket, false);
        entries.weigh(bucket, 0);
        bucket
    })
}

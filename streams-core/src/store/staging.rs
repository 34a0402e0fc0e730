//! Values that an operator holds by key until it sends them on, in a table like a store's but with nothing behind it.

use std::marker::PhantomData;

use super::Disk;
use super::budget::Account;
use super::bytes::Bytes;
use super::entries::{Entries, Entry};
use super::row::Row;
use crate::codec::{Codec, Key, Ordered};
use crate::error::Result;
use crate::record::{Headers, Record};

/// How many look-ups wait for each other, so that their cache misses overlap.
const QUEUE: usize = 48;
/// More would make a commit wait too long.
const MOST_KEYS: usize = 200_000;
/// How many keys come between two looks at the budget.
const CHECK_EVERY: usize = 1024;

pub(crate) struct Staging<K, V> {
    entries: Entries<V>,
    /// Each with its key's hash.
    queue: Vec<(u64, Record<Bytes, V>)>,
    key: Vec<u8>,
    account: Account,
    /// It is not full before it has this many keys.
    check_at: usize,
    keys: PhantomData<K>,
}

impl<K: Key, V> Staging<K, V> {
    pub fn new(disk: &Disk) -> Self {
        Self {
            entries: Entries::new(fastrand::u64(..)),
            queue: Vec::new(),
            key: Vec::new(),
            account: disk.open_staging_account(),
            check_at: CHECK_EVERY,
            keys: PhantomData,
        }
    }

    /// Whether it should be drained without waiting for a commit.
    #[inline]
    pub fn is_full(&mut self) -> bool {
        self.entries.len() >= self.check_at && !self.find_room()
    }

    #[cold]
    fn find_room(&mut self) -> bool {
        self.account.report(self.entries.size() + self.entries.coming_growth());
        let has_room = self.entries.len() < MOST_KEYS && self.account.overdraft().is_none();
        self.check_at += if has_room { CHECK_EVERY } else { 0 };
        has_room
    }

    /// The key's row, which is [`Row::ABSENT`] at first. `headers` are swapped with those that it had.
    #[inline]
    pub fn row(&mut self, key: &K, headers: &mut Headers) -> Result<&mut Row<V>> {
        let hash = self.encode(key)?;
        let bucket = place(&mut self.entries, hash, &self.key);
        *headers = self.entries.set_headers(bucket, std::mem::take(headers));
        Ok(&mut self.entries.at(bucket).row)
    }

    /// Merges a value into its key's row, now or at the latest in [`Self::settle`].
    #[inline]
    pub fn enqueue(&mut self, record: Record<K, V>, merge: impl Fn(&mut Option<V>, V) -> Result<()>) -> Result<()> {
        let hash = self.encode(&record.key)?;
        self.queue.push((hash, record.map(|_, value| (Bytes::new(&self.key), value))));
        if self.queue.len() == QUEUE {
            self.settle(merge)?;
        }
        Ok(())
    }

    pub fn settle(&mut self, merge: impl Fn(&mut Option<V>, V) -> Result<()>) -> Result<()> {
        self.entries.fetch_ahead(self.queue.iter().map(|(hash, _)| *hash));
        for (hash, Record { key, value, timestamp, headers }) in self.queue.drain(..) {
            let bucket = place(&mut self.entries, hash, &key);
            self.entries.set_headers(bucket, headers);
            let row = &mut self.entries.at(bucket).row;
            merge(&mut row.value, value)?;
            row.timestamp = row.timestamp.max(timestamp);
        }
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

    /// Gives the hash.
    #[inline]
    fn encode(&mut self, key: &K) -> Result<u64> {
        self.key.clear();
        Ordered::write(key, &mut self.key).map_err(|error| error.context("cannot encode the key"))?;
        Ok(self.entries.hash(&self.key))
    }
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

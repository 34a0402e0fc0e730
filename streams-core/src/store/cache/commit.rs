//! What a shard does with its cache, whatever the values' type: restore, flush and save.

use super::{Access, Backing, Cache, Expiry, above_disk};
use crate::error::Result;
use crate::record::{RawRecord, Record};
use crate::store::archive::{Checkpoint, PutRow};
use crate::store::bytes::head;
use crate::store::entries::{Entry, FETCH_AHEAD, touch};
use crate::store::row::Row;
use crate::time::Timestamp;

pub(in crate::store) trait Untyped {
    /// Applies a changelog record.
    fn restore(&mut self, record: &RawRecord) -> Result<()>;

    fn is_dirty(&self) -> bool;

    fn is_blank(&self) -> bool;

    /// Takes back the changes of the attempt in hand.
    fn undo(&mut self);

    /// Encodes the entries that the disk lacks, in any order.
    fn visit_unsaved(&mut self, put: &mut PutRow) -> Result<()>;

    fn stream_time(&self) -> Timestamp;

    /// Counts the mirror's present size as its own.
    fn charge_for_mirror(&mut self, bytes: usize);

    /// The entries in memory, and their bytes.
    fn usage(&self) -> (usize, usize);

    /// Encodes each changed entry once, in the order of their first changes.
    fn flush(&mut self, log: &mut dyn FnMut(&RawRecord) -> Result<()>) -> Result<()>;

    /// How many entries the disk lacks.
    fn unsaved(&self) -> usize;

    /// Writes the unsaved entries to disk. None may be uncommitted.
    fn save(&mut self, checkpoint: &Checkpoint) -> Result<()>;

    fn must_shrink(&mut self) -> bool;

    /// Drops saved entries, if the cache must shrink.
    fn shrink(&mut self);

    fn backing(&mut self) -> Option<&mut Backing>;

    fn expire(&mut self) -> Result<bool>;

    /// From now on, values are what their codec makes of them.
    fn round_trip(&mut self) -> Result<()>;

    fn wipe(&mut self) -> Result<()>;

    /// Gives back the memory and the database, although handles to the store may live on.
    fn release(&mut self);
}

impl<V> Untyped for Cache<V> {
    fn restore(&mut self, record: &RawRecord) -> Result<()> {
        let key = record.key.ok_or("it has no key")?;
        let (row, weight) =
            self.values.decode(key, &Row::from_changelog(record.value, record.timestamp, &record.headers)?)?;
        let hash = self.entries.hash(key);
        let bucket = match self.entries.reuse(hash, key) {
            Some(bucket) => bucket,
            None => self.admit(hash, key, Access::Blind)?.0,
        };
        if row.can_expire() {
            self.expiry.note(row.expires);
        }
        self.entries.at(bucket).row = row;
        self.entries.mark_unsaved(bucket);
        self.reindex(bucket);
        self.settle(bucket, weight);
        Ok(())
    }

    fn undo(&mut self) {
        self.undo_attempt();
    }

    fn is_blank(&self) -> bool {
        self.entries.len() == 0 && self.backing.as_ref().is_none_or(|backing| backing.archive.ceiling().is_empty())
    }

    fn visit_unsaved(&mut self, put: &mut PutRow) -> Result<()> {
        self.check()?;
        let mut unsaved = self.entries.iter().filter(|entry| entry.is_unsaved());
        unsaved.try_for_each(|Entry { key, row, .. }| put(key, self.values.encode(key, row, &mut self.buffer)?))
    }

    fn stream_time(&self) -> Timestamp {
        self.time.stream.get()
    }

    fn charge_for_mirror(&mut self, bytes: usize) {
        self.mirrored = bytes;
    }

    fn usage(&self) -> (usize, usize) {
        (self.entries.len(), self.size())
    }

    fn is_dirty(&self) -> bool {
        self.entries.changes() > 0 || self.failure.is_some()
    }

    fn flush(&mut self, log: &mut dyn FnMut(&RawRecord) -> Result<()>) -> Result<()> {
        self.check()?;
        for place in 0..self.entries.changes() {
            if let Some((bucket, is_news)) = self.entries.unlist(place) {
                let weight = if is_news { self.log(bucket, log).map_err(|error| self.fail(error))? } else { 0 };
                self.settle(bucket, weight);
            }
        }
        self.entries.clear_changes();
        Ok(())
    }

    fn unsaved(&self) -> usize {
        self.entries.unsaved()
    }

    fn save(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.check()?;
        let Some(backing) = &mut self.backing else { return Ok(()) };
        let checkpoint = Checkpoint { earliest_expiry: self.expiry.earliest(), ..checkpoint.clone() };
        let mut unsaved = Vec::with_capacity(self.entries.unsaved());
        unsaved.extend(self.entries.iter().filter(|entry| entry.is_unsaved()).map(|entry| (head(&entry.key), entry)));
        unsaved.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.key.cmp(&b.1.key)));
        backing.archive.write(&checkpoint, |put| {
            for run in unsaved.chunks(FETCH_AHEAD) {
                touch(run.iter().map(|&(_, entry)| entry));
                for (_, Entry { key, row, .. }) in run {
                    put(key, self.values.encode(key, row, &mut self.buffer)?)?;
                }
            }
            Ok(())
        })?;
        self.entries.mark_all_saved();
        Ok(())
    }

    fn must_shrink(&mut self) -> bool {
        self.overdraft().is_some()
    }

    fn shrink(&mut self) {
        self.evict();
    }

    fn backing(&mut self) -> Option<&mut Backing> {
        self.backing.as_mut()
    }

    fn expire(&mut self) -> Result<bool> {
        self.check()?;
        self.expire_slice()
    }

    fn round_trip(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.values.round_trip, true) {
            for Entry { key, row, .. } in self.entries.iter_mut() {
                *row = self.values.decode(key, &self.values.encode(key, row, &mut self.buffer)?)?.0;
            }
        }
        Ok(())
    }

    fn wipe(&mut self) -> Result<()> {
        if let Some(backing) = &mut self.backing {
            backing.archive.wipe()?;
        }
        self.entries.clear();
        (self.coverage, self.index) = (above_disk(self.backing.as_ref()), None);
        self.expiry = Expiry::new(Timestamp::MAX);
        Ok(())
    }

    fn release(&mut self) {
        self.fail(format!("store `{}` was used after its task closed", self.name()).into());
        self.backing = None;
    }
}

impl<V> Cache<V> {
    /// Gives the weight of the value.
    #[inline]
    fn log(&mut self, bucket: usize, log: &mut dyn FnMut(&RawRecord) -> Result<()>) -> Result<usize> {
        let Entry { key, row, .. } = self.entries.at(bucket);
        let encoded = self.values.encode(key, row, &mut self.buffer)?;
        // Kafka has no negative times, and a store can be written before its task has seen any.
        let timestamp = row.timestamp.max(Timestamp(0));
        let record = Record { key: Some(&**key), value: encoded.value, timestamp, headers: row.changelog_headers() };
        log(&record).map_err(|error| self.values.describe(error, key, "cannot write to the changelog"))?;
        if self.values.round_trip {
            *row = self.values.decode(key, &encoded)?.0;
        }
        Ok(encoded.value.map_or(0, |bytes| (self.values.weigh)(bytes.len())))
    }

    /// The changelog has this entry. If it is a delete with nothing on disk to hide, it has no more use.
    #[inline]
    fn settle(&mut self, bucket: usize, weight: usize) {
        let entry = self.entries.at(bucket);
        if entry.row.value.is_none() && !entry.on_disk {
            self.entries.remove(bucket);
        } else if std::mem::needs_drop::<V>() {
            self.entries.weigh(bucket, weight);
        }
    }
}

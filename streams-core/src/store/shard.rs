//! One partition of one store, as its task sees it: where it stands in its changelog, and when it goes to disk.
//!
//! The disk never holds uncommitted data, and its offset is written together with its rows. So after any crash it
//! is an older, consistent state, and only the changelog's tail is replayed.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tracing::warn;
use uuid::Uuid;

use super::archive::{Archive, Checkpoint};
use super::bytes::Bytes;
use super::cache::{Backing, Cache, Untyped, Values};
use super::mirror::{Mirror, Reflection, Standing};
use super::row::Row;
use super::timings::Timings;
use super::{ChangelogInfo, Disk, KeyValueStore, StoreSpec};
use crate::codec::{Data, Format, Key};
use crate::error::Result;
use crate::metrics::catalog::{CACHE_BYTES, CACHE_ENTRIES, DISK_BYTES};
use crate::metrics::{Metrics, Sheet};
use crate::record::RawRecord;
use crate::time::{Now, TaskTime, Timestamp, Wake, secs};

const CHECKPOINT_INTERVAL: Duration = secs(30);
/// Bounds the pause that one checkpoint makes.
const MOST_UNSAVED: usize = 1 << 20;
/// How soon an idle shard notices that others need its memory.
const PRESSURE_CHECK: Duration = secs(1);

pub(crate) struct Shard {
    spec: StoreSpec,
    changelog: Option<ChangelogInfo>,
    cache: Rc<RefCell<dyn Untyped>>,
    /// The same cache, until a typed one takes over.
    undecoded: Option<Rc<RefCell<Cache<Bytes>>>>,
    /// What a checkpoint would say now.
    reached: Checkpoint,
    /// What the one on disk says.
    saved: Checkpoint,
    /// The uptime at which the next checkpoint is due.
    due: Option<Duration>,
    /// The cache holds records that `reached` does not count yet.
    ahead: bool,
    /// Only if the store is queried.
    mirror: Option<Mirror>,
    /// The stream time at the last commit, by which queries tell what has expired. A standby knows none.
    committed_time: Timestamp,
    on_temporary_disk: bool,
}

impl Shard {
    /// `None` while another worker has it open. Local state that cannot be trusted is deleted.
    pub fn open(
        disk: &Arc<Disk>,
        spec: &StoreSpec,
        partition: i32,
        changelog: Option<ChangelogInfo>,
        now: Now,
    ) -> Result<Option<Self>> {
        let mut reached = Checkpoint::empty(changelog.map(|info| info.topic_id), now.wall);
        let mut backing = None;
        if !spec.in_memory {
            let Some(lease) = disk.lease(&spec.name, partition)? else { return Ok(None) };
            let mut archive = Archive::new(lease);
            match reached.topic_id.and_then(|topic_id| usable_checkpoint(&mut archive, topic_id)) {
                Some(checkpoint) => reached = checkpoint,
                None => archive.wipe()?,
            }
            backing = Some(Backing { archive, account: disk.open_account() });
        }
        let values = Values::undecoded(Arc::clone(&spec.name));
        let cache = Rc::new(RefCell::new(Cache::new(values, backing, reached.earliest_expiry, disk.seed())));
        Ok(Some(Self {
            spec: spec.clone(),
            changelog,
            cache: cache.clone(),
            undecoded: Some(cache),
            saved: reached.clone(),
            reached,
            due: None,
            ahead: false,
            mirror: None,
            committed_time: Timestamp::MIN,
            on_temporary_disk: disk.is_temporary,
        }))
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// Has its disk's timings count in `metrics`.
    pub fn measure(&self, metrics: &Metrics) {
        if let Some(backing) = self.cache.borrow_mut().backing() {
            backing.archive.timings = Timings::new(metrics, &self.spec.name);
        }
    }

    /// Shows its committed state to queries, and returns the mirror if it has just started one. That has to wait
    /// while anything is uncommitted.
    pub fn reflect(&mut self, standing: Standing) -> Result<Option<Reflection>> {
        let is_new = self.mirror.is_none() && !self.is_uncommitted();
        if is_new {
            let mut cache = self.cache.borrow_mut();
            let mut mirror = Mirror::over(cache.backing().and_then(|backing| backing.archive.loan()));
            cache.visit_unsaved(&mut |key, row| {
                mirror.note(key, &row);
                Ok(())
            })?;
            mirror.publish(self.committed_time);
            cache.charge_for_mirror(mirror.size());
            self.mirror = Some(mirror);
        }
        if let Some(mirror) = self.mirror.as_ref().filter(|mirror| mirror.standing() != Some(standing)) {
            mirror.set_standing(standing);
        }
        Ok(self.mirror.as_ref().filter(|_| is_new).map(Mirror::reflection))
    }

    pub fn is_mirrored(&self) -> bool {
        self.mirror.is_some()
    }

    /// The bytes of its mirror.
    pub(super) fn mirrored(&self) -> usize {
        self.mirror.as_ref().map_or(0, Mirror::size)
    }

    /// The broker is about to be asked to commit what was flushed.
    pub fn doubt(&self) {
        self.mirror.iter().for_each(Mirror::doubt);
    }

    /// Shows queries what was flushed or restored, which is committed. It is quick, unlike [`Self::committed`].
    pub fn publish(&mut self) {
        let time = self.cache.borrow().stream_time();
        self.committed_time = time;
        self.mirror.iter_mut().for_each(|mirror| mirror.publish(time));
    }

    pub fn report(&self, sheet: &mut Sheet, partition: i32) {
        let mut cache = self.cache.borrow_mut();
        let (entries, bytes) = cache.usage();
        sheet.put(&CACHE_ENTRIES, [&self.spec.name, &partition], entries as f64);
        sheet.put(&CACHE_BYTES, [&self.spec.name, &partition], bytes as f64);
        if let Some(backing) = cache.backing() {
            sheet.put(&DISK_BYTES, [&self.spec.name, &partition], backing.archive.size() as f64);
        }
    }

    /// The next changelog offset to apply.
    pub fn offset(&self) -> i64 {
        self.reached.offset
    }

    /// Whether compaction could have removed a delete that was logged after the shard last reached the end.
    /// If the changelog has grown since, the shard must then be wiped.
    pub fn is_too_old_to_catch_up(&self, now: Now) -> bool {
        let age = now.wall.since(self.reached.current_at);
        self.reached.offset > 0 && self.changelog.is_some_and(|changelog| age > changelog.tombstone_retention)
    }

    pub fn wipe(&mut self) -> Result<()> {
        (self.reached.offset, self.saved.offset, self.due, self.ahead) = (0, 0, None, false);
        self.mirror = None;
        self.cache.borrow_mut().charge_for_mirror(0);
        self.cache.borrow_mut().wipe()
    }

    /// Applies a changelog record. [`Self::restored_to`] follows each slice of them.
    pub fn restore(&mut self, record: &RawRecord) -> Result<()> {
        self.ahead = true;
        let restored = self.cache.borrow_mut().restore(record);
        let restored = restored.and_then(|()| self.mirror.iter_mut().try_for_each(|mirror| note(mirror, record)));
        restored.map_err(|error| error.context(format!("cannot restore a record of store `{}`", self.spec.name)))
    }

    /// Every record below `offset` has been applied, and `at_end` if the changelog has no more.
    pub fn restored_to(&mut self, offset: i64, at_end: bool, now: Now) -> Result<()> {
        // An empty shard holds no key whose delete it could have missed.
        if at_end || self.reached.offset == 0 {
            self.reached.current_at = now.wall;
        }
        self.reached.offset = offset;
        self.ahead = false;
        self.publish();
        if let Some(mirror) = &self.mirror {
            mirror.merge_runs();
            self.cache.borrow_mut().charge_for_mirror(mirror.size());
        }
        self.maintain(now).map(drop)
    }

    /// Gives the shard its types.
    ///
    /// # Panics
    /// If it has them already.
    pub fn key_value<K: Key, V: Data>(
        &mut self,
        key: Format<K>,
        value: Format<V>,
        time: Rc<TaskTime>,
    ) -> KeyValueStore<K, V> {
        let undecoded = self.undecoded.take().expect("a shard is given its types once");
        let mut cache = undecoded.borrow_mut().decode(Values::new(Arc::clone(&self.spec.name), value), time);
        cache.allow_undo();
        let cache = Rc::new(RefCell::new(cache));
        self.cache = cache.clone();
        // It has gained its task's stream time.
        self.publish();
        KeyValueStore::new(cache, key, self.spec.ttl)
    }

    /// Gives `log` each changed key once, in the order of their first changes.
    pub fn flush(&mut self, log: &mut dyn FnMut(&RawRecord) -> Result<()>) -> Result<()> {
        self.ahead |= self.is_dirty();
        let Some(mirror) = &mut self.mirror else { return self.cache.borrow_mut().flush(log) };
        self.cache.borrow_mut().flush(&mut |record| log(record).and_then(|()| note(mirror, record)))?;
        mirror.seal();
        Ok(())
    }

    /// Whether nothing has been restored into it, now or in an earlier life.
    pub fn is_blank(&self) -> bool {
        self.cache.borrow().is_blank()
    }

    /// Takes back what the record in hand has changed.
    pub fn undo(&mut self) {
        self.cache.borrow_mut().undo();
    }

    /// Whether there is anything to flush.
    pub fn is_dirty(&self) -> bool {
        self.cache.borrow().is_dirty()
    }

    /// What was flushed is committed. `end` is the changelog's high watermark, if the commit wrote to it.
    pub fn committed(&mut self, end: Option<i64>, now: Now) -> Result<()> {
        self.restored_to(end.unwrap_or(self.reached.offset), true, now)
    }

    /// Checkpoints and evicts, if it is time to and nothing is uncommitted.
    pub fn maintain(&mut self, now: Now) -> Result<Wake> {
        if self.spec.in_memory || self.is_uncommitted() {
            return Ok(Wake::Never);
        }
        if self.due.is_none() && self.is_worth_saving() {
            self.due = Some(now.uptime + CHECKPOINT_INTERVAL);
        }
        let must_shrink = self.cache.borrow_mut().must_shrink();
        let unsaved = self.cache.borrow().unsaved();
        let frees_memory = must_shrink && (unsaved > 0 || self.mirrored() > 0);
        if self.due.is_some_and(|due| due <= now.uptime) || unsaved > MOST_UNSAVED || frees_memory {
            self.save()?;
        }
        let mut cache = self.cache.borrow_mut();
        if must_shrink {
            cache.shrink();
        }
        let is_large = cache.backing().is_some_and(|backing| backing.account.is_above_share());
        let check = is_large.then(|| now.uptime + PRESSURE_CHECK);
        Ok(self.due.into_iter().chain(check).min().map_or(Wake::Never, Wake::At))
    }

    /// Deletes a slice of the expired entries, and returns whether more remain.
    pub fn expire(&mut self) -> Result<bool> {
        self.cache.borrow_mut().expire()
    }

    /// Replaces values by what their codec makes of them, now and at each later flush, as a restore would.
    pub fn forget_decoded(&mut self) -> Result<()> {
        self.cache.borrow_mut().round_trip()
    }

    /// Writes a last checkpoint. Dropping a shard instead leaves the one before.
    pub fn close(mut self, _: Now) -> Result<()> {
        if self.changelog.is_none() || self.on_temporary_disk {
            self.wipe()
        } else if self.reached.offset > 0 && self.reached != self.saved && !self.is_uncommitted() {
            // An outage in the codec costs only a longer replay.
            self.save().or_else(|error| if error.is_transient() { Ok(()) } else { Err(error) })
        } else {
            Ok(())
        }
    }

    fn is_uncommitted(&self) -> bool {
        self.ahead || self.is_dirty()
    }

    fn is_worth_saving(&self) -> bool {
        let Some(changelog) = self.changelog.filter(|_| !self.on_temporary_disk) else { return false };
        let is_ageing = self.reached.current_at.since(self.saved.current_at) > changelog.tombstone_retention / 8;
        self.reached.offset != self.saved.offset || self.reached.offset > 0 && is_ageing
    }

    fn save(&mut self) -> Result<()> {
        let mut cache = self.cache.borrow_mut();
        let mirror = self.mirror.as_ref().filter(|_| !self.spec.in_memory);
        mirror.inspect(|mirror| mirror.begin_checkpoint());
        cache.save(&self.reached)?;
        if let Some(mirror) = mirror {
            mirror.end_checkpoint(cache.backing().and_then(|backing| backing.archive.loan()));
            cache.charge_for_mirror(0);
        }
        (self.saved, self.due) = (self.reached.clone(), None);
        Ok(())
    }
}

impl Drop for Shard {
    fn drop(&mut self) {
        self.mirror = None;
        self.cache.borrow_mut().release();
    }
}

#[inline]
fn note(mirror: &mut Mirror, record: &RawRecord) -> Result<()> {
    let row = Row::from_changelog(record.value, record.timestamp, &record.headers)?;
    mirror.note(record.key.unwrap_or_default(), &row);
    Ok(())
}

/// The archive's checkpoint, if it is whole and belongs to this changelog topic.
fn usable_checkpoint(archive: &mut Archive, topic_id: Uuid) -> Option<Checkpoint> {
    let folder = archive.location();
    let found =
        archive.reopen().inspect_err(|error| warn!(folder, %error, "rebuilding damaged local state")).ok()??;
    if found.topic_id != Some(topic_id) {
        warn!(folder, "rebuilding local state that came from another changelog topic");
        None
    } else {
        Some(found)
    }
}

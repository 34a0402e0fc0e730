//! Stores, driven as a task drives them, with a list for a changelog.

mod checkpoints;
#[cfg(feature = "rocksdb")]
mod files;
#[cfg(feature = "rocksdb")]
mod format_1;
mod fuzz;
mod memory;
mod mirror;
mod model;
mod operations;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::{ChangelogInfo, Disk, KeyValueStore, Shard, SimulatedDrive, StoreSpec};
use crate::codec::{Binary, Data, Format, Key, Ordered};
use crate::error::Result;
use crate::record::{RawRecord, Record};
use crate::time::{Now, TaskTime, Timestamp, secs};

const ROOMY: usize = 1 << 28;
const RETENTION: Duration = secs(24 * 3600);

type Logged = Record<Vec<u8>, Option<Vec<u8>>>;

fn spec() -> StoreSpec {
    let (key, value) = (Format::<()>::of::<Ordered>().encoding, Format::<()>::of::<Binary>().encoding);
    StoreSpec { name: "things".into(), changelog: Some("log".into()), in_memory: false, ttl: None, key, value }
}

/// What outlives a task.
struct World {
    disk: Arc<Disk>,
    spec: StoreSpec,
    partition: i32,
    info: ChangelogInfo,
    /// By offset; `None` has been compacted away.
    changelog: Vec<Option<Logged>>,
    now: Now,
    time: Rc<TaskTime>,
}

impl World {
    fn on(disk: Disk) -> Self {
        let time =
            Rc::new(TaskTime { record: Timestamp(0).into(), stream: Timestamp(0).into(), ..TaskTime::default() });
        let info = ChangelogInfo { topic_id: 1, tombstone_retention: RETENTION };
        let now = Now { wall: Timestamp(1_700_000_000_000), uptime: Duration::ZERO };
        Self { disk: Arc::new(disk), spec: spec(), partition: 0, info, changelog: Vec::new(), now, time }
    }

    fn simulated(memory: usize) -> Self {
        Self::on(Disk::simulated(SimulatedDrive::default(), "process", memory))
    }

    fn wait(&mut self, time: Duration) {
        self.now = Now { wall: self.now.wall + time, uptime: self.now.uptime + time };
    }

    fn set_time(&self, time: i64) {
        self.time.record.set(Timestamp(time));
        self.time.stream.update(|stream| stream.max(Timestamp(time)));
    }

    fn open(&self) -> Result<Shard> {
        let info = self.spec.changelog.as_ref().map(|_| self.info);
        Ok(Shard::open(&self.disk, &self.spec, self.partition, info, self.now)?.ok_or("it is already open")?)
    }

    /// Restores up to the offset `end`, in slices.
    fn restore(&self, shard: &mut Shard, end: usize) -> Result<()> {
        let mut offset = shard.offset() as usize;
        for slice in self.changelog[offset..end].chunks(50) {
            for Record { key, value, timestamp, headers } in slice.iter().flatten().cloned() {
                shard.restore(&Record { key: Some(&key), value: value.as_deref(), timestamp, headers })?;
            }
            offset += slice.len();
            shard.restored_to(offset as i64, offset == self.changelog.len(), self.now)?;
        }
        Ok(())
    }

    fn start<K: Key, V: Data>(&self) -> Result<(Shard, KeyValueStore<K, V>)> {
        self.start_with(Format::of::<Ordered>(), Format::of::<Binary>())
    }

    fn start_with<K: Key, V: Data>(&self, key: Format<K>, value: Format<V>) -> Result<(Shard, KeyValueStore<K, V>)> {
        let mut shard = self.open()?;
        self.restore(&mut shard, self.changelog.len())?;
        let store = shard.key_value(key, value, Rc::clone(&self.time));
        Ok((shard, store))
    }

    /// Returns what the commit logged.
    fn commit(&mut self, shard: &mut Shard) -> Result<Vec<Logged>> {
        let logged = flush(shard)?;
        if self.spec.changelog.is_some() {
            self.changelog.extend(logged.iter().cloned().map(Some));
        }
        shard.committed(Some(self.changelog.len() as i64), self.now)?;
        Ok(logged)
    }
}

fn flush(shard: &mut Shard) -> Result<Vec<Logged>> {
    let mut logged = Vec::new();
    shard.flush(&mut |record: &RawRecord| {
        logged.push(record.clone().map(|key, value| (key.unwrap().to_vec(), value.map(Vec::from))));
        Ok(())
    })?;
    Ok(logged)
}

fn all<T>(scan: impl Iterator<Item = Result<T>>) -> Vec<T> {
    scan.collect::<Result<_>>().unwrap()
}

fn complaint<T>(result: Result<T>) -> String {
    result.err().expect("an error").to_string()
}

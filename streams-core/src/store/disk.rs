//! What all of a process's stores share: the drive, the memory budget, and the list of who has what open.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tracing::{info, warn};
use uuid::Uuid;

use super::archive::read_checkpoint;
use super::backend::Drive;
use super::budget::{Account, Budget, default_memory};
use super::folder::Folder;
use super::spec::StoreSpec;
use crate::config::Settings;
use crate::error::Result;
use crate::metrics::Sheet;
use crate::metrics::catalog::ROCKSDB_MEMORY;

/// A store's name and a partition.
type ShardId = (Arc<str>, i32);

pub(crate) struct Disk {
    /// `None` if no store is persistent.
    drive: Option<Arc<dyn Drive>>,
    budget: Arc<Budget>,
    /// For partial results. They can be sent on at any time, so they need no commit to shrink.
    staging: Arc<Budget>,
    shards: Mutex<Shards>,
    process_id: String,
    /// For hash tables. It is secret, so that no input can be chosen to collide.
    seed: u64,
    /// No later process will read it, so a checkpoint is of use only to free memory.
    pub(super) is_temporary: bool,
    _folder: Option<Folder>,
}

#[derive(Default)]
struct Shards {
    open: BTreeSet<ShardId>,
    /// Those that have a database, with the offset of its checkpoint; zero if it has none that is usable.
    stored: BTreeMap<ShardId, i64>,
    /// The stored ones that belong to other processes, each with the uptime since which it has.
    unassigned: BTreeMap<ShardId, Duration>,
}

impl Disk {
    /// Locks the application's folder under `state.dir`. Without a persistent store it needs none.
    pub fn open(settings: &Settings, stores: &[StoreSpec]) -> Result<Self> {
        Self::in_folder(settings, stores, || Folder::lock(settings.state_dir.join(&settings.application_id)))
    }

    /// Keeps state in a folder that is deleted afterwards.
    pub fn temporary(settings: &Settings, stores: &[StoreSpec]) -> Result<Self> {
        Ok(Self { is_temporary: true, ..Self::in_folder(settings, stores, Folder::temporary)? })
    }

    fn in_folder(settings: &Settings, stores: &[StoreSpec], lock: impl FnOnce() -> Result<Folder>) -> Result<Self> {
        let memory = settings.state_memory.unwrap_or_else(default_memory);
        let Some(persistent) = stores.iter().find(|store| !store.in_memory) else {
            return Ok(Self::new(None, Uuid::new_v4().to_string(), memory - memory / 4, fastrand::u64(..)));
        };
        let folder = lock()?;
        let drive = real_drive(&folder.path, memory / 4).ok_or_else(|| {
            format!(
                "store `{}` is persistent, but this program was built without RocksDB; turn on the `rocksdb` feature \
                 of `streams-core`, or declare the store with `#[state_store(in_memory)]`",
                persistent.name
            )
        })?;
        let disk = Self::new(Some(drive), folder.process_id.to_string(), memory - memory / 4, fastrand::u64(..));
        disk.find_stored(|name| stores.iter().any(|store| !store.in_memory && *store.name == *name))?;
        Ok(Self { _folder: Some(folder), ..disk })
    }

    #[cfg(test)]
    pub fn simulated(drive: super::SimulatedDrive, process_id: impl Into<String>, memory: usize) -> Self {
        let disk = Self::new(Some(Arc::new(drive)), process_id.into(), memory, 0);
        disk.find_stored(|_| true).unwrap();
        disk
    }

    fn new(drive: Option<Arc<dyn Drive>>, process_id: String, memory: usize, seed: u64) -> Self {
        let budget = Budget::new(memory, drive.as_ref().map_or(0, |drive| drive.database_cost()));
        let staging = Budget::new(memory / 6, 0);
        Self { drive, budget, staging, shards: Mutex::default(), process_id, seed, is_temporary: false, _folder: None }
    }

    fn find_stored(&self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let Some(drive) = &self.drive else { return Ok(()) };
        for name in drive.list()? {
            let Some((store, Ok(partition))) = name.rsplit_once('-').map(|(store, number)| (store, number.parse()))
            else {
                continue;
            };
            if is_wanted(store) {
                // Damage is reported and mended when the shard is opened.
                let checkpoint = drive.open(&name).and_then(|database| read_checkpoint(&*database));
                self.shards().stored.insert((store.into(), partition), checkpoint.map_or(0, |found| found.offset));
            }
        }
        Ok(())
    }

    /// The same after a restart, if there is a folder to keep it in.
    pub fn process_id(&self) -> &str {
        &self.process_id
    }

    /// The store, partition and changelog offset of each checkpoint that no worker has open.
    pub fn offsets(&self) -> Vec<(Arc<str>, i32, i64)> {
        let shards = self.shards();
        let closed = shards.stored.iter().filter(|&(id, &offset)| offset > 0 && !shards.open.contains(id));
        closed.map(|((store, partition), &offset)| (Arc::clone(store), *partition, offset)).collect()
    }

    /// Deletes the state of tasks that have been elsewhere for `delay`. Call it now and then, while a plan is running.
    pub fn clean_up(&self, is_assigned: impl Fn(&str, i32) -> bool, delay: Duration, uptime: Duration) {
        let (Some(drive), Shards { open, stored, unassigned }) = (&self.drive, &mut *self.shards()) else { return };
        let elsewhere = stored.keys().filter(|id| !open.contains(id) && !is_assigned(&id.0, id.1));
        *unassigned = elsewhere.map(|id| (id.clone(), unassigned.get(id).copied().unwrap_or(uptime))).collect();
        for (id, _) in unassigned.extract_if(.., |_, since| uptime - *since >= delay) {
            let name = database_name(&id);
            info!(folder = drive.locate(&name), "deleting the local state of a task that has moved away");
            stored.insert(id.clone(), 0);
            match drive.remove(&name) {
                Ok(()) => drop(stored.remove(&id)),
                Err(error) => warn!("cannot delete `{}`: {error}", drive.locate(&name)),
            }
        }
    }

    /// Whether the caches have outgrown their budget. Only a commit lets them shrink.
    pub fn wants_commit(&self) -> bool {
        self.budget.is_exceeded()
    }

    pub fn report(&self, sheet: &mut Sheet) {
        self.drive.iter().for_each(|drive| sheet.put(&ROCKSDB_MEMORY, [], drive.memory() as f64));
    }

    pub(super) fn seed(&self) -> u64 {
        self.seed
    }

    pub(super) fn open_account(&self) -> Account {
        self.budget.open_account()
    }

    pub(super) fn open_staging_account(&self) -> Account {
        self.staging.open_account()
    }

    /// `None` while another worker has the shard.
    pub(super) fn lease(self: &Arc<Self>, store: &Arc<str>, partition: i32) -> Result<Option<Lease>> {
        let drive = self.drive.clone().ok_or_else(|| format!("store `{store}` was not declared as persistent"))?;
        let id = (Arc::clone(store), partition);
        let mut shards = self.shards();
        Ok(shards.open.insert(id.clone()).then(|| Lease {
            disk: Arc::clone(self),
            drive,
            name: database_name(&id),
            stored: shards.stored.get(&id).copied(),
            id,
        }))
    }

    fn shards(&self) -> MutexGuard<'_, Shards> {
        self.shards.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn database_name((store, partition): &ShardId) -> String {
    format!("{store}-{partition}")
}

#[cfg(feature = "rocksdb")]
fn real_drive(folder: &Path, block_cache: usize) -> Option<Arc<dyn Drive>> {
    Some(Arc::new(super::rocks::RocksDrive::new(folder, block_cache)))
}

#[cfg(not(feature = "rocksdb"))]
fn real_drive(_: &Path, _: usize) -> Option<Arc<dyn Drive>> {
    None
}

/// The sole right to one shard's database.
pub(super) struct Lease {
    disk: Arc<Disk>,
    id: ShardId,
    pub drive: Arc<dyn Drive>,
    pub name: String,
    /// The offset of the database's checkpoint; `None` if there is no database.
    pub stored: Option<i64>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut shards = self.disk.shards();
        shards.open.remove(&self.id);
        shards.unassigned.remove(&self.id);
        match self.stored {
            Some(offset) => shards.stored.insert(self.id.clone(), offset),
            None => shards.stored.remove(&self.id),
        };
    }
}

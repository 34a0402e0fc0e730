//! A disk without files, for tests that crash processes by the thousand.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::{Arc, Mutex};

use super::backend::{Database, Drive, Put, Visit};
use super::bytes::Direction;
use crate::error::Result;

/// Outlives the processes that use it. Clones are the same drive.
#[derive(Clone, Default)]
pub(crate) struct SimulatedDrive(Arc<Mutex<BTreeMap<String, Simulated>>>);

#[derive(Clone, Default)]
struct Simulated(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    rows: BTreeMap<Vec<u8>, Vec<u8>>,
    /// What the last write replaced. Only the next write flushes it, which is less than a real disk promises.
    unflushed: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    /// As RocksDB keeps them until it compacts.
    deletes: BTreeSet<Vec<u8>>,
    deletes_passed: usize,
}

impl Contents {
    fn set(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) -> Option<Vec<u8>> {
        match value {
            Some(value) => self.rows.insert(key, value),
            None => {
                self.deletes.insert(key.clone());
                self.rows.remove(&key)
            }
        }
    }
}

impl SimulatedDrive {
    /// Forgets each database's last write. Databases still open are cut off from the drive.
    pub fn crash(&self) {
        for database in self.0.lock().unwrap().values_mut() {
            let before = database.0.lock().unwrap();
            let mut after = Contents { rows: before.rows.clone(), ..Contents::default() };
            for (key, value) in before.unflushed.clone() {
                after.set(key, value);
            }
            drop(before);
            *database = Simulated(Arc::new(Mutex::new(after)));
        }
    }

    /// How many deletes forward scans have had to pass on the way to their first rows.
    pub fn deletes_passed(&self) -> usize {
        self.0.lock().unwrap().values().map(|database| database.0.lock().unwrap().deletes_passed).sum()
    }

    /// Forgets everything.
    pub fn wipe(&self) {
        self.0.lock().unwrap().clear();
    }
}

impl Drive for SimulatedDrive {
    fn list(&self) -> Result<Vec<String>> {
        Ok(self.0.lock().unwrap().keys().cloned().collect())
    }

    fn open(&self, name: &str) -> Result<Box<dyn Database>> {
        Ok(Box::new(self.0.lock().unwrap().entry(name.to_owned()).or_default().clone()))
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.0.lock().unwrap().remove(name);
        Ok(())
    }

    fn locate(&self, name: &str) -> String {
        name.to_owned()
    }
}

impl Database for Simulated {
    fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        Ok(self.0.lock().unwrap().rows.get(key).map(|found| value.clone_from(found)).is_some())
    }

    fn scan(&self, start: &[u8], end: &[u8], direction: Direction, visit: &mut Visit) -> Result<()> {
        let contents = &mut *self.0.lock().unwrap();
        let mut rows = contents.rows.range::<[u8], _>((Bound::Included(start), Bound::Excluded(end)));
        let first = rows.clone().next().map_or(end, |(key, _)| key);
        contents.deletes_passed +=
            contents.deletes.range::<[u8], _>((Bound::Included(start), Bound::Excluded(first))).count();
        let _stopped = match direction {
            Direction::Forward => rows.try_for_each(|(key, value)| visit(key, value)),
            Direction::Backward => rows.rev().try_for_each(|(key, value)| visit(key, value)),
        };
        Ok(())
    }

    fn write(&self, fill: &mut dyn FnMut(&mut Put) -> Result<()>) -> Result<()> {
        let mut batch = Vec::new();
        fill(&mut |key, value| {
            batch.push((key.to_vec(), value.map(<[u8]>::to_vec)));
            Ok(())
        })?;
        assert!(batch.is_sorted_by(|earlier, later| earlier.0 < later.0), "keys must rise");
        let mut contents = self.0.lock().unwrap();
        contents.unflushed = batch.into_iter().map(|(key, value)| (key.clone(), contents.set(key, value))).collect();
        Ok(())
    }
}

//! What stores need of a disk: named, sorted maps of bytes.

use std::ops::ControlFlow;

use super::bytes::Direction;
use crate::error::Result;

/// Takes a key, and its value or `None` to delete it.
pub(super) type Put<'a> = dyn FnMut(&[u8], Option<&[u8]>) -> Result<()> + 'a;
pub(super) type Visit<'a> = dyn FnMut(&[u8], &[u8]) -> ControlFlow<()> + 'a;

pub(super) trait Drive: Send + Sync {
    /// The names of its databases.
    fn list(&self) -> Result<Vec<String>>;

    /// Creates the database if it is missing.
    fn open(&self, name: &str) -> Result<Box<dyn Database>>;

    /// The database must be closed. A missing one is no error.
    fn remove(&self, name: &str) -> Result<()>;

    /// Where the database is, for messages.
    fn locate(&self, name: &str) -> String;

    /// The bytes that its own cache holds.
    fn memory(&self) -> usize {
        0
    }

    /// The bytes that each open database takes besides.
    fn database_cost(&self) -> usize {
        0
    }
}

pub(super) trait Database: Send + Sync {
    /// The bytes on disk, for metrics.
    fn size(&self) -> u64 {
        0
    }

    /// Overwrites `value`, and returns whether the key is there.
    fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool>;

    /// Visits the keys from `start` to just before `end`.
    fn scan(&self, start: &[u8], end: &[u8], direction: Direction, visit: &mut Visit) -> Result<()>;

    /// Applies all that `fill` puts, in rising key order, or none of it, even in a crash.
    fn write(&self, fill: &mut dyn FnMut(&mut Put) -> Result<()>) -> Result<()>;
}

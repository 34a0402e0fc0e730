//! State: typed stores, their cache and changelog, and the back ends.
//!
//! A task owns a [`Shard`] for each of its stores, and operators hold a [`KeyValueStore`] on the same cache.
//! A change goes from that cache to the changelog at the next commit, and to the [`Disk`] at a later checkpoint.

mod agenda;
mod archive;
mod backend;
mod budget;
mod bytes;
mod cache;
mod coverage;
mod disk;
mod entries;
mod folder;
mod foresight;
mod key_value;
mod loan;
mod lookup;
mod mirror;
#[cfg(feature = "rocksdb")]
mod rocks;
mod row;
mod scan;
mod search;
mod session;
mod shard;
#[cfg(test)]
mod simulated;
mod spec;
mod staging;
#[cfg(test)]
mod tests;
mod timings;
mod versioned;
mod window;

pub(crate) use self::agenda::Agenda;
pub(crate) use self::disk::Disk;
pub use self::key_value::KeyValueStore;
pub(crate) use self::lookup::Parts;
pub use self::lookup::{Lookup, Prefix};
pub(crate) use self::mirror::{Reflection, Standing};
pub(crate) use self::row::Row;
pub(crate) use self::scan::Cleared;
pub use self::scan::Scan;
pub(crate) use self::search::{Page, Position, Search, Wanted};
pub use self::session::{Session, SessionStore};
pub(crate) use self::shard::Shard;
#[cfg(test)]
pub(crate) use self::simulated::SimulatedDrive;
pub(crate) use self::spec::{ChangelogInfo, StoreSpec};
pub(crate) use self::staging::Staging;
pub use self::versioned::VersionedStore;
pub use self::window::WindowStore;

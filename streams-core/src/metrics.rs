//! Counters, by name.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A number that only rises, shared by all tasks of this process. It starts at zero with the process, and
/// counts work that is done again after a failure.
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    /// Adds one.
    pub fn increment(&self) {
        self.add(1);
    }

    /// Adds `amount`.
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    /// The total so far.
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Every counter of one application.
#[derive(Debug, Default)]
pub(crate) struct Metrics(BTreeMap<String, Counter>);

impl Metrics {
    pub fn register(&mut self, name: String) -> Counter {
        self.0.entry(name).or_default().clone()
    }

    pub fn counter(&self, name: &str) -> Option<u64> {
        self.0.get(name).map(Counter::get)
    }
}

//! Numbers that only rise.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::{Family, METERED, Metrics};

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
        if METERED {
            self.0.fetch_add(amount, Ordering::Relaxed);
        }
    }

    /// The total so far.
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Time that adds up. It is shown in seconds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stopwatch(Counter);

impl Stopwatch {
    pub fn add(&self, time: Duration) {
        self.0.add(u64::try_from(time.as_micros()).unwrap_or(u64::MAX));
    }

    pub fn seconds(&self) -> f64 {
        self.0.get() as f64 / 1e6
    }
}

/// One thread's share of a [`Counter`]: a plain cell, cheap enough to touch for each record.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally(Rc<Cell<u64>>);

impl Tally {
    #[inline]
    pub fn add(&self, amount: u64) {
        if METERED {
            self.0.set(self.0.get().wrapping_add(amount));
        }
    }
}

/// Hands out tallies, and adds what they have counted to their counters when asked and when dropped.
pub(crate) struct Tallies {
    pub metrics: Metrics,
    /// Each with how much of it has been published.
    open: RefCell<Vec<(Tally, u64, Counter)>>,
}

impl Tallies {
    pub fn new(metrics: &Metrics) -> Self {
        Self { metrics: metrics.clone(), open: RefCell::default() }
    }

    /// Call it once, and keep the result.
    pub fn open<const N: usize>(&self, family: &Family<Counter, N>, labels: [&dyn Display; N]) -> Tally {
        let tally = Tally::default();
        self.follow(&tally, family, labels);
        tally
    }

    /// Publishes somebody else's tally.
    pub fn follow<const N: usize>(&self, tally: &Tally, family: &Family<Counter, N>, labels: [&dyn Display; N]) {
        self.open.borrow_mut().push((tally.clone(), tally.0.get(), self.metrics.series(family, labels)));
    }

    pub fn publish(&self) {
        for (tally, published, counter) in self.open.borrow_mut().iter_mut().filter(|it| it.0.0.get() != it.1) {
            counter.add(tally.0.get().wrapping_sub(std::mem::replace(published, tally.0.get())));
        }
    }
}

impl Drop for Tallies {
    fn drop(&mut self) {
        self.publish();
    }
}

//! How long a store waits for its disk.

use std::time::Instant;

use crate::metrics::catalog::DISK_TIME;
use crate::metrics::{Histogram, METERED, Metrics};

/// A read can happen for each record, and reading the clock cannot.
const TIMED_READS: u32 = 64;

#[derive(Default)]
pub(super) struct Timings {
    reads: u32,
    read: Histogram,
    scan: Histogram,
    checkpoint: Histogram,
}

impl Timings {
    pub fn new(metrics: &Metrics, store: &str) -> Self {
        let [read, scan, checkpoint] =
            ["read", "scan", "checkpoint"].map(|it| metrics.series(&DISK_TIME, [&store, &it]));
        Self { reads: 0, read, scan, checkpoint }
    }

    #[inline]
    pub fn read(&mut self) -> Option<Timing> {
        self.reads = (self.reads + 1) % TIMED_READS;
        (METERED && self.reads == 1).then(|| Timing::start(&self.read))
    }

    pub fn scan(&self) -> Timing {
        Timing::start(&self.scan)
    }

    pub fn checkpoint(&self) -> Timing {
        Timing::start(&self.checkpoint)
    }
}

/// Records the time until it is dropped.
pub(super) struct Timing(Histogram, Instant);

impl Timing {
    fn start(histogram: &Histogram) -> Self {
        Self(histogram.clone(), Instant::now())
    }
}

impl Drop for Timing {
    fn drop(&mut self) {
        self.0.observe(self.1.elapsed());
    }
}

//! How durations are spread.

use std::sync::Arc;
use std::time::Duration;

use super::{Counter, Stopwatch};

/// In seconds. From a cached disk read to a backlog.
const BOUNDS: [f64; 18] = [
    1e-5,
    1e-4,
    5e-4,
    0.001,
    0.0025,
    0.005,
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1.0,
    2.5,
    10.0,
    60.0,
    3600.0,
    f64::INFINITY,
];

/// It is shared between threads, so it is for batches, calls and samples, and not for each record.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram(Arc<([Counter; BOUNDS.len()], Stopwatch)>);

impl Histogram {
    pub fn observe(&self, time: Duration) {
        let (buckets, total) = &*self.0;
        buckets[BOUNDS.partition_point(|&bound| bound < time.as_secs_f64())].increment();
        total.add(time);
    }

    /// Each bound, with the number of durations up to it.
    pub(super) fn buckets(&self) -> impl Iterator<Item = (f64, u64)> + '_ {
        BOUNDS.into_iter().zip(self.0.0.iter().scan(0, |so_far, bucket| {
            *so_far += bucket.get();
            Some(*so_far)
        }))
    }

    pub(super) fn seconds(&self) -> f64 {
        self.0.1.seconds()
    }
}

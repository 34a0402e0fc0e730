//! Catches a worker that never returns from a step. Its process would otherwise keep its tasks for ever, since
//! the coordinator goes on polling.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::error::Result;
use crate::time::secs;

/// How often to look. A longer gap means that the whole process was frozen, which is not a worker's fault.
pub(super) const ROUND: Duration = secs(1);

/// Counts a worker's steps. Even an idle worker steps every second.
#[derive(Clone, Default)]
pub(super) struct Pulse(Arc<AtomicU64>);

impl Pulse {
    const ENDED: u64 = u64::MAX;

    pub fn beat(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn end(&self) {
        self.0.store(Self::ENDED, Ordering::Relaxed);
    }
}

pub(super) struct Watchdog {
    limit: Duration,
    checked: Duration,
    /// Each worker's pulse, its last count, and how long that has stood.
    watched: Vec<(Pulse, u64, Duration)>,
}

impl Watchdog {
    pub fn new(limit: Duration, pulses: impl Iterator<Item = Pulse>) -> Self {
        let watched = pulses.map(|pulse| (pulse, 0, Duration::ZERO)).collect();
        Self { limit: limit.max(2 * ROUND), checked: Duration::ZERO, watched }
    }

    pub fn check(&mut self, uptime: Duration) -> Result<()> {
        let passed = uptime.saturating_sub(std::mem::replace(&mut self.checked, uptime)).min(ROUND);
        for (worker, (pulse, last, still)) in self.watched.iter_mut().enumerate() {
            let count = pulse.0.load(Ordering::Relaxed);
            *still = if count == *last && count != Pulse::ENDED { *still + passed } else { Duration::ZERO };
            *last = count;
            if *still > self.limit {
                return Err(format!(
                    "worker {worker} has been stuck for over {} ms, probably in a call that blocks; \
                     fix the call, or raise `max.poll.interval.ms`",
                    self.limit.as_millis()
                )
                .into());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_worker_that_stands_still_in_a_running_process_is_stuck() {
        let (busy, ended, stuck) = (Pulse::default(), Pulse::default(), Pulse::default());
        let mut watchdog = Watchdog::new(secs(3), [busy.clone(), ended.clone(), stuck].into_iter());
        ended.end();
        for second in [1, 1000, 1001] {
            busy.beat();
            assert!(watchdog.check(secs(second)).is_ok());
        }
        busy.beat();
        assert!(watchdog.check(secs(1002)).unwrap_err().to_string().starts_with("worker 2 has been stuck"));
    }
}

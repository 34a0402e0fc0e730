//! Committing sooner after a slow flush.
//!
//! Aggregates and joins hold results until the commit. If what follows them is slow, sending on a whole interval's
//! results would outlast the transaction, again and again.

use std::time::Duration;

use crate::time::millis;

const SHORTEST: Duration = millis(5);

#[derive(Default)]
pub(super) struct Leash {
    longest_interval: Option<Duration>,
    /// When the flush in progress began, and for how long its work had been gathering.
    flush: Option<(Duration, Duration)>,
}

impl Leash {
    pub fn shorten(&self, interval: Duration) -> Duration {
        self.longest_interval.map_or(interval, |longest| longest.min(interval))
    }

    pub fn begin_flush(&mut self, uptime: Duration, gathered: Duration) {
        self.flush = Some((uptime, gathered));
    }

    /// Call at the next step, whether or not the flush succeeded.
    pub fn end_flush(&mut self, uptime: Duration, transaction_timeout: Duration) {
        let Some((began, gathered)) = self.flush.take() else { return };
        let room = (transaction_timeout / 4).div_duration_f64(uptime.saturating_sub(began));
        self.longest_interval = if room < 1.0 {
            Some(gathered.mul_f64(room).max(SHORTEST))
        } else {
            self.longest_interval.map(|longest| longest.mul_f64(room.min(2.0))).filter(|it| *it < transaction_timeout)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::secs;

    /// Gives the interval that follows.
    fn commit(leash: &mut Leash, flush_per_interval: u32) -> Duration {
        let interval = leash.shorten(secs(1));
        leash.begin_flush(secs(100), interval);
        leash.end_flush(secs(100) + interval * flush_per_interval, secs(10));
        leash.shorten(secs(1))
    }

    #[test]
    fn the_interval_shrinks_until_a_flush_fits_and_grows_back_afterwards() {
        let mut leash = Leash::default();
        assert_eq!(commit(&mut leash, 2), secs(1));
        assert_eq!([(); 2].map(|()| commit(&mut leash, 20)), [millis(125); 2]);
        assert_eq!([(); 4].map(|()| commit(&mut leash, 0)), [250, 500, 1000, 1000].map(millis));
    }
}

//! Where an aggregate's windows start, for the defaults of queries.

use std::time::Duration;

use crate::time::{Timestamp, whole_millis};

#[derive(Clone, Copy)]
pub(crate) struct WindowGrid {
    /// Milliseconds between starts; at least 1.
    pub advance: i64,
    /// From a window's start to its deletion.
    pub life: Duration,
}

impl WindowGrid {
    /// The first start at or after `time`.
    pub fn round_up(self, time: Timestamp) -> Timestamp {
        Timestamp(time.0.saturating_add((self.advance - time.0.rem_euclid(self.advance)) % self.advance))
    }

    /// A window's life before `last`, in whole steps.
    pub fn earliest(self, last: Timestamp) -> Timestamp {
        Timestamp(last.0.saturating_sub(self.round_up(Timestamp(whole_millis(self.life))).0))
    }
}

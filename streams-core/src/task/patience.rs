//! How long a task waits for an input that has nothing at hand: `max.task.idle.ms`.

use std::time::Duration;

/// One input's wait for its producer. It starts afresh only once the input has moved, so that one which stays
/// empty holds the task up once.
pub(super) struct Patience {
    /// `None` waits not even for records that the broker has.
    limit: Option<Duration>,
    now: Duration,
    /// The position at which the input was last found empty, and when the wait there ends.
    wait: Option<(i64, Duration)>,
}

impl Patience {
    pub fn new(limit: Option<Duration>) -> Self {
        Self { limit, now: Duration::ZERO, wait: None }
    }

    pub fn set_clock(&mut self, uptime: Duration) {
        self.now = uptime;
    }

    pub fn awaits_backlog(&self) -> bool {
        self.limit.is_some()
    }

    /// Whether to wait for more, now that the input is empty at `position`.
    #[inline]
    pub fn awaits_producer(&mut self, position: i64) -> bool {
        let Some(limit) = self.limit.filter(|limit| !limit.is_zero()) else { return false };
        if self.wait.is_none_or(|(empty_at, _)| empty_at != position) {
            self.wait = Some((position, self.now.saturating_add(limit)));
        }
        self.deadline().is_some()
    }

    /// When the wait that is in progress ends.
    pub fn deadline(&self) -> Option<Duration> {
        self.wait.map(|(_, deadline)| deadline).filter(|deadline| *deadline > self.now)
    }
}

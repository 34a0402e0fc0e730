//! When a repeating callback is next due. Missed intervals make one call and keep the phase, as in Kafka Streams.

use std::time::Duration;

use super::Scope;
use crate::time::{Clock, Timestamp, whole_millis};

pub(super) struct Schedule {
    pub clock: Clock,
    /// The attempt that made it, if that may be undone.
    pub attempt: u64,
    every: i64,
    next: Timestamp,
    /// Names a wall-clock deadline in the committed offsets' metadata.
    pub id: u32,
}

impl Schedule {
    /// `identity` must be the same after a restart. `resuming` says that the schedule has seen the stream time so far.
    pub fn start(every: Duration, clock: Clock, identity: &str, resuming: bool, scope: &Scope) -> Self {
        let every = whole_millis(every).max(1);
        let id = murmur2::murmur2(format!("{identity} {every}").as_bytes(), 0);
        let now = scope.now(clock);
        let next = match clock {
            Clock::Stream if resuming && now != Timestamp::MIN => first_after(now, Timestamp(0), every),
            Clock::Stream => Timestamp(0),
            Clock::Wall => {
                let restored = scope.restored_deadlines.borrow_mut().remove(&id);
                restored.unwrap_or(Timestamp(now.0.saturating_add(every)))
            }
        };
        let schedule = Self { clock, attempt: scope.time.attempt.get(), every, next, id };
        schedule.arm(scope);
        schedule
    }

    /// Whether it is due. If so, it moves on to its next deadline.
    pub fn take_due(&mut self, scope: &Scope) -> bool {
        let now = scope.now(self.clock);
        let due = self.next <= now && self.next != Timestamp::MAX;
        if due {
            self.next = first_after(now, self.next, self.every);
        }
        self.arm(scope);
        due
    }

    fn arm(&self, scope: &Scope) {
        scope.wake_at(self.clock, self.next);
        if self.clock == Clock::Wall {
            scope.wall_deadlines.borrow_mut().insert(self.id, self.next);
        }
    }
}

/// The first time after `now` that is a whole number of intervals from `anchor`.
fn first_after(now: Timestamp, anchor: Timestamp, every: i64) -> Timestamp {
    let into_interval = now.0.saturating_sub(anchor.0).rem_euclid(every);
    Timestamp(now.0.saturating_add(every - into_interval))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deadlines_keep_their_phase_and_never_overflow() {
        assert_eq!(first_after(Timestamp(5_300), Timestamp(0), 1_000), Timestamp(6_000));
        assert_eq!(first_after(Timestamp(5_000), Timestamp(0), 1_000), Timestamp(6_000));
        assert_eq!(first_after(Timestamp(5_300), Timestamp(1_250), 1_000), Timestamp(6_250));
        assert_eq!(first_after(Timestamp(i64::MAX - 1), Timestamp(0), 1_000), Timestamp::MAX);
    }
}

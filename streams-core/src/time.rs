//! Points in time, and the clocks that supply them.

use std::cell::Cell;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, de};

/// Milliseconds since the Unix epoch. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Timestamp(pub i64);

impl<'de> Deserialize<'de> for Timestamp {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_i64(TimestampVisitor)
    }
}

/// Reads what `i64`'s does. By its type a codec can tell that a number will be taken for milliseconds.
pub(crate) struct TimestampVisitor;

impl de::Visitor<'_> for TimestampVisitor {
    type Value = Timestamp;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("i64")
    }

    #[inline]
    fn visit_i64<E: de::Error>(self, millis: i64) -> Result<Timestamp, E> {
        Ok(Timestamp(millis))
    }

    #[inline]
    fn visit_u64<E: de::Error>(self, millis: u64) -> Result<Timestamp, E> {
        i64::try_from(millis).map(Timestamp).map_err(|_| E::invalid_value(de::Unexpected::Unsigned(millis), &self))
    }
}

impl Timestamp {
    /// Before every record: the stream time of a task that has seen none.
    pub const MIN: Self = Self(i64::MIN);
    /// After every record.
    pub const MAX: Self = Self(i64::MAX);

    /// The time from `earlier` to this, or zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => Self(0) + after,
            Err(before) => Self(0) - before.duration(),
        }
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(whole_millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(whole_millis(duration)))
    }
}

pub(crate) fn whole_millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

/// Short for [`Duration::from_secs`].
pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Short for [`Duration::from_millis`].
pub const fn millis(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// The pauses between tries of something outside that is down: 20 ms, and then twice as long each time, up to 5 s.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Backoff(Duration);

impl Backoff {
    pub fn next_delay(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(millis(20), secs(5));
        self.0
    }
}

/// Which time a schedule follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Clock {
    /// The highest record timestamp that the task has seen. It stands still without input.
    Stream,
    /// The machine's time.
    Wall,
}

/// One reading of both of the machine's clocks. State machines are handed it, so that tests can invent it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Now {
    /// The calendar time, which can jump. Only for what is stored or shown to user code.
    pub wall: Timestamp,
    /// Monotonic time since the process started. Every deadline is one of these.
    pub uptime: Duration,
}

/// When a state machine wants its next step, unless its waker is woken sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wake {
    /// There is more work at hand.
    Now,
    /// At this [`Now::uptime`].
    At(Duration),
    /// It has ended.
    Never,
}

/// The times of one task, which its operators and stores read.
#[derive(Debug)]
pub(crate) struct TaskTime {
    /// The timestamp of the record or schedule being processed.
    pub record: Cell<Timestamp>,
    /// The highest record timestamp so far, or [`Timestamp::MIN`].
    pub stream: Cell<Timestamp>,
    /// Numbers the record in hand if its effects may have to be undone, and is zero otherwise.
    pub attempt: Cell<u64>,
}

impl Default for TaskTime {
    fn default() -> Self {
        Self { record: Cell::new(Timestamp::MIN), stream: Cell::new(Timestamp::MIN), attempt: Cell::new(0) }
    }
}

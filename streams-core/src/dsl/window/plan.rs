//! The arithmetic of windows: which ones a time lies in, and when they close.

use std::sync::Arc;
use std::time::Duration;

use crate::codec::Key;
use crate::error::Result;
use crate::store::Session;
use crate::time::{Timestamp, millis};
use crate::topology::WindowGrid;

/// Far beyond any real window, and small enough that sums of lengths and times cannot overflow.
const LONGEST: i64 = 1 << 56;

type Containing = Arc<dyn Fn(Timestamp, &mut Vec<Window>) + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: Timestamp,
    pub end: Timestamp,
}

/// Lengths are in milliseconds.
#[derive(Clone)]
pub(crate) enum Kind {
    Hopping { size: i64, advance: i64 },
    Sliding { size: i64 },
    Custom(Containing),
    Session { gap: Duration },
}

#[derive(Clone)]
pub struct Plan {
    pub(crate) kind: Kind,
    pub(crate) grace: Duration,
    pub(crate) retention: Duration,
    /// Whether its windows close only when the input ends.
    pub(crate) is_endless: bool,
}

impl Plan {
    pub(crate) fn new(kind: Kind) -> Self {
        Self { kind, grace: Duration::ZERO, retention: Duration::ZERO, is_endless: false }
    }

    pub(crate) fn mistake(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Hopping { size, .. } | Kind::Sliding { size } if size > LONGEST => Some("its windows are too long"),
            Kind::Hopping { size: 0, .. } => Some("its windows must last at least 1 ms"),
            Kind::Hopping { size, advance } if !(1..=size).contains(&advance) => {
                Some("its windows must advance by at least 1 ms, and by no more than their size")
            }
            _ => None,
        }
    }

    /// The latest end of any window that this watermark closes.
    #[inline]
    pub(crate) fn closed_through(&self, watermark: Timestamp) -> Timestamp {
        match self.kind {
            _ if watermark == Timestamp::MAX => watermark,
            Kind::Hopping { .. } | Kind::Custom(_) => watermark + millis(1) - self.grace,
            Kind::Sliding { .. } => watermark - self.grace,
            Kind::Session { gap } => watermark - gap - self.grace,
        }
    }

    /// No open window, and so no result still to come, has a record this early.
    #[inline]
    pub(crate) fn before_open(&self, closed_through: Timestamp) -> Timestamp {
        match &self.kind {
            _ if closed_through < Timestamp(0) || closed_through == Timestamp::MAX => Timestamp::MIN,
            Kind::Hopping { size, advance } => Timestamp(first_start(closed_through, *size, *advance) - 1),
            Kind::Sliding { size } => Timestamp(closed_through.0 - size),
            Kind::Session { .. } => closed_through,
            Kind::Custom(containing) => {
                let mut windows = Vec::new();
                containing(closed_through, &mut windows);
                windows.iter().map(|window| window.start).fold(closed_through, Ord::min) - millis(1)
            }
        }
    }

    /// What stored windows depend on. Sessions have their bounds in their keys, so the gap may change.
    pub(crate) fn arrangement(&self) -> String {
        let length = |length: i64| humantime::format_duration(millis(length.unsigned_abs()));
        match self.kind {
            Kind::Hopping { size, advance } if size == advance => format!("windows of {}", length(size)),
            Kind::Hopping { size, advance } => format!("windows of {} every {}", length(size), length(advance)),
            Kind::Sliding { size } => format!("sliding windows of {}", length(size)),
            Kind::Custom(_) => "custom windows".to_owned(),
            Kind::Session { .. } => "sessions".to_owned(),
        }
    }

    pub(crate) fn grid(&self) -> Option<WindowGrid> {
        let Kind::Hopping { size, advance } = self.kind else { return None };
        Some(WindowGrid {
            advance,
            life: millis(size.unsigned_abs()).saturating_add(self.grace).saturating_add(self.retention),
        })
    }

    /// How long a closed window stays in the store.
    pub(crate) fn kept_for(&self) -> Duration {
        match self.kind {
            // New windows start as copies of earlier ones.
            Kind::Sliding { size } => self.retention.max(millis(2 * size.unsigned_abs() + 1)),
            _ => self.retention,
        }
    }

    /// Overwrites `windows` with those that contain `time`. Sliding windows and sessions depend on other records, so
    /// for them it is the one that the record would make alone.
    #[inline]
    pub(crate) fn containing(&self, time: Timestamp, windows: &mut Vec<Window>) -> Result<()> {
        windows.clear();
        match &self.kind {
            &Kind::Hopping { size, advance } => {
                let starts = (first_start(time, size, advance)..=time.0).step_by(advance as usize);
                windows.extend(starts.map(|start| Window::of_size(start, size)));
            }
            &Kind::Sliding { size } => windows.push(Window::of_size(time.0.saturating_sub(size).max(0), size)),
            Kind::Session { .. } => windows.push(Window { start: time, end: time }),
            Kind::Custom(containing) => {
                containing(time, windows);
                if let Some(Window { start, end }) = windows.iter().find(|it| !(it.start..it.end).contains(&time)) {
                    let (start, end, time) = (start.0, end.0, time.0);
                    return Err(format!("its custom window, {start}..{end}, does not contain its time, {time}").into());
                }
                // They would share one row.
                windows.sort_unstable_by_key(|window| window.start);
                if let Some(pair) = windows.windows(2).find(|pair| pair[0].start == pair[1].start) {
                    let start = pair[0].start.0;
                    return Err(format!("two of its custom windows start at {start}; aggregate them separately").into());
                }
            }
        }
        Ok(())
    }

    /// Times with the same pane lie in the same windows. The first of them to close ends at the pane's `end`.
    #[inline]
    pub(crate) fn pane(&self, time: Timestamp, scratch: &mut Vec<Window>) -> Result<Window> {
        if let Kind::Hopping { size, advance } = self.kind {
            let end = Timestamp(first_start(time, size, advance).saturating_add(size));
            return Ok(Window { start: Timestamp(time.0 - time.0 % advance), end });
        } else if let Kind::Sliding { .. } = self.kind {
            return Ok(Window { start: time, end: time });
        }
        self.containing(time, scratch)?;
        let common = |a: Window, b: Window| Window { start: a.start.max(b.start), end: a.end.min(b.end) };
        Ok(scratch.iter().copied().reduce(common).unwrap_or(Window { start: time, end: time }))
    }
}

/// The start of the first hopping window that ends after `time`. As in Kafka Streams, none starts before 1970.
#[inline]
pub(super) fn first_start(time: Timestamp, size: i64, advance: i64) -> i64 {
    time.0.saturating_sub(size - advance).max(0) / advance * advance
}

impl Window {
    #[inline]
    pub(super) fn of_size(start: i64, size: i64) -> Self {
        Self { start: Timestamp(start), end: Timestamp(start.saturating_add(size)) }
    }
}

/// What follows the key in a store of windows.
pub trait WindowId: Key + Copy {
    fn of(window: Window) -> Self;

    /// `inside` is the time of one of its records.
    fn window(self, plan: &Plan, inside: Timestamp) -> Option<Window>;
}

impl WindowId for Timestamp {
    #[inline]
    fn of(window: Window) -> Self {
        window.start
    }

    fn window(self, plan: &Plan, inside: Timestamp) -> Option<Window> {
        match &plan.kind {
            Kind::Hopping { size, .. } | Kind::Sliding { size } => Some(Window::of_size(self.0, *size)),
            Kind::Custom(containing) => {
                let mut windows = Vec::new();
                containing(inside, &mut windows);
                windows.into_iter().find(|window| window.start == self)
            }
            Kind::Session { .. } => None,
        }
    }
}

impl WindowId for Session {
    fn of(Window { start, end }: Window) -> Self {
        Self { end, start }
    }

    fn window(self, _: &Plan, _: Timestamp) -> Option<Window> {
        Some(Window { start: self.start, end: self.end })
    }
}

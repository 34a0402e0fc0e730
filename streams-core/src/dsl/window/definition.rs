//! How users say which windows they want.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::plan::{Kind, Plan, Window, WindowId};
use crate::store::Session;
use crate::time::{Timestamp, millis, whole_millis};
use crate::topology::Shared;

/// Windows whose bounds do not depend on a key's gaps. Windows that end need a [`grace`](NeedsGrace::grace).
#[derive(Clone)]
pub struct Windows(Plan);

/// Windows that last while a key's records keep coming.
#[derive(Clone)]
pub struct Sessions(Plan);

/// Windows that have not been told how long to wait for records that are out of order. There is no safe default.
#[must_use = "call `grace` to finish it"]
pub struct NeedsGrace<W> {
    pub(crate) windows: W,
    pub(crate) set: fn(&mut W, Duration),
}

impl<W> NeedsGrace<W> {
    /// Keeps each window open until a record is dated `grace` past its end.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let events = input([("a", 62), ("a", 59)]).timed_by(|second| Timestamp(second * 1000)).stream();
    /// let counts = events.group_by_key().windowed_by(Windows::tumbling(secs(60)).grace(secs(5))).count("counts");
    /// assert_eq!(windows(counts.on_close()), [("a", 0..60, 1), ("a", 60..120, 1)]);
    /// ```
    pub fn grace(mut self, grace: Duration) -> W {
        (self.set)(&mut self.windows, grace);
        self.windows
    }
}

impl NeedsGrace<Windows> {
    /// Finatra's rule: a window closes when the watermark reaches its end plus `lateness`. It is 1 ms more grace.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let events = input([("a", 65), ("a", 59)]).timed_by(|second| Timestamp(second * 1000)).stream();
    /// let minutes = Windows::tumbling(secs(60)).allowed_lateness(secs(5));
    /// let counts = events.group_by_key().windowed_by(minutes).count("counts");
    /// assert_eq!(windows(counts.on_close()), [("a", 0..60, 1), ("a", 60..120, 1)]);
    /// ```
    pub fn allowed_lateness(self, lateness: Duration) -> Windows {
        self.grace(lateness.saturating_add(millis(1)))
    }
}

impl Windows {
    /// Windows of `size`, end to end from 1970. Their ends are exclusive.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = timed([(1, "a", 0), (9, "a", 0), (10, "a", 0)]).group_by_key();
    /// let counts = clicks.windowed_by(Windows::tumbling(secs(10)).grace(secs(0))).count("counts");
    /// assert_eq!(windows(counts.on_close()), [("a", 0..10, 2), ("a", 10..20, 1)]);
    /// ```
    pub fn tumbling(size: Duration) -> NeedsGrace<Self> {
        Self::hopping(size, size)
    }

    /// Windows of `size`, one starting at each multiple of `advance`. Their ends are exclusive.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = timed([(1, "a", 0), (7, "a", 0)]).group_by_key();
    /// let counts = clicks.windowed_by(Windows::hopping(secs(10), secs(5)).grace(secs(0))).count("counts");
    /// assert_eq!(windows(counts.on_close()), [("a", 0..10, 2), ("a", 5..15, 1)]);
    /// ```
    pub fn hopping(size: Duration, advance: Duration) -> NeedsGrace<Self> {
        Self::of(Kind::Hopping { size: whole_millis(size), advance: whole_millis(advance) })
    }

    /// A window for each set of a key's records that are at most `size` apart: one ends at each record, and one
    /// starts 1 ms after it. Their ends are inclusive.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = timed([(20, "a", 0), (26, "a", 0)]).group_by_key();
    /// let counts = clicks.windowed_by(Windows::sliding(secs(10)).grace(secs(0))).count("counts");
    /// // The last starts 1 ms after second 20.
    /// assert_eq!(windows(counts.on_close()), [("a", 10..20, 1), ("a", 16..26, 2), ("a", 20..30, 1)]);
    /// ```
    pub fn sliding(size: Duration) -> NeedsGrace<Self> {
        Self::of(Kind::Sliding { size: whole_millis(size) })
    }

    /// `containing` gives the windows that a time lies in, such as its calendar month. A window is known by its start,
    /// so two with one start are an error.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let terms = [Timestamp(0)..Timestamp(10_000), Timestamp(10_000)..Timestamp(60_000)];
    /// let by_term = Windows::custom(move |time| terms.clone().into_iter().filter(move |term| term.contains(&time)));
    /// let clicks = timed([(1, "a", 0), (11, "a", 0), (59, "a", 0)]).group_by_key();
    /// let counts = clicks.windowed_by(by_term.grace(secs(0))).count("counts");
    /// assert_eq!(windows(counts.on_close()), [("a", 0..10, 1), ("a", 10..60, 2)]);
    /// ```
    pub fn custom<I>(containing: impl Fn(Timestamp) -> I + Shared) -> NeedsGrace<Self>
    where
        I: IntoIterator<Item = Range<Timestamp>>,
    {
        Self::of(Kind::Custom(Arc::new(move |time, windows| {
            windows.extend(containing(time).into_iter().map(|Range { start, end }| Window { start, end }));
        })))
    }

    /// One window from `start` that never ends, and so needs no grace. Earlier records are in no window.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = timed([(1, "a", 0), (20, "a", 0), (86_400, "a", 0)]).group_by_key();
    /// let counts = clicks.windowed_by(Windows::unlimited(Timestamp(10_000))).count("since-launch");
    /// assert_eq!(results(counts.updates().select_key(|window, _| window.key.clone())), [("a", 1), ("a", 2)]);
    /// ```
    pub fn unlimited(start: Timestamp) -> Self {
        let windows = Self::custom(move |time| (time >= start).then_some(start..Timestamp::MAX)).grace(Duration::ZERO);
        Self(Plan { is_endless: true, ..windows.0 })
    }

    /// Keeps each window in its store for this long after it closes, to be read. Otherwise it is deleted at once.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = timed([(1, "a", 0), (30, "a", 0)]).group_by_key();
    /// let counts = clicks.windowed_by(Windows::tumbling(secs(10)).grace(secs(0)).retain(secs(3600))).count("counts");
    /// // It still closes on time.
    /// assert_eq!(windows(counts.on_close()), [("a", 0..10, 1), ("a", 30..40, 1)]);
    /// ```
    #[must_use]
    pub fn retain(self, after_close: Duration) -> Self {
        Self(Plan { retention: after_close, ..self.0 })
    }

    fn of(kind: Kind) -> NeedsGrace<Self> {
        NeedsGrace { windows: Self(Plan::new(kind)), set: |windows, grace| windows.0.grace = grace }
    }
}

impl Sessions {
    /// Records at most `gap` apart share a session, which runs from its first record to its last.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = timed([(1, "a", 0), (6, "a", 0), (20, "a", 0)]).group_by_key();
    /// let visits = clicks.windowed_by(Sessions::with_gap(secs(5)).grace(secs(0))).count("visits");
    /// assert_eq!(windows(visits.on_close()), [("a", 1..6, 2), ("a", 20..20, 1)]);
    /// ```
    pub fn with_gap(gap: Duration) -> NeedsGrace<Self> {
        NeedsGrace { windows: Self(Plan::new(Kind::Session { gap })), set: |sessions, grace| sessions.0.grace = grace }
    }

    /// Keeps each session in its store for this long after it closes, to be read. Otherwise it is deleted at once.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = timed([(1, "a", 0), (30, "a", 0)]).group_by_key();
    /// let visits = clicks.windowed_by(Sessions::with_gap(secs(5)).grace(secs(0)).retain(secs(3600))).count("visits");
    /// // It still closes on time.
    /// assert_eq!(windows(visits.on_close()), [("a", 1..1, 1), ("a", 30..30, 1)]);
    /// ```
    #[must_use]
    pub fn retain(self, after_close: Duration) -> Self {
        Self(Plan { retention: after_close, ..self.0 })
    }
}

/// [`Windows`] or [`Sessions`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not define windows",
    label = "expected `Windows` or `Sessions`",
    note = "say how long to wait for records that are out of order, as in `Windows::tumbling(size).grace(secs(5))`"
)]
pub trait Windowing {
    /// What tells one of a key's windows from another in a store.
    #[doc(hidden)]
    type Id: WindowId;

    #[doc(hidden)]
    fn plan(self) -> Plan;
}

impl Windowing for Windows {
    type Id = Timestamp;

    fn plan(self) -> Plan {
        self.0
    }
}

impl Windowing for Sessions {
    type Id = Session;

    fn plan(self) -> Plan {
        self.0
    }
}

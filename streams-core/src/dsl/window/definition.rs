//! How users say which windows they want.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::plan::{Kind, Plan, Window, WindowId};
use crate::store::Session;
use crate::time::{Timestamp, millis, whole_millis};
use crate::topology::Shared;

/// Windows whose bounds do not depend on a key's gaps. Each constructor needs a [`grace`](NeedsGrace::grace).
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
    pub fn grace(mut self, grace: Duration) -> W {
        (self.set)(&mut self.windows, grace);
        self.windows
    }
}

impl NeedsGrace<Windows> {
    /// Finatra's rule: a window closes when the watermark reaches its end plus `lateness`. It is 1 ms more grace.
    pub fn allowed_lateness(self, lateness: Duration) -> Windows {
        self.grace(lateness.saturating_add(millis(1)))
    }
}

impl Windows {
    /// Windows of `size`, end to end from 1970. Their ends are exclusive.
    pub fn tumbling(size: Duration) -> NeedsGrace<Self> {
        Self::hopping(size, size)
    }

    /// Windows of `size`, one starting at each multiple of `advance`. Their ends are exclusive.
    pub fn hopping(size: Duration, advance: Duration) -> NeedsGrace<Self> {
        Self::of(Kind::Hopping { size: whole_millis(size), advance: whole_millis(advance) })
    }

    /// A window for each set of a key's records that are at most `size` apart: one ends at each record, and one
    /// starts 1 ms after it. Their ends are inclusive.
    pub fn sliding(size: Duration) -> NeedsGrace<Self> {
        Self::of(Kind::Sliding { size: whole_millis(size) })
    }

    /// `containing` gives the windows that a time lies in, such as its calendar month. A window is known by its start.
    pub fn custom<I>(containing: impl Fn(Timestamp) -> I + Shared) -> NeedsGrace<Self>
    where
        I: IntoIterator<Item = Range<Timestamp>>,
    {
        Self::of(Kind::Custom(Arc::new(move |time, windows| {
            windows.extend(containing(time).into_iter().map(|Range { start, end }| Window { start, end }));
        })))
    }

    /// Keeps each window in its store for this long after it closes, to be read. Otherwise it is deleted at once.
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
    pub fn with_gap(gap: Duration) -> NeedsGrace<Self> {
        NeedsGrace { windows: Self(Plan::new(Kind::Session { gap })), set: |sessions, grace| sessions.0.grace = grace }
    }

    /// Keeps each session in its store for this long after it closes, to be read. Otherwise it is deleted at once.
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

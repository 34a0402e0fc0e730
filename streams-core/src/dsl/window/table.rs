//! The results of a windowed aggregate.

use std::sync::Arc;
use std::time::Duration;

use crate::codec::{Data, Key, Windowed};
use crate::dsl::Stream;

/// A result for each key and window. Its methods borrow it, so it can be read in several ways.
pub struct WindowedTable<K, A> {
    pub(super) name: Arc<str>,
    pub(super) has_sessions: bool,
    pub(super) changes: Stream<Windowed<K>, Option<A>>,
    pub(super) closed: Stream<Windowed<K>, A>,
    pub(super) late: Stream<Windowed<K>, A>,
}

impl<K: Key, A: Data> WindowedTable<K, A> {
    /// The running results of open windows: at most one for each window in each commit.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let minutes = Windows::tumbling(secs(60)).grace(secs(0));
    /// let totals = sales.windowed_by(minutes).sum("totals", |amount| *amount);
    /// assert_eq!(windows(totals.updates()), [("a", 0..60, 5), ("a", 0..60, 7), ("a", 60..120, 4)]);
    /// ```
    pub fn updates(&self) -> Stream<Windowed<K>, A> {
        self.to_stream().without_deletes()
    }

    /// Like [`updates`](Self::updates), with `None` for a session that has become part of a longer one.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let clicks = timed([(1, "a", 0), (3, "a", 0)]).group_by_key();
    /// let visits = clicks.windowed_by(Sessions::with_gap(secs(5)).grace(secs(0))).count("visits");
    /// assert_eq!(windows(visits.to_stream()), [("a", 1..1, Some(1)), ("a", 1..1, None), ("a", 1..3, Some(2))]);
    /// ```
    pub fn to_stream(&self) -> Stream<Windowed<K>, Option<A>> {
        self.changes.clone()
    }

    /// Each window's final result, once, when the watermark closes it. They come by end, and then by key.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let minutes = Windows::tumbling(secs(60)).grace(secs(0));
    /// let totals = sales.windowed_by(minutes).sum("totals", |amount| *amount);
    /// assert_eq!(windows(totals.on_close()), [("a", 0..60, 7), ("a", 60..120, 4)]);
    /// ```
    pub fn on_close(&self) -> Stream<Windowed<K>, A> {
        self.closed.clone()
    }

    /// Each record that missed a window, aggregated alone. The window's own result does not change.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let events = input([("a", 70), ("a", 59)]).timed_by(|second| Timestamp(second * 1000)).stream();
    /// let counts = events.group_by_key().windowed_by(Windows::tumbling(secs(60)).grace(secs(5))).count("counts");
    /// assert_eq!(windows(counts.late()), [("a", 0..60, 1)]);
    /// ```
    pub fn late(&self) -> Stream<Windowed<K>, A> {
        self.late.clone()
    }

    /// Like [`to_stream`](Self::to_stream), thinned out as by [`Stream::suppress`].
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = timed([(1, "a", 5), (9, "a", 2), (70, "a", 4)]).group_by_key();
    /// let minutes = Windows::tumbling(secs(60)).grace(secs(0));
    /// let totals = sales.windowed_by(minutes).sum("totals", |amount| *amount);
    /// assert_eq!(windows(totals.suppress("calm", secs(30))), [("a", 0..60, Some(7)), ("a", 60..120, Some(4))]);
    /// ```
    pub fn suppress(&self, name: &str, limit: Duration) -> Stream<Windowed<K>, Option<A>> {
        self.to_stream().suppress_in_place(name, limit)
    }
}

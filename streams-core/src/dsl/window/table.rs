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
    pub fn updates(&self) -> Stream<Windowed<K>, A> {
        self.to_stream().without_deletes()
    }

    /// Like [`updates`](Self::updates), with `None` for a session that has become part of a longer one.
    pub fn to_stream(&self) -> Stream<Windowed<K>, Option<A>> {
        self.changes.clone()
    }

    /// Each window's final result, once, when the watermark closes it. They come by end, and then by key.
    pub fn on_close(&self) -> Stream<Windowed<K>, A> {
        self.closed.clone()
    }

    /// Each record that missed a window, aggregated alone. The window's own result does not change.
    pub fn late(&self) -> Stream<Windowed<K>, A> {
        self.late.clone()
    }

    /// Like [`to_stream`](Self::to_stream), thinned out as by [`Stream::suppress`].
    pub fn suppress(&self, name: &str, limit: Duration) -> Stream<Windowed<K>, Option<A>> {
        self.to_stream().suppress_in_place(name, limit)
    }
}

//! A windowed aggregate's results as one stream, in the form of Finatra's `aggregate` and `sum`.

use serde::{Deserialize, Serialize};

use super::WindowedTable;
use crate::codec::{Data, Key, Windowed};
use crate::dsl::Stream;
use crate::record::Record;
use crate::time::Timestamp;
use crate::topology::edge;

/// A window's value, and how final it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WindowResult<A> {
    /// The value so far.
    Open(A),
    /// The final value.
    Closed(A),
    /// A late record alone, which the final value leaves out.
    Restatement(A),
}

impl<A> WindowResult<A> {
    /// The value, of whichever kind.
    pub fn into_value(self) -> A {
        let (Self::Open(value) | Self::Closed(value) | Self::Restatement(value)) = self;
        value
    }
}

/// Which results to send, besides restatements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// Each window's final value.
    #[default]
    Closed,
    /// Each changed window's value, at each commit.
    Open,
    /// Both.
    OpenAndClosed,
}

impl<K: Key, A: Data> WindowedTable<K, A> {
    /// [`late`](Self::late), merged with [`updates`](Self::updates), [`on_close`](Self::on_close) or both.
    /// Each result has the watermark as its timestamp.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// # use streams_core::{Emit, WindowResult::*};
    /// let clicks = timed([(1, "a", 0)]).group_by_key();
    /// let counts = clicks.windowed_by(Windows::tumbling(secs(60)).grace(secs(0))).count("counts");
    /// assert_eq!(windows(counts.results(Emit::OpenAndClosed)), [("a", 0..60, Open(1)), ("a", 0..60, Closed(1))]);
    /// ```
    pub fn results(&self, emit: Emit) -> Stream<Windowed<K>, WindowResult<A>> {
        let mut results = self.late().map_values(WindowResult::Restatement);
        if emit != Emit::Closed {
            results = results.merge(self.updates().map_values(WindowResult::Open));
        }
        if emit != Emit::Open {
            results = results.merge(self.on_close().map_values(WindowResult::Closed));
        }
        let stamped = results.child("results");
        let (outlet, name) = (stamped.outlet.clone(), self.name.clone());
        results.outlet.attach(move |task| {
            let (mut next, watermark) = (outlet.build(task)?, task.watermark_seen_by(&name));
            Ok(edge(move |record: Record<_, _>, out| {
                let is_a_time = (Timestamp(0)..Timestamp::MAX).contains(&watermark.get());
                next.push(
                    Record { timestamp: if is_a_time { watermark.get() } else { record.timestamp }, ..record },
                    out,
                )
            }))
        });
        stamped
    }
}

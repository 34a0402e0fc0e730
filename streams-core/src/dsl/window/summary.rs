//! One result for each window, across its keys.
//!
//! Each final result is dated so that the watermark passes it just when its window has closed in every task. A second
//! aggregate, with windows of 1 ms, then closes at that moment.

use std::sync::Arc;

use super::{WindowedTable, Windows};
use crate::codec::{Data, Key, Windowed};
use crate::dsl::Stream;
use crate::dsl::aggregate::starting_with;
use crate::time::millis;
use crate::topology::Shared;

impl<K: Key, A: Data> WindowedTable<K, A> {
    /// Folds the final results of all keys into one value for each window, such as its busiest key. That is sent
    /// once, when the window has closed in every task, and is dated with the window's start, or a session's end.
    ///
    /// `add` takes each key and its result, in no fixed order. `combine` merges two partial values, and must be
    /// associative and commutative. `name` names the store and the repartition topic.
    ///
    /// ```
    /// use streams_core::prelude::*;
    ///
    /// /// The highest number of views that any page had in each minute.
    /// fn peaks(views: Stream<String, ()>) -> Stream<i64, i64> {
    ///     let counts = views.group_by_key().windowed_by(Windows::tumbling(secs(60)).grace(secs(5))).count("views");
    ///     let raise = |peak: &mut i64, count: i64| *peak = count.max(*peak);
    ///     let peaks = counts.summarize("peaks", || 0, move |peak, _page, count| raise(peak, count), raise);
    ///     peaks.map(|window, peak| (window.start.0, peak))
    /// }
    /// ```
    pub fn summarize<B: Data>(
        &self,
        name: &str,
        init: impl Fn() -> B + Shared,
        add: impl Fn(&mut B, K, A) + Shared,
        combine: impl Fn(&mut B, B) + Shared,
    ) -> Stream<Windowed<()>, B> {
        let has_sessions = self.has_sessions;
        let combine = move |mut summary, partial| {
            combine(&mut summary, partial);
            summary
        };
        self.on_close()
            .map_timestamp(move |window, _, _| if has_sessions { window.end } else { window.start })
            .map(|Windowed { key, start, end }, result| (Windowed { key: (), start, end }, (key, result)))
            .combine(false, Arc::new(starting_with(init, move |summary, (key, result)| add(summary, key, result))))
            .group_by_key()
            .windowed_by(Windows::tumbling(millis(1)).grace(millis(0)))
            .reduce(name, combine)
            .on_close()
            .map(|moment, summary| (moment.key, summary))
    }
}

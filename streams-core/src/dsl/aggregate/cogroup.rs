//! Aggregating streams of different types into one result for each key.

use serde::{Deserialize, Serialize};

use super::Grouped;
use crate::codec::Key;

/// A value from one of two cogrouped streams.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Either<L, R> {
    /// From the stream that [`Grouped::cogroup`] was called on.
    Left(L),
    /// From its argument.
    Right(R),
}

impl<K: Key, V: 'static> Grouped<K, V> {
    /// Groups both streams together, so that one aggregate, with one store, sees the records of both.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (views, purchases) = (stream([("ann", "/"), ("ann", "/cart")]), stream([("ann", 30)]));
    /// let both = views.group_by_key().cogroup(purchases.group_by_key());
    /// let activity = both.aggregate("activity", || (0, 0), |(views, spent), event| match event {
    ///     Either::Left(_page) => *views += 1,
    ///     Either::Right(price) => *spent += price,
    /// });
    /// assert_eq!(rows(activity), [("ann", (2, 30))]);
    /// ```
    pub fn cogroup<W: 'static>(self, other: Grouped<K, W>) -> Grouped<K, Either<V, W>> {
        let stream = self.stream.map_values(Either::Left).merge(other.stream.map_values(Either::Right));
        Grouped { stream, every_update: self.every_update || other.every_update }
    }
}

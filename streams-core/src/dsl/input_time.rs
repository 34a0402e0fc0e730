//! Where an input's timestamps and watermark come from.

use std::sync::Arc;

use super::Input;
use crate::error::Result;
use crate::time::Timestamp;
use crate::topology::Shared;

type Extract<V> = Arc<dyn Fn(&V) -> Result<Option<Timestamp>> + Send + Sync>;
type Rule<V> = Arc<dyn Fn(&V, Timestamp) -> Timestamp + Send + Sync>;

/// What a function that finds a value's time may return. `None` keeps the Kafka record's timestamp, and an error
/// makes the record a bad one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a time",
    label = "return a `Timestamp`, an `Option<Timestamp>`, or a `Result` of either",
    note = "`Timestamp(ms)` makes one from milliseconds since 1970"
)]
pub trait EventTime {
    #[doc(hidden)]
    fn into_time(self) -> Result<Option<Timestamp>>;
}

#[diagnostic::do_not_recommend]
impl EventTime for Timestamp {
    fn into_time(self) -> Result<Option<Timestamp>> {
        Ok(Some(self))
    }
}

#[diagnostic::do_not_recommend]
impl EventTime for Option<Timestamp> {
    fn into_time(self) -> Result<Option<Timestamp>> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: EventTime> EventTime for Result<T> {
    fn into_time(self) -> Result<Option<Timestamp>> {
        self?.into_time()
    }
}

impl<K, V> Input<K, V> {
    /// Takes each record's timestamp from its value. `#[topic(.., timestamp = f)]` does the same, for a function that
    /// needs no settings.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let events = input([("a", 5), ("a", 65)]).timed_by(|seconds| Timestamp(seconds * 1000)).stream();
    /// let counts = events.group_by_key().windowed_by(Windows::tumbling(secs(60)).grace(secs(0))).count("counts");
    /// assert_eq!(windows(counts.on_close()), [("a", 0..60, 1), ("a", 60..120, 1)]);
    /// ```
    #[must_use]
    pub fn timed_by<T: EventTime>(mut self, time: impl Fn(&V) -> T + Shared) -> Self {
        self.time.extract = Some(Arc::new(move |value| time(value).into_time()));
        self
    }

    /// Replaces the rule that the watermark is 1 ms before the highest timestamp. It becomes the highest that `rule`
    /// has returned, for a value and its timestamp.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let events = input([("a", 65), ("a", 55)]).timed_by(|seconds| Timestamp(seconds * 1000));
    /// let patient = events.with_watermark(|_, time| time - secs(10)).stream();
    /// let counts = patient.group_by_key().windowed_by(Windows::tumbling(secs(60)).grace(secs(0))).count("counts");
    /// assert_eq!(windows(counts.on_close()), [("a", 0..60, 1), ("a", 60..120, 1)]);
    /// ```
    #[must_use]
    pub fn with_watermark(mut self, rule: impl Fn(&V, Timestamp) -> Timestamp + Shared) -> Self {
        self.time.rule = Some(Arc::new(rule));
        self
    }
}

pub(crate) struct TimeRules<V> {
    extract: Option<Extract<V>>,
    rule: Option<Rule<V>>,
}

impl<V> TimeRules<V> {
    #[inline]
    pub fn timestamp(&self, value: &V, stamped: Timestamp) -> Result<Timestamp> {
        let extracted = self.extract.as_ref().map_or(Ok(None), |extract| extract(value));
        match extracted.map_err(|error| error.context("cannot find its time"))? {
            Some(Timestamp(time @ ..0)) => Err(format!("its time, {time}, is before 1970").into()),
            Some(time) => Ok(time),
            None if stamped < Timestamp(0) => Err("it has no timestamp".into()),
            None => Ok(stamped),
        }
    }

    #[inline]
    pub fn watermark(&self, value: &V, timestamp: Timestamp) -> Option<Timestamp> {
        self.rule.as_ref().map(|rule| rule(value, timestamp))
    }
}

impl<V> Default for TimeRules<V> {
    fn default() -> Self {
        Self { extract: None, rule: None }
    }
}

impl<V> Clone for TimeRules<V> {
    fn clone(&self) -> Self {
        Self { extract: self.extract.clone(), rule: self.rule.clone() }
    }
}

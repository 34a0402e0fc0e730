use crate::dsl::Stream;
use crate::error::Result;
use crate::record::Record;
use crate::time::Timestamp;
use crate::topology::Shared;

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Replaces each key and value. Prefer [`map_values`](Self::map_values), which never causes a repartition.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let by_city = stream([("ann", "Oslo")]).map(|user, city| (city, user));
    /// assert_eq!(results(by_city), [("Oslo", "ann")]);
    /// ```
    pub fn map<K2: 'static, V2: 'static>(self, f: impl Fn(K, V) -> (K2, V2) + Shared) -> Stream<K2, V2> {
        self.stateless("map", move |record, next, out| next.push(record.map(&f), out)).rekeyed()
    }

    /// Replaces each key.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let by_length = stream([("a", "pear")]).select_key(|_, word| word.len());
    /// assert_eq!(results(by_length), [(4, "pear")]);
    /// ```
    pub fn select_key<K2: 'static>(self, f: impl Fn(&K, &V) -> K2 + Shared) -> Stream<K2, V> {
        let rekey = move |key, value| (f(&key, &value), value);
        self.stateless("select_key", move |record, next, out| next.push(record.map(&rekey), out)).rekeyed()
    }

    /// Replaces each timestamp, and so chooses the record's windows. The watermark still follows the input's times.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let moved = timed([(1, "a", 0)]).map_timestamp(|_, _, time| time + secs(60));
    /// let counts = moved.group_by_key().windowed_by(Windows::tumbling(secs(60)).grace(secs(0))).count("counts");
    /// assert_eq!(windows(counts.on_close()), [("a", 60..120, 1)]);
    /// ```
    pub fn map_timestamp(self, f: impl Fn(&K, &V, Timestamp) -> Timestamp + Shared) -> Self {
        self.stateless("map_timestamp", move |record, next, out| {
            next.push(Record { timestamp: f(&record.key, &record.value, record.timestamp), ..record }, out)
        })
    }

    /// Replaces each value.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let cents = stream([("a", 2), ("b", 5)]).map_values(|euros| euros * 100);
    /// assert_eq!(results(cents), [("a", 200), ("b", 500)]);
    /// ```
    pub fn map_values<V2: 'static>(self, f: impl Fn(V) -> V2 + Shared) -> Stream<K, V2> {
        self.one_for_one("map_values", move |record, next, out| {
            next.push(record.map(|key, value| (key, f(value))), out)
        })
    }

    /// Like [`map_values`](Self::map_values), and `f` sees the key too.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let labels = stream([("pear", 2)]).map_values_with_key(|item, count| format!("{count} x {item}"));
    /// assert_eq!(results(labels), [("pear", "2 x pear")]);
    /// ```
    pub fn map_values_with_key<V2: 'static>(self, f: impl Fn(&K, V) -> V2 + Shared) -> Stream<K, V2> {
        self.one_for_one("map_values_with_key", move |Record { key, value, timestamp, headers }, next, out| {
            next.push(Record { value: f(&key, value), key, timestamp, headers }, out)
        })
    }

    /// Replaces each value. An error makes the record a bad one.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let numbers = stream([("a", "12")]).try_map_values(|text| Ok(text.parse::<i64>()?));
    /// assert_eq!(results(numbers), [("a", 12)]);
    /// ```
    pub fn try_map_values<V2: 'static>(self, f: impl Fn(V) -> Result<V2> + Shared) -> Stream<K, V2> {
        self.one_for_one("try_map_values", move |Record { key, value, timestamp, headers }, next, out| {
            next.push(Record { key, value: f(value)?, timestamp, headers }, out)
        })
    }
}

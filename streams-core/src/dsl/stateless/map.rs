use crate::dsl::Stream;
use crate::error::Result;
use crate::record::Record;
use crate::time::Timestamp;
use crate::topology::Shared;

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Replaces each key and value. Prefer [`map_values`](Self::map_values), which never causes a repartition.
    pub fn map<K2: 'static, V2: 'static>(self, f: impl Fn(K, V) -> (K2, V2) + Shared) -> Stream<K2, V2> {
        self.stateless("map", move |record, next, out| next.push(record.map(&f), out)).rekeyed()
    }

    /// Replaces each key.
    pub fn select_key<K2: 'static>(self, f: impl Fn(&K, &V) -> K2 + Shared) -> Stream<K2, V> {
        let rekey = move |key, value| (f(&key, &value), value);
        self.stateless("select_key", move |record, next, out| next.push(record.map(&rekey), out)).rekeyed()
    }

    /// Replaces each timestamp, and so chooses the record's windows. The watermark still follows the input's times.
    pub fn map_timestamp(self, f: impl Fn(&K, &V, Timestamp) -> Timestamp + Shared) -> Self {
        self.stateless("map_timestamp", move |record, next, out| {
            next.push(Record { timestamp: f(&record.key, &record.value, record.timestamp), ..record }, out)
        })
    }

    /// Replaces each value.
    pub fn map_values<V2: 'static>(self, f: impl Fn(V) -> V2 + Shared) -> Stream<K, V2> {
        self.stateless("map_values", move |record, next, out| next.push(record.map(|key, value| (key, f(value))), out))
    }

    /// Replaces each value. An error makes the record a bad one.
    pub fn try_map_values<V2: 'static>(self, f: impl Fn(V) -> Result<V2> + Shared) -> Stream<K, V2> {
        self.stateless("try_map_values", move |Record { key, value, timestamp, headers }, next, out| {
            next.push(Record { key, value: f(value)?, timestamp, headers }, out)
        })
    }
}

//! Records, decoded and raw, and the names of the places where they live.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::time::Timestamp;

/// A key and a value, with their timestamp and headers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record<K, V> {
    /// Decides the partition wherever the record is written.
    pub key: K,
    /// The payload.
    pub value: V,
    /// Event time.
    pub timestamp: Timestamp,
    /// Kafka's record headers.
    pub headers: Headers,
}

impl<K, V> Record<K, V> {
    /// A record without headers.
    pub fn new(key: K, value: V, timestamp: Timestamp) -> Self {
        Self { key, value, timestamp, headers: Headers::default() }
    }

    /// Replaces the key and the value, and keeps the timestamp and the headers.
    #[inline]
    pub fn map<K2, V2>(self, f: impl FnOnce(K, V) -> (K2, V2)) -> Record<K2, V2> {
        let (key, value) = f(self.key, self.value);
        Record { key, value, timestamp: self.timestamp, headers: self.headers }
    }
}

/// A record's headers, in order. A name may repeat. Clones share their memory until one changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Headers(Option<Arc<Vec<Header>>>);

/// One of a record's [`Headers`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The header's name.
    pub name: String,
    /// Its bytes; Kafka allows null.
    pub value: Option<Vec<u8>>,
}

impl Headers {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Every header, in order.
    pub fn iter(&self) -> std::slice::Iter<'_, Header> {
        self.0.as_deref().map_or(&[][..], Vec::as_slice).iter()
    }

    /// The value of the last header with this name, unless it is null.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.iter().rfind(|header| header.name == name)?.value.as_deref()
    }

    /// Appends a header.
    pub fn add(&mut self, name: impl Into<String>, value: impl Into<Vec<u8>>) {
        Arc::make_mut(self.0.get_or_insert_default()).push(Header { name: name.into(), value: Some(value.into()) });
    }

    /// Removes every header with this name.
    pub fn remove(&mut self, name: &str) {
        *self = self.iter().filter(|header| header.name != name).cloned().collect();
    }
}

impl Serialize for Headers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}

impl<'de> Deserialize<'de> for Headers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<Header>::deserialize(deserializer).map(Self::from_iter)
    }
}

impl FromIterator<Header> for Headers {
    fn from_iter<I: IntoIterator<Item = Header>>(headers: I) -> Self {
        let headers: Vec<_> = headers.into_iter().collect();
        Self((!headers.is_empty()).then(|| Arc::new(headers)))
    }
}

impl<'a> IntoIterator for &'a Headers {
    type Item = &'a Header;
    type IntoIter = std::slice::Iter<'a, Header>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// A record as the broker holds it. `None` is null, which differs from empty.
pub(crate) type RawRecord<'a> = Record<Option<&'a [u8]>, Option<&'a [u8]>>;

/// The key and the timestamp of a record that has yet to be read.
pub(crate) type RawHint<'a> = (Option<&'a [u8]>, Timestamp);

/// A [`RawRecord`] that owns its bytes.
pub(crate) type ByteRecord = Record<Option<Vec<u8>>, Option<Vec<u8>>>;

impl RawRecord<'_> {
    pub(crate) fn into_owned(self) -> ByteRecord {
        self.map(|key, value| (key.map(Vec::from), value.map(Vec::from)))
    }
}

impl ByteRecord {
    pub(crate) fn as_raw(&self) -> RawRecord<'_> {
        let Self { key, value, timestamp, headers } = self;
        Record { key: key.as_deref(), value: value.as_deref(), timestamp: *timestamp, headers: headers.clone() }
    }
}

/// Where an input record was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin<'a> {
    /// The topic's name.
    pub topic: &'a str,
    /// The partition's number.
    pub partition: i32,
    /// The record's offset.
    pub offset: i64,
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "topic `{}`, partition {}, offset {}", self.topic, self.partition, self.offset)
    }
}

/// A topic's place in its topology's list of topics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TopicId(pub usize);

/// A count of partitions or tasks that comes from a topic is refused above this, before memory is spent on it.
pub(crate) const MOST_PARTITIONS: usize = 100_000;

/// One partition of one topic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Partition {
    pub topic: Arc<str>,
    pub number: i32,
}

impl Partition {
    pub fn new(topic: impl Into<Arc<str>>, number: i32) -> Self {
        Self { topic: topic.into(), number }
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "topic `{}`, partition {}", self.topic, self.number)
    }
}

/// One partition of one sub-topology. The index holds only within this build, so it is never stored or sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TaskId {
    pub subtopology: usize,
    pub partition: i32,
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{}", self.subtopology, self.partition)
    }
}

/// The partition that Java's producer chooses for a key.
pub(crate) fn partition_for(key: &[u8], partitions: i32) -> i32 {
    (murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff).cast_signed() % partitions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_hash_as_in_java() {
        for (key, java) in [("21", -973_932_308), ("foobar", -790_332_482), ("abc", 479_470_107)] {
            assert_eq!(partition_for(key.as_bytes(), i32::MAX), java & i32::MAX);
        }
    }

    #[test]
    fn changing_headers_leaves_a_clone_alone() {
        let mut headers = Headers::default();
        headers.add("trace", "a");
        let before = headers.clone();
        headers.add("trace", "b");
        assert_eq!((before.get("trace"), headers.get("trace")), (Some(&b"a"[..]), Some(&b"b"[..])));
        headers.remove("trace");
        assert_eq!(headers, Headers::default());
    }
}

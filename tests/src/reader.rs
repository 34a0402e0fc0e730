//! Reading what an application has committed.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{BorrowedMessage, Headers, Message};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::{PATIENCE, wait_until};

/// A committed record. Null reads as empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Received {
    /// The partition that it is in.
    pub partition: i32,
    /// Its key, as text.
    pub key: String,
    /// Its value's bytes.
    pub value: Vec<u8>,
    /// Milliseconds since the epoch.
    pub timestamp: i64,
    /// Its headers, as text.
    pub headers: Vec<(String, String)>,
}

impl Received {
    fn new(message: &BorrowedMessage<'_>) -> Self {
        let text = |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
        let headers = message.headers().into_iter().flat_map(Headers::iter);
        Self {
            partition: message.partition(),
            key: text(message.key()),
            value: message.payload().unwrap_or_default().to_vec(),
            timestamp: message.timestamp().to_millis().unwrap_or(-1),
            headers: headers.map(|header| (header.key.to_owned(), text(header.value))).collect(),
        }
    }

    /// The value, as text.
    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.value).unwrap()
    }

    /// The value, as Java's big-endian `long`.
    pub fn number(&self) -> i64 {
        i64::from_be_bytes(self.value[..].try_into().unwrap())
    }
}

/// Follows every partition of a topic from its start, and keeps what it reads.
pub struct Reader {
    consumer: BaseConsumer,
    topic: String,
    partitions: i32,
    records: Vec<Received>,
}

impl Reader {
    pub(crate) fn new(mut config: ClientConfig, topic: String, partitions: i32) -> Self {
        config.set("group.id", format!("{topic}-reader")).set("enable.auto.commit", "false");
        config.set("isolation.level", "read_committed").set("auto.offset.reset", "earliest");
        config.set("fetch.wait.max.ms", "50").set("fetch.queue.backoff.ms", "10");
        let consumer: BaseConsumer = config.create().unwrap();
        let mut all = TopicPartitionList::new();
        (0..partitions).for_each(|number| all.add_partition_offset(&topic, number, Offset::Beginning).unwrap());
        consumer.assign(&all).unwrap();
        Self { consumer, topic, partitions, records: Vec::new() }
    }

    /// Every record so far, in order within each partition. An outage only delays them.
    pub fn poll(&mut self) -> &[Received] {
        while let Some(result) = self.consumer.poll(Duration::from_millis(1)) {
            self.records.extend(result.as_ref().map(Received::new));
        }
        &self.records
    }

    /// Reads until `done` holds of every record so far.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut done: impl FnMut(&[Received]) -> bool) -> &[Received] {
        wait_until(what, || done(self.poll()));
        &self.records
    }

    /// Reads until there are at least `count` records.
    #[track_caller]
    pub fn at_least(&mut self, count: usize) -> &[Received] {
        self.until(&format!("{count} records in {}", self.topic), |records| records.len() >= count)
    }

    /// Reads everything that is committed by now, so that a surplus record cannot go unseen.
    #[track_caller]
    pub fn all(&mut self) -> &[Received] {
        for number in 0..self.partitions {
            let (start, end) = self.consumer.fetch_watermarks(&self.topic, number, PATIENCE).unwrap();
            wait_until("the end of the topic", || {
                self.poll();
                let positions = self.consumer.position().unwrap();
                start == end || positions.find_partition(&self.topic, number).unwrap().offset().to_raw() >= Some(end)
            });
        }
        &self.records
    }
}

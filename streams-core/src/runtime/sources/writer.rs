//! Writes batches to one topic, outside any transaction.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::warn;

use super::Delivery;
use crate::broker::{Broker, BrokerError, BrokerResult, Destination, Edge, Write};
use crate::error::{Error, Result};
use crate::record::{Partition, partition_for};
use crate::time::{millis, secs};
use crate::topology::{ByteBatch, TopicRole, TopicSpec};

/// How often the topic is checked for new partitions.
const METADATA_AGE: Duration = secs(300);
/// How long a stop waits for the topic to be processed. What is left stays there for the next start.
const DRAIN_TIME: Duration = secs(10);
const BETWEEN_LOOKS: Duration = millis(20);

pub(crate) struct TopicWriter {
    broker: Arc<dyn Broker>,
    topic: Arc<str>,
    /// How many bytes at the end of a key have no say in its partition.
    unplaced: usize,
    /// In an internal topic, an empty key stands in for a null one.
    is_internal: bool,
    /// With the time when the topic was looked up.
    line: Option<(Box<dyn Write>, Destination, Instant)>,
    /// Records without a key share one partition for each batch.
    keyless_turn: i32,
}

impl TopicWriter {
    pub fn new(broker: Arc<dyn Broker>, topic: Arc<str>, unplaced: usize) -> Self {
        Self { broker, topic, unplaced, is_internal: false, line: None, keyless_turn: 0 }
    }

    pub fn of_source(broker: Arc<dyn Broker>, topic: &TopicSpec) -> Self {
        let is_internal = topic.role == TopicRole::Repartition;
        Self { is_internal, ..Self::new(broker, topic.name.clone(), topic.key.unplaced) }
    }

    /// The inner error is a record's own.
    fn write(&mut self, batch: &ByteBatch) -> BrokerResult<Result<()>> {
        // Taken out, since a writer is spent after a failure.
        let (mut writer, destination, opened) = match self.line.take() {
            Some(line) if line.2.elapsed() < METADATA_AGE => line,
            old => {
                let mut writer = old.map_or_else(|| self.broker.writer(None), |(writer, ..)| Ok(writer))?;
                let destination = writer.open(&self.topic)?;
                (writer, destination, Instant::now())
            }
        };
        self.keyless_turn = (self.keyless_turn + 1) % destination.partitions;
        for record in batch {
            let partition = placing(record.key.as_deref(), self.unplaced, self.is_internal)
                .map_or(self.keyless_turn, |bytes| partition_for(bytes, destination.partitions));
            if let Err(rejected) = writer.send(destination, partition, &record.as_raw()) {
                return Ok(Err(rejected.into()));
            }
        }
        writer.flush()?;
        self.line = Some((writer, destination, opened));
        Ok(Ok(()))
    }
}

/// The bytes that choose a record's partition, unless it has no key.
fn placing(key: Option<&[u8]>, unplaced: usize, is_internal: bool) -> Option<&[u8]> {
    key.filter(|key| !(is_internal && key.is_empty())).map(|key| &key[..key.len() - unplaced])
}

impl Delivery for TopicWriter {
    fn deliver(&mut self, batch: &ByteBatch) -> Result<()> {
        let outcome = self.write(batch).unwrap_or_else(|error| match error {
            BrokerError::Fatal(_) => Err(error.into()),
            _ => Err(Error::transient(error)),
        });
        outcome.map_err(|error| error.context(format_args!("cannot write to `{}`", self.topic)))
    }

    fn can_lag(&self) -> bool {
        true
    }

    fn drain(&mut self, is_pointless: &dyn Fn() -> bool) {
        let Some((_, destination, _)) = &self.line else { return };
        let partitions = Vec::from_iter((0..destination.partitions).map(|it| Partition::new(self.topic.clone(), it)));
        let (admin, deadline) = (self.broker.admin(), Instant::now() + DRAIN_TIME);
        let Ok(ends) = admin.offsets(&partitions, Edge::End) else { return };
        while Instant::now() < deadline {
            let committed = admin.committed(&partitions).ok();
            let offsets = committed.map(|all| all.into_iter().map(|it| it.map_or(0, |it| it.offset)));
            if is_pointless() || offsets.is_some_and(|offsets| offsets.zip(&ends).all(|(offset, end)| offset >= *end)) {
                return;
            }
            std::thread::sleep(BETWEEN_LOOKS);
        }
        warn!("stopping before all of `{}` is processed; the rest waits there", self.topic);
    }
}

#[cfg(test)]
mod tests {
    use super::placing;

    #[test]
    fn an_empty_key_is_none_only_in_an_internal_topic() {
        let (empty, ann) = (Some("".as_bytes()), Some("ann".as_bytes()));
        assert_eq!(placing(empty, 0, true), None);
        assert_eq!(placing(empty, 0, false), empty);
        assert_eq!(placing(ann, 0, true), ann);
    }
}

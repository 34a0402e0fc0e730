//! Writes batches to one topic, outside any transaction.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::warn;

use super::Delivery;
use crate::broker::{Broker, BrokerError, BrokerResult, Destination, Edge, Write};
use crate::error::{Error, Result};
use crate::record::{Partition, Record, partition_for};
use crate::time::{millis, secs};
use crate::topology::ByteBatch;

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
    /// With the time when the topic was looked up.
    line: Option<(Box<dyn Write>, Destination, Instant)>,
    /// Records without a key share one partition for each batch.
    keyless_turn: i32,
}

impl TopicWriter {
    pub fn new(broker: Arc<dyn Broker>, topic: Arc<str>, unplaced: usize) -> Self {
        Self { broker, topic, unplaced, line: None, keyless_turn: 0 }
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
        for Record { key, value, timestamp, headers } in batch {
            let placed = |key: &Vec<u8>| partition_for(&key[..key.len() - self.unplaced], destination.partitions);
            let record = Record {
                key: key.as_deref(),
                value: value.as_deref(),
                timestamp: *timestamp,
                headers: headers.clone(),
            };
            if let Err(rejected) = writer.send(destination, key.as_ref().map_or(self.keyless_turn, placed), &record) {
                return Ok(Err(rejected.into()));
            }
        }
        writer.flush()?;
        self.line = Some((writer, destination, opened));
        Ok(Ok(()))
    }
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

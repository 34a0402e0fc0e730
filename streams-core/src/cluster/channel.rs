//! The control topic, read from its end and written by every member.

use std::sync::Arc;
use std::task::Waker;

use super::records::{self, Control, Unreadable};
use crate::broker::{Broker, BrokerError, BrokerResult, Destination, Edge, Feed, Fetch, Write};
use crate::record::Partition;

pub(super) struct Channel {
    broker: Arc<dyn Broker>,
    partition: Partition,
    waker: Waker,
    reader: Option<(Box<dyn Feed>, Box<dyn Fetch>)>,
    writer: Option<(Box<dyn Write>, Destination)>,
}

impl Channel {
    pub fn new(broker: Arc<dyn Broker>, partition: Partition, waker: Waker) -> Self {
        Self { broker, partition, waker, reader: None, writer: None }
    }

    /// Once this has succeeded, [`Channel::receive`] returns everything written later.
    pub fn connect(&mut self) -> BrokerResult<()> {
        if self.writer.is_none() {
            let mut writer = self.broker.writer(None)?;
            let topic = writer.open(&self.partition.topic)?;
            self.writer = Some((writer, topic));
        }
        if self.reader.is_none() {
            let end = self.broker.admin().offsets(std::slice::from_ref(&self.partition), Edge::End)?[0];
            let mut fetcher = self.broker.fetcher(1, self.waker.clone())?;
            self.reader = Some((fetcher.open(&self.partition, end)?, fetcher));
        }
        Ok(())
    }

    pub fn receive(&mut self) -> BrokerResult<Vec<Control>> {
        let Some((feed, fetcher)) = &mut self.reader else { return Ok(Vec::new()) };
        fetcher.poll()?;
        let mut received = Vec::new();
        loop {
            match feed.next() {
                Ok(None) => return Ok(received),
                Ok(Some((offset, record))) => match Control::decode(record.value.unwrap_or_default()) {
                    Ok(control) => received.push(control),
                    Err(newer @ Unreadable::Newer(_)) => {
                        return Err(BrokerError::Fatal(format!(
                            "a record in topic `{}` {newer}",
                            self.partition.topic
                        )));
                    }
                    Err(foreign) => tracing::warn!("skipping {}, offset {offset}, which {foreign}", self.partition),
                },
                // Whatever this misses, a generation without a plan is soon followed by another.
                Err(BrokerError::OutOfRange) => {
                    self.reader = None;
                    return Ok(received);
                }
                Err(error @ BrokerError::Fatal(_)) => return Err(error),
                Err(_) => return Ok(received),
            }
        }
    }

    /// After an error the record may or may not have been written.
    pub fn publish(&mut self, control: &Control) -> BrokerResult<()> {
        self.connect()?;
        if let Some((mut writer, topic)) = self.writer.take() {
            records::send(&mut *writer, topic, None, &records::encode(control))?;
            writer.flush()?;
            self.writer = Some((writer, topic));
        }
        Ok(())
    }
}

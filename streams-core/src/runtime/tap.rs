//! Shows what an application has committed to its output topics, in the order written.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::task::Waker;

use crate::broker::{Admin, Broker, BrokerResult, Committed, Destination, Fetch, Group, Membership, Rejected, Write};
use crate::record::{Partition, RawRecord, Record};

/// A committed output record.
#[derive(Clone, Debug)]
pub(crate) struct Written {
    pub partition: Partition,
    pub record: Record<Option<Vec<u8>>, Option<Vec<u8>>>,
}

pub(super) struct Tap {
    pub broker: Arc<dyn Broker>,
    /// Whether a topic is an output.
    pub shows: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    pub committed: Sender<Written>,
}

impl Broker for Tap {
    fn fetcher(&self, partitions: usize, waker: Waker) -> BrokerResult<Box<dyn Fetch>> {
        self.broker.fetcher(partitions, waker)
    }

    fn writer(&self, transactional_id: Option<&str>) -> BrokerResult<Box<dyn Write>> {
        let (writer, shows) = (self.broker.writer(transactional_id)?, self.shows.clone());
        let committed = self.committed.clone();
        Ok(Box::new(TappedWriter { writer, shows, committed, outputs: Vec::new(), pending: Vec::new() }))
    }

    fn group(&self, instance_id: Option<&str>, waker: Waker) -> BrokerResult<Box<dyn Group>> {
        self.broker.group(instance_id, waker)
    }

    fn admin(&self) -> &dyn Admin {
        self.broker.admin()
    }
}

struct TappedWriter {
    writer: Box<dyn Write>,
    shows: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    committed: Sender<Written>,
    /// The names of output topics, by handle.
    outputs: Vec<Option<Arc<str>>>,
    pending: Vec<Written>,
}

impl Write for TappedWriter {
    fn open(&mut self, topic: &str) -> BrokerResult<Destination> {
        let destination = self.writer.open(topic)?;
        self.outputs.resize(self.outputs.len().max(destination.handle + 1), None);
        self.outputs[destination.handle] = (self.shows)(topic).then(|| topic.into());
        Ok(destination)
    }

    fn send(&mut self, to: Destination, partition: i32, record: &RawRecord<'_>) -> Result<(), Rejected> {
        self.writer.send(to, partition, record)?;
        if let Some(topic) = &self.outputs[to.handle] {
            let record = record.clone().into_owned();
            self.pending.push(Written { partition: Partition::new(topic.clone(), partition), record });
        }
        Ok(())
    }

    fn poll(&mut self) -> BrokerResult<()> {
        self.writer.poll()
    }

    fn flush(&mut self) -> BrokerResult<()> {
        self.writer.flush()
    }

    fn send_offsets(&mut self, offsets: &[(Partition, Committed)], member: &Membership) -> BrokerResult<()> {
        self.writer.send_offsets(offsets, member)
    }

    fn commit(&mut self) -> BrokerResult<()> {
        self.writer.commit()?;
        // Nobody is listening only while the whole runtime is being dropped.
        self.pending.drain(..).try_for_each(|written| self.committed.send(written)).ok();
        Ok(())
    }

    fn abort(self: Box<Self>) {
        self.writer.abort();
    }
}

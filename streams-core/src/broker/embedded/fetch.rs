//! Reading.

use std::collections::VecDeque;
use std::task::Waker;

use super::Embedded;
use super::cluster::LogId;
use super::log::StoredRecord;
use crate::broker::{BrokerResult, Edge, Feed, Fetch};
use crate::record::{Partition, RawRecord, Record};

pub(super) struct Fetcher {
    pub broker: Embedded,
    pub waker: Waker,
}

impl Fetch for Fetcher {
    fn open(&mut self, partition: &Partition, offset: i64) -> BrokerResult<Box<dyn Feed>> {
        let mut cluster = self.broker.lock();
        let (log, id) = (cluster.find(partition)?, cluster.next_id());
        cluster.log(log).add_reader(id, offset, self.waker.clone());
        let broker = self.broker.clone();
        Ok(Box::new(LogFeed { broker, log, id, position: offset, fetched: offset, batch: VecDeque::new(), lent: None }))
    }

    fn poll(&mut self) -> BrokerResult<()> {
        Ok(())
    }
}

struct LogFeed {
    broker: Embedded,
    log: LogId,
    id: u64,
    position: i64,
    /// Where the next batch begins.
    fetched: i64,
    batch: VecDeque<(i64, StoredRecord)>,
    lent: Option<StoredRecord>,
}

impl Feed for LogFeed {
    fn next(&mut self) -> BrokerResult<Option<(i64, RawRecord<'_>)>> {
        if self.batch.is_empty() {
            self.fetched = self.broker.lock().log(self.log).fetch(self.id, self.fetched, &mut self.batch)?;
        }
        let Some((offset, record)) = self.batch.pop_front() else {
            self.position = self.fetched;
            return Ok(None);
        };
        self.position = offset + 1;
        let Record { key, value, timestamp, headers } = self.lent.insert(record);
        let headers = std::mem::take(headers);
        Ok(Some((offset, Record { key: key.as_deref(), value: value.as_deref(), timestamp: *timestamp, headers })))
    }

    fn position(&self) -> i64 {
        self.position
    }

    fn end(&self) -> Option<i64> {
        Some(self.broker.lock().log(self.log).edge(Edge::End))
    }

    fn is_drained(&self) -> bool {
        self.batch.is_empty() && !self.broker.lock().log(self.log).has_committed_from(self.position)
    }
}

impl Drop for LogFeed {
    fn drop(&mut self) {
        self.broker.lock().log(self.log).remove_reader(self.id);
    }
}

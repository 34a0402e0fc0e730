//! A reader's two consumers, or lanes.
//!
//! A broker serves a consumer one fetch at a time, so a long poll for idle partitions holds up a busy or new one,
//! while short polls keep an idle process awake. So feeds start in a quick lane, move to a slow one when they have
//! been quiet for a while, and move back when they fall behind. Both lanes deliver a new record at once, except that
//! a partition which has just entered a lane waits for the poll that is under way.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::client::{Client, Queue};
use super::cursor::Cursor;
use super::feed::PartitionFeed;
use super::properties::Properties;
use crate::broker::{BrokerError, BrokerResult, Feed, Fetch};
use crate::config::Settings;
use crate::record::Partition;
use crate::time::millis;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    Quick,
    Slow,
}

impl Lane {
    /// A fetch costs something for each partition, so with many it is repeated less often.
    fn long_poll(self, partitions: usize) -> Duration {
        millis(if self == Self::Quick { 20 } else { (partitions as u64 * 4).clamp(250, 1000) })
    }
}

struct Consumer {
    properties: Properties,
    /// The client, made when it is first needed, and its errors.
    client: OnceCell<(Queue, Arc<Client>)>,
}

impl Consumer {
    fn client(&self, waker: &Waker) -> BrokerResult<&Arc<Client>> {
        if let Some((_, client)) = self.client.get() {
            return Ok(client);
        }
        let client = Client::consumer(&self.properties)?;
        Ok(&self.client.get_or_init(|| (Queue::main(&client).waking(waker.clone()), client)).1)
    }
}

pub(super) struct Lanes {
    /// By [`Lane`].
    consumers: [Consumer; 2],
    waker: Waker,
    /// The time of the last poll, which spares feeds from reading the clock.
    pub now: Cell<Instant>,
}

impl Lanes {
    pub fn start(&self, lane: Lane, partition: &Partition, offset: i64) -> BrokerResult<Cursor> {
        Cursor::start(self.consumers[lane as usize].client(&self.waker)?, partition, offset, self.waker.clone())
    }
}

pub(super) struct Fetcher(Rc<Lanes>);

impl Fetcher {
    pub fn new(settings: &Settings, partitions: usize, waker: Waker) -> BrokerResult<Self> {
        let consumers = [Lane::Quick, Lane::Slow].map(|lane| Consumer {
            properties: Properties::fetcher(settings, partitions, lane.long_poll(partitions)),
            client: OnceCell::new(),
        });
        consumers[Lane::Quick as usize].client(&waker)?;
        Ok(Self(Rc::new(Lanes { consumers, waker, now: Cell::new(Instant::now()) })))
    }
}

impl Fetch for Fetcher {
    fn open(&mut self, partition: &Partition, offset: i64) -> BrokerResult<Box<dyn Feed>> {
        // librdkafka gives negative offsets meanings of its own.
        if offset < 0 {
            return Err(BrokerError::OutOfRange);
        }
        Ok(Box::new(PartitionFeed::open(self.0.clone(), partition, offset)?))
    }

    fn poll(&mut self) -> BrokerResult<()> {
        self.0.now.set(Instant::now());
        let clients = self.0.consumers.iter().filter_map(|consumer| consumer.client.get());
        clients.flat_map(|(errors, _)| errors.drain()).try_for_each(|event| event.check_lasting("read from Kafka"))
    }
}

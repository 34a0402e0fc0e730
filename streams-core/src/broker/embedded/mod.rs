//! A broker inside the process, for `local`, the test driver and the fault simulation.
//!
//! It is deterministic: it reads no clock, draws no random number and iterates no hash table. Every call takes
//! effect at once, and time passes only by [`Embedded::advance_to`].

mod admin;
mod cluster;
mod fetch;
mod group;
mod log;
mod member;
mod write;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::Duration;

use self::cluster::Cluster;
use self::group::Timeouts;
use super::{Admin, Broker, BrokerResult, Fetch, Group, Write, record_limit};
use crate::config::Settings;
use crate::record::{Partition, RawRecord};

/// A cluster. Clones are the same cluster.
#[derive(Clone, Default)]
pub(crate) struct Embedded(Arc<Mutex<Cluster>>);

impl Embedded {
    pub fn new() -> Self {
        Self::default()
    }

    /// One process's way in.
    pub fn connect(&self, settings: &Settings) -> Arc<Connection> {
        let mut cluster = self.lock();
        Arc::new(Connection {
            broker: self.clone(),
            process: cluster.next_id(),
            group: cluster.group_named(&settings.application_id),
            timeouts: Timeouts { session: settings.session_timeout, rebalance: settings.stuck_timeout },
            transaction_timeout: settings.transaction_timeout,
            record_limit: record_limit(settings),
        })
    }

    /// Lets time pass, which expires sessions and transactions.
    pub fn advance_to(&self, uptime: Duration) {
        self.lock().advance_to(uptime);
    }

    /// When something will next expire.
    #[cfg(test)]
    pub fn next_deadline(&self) -> Option<Duration> {
        self.lock().next_deadline()
    }

    /// A topic that already exists is left as it is.
    pub fn create_topic(&self, name: &str, partitions: i32) {
        self.lock().create_topic(name, partitions, &BTreeMap::new());
    }

    /// Raises a topic's partition count to at least `partitions`.
    #[cfg(test)]
    pub fn grow(&self, topic: &str, partitions: i32) -> BrokerResult<()> {
        let mut cluster = self.lock();
        cluster.topic_named(topic).map(|topic| cluster.grow(topic, partitions))
    }

    /// From now on, [`Write::open`] creates a missing topic, with this many partitions.
    pub fn auto_create_topics(&self, partitions: i32) {
        self.lock().auto_create = Some(partitions);
    }

    /// From now on, every topic's `delete.retention.ms` is zero, so that a deleted key costs no memory.
    pub fn keep_no_tombstones(&self) {
        self.lock().keep_no_tombstones = true;
    }

    /// Writes a record outside any transaction, and returns its offset. The partition must exist.
    pub fn append(&self, partition: &Partition, record: &RawRecord<'_>) -> i64 {
        let mut cluster = self.lock();
        let log = cluster.find(partition).unwrap_or_else(|error| panic!("{error}"));
        cluster.append(log, record, None)
    }

    /// Each topic's name and partition count, oldest first.
    pub fn topics(&self) -> Vec<(Arc<str>, i32)> {
        self.lock().topics.iter().map(|topic| (topic.name.clone(), topic.partitions())).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Cluster> {
        // Clients lock as they drop, and a second panic would hide the first.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One process's [`Broker`].
pub(crate) struct Connection {
    broker: Embedded,
    process: u64,
    group: usize,
    timeouts: Timeouts,
    transaction_timeout: Duration,
    record_limit: usize,
}

#[cfg(test)]
impl Connection {
    /// The process freezes or dies: its members hear and say nothing more, even if they are dropped.
    pub fn stop_heartbeats(&self) {
        self.broker.lock().change_group(self.group, |group, now| group.silence(self.process, now));
    }

    /// The process thaws, and its members learn what they missed.
    pub fn resume_heartbeats(&self) {
        self.broker.lock().change_group(self.group, |group, _| group.revive(self.process));
    }
}

impl Broker for Connection {
    fn fetcher(&self, _partitions: usize, waker: Waker) -> BrokerResult<Box<dyn Fetch>> {
        Ok(Box::new(fetch::Fetcher { broker: self.broker.clone(), waker }))
    }

    fn writer(&self, transactional_id: Option<&str>) -> BrokerResult<Box<dyn Write>> {
        Ok(Box::new(write::Writer::new(self, transactional_id)))
    }

    fn group(&self, instance_id: Option<&str>, waker: Waker) -> BrokerResult<Box<dyn Group>> {
        Ok(Box::new(member::Member::new(self, instance_id, waker)))
    }

    fn admin(&self) -> &dyn Admin {
        self
    }
}

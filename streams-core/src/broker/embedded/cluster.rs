//! The cluster's state: its topics, its transactions and its groups.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::group::Coordinator;
use super::log::Log;
use crate::broker::{BrokerError, BrokerResult, Committed, missing_topic};
use crate::record::{Partition, RawRecord};
use crate::time::{millis, secs};

const DEFAULT_TOMBSTONE_RETENTION: Duration = secs(24 * 60 * 60);

pub(super) struct Topic {
    pub name: Arc<str>,
    pub logs: Vec<Log>,
    /// The two halves of `cleanup.policy`.
    compacted: bool,
    pub purgeable: bool,
    tombstone_retention: Duration,
}

impl Topic {
    pub fn partitions(&self) -> i32 {
        self.logs.len() as i32
    }
}

#[derive(Clone, Copy)]
pub(super) struct LogId {
    pub topic: usize,
    pub partition: usize,
}

/// What is known of one transactional id.
#[derive(Default)]
pub(super) struct Transactor {
    /// Unique in the cluster. A writer that holds another is fenced.
    pub epoch: u64,
    /// When the open transaction times out.
    pub deadline: Option<Duration>,
    pub logs: Vec<LogId>,
    pub group: usize,
    pub offsets: Vec<(Partition, Committed)>,
}

#[derive(Default)]
pub(super) struct Cluster {
    pub now: Duration,
    last_id: u64,
    pub topics: Vec<Topic>,
    topic_indexes: BTreeMap<Arc<str>, usize>,
    pub transactors: Vec<Transactor>,
    transactor_indexes: BTreeMap<String, usize>,
    pub groups: Vec<Coordinator>,
    group_indexes: BTreeMap<String, usize>,
    pub auto_create: Option<i32>,
    pub keep_no_tombstones: bool,
}

impl Cluster {
    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn advance_to(&mut self, uptime: Duration) {
        while let Some(deadline) = self.next_deadline().filter(|&deadline| deadline <= uptime) {
            self.now = self.now.max(deadline);
            for index in 0..self.transactors.len() {
                if self.transactors[index].deadline.is_some_and(|deadline| deadline <= self.now) {
                    self.fence(index);
                }
            }
            (0..self.groups.len()).for_each(|group| self.change_group(group, Coordinator::expire));
        }
        self.now = self.now.max(uptime);
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        let transactions = self.transactors.iter().filter_map(|transactor| transactor.deadline);
        transactions.chain(self.groups.iter().filter_map(Coordinator::next_deadline)).min()
    }

    pub fn topic_named(&self, name: &str) -> BrokerResult<usize> {
        self.topic_indexes.get(name).copied().ok_or_else(|| missing_topic(name))
    }

    pub fn find(&self, partition: &Partition) -> BrokerResult<LogId> {
        let topic = self.topic_named(&partition.topic)?;
        let number = usize::try_from(partition.number).ok().filter(|&number| number < self.topics[topic].logs.len());
        let partition = number.ok_or_else(|| BrokerError::Fatal(format!("{partition} does not exist")))?;
        Ok(LogId { topic, partition })
    }

    pub fn log(&mut self, id: LogId) -> &mut Log {
        &mut self.topics[id.topic].logs[id.partition]
    }

    pub fn create_topic(&mut self, name: &str, partitions: i32, settings: &BTreeMap<&'static str, String>) {
        if self.topic_indexes.contains_key(name) {
            return;
        }
        let policy = settings.get("cleanup.policy").map_or("delete", String::as_str);
        let retention = settings.get("delete.retention.ms").and_then(|text| text.parse().ok());
        let index = self.topics.len();
        self.topic_indexes.insert(name.into(), index);
        self.topics.push(Topic {
            name: name.into(),
            logs: Vec::new(),
            compacted: policy.contains("compact"),
            purgeable: policy.contains("delete"),
            tombstone_retention: retention.map_or(DEFAULT_TOMBSTONE_RETENTION, millis),
        });
        self.grow(index, partitions);
    }

    pub fn grow(&mut self, topic: usize, partitions: i32) {
        let topic = &mut self.topics[topic];
        if partitions > topic.partitions() {
            topic.logs.resize_with(partitions as usize, Log::default);
            let name = topic.name.clone();
            for group in 0..self.groups.len() {
                self.change_group(group, |group, now| group.topic_changed(&name, now));
            }
        }
    }

    pub fn tombstone_retention(&self, topic: usize) -> Duration {
        if self.keep_no_tombstones { Duration::ZERO } else { self.topics[topic].tombstone_retention }
    }

    pub fn append(&mut self, id: LogId, record: &RawRecord<'_>, epoch: Option<u64>) -> i64 {
        let (now, retention) = (self.now, self.tombstone_retention(id.topic));
        if self.topics[id.topic].compacted {
            self.log(id).compact_if_due(retention, now);
        }
        self.log(id).append(record, epoch, now)
    }

    pub fn transactor_named(&mut self, id: &str) -> usize {
        index_named(&mut self.transactor_indexes, &mut self.transactors, id)
    }

    /// Aborts the open transaction, and returns the new epoch.
    pub fn fence(&mut self, transactor: usize) -> u64 {
        self.end_transaction(transactor, false);
        self.transactors[transactor].epoch = self.next_id();
        self.transactors[transactor].epoch
    }

    pub fn end_transaction(&mut self, transactor: usize, commit: bool) {
        let transactor = &mut self.transactors[transactor];
        transactor.deadline = None;
        for id in transactor.logs.drain(..) {
            self.topics[id.topic].logs[id.partition].end_transaction(transactor.epoch, commit);
        }
        let offsets = transactor.offsets.drain(..);
        if commit {
            self.groups[transactor.group].offsets.extend(offsets);
        }
    }

    pub fn group_named(&mut self, id: &str) -> usize {
        index_named(&mut self.group_indexes, &mut self.groups, id)
    }

    /// Applies a change to a group, and then everything that follows from it.
    pub fn change_group(&mut self, group: usize, change: impl FnOnce(&mut Coordinator, Duration)) {
        let group = &mut self.groups[group];
        change(group, self.now);
        let partitions = |name: &str| self.topic_indexes.get(name).map_or(0, |&index| self.topics[index].partitions());
        group.settle(self.now, &partitions);
    }
}

fn index_named<T: Default>(indexes: &mut BTreeMap<String, usize>, items: &mut Vec<T>, name: &str) -> usize {
    *indexes.entry(name.to_owned()).or_insert_with(|| {
        items.push(T::default());
        items.len() - 1
    })
}

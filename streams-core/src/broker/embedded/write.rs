//! Writing. A record reaches its log as it is sent; a dropped writer's transaction stays open, as after a crash.

use std::collections::BTreeMap;
use std::time::Duration;

use super::cluster::{Cluster, LogId, Transactor};
use super::{Connection, Embedded};
use crate::broker::{BrokerError, BrokerResult, Committed, Destination, Membership, Rejected, Write, check_size};
use crate::record::{Partition, RawRecord};

/// A writer's claim to a transactional id.
#[derive(Clone, Copy)]
struct Claim {
    transactor: usize,
    epoch: u64,
    timeout: Duration,
}

impl Claim {
    fn check(self, cluster: &Cluster) -> BrokerResult<()> {
        if cluster.transactors[self.transactor].epoch == self.epoch {
            return Ok(());
        }
        Err(BrokerError::Aborted("the producer was fenced, by a newer one or because its transaction timed out".into()))
    }

    fn begin(self, cluster: &mut Cluster) -> BrokerResult<&mut Transactor> {
        self.check(cluster)?;
        let transactor = &mut cluster.transactors[self.transactor];
        transactor.deadline.get_or_insert(cluster.now.saturating_add(self.timeout));
        Ok(transactor)
    }
}

pub(super) struct Writer {
    broker: Embedded,
    group: usize,
    record_limit: usize,
    claim: Option<Claim>,
    /// The first failure, after which nothing more is written.
    status: BrokerResult<()>,
}

impl Writer {
    pub fn new(connection: &Connection, transactional_id: Option<&str>) -> Self {
        let claim = transactional_id.map(|id| {
            let mut cluster = connection.broker.lock();
            let transactor = cluster.transactor_named(id);
            let epoch = cluster.fence(transactor);
            cluster.transactors[transactor].group = connection.group;
            Claim { transactor, epoch, timeout: connection.transaction_timeout }
        });
        let Connection { group, record_limit, .. } = *connection;
        Self { broker: connection.broker.clone(), group, record_limit, claim, status: Ok(()) }
    }

    fn attempt(&mut self, call: impl FnOnce(&mut Cluster, Option<Claim>) -> BrokerResult<()>) {
        if self.status.is_ok() {
            self.status = call(&mut self.broker.lock(), self.claim);
        }
    }
}

impl Write for Writer {
    fn open(&mut self, topic: &str) -> BrokerResult<Destination> {
        let mut cluster = self.broker.lock();
        if let Some(partitions) = cluster.auto_create {
            cluster.create_topic(topic, partitions, &BTreeMap::new());
        }
        let handle = cluster.topic_named(topic)?;
        Ok(Destination { handle, partitions: cluster.topics[handle].partitions() })
    }

    fn send(&mut self, to: Destination, partition: i32, record: &RawRecord<'_>) -> Result<(), Rejected> {
        check_size(record, self.record_limit)?;
        self.attempt(|cluster, claim| {
            let topic = &cluster.topics[to.handle];
            if !(0..topic.partitions()).contains(&partition) {
                return Err(BrokerError::Fatal(format!("topic `{}` has no partition {partition}", topic.name)));
            }
            let log = LogId { topic: to.handle, partition: partition as usize };
            if let Some(claim) = claim.filter(|claim| !cluster.log(log).is_open(claim.epoch)) {
                claim.begin(cluster)?.logs.push(log);
            }
            cluster.append(log, record, claim.map(|claim| claim.epoch));
            Ok(())
        });
        Ok(())
    }

    fn poll(&mut self) -> BrokerResult<()> {
        self.status.clone()
    }

    fn flush(&mut self) -> BrokerResult<()> {
        self.status.clone()
    }

    fn send_offsets(&mut self, offsets: &[(Partition, Committed)], member: &Membership) -> BrokerResult<()> {
        let group = self.group;
        // The real client sends no empty request, so the member goes unchecked.
        if !offsets.is_empty() {
            self.attempt(|cluster, claim| {
                cluster.groups[group].validate(member)?;
                match claim {
                    Some(claim) => claim.begin(cluster)?.offsets.extend_from_slice(offsets),
                    None => cluster.groups[group].offsets.extend(offsets.iter().cloned()),
                }
                Ok(())
            });
        }
        self.status.clone()
    }

    fn commit(&mut self) -> BrokerResult<()> {
        self.attempt(|cluster, claim| {
            let Some(claim) = claim else { return Ok(()) };
            claim.check(cluster)?;
            cluster.end_transaction(claim.transactor, true);
            Ok(())
        });
        self.status.clone()
    }

    fn abort(self: Box<Self>) {
        let mut cluster = self.broker.lock();
        if let Some(claim) = self.claim.filter(|claim| claim.check(&cluster).is_ok()) {
            cluster.end_transaction(claim.transactor, false);
        }
    }
}

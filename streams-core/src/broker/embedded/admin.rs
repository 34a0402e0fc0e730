//! Questions about the cluster, and changes to it.

use super::Connection;
use crate::broker::{Admin, BrokerError, BrokerResult, Committed, Edge, NewTopic, Retention, TopicInfo};
use crate::record::Partition;

impl Admin for Connection {
    fn describe(&self, topics: &[&str]) -> BrokerResult<Vec<Option<TopicInfo>>> {
        let cluster = self.broker.lock();
        let info = |index: usize| TopicInfo { id: index as u128 + 1, partitions: cluster.topics[index].partitions() };
        Ok(topics.iter().map(|name| cluster.topic_named(name).ok().map(info)).collect())
    }

    fn topic_names(&self) -> BrokerResult<Vec<String>> {
        Ok(self.broker.topics().iter().map(|(name, _)| name.to_string()).collect())
    }

    fn retention(&self, topics: &[&str]) -> BrokerResult<Vec<Retention>> {
        let cluster = self.broker.lock();
        let retention = |topic| Retention { tombstones: cluster.tombstone_retention(topic), expires: false };
        topics.iter().map(|name| cluster.topic_named(name).map(retention)).collect()
    }

    fn create(&self, topics: &[NewTopic]) -> BrokerResult<()> {
        let mut cluster = self.broker.lock();
        topics.iter().for_each(|topic| cluster.create_topic(&topic.name, topic.partitions, &topic.settings));
        Ok(())
    }

    fn offsets(&self, partitions: &[Partition], edge: Edge) -> BrokerResult<Vec<i64>> {
        let mut cluster = self.broker.lock();
        partitions.iter().map(|partition| cluster.find(partition).map(|log| cluster.log(log).edge(edge))).collect()
    }

    fn committed(&self, partitions: &[Partition]) -> BrokerResult<Vec<Option<Committed>>> {
        let cluster = self.broker.lock();
        let ours = cluster.transactors.iter().filter(|transactor| transactor.group == self.group);
        let mut pending = ours.flat_map(|transactor| &transactor.offsets).map(|(partition, _)| partition);
        if let Some(partition) = pending.find(|partition| partitions.contains(partition)) {
            return Err(BrokerError::Unavailable(format!("an open transaction holds the offset of {partition}")));
        }
        Ok(partitions.iter().map(|partition| cluster.groups[self.group].offsets.get(partition).cloned()).collect())
    }

    fn purge(&self, below: &[(Partition, i64)]) {
        let mut cluster = self.broker.lock();
        for (partition, offset) in below {
            if let Some(log) = cluster.find(partition).ok().filter(|log| cluster.topics[log.topic].purgeable) {
                cluster.log(log).purge(*offset);
            }
        }
    }
}

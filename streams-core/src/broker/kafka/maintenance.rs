//! Requests that are made before a start, or by an operator's commands. A running application has no way to them.

use c::rd_kafka_admin_op_t as Operation;
use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::admin::{check_results, distinct_names};
use super::errors::Failure;
use super::native::{Owned, array};
use super::request::Request;
use super::topics::{commit_list, read_list};
use super::{Kafka, group, offsets};
use crate::broker::{BrokerResult, Committed};
use crate::record::Partition;
use crate::time::Timestamp;

impl Kafka {
    /// The ids of the members of the application's group, whether or not it is rebalancing.
    pub fn group_members(&self) -> BrokerResult<Vec<String>> {
        group::describe(&self.admin.client()?, &self.admin.group_id).map(|group| group.members)
    }

    /// Each partition's first offset with a timestamp at or after `time`, if it has one.
    pub fn offsets_at(&self, partitions: &[Partition], time: Timestamp) -> BrokerResult<Vec<Option<i64>>> {
        offsets::at_time(&self.admin.client()?, partitions, time)
    }

    /// A topic that does not exist is no error. Brokers may still list the topics for a moment.
    pub fn delete_topics(&self, topics: &[&str]) -> BrokerResult<()> {
        if topics.is_empty() {
            return Ok(());
        }
        let names = distinct_names(topics)?;
        let request = Request::new(&self.admin.client()?, Operation::RD_KAFKA_ADMIN_OP_DELETETOPICS);
        // SAFETY: the request copies its arguments, and all that is read belongs to `answer`.
        unsafe {
            let asked = names.iter().map(|name| c::rd_kafka_DeleteTopic_new(name.as_ptr()));
            let asked: Vec<_> = asked.map(|topic| Owned::new(topic, c::rd_kafka_DeleteTopic_destroy)).collect();
            request.send(c::rd_kafka_DeleteTopics, &asked);
            let answer = request.answer().map_err(|failure| failure.while_asking("delete topics"))?;
            let results = array(|len| c::rd_kafka_DeleteTopics_result_topics(answer.get(), len));
            check_results(results, "delete", Code::UnknownTopicOrPartition)
        }
    }

    /// Deletes the application's group with all its offsets. The broker refuses while it has members.
    pub fn delete_group(&self) -> BrokerResult<()> {
        let request = Request::new(&self.admin.client()?, Operation::RD_KAFKA_ADMIN_OP_DELETEGROUPS);
        // SAFETY: the request copies its arguments, and all that is read belongs to `answer`.
        let deleted = unsafe {
            let asked = c::rd_kafka_DeleteGroup_new(self.admin.group_id.as_ptr());
            request.send(c::rd_kafka_DeleteGroups, &[Owned::new(asked, c::rd_kafka_DeleteGroup_destroy)]);
            request.answer().and_then(|answer| {
                let groups = array(|len| c::rd_kafka_DeleteGroups_result_groups(answer.get(), len));
                groups.iter().try_for_each(|&group| Failure::check_borrowed(c::rd_kafka_group_result_error(group)))
            })
        };
        match deleted {
            Err(failure) if failure.code != Code::GroupIdNotFound => Err(failure.while_asking("delete the group")),
            _ => Ok(()),
        }
    }

    /// Commits offsets for a group that has no members.
    pub fn set_offsets(&self, offsets: &[(Partition, Committed)]) -> BrokerResult<()> {
        self.alter_offsets(offsets)?.map_err(|failure| failure.while_asking("set the group's offsets"))
    }

    pub(super) fn alter_offsets(&self, offsets: &[(Partition, Committed)]) -> BrokerResult<Result<(), Failure>> {
        let list = commit_list(offsets)?;
        let request = Request::new(&self.admin.client()?, Operation::RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS);
        // SAFETY: the request copies its arguments, and all that is read belongs to `answer`.
        let set = unsafe {
            let asked = c::rd_kafka_AlterConsumerGroupOffsets_new(self.admin.group_id.as_ptr(), list.ptr());
            let asked = Owned::new(asked, c::rd_kafka_AlterConsumerGroupOffsets_destroy);
            request.send(c::rd_kafka_AlterConsumerGroupOffsets, &[asked]);
            request.answer().and_then(|answer| {
                let groups = array(|len| c::rd_kafka_AlterConsumerGroupOffsets_result_groups(answer.get(), len));
                let &group = groups.first().ok_or_else(Failure::timed_out)?;
                Failure::check_borrowed(c::rd_kafka_group_result_error(group))?;
                read_list(c::rd_kafka_group_result_partitions(group)).into_values().try_for_each(|each| each.map(drop))
            })
        };
        Ok(set)
    }
}

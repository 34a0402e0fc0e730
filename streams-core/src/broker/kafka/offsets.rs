//! Admin requests about offsets.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::sync::Arc;
use std::time::Duration;

use c::rd_kafka_IsolationLevel_t as Isolation;
use c::rd_kafka_OffsetSpec_t as Spec;
use c::rd_kafka_admin_op_t as Operation;
use rdkafka::TopicPartitionList;
use rdkafka::bindings as c;

use super::client::{Client, Queue};
use super::errors::Failure;
use super::native::{Owned, array};
use super::request::{Request, retry};
use super::topics::{Answers, Topic, partition_list, read_element, read_list};
use crate::broker::{BrokerError, BrokerResult, Committed, Edge};
use crate::record::Partition;
use crate::time::{Timestamp, millis, secs};

/// A commit's offsets stay unstable until its markers are written, which is worth waiting for.
const MARKER_PATIENCE: Duration = millis(50);
/// A new partition has no leader for a moment.
const LEADER_PATIENCE: Duration = secs(1);
/// The broker's answer for a time that is later than every record.
const NO_SUCH_RECORD: i64 = -1;

pub(super) fn edges(client: &Arc<Client>, partitions: &[Partition], edge: Edge) -> BrokerResult<Vec<i64>> {
    let (spec, isolation) = match edge {
        Edge::Start => (Spec::RD_KAFKA_OFFSET_SPEC_EARLIEST, Isolation::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED),
        Edge::Stable => (Spec::RD_KAFKA_OFFSET_SPEC_LATEST, Isolation::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED),
        Edge::End => (Spec::RD_KAFKA_OFFSET_SPEC_LATEST, Isolation::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED),
    };
    let found = find(client, partitions, spec as i64, isolation)?;
    match found.iter().position(|&offset| offset < 0) {
        Some(index) => Err(BrokerError::Unavailable(format!("the leader of {} gave no offset", partitions[index]))),
        None => Ok(found),
    }
}

pub(super) fn at_time(
    client: &Arc<Client>,
    partitions: &[Partition],
    time: Timestamp,
) -> BrokerResult<Vec<Option<i64>>> {
    let found = find(client, partitions, time.0.max(0), Isolation::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED)?;
    Ok(found.into_iter().map(|offset| (offset >= 0).then_some(offset)).collect())
}

/// `spec` is a time, or a negative number that stands for an edge.
fn find(client: &Arc<Client>, partitions: &[Partition], spec: i64, isolation: Isolation) -> BrokerResult<Vec<i64>> {
    if partitions.is_empty() {
        return Ok(Vec::new());
    }
    let list = distinct_list(partitions, spec)?;
    retry(LEADER_PATIENCE, || {
        let found = in_order(list_offsets(client, &list, isolation), partitions, "find the offsets");
        // The client does not look for a leader that has moved, nor say that a topic is missing.
        found.or_else(|error| check_exist(client, partitions).and(Err(error)))
    })
    .map(|found| found.into_iter().map(|found| found.offset).collect())
}

fn list_offsets(client: &Arc<Client>, list: &TopicPartitionList, isolation: Isolation) -> Result<Answers, Failure> {
    let request = Request::new(client, Operation::RD_KAFKA_ADMIN_OP_LISTOFFSETS);
    // SAFETY: the request copies its arguments, and all that is read belongs to `answer`.
    unsafe {
        Failure::check_owned(c::rd_kafka_AdminOptions_set_isolation_level(request.options.get(), isolation))?;
        c::rd_kafka_ListOffsets(request.client, list.ptr(), request.options.get(), request.answers.get());
        let answer = request.answer()?;
        let infos = array(|len| c::rd_kafka_ListOffsets_result_infos(answer.get(), len));
        let answers = infos.iter().map(|&info| read_element(c::rd_kafka_ListOffsetsResultInfo_topic_partition(info)));
        // When one leader does not answer, the client reports no error, and leaves its partitions' offsets unset.
        Ok(answers.filter(|(_, answer)| !answer.as_ref().is_ok_and(|found| found.offset < NO_SUCH_RECORD)).collect())
    }
}

fn check_exist(client: &Arc<Client>, partitions: &[Partition]) -> BrokerResult<()> {
    let topics: BTreeSet<&str> = partitions.iter().map(|partition| &*partition.topic).collect();
    topics.into_iter().try_for_each(|topic| Topic::new(client, topic)?.look_up().map(drop))
}

pub(super) fn committed(
    client: &Arc<Client>,
    group_id: &CStr,
    partitions: &[Partition],
) -> BrokerResult<Vec<Option<Committed>>> {
    if partitions.is_empty() {
        return Ok(Vec::new());
    }
    let list = distinct_list(partitions, c::RD_KAFKA_OFFSET_INVALID.into())?;
    let fetch = || in_order(fetch(client, group_id, Some(&list)), partitions, "fetch the committed offset");
    let found = retry(MARKER_PATIENCE, fetch)?;
    Ok(found.into_iter().map(|committed| (committed.offset >= 0).then_some(committed)).collect())
}

/// The stable offsets of the listed partitions; or without a list, all that have been committed so far.
pub(super) fn fetch(
    client: &Arc<Client>,
    group_id: &CStr,
    list: Option<&TopicPartitionList>,
) -> Result<Answers, Failure> {
    let request = Request::new(client, Operation::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS);
    // SAFETY: the request copies its arguments, and all that is read belongs to `answer`.
    unsafe {
        Failure::check_owned(c::rd_kafka_AdminOptions_set_require_stable_offsets(
            request.options.get(),
            list.is_some().into(),
        ))?;
        let asked = c::rd_kafka_ListConsumerGroupOffsets_new(
            group_id.as_ptr(),
            list.map_or(std::ptr::null(), |list| list.ptr()),
        );
        let asked = Owned::new(asked, c::rd_kafka_ListConsumerGroupOffsets_destroy);
        request.send(c::rd_kafka_ListConsumerGroupOffsets, &[asked]);
        let answer = request.answer()?;
        let groups = array(|len| c::rd_kafka_ListConsumerGroupOffsets_result_groups(answer.get(), len));
        let &group = groups.first().ok_or_else(Failure::timed_out)?;
        Failure::check_borrowed(c::rd_kafka_group_result_error(group))?;
        Ok(read_list(c::rd_kafka_group_result_partitions(group)))
    }
}

/// Logs what became of earlier purges, and starts another.
pub(super) fn purge(client: &Arc<Client>, answers: &Queue, below: &[(Partition, i64)]) {
    for answer in answers.drain() {
        // SAFETY: an answer without an error holds a list.
        let found =
            answer.check().map(|()| unsafe { read_list(c::rd_kafka_DeleteRecords_result_offsets(answer.get())) });
        let failure = found.map_or_else(Some, |found| found.into_values().find_map(Result::err));
        match failure.map(|failure| failure.while_asking("delete processed records from an internal topic")) {
            Some(error @ BrokerError::Fatal(_)) => tracing::warn!("{error}"),
            Some(error) => tracing::debug!("{error}"),
            None => {}
        }
    }
    // A negative offset would mean the partition's end.
    let below = below.iter().filter(|(_, offset)| *offset > 0).map(|(partition, offset)| (partition, *offset));
    let Some(list) = partition_list(below).ok().filter(|list| list.count() > 0) else { return };
    // SAFETY: the request copies its arguments.
    unsafe {
        let asked = Owned::new(c::rd_kafka_DeleteRecords_new(list.ptr()), c::rd_kafka_DeleteRecords_destroy);
        c::rd_kafka_DeleteRecords(client.get(), &mut asked.get(), 1, std::ptr::null(), answers.get());
    }
}

/// librdkafka refuses a request that names a partition twice.
fn distinct_list(partitions: &[Partition], offset: i64) -> BrokerResult<TopicPartitionList> {
    partition_list(partitions.iter().collect::<BTreeSet<_>>().into_iter().map(|partition| (partition, offset)))
}

fn in_order(answers: Result<Answers, Failure>, partitions: &[Partition], verb: &str) -> BrokerResult<Vec<Committed>> {
    let pick = |partition: &Partition| {
        let answer = answers.as_ref().map_err(Failure::clone);
        let answer = answer.and_then(|all| all.get(partition).cloned().unwrap_or_else(|| Err(Failure::timed_out())));
        answer.map_err(|failure| failure.while_asking(format_args!("{verb} of {partition}")))
    };
    partitions.iter().map(pick).collect()
}

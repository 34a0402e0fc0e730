//! Topic handles, and lists of partitions.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::client::Client;
use super::errors::Failure;
use super::native::{Owned, bytes, c_string, text};
use super::request::{REQUEST_TIMEOUT, RETRY_PAUSE};
use crate::broker::{BrokerError, BrokerResult, Committed, missing_topic};
use crate::record::Partition;
use crate::time::secs;

/// How long a new topic may take to become known to every broker.
const PROPAGATION: Duration = secs(1);

pub(super) struct Topic {
    // Fields drop in order, and the client must be last.
    handle: Owned<c::rd_kafka_topic_t>,
    pub name: String,
    pub c_name: CString,
    pub client: Arc<Client>,
}

impl Topic {
    pub fn new(client: &Arc<Client>, name: &str) -> BrokerResult<Self> {
        let c_name = c_string(name)?;
        // SAFETY: the name is copied, and the handle is ours to free.
        let handle = unsafe {
            let handle = c::rd_kafka_topic_new(client.get(), c_name.as_ptr(), std::ptr::null_mut());
            Owned::try_new(handle, c::rd_kafka_topic_destroy)
        };
        let handle = handle.ok_or_else(|| BrokerError::Fatal(format!("`{name}` is not a valid name for a topic")))?;
        Ok(Self { handle, name: name.to_owned(), c_name, client: client.clone() })
    }

    #[inline]
    pub fn get(&self) -> *mut c::rd_kafka_topic_t {
        self.handle.get()
    }

    /// Asks a broker for the partition count, which also tells the client each partition's leader.
    pub fn look_up(&self) -> BrokerResult<i32> {
        let started = Instant::now();
        loop {
            match self.partitions() {
                Ok(partitions) => return Ok(partitions),
                Err(_) if started.elapsed() < PROPAGATION => std::thread::sleep(RETRY_PAUSE),
                Err(failure) if failure.code == Code::UnknownTopicOrPartition => return Err(missing_topic(&self.name)),
                Err(failure) => return Err(failure.while_asking(format_args!("look up topic `{}`", self.name))),
            }
        }
    }

    /// Lets a client that only listens notice that a leader has moved, or that it has no broker left.
    /// Call it often: it never waits.
    pub fn keep_in_contact(&self) {
        if self.client.is_check_due(&self.name) {
            self.client.metadata(self.get(), std::time::Duration::ZERO).ok();
        }
    }

    fn partitions(&self) -> Result<i32, Failure> {
        let metadata = self.client.metadata(self.get(), REQUEST_TIMEOUT)?;
        // SAFETY: the answer is valid, and its topics are an array of that length.
        let topic = unsafe { ((*metadata.get()).topic_cnt > 0).then(|| *(*metadata.get()).topics) };
        let topic = topic.ok_or_else(Failure::timed_out)?;
        Failure::check_code(topic.err).map(|()| topic.partition_cnt)
    }
}

/// The wrapper's list, as it frees what it holds. Offsets are librdkafka's, so they may be negative.
pub(super) fn partition_list<'a>(
    offsets: impl IntoIterator<Item = (&'a Partition, i64)>,
) -> BrokerResult<TopicPartitionList> {
    let list = TopicPartitionList::new();
    for (partition, offset) in offsets {
        let topic = c_string(&partition.topic)?;
        // SAFETY: the name is copied, and the new element is valid until the list next grows.
        unsafe {
            (*c::rd_kafka_topic_partition_list_add(list.ptr(), topic.as_ptr(), partition.number)).offset = offset
        };
    }
    Ok(list)
}

pub(super) fn commit_list(offsets: &[(Partition, Committed)]) -> BrokerResult<TopicPartitionList> {
    let list = partition_list(offsets.iter().map(|(partition, committed)| (partition, committed.offset)))?;
    for (mut element, (_, committed)) in list.elements().into_iter().zip(offsets) {
        element.set_metadata(&committed.metadata);
    }
    Ok(list)
}

/// What librdkafka says of each partition in a list.
pub(super) type Answers = BTreeMap<Partition, Result<Committed, Failure>>;

/// # Safety
/// `list` must be null or valid.
pub(super) unsafe fn read_list(list: *const c::rd_kafka_topic_partition_list_t) -> Answers {
    let Some(list) = (unsafe { list.as_ref() }) else { return Answers::new() };
    (0..list.cnt as usize).map(|index| unsafe { read_element(list.elems.add(index)) }).collect()
}

/// # Safety
/// `element` must be valid.
pub(super) unsafe fn read_element(
    element: *const c::rd_kafka_topic_partition_t,
) -> (Partition, Result<Committed, Failure>) {
    let element = unsafe { &*element };
    let (topic, metadata) = unsafe { (text(element.topic), bytes(element.metadata, element.metadata_size)) };
    // Another program may have committed it, so it need not be UTF-8.
    let metadata = String::from_utf8_lossy(metadata.unwrap_or_default()).into_owned();
    let answer = Failure::check_code(element.err).map(|()| Committed { offset: element.offset, metadata });
    (Partition::new(topic, element.partition), answer)
}

//! Membership of the application's group. The client is always assigned nothing, so it never fetches.

use std::ffi::CStr;
use std::ptr;
use std::sync::{Arc, PoisonError};
use std::task::Waker;
use std::time::Instant;

use c::rd_kafka_consumer_group_state_t as GroupState;
use rdkafka::TopicPartitionList;
use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::admin::AdminClient;
use super::client::{CLOSE_TIMEOUT, Client, Event, Queue};
use super::errors::Failure;
use super::native::{Owned, array, c_string, text};
use super::properties::Properties;
use super::request::{REQUEST_TIMEOUT, Request};
use super::topics::{Topic, partition_list, read_list};
use super::{GroupClient, Kafka};
use crate::broker::{BrokerError, BrokerResult, Group, GroupEvent, Membership};
use crate::record::Partition;
use crate::time::millis;

type NativeMetadata = Owned<c::rd_kafka_consumer_group_metadata_t>;

// SAFETY: it is plain data.
unsafe impl Send for NativeMetadata {}

pub(super) struct Member {
    events: Queue,
    client: Arc<Client>,
    admin: Arc<AdminClient>,
    /// One of the subscribed topics.
    topic: Option<Topic>,
    /// Whether the client awaits [`Group::release`].
    revoking: bool,
    leave: bool,
}

impl Member {
    pub fn new(instance_id: Option<&str>, waker: Waker, kafka: &Kafka) -> BrokerResult<Self> {
        let client = Client::consumer(&Properties::member(&kafka.settings, instance_id))?;
        // SAFETY: the client has a group, so it has this queue, and the handle is new.
        let events = unsafe {
            c::rd_kafka_poll_set_consumer(client.get());
            Queue::adopt(&client, c::rd_kafka_queue_get_consumer(client.get())).waking(waker)
        };
        *kafka.group.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(&client);
        Ok(Self { events, client, admin: kafka.admin.clone(), topic: None, revoking: false, leave: false })
    }

    /// `None` answers a revocation, and an empty list an assignment.
    fn assign(&self, partitions: Option<&TopicPartitionList>) -> Result<(), Failure> {
        let list = partitions.map_or(ptr::null_mut(), TopicPartitionList::ptr);
        // SAFETY: the list is copied.
        Failure::check_code(unsafe { c::rd_kafka_assign(self.client.get(), list) })
    }

    /// Answers each rebalance at once.
    fn yield_until(&self, events: &Queue, deadline: Instant, done: impl Fn() -> bool) {
        while !done() && Instant::now() < deadline {
            if let Some(event) = events.poll(millis(5)).filter(|event| event.is(c::RD_KAFKA_EVENT_REBALANCE)) {
                self.assign(is_assignment(&event).then(TopicPartitionList::new).as_ref()).ok();
            }
        }
    }

    fn translate(&self, event: &Event<'_>) -> BrokerResult<Option<GroupEvent>> {
        if let Err(failure) = self.client.check_alive() {
            if failure.code == Code::FencedInstanceId {
                return Ok(Some(GroupEvent::Fenced));
            }
            return Err(BrokerError::Fatal(failure.while_asking("stay in the group").to_string()));
        }
        if !event.is(c::RD_KAFKA_EVENT_REBALANCE) {
            return event.check_lasting("join the group").map(|()| None);
        }
        if !is_assignment(event) {
            // SAFETY: the client is valid.
            let lost = unsafe { c::rd_kafka_assignment_lost(self.client.get()) } != 0;
            return Ok(Some(GroupEvent::Revoked { lost }));
        }
        // The client cannot join another generation before the assignment is answered.
        let member = membership(&self.client);
        self.assign(Some(&TopicPartitionList::new())).map_err(|failure| failure.while_asking("join the group"))?;
        // SAFETY: the list belongs to the event.
        let partitions = unsafe { read_list(c::rd_kafka_event_topic_partition_list(event.get())) };
        Ok(Some(GroupEvent::Joined { member, partitions: partitions.into_keys().collect() }))
    }
}

impl Group for Member {
    fn subscribe(&mut self, topics: &[&str]) -> BrokerResult<()> {
        self.topic = topics.first().map(|name| Topic::new(&self.client, name)).transpose()?;
        let mut topics: Vec<_> = topics.iter().map(|&topic| Partition::new(topic, -1)).collect();
        topics.sort();
        topics.dedup();
        let list = partition_list(topics.iter().map(|topic| (topic, c::RD_KAFKA_OFFSET_INVALID.into())))?;
        // SAFETY: the list is copied.
        let subscribed = Failure::check_code(unsafe { c::rd_kafka_subscribe(self.client.get(), list.ptr()) });
        // A client that has been fenced refuses, and `poll` reports that.
        subscribed.or_else(|failure| match failure.code {
            Code::Fatal => Ok(()),
            _ => Err(failure.while_asking("join the group")),
        })
    }

    fn poll(&mut self) -> BrokerResult<Option<GroupEvent>> {
        self.topic.iter().for_each(Topic::keep_in_contact);
        let event = self.events.drain().find_map(|event| self.translate(&event).transpose()).transpose()?;
        self.revoking |= matches!(event, Some(GroupEvent::Revoked { .. }));
        Ok(event)
    }

    fn release(&mut self) -> BrokerResult<()> {
        if !std::mem::take(&mut self.revoking) {
            return Ok(());
        }
        self.assign(None).map_err(|failure| failure.while_asking("rejoin the group"))
    }

    fn members(&mut self) -> BrokerResult<Vec<String>> {
        describe(&self.admin.client()?, &self.admin.group_id)
            .map(|group| if group.is_stable { group.members } else { Vec::new() })
    }

    fn close(mut self: Box<Self>, leave: bool) {
        self.leave = leave;
    }
}

/// Nobody is left to tell of a failure, and the session's timeout mends any.
impl Drop for Member {
    fn drop(&mut self) {
        let deadline = Instant::now() + CLOSE_TIMEOUT;
        let client = self.client.get();
        if self.leave {
            // SAFETY: the client is valid.
            unsafe { c::rd_kafka_unsubscribe(client) };
        }
        self.release().ok();
        if self.client.check_alive().is_err() {
            return;
        }
        // A static member that is already closing would not leave.
        self.yield_until(&self.events, deadline, || !self.leave || membership(&self.client).member_id.is_empty());
        let closing = Queue::new(&self.client);
        // SAFETY: the client and the queue are valid, and the error is ours to free.
        if unsafe { Failure::check_owned(c::rd_kafka_consumer_close_queue(client, closing.get())) }.is_ok() {
            self.yield_until(&closing, deadline, || unsafe { c::rd_kafka_consumer_closed(client) } != 0);
        }
    }
}

#[derive(Default)]
pub(super) struct Description {
    pub is_stable: bool,
    pub members: Vec<String>,
}

pub(super) fn describe(client: &Arc<Client>, group_id: &CStr) -> BrokerResult<Description> {
    let request = Request::new(client, c::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS);
    let unlisted = |failure: Failure| failure.while_asking("list the group's members");
    // SAFETY: the request copies its arguments, and all that is read belongs to `answer`.
    unsafe {
        let (options, answers) = (request.options.get(), request.answers.get());
        c::rd_kafka_DescribeConsumerGroups(request.client, &mut group_id.as_ptr(), 1, options, answers);
        let answer = request.answer().map_err(unlisted)?;
        let groups = array(|len| c::rd_kafka_DescribeConsumerGroups_result_groups(answer.get(), len));
        let Some(&group) = groups.first() else { return Ok(Description::default()) };
        Failure::check_borrowed(c::rd_kafka_ConsumerGroupDescription_error(group)).map_err(unlisted)?;
        let id = |index| {
            let member = c::rd_kafka_ConsumerGroupDescription_member(group, index);
            text(c::rd_kafka_MemberDescription_consumer_id(member)).into_owned()
        };
        let state = c::rd_kafka_ConsumerGroupDescription_state(group);
        Ok(Description {
            is_stable: state == GroupState::RD_KAFKA_CONSUMER_GROUP_STATE_STABLE,
            members: (0..c::rd_kafka_ConsumerGroupDescription_member_count(group)).map(id).collect(),
        })
    }
}

fn is_assignment(rebalance: &Event<'_>) -> bool {
    rebalance.check().is_err_and(|kind| kind.code == Code::AssignPartitions)
}

fn membership(client: &Client) -> Membership {
    // SAFETY: the metadata is ours to free, and holds the strings.
    unsafe {
        let metadata = c::rd_kafka_consumer_group_metadata(client.get());
        let Some(metadata) = Owned::try_new(metadata, c::rd_kafka_consumer_group_metadata_destroy) else {
            return Membership { generation: -1, member_id: String::new(), instance_id: None };
        };
        let instance_id = c::rd_kafka_consumer_group_metadata_group_instance_id(metadata.get());
        Membership {
            generation: c::rd_kafka_consumer_group_metadata_generation_id(metadata.get()),
            member_id: text(c::rd_kafka_consumer_group_metadata_member_id(metadata.get())).into_owned(),
            instance_id: (!instance_id.is_null()).then(|| text(instance_id).into_owned()),
        }
    }
}

pub(super) fn native_metadata(group_id: &CStr, member: &Membership) -> BrokerResult<NativeMetadata> {
    let member_id = c_string(&member.member_id)?;
    let instance_id = member.instance_id.as_deref().map(c_string).transpose()?;
    let instance_id = instance_id.as_deref().map_or(ptr::null(), CStr::as_ptr);
    // SAFETY: the strings are copied, and the metadata is ours to free.
    unsafe {
        let new = c::rd_kafka_consumer_group_metadata_new_with_genid;
        let metadata = new(group_id.as_ptr(), member.generation, member_id.as_ptr(), instance_id);
        Ok(Owned::new(metadata, c::rd_kafka_consumer_group_metadata_destroy))
    }
}

/// Commits offsets outside a transaction.
pub(super) fn commit(slot: &GroupClient, offsets: &TopicPartitionList, member: &Membership) -> BrokerResult<()> {
    let client = slot.lock().unwrap_or_else(PoisonError::into_inner).upgrade();
    // The client commits in whatever generation it is in now, so that must be the caller's.
    let Some(client) = client.filter(|client| membership(client) == *member) else {
        return Err(BrokerError::Aborted(format!("the group has moved on from generation {}", member.generation)));
    };
    let answers = Queue::new(&client);
    // SAFETY: the list is copied, and the answer's list belongs to it.
    let commit = || unsafe {
        Failure::check_code(c::rd_kafka_commit_queue(
            client.get(),
            offsets.ptr(),
            answers.get(),
            None,
            ptr::null_mut(),
        ))?;
        let answer = answers.poll(REQUEST_TIMEOUT).ok_or_else(Failure::timed_out)?;
        answer.check()?;
        read_list(c::rd_kafka_event_topic_partition_list(answer.get()))
            .into_values()
            .try_for_each(|each| each.map(drop))
    };
    commit().map_err(|failure| failure.while_writing("commit offsets"))
}

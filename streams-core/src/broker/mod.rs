//! What the runtime needs of Kafka, as narrow traits. `kafka` and `embedded` implement them.
//!
//! Reads never wait. Calls that need the broker's answer wait for it, each under a deadline.

#[cfg(test)]
mod conformance;
mod embedded;
mod kafka;
mod limits;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

#[cfg(test)]
pub(crate) use self::embedded::Connection;
pub(crate) use self::embedded::Embedded;
pub(crate) use self::kafka::Kafka;
use self::limits::missing_topic;
pub(crate) use self::limits::{check_size, record_limit};
use crate::record::{Partition, RawHint, RawRecord};

/// A failed call, sorted by what its caller should do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BrokerError {
    /// No answer in time, or a passing refusal. Ask again later. From a [`Write`], the outcome is unknown.
    #[error("{0}")]
    Unavailable(String),
    /// The transaction cannot commit: the writer or the member was fenced, or a record was not delivered.
    #[error("{0}")]
    Aborted(String),
    /// The offset that a [`Feed`] needs is not in its partition.
    #[error("the offset is out of range")]
    OutOfRange,
    /// Trying again will not help. The text says what will.
    #[error("{0}")]
    Fatal(String),
}

pub(crate) type BrokerResult<T> = Result<T, BrokerError>;

/// One process's way to a cluster, for one application: it makes the clients.
pub(crate) trait Broker: Send + Sync {
    /// A reader of committed records. `waker` is woken when one of its empty feeds has news.
    /// It is expected to read `partitions` at once, and divides its memory between that many.
    fn fetcher(&self, partitions: usize, waker: Waker) -> BrokerResult<Box<dyn Fetch>>;

    /// With an id, a transactional writer: making it fences the id's last writer, and ends its transaction.
    fn writer(&self, transactional_id: Option<&str>) -> BrokerResult<Box<dyn Write>>;

    /// A member of the application's group, static if it has an instance id. `waker` is woken by each event.
    fn group(&self, instance_id: Option<&str>, waker: Waker) -> BrokerResult<Box<dyn Group>>;

    fn admin(&self) -> &dyn Admin;
}

pub(crate) trait Fetch {
    /// Starts reading at `offset`. Dropping the feed stops it. A partition has one feed at a time.
    fn open(&mut self, partition: &Partition, offset: i64) -> BrokerResult<Box<dyn Feed>>;

    /// Serves what belongs to no partition, such as a refused login. Call it at each step.
    fn poll(&mut self) -> BrokerResult<()>;
}

/// The committed records of one partition, in order.
pub(crate) trait Feed {
    /// The next record and its offset, if one has arrived. A record without a timestamp has -1.
    fn next(&mut self) -> BrokerResult<Option<(i64, RawRecord<'_>)>>;

    /// The key and the timestamp of the record that is `ahead` places after the next, if it is at hand. Only a hint.
    fn peek(&self, _ahead: usize) -> Option<RawHint<'_>> {
        None
    }

    /// Every record below this offset has been returned. Once `next` has returned `None`, it also passes
    /// transaction markers, aborted records and compacted gaps.
    fn position(&self) -> i64;

    /// Whether, as far as the client has heard, the broker has no committed record at or past the position.
    /// False until the broker has first answered.
    fn is_drained(&self) -> bool;

    /// The high watermark as last heard, for metrics. It may take a lock, and never asks the broker.
    fn end(&self) -> Option<i64>;
}

/// A topic that a [`Write`] has opened. It means nothing to another writer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Destination {
    pub handle: usize,
    pub partitions: i32,
}

/// A record that can never be written, such as one that is too large.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Rejected(pub String);

/// A producer. A transactional one begins a transaction by itself whenever it needs one.
///
/// After any [`BrokerError`] it is spent: drop it. Dropping never commits, and does not wait for long.
pub(crate) trait Write {
    /// Looks the topic up, afresh each time. A missing topic is fatal.
    fn open(&mut self, topic: &str) -> BrokerResult<Destination>;

    /// Queues a record, waiting for room if need be. Any failure but the record's own is kept for `poll` and
    /// `flush`, so that operators have nothing to pass on and nothing can commit after it.
    fn send(&mut self, to: Destination, partition: i32, record: &RawRecord<'_>) -> Result<(), Rejected>;

    /// Reports a failed delivery, without waiting.
    fn poll(&mut self) -> BrokerResult<()>;

    /// How many records the broker has yet to acknowledge.
    fn queued(&self) -> usize {
        0
    }

    /// Waits until the broker has every record sent.
    fn flush(&mut self) -> BrokerResult<()>;

    /// Adds offsets to the transaction, which the broker refuses unless `member` is current.
    /// Without transactions it commits them at once, through the process's [`Group`].
    fn send_offsets(&mut self, offsets: &[(Partition, Committed)], member: &Membership) -> BrokerResult<()>;

    /// Commits the transaction. Without transactions it does nothing.
    fn commit(&mut self) -> BrokerResult<()>;

    /// Tries briefly to abort, so that readers need not wait for the transaction's timeout.
    fn abort(self: Box<Self>);
}

/// The group's progress in one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Committed {
    /// The next offset to read.
    pub offset: i64,
    pub metadata: String,
}

/// A member's standing in one generation of its group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Membership {
    pub generation: i32,
    pub member_id: String,
    pub instance_id: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum GroupEvent {
    /// A generation has begun. Kafka's range assignor gave this member `partitions`, and it reads none of them.
    Joined { member: Membership, partitions: Vec<Partition> },
    /// The generation is ending, or, if `lost`, has ended without this member.
    /// The member does not join again until [`Group::release`].
    Revoked { lost: bool },
    /// Another client has taken this static member's instance id. The [`Group`] is spent.
    Fenced,
}

/// Membership of the application's group, by the classic eager protocol.
pub(crate) trait Group {
    /// Joins the group. A changed list of topics starts a rebalance.
    fn subscribe(&mut self, topics: &[&str]) -> BrokerResult<()>;

    /// The next event, without waiting. A member that stops polling is evicted.
    fn poll(&mut self) -> BrokerResult<Option<GroupEvent>>;

    /// Answers [`GroupEvent::Revoked`].
    fn release(&mut self) -> BrokerResult<()>;

    /// The ids of the group's members; empty while it is rebalancing.
    fn members(&mut self) -> BrokerResult<Vec<String>>;

    /// Closes the client under a deadline. With `leave`, even a static member gives up its place.
    fn close(self: Box<Self>, leave: bool);
}

/// One of a partition's boundaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edge {
    /// The first offset kept.
    Start,
    /// The first offset of the oldest open transaction, else the end.
    Stable,
    /// The high watermark: past open transactions too.
    End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TopicInfo {
    /// Differs once the topic has been deleted and created again.
    pub id: u128,
    pub partitions: i32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NewTopic {
    pub name: Arc<str>,
    pub partitions: i32,
    /// `None` takes the broker's default.
    pub replication: Option<i32>,
    pub settings: BTreeMap<&'static str, String>,
}

/// What a topic keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Retention {
    /// Its `delete.retention.ms`.
    pub tombstones: Duration,
    /// Whether it drops even a key's latest record, by age or by size.
    pub expires: bool,
}

/// Questions about the cluster, and changes to it. Answers come in the order asked.
pub(crate) trait Admin: Send + Sync {
    /// `None` for a topic that does not exist.
    fn describe(&self, topics: &[&str]) -> BrokerResult<Vec<Option<TopicInfo>>>;

    /// Every topic that this user may see.
    fn topic_names(&self) -> BrokerResult<Vec<String>>;

    fn retention(&self, topics: &[&str]) -> BrokerResult<Vec<Retention>>;

    /// A topic that already exists is left as it is.
    fn create(&self, topics: &[NewTopic]) -> BrokerResult<()>;

    fn offsets(&self, partitions: &[Partition], edge: Edge) -> BrokerResult<Vec<i64>>;

    /// The group's stable offsets. While a transaction holds one of them, it soon returns `Unavailable`.
    fn committed(&self, partitions: &[Partition]) -> BrokerResult<Vec<Option<Committed>>>;

    /// Asks for the records below each offset to be deleted, without waiting for the answer.
    fn purge(&self, below: &[(Partition, i64)]);
}

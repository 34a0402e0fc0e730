//! Reading, in batches, from a queue for each partition.
//!
//! The consumer has no group. So starting and stopping a partition take effect before they return, no record of an
//! earlier feed can reach a later one, and closing waits for no coordinator.

use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Wake, Waker};

use rdkafka::TopicPartitionList;
use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::client::{Client, Queue};
use super::errors::Failure;
use super::native::{bytes, text};
use super::properties::Properties;
use super::topics::{Topic, partition_list};
use crate::broker::{BrokerError, BrokerResult, Feed, Fetch};
use crate::config::Settings;
use crate::record::{Header, Headers, Partition, RawRecord, Record};
use crate::time::Timestamp;

const BATCH_RECORDS: usize = 256;

pub(super) struct Fetcher {
    errors: Queue,
    client: Arc<Client>,
    waker: Waker,
}

impl Fetcher {
    pub fn new(settings: &Settings, partitions: usize, waker: Waker) -> BrokerResult<Self> {
        let client = Client::consumer(&Properties::fetcher(settings, partitions))?;
        Ok(Self { errors: Queue::main(&client).waking(waker.clone()), client, waker })
    }
}

impl Fetch for Fetcher {
    fn open(&mut self, partition: &Partition, offset: i64) -> BrokerResult<Box<dyn Feed>> {
        // librdkafka gives negative offsets meanings of its own.
        if offset < 0 {
            return Err(BrokerError::OutOfRange);
        }
        let topic = Topic::new(&self.client, &partition.topic)?;
        let list = partition_list([(partition, offset)])?;
        let news = Arc::new(News { arrived: AtomicBool::new(true), waker: self.waker.clone() });
        // SAFETY: the topic is valid, and the queue's handle is new. The feed stops the partition when it drops.
        let queue = unsafe {
            if c::rd_kafka_consume_start(topic.get(), partition.number, offset) != 0 {
                let started = Failure::check_code(c::rd_kafka_last_error());
                started.map_err(|failure| failure.while_asking(format_args!("read {partition}")))?;
            }
            let queue = c::rd_kafka_queue_get_partition(self.client.get(), topic.c_name.as_ptr(), partition.number);
            Queue::adopt(&self.client, queue).waking(news.clone().into())
        };
        Ok(Box::new(PartitionFeed {
            batch: Batch { messages: Vec::with_capacity(BATCH_RECORDS), taken: 0 },
            queue,
            news,
            list,
            topic,
            partition: partition.clone(),
            position: offset,
            after_batch: None,
            end: None,
            out_of_range: false,
        }))
    }

    fn poll(&mut self) -> BrokerResult<()> {
        self.errors.drain().try_for_each(|event| event.check_lasting("read from Kafka"))
    }
}

/// Spares a feed with an empty queue from locking it.
struct News {
    arrived: AtomicBool,
    waker: Waker,
}

impl Wake for News {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.arrived.store(true, Ordering::Release);
        self.waker.wake_by_ref();
    }
}

/// Records, errors and end-of-partition notices, in the order of the queue.
struct Batch {
    messages: Vec<NonNull<c::rd_kafka_message_t>>,
    taken: usize,
}

impl Batch {
    /// Returns whether that emptied the queue.
    fn refill(&mut self, queue: &Queue) -> bool {
        // SAFETY: the vector is empty with that much room, and the call fills as many places as it says.
        unsafe {
            let count =
                c::rd_kafka_consume_batch_queue(queue.get(), 0, self.messages.as_mut_ptr().cast(), BATCH_RECORDS);
            self.messages.set_len(usize::try_from(count).unwrap_or(0));
        }
        self.messages.len() < BATCH_RECORDS
    }

    fn clear(&mut self) {
        self.taken = 0;
        // SAFETY: each message is ours to free, and leaves the vector.
        self.messages.drain(..).for_each(|message| unsafe { c::rd_kafka_message_destroy(message.as_ptr()) });
    }
}

struct PartitionFeed {
    batch: Batch,
    queue: Queue,
    news: Arc<News>,
    /// Just this partition, for asking its position.
    list: TopicPartitionList,
    topic: Topic,
    partition: Partition,
    position: i64,
    /// The client's position once the batch is done, if the batch emptied the queue.
    after_batch: Option<i64>,
    /// An offset at which, when last heard, the broker had nothing more to give.
    end: Option<i64>,
    out_of_range: bool,
}

impl PartitionFeed {
    /// Returns whether there is a new batch.
    #[inline(never)]
    fn refill(&mut self) -> BrokerResult<bool> {
        self.batch.clear();
        if self.out_of_range {
            return Err(BrokerError::OutOfRange);
        }
        if let Some(position) = self.after_batch.take() {
            self.position = self.position.max(position);
        }
        if !self.news.arrived.load(Ordering::Relaxed) || !self.news.arrived.swap(false, Ordering::AcqRel) {
            return Ok(false);
        }
        if self.batch.refill(&self.queue) {
            self.note_progress();
        } else {
            self.news.arrived.store(true, Ordering::Relaxed);
        }
        Ok(true)
    }

    /// Markers are never delivered, and show only in the client's position. The end-of-partition notice comes a whole
    /// long poll after the last record, so the high watermark that came with the records stands in for it.
    fn note_progress(&mut self) {
        // SAFETY: the list has one element, and the rest are valid.
        let position = unsafe {
            c::rd_kafka_position(self.topic.client.get(), self.list.ptr());
            (*(*self.list.ptr()).elems).offset
        };
        // Before this feed's first delivery the position is negative, and the watermark may be an earlier feed's.
        if position >= 0 {
            self.after_batch = Some(position);
            if position >= self.high_watermark() {
                self.end = Some(position);
            } else if self.end.is_some_and(|end| end < position) {
                self.end = None;
            }
        }
    }

    /// Negative until the broker has answered.
    fn high_watermark(&self) -> i64 {
        let (client, name, mut low, mut high) = (self.topic.client.get(), self.topic.c_name.as_ptr(), -1, -1);
        // SAFETY: the client and the name are valid.
        unsafe { c::rd_kafka_get_watermark_offsets(client, name, self.partition.number, &raw mut low, &raw mut high) };
        high
    }

    #[cold]
    fn serve_notice(&mut self, message: &c::rd_kafka_message_t) -> BrokerResult<()> {
        // SAFETY: the message is valid, and holds the text.
        let why = || unsafe { text(c::rd_kafka_message_errstr(message)) }.into_owned();
        let Err(failure) = Failure::check(message.err, why) else { return Ok(()) };
        match failure.code {
            Code::PartitionEOF => {
                self.position = self.position.max(message.offset);
                self.end = self.end.max(Some(message.offset));
            }
            Code::AutoOffsetReset | Code::LogTruncation => {
                self.out_of_range = true;
                return Err(BrokerError::OutOfRange);
            }
            Code::UnknownTopic | Code::UnknownTopicOrPartition | Code::UnknownPartition => {
                // One broker that has just started can say so wrongly, so ask again.
                if let Err(error @ BrokerError::Fatal(_)) = self.topic.look_up() {
                    return Err(error);
                }
            }
            _ => match failure.while_asking(format_args!("read {} at offset {}", self.partition, self.position)) {
                error @ BrokerError::Fatal(_) => return Err(error),
                error => tracing::warn!("{error}; trying again"),
            },
        }
        Ok(())
    }
}

impl Feed for PartitionFeed {
    fn next(&mut self) -> BrokerResult<Option<(i64, RawRecord<'_>)>> {
        loop {
            let Some(&message) = self.batch.messages.get(self.batch.taken) else {
                if self.refill()? {
                    continue;
                }
                return Ok(None);
            };
            self.batch.taken += 1;
            // SAFETY: the batch keeps the message until the next call, which ends the borrow of `self`.
            let fields = unsafe { message.read() };
            if fields.err != c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR {
                self.serve_notice(unsafe { message.as_ref() })?;
            } else if fields.offset >= self.position {
                self.position = fields.offset + 1;
                return Ok(Some((fields.offset, unsafe { read_record(message.as_ptr()) })));
            }
        }
    }

    fn position(&self) -> i64 {
        self.position
    }

    fn end(&self) -> Option<i64> {
        Some(self.high_watermark()).filter(|&end| end >= 0)
    }

    fn is_drained(&self) -> bool {
        self.end == Some(self.position)
    }
}

impl Drop for PartitionFeed {
    fn drop(&mut self) {
        self.batch.clear();
        // SAFETY: the partition was started. This waits only for the client's own thread.
        unsafe { c::rd_kafka_consume_stop(self.topic.get(), self.partition.number) };
    }
}

/// # Safety
/// `message` must be a record that lives for `'a`.
#[inline]
unsafe fn read_record<'a>(message: *const c::rd_kafka_message_t) -> RawRecord<'a> {
    unsafe {
        Record {
            key: bytes((*message).key, (*message).key_len),
            value: bytes((*message).payload, (*message).len),
            timestamp: Timestamp(c::rd_kafka_message_timestamp(message, ptr::null_mut())),
            headers: if surely_has_no_headers(message) { Headers::default() } else { read_headers(message) },
        }
    }
}

/// librdkafka allocates a large buffer for each record just to read a header count of zero, so this looks first.
///
/// # Safety
/// `message` must be a valid record.
#[inline]
unsafe fn surely_has_no_headers(message: *const c::rd_kafka_message_t) -> bool {
    // SAFETY: only record format 2 has a leader epoch, and in it the header count is the byte after the value.
    // A value that is not empty points into the fetched bytes, which the message keeps.
    unsafe {
        let (value, len) = ((*message).payload.cast::<u8>(), (*message).len);
        len > 0 && c::rd_kafka_message_leader_epoch(message) >= 0 && value.add(len).read() == 0
    }
}

/// # Safety
/// `message` must be a valid record.
unsafe fn read_headers(message: *const c::rd_kafka_message_t) -> Headers {
    let mut headers = ptr::null_mut();
    unsafe { c::rd_kafka_message_headers(message, &raw mut headers) };
    if headers.is_null() {
        return Headers::default();
    }
    let header = |index| unsafe {
        let (mut name, mut value, mut len) = (ptr::null(), ptr::null(), 0);
        c::rd_kafka_header_get_all(headers, index, &raw mut name, &raw mut value, &raw mut len);
        Header { name: text(name).into_owned(), value: bytes(value, len).map(<[u8]>::to_vec) }
    };
    (0..unsafe { c::rd_kafka_header_cnt(headers) }).map(header).collect()
}

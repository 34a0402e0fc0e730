//! One partition being fetched by one consumer, into a queue of its own.
//!
//! The consumer has no group. So starting and stopping take effect before they return, no record of an earlier
//! cursor can reach a later one, and closing waits for no coordinator.

use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Wake, Waker};

use rdkafka::TopicPartitionList;
use rdkafka::bindings as c;

use super::client::{Client, Queue};
use super::epoch;
use super::errors::Failure;
use super::native::{bytes, text};
use super::topics::{Topic, partition_list};
use crate::broker::BrokerResult;
use crate::record::{Header, Headers, Partition, RawHint, RawRecord, Record};
use crate::time::Timestamp;

const BATCH_RECORDS: usize = 256;

/// Spares a cursor with an empty queue from locking it.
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

/// A record, an error or an end-of-partition notice. It lives until its cursor's next [`Cursor::refill`].
pub(super) type Message = NonNull<c::rd_kafka_message_t>;

pub(super) enum Refill {
    Nothing,
    /// The queue holds more.
    Part,
    /// The batch may be empty, if only markers had arrived.
    All,
}

pub(super) struct Cursor {
    batch: Vec<Message>,
    taken: usize,
    queue: Queue,
    news: Arc<News>,
    /// Just this partition, for asking its position.
    list: TopicPartitionList,
    pub topic: Topic,
    number: i32,
}

impl Cursor {
    pub fn start(client: &Arc<Client>, partition: &Partition, offset: i64, waker: Waker) -> BrokerResult<Self> {
        let (topic, number) = (Topic::new(client, &partition.topic)?, partition.number);
        let list = partition_list([(partition, offset)])?;
        let news = Arc::new(News { arrived: AtomicBool::new(true), waker });
        // SAFETY: the topic is valid, and the queue's handle is new. The cursor stops the partition when it drops.
        let queue = unsafe {
            if c::rd_kafka_consume_start(topic.get(), number, offset) != 0 {
                let started = Failure::check_code(c::rd_kafka_last_error());
                started.map_err(|failure| failure.while_asking(format_args!("read {partition}")))?;
            }
            let queue = c::rd_kafka_queue_get_partition(client.get(), topic.c_name.as_ptr(), number);
            Queue::adopt(client, queue).waking(news.clone().into())
        };
        Ok(Self { batch: Vec::with_capacity(BATCH_RECORDS), taken: 0, queue, news, list, topic, number })
    }

    /// The batch's next message.
    #[inline]
    pub fn take(&mut self) -> Option<Message> {
        #[cfg(target_arch = "x86_64")]
        self.batch.get(self.taken + PREFETCH_DISTANCE).copied().inspect(|message| prefetch(*message));
        self.batch.get(self.taken).copied().inspect(|_| self.taken += 1)
    }

    #[inline]
    pub fn peek(&self, ahead: usize) -> Option<RawHint<'_>> {
        // SAFETY: the message and its key live until the batch is cleared, which needs `&mut self`.
        unsafe {
            let message = self.batch.get(self.taken + ahead)?.as_ref();
            let is_record = message.err == c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR;
            is_record.then(|| (bytes(message.key, message.key_len), timestamp(message)))
        }
    }

    /// Replaces the batch with what has arrived.
    pub fn refill(&mut self) -> Refill {
        self.clear();
        if !self.news.arrived.load(Ordering::Relaxed) || !self.news.arrived.swap(false, Ordering::AcqRel) {
            return Refill::Nothing;
        }
        // SAFETY: the vector is empty with that much room, and the call fills as many places as it says.
        unsafe {
            let room = self.batch.as_mut_ptr().cast();
            let count = c::rd_kafka_consume_batch_queue(self.queue.get(), 0, room, BATCH_RECORDS);
            self.batch.set_len(usize::try_from(count).unwrap_or(0));
        }
        if self.batch.len() < BATCH_RECORDS {
            return Refill::All;
        }
        self.news.arrived.store(true, Ordering::Relaxed);
        Refill::Part
    }

    /// The offset after the batch and its markers, which are never delivered. `None` before the first of either.
    pub fn position(&self) -> Option<i64> {
        // SAFETY: the client is valid, and the list has one element.
        let position = unsafe {
            c::rd_kafka_position(self.topic.client.get(), self.list.ptr());
            (*(*self.list.ptr()).elems).offset
        };
        (position >= 0).then_some(position)
    }

    /// As of the last answer, which may have been to an earlier cursor. Negative until there has been one.
    pub fn high_watermark(&self) -> i64 {
        let (client, name, mut low, mut high) = (self.topic.client.get(), self.topic.c_name.as_ptr(), -1, -1);
        // SAFETY: the client and the name are valid.
        unsafe { c::rd_kafka_get_watermark_offsets(client, name, self.number, &raw mut low, &raw mut high) };
        high
    }

    fn clear(&mut self) {
        self.taken = 0;
        // SAFETY: each message is ours to free, and leaves the vector.
        self.batch.drain(..).for_each(|message| unsafe { c::rd_kafka_message_destroy(message.as_ptr()) });
    }
}

/// How many records ahead [`prefetch`] works.
#[cfg(target_arch = "x86_64")]
const PREFETCH_DISTANCE: usize = 4;

/// Asks for the start and the end of a value, which left the processor's cache while it waited in the queue.
#[cfg(target_arch = "x86_64")]
#[inline]
fn prefetch(message: Message) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: the message is in the batch, and any address may be prefetched.
    unsafe {
        let c::rd_kafka_message_t { payload, len, .. } = *message.as_ref();
        for offset in [0, 64, 128, 192, len] {
            _mm_prefetch::<_MM_HINT_T0>(payload.cast::<i8>().wrapping_add(offset));
        }
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        self.clear();
        // SAFETY: the partition was started. This waits only for the client's own thread.
        unsafe { c::rd_kafka_consume_stop(self.topic.get(), self.number) };
    }
}

/// # Safety
/// `message` must be a record that lives for `'a`.
#[inline]
pub(super) unsafe fn read_record<'a>(message: *const c::rd_kafka_message_t) -> RawRecord<'a> {
    let record = unsafe {
        Record {
            key: bytes((*message).key, (*message).key_len),
            value: bytes((*message).payload, (*message).len),
            timestamp: timestamp(message),
            headers: if surely_has_no_headers(message) { Headers::default() } else { read_headers(message) },
        }
    };
    if record.timestamp == epoch::STAND_IN { epoch::reveal(record) } else { record }
}

/// # Safety
/// `message` must be a valid record.
#[inline]
unsafe fn timestamp(message: *const c::rd_kafka_message_t) -> Timestamp {
    Timestamp(unsafe { c::rd_kafka_message_timestamp(message, ptr::null_mut()) })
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

//! A partition's records, its position, and whether it has reached the end.

use std::rc::Rc;
use std::time::{Duration, Instant};

use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::cursor::{Cursor, Refill, read_record};
use super::errors::Failure;
use super::fetch::{Lane, Lanes};
use super::native::text;
use crate::broker::{BrokerError, BrokerResult, Feed};
use crate::record::{Partition, RawHint, RawRecord};
use crate::time::secs;

/// How long a feed stays in the quick lane without news.
const QUIET: Duration = secs(2);

pub(super) struct PartitionFeed {
    cursor: Cursor,
    lanes: Rc<Lanes>,
    lane: Lane,
    last_news: Instant,
    /// The step in which it last looked after its topic's leaders. A busy task asks a quiet feed for each record.
    last_contact: Instant,
    partition: Partition,
    position: i64,
    /// The position once the batch is done, if the batch emptied the queue.
    after_batch: Option<i64>,
    /// An offset at which, when last heard, the broker had nothing more to give.
    end: Option<i64>,
    out_of_range: bool,
}

impl PartitionFeed {
    pub fn open(lanes: Rc<Lanes>, partition: &Partition, offset: i64) -> BrokerResult<Self> {
        Ok(Self {
            cursor: lanes.start(Lane::Quick, partition, offset)?,
            last_news: lanes.now.get(),
            last_contact: lanes.now.get(),
            lanes,
            lane: Lane::Quick,
            partition: partition.clone(),
            position: offset,
            after_batch: None,
            end: None,
            out_of_range: false,
        })
    }

    /// Returns whether there is a new batch.
    #[inline(never)]
    fn refill(&mut self) -> BrokerResult<bool> {
        if self.out_of_range {
            return Err(BrokerError::OutOfRange);
        }
        if let Some(position) = self.after_batch.take() {
            self.position = self.position.max(position);
        }
        if !self.is_drained() {
            self.move_to(Lane::Quick)?;
        }
        match self.cursor.refill() {
            Refill::Nothing => {
                let now = self.lanes.now.get();
                if std::mem::replace(&mut self.last_contact, now) != now && now - self.last_news >= QUIET {
                    self.cursor.topic.keep_in_contact();
                    if self.is_drained() {
                        self.move_to(Lane::Slow)?;
                    }
                }
                return Ok(false);
            }
            Refill::Part => {}
            Refill::All => self.note_progress(),
        }
        self.last_news = self.lanes.now.get();
        Ok(true)
    }

    fn move_to(&mut self, lane: Lane) -> BrokerResult<()> {
        if lane != self.lane {
            (self.cursor, self.lane) = (self.lanes.start(lane, &self.partition, self.position)?, lane);
        }
        Ok(())
    }

    /// The end-of-partition notice comes a whole long poll after the last record, so the high watermark that came
    /// with the records stands in for it.
    fn note_progress(&mut self) {
        self.after_batch = self.cursor.position();
        if self.after_batch.is_some_and(|position| position >= self.cursor.high_watermark()) {
            self.end = self.after_batch;
        }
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
                if let Err(error @ BrokerError::Fatal(_)) = self.cursor.topic.look_up() {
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
            let Some(message) = self.cursor.take() else {
                if self.refill()? {
                    continue;
                }
                return Ok(None);
            };
            // SAFETY: the cursor keeps the message until the next call, which ends the borrow of `self`.
            let fields = unsafe { message.read() };
            if fields.err != c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR {
                self.serve_notice(unsafe { message.as_ref() })?;
            } else if fields.offset >= self.position {
                self.position = fields.offset + 1;
                return Ok(Some((fields.offset, unsafe { read_record(message.as_ptr()) })));
            }
        }
    }

    fn peek(&self, ahead: usize) -> Option<RawHint<'_>> {
        self.cursor.peek(ahead)
    }

    fn position(&self) -> i64 {
        self.position
    }

    fn end(&self) -> Option<i64> {
        Some(self.cursor.high_watermark()).filter(|&end| end >= 0)
    }

    fn is_drained(&self) -> bool {
        self.end == Some(self.position)
    }
}

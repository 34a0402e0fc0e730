//! What both brokers refuse, in the same words.

use super::{BrokerError, Rejected};
use crate::config::Settings;
use crate::record::RawRecord;

/// A broker's default `message.max.bytes`.
const DEFAULT_BATCH_BYTES: usize = 1_048_588;
/// The most that framing adds to a batch of one record.
const BATCH_FRAMING: usize = 128;
/// The most that framing adds to each header.
const HEADER_FRAMING: usize = 10;

/// The size of the largest batch that a producer may send.
pub(crate) fn record_limit(settings: &Settings) -> usize {
    let given = settings.clients.producer.get("message.max.bytes");
    given.and_then(|bytes| bytes.parse().ok()).unwrap_or(DEFAULT_BATCH_BYTES)
}

#[inline]
pub(crate) fn check_size(record: &RawRecord<'_>, limit: usize) -> Result<(), Rejected> {
    let len = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
    let headers = record.headers.iter().map(|header| HEADER_FRAMING + header.name.len() + len(header.value.as_deref()));
    let size = BATCH_FRAMING + len(record.key) + len(record.value) + headers.sum::<usize>();
    if size <= limit { Ok(()) } else { Err(too_large(size, limit)) }
}

#[cold]
fn too_large(size: usize, limit: usize) -> Rejected {
    Rejected(format!(
        "the record takes {size} bytes, and the limit is {limit}; \
         raise `max.request.size` and the topic's `max.message.bytes`, or write less"
    ))
}

pub(super) fn missing_topic(topic: &str) -> BrokerError {
    BrokerError::Fatal(format!("topic `{topic}` does not exist; create it, or correct its name"))
}

//! Carrying a timestamp of zero, which librdkafka replaces by the present in every way of producing.

use crate::record::RawRecord;
use crate::time::Timestamp;

/// The nearest time that can be written.
pub(super) const STAND_IN: Timestamp = Timestamp(1);
const HEADER: &str = "__streams.timestamp.zero";

#[cold]
pub(super) fn disguise<'a>(record: &RawRecord<'a>) -> RawRecord<'a> {
    let mut record = RawRecord { timestamp: STAND_IN, ..record.clone() };
    record.headers.add(HEADER, "");
    record
}

/// For a record dated [`STAND_IN`].
#[cold]
pub(super) fn reveal(mut record: RawRecord<'_>) -> RawRecord<'_> {
    if record.headers.iter().any(|header| header.name == HEADER) {
        record.headers.remove(HEADER);
        record.timestamp = Timestamp(0);
    }
    record
}

//! What is measured where records enter and leave a task.

use crate::metrics::catalog::{
    COMMITTED_OFFSET, CONSUMED_BYTES, CONSUMED_RECORDS, END_OFFSET, LAG, PRODUCED_BYTES, PRODUCED_RECORDS,
};
use crate::metrics::{Sheet, Tallies, Tally};
use crate::record::{Partition, RawRecord};

/// The records and bytes that pass to or from one topic.
pub(super) struct Traffic {
    records: Tally,
    bytes: Tally,
}

impl Traffic {
    pub fn consumed(tallies: &Tallies, topic: &str) -> Self {
        Self { records: tallies.open(&CONSUMED_RECORDS, [&topic]), bytes: tallies.open(&CONSUMED_BYTES, [&topic]) }
    }

    pub fn produced(tallies: &Tallies, topic: &str) -> Self {
        Self { records: tallies.open(&PRODUCED_RECORDS, [&topic]), bytes: tallies.open(&PRODUCED_BYTES, [&topic]) }
    }

    #[inline]
    pub fn count(&self, record: &RawRecord<'_>) {
        self.records.add(1);
        self.bytes.add((record.key.map_or(0, <[u8]>::len) + record.value.map_or(0, <[u8]>::len)) as u64);
    }
}

pub(super) fn report_offsets(sheet: &mut Sheet, partition: &Partition, committed: i64, end: Option<i64>) {
    let Partition { topic, number } = partition;
    sheet.put(&COMMITTED_OFFSET, [topic, number], committed as f64);
    if let Some(end) = end.map(|end| end.max(committed)) {
        sheet.put(&END_OFFSET, [topic, number], end as f64);
        sheet.put(&LAG, [topic, number], (end - committed) as f64);
    }
}

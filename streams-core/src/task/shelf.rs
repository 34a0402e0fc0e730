//! Raw records, copied into one buffer that is used again and again.

use std::ops::Range;

use crate::record::{RawRecord, Record};

type Span = Option<Range<usize>>;

/// Each record has a label of type `T`.
pub(super) struct Shelf<T> {
    bytes: Vec<u8>,
    records: Vec<(T, Record<Span, Span>)>,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { bytes: Vec::new(), records: Vec::new() }
    }
}

impl<T: Copy> Shelf<T> {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.records.clear();
    }

    pub fn push(&mut self, label: T, record: &RawRecord<'_>) {
        let mut copy = |bytes: Option<&[u8]>| {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(bytes?);
            Some(start..self.bytes.len())
        };
        self.records.push((label, record.clone().map(|key, value| (copy(key), copy(value)))));
    }

    pub fn iter(&self) -> impl Iterator<Item = (T, RawRecord<'_>)> {
        let bytes = |span: Span| span.map(|span| &self.bytes[span]);
        self.records
            .iter()
            .map(move |(label, record)| (*label, record.clone().map(|key, value| (bytes(key), bytes(value)))))
    }
}

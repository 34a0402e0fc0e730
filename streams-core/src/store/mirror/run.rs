//! Encoded rows, packed in key order and never changed.

use std::cmp::Ordering;
use std::ops::Range;

use crate::store::bytes::{Limit, Span, head};
use crate::store::row::Row;
use crate::time::Timestamp;

/// Before each key and value: their lengths, and the expiry.
const PREFIX: usize = 16;
/// The length of a delete's value.
const DELETED: u32 = u32::MAX;
/// In rows. Tests need several blocks of few rows.
const BLOCK: usize = if cfg!(test) { 2 } else { 32 };

/// Rows in the order in which they were logged.
#[derive(Default)]
pub(super) struct Batch {
    bytes: Vec<u8>,
    /// Each row's start, after the [`head`] of its key.
    rows: Vec<((u64, u64), usize)>,
}

impl Batch {
    #[inline]
    pub fn push(&mut self, key: &[u8], row: &Row<&[u8]>) {
        self.rows.push((head(key), self.bytes.len()));
        self.bytes.extend_from_slice(&(key.len() as u32).to_ne_bytes());
        self.bytes.extend_from_slice(&row.value.map_or(DELETED, |value| value.len() as u32).to_ne_bytes());
        self.bytes.extend_from_slice(&row.expires.0.to_ne_bytes());
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(row.value.unwrap_or_default());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Keeps each key's last row.
    pub fn into_run(self) -> Run {
        let Self { bytes, mut rows } = self;
        let key = |start: usize| Packed::at(&bytes, start).key();
        rows.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| key(a.1).cmp(key(b.1)).then(b.1.cmp(&a.1))));
        rows.dedup_by(|a, b| a.0 == b.0 && key(a.1) == key(b.1));
        let mut run = Run::with_capacity(bytes.len(), rows.len());
        rows.iter().for_each(|&(_, start)| run.push(Packed::at(&bytes, start)));
        run
    }
}

/// One row for each key.
pub(super) struct Run {
    bytes: Vec<u8>,
    starts: Vec<usize>,
    /// The [`head`] of the first key of each block, so that a search visits few rows.
    heads: Vec<(u64, u64)>,
}

impl Run {
    fn with_capacity(bytes: usize, rows: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), starts: Vec::with_capacity(rows), heads: Vec::new() }
    }

    #[inline]
    fn push(&mut self, row: Packed<'_>) {
        if self.starts.len().is_multiple_of(BLOCK) {
            self.heads.push(head(row.key()));
        }
        self.starts.push(self.bytes.len());
        self.bytes.extend_from_slice(row.0);
    }

    /// The bytes in use.
    pub fn size(&self) -> usize {
        self.bytes.capacity() + self.starts.capacity() * size_of::<usize>() + size_of_val(&self.heads[..])
    }

    #[inline]
    pub fn row(&self, index: usize) -> Packed<'_> {
        Packed::at(&self.bytes, self.starts[index])
    }

    /// The indexes of the rows in `span`.
    pub fn within(&self, span: &Span) -> Range<usize> {
        let first = self.count_below(&span.start);
        match &span.end {
            Limit::Before(end) => first..self.count_below(end).max(first),
            Limit::End => first..self.starts.len(),
        }
    }

    fn count_below(&self, key: &[u8]) -> usize {
        let wanted = head(key);
        let low = self.heads.partition_point(|head| *head < wanted).saturating_sub(1) * BLOCK;
        let high = self.starts.len().min(self.heads.partition_point(|head| *head <= wanted) * BLOCK);
        low + self.starts[low..high].partition_point(|&start| Packed::at(&self.bytes, start).key() < key)
    }

    /// This run with `newer` laid over it. Deletes matter only if there is something older to hide.
    pub fn under(&self, newer: &Self, keep_deletes: bool) -> Self {
        let mut run = Self::with_capacity(self.bytes.len() + newer.bytes.len(), self.starts.len() + newer.starts.len());
        let [mut old, mut new] = [self, newer].map(|run| (0..run.starts.len()).map(move |at| run.row(at)).peekable());
        loop {
            let order = match (old.peek(), new.peek()) {
                (Some(old), Some(new)) => old.key().cmp(new.key()),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let hidden = if order.is_le() { old.next() } else { None };
            let Some(row) = (if order.is_lt() { hidden } else { new.next() }) else { break };
            if keep_deletes || row.unpack().value.is_some() {
                run.push(row);
            }
        }
        run.bytes.shrink_to_fit();
        run.starts.shrink_to_fit();
        run
    }
}

/// The bytes of one row.
#[derive(Clone, Copy)]
pub(super) struct Packed<'a>(&'a [u8]);

impl<'a> Packed<'a> {
    #[inline]
    fn at(bytes: &'a [u8], start: usize) -> Self {
        let rest = Self(&bytes[start..]);
        Self(&rest.0[..PREFIX + rest.key().len() + rest.value_length().unwrap_or(0)])
    }

    #[inline]
    pub fn key(self) -> &'a [u8] {
        &self.0[PREFIX..][..u32::from_ne_bytes(self.field(0)) as usize]
    }

    /// Its timestamp is not kept.
    #[inline]
    pub fn unpack(self) -> Row<&'a [u8]> {
        let value = self.value_length().map(|length| &self.0[self.0.len() - length..]);
        Row { value, expires: Timestamp(i64::from_ne_bytes(self.field(8))), ..Row::ABSENT }
    }

    #[inline]
    fn value_length(self) -> Option<usize> {
        Some(u32::from_ne_bytes(self.field(4))).filter(|length| *length != DELETED).map(|length| length as usize)
    }

    #[inline]
    fn field<const N: usize>(self, offset: usize) -> [u8; N] {
        *self.0[offset..].first_chunk().expect("a row has its prefix")
    }
}

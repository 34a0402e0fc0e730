//! Finding keys in order.
//!
//! A scan reads only the cache's index. Where the cache does not cover the keys ahead, it first loads some from disk.
//! So there is nothing to merge, a range read twice costs one disk read, and no deleted key is skipped twice.

use std::ops::ControlFlow;

use super::{Cache, TREE_SLOT};
use crate::error::Result;
use crate::store::bytes::{Bytes, Direction, Limit, Span};
use crate::store::coverage::Stretch;

const LOAD_ROWS: usize = 128;
const LOAD_BYTES: usize = 256 << 10;

impl<V> Cache<V> {
    /// The bucket of the first entry in `span` that has a value, expired or not. The span shrinks to what is left.
    pub fn seek(&mut self, span: &mut Span, direction: Direction) -> Result<Option<usize>> {
        while !span.is_empty() {
            let Stretch { span: stretch, covered } = self.coverage.stretch(span, direction);
            if !covered {
                self.load(span, direction)?;
                continue;
            }
            let index = self.index.get_or_insert_default();
            match direction {
                Direction::Forward if !index.end.admits(&span.start) => {
                    index.extend(&Limit::Before(Bytes::after(&span.start)), &self.entries);
                }
                Direction::Backward if index.end < span.end => index.extend(&span.end, &self.entries),
                _ => {}
            }
            let mut keys = index.keys.range::<Bytes, _>(stretch.bounds());
            let key = match direction {
                Direction::Forward => keys.next(),
                Direction::Backward => keys.next_back(),
            };
            match (key, direction, (&stretch.end).min(&index.end)) {
                (Some(key), ..) if span.contains(key) => {
                    span.pass(key, direction);
                    return Ok(self.entries.reuse(self.entries.hash(key), key));
                }
                (Some(_), ..) | (None, Direction::Forward, Limit::End) => *span = Span::NONE,
                (None, Direction::Forward, Limit::Before(end)) => span.start = end.clone(),
                (None, Direction::Backward, _) => span.end = Limit::Before(stretch.start.clone()),
            }
        }
        Ok(None)
    }

    /// Like [`Self::seek`], but passes over what has expired.
    pub fn seek_live(&mut self, span: &mut Span, direction: Direction) -> Result<Option<usize>> {
        while let Some(bucket) = self.seek(span, direction)? {
            if self.is_live(bucket) {
                return Ok(Some(bucket));
            }
        }
        Ok(None)
    }

    /// Covers at least the first key of `wanted`, which is not covered.
    fn load(&mut self, wanted: &Span, direction: Direction) -> Result<()> {
        self.check()?;
        self.make_room_to_load();
        let mut gap = self.coverage.stretch(wanted, direction).span;
        let (mut rows, mut bytes, mut unread) = (Vec::new(), 0, None);
        let scanned = self.backing.as_mut().map_or(Ok(()), |backing| {
            backing.archive.scan(&gap, direction, |key, row| {
                // Reading on to the first key beyond the span covers the empty stretch before it too.
                if !wanted.contains(key) || rows.len() == LOAD_ROWS || bytes > LOAD_BYTES {
                    unread = Some(Bytes::new(key));
                    return ControlFlow::Break(());
                }
                let hash = self.entries.hash(key);
                if self.entries.find(hash, key).is_none() {
                    bytes += row.value.map_or(0, <[u8]>::len);
                    rows.push((hash, Bytes::new(key), self.values.decode(key, &row)));
                }
                ControlFlow::Continue(())
            })
        });
        scanned.map_err(|error| self.fail(error))?;
        for (hash, key, decoded) in rows {
            let (row, weight) = decoded.map_err(|error| self.fail(error))?;
            self.insert_loaded(hash, key, row, weight);
        }
        match (unread, direction) {
            (Some(key), Direction::Forward) => gap.end = Limit::Before(key),
            (Some(key), Direction::Backward) => gap.start = Bytes::after(&key),
            (None, _) => {}
        }
        self.coverage.add(gap);
        self.loaded += 2 * TREE_SLOT;
        Ok(())
    }
}

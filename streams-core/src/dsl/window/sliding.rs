//! Sliding windows.
//!
//! As a window's start slides, its records change only where one comes in, at `time - size`, or drops out, at
//! `time + 1`. There is a row at each such start that has any records. So a new row begins as a copy of the row before
//! it, unless all of that row's records are earlier than the new start. Records themselves are never stored.

use std::ops::Bound::Included;
use std::sync::Arc;

use super::book::Book;
use super::folds::Folds;
use super::plan::Window;
use super::wire::Assigner;
use crate::codec::{Data, Key};
use crate::component::Outbox;
use crate::dsl::aggregate::Fold;
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::store::Parts;
use crate::time::{Timestamp, millis};

pub(super) struct Sliding<V, A, F> {
    pub folds: Arc<Folds<V, A, F>>,
    pub size: i64,
}

/// A row's start, and the time of its latest record.
#[derive(Clone, Copy)]
struct Known {
    start: Timestamp,
    latest: Timestamp,
}

impl<K: Key, V: 'static, A: Data, F: Fold<V, A>> Assigner<K, V, A, Timestamp> for Sliding<V, A, F> {
    fn assign(&mut self, record: Record<K, V>, book: &mut Book<K, A, Timestamp>, out: &mut dyn Outbox) -> Result<()> {
        let Record { key, value, timestamp, headers } = record;
        let (add, window) = (self.folds.shared(value)?, |start: Timestamp| Window::of_size(start.0, self.size));
        let to = |start| Record { key: &key, value: window(start), timestamp, headers: headers.clone() };
        let (first, after) = (Timestamp((timestamp.0 - self.size).max(0)), timestamp + millis(1));
        if book.is_closed(window(first)) {
            book.note_late(timestamp);
            book.miss(to(first), &add, out)?;
        }
        if book.is_closed(window(after)) {
            return Ok(());
        }

        let known = neighbours(book, &key, first, after)?;
        for start in [first, after] {
            let before = known.iter().rfind(|row| row.start <= start);
            if let Some(before) = before.filter(|row| row.start < start && row.latest >= start) {
                let copy = book.rows.get(&Parts((&key, before.start)))?;
                enter(book, Record { timestamp: before.latest, headers: Headers::default(), ..to(start) }, |new| {
                    *new = copy;
                    Ok(())
                })?;
            }
        }
        // The window after the previous record has no row if it has been empty until now.
        let previous = known.iter().map(|row| row.latest).filter(|latest| *latest < timestamp).max();
        let mut starts: Vec<_> = known.iter().map(|row| row.start).collect();
        starts.extend(previous.map(|previous| previous + millis(1)).into_iter().chain([first]));
        starts.retain(|start| (first..after).contains(start));
        starts.sort_unstable();
        starts.dedup();
        starts.into_iter().try_for_each(|start| enter(book, to(start), &add))
    }
}

/// A closed row still takes records, since an open one may yet begin as its copy.
fn enter<K: Key, A: Data>(
    book: &mut Book<K, A, Timestamp>,
    to: Record<&K, Window>,
    change: impl FnOnce(&mut Option<A>) -> Result<()>,
) -> Result<()> {
    if book.is_closed(to.value) { book.amend(to, change) } else { book.add(to, change) }
}

/// The key's rows that start from `first` to `last`, in order, after the one before them.
fn neighbours<K: Key, A: Data>(
    book: &Book<K, A, Timestamp>,
    key: &K,
    first: Timestamp,
    last: Timestamp,
) -> Result<Vec<Known>> {
    let mut rows = book.rows.between(Included(&Parts((key, Timestamp::MIN))), Included(&Parts((key, last))));
    let mut known = Vec::new();
    while let Some(Record { key: (_, start), timestamp, .. }) = rows.next_back_with(|_| ())? {
        known.push(Known { start, latest: timestamp });
        if start <= first {
            break;
        }
    }
    known.reverse();
    Ok(known)
}

//! Answering a query from a mirror, on the caller's thread.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use tokio::sync::watch;

use super::run::{Packed, Run};
use super::{Standing, View};
use crate::error::{Result, StreamsError};
use crate::store::bytes::{Direction, Span};
use crate::store::row::Row;
use crate::store::search::{Page, Position, Search, Wanted};

/// A page ends after this many deleted or expired rows of one partition, so that it takes a bounded time.
const MOST_SKIPPED: usize = 100_000;

/// A reader's end of a mirror.
#[derive(Clone)]
pub(crate) struct Reflection(pub(super) watch::Receiver<Arc<View>>);

impl Reflection {
    pub fn is_open(&self) -> bool {
        self.0.borrow().standing.is_some()
    }

    /// Adds what it holds, as `partition`, to `page`.
    pub async fn search(
        mut self,
        search: &Search,
        partition: i32,
        stale: bool,
        page: &mut Page,
    ) -> Result<(), StreamsError> {
        let span = search.remaining(partition);
        // Whoever has seen a commit's output must see its state too.
        let in_doubt = self.0.borrow().in_doubt.clone().filter(|rows| !stale && !rows.within(&span).is_empty());
        if let Some(rows) = in_doubt {
            self.0.wait_for(|view| view.in_doubt.as_ref().is_none_or(|it| !Arc::ptr_eq(it, &rows))).await.ok();
        }
        loop {
            let view = self.0.borrow().clone();
            if !view.standing.is_some_and(|standing| stale || standing == Standing::Current) {
                return Err(StreamsError::Restoring);
            }
            let own = view.page(search, &span, partition, page.next.as_ref())?;
            let later = self.0.borrow();
            if later.standing.is_some() && later.checkpoints == view.checkpoints {
                drop(later);
                page.merge(own, search.limit);
                return Ok(());
            }
        }
    }
}

impl View {
    /// It stops at `horizon`, where the page that this one will join ends.
    fn page(
        &self,
        search: &Search,
        span: &Span,
        partition: i32,
        horizon: Option<&Position>,
    ) -> Result<Page, StreamsError> {
        let (mut page, mut skipped) = (Page::default(), 0);
        let is_last = matches!(search.wanted, Wanted::Last { .. });
        let mut visit = |key: &[u8], row: Row<&[u8]>| {
            let position = || Position { key: key.to_vec(), partition };
            let goes_on = match row.value.filter(|_| !row.has_expired(self.stream_time)) {
                Some(value) if is_last => {
                    page.push(position(), value.to_vec(), search.limit);
                    false
                }
                None if is_last => true,
                _ if horizon.is_some_and(|horizon| (key, partition) >= (&*horizon.key, horizon.partition)) => false,
                Some(value) => page.push(position(), value.to_vec(), search.limit),
                None => {
                    skipped += 1;
                    page.next = (skipped > MOST_SKIPPED).then(position);
                    page.next.is_none()
                }
            };
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let direction = if is_last { Direction::Backward } else { Direction::Forward };
        let mut recent = Overlay { runs: self.runs.iter().map(|run| (&**run, run.within(span))).collect(), direction };
        let mut flow = ControlFlow::Continue(());
        match (&self.disk, &search.wanted) {
            _ if span.is_empty() => {}
            (Some(disk), Wanted::Key(key)) if recent.peek().is_none() => disk.get(key, |row| flow = visit(key, row))?,
            (None, _) | (_, Wanted::Key(_)) => {}
            (Some(disk), _) => disk.scan(span, direction, |key, row| {
                flow = recent.visit_through(key, row, &mut visit);
                flow
            })?,
        }
        while flow.is_continue()
            && let Some(row) = recent.peek()
        {
            recent.pass(row.key());
            flow = visit(row.key(), row.unpack());
        }
        Ok(page)
    }
}

/// Several runs as one, in which the newest row of each key wins.
struct Overlay<'a> {
    /// The oldest first, each with the rows that it has left.
    runs: Vec<(&'a Run, Range<usize>)>,
    direction: Direction,
}

impl<'a> Overlay<'a> {
    fn peek(&self) -> Option<Packed<'a>> {
        let heads = self.runs.iter().filter_map(|(run, rest)| Some(run.row(self.direction.next(&mut rest.clone())?)));
        heads.reduce(|best, newer| if self.direction.precedes(best.key(), newer.key()) { best } else { newer })
    }

    /// Moves past the key of the row that [`Self::peek`] gave.
    fn pass(&mut self, key: &[u8]) {
        for (run, rest) in &mut self.runs {
            if self.direction.next(&mut rest.clone()).is_some_and(|index| run.row(index).key() == key) {
                self.direction.next(rest);
            }
        }
    }

    /// Visits its rows up to `key`, and then the disk's row for that key unless it has its own.
    fn visit_through(
        &mut self,
        key: &[u8],
        stored: Row<&[u8]>,
        visit: &mut impl FnMut(&[u8], Row<&[u8]>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        while let Some(row) = self.peek().filter(|row| !self.direction.precedes(key, row.key())) {
            self.pass(row.key());
            visit(row.key(), row.unpack())?;
            if row.key() == key {
                return ControlFlow::Continue(());
            }
        }
        visit(key, stored)
    }
}

impl Direction {
    fn next(self, rest: &mut Range<usize>) -> Option<usize> {
        if self == Self::Forward { rest.next() } else { rest.next_back() }
    }

    fn precedes(self, a: &[u8], b: &[u8]) -> bool {
        if self == Self::Forward { a < b } else { a > b }
    }
}

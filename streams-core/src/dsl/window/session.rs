//! Sessions. A record merges every open session of its key that lies within the gap.

use std::sync::Arc;
use std::time::Duration;

use super::book::Book;
use super::plan::{Window, WindowId};
use super::wire::Assigner;
use crate::codec::{Data, Key};
use crate::component::Outbox;
use crate::dsl::aggregate::Fold;
use crate::error::Result;
use crate::record::Record;
use crate::store::{Session, SessionStore};
use crate::time::millis;

pub(super) struct Merger<K, A, F> {
    pub add: Arc<F>,
    pub merge: Arc<dyn Fold<A, A>>,
    pub gap: Duration,
    /// Another handle to the book's rows.
    pub sessions: Option<SessionStore<K, A>>,
}

impl<K: Key, V, A: Data, F: Fold<V, A>> Assigner<K, V, A, Session> for Merger<K, A, F> {
    fn assign(&mut self, record: Record<K, V>, book: &mut Book<K, A, Session>, out: &mut dyn Outbox) -> Result<()> {
        let Record { key, value, timestamp, headers } = record;
        let reach = (timestamp - self.gap).max(book.closed_through + millis(1))..=timestamp + self.gap;
        let neighbours =
            self.sessions.get_or_insert_with(|| SessionStore::new(book.rows.share())).touching(&key, reach)?;
        let start = neighbours.first().map_or(timestamp, |first| first.start.min(timestamp));
        let end = neighbours.last().map_or(timestamp, |last| last.end.max(timestamp));
        let to = Record { key: &key, value: Window { start, end }, timestamp, headers };
        if book.is_closed(to.value) {
            book.note_late(timestamp);
            return book.miss(to, |alone| (self.add)(alone, value), out);
        } else if neighbours == [Session::of(to.value)] {
            return book.add(to, |result| (self.add)(result, value));
        }
        let mut merged = None;
        for Session { start, end } in neighbours {
            let part = book.withdraw(&key, Window { start, end }, to.headers.clone())?;
            part.into_iter().try_for_each(|part| (self.merge)(&mut merged, part))?;
        }
        (self.add)(&mut merged, value)?;
        book.add(Record { timestamp: end, ..to }, |result| {
            *result = merged;
            Ok(())
        })
    }
}

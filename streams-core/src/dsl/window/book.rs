//! One task's windows, of any kind: their results, their closing and their expiry.
//!
//! Results lie in one store, by key. An agenda in another lists them by their ends, and a window leaves it as it
//! closes. So closing can stop after any window, and goes on from there after a commit or a crash.

use std::mem;
use std::time::Duration;

use super::plan::{Kind, Plan, Window, WindowId};
use crate::codec::{Data, Key, Windowed};
use crate::component::{Outbox, Watermark};
use crate::dsl::timed::LateRecords;
use crate::error::Result;
use crate::metrics::Tally;
use crate::record::{Headers, Record};
use crate::store::{Agenda, KeyValueStore, Parts, Row};
use crate::time::{Timestamp, millis};
use crate::topology::Edge;

/// The agenda's lanes.
pub(super) const OPEN: u8 = 0;
pub(super) const KEPT: u8 = 1;

/// Each is `None` if nothing reads it.
pub(super) struct Edges<K, A> {
    pub changes: Option<Edge<Windowed<K>, Option<A>>>,
    pub closed: Option<Edge<Windowed<K>, A>>,
    pub late: Option<Edge<Windowed<K>, A>>,
}

pub(super) struct Meters {
    pub late: LateRecords,
    pub updates: Tally,
    pub closed: Tally,
    pub expired: Tally,
}

pub(super) struct Book<K, A, Id> {
    pub plan: Plan,
    pub rows: KeyValueStore<(K, Id), A>,
    /// Keys and starts, by their windows' ends.
    pub open: Agenda<(K, Timestamp)>,
    /// Likewise, for closed windows that are still in `rows`.
    pub kept: Agenda<(K, Timestamp)>,
    pub kept_for: Duration,
    pub watermark: Watermark,
    /// Windows that end by this time take no more records.
    pub closed_through: Timestamp,
    pub edges: Edges<K, A>,
    pub meters: Meters,
}

impl<K: Key, A: Data, Id: WindowId> Book<K, A, Id> {
    #[inline]
    pub fn is_closed(&self, window: Window) -> bool {
        window.end <= self.closed_through
    }

    /// Changes a window's result. A new window is put on the agenda of open ones.
    #[inline]
    pub fn add(&mut self, to: Record<&K, Window>, change: impl FnOnce(&mut Option<A>) -> Result<()>) -> Result<()> {
        let (key, window) = (to.key, to.value);
        if self.change(to, change)? { self.open.insert(window.end, (key, window.start), ()) } else { Ok(()) }
    }

    /// Changes a closed window's row, and tells nobody.
    pub fn amend(&mut self, to: Record<&K, Window>, change: impl FnOnce(&mut Option<A>) -> Result<()>) -> Result<()> {
        let (key, window) = (to.key, to.value);
        if self.change(to, change)? { self.kept.insert(window.end, (key, window.start), ()) } else { Ok(()) }
    }

    /// Says whether the window is new.
    #[inline]
    fn change(&mut self, to: Record<&K, Window>, change: impl FnOnce(&mut Option<A>) -> Result<()>) -> Result<bool> {
        self.rows.modify(&Parts((to.key, Id::of(to.value))), to.headers, |row| {
            let is_new = row.value.is_none();
            row.timestamp = row.timestamp.max(to.timestamp);
            change(&mut row.value).map(|()| is_new)
        })?
    }

    /// Takes an open window away, as part of a larger one. Readers of the changes see it deleted.
    pub fn withdraw(&mut self, key: &K, window: Window, headers: Headers) -> Result<Option<A>> {
        self.open.remove(window.end, (key, window.start))?;
        Ok(self.take(key, window, window.end, headers)?.value)
    }

    /// A delete stamped with the window's end is a withdrawal, and a later one is not.
    fn take(&mut self, key: &K, window: Window, timestamp: Timestamp, headers: Headers) -> Result<Row<A>> {
        self.rows
            .modify(&Parts((key, Id::of(window))), headers, |row| mem::replace(row, Row { timestamp, ..Row::ABSENT }))
    }

    pub fn note_late(&mut self, timestamp: Timestamp) {
        self.meters.late.note(timestamp, self.watermark.get());
    }

    /// Sends on what a record makes alone, for a window that it missed.
    pub fn miss(
        &mut self,
        Record { key, value: window, timestamp, headers }: Record<&K, Window>,
        add: impl FnOnce(&mut Option<A>) -> Result<()>,
        out: &mut dyn Outbox,
    ) -> Result<()> {
        let (Some(late), mut alone) = (&mut self.edges.late, None) else { return Ok(()) };
        add(&mut alone)?;
        let key = windowed(key.clone(), window);
        alone.map_or(Ok(()), |value| late.push(Record { key, value, timestamp, headers }, out))
    }

    /// Sends on each open window that has changed.
    pub fn announce(&mut self, out: &mut dyn Outbox) -> Result<()> {
        let Some(changes) = &mut self.edges.changes else { return Ok(()) };
        let (has_withdrawals, mut count) = (matches!(self.plan.kind, Kind::Session { .. }), 0);
        while let Some(Record { key: (key, id), value, timestamp, headers }) = self.rows.next_change()? {
            if value.is_none() && !has_withdrawals {
                continue;
            }
            let window = id.window(&self.plan, timestamp).ok_or("a custom window is not given for its own record")?;
            let is_news = match value {
                Some(_) => window.end > self.closed_through || self.open.contains(window.end, (&key, window.start))?,
                None => timestamp == window.end,
            };
            if is_news {
                changes.push(Record { key: windowed(key, window), value, timestamp, headers }, out)?;
                count += 1;
            }
        }
        self.meters.updates.add(count);
        Ok(())
    }

    /// Closes and deletes what is due, as far as `budget` allows.
    #[inline]
    pub fn close_due(&mut self, budget: &mut usize, out: &mut dyn Outbox) -> Result<()> {
        let before = *budget;
        while *budget > 0
            && let Some(Record { key: (end, (key, start)), .. }) = self.open.pop(self.closed_through)?
        {
            self.close(key, Window { start, end }, out)?;
            *budget -= 1;
        }
        let closed = before - *budget;
        while *budget > 0
            && let Some(Record { key: (end, (key, start)), .. }) = self.kept.pop(self.closed_through - self.kept_for)?
        {
            self.take(&key, Window { start, end }, end + millis(1), Headers::default())?;
            *budget -= 1;
        }
        if *budget < before {
            self.meters.closed.add(closed as u64);
            self.meters.expired.add(if self.kept_for.is_zero() { closed } else { before - *budget - closed } as u64);
        }
        Ok(())
    }

    fn close(&mut self, key: K, window: Window, out: &mut dyn Outbox) -> Result<()> {
        let id = Parts((&key, Id::of(window)));
        let news = if self.edges.changes.is_some() { self.rows.unannounced(&id)? } else { None };
        let (value, timestamp) = if self.kept_for.is_zero() {
            let row = self.take(&key, window, window.end + millis(1), Headers::default())?;
            (row.value, row.timestamp)
        } else {
            self.kept.insert(window.end, (&key, window.start), ())?;
            self.rows.read_stamped(&id, |row| row.map_or((None, window.end), |(it, time)| (Some(it.clone()), time)))?
        };
        // A processor that shares the store may have deleted it.
        let Some(value) = value else { return Ok(()) };
        let (result, Edges { changes, closed, .. }) =
            (Record::new(windowed(key, window), value, timestamp), &mut self.edges);
        let last_update =
            |result: Record<_, _>, headers| Record { headers, ..result.map(|key, value| (key, Some(value))) };
        self.meters.updates.add(u64::from(news.is_some()));
        match (changes.as_mut().zip(news), closed) {
            (Some((changes, headers)), None) => changes.push(last_update(result, headers), out),
            (Some((changes, headers)), Some(closed)) => {
                changes.push(last_update(result.clone(), headers), out)?;
                closed.push(result, out)
            }
            (None, Some(closed)) => closed.push(result, out),
            (None, None) => Ok(()),
        }
    }
}

fn windowed<K>(key: K, Window { start, end }: Window) -> Windowed<K> {
    Windowed { key, start, end }
}

//! Tumbling, hopping and custom windows: those that a record's time alone decides.
//!
//! Where hopping windows overlap and results can be merged, a record goes only into its pane: the stretch of time that
//! has the same windows. The pane is merged into them once, when the first is about to close, or at each commit if
//! somebody reads the open windows.

use std::sync::Arc;

use super::book::Book;
use super::folds::Folds;
use super::plan::{Kind, Plan, Window, first_start};
use super::wire::Assigner;
use crate::codec::{Data, Key};
use crate::component::Outbox;
use crate::dsl::aggregate::Fold;
use crate::dsl::timed::Durability;
use crate::dsl::wiring::{Declare, Recipe};
use crate::error::Result;
use crate::record::Record;
use crate::store::{Agenda, Parts};
use crate::time::Timestamp;
use crate::topology::Coming;

/// Bounds the merges that a commit has to wait for.
const MOST_MERGES: usize = 1 << 18;

pub(super) struct Fixed<K, V, A, F> {
    folds: Arc<Folds<V, A, F>>,
    panes: Option<Panes<K, A>>,
    /// Whether panes are left over from a deployment that used them.
    bypass_panes: bool,
    windows: Vec<Window>,
}

struct Panes<K, A> {
    /// By the end of the first window to merge into. A key comes with its number of windows, unless that is `usual`.
    agenda: Agenda<(K, Option<i64>), A>,
    merge: Arc<dyn Fold<A, A>>,
    size: i64,
    advance: i64,
    usual: i64,
    /// Whether the windows must be up to date at each commit.
    eager: bool,
    /// How many merges that would take now. Once they are too many, they are all made between records.
    owed: usize,
    /// The times for which `target` holds. Neighbouring records mostly share it, which spares the divisions.
    recent: Window,
    target: (Timestamp, Option<i64>),
}

impl<K: Key, V: 'static, A: Data, F: Fold<V, A>> Fixed<K, V, A, F> {
    /// `shared` says whether others can read the windows' store.
    pub fn recipe(
        folds: Folds<V, A, F>,
        plan: &Plan,
        (every_update, shared): (bool, bool),
        declare: &mut Declare,
        durability: Durability,
    ) -> Recipe<Self> {
        let panes = match (&plan.kind, folds.merge()) {
            (&Kind::Hopping { size, advance }, Some(merge)) if (1..size).contains(&advance) => {
                Some((declare.helper_store("panes", durability), merge.clone(), size, advance))
            }
            _ => None,
        };
        let folds = Arc::new(folds);
        Recipe::new(move |task| {
            let panes = panes.clone().map(|(store, merge, size, advance)| Panes {
                agenda: Agenda::new(task.store(store), 0),
                merge,
                size,
                advance,
                usual: size / advance,
                eager: shared,
                owed: MOST_MERGES,
                recent: Window::of_size(0, 0),
                target: (Timestamp::MIN, None),
            });
            Ok(Self { folds: folds.clone(), panes, bypass_panes: every_update, windows: Vec::new() })
        })
    }
}

impl<K: Key, V: 'static, A: Data, F: Fold<V, A>> Assigner<K, V, A, Timestamp> for Fixed<K, V, A, F> {
    #[inline]
    fn assign(&mut self, record: Record<K, V>, book: &mut Book<K, A, Timestamp>, out: &mut dyn Outbox) -> Result<()> {
        let Record { key, value, timestamp, headers } = record;
        let to = |window| Record { key: &key, value: window, timestamp, headers: headers.clone() };
        if let Some(panes) = self.panes.as_mut().filter(|_| !self.bypass_panes) {
            let target = panes.target(timestamp);
            if target.0 > book.closed_through {
                return panes.add(target, to(panes.recent), |result| (self.folds.add)(result, value), book);
            }
            let (add, size, advance) = (self.folds.shared(value)?, panes.size, panes.advance);
            book.note_late(timestamp);
            let first_open = first_start(book.closed_through, size, advance);
            if book.edges.late.is_some() {
                let missed = (target.0.0 - size..first_open.min(timestamp.0 + 1)).step_by(advance as usize);
                missed.into_iter().try_for_each(|start| book.miss(to(Window::of_size(start, size)), &add, out))?;
            }
            if first_open > timestamp.0 {
                return Ok(());
            }
            return panes.add(panes.windows_from(first_open, timestamp), to(panes.recent), add, book);
        }

        book.plan.containing(timestamp, &mut self.windows)?;
        if self.windows.iter().any(|window| book.is_closed(*window)) {
            book.note_late(timestamp);
        }
        if let [window] = self.windows[..] {
            return enter(to(window), |result| (self.folds.add)(result, value), book, out);
        }
        let add = self.folds.shared(value)?;
        self.windows.iter().try_for_each(|&window| enter(to(window), &add, book, out))
    }

    fn expect(&mut self, coming: Coming<K>, book: &Book<K, A, Timestamp>) {
        // Neighbouring records mostly share their pane or their windows.
        match self.panes.as_ref().filter(|_| !self.bypass_panes) {
            Some(Panes { agenda, target: (end, count), .. }) => {
                agenda.expect(coming.map(|(key, _)| (*end, (key, count))))
            }
            None => book.rows.expect(|keys| {
                coming
                    .for_each(|(key, _)| self.windows.iter().for_each(|window| keys.add(&Parts((&key, window.start)))));
            }),
        }
    }

    #[inline]
    fn catch_up(&mut self, book: &mut Book<K, A, Timestamp>, budget: &mut usize) -> Result<()> {
        let Some(panes) = &mut self.panes else { return Ok(()) };
        panes.eager |= book.edges.changes.is_some();
        let is_overdue = panes.eager && panes.owed >= MOST_MERGES;
        panes.merge_due(if is_overdue { Timestamp::MAX } else { book.closed_through }, book, budget)?;
        if is_overdue && *budget > 0 {
            panes.owed = 0;
        }
        Ok(())
    }

    fn flush(&mut self, book: &mut Book<K, A, Timestamp>) -> Result<bool> {
        let Some(panes) = &mut self.panes else { return Ok(false) };
        if panes.eager && panes.owed < MOST_MERGES {
            panes.merge_due(Timestamp::MAX, book, &mut { usize::MAX })?;
            panes.owed = 0;
        }
        Ok(panes.agenda.first()?.is_some())
    }
}

#[inline]
fn enter<K: Key, A: Data>(
    to: Record<&K, Window>,
    add: impl FnOnce(&mut Option<A>) -> Result<()>,
    book: &mut Book<K, A, Timestamp>,
    out: &mut dyn Outbox,
) -> Result<()> {
    if book.is_closed(to.value) { book.miss(to, add, out) } else { book.add(to, add) }
}

impl<K: Key, A: Data> Panes<K, A> {
    /// The end of the first window that contains `time`, and how many do.
    #[inline]
    fn target(&mut self, time: Timestamp) -> (Timestamp, Option<i64>) {
        if !(self.recent.start..self.recent.end).contains(&time) {
            let (first, last) = (first_start(time, self.size, self.advance), time.0 - time.0 % self.advance);
            let start = if first == 0 { last } else { last.max(first - self.advance + self.size) };
            let end = last.saturating_add(self.advance).min(first.saturating_add(self.size));
            self.recent = Window { start: Timestamp(start), end: Timestamp(end) };
            self.target = self.windows_from(first, time);
        }
        self.target
    }

    fn windows_from(&self, first: i64, time: Timestamp) -> (Timestamp, Option<i64>) {
        let count = (time.0 - first) / self.advance + 1;
        (Window::of_size(first, self.size).end, Some(count).filter(|count| *count != self.usual))
    }

    #[inline]
    fn add(
        &mut self,
        (first_end, count): (Timestamp, Option<i64>),
        Record { key, timestamp, headers, .. }: Record<&K, Window>,
        add: impl FnOnce(&mut Option<A>) -> Result<()>,
        book: &Book<K, A, Timestamp>,
    ) -> Result<()> {
        let is_new = self.agenda.modify(first_end, (key, count), headers, |row| {
            let is_new = row.value.is_none();
            row.timestamp = row.timestamp.max(timestamp);
            add(&mut row.value).map(|()| is_new)
        })??;
        if is_new && self.eager {
            self.owed += count.unwrap_or(self.usual) as usize;
            if self.owed >= MOST_MERGES {
                book.watermark.look_again();
            }
        }
        Ok(())
    }

    #[inline]
    fn merge_due(&mut self, through: Timestamp, book: &mut Book<K, A, Timestamp>, budget: &mut usize) -> Result<()> {
        while *budget > 0
            && let Some(Record { key: (first_end, (key, count)), value, timestamp, headers }) =
                self.agenda.pop(through)?
        {
            let count = count.unwrap_or(self.usual);
            for start in (0..count).map(|index| first_end.0 - self.size + index * self.advance) {
                let to =
                    Record { key: &key, value: Window::of_size(start, self.size), timestamp, headers: headers.clone() };
                book.add(to, |result| (self.merge)(result, value.clone()))?;
            }
            *budget = budget.saturating_sub(count as usize);
            if self.owed < MOST_MERGES {
                self.owed = self.owed.saturating_sub(count as usize);
            }
        }
        Ok(())
    }
}

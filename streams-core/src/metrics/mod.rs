//! What an instance measures about itself. [`catalog`] lists it all.
//!
//! | To | Use |
//! |---|---|
//! | count something for each record | a [`Tally`], from a task's `scope.tallies` |
//! | count or time something rarer | [`Metrics::series`] |
//! | show how things stand | a [`Sheet`], in a `report` method |
//! | list a failure on the live page | [`Metrics::note_error`] |

pub(crate) mod catalog;
mod counter;
mod gauge;
mod histogram;
mod snapshot;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

pub use self::counter::Counter;
pub(crate) use self::counter::{Stopwatch, Tallies, Tally};
pub(crate) use self::gauge::{Board, Gauge, Sheet};
pub(crate) use self::histogram::Histogram;
pub(crate) use self::snapshot::{Sample, Snapshot};
use crate::time::Timestamp;

/// False only in the build that `tools/metrics-cost` compares with.
pub(crate) const METERED: bool = option_env!("STREAMS_UNMETERED").is_none();
const KEPT_ERRORS: usize = 20;
const LONGEST_ERROR: usize = 2000;

/// A metric of kind `T` with `N` labels.
pub(crate) struct Family<T, const N: usize> {
    pub name: &'static str,
    labels: [&'static str; N],
    help: &'static str,
    kind: PhantomData<T>,
}

impl<T, const N: usize> Family<T, N> {
    const fn new(name: &'static str, labels: [&'static str; N], help: &'static str) -> Self {
        Self { name, labels, help, kind: PhantomData }
    }

    fn id(&self, values: [&dyn Display; N]) -> SeriesId {
        let labels = self.labels.into_iter().zip(values.map(ToString::to_string)).collect();
        SeriesId { name: self.name, labels, help: self.help }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct SeriesId {
    name: &'static str,
    labels: Vec<(&'static str, String)>,
    help: &'static str,
}

pub(crate) enum Series {
    Counter(Counter),
    Stopwatch(Stopwatch),
    Histogram(Histogram),
}

/// A kind of metric that accumulates for the life of the process.
pub(crate) trait Cumulative: Clone + Default {
    fn wrap(self) -> Series;
    fn within(series: &Series) -> Option<&Self>;
}

macro_rules! cumulative {
    ($($kind:ident),*) => {$(
        impl Cumulative for $kind {
            fn wrap(self) -> Series {
                Series::$kind(self)
            }

            fn within(series: &Series) -> Option<&Self> {
                if let Series::$kind(inner) = series { Some(inner) } else { None }
            }
        }
    )*};
}
cumulative!(Counter, Stopwatch, Histogram);

/// A recent failure.
#[derive(Clone, serde::Serialize)]
pub(crate) struct Incident {
    pub time: Timestamp,
    pub message: String,
}

/// Every metric of one application. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Metrics(Arc<Mutex<Registry>>);

#[derive(Default)]
struct Registry {
    series: BTreeMap<SeriesId, Series>,
    boards: Vec<Weak<Mutex<Sheet>>>,
    errors: VecDeque<Incident>,
}

impl Metrics {
    /// Finds or starts a series. That takes a lock, so keep the result.
    pub fn series<T: Cumulative, const N: usize>(&self, family: &Family<T, N>, labels: [&dyn Display; N]) -> T {
        let mut registry = lock(&self.0);
        let series = registry.series.entry(family.id(labels)).or_insert_with(|| T::default().wrap());
        T::within(series).expect("each name is in the catalog once").clone()
    }

    /// Shows a series under a second name.
    pub fn alias<T: Cumulative, const N: usize>(&self, family: &Family<T, N>, labels: [&dyn Display; N], series: T) {
        lock(&self.0).series.insert(family.id(labels), series.wrap());
    }

    pub fn board(&self) -> Board {
        let (board, mut registry) = (Board::default(), lock(&self.0));
        registry.boards.retain(|board| board.strong_count() > 0);
        registry.boards.push(Arc::downgrade(&board.0));
        board
    }

    /// A `#[metric]` field's counter.
    pub fn register(&self, name: &str) -> Counter {
        let (operator, event) = split(name);
        self.series(&catalog::OPERATOR_EVENTS, [&operator, &event])
    }

    /// A `#[metric]` field's total.
    pub fn counter(&self, name: &str) -> Option<u64> {
        let (operator, event) = split(name);
        let id = catalog::OPERATOR_EVENTS.id([&operator, &event]);
        lock(&self.0).series.get(&id).and_then(Counter::within).map(Counter::get)
    }

    /// Counts a failure, and keeps its text among the recent ones. The caller logs it.
    pub fn note_error(&self, time: Timestamp, message: impl Display) {
        self.series(&catalog::ERRORS, []).increment();
        let message = message.to_string().chars().take(LONGEST_ERROR).collect();
        let mut registry = lock(&self.0);
        registry.errors.push_front(Incident { time, message });
        registry.errors.truncate(KEPT_ERRORS);
    }

    /// The newest first.
    pub fn recent_errors(&self) -> Vec<Incident> {
        lock(&self.0).errors.iter().cloned().collect()
    }

    pub fn snapshot(&self) -> Snapshot {
        let (mut snapshot, mut gauges, registry) = (Snapshot::default(), BTreeMap::new(), lock(&self.0));
        registry.series.iter().for_each(|(id, series)| snapshot.add_series(id, series));
        for board in registry.boards.iter().filter_map(Weak::upgrade) {
            lock(&board).0.iter().for_each(|(id, value)| *gauges.entry(id.clone()).or_default() += value);
        }
        gauges.iter().for_each(|(id, &value)| snapshot.add_gauge(id, value));
        snapshot
    }
}

/// A counter of the topology's own has no operator.
fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}

/// No panic can leave what these locks guard half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

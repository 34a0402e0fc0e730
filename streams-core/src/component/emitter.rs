//! What an emitter implements, and what it is given.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::rc::Rc;

use super::{Described, Identity, Scope};
use crate::error::Result;
use crate::record::{Origin, Record};

/// The records that an emitter takes. `#[emitter]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not declared as an emitter",
    note = "add `#[emitter(input = (K, V))]` to the struct"
)]
pub trait EmitterTypes: Described + Sized + 'static {
    /// The key that it takes.
    type Key: 'static;
    /// The value that it takes.
    type Value: 'static;
}

/// Writes records to something outside Kafka, in order and at least once. Write its methods as `async fn`.
///
/// Each task has its own instance, on one thread, so it need not be `Send`, and must not block. After an error, a
/// panic or a timeout it is closed, initialised again after a growing pause, and given what it had not finished.
///
/// ```
/// use streams_core::prelude::*;
///
/// /// Prints each line.
/// #[emitter(input = (String, String))]
/// struct Print {
///     #[setting(default = "> ")]
///     prefix: String,
/// }
///
/// impl Emitter for Print {
///     async fn emit(&mut self, batch: &Batch<String, String>) -> Result<()> {
///         batch.iter().for_each(|record| println!("{}{}", self.prefix, record.value));
///         Ok(())
///     }
/// }
///
/// #[topology(application_id = "printer")]
/// struct App {
///     #[topic("lines")]
///     lines: Input<String, String>,
/// }
///
/// impl Topology for App {
///     fn build(self) -> Result<()> {
///         self.lines.stream().apply("print", Print::supplier());
///         Ok(())
///     }
/// }
///
/// let mut driver = TestDriver::<App>::new()?;
/// driver.send(App::LINES, "greeting", "hello")?;
/// assert_eq!(driver.counter("print.messages"), Some(1));
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `#[emitter]` but no behaviour",
    note = "write `impl Emitter for {Self}` with an `async fn emit`"
)]
pub trait Emitter: EmitterTypes {
    /// Writes a batch, which is never empty. `Ok` promises that all of it is durable: a commit may then pass it.
    fn emit(&mut self, batch: &Batch<Self::Key, Self::Value>) -> impl Future<Output = Result<()>>;

    /// Runs when the task starts, and at each restart. The place to connect.
    fn init(&mut self, _identity: &Identity) -> impl Future<Output = Result<()>> {
        async { Ok(()) }
    }

    /// Follows each `init`, even one that failed: before a restart, and when the task leaves this worker.
    /// It is given two seconds.
    fn close(&mut self) -> impl Future<Output = ()> {
        async {}
    }
}

/// Records for an [`Emitter`], in order. It dereferences to a slice of them.
pub struct Batch<K, V> {
    scope: Rc<Scope>,
    records: Vec<Record<K, V>>,
    /// The [`Scope::reading`] of each record.
    origins: Vec<Option<(usize, i64)>>,
    /// The records that the emitter sees. Those before are finished.
    shown: Range<usize>,
    confirmed: Cell<usize>,
}

impl<K, V> Batch<K, V> {
    /// Each record in turn, for an emitter that finishes one before it takes the next. After a failure it is given
    /// only the one that it had taken last, and the rest.
    pub fn one_by_one(&self) -> impl Iterator<Item = &Record<K, V>> {
        self.iter().enumerate().map(|(index, record)| {
            self.confirmed.set(index);
            record
        })
    }

    /// Where the input behind the record at `index` was read, which is the same each time that it is emitted.
    /// `None` for the results of a schedule, a timer or an aggregate.
    pub fn origin(&self, index: usize) -> Option<Origin<'_>> {
        self.origins[self.shown.clone()][index].map(|reading| self.scope.origin_of(reading))
    }

    pub(crate) fn new(scope: Rc<Scope>) -> Self {
        Self { scope, records: Vec::new(), origins: Vec::new(), shown: 0..0, confirmed: Cell::new(0) }
    }

    #[inline]
    pub(crate) fn push(&mut self, record: Record<K, V>) {
        self.records.push(record);
        self.origins.push(self.scope.reading.get());
    }

    #[inline]
    pub(crate) fn unfinished(&self) -> usize {
        self.records.len() - self.shown.start
    }

    /// Only while none are finished.
    pub(crate) fn truncate(&mut self, length: usize) {
        self.records.truncate(length);
        self.origins.truncate(length);
    }

    /// Shows the first `most` of the unfinished records.
    pub(crate) fn show(&mut self, most: usize) {
        self.shown.end = self.shown.start + self.unfinished().min(most);
    }

    /// Finishes all that were shown, or else those that were confirmed, and says how many that is.
    pub(crate) fn finish(&mut self, all: bool) -> usize {
        let confirmed = self.confirmed.take();
        let count = if all { self.shown.len() } else { confirmed };
        self.shown.start += count;
        if self.unfinished() == 0 {
            self.shown = 0..0;
            self.truncate(0);
        }
        count
    }
}

impl<K, V> Deref for Batch<K, V> {
    type Target = [Record<K, V>];

    fn deref(&self) -> &Self::Target {
        &self.records[self.shown.clone()]
    }
}

impl<'a, K, V> IntoIterator for &'a Batch<K, V> {
    type Item = &'a Record<K, V>;
    type IntoIter = std::slice::Iter<'a, Record<K, V>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

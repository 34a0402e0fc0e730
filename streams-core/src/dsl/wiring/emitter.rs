//! Runs an emitter: one batch is being written while the next one fills.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::future::{pending, poll_fn};
use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select;
use tokio::time::{Instant, sleep};
use tracing::{debug, warn};

use super::Declare;
use super::outside::{Troubles, UndoMark, in_time};
use crate::component::{Batch, Emitter, Identity, Outbox, Scope};
use crate::dsl::{Stream, Supplier};
use crate::error::{Error, Result};
use crate::executor::Executor;
use crate::metrics::catalog::{CALL_TIME, UNFINISHED_RECORDS};
use crate::metrics::{Counter, Histogram, Sheet};
use crate::record::Record;
use crate::time::{Backoff, secs};
use crate::topology::{Errand, Lifecycle, edge};

const BATCH_SIZE: u64 = 1000;
const TIMEOUT: Duration = secs(30);
/// The worker waits for it.
pub(crate) const CLOSING_TIME: Duration = secs(2);

pub fn emitter<E: Emitter>(input: Stream<E::Key, E::Value>, name: &str, supplier: Supplier<E>) {
    let end = input.child::<(), ()>("emitter");
    let (recipe, node, id) = (end.declare_component(name, supplier), end.node, name.to_owned());
    let terms = Terms::declare(&mut Declare { graph: &mut end.graph.edit(), node, name });
    input.outlet.attach(move |task| {
        let (executor, scope) = (task.executor.clone(), task.scope.clone());
        let emitter = executor.within(|| recipe.make(task))?;
        let line = Rc::new(Line {
            identity: Identity::of::<E>(&id, scope.partition),
            terms: terms.clone(),
            queue: RefCell::new(Batch::new(scope.clone())),
            scope,
            in_hand: Cell::new(0),
            troubles: Troubles::default(),
            is_abandoned: Cell::new(false),
            must_close: Cell::new(false),
        });
        let life = Box::pin(live(emitter, line.clone()));
        let running = task.drive_errand(node, Emitting { line, life, executor, mark: UndoMark::default() });
        Ok(edge(move |record, _| {
            running.borrow_mut().take(record);
            Ok(())
        }))
    });
}

/// What the instances of one emitter share.
#[derive(Clone)]
struct Terms {
    batch_size: usize,
    timeout: Duration,
    messages: Counter,
    restarts: Counter,
    call_time: Histogram,
}

impl Terms {
    fn declare(declare: &mut Declare) -> Self {
        let (metrics, name) = (declare.graph.metrics.clone(), declare.name);
        Self {
            batch_size: declare.limit("emit.batch.size", BATCH_SIZE, 1..=1_000_000) as usize,
            timeout: declare.time_limit("emit.timeout.ms", TIMEOUT),
            messages: metrics.register(&format!("{name}.messages")),
            restarts: metrics.register(&format!("{name}.restarts")),
            call_time: metrics.series(&CALL_TIME, [&name]),
        }
    }
}

/// Between a task and its emitter's future. That needs no waker for these, since it is polled after each slice.
struct Line<K, V> {
    identity: Identity,
    terms: Terms,
    scope: Rc<Scope>,
    queue: RefCell<Batch<K, V>>,
    /// Unfinished records that have left the queue.
    in_hand: Cell<usize>,
    troubles: Troubles,
    is_abandoned: Cell<bool>,
    must_close: Cell<bool>,
}

struct Emitting<K, V> {
    line: Rc<Line<K, V>>,
    life: Pin<Box<dyn Future<Output = ()>>>,
    executor: Executor,
    mark: UndoMark,
}

impl<K, V> Emitting<K, V> {
    #[inline]
    fn take(&mut self, record: Record<K, V>) {
        let Line { queue, scope, terms, .. } = &*self.line;
        let mut queue = queue.borrow_mut();
        self.mark.note(scope, queue.unfinished());
        queue.push(record);
        if queue.unfinished() >= terms.batch_size {
            scope.is_crowded.set(true);
        }
    }
}

impl<K, V> Lifecycle for Emitting<K, V> {
    fn undo(&mut self) {
        if let Some(length) = self.mark.undone(&self.line.scope) {
            self.line.queue.borrow_mut().truncate(length);
        }
    }

    fn unfinished(&self) -> usize {
        self.line.queue.borrow().unfinished() + self.line.in_hand.get()
    }

    fn flush(&mut self, _: &mut dyn Outbox) -> Result<()> {
        self.line.troubles.has_met_outage.set(false);
        Ok(())
    }

    fn report(&self, sheet: &mut Sheet) {
        sheet.put(&UNFINISHED_RECORDS, [&self.line.identity.id], self.unfinished() as f64);
    }
}

impl<K, V> Errand for Emitting<K, V> {
    fn poll(&mut self, cx: &mut Context<'_>) {
        // It ends only once it is told to close.
        let _ = self.life.as_mut().poll(cx);
    }

    fn is_full(&self) -> bool {
        self.line.queue.borrow().unfinished() >= self.line.terms.batch_size
    }

    fn abandon(&mut self) {
        self.line.is_abandoned.set(true);
    }

    fn has_met_outage(&self) -> bool {
        self.line.troubles.has_met_outage.get()
    }
}

impl<K, V> Drop for Emitting<K, V> {
    fn drop(&mut self) {
        self.line.must_close.set(true);
        self.executor.finish(self.life.as_mut());
    }
}

/// An emitter, and what it has yet to write.
struct Instance<E: Emitter> {
    emitter: E,
    line: Rc<Line<E::Key, E::Value>>,
    batch: Batch<E::Key, E::Value>,
    backoff: Backoff,
    is_open: bool,
    /// Whether the last `emit` used all its time and finished nothing.
    has_timed_out: bool,
}

async fn live<E: Emitter>(emitter: E, line: Rc<Line<E::Key, E::Value>>) {
    let batch = Batch::new(line.scope.clone());
    let mut instance = Instance {
        emitter,
        line: line.clone(),
        batch,
        backoff: Backoff::default(),
        is_open: false,
        has_timed_out: false,
    };
    select(pin!(until(|| line.must_close.get())), pin!(instance.keep_running())).await;
    instance.close().await;
}

impl<E: Emitter> Instance<E> {
    async fn keep_running(&mut self) {
        let line = self.line.clone();
        loop {
            let Err(error) = self.run().await;
            let (identity, delay) = (&line.identity, self.backoff.next_delay());
            line.troubles.has_met_outage.set(true);
            line.troubles.log(&line.scope, format_args!("restarting the emitter {identity} in {delay:?}: {error}"));
            self.close().await;
            sleep(delay).await;
            line.terms.restarts.increment();
        }
    }

    async fn run(&mut self) -> Result<Infallible> {
        let Self { emitter, line, batch, backoff, is_open, has_timed_out } = self;
        debug!("starting the emitter {}", line.identity);
        *is_open = true;
        guarded(line.terms.timeout, async { emitter.init(&line.identity).await }).await?;
        loop {
            if batch.unfinished() == 0 {
                until(|| line.queue.borrow().unfinished() > 0).await;
                std::mem::swap(batch, &mut line.queue.borrow_mut());
                line.in_hand.set(batch.unfinished());
            }
            // The batch may be too large ever to finish. Its task will repeat it in smaller ones, so one record is
            // enough to show that the destination works.
            batch.show(if *has_timed_out && line.is_abandoned.get() { 1 } else { line.terms.batch_size });
            let start = Instant::now();
            let outcome = guarded(line.terms.timeout, async { emitter.emit(batch).await }).await;
            let took = start.elapsed();
            line.terms.call_time.observe(took);
            let finished = batch.finish(outcome.is_ok());
            *has_timed_out = finished == 0 && took >= line.terms.timeout;
            line.terms.messages.add(finished as u64);
            line.in_hand.set(batch.unfinished());
            if finished > 0 {
                *backoff = Backoff::default();
            }
            outcome?;
            if line.is_abandoned.get() {
                line.queue.borrow_mut().truncate(0);
                line.in_hand.set(0);
                return pending().await;
            }
        }
    }

    async fn close(&mut self) {
        if std::mem::take(&mut self.is_open)
            && let Err(error) = guarded(CLOSING_TIME, async { self.emitter.close().map(Ok).await }).await
        {
            warn!("cannot close the emitter {}: {error}", self.line.identity);
        }
    }
}

async fn until(is_true: impl Fn() -> bool) {
    poll_fn(|_| if is_true() { Poll::Ready(()) } else { Poll::Pending }).await;
}

pub(crate) async fn guarded(limit: Duration, call: impl Future<Output = Result<()>>) -> Result<()> {
    AssertUnwindSafe(in_time(limit, call)).catch_unwind().await.map_err(Error::from_panic)?
}

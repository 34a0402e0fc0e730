//! Runs an async processor: one call at a time for each key, and a bounded number in all.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use tokio::time::{Instant, sleep};

use super::Declare;
use super::outside::{Troubles, UndoMark, in_time};
use crate::codec::Key;
use crate::component::{AsyncProcessor, Outbox, Receipt, Scope};
use crate::dsl::null_key::null_key;
use crate::dsl::{Stream, Supplier};
use crate::error::{Error, Result};
use crate::executor::Hosted;
use crate::metrics::catalog::{CALL_TIME, UNFINISHED_RECORDS};
use crate::metrics::{Counter, Histogram, Sheet};
use crate::record::Record;
use crate::time::{Backoff, secs};
use crate::topology::{Edge, Errand, Lifecycle, edge};

/// The attribute's options, which are the defaults of the operator's settings.
#[derive(Clone, Copy)]
pub struct CallLimits {
    pub concurrency: usize,
    pub timeout: Duration,
    pub retries: u32,
}

impl CallLimits {
    pub const TIMEOUT: Duration = secs(2);
    pub const RETRIES: u32 = 2;

    fn declare(self, declare: &mut Declare) -> Self {
        let limits = Self {
            concurrency: declare.limit("concurrency", self.concurrency as u64, 1..=1_000_000) as usize,
            timeout: declare.time_limit("call.timeout.ms", self.timeout),
            retries: declare.limit("call.retries", self.retries.into(), 0..=1000) as u32,
        };
        // Otherwise no record that always times out could ever be set aside.
        let mut backoff = Backoff::default();
        let longest = (0..limits.retries).fold(limits.timeout, |sum, _| sum + backoff.next_delay() + limits.timeout);
        let (name, patience) = (declare.name, declare.graph.settings.commit_patience());
        if longest > patience {
            declare.graph.refuse(format!(
                "a call of `{name}` may take {} ms with its retries, but a commit can wait only {} ms for it; raise \
                 `transaction.timeout.ms`, or lower `{name}.call.timeout.ms` or `{name}.call.retries`",
                longest.as_millis(),
                patience.as_millis()
            ));
        }
        limits
    }
}

/// The output key of an async processor, whose input key is `In`.
#[diagnostic::on_unimplemented(
    message = "an async processor keeps its key, so `{In}` cannot become `{Self}`",
    label = "write the key of `input` here",
    note = "to change the key, follow the processor with `select_key` or `map`"
)]
pub trait SameKey<In>: Sized {
    fn keep(key: In) -> Self;
}

#[diagnostic::do_not_recommend]
impl<K> SameKey<K> for K {
    fn keep(key: K) -> K {
        key
    }
}

pub fn async_processor<P, KeyIn, KeyOut>(
    input: Stream<KeyIn, P::ValueIn>,
    name: &str,
    supplier: Supplier<P>,
    limits: CallLimits,
) -> Stream<KeyOut, P::ValueOut>
where
    P: AsyncProcessor<KeyIn = KeyIn, KeyOut = KeyOut>,
    KeyIn: Key,
    KeyOut: SameKey<KeyIn> + 'static,
{
    let output = input.child("async_processor");
    let (recipe, node, outlet) = (output.declare_component(name, supplier), output.node, output.outlet.clone());
    let limits = limits.declare(&mut Declare { graph: &mut output.graph.edit(), node, name });
    let metrics = output.graph.edit().metrics.clone();
    let retries = metrics.register(&format!("{name}.retries"));
    let (call_time, name) = (metrics.series(&CALL_TIME, [&name]), name.to_owned());
    input.outlet.attach(move |task| {
        let executor = task.executor;
        let caller = Rc::new(Caller {
            processor: executor.host(executor.within(|| recipe.make(task))?),
            name: name.clone(),
            limits,
            scope: task.scope.clone(),
            troubles: Troubles::default(),
            retries: retries.clone(),
            call_time: call_time.clone(),
        });
        let calls = Calls {
            caller,
            next: Some(outlet.build(task)?),
            null_key: null_key(),
            arrived: Vec::new(),
            mark: UndoMark::default(),
            lanes: HashMap::new(),
            queued: 0,
            ready: VecDeque::new(),
            running: executor.host(FuturesUnordered::new()),
            answered: VecDeque::new(),
        };
        // The watermark passes it when it is flushed, and by then every call has ended.
        let calls = task.drive_errand(node, calls);
        Ok(edge(move |record, _| {
            calls.borrow_mut().take(record);
            Ok(())
        }))
    });
    output
}

/// What one task's calls share.
struct Caller<P> {
    processor: Hosted<P>,
    name: String,
    limits: CallLimits,
    scope: Rc<Scope>,
    troubles: Troubles,
    retries: Counter,
    call_time: Histogram,
}

struct Job<P: AsyncProcessor> {
    record: Record<P::KeyIn, P::ValueIn>,
    receipt: Option<Rc<Receipt>>,
    backoff: Backoff,
    /// Before its next try.
    pause: Option<Duration>,
}

struct Answer<P: AsyncProcessor> {
    job: Job<P>,
    /// `None` once it has been delivered.
    outcome: Option<thread::Result<Result<P::ValueOut>>>,
}

type Call<P> = Pin<Box<dyn Future<Output = Answer<P>>>>;

impl<P: AsyncProcessor> Caller<P> {
    async fn answer(self: Rc<Self>, mut job: Job<P>) -> Answer<P> {
        let outcome = Some(AssertUnwindSafe(self.call(&mut job)).catch_unwind().await);
        Answer { job, outcome }
    }

    async fn call(&self, job: &mut Job<P>) -> Result<P::ValueOut> {
        let mut retries_left = self.limits.retries;
        loop {
            if let Some(pause) = job.pause.take() {
                sleep(pause).await;
                self.retries.increment();
            }
            let start = Instant::now();
            let outcome = in_time(self.limits.timeout, self.processor.process(&job.record)).await;
            self.call_time.observe(start.elapsed());
            let error = match outcome {
                Ok(value) => return Ok(value),
                Err(error) => error.context(format_args!("in `{}`", self.name)),
            };
            match retries_left {
                _ if error.is_transient() => {}
                0 => return Err(error),
                _ => retries_left -= 1,
            }
            self.put_off(job, &error);
        }
    }

    fn put_off(&self, job: &mut Job<P>, error: &Error) {
        let pause = job.pause.insert(job.backoff.next_delay());
        self.troubles.has_met_outage.update(|has_met| has_met || error.is_transient());
        self.troubles.log(&self.scope, format_args!("calling again in {pause:?}: {error}"));
    }
}

/// A record moves down these fields, from `arrived` on.
struct Calls<P: AsyncProcessor> {
    caller: Rc<Caller<P>>,
    /// `None` once abandoned.
    next: Option<Edge<P::KeyOut, P::ValueOut>>,
    /// Producers spread it over partitions, so it has no order to keep.
    null_key: Option<P::KeyIn>,
    arrived: Vec<Job<P>>,
    mark: UndoMark,
    /// For each key with a record that is ready, running or answered, the records behind that one.
    lanes: HashMap<P::KeyIn, VecDeque<Job<P>>>,
    /// How many those are.
    queued: usize,
    /// One input may give more records than there may be calls.
    ready: VecDeque<Job<P>>,
    running: Hosted<FuturesUnordered<Call<P>>>,
    answered: VecDeque<Answer<P>>,
}

impl<P: AsyncProcessor<KeyIn: Key, KeyOut: SameKey<P::KeyIn>>> Calls<P> {
    fn take(&mut self, record: Record<P::KeyIn, P::ValueIn>) {
        let scope = &self.caller.scope;
        self.mark.note(scope, self.arrived.len());
        self.arrived.push(Job { record, receipt: scope.issue_receipt(), backoff: Backoff::default(), pause: None });
        if self.is_full() {
            scope.is_crowded.set(true);
        }
    }

    fn line_up(&mut self) {
        for job in self.arrived.drain(..) {
            if self.null_key.as_ref() == Some(&job.record.key) {
                self.ready.push_back(job);
                continue;
            }
            match self.lanes.entry(job.record.key.clone()) {
                Entry::Occupied(lane) => {
                    lane.into_mut().push_back(job);
                    self.queued += 1;
                }
                Entry::Vacant(lane) => {
                    lane.insert(VecDeque::new());
                    self.ready.push_back(job);
                }
            }
        }
    }

    fn free_lane(&mut self, key: &P::KeyIn) {
        match self.lanes.get_mut(key).and_then(VecDeque::pop_front) {
            Some(job) => {
                self.queued -= 1;
                self.ready.push_back(job);
            }
            None => drop(self.lanes.remove(key)),
        }
    }
}

impl<P: AsyncProcessor> Lifecycle for Calls<P> {
    fn undo(&mut self) {
        if let Some(length) = self.mark.undone(&self.caller.scope) {
            self.arrived.truncate(length);
        }
    }

    fn unfinished(&self) -> usize {
        self.arrived.len() + self.queued + self.ready.len() + self.running.len() + self.answered.len()
    }

    fn flush(&mut self, _: &mut dyn Outbox) -> Result<()> {
        self.caller.troubles.has_met_outage.set(false);
        Ok(())
    }

    fn report(&self, sheet: &mut Sheet) {
        sheet.put(&UNFINISHED_RECORDS, [&self.caller.name], self.unfinished() as f64);
    }
}

impl<P: AsyncProcessor<KeyIn: Key, KeyOut: SameKey<P::KeyIn>>> Errand for Calls<P> {
    fn poll(&mut self, cx: &mut Context<'_>) {
        self.line_up();
        loop {
            while self.running.len() < self.caller.limits.concurrency
                && let Some(job) = self.ready.pop_front()
            {
                self.running.push(Box::pin(self.caller.clone().answer(job)));
            }
            let Poll::Ready(Some(answer)) = self.running.poll_next_unpin(cx) else { return };
            if self.next.is_some() {
                self.answered.push_back(answer);
            }
        }
    }

    fn is_full(&self) -> bool {
        self.unfinished() >= self.caller.limits.concurrency
    }

    fn next_result(&self) -> Option<Option<Rc<Receipt>>> {
        self.answered.front().map(|answer| answer.job.receipt.clone())
    }

    fn deliver(&mut self, out: &mut dyn Outbox) -> Result<()> {
        let (Some(answer), Some(next)) = (self.answered.front_mut(), &mut self.next) else { return Ok(()) };
        let outcome = answer.outcome.take().expect("each delivery is settled");
        // Raised here, a panic is handled like one in any other operator.
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        let Record { key, timestamp, headers, .. } = &answer.job.record;
        self.caller.scope.time.record.set(*timestamp);
        next.push(
            Record { key: SameKey::keep(key.clone()), value, timestamp: *timestamp, headers: headers.clone() },
            out,
        )
    }

    fn settle(&mut self, outage: Option<&Error>) {
        let Some(Answer { mut job, .. }) = self.answered.pop_front() else { return };
        let Some(outage) = outage else { return self.free_lane(&job.record.key) };
        self.caller.put_off(&mut job, outage);
        self.ready.push_back(job);
    }

    fn abandon(&mut self) {
        (self.next, self.queued) = (None, 0);
        self.arrived.clear();
        self.lanes.clear();
        self.ready.clear();
        self.answered.clear();
    }

    fn has_met_outage(&self) -> bool {
        self.caller.troubles.has_met_outage.get()
    }
}

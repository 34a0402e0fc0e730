//! A processor's view of its task.

use std::rc::Rc;
use std::time::Duration;

use super::schedule::Schedule;
use super::sweep::Sweep;
use super::{Encoder, Outbox, Output, Scope, Target, TimerChange, Types, Watermark};
use crate::error::Result;
use crate::record::{ByteRecord, Headers, Origin, Record, TopicId};
use crate::time::{Clock, Timestamp};

type Callback<P> = fn(&mut P, Timestamp, &mut Context<P>) -> Result<()>;

/// What a processor can do besides use its own fields.
pub struct Context<P: Types> {
    pub(crate) scope: Rc<Scope>,
    name: Rc<str>,
    schedules: Vec<(Schedule, Callback<P>)>,
    pub(super) sweeps: Vec<Sweep<P>>,
    encoder: Encoder,
    sent: Vec<Result<(TopicId, ByteRecord)>>,
    /// True until `init` has returned.
    pub(crate) starting: bool,
    /// What a forwarded record inherits.
    timestamp: Timestamp,
    headers: Headers,
    pub(crate) timer_changes: Vec<TimerChange<P::Timer>>,
    pub(crate) watermark: Option<Watermark>,
    pub(crate) forwarded: Vec<Record<P::KeyOut, P::ValueOut>>,
}

impl<P: Types> Context<P> {
    /// Sends a record downstream once the callback returns. It has the timestamp and headers of the record in
    /// hand, or, in a schedule or a timer, that one's time.
    pub fn forward(&mut self, key: P::KeyOut, value: P::ValueOut) {
        self.forwarded.push(self.inheriting(key, value));
    }

    /// Like [`forward`](Self::forward), with the record's own timestamp and headers.
    pub fn forward_record(&mut self, record: Record<P::KeyOut, P::ValueOut>) {
        self.forwarded.push(record);
    }

    /// Writes to the topic of an `#[output]` field, in the same transaction as everything else.
    pub fn send<K, V>(&mut self, topic: Output<K, V>, key: K, value: V) {
        let record = self.inheriting(key, value);
        self.sent.push(self.encoder.encode(topic.key, topic.value, record).map(|raw| (topic.topic, raw.into_owned())));
    }

    /// The task's partition.
    pub fn partition(&self) -> i32 {
        self.scope.partition
    }

    /// Where the record in hand was read. `None` outside `process`, and for the results of a schedule or an aggregate.
    pub fn origin(&self) -> Option<Origin<'_>> {
        self.scope.origin()
    }

    /// The task's time. Stream time is [`Timestamp::MIN`] until the first record.
    pub fn now(&self, clock: Clock) -> Timestamp {
        self.scope.now(clock)
    }

    /// Calls `callback` at each interval, of at least 1 ms, with the clock's time. Missed intervals make one call.
    ///
    /// On [`Clock::Stream`], that is after the first record, and then after each record that takes stream time
    /// to or past a multiple of `every`. On [`Clock::Wall`], the first call comes after one interval.
    /// A schedule made in `init` keeps its deadline through restarts.
    pub fn schedule(&mut self, every: Duration, clock: Clock, callback: Callback<P>) {
        let identity = format!("{} {}", self.name, self.schedules.len());
        self.schedules.push((Schedule::start(every, clock, &identity, self.starting, &self.scope), callback));
    }

    /// Has [`on_timer`](super::Processor::on_timer) called once, when the watermark or, with [`Clock::Wall`], the
    /// machine's time reaches `at`. If it has already, that is right after this callback.
    ///
    /// The value is the timer's identity, so setting it again moves it. Timers are stored, and survive restarts.
    pub fn set_timer(&mut self, timer: P::Timer, clock: Clock, at: Timestamp) {
        self.timer_changes.push(TimerChange { timer, due: Some((clock, at)) });
    }

    /// Removes the timer, if it is set.
    pub fn cancel_timer(&mut self, timer: &P::Timer) {
        self.timer_changes.push(TimerChange { timer: timer.clone(), due: None });
    }

    /// No more records dated this or earlier are expected. It is [`Timestamp::MIN`] at first.
    pub fn watermark(&self) -> Timestamp
    where
        P: Types<Watermark = Timestamp>,
    {
        self.watermark.as_ref().map_or(Timestamp::MIN, Watermark::get)
    }

    fn inheriting<K, V>(&self, key: K, value: V) -> Record<K, V> {
        Record { key, value, timestamp: self.timestamp, headers: self.headers.clone() }
    }

    pub(crate) fn new(scope: Rc<Scope>, name: &str) -> Self {
        Self {
            timestamp: scope.now(Clock::Wall),
            scope,
            name: name.into(),
            schedules: Vec::new(),
            sweeps: Vec::new(),
            encoder: Encoder::default(),
            sent: Vec::new(),
            starting: true,
            headers: Headers::default(),
            timer_changes: Vec::new(),
            watermark: None,
            forwarded: Vec::new(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Sets what the next callback's records and store writes inherit.
    pub(crate) fn begin(&mut self, timestamp: Timestamp, headers: Headers) {
        (self.timestamp, self.headers) = (timestamp, headers);
        self.scope.time.record.set(timestamp);
    }

    /// Calls each due schedule of `clock`.
    pub(crate) fn run_schedules(&mut self, clock: Clock, processor: &mut P) -> Result<()> {
        for index in 0..self.schedules.len() {
            let (schedule, callback) = &mut self.schedules[index];
            if schedule.clock == clock && schedule.take_due(&self.scope) {
                let callback = *callback;
                self.begin(self.scope.now(clock), Headers::default());
                callback(processor, self.timestamp, self)?;
            }
        }
        self.run_sweeps(clock, processor)
    }

    /// Forgets what the record in hand has queued or started.
    pub(crate) fn undo(&mut self) {
        self.forwarded.clear();
        self.sent.clear();
        self.timer_changes.clear();
        let attempt = self.scope.time.attempt.get();
        self.schedules.retain(|(schedule, _)| schedule.attempt != attempt);
    }

    /// Writes what [`send`](Self::send) has queued.
    pub(crate) fn deliver(&mut self, out: &mut dyn Outbox) -> Result<()> {
        for sent in self.sent.drain(..) {
            let (topic, Record { key, value, timestamp, headers }) = sent?;
            out.send(
                Target::Topic(topic),
                &Record { key: key.as_deref(), value: value.as_deref(), timestamp, headers },
            )?;
        }
        Ok(())
    }
}

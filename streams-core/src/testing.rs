//! Testing a topology without a broker.

pub mod example;

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};
use std::time::Duration;

use crate::app::{self, Topology};
use crate::codec::{Data, Key};
use crate::component::{Encoder, Output};
use crate::config::Config;
use crate::dsl::Input;
use crate::dsl::wiring::{Port, StateStore, StoreKind, Topic};
use crate::error::{Result, StreamsError};
use crate::executor::Executor;
use crate::query::{GlobalQuery, KeyValueState, Query};
use crate::record::{ByteRecord, RawRecord, Record};
use crate::runtime::{Desk, Local, LocalSources, Written};
use crate::time::Timestamp;
use crate::topology::{Blueprint, TopicRole, TopicSpec};

type Entry<S> = (<S as StoreKind>::Key, <S as StoreKind>::Value);

const PARTITIONS: i32 = 3;
/// 2020-01-01, at midnight UTC.
const START: Timestamp = Timestamp(1_577_836_800_000);

/// Runs the production runtime on an embedded broker, with three partitions to a topic, virtual time and the real
/// codecs. Each input is processed and committed before `send` returns, and a bad record is that call's error.
///
/// It also checks what production cannot afford to: that each `keeps_key` is true, and that stored values survive
/// their codec.
pub struct TestDriver<A> {
    local: Local,
    /// Output that has not been taken, by topic.
    unread: BTreeMap<Arc<str>, Vec<ByteRecord>>,
    batching: bool,
    application: PhantomData<A>,
}

impl<A: Topology> TestDriver<A> {
    /// Starts the application with its default settings. The clock starts at 2020-01-01T00:00:00Z.
    pub fn new() -> Result<Self> {
        Self::with(Config::default(), |_| {})
    }

    /// Starts it with settings. `adjust` runs before `build`: the place to swap a client for a fake.
    pub fn with(config: Config, adjust: impl FnOnce(&mut A)) -> Result<Self> {
        Self::start(config, adjust, Executor::in_virtual_time())
    }

    /// Like [`with`](Self::with), for async processors and emitters that use real sockets. Tokio's timers then take
    /// real time, where they would otherwise move the driver's clock.
    pub fn with_network(config: Config, adjust: impl FnOnce(&mut A)) -> Result<Self> {
        Self::start(config, adjust, Executor::default())
    }

    fn start(config: Config, adjust: impl FnOnce(&mut A), executor: Executor) -> Result<Self> {
        Self::over(app::build(config.in_virtual_time(), adjust)?, PARTITIONS, executor)
    }

    fn over(blueprint: Arc<Blueprint>, partitions: i32, executor: Executor) -> Result<Self> {
        let local = Local::start(Desk::new(blueprint), partitions, START, executor, true)?;
        Ok(Self { local, unread: BTreeMap::new(), batching: false, application: PhantomData })
    }

    /// Sends a record, stamped with the clock's time. A plain value can stand for `Some(value)`.
    /// Records with a null key go to each partition in turn.
    pub fn send<K, V>(&mut self, topic: Topic<A, Input<K, V>>, key: impl Into<K>, value: impl Into<V>) -> Result<()> {
        self.send_at(topic, key, value, self.now())
    }

    /// Sends a record with a timestamp of its own. The clock does not move.
    pub fn send_at<K, V>(
        &mut self,
        topic: Topic<A, Input<K, V>>,
        key: impl Into<K>,
        value: impl Into<V>,
        timestamp: Timestamp,
    ) -> Result<()> {
        self.send_record(topic, Record::new(key.into(), value.into(), timestamp))
    }

    /// Sends a record with its timestamp and headers.
    pub fn send_record<K, V>(&mut self, topic: Topic<A, Input<K, V>>, record: Record<K, V>) -> Result<()> {
        self.send_record_to(topic, &self.name_of(topic), record)
    }

    /// Like [`send`](Self::send), to one of the topics of a list or a pattern. One that matches is created.
    pub fn send_to<K, V>(
        &mut self,
        input: Topic<A, Input<K, V>>,
        topic: &str,
        key: impl Into<K>,
        value: impl Into<V>,
    ) -> Result<()> {
        self.send_record_to(input, topic, Record::new(key.into(), value.into(), self.now()))
    }

    /// Like [`send_to`](Self::send_to), with the record's timestamp and headers.
    pub fn send_record_to<K, V>(
        &mut self,
        input: Topic<A, Input<K, V>>,
        topic: &str,
        record: Record<K, V>,
    ) -> Result<()> {
        self.append(input.field, topic, &Encoder::default().encode(input.key, input.value, record)?)
    }

    fn append(&mut self, field: &'static str, topic: &str, record: &RawRecord<'_>) -> Result<()> {
        let shape = &self.local.blueprint().shape;
        let is_its = |it: &TopicSpec| it.role == TopicRole::Input { field } && *it.name == *shape.source_name(topic);
        if topic.starts_with('/') {
            return Err(format!("the input `{field}` is a pattern; name a topic that matches with `send_to`").into());
        } else if !shape.topics.iter().any(is_its) {
            return Err(format!("`{topic}` is not a topic of the input `{field}`").into());
        }
        self.local.append(&topic.into(), record);
        self.settle()
    }

    /// Sends bytes as they are, for the topic's codecs to read. `None` is null.
    pub fn send_bytes<K, V>(
        &mut self,
        topic: Topic<A, Input<K, V>>,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
    ) -> Result<()> {
        self.append(topic.field, &self.name_of(topic), &Record::new(key, value, self.now()))
    }

    /// Runs each `#[source]` until it ends, and processes its batches as they come. Sources run at no other time.
    pub fn run_sources(&mut self) -> Result<()> {
        let mut sources = LocalSources::start(&self.local)?;
        while sources.step(&mut self.local, Local::settle)? {}
        self.settle()
    }

    /// Processes everything that `sends` sends as one backlog, with one commit at its end.
    pub fn batch(&mut self, sends: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = std::mem::replace(&mut self.batching, true);
        let sent = sends(self);
        self.batching = outer;
        sent.and_then(|()| self.settle())
    }

    /// The keys and values written to a topic since the last take, in the order written.
    pub fn take<K, V>(&mut self, topic: Topic<A, Output<K, V>>) -> Result<Vec<(K, V)>> {
        Ok(self.take_records(topic)?.into_iter().map(|record| (record.key, record.value)).collect())
    }

    /// Like [`take`](Self::take), with timestamps and headers.
    pub fn take_records<K, V>(&mut self, topic: Topic<A, Output<K, V>>) -> Result<Vec<Record<K, V>>> {
        self.take_chosen(topic, &self.name_of(topic))
    }

    /// Like [`take_records`](Self::take_records), for a topic that `to_chosen(fallback, ..)` named.
    pub fn take_chosen<K, V>(&mut self, fallback: Topic<A, Output<K, V>>, name: &str) -> Result<Vec<Record<K, V>>> {
        let decode = |Record { key, value, timestamp, headers }: ByteRecord| {
            let (key, value) = (fallback.key.decode(key.as_deref())?, fallback.value.decode(value.as_deref())?);
            Ok(Record { key, value, timestamp, headers })
        };
        self.take_bytes(name).into_iter().map(decode).collect()
    }

    /// The records sent to `errors.dead.letter.queue.topic.name` since the last take.
    pub fn take_dead_letters(&mut self) -> Vec<ByteRecord> {
        let shape = &self.local.blueprint().shape;
        let name = shape.dead_letters.map(|topic| shape.topic(topic).name.clone());
        name.map_or_else(Vec::new, |name| self.take_bytes(&name))
    }

    fn take_bytes(&mut self, topic: &str) -> Vec<ByteRecord> {
        for Written { partition, record } in self.local.written() {
            self.unread.entry(partition.topic).or_default().push(record);
        }
        self.unread.remove(topic).unwrap_or_default()
    }

    /// The virtual clock's time.
    pub fn now(&self) -> Timestamp {
        self.local.wall()
    }

    /// Moves the clock on in one jump, and runs the wall-clock schedules that are due.
    pub fn advance(&mut self, by: Duration) -> Result<()> {
        let end = self.now() + by;
        self.local.retry_until(end)?;
        self.local.advance_to(end);
        self.settle()
    }

    /// Ends the input for good, as the end of `local`'s does: every window closes, and every timer on
    /// [`Clock::Stream`](crate::Clock::Stream) fires.
    pub fn end_input(&mut self) -> Result<()> {
        self.local.end_input().map(|()| self.local.observe())
    }

    /// Like [`Streams::pause`](crate::Streams::pause): what is sent from now on waits.
    pub fn pause(&mut self) -> Result<()> {
        self.local.desk.set_paused(true);
        self.settle()
    }

    /// Ends a [`pause`](Self::pause), and processes what has waited.
    pub fn resume(&mut self) -> Result<()> {
        self.local.desk.set_paused(false);
        self.settle()
    }

    /// Stops the application, and starts it again on an empty disk: only what is in Kafka survives.
    pub fn restart(&mut self) -> Result<()> {
        self.local.restart()
    }

    /// A key's value in a `#[state_store]`. It is an error if several partitions hold the key.
    pub fn get<S>(&self, key: impl Into<S::Key>) -> Result<Option<S::Value>>
    where
        S: KeyValueState,
    {
        let store = self.local.blueprint().shape.store_named(S::NAME)?;
        let (key, mut values) = (key.into(), Vec::new());
        for store in self.local.tasks().filter_map(|(_, task)| task.parts.store::<S::Key, S::Value>(store)) {
            values.extend(store.get(&key)?);
        }
        if values.len() > 1 {
            return Err(
                format!("{} partitions of `{}` hold that key, each with its own value", values.len(), S::NAME).into()
            );
        }
        Ok(values.pop())
    }

    /// The handle that [`Streams::query`](crate::Streams::query) gives. Pass its futures to [`wait`](Self::wait).
    pub fn query<S: StateStore>(&self) -> Result<Query<S>> {
        Ok(Query::new(self.local.desk.clone())?)
    }

    /// The handle that [`Streams::query_global`](crate::Streams::query_global) gives.
    pub fn query_global<K: Key + Sync, V: Data + Sync>(
        &self,
        topic: Topic<A, Input<K, Option<V>>>,
    ) -> Result<GlobalQuery<K, V>> {
        Ok(GlobalQuery::new(self.local.desk.clone(), topic)?)
    }

    /// Runs the application until a query is answered: `driver.wait(counts.get("hello"))`.
    pub fn wait<T>(&mut self, query: impl Future<Output = Result<T, StreamsError>>) -> Result<T> {
        if self.batching {
            return Err("a query reads committed state, so it cannot be answered inside `batch`".into());
        }
        let mut query = pin!(query);
        loop {
            if let Poll::Ready(answer) = query.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
                return Ok(answer?);
            }
            self.local.settle()?;
        }
    }

    /// Like [`Streams::metric`](crate::Streams::metric), and always up to date.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        self.local.measure();
        self.local.blueprint().metrics.snapshot().sum(name, labels)
    }

    /// Everything in a `#[state_store]`, from all partitions, by key. In a [`WindowStore`](crate::WindowStore) or a
    /// [`SessionStore`](crate::SessionStore), each key comes with its start or its session.
    pub fn entries<S: StateStore>(&self) -> Result<Vec<Entry<S::Inner>>> {
        let store = self.local.blueprint().shape.store_named(S::NAME)?;
        let parts = self.local.tasks().filter_map(|(_, task)| task.parts.store(store));
        let mut entries: Vec<Entry<S::Inner>> = parts.flat_map(|part| part.iter()).collect::<Result<_>>()?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// A `#[metric]` counter's total, by `<apply name>.<field>`, or by `<field>` for the topology's own.
    pub fn counter(&self, name: &str) -> Option<u64> {
        self.local.measure();
        self.local.blueprint().metrics.counter(name)
    }

    fn settle(&mut self) -> Result<()> {
        if self.batching {
            return Ok(());
        }
        let settled = self.local.settle();
        self.local.observe();
        settled
    }

    fn name_of<P: Port>(&self, topic: Topic<A, P>) -> Arc<str> {
        let field = topic.field;
        let is_field = |role| role == TopicRole::Input { field } || role == TopicRole::Output { field };
        let declared = self.local.blueprint().shape.topics.iter().find(|declared| is_field(declared.role));
        declared.expect("each topic constant names a field of its topology").name.clone()
    }
}

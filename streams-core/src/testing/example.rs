//! The scaffolding of the operators' examples: inputs made of literals, and results to compare with literals.
//!
//! The inputs add to one topology for the thread, and whatever asks for results runs it under a [`TestDriver`].
//! A mistake is a panic.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use super::ByteRecord;
use crate::codec::Message;
use crate::component::Encoder;
use crate::config::SettingsReader;
use crate::dsl::GraphRef;
use crate::executor::Executor;
pub use crate::prelude::*;
use crate::topology::{Graph, TopicRole};

/// The application of every example.
#[topology(application_id = "example")]
pub struct Example;

impl Topology for Example {
    fn build(self) -> Result<()> {
        Ok(())
    }
}

struct Sketch {
    graph: GraphRef,
    records: Vec<(Arc<str>, ByteRecord)>,
}

thread_local! {
    static SKETCH: RefCell<Sketch> = RefCell::new(Sketch::new());
}

impl Sketch {
    fn new() -> Self {
        let config = SettingsReader::new(Config::default().in_virtual_time());
        Self { graph: GraphRef::new(Graph::new(config, "example")), records: Vec::new() }
    }

    /// Each record comes with its time in milliseconds.
    fn input<V: Message>(&mut self, records: impl Iterator<Item = (i64, &'static str, V)>) -> Input<String, V> {
        let (key, value, mut graph) = (String::FORMAT, V::FORMAT, self.graph.edit());
        let name: Arc<str> = format!("input-{}", graph.shape.topics.len()).into();
        for (time, its_key, its_value) in records {
            let (mut encoder, record) = (Encoder::default(), Record::new(its_key.into(), its_value, Timestamp(time)));
            let bytes = encoder.encode(key, value, record).unwrap();
            self.records.push((name.clone(), bytes.into_owned()));
        }
        let topic = graph.add_input(&name, "input", key.encoding, value.encoding);
        Input { graph: self.graph.clone(), topic, key, value, time: Default::default() }
    }

    fn run(partitions: i32) -> TestDriver<Example> {
        let Self { graph, mut records } = SKETCH.replace(Self::new());
        let blueprint = Arc::new(graph.take().finish().unwrap());
        let mut driver = TestDriver::over(blueprint, partitions, Executor::in_virtual_time()).unwrap();
        records.sort_by_key(|(_, record)| record.timestamp);
        for (topic, Record { key, value, timestamp, .. }) in records {
            driver.append("input", &topic, &Record::new(key.as_deref(), value.as_deref(), timestamp)).unwrap();
        }
        driver.end_input().unwrap();
        driver
    }
}

/// What can be written as an input's value.
pub trait Literal {
    /// What the stream has for it.
    type Value: Message + 'static;

    /// Makes it that.
    fn value(self) -> Self::Value;
}

impl Literal for i64 {
    type Value = i64;

    fn value(self) -> i64 {
        self
    }
}

impl Literal for &str {
    type Value = String;

    fn value(self) -> String {
        self.into()
    }
}

impl<L: Literal> Literal for Option<L>
where
    Option<L::Value>: Message,
{
    type Value = Option<L::Value>;

    fn value(self) -> Self::Value {
        self.map(L::value)
    }
}

/// A key and a value, which equal a pair of literals.
#[derive(Debug)]
pub struct Pair<K, V>(K, V);

impl<K: PartialEq<A>, V: PartialEq<B>, A, B> PartialEq<(A, B)> for Pair<K, V> {
    fn eq(&self, (key, value): &(A, B)) -> bool {
        self.0 == *key && self.1 == *value
    }
}

/// A topic of keys and values, which arrive after those of the inputs made before it.
pub fn input<L: Literal, const N: usize>(records: [(&'static str, L); N]) -> Input<String, L::Value> {
    SKETCH.with_borrow_mut(|sketch| {
        let times = sketch.records.len() as i64..;
        sketch.input(times.zip(records).map(|(time, (key, value))| (time, key, value.value())))
    })
}

/// The stream of an [`input`].
pub fn stream<L: Literal, const N: usize>(records: [(&'static str, L); N]) -> Stream<String, L::Value> {
    input(records).stream()
}

/// The table of an [`input`] without deletes.
pub fn table<L: Literal<Value: Data>, const N: usize>(rows: [(&'static str, L); N]) -> Table<String, L::Value>
where
    Option<L::Value>: Message,
{
    input(rows.map(|(key, value)| (key, Some(value)))).table()
}

/// A stream of times in seconds, keys and values. The records of all inputs arrive in order of time.
pub fn timed<L: Literal, const N: usize>(records: [(i64, &'static str, L); N]) -> Stream<String, L::Value> {
    let records = records.into_iter().map(|(seconds, key, value)| (seconds * 1000, key, value.value()));
    SKETCH.with_borrow_mut(|sketch| sketch.input(records)).stream()
}

/// A topic to write to.
pub fn output<V: Message>(name: &'static str) -> Output<String, V> {
    let (key, value, role) = (String::FORMAT, V::FORMAT, TopicRole::Output { field: name });
    let topic = SKETCH.with_borrow(|sketch| sketch.graph.edit().add_topic(name, role, key.encoding, value.encoding));
    Output { topic, key, value }
}

/// Sends every input's records, each with a commit of its own, and then ends the input. There is one partition.
pub fn run() -> TestDriver<Example> {
    Sketch::run(1)
}

/// [`run`]s with three partitions, and returns the topic and the partition of each record written.
pub fn destinations() -> Vec<Pair<String, i32>> {
    Sketch::run(3).local.written().map(|it| Pair(it.partition.topic.to_string(), it.partition.number)).collect()
}

/// [`run`]s, and returns what a topic got.
pub fn written<V>(topic: Output<String, V>) -> Vec<Pair<String, V>> {
    let mut driver = run();
    let name = driver.local.blueprint().shape.topic(topic.topic).name.clone();
    let decode = |Record { key, value, .. }: ByteRecord| {
        Pair(topic.key.decode(key.as_deref()).unwrap(), topic.value.decode(value.as_deref()).unwrap())
    };
    driver.take_bytes(&name).into_iter().map(decode).collect()
}

fn watch<K: Send + 'static, V: Send + 'static>(stream: Stream<K, V>) -> Receiver<Pair<K, V>> {
    let (sender, seen) = channel();
    stream.for_each(move |key, value| sender.send(Pair(key, value)).unwrap());
    seen
}

/// [`run`]s, and returns a stream's records.
pub fn results<K: Send + 'static, V: Send + 'static>(stream: Stream<K, V>) -> Vec<Pair<K, V>> {
    let seen = watch(stream);
    run();
    seen.try_iter().collect()
}

/// The [`results`] of two streams.
pub fn results_of<K: Send + 'static, V: Send + 'static>(streams: [Stream<K, V>; 2]) -> [Vec<Pair<K, V>>; 2] {
    let seen = streams.map(watch);
    run();
    seen.map(|seen| seen.try_iter().collect())
}

/// [`run`]s, and returns the rows that a table ends with, by key.
pub fn rows<K: Key, V: Data>(table: Table<K, V>) -> Vec<Pair<K, V>> {
    let latest: BTreeMap<_, _> = results(table.to_stream()).into_iter().map(|Pair(key, value)| (key, value)).collect();
    latest.into_iter().filter_map(|(key, value)| Some(Pair(key, value?))).collect()
}

/// Like [`results`], with each window's bounds in seconds.
pub fn windows<V: Send + 'static>(stream: Stream<Windowed<String>, V>) -> Vec<(&'static str, Range<i64>, V)> {
    let flatten = |Pair(Windowed { key, start, end }, value): Pair<Windowed<String>, V>| {
        (&*key.leak(), start.0 / 1000..end.0 / 1000, value)
    };
    results(stream).into_iter().map(flatten).collect()
}

//! What a scenario supplies, and its typed ways to write input and to read committed output.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use fastrand::Rng;

use super::world::EPOCH;
use crate::app::{self, Topology};
use crate::broker::{Admin, Broker, BrokerResult, Committed, Connection, Edge, Embedded};
use crate::cluster::fit;
use crate::component::{Encoder, Output};
use crate::config::Config;
use crate::dsl::Input;
use crate::dsl::wiring::{Port, Topic};
use crate::record::{Partition, RawRecord, Record, partition_for};
use crate::time::{Timestamp, millis};
use crate::topology::{Blueprint, TopicRole};

/// A topology to simulate.
pub(super) trait Scenario: Topology {
    /// The output, without whatever may rightly differ between two runs.
    type Outcome: PartialEq + Debug;

    /// How long to keep running once the input is consumed, for output that waits for idle partitions.
    const LINGER: Duration = Duration::ZERO;

    /// The fields whose topics get one partition more than the rest.
    const WIDER: &[&str] = &[];

    /// Writes about a hundred input records, chosen with `rng`.
    fn script(input: &mut Script<Self>, rng: &mut Rng);

    /// It may also assert what must hold in any run.
    fn outcome(topics: &Topics<Self>) -> Self::Outcome;

    /// The settings of every process, in the run without faults too.
    fn settings() -> Config {
        Config::default()
    }

    /// Adds settings for one process. In a faulty run, each draws its own.
    fn configure(config: Config, _rng: &mut Rng) -> Config {
        config
    }
}

pub(super) fn build<A: Topology>(config: Config) -> Arc<Blueprint> {
    app::build::<A>(config, |_| {}).expect("the topology and its settings are valid")
}

/// An encoded input record.
pub(super) struct Line {
    field: &'static str,
    record: Record<Option<Vec<u8>>, Option<Vec<u8>>>,
}

/// Input records, in the order in which they will be written.
pub(super) struct Script<A> {
    pub lines: Vec<Line>,
    application: PhantomData<A>,
}

impl<A> Script<A> {
    pub fn new() -> Self {
        Self { lines: Vec::new(), application: PhantomData }
    }

    /// Dated 100 ms after the one before.
    pub fn send<K, V>(&mut self, topic: Topic<A, Input<K, V>>, key: impl Into<K>, value: impl Into<V>) {
        self.send_at(topic, key, value, EPOCH + millis(100 * self.lines.len() as u64));
    }

    pub fn send_at<K, V>(
        &mut self,
        topic: Topic<A, Input<K, V>>,
        key: impl Into<K>,
        value: impl Into<V>,
        time: Timestamp,
    ) {
        let mut encoder = Encoder::default();
        let record = encoder.encode(topic.key, topic.value, Record::new(key.into(), value.into(), time)).unwrap();
        let record = record.into_owned();
        self.lines.push(Line { field: topic.field, record });
    }
}

/// The application's topics, as a client that meets no faults sees them.
pub(super) struct Topics<A> {
    broker: Embedded,
    client: Arc<Connection>,
    blueprint: Arc<Blueprint>,
    application: PhantomData<A>,
}

impl<A: Scenario> Topics<A> {
    /// Creates each declared topic.
    pub fn create(broker: &Embedded, partitions: i32) -> Self {
        let blueprint = build::<A>(A::settings());
        let declared = blueprint.shape.topics.iter().filter(|topic| topic.role != TopicRole::Repartition);
        for topic in declared {
            let is_wider = A::WIDER.iter().any(|&field| topic.role == TopicRole::Input { field });
            broker.create_topic(&topic.name, partitions + i32::from(is_wider));
        }
        let client = broker.connect(&blueprint.settings);
        let blueprint = Arc::new(blueprint.for_process(fit(&*client, &blueprint.shape, &blueprint.settings).unwrap()));
        Self { broker: broker.clone(), client, blueprint, application: PhantomData }
    }

    pub fn grow(&self, topic: &str, partitions: i32) -> BrokerResult<()> {
        self.broker.grow(topic, partitions)
    }

    pub fn admin(&self) -> &dyn Admin {
        self.client.admin()
    }

    pub fn write(&self, line: &Line) {
        let Record { key, value, timestamp, .. } = &line.record;
        let partitions = self.partitions(self.name(line.field));
        let number = partition_for(key.as_deref().unwrap_or_default(), partitions.len() as i32);
        self.broker.append(&partitions[number as usize], &Record::new(key.as_deref(), value.as_deref(), *timestamp));
    }

    pub fn write_all(&self, write: impl FnOnce(&mut Script<A>)) {
        let mut script = Script::new();
        write(&mut script);
        script.lines.iter().for_each(|line| self.write(line));
    }

    /// Whether every record of every source, repartition topics included, has been processed and committed.
    pub fn are_consumed(&self) -> bool {
        let shape = &self.blueprint.shape;
        let sources = shape.subtopologies.iter().flat_map(|part| &part.sources);
        sources.map(|&id| self.partitions(&shape.topic(id).name)).all(|partitions| {
            let Ok(committed) = self.admin().committed(&partitions) else { return false };
            let edge = |edge| self.admin().offsets(&partitions, edge);
            let is_read = |(partition, committed): (_, Option<Committed>)| {
                let mut is_read = true;
                let first = self.admin().offsets(std::slice::from_ref(partition), Edge::Start).unwrap()[0];
                self.read(partition, committed.map_or(0, |it| it.offset).max(first), |_| is_read = false);
                is_read
            };
            !partitions.is_empty()
                && edge(Edge::Stable) == edge(Edge::End)
                && partitions.iter().zip(committed).all(is_read)
        })
    }

    /// Every key's values, in order.
    pub fn by_key<K: Ord, V>(&self, topic: Topic<A, Output<K, V>>) -> BTreeMap<K, Vec<V>> {
        self.read_by_key(self.name(topic.field), topic)
    }

    /// The records of `input` that were set aside.
    pub fn dead_letters<K: Ord, V>(&self, input: Topic<A, Input<K, V>>) -> BTreeMap<K, Vec<V>> {
        let shape = &self.blueprint.shape;
        self.read_by_key(&shape.topic(shape.dead_letters.expect("a dead-letter topic")).name, input)
    }

    fn read_by_key<P: Port<Key: Ord>>(&self, name: &Arc<str>, topic: Topic<A, P>) -> BTreeMap<P::Key, Vec<P::Value>> {
        let mut values = BTreeMap::<_, Vec<_>>::new();
        for partition in self.partitions(name) {
            self.read(&partition, 0, |record| {
                let (key, value) = (topic.key.decode(record.key), topic.value.decode(record.value));
                values.entry(key.unwrap()).or_default().push(value.unwrap());
            });
        }
        assert!(!values.is_empty(), "nothing was written to `{name}`");
        values
    }

    /// For output whose order depends on how tasks interleave.
    pub fn sorted_by_key<K: Ord, V: Ord>(&self, topic: Topic<A, Output<K, V>>) -> BTreeMap<K, Vec<V>> {
        let mut values = self.by_key(topic);
        values.values_mut().for_each(|values| values.sort_unstable());
        values
    }

    /// For output whose earlier values depend on when commits fall.
    pub fn last_by_key<K: Ord, V>(&self, topic: Topic<A, Output<K, V>>) -> BTreeMap<K, V> {
        self.by_key(topic).into_iter().filter_map(|(key, mut values)| Some((key, values.pop()?))).collect()
    }

    fn name(&self, wanted: &'static str) -> &Arc<str> {
        let roles = [TopicRole::Input { field: wanted }, TopicRole::Output { field: wanted }];
        &self.blueprint.shape.topics.iter().find(|topic| roles.contains(&topic.role)).expect("a declared topic").name
    }

    fn partitions(&self, topic: &Arc<str>) -> Vec<Partition> {
        let count = self.admin().describe(&[topic]).unwrap().remove(0).map_or(0, |info| info.partitions);
        (0..count).map(|number| Partition::new(topic.clone(), number)).collect()
    }

    fn read(&self, partition: &Partition, from: i64, mut each: impl FnMut(RawRecord)) {
        let mut feed = self.client.fetcher(1, Waker::noop().clone()).unwrap().open(partition, from).unwrap();
        while let Some((_, record)) = feed.next().expect("nothing unread is purged") {
            each(record);
        }
    }
}

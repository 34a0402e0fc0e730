//! One suite for both brokers, so that the embedded one cannot drift from Kafka.

mod groups;
mod kafka_only;
mod reading;
mod transactions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::*;
use crate::config::Settings;
use crate::record::Record;
use crate::time::{Timestamp, millis, secs};

/// Makes each function two tests, one on each broker.
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {
        mod embedded {
            $(#[test] fn $name() { super::$name(super::Rig::embedded()) })*
        }
        mod kafka {
            $(#[test] fn $name() { super::$name(super::Rig::kafka()) })*
        }
    };
}
use on_both;

const PATIENCE: Duration = secs(60);

/// A cluster, and an application id that no other test has.
struct Rig {
    settings: Settings,
    embedded: Option<Embedded>,
    broker: Arc<dyn Broker>,
    started: Instant,
}

impl Rig {
    fn embedded() -> Self {
        Self::new(Settings::new("conformance"), Some(Embedded::new()))
    }

    fn kafka() -> Self {
        let mut settings = Settings::new(&format!("conformance-{}", uuid::Uuid::new_v4().simple()));
        settings.bootstrap_servers =
            std::env::var("KAFKA_BOOTSTRAP").expect("set KAFKA_BOOTSTRAP to a broker's address, or run tools/test");
        Self::new(settings, None)
    }

    fn new(mut settings: Settings, embedded: Option<Embedded>) -> Self {
        settings.transaction_timeout = PATIENCE;
        Self { broker: connect(&settings, embedded.as_ref()), settings, embedded, started: Instant::now() }
    }

    /// Another process of the same application.
    fn process(&self, change: impl FnOnce(&mut Settings)) -> Arc<dyn Broker> {
        let mut settings = self.settings.clone();
        change(&mut settings);
        connect(&settings, self.embedded.as_ref())
    }

    fn admin(&self) -> &dyn Admin {
        self.broker.admin()
    }

    fn name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.settings.application_id)
    }

    /// Creates a topic, and returns its first partition.
    fn topic(&self, suffix: &str, partitions: i32, settings: &[(&'static str, &str)]) -> Partition {
        let settings: BTreeMap<_, _> = settings.iter().map(|&(name, value)| (name, value.to_owned())).collect();
        let topic = NewTopic { name: self.name(suffix).into(), partitions, replication: None, settings };
        self.eventually(|| self.admin().create(std::slice::from_ref(&topic)));
        Partition::new(topic.name, 0)
    }

    fn transactional(&self, id: &str) -> Box<dyn Write> {
        self.eventually(|| self.broker.writer(Some(&self.name(id))))
    }

    /// Writes outside any transaction.
    fn produce(&self, partition: &Partition, values: &[&str]) {
        write(&mut *self.eventually(|| self.broker.writer(None)), partition, values);
    }

    fn feed(&self, partition: &Partition, offset: i64) -> Box<dyn Feed> {
        self.broker.fetcher(1, Waker::noop().clone()).unwrap().open(partition, offset).unwrap()
    }

    fn edge(&self, partition: &Partition, edge: Edge) -> i64 {
        self.eventually(|| self.admin().offsets(std::slice::from_ref(partition), edge))[0]
    }

    fn committed(&self, partition: &Partition) -> Option<Committed> {
        self.eventually(|| self.admin().committed(std::slice::from_ref(partition))).remove(0)
    }

    /// The values that come before the feed's position reaches `end`.
    fn read_to(&self, feed: &mut dyn Feed, end: i64) -> Vec<String> {
        let mut values = Vec::new();
        self.until("the feed to reach its end", || {
            while let Some((_, record)) = feed.next().unwrap() {
                values.push(String::from_utf8(record.value.unwrap().to_vec()).unwrap());
            }
            (feed.position() >= end).then_some(())
        });
        values
    }

    /// Every committed value, once the transactions now open have ended.
    fn read_all(&self, partition: &Partition) -> Vec<String> {
        self.read_to(&mut *self.feed(partition, 0), self.edge(partition, Edge::End))
    }

    fn eventually<T>(&self, mut call: impl FnMut() -> BrokerResult<T>) -> T {
        self.until("the broker", || match call() {
            Err(BrokerError::Unavailable(_)) => None,
            result => Some(result.unwrap()),
        })
    }

    fn until<T>(&self, what: &str, mut check: impl FnMut() -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(value) = check() {
                return value;
            }
            assert!(Instant::now() < deadline, "timed out waiting for {what}");
            std::thread::sleep(millis(5));
            self.embedded.iter().for_each(|embedded| embedded.advance_to(self.started.elapsed()));
        }
    }

    /// Joins the group, as its only member.
    fn join(&self, broker: &dyn Broker, instance_id: Option<&str>, topic: &str) -> (Box<dyn Group>, Membership) {
        let mut group = broker.group(instance_id, Waker::noop().clone()).unwrap();
        group.subscribe(&[topic]).unwrap();
        let (member, _) = self.joined(&mut *group);
        (group, member)
    }

    fn event(&self, group: &mut dyn Group) -> GroupEvent {
        self.until("a group event", || group.poll().unwrap())
    }

    fn joined(&self, group: &mut dyn Group) -> (Membership, Vec<Partition>) {
        match self.event(group) {
            GroupEvent::Joined { member, partitions } => (member, partitions),
            other => panic!("expected to join, not {other:?}"),
        }
    }
}

fn connect(settings: &Settings, embedded: Option<&Embedded>) -> Arc<dyn Broker> {
    match embedded {
        Some(embedded) => embedded.connect(settings),
        None => Arc::new(Kafka::new(settings).unwrap()),
    }
}

fn record(value: &str) -> RawRecord<'_> {
    Record::new(Some(b"key"), Some(value.as_bytes()), Timestamp(1000))
}

fn send(writer: &mut dyn Write, partition: &Partition, values: &[&str]) {
    let to = writer.open(&partition.topic).unwrap();
    values.iter().for_each(|value| writer.send(to, partition.number, &record(value)).unwrap());
}

fn write(writer: &mut dyn Write, partition: &Partition, values: &[&str]) {
    send(writer, partition, values);
    writer.flush().unwrap();
}

fn progress(partition: &Partition, offset: i64) -> [(Partition, Committed); 1] {
    [(partition.clone(), Committed { offset, metadata: format!("stamp {offset}") })]
}

//! One test's share of a broker.

use std::cell::OnceCell;
use std::path::Path;
use std::pin::pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};
use tempfile::TempDir;

use crate::{Launch, PATIENCE, Reader, wait_for, wait_until};

/// A record to produce. Unless told otherwise, it goes to Java's partition for its key, and is stamped now.
#[derive(Clone, Debug, Default)]
pub struct Sent {
    /// `None` is null.
    pub key: Option<Vec<u8>>,
    /// `None` is null.
    pub value: Option<Vec<u8>>,
    /// The partition to write to.
    pub partition: Option<i32>,
    /// Milliseconds since the epoch.
    pub timestamp: Option<i64>,
    /// Names and values.
    pub headers: Vec<(String, String)>,
}

impl Sent {
    /// A record with a key and a value.
    pub fn new(key: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Self {
        Self { key: Some(key.into()), value: Some(value.into()), ..Self::default() }
    }
}

/// An application id that no other test has, with its topics and state folders.
///
/// A topic's short name `in` stands for `<id>.in`. One that begins with a dash, as in `-counts-changelog`, is internal.
pub struct Scenario {
    /// The `application.id`.
    pub id: String,
    /// The broker's address.
    pub bootstrap: String,
    disks: TempDir,
    admin: AdminClient<DefaultClientContext>,
    producer: OnceCell<BaseProducer<Deliveries>>,
    offsets: OnceCell<BaseConsumer>,
    observer: OnceCell<BaseConsumer>,
}

impl Scenario {
    /// On the broker that all tests share, which must never be harmed.
    pub fn shared() -> Self {
        Self::on(
            &std::env::var("KAFKA_BOOTSTRAP").expect("set KAFKA_BOOTSTRAP to a broker's address, or run tools/test"),
        )
    }

    /// On the broker at this address.
    pub fn on(bootstrap: &str) -> Self {
        Self {
            id: format!("test-{:016x}", fastrand::u64(..)),
            bootstrap: bootstrap.to_owned(),
            disks: TempDir::new().unwrap(),
            admin: client_config(bootstrap).create().unwrap(),
            producer: OnceCell::new(),
            offsets: OnceCell::new(),
            observer: OnceCell::new(),
        }
    }

    /// A topic's full name.
    pub fn topic(&self, name: &str) -> String {
        format!("{}{}{name}", self.id, if name.starts_with('-') { "" } else { "." })
    }

    /// Creates topics with the broker's default settings.
    pub fn create(&self, names: &[&str], partitions: i32) {
        names.iter().for_each(|name| self.create_with(name, partitions, &[]));
    }

    /// Creates a topic.
    pub fn create_with(&self, name: &str, partitions: i32, settings: &[(&str, &str)]) {
        let topic = self.topic(name);
        let new =
            NewTopic { config: settings.to_vec(), ..NewTopic::new(&topic, partitions, TopicReplication::Fixed(-1)) };
        finish(self.admin.create_topics([&new], &AdminOptions::new())).unwrap().remove(0).unwrap();
        wait_until("the new topic", || self.partitions(name) == partitions);
    }

    /// Deletes a topic.
    pub fn delete(&self, name: &str) {
        finish(self.admin.delete_topics(&[&self.topic(name)], &AdminOptions::new())).unwrap().remove(0).unwrap();
        wait_until("the topic to go", || self.partitions(name) == 0);
    }

    /// Deletes all of its topics, the application's internal ones included.
    pub fn delete_all(&self) {
        let metadata = self.admin.inner().fetch_metadata(None, PATIENCE).unwrap();
        let names = metadata.topics().iter().map(|topic| topic.name());
        names.filter_map(|name| name.strip_prefix(&self.id)).for_each(|name| self.delete(name.trim_start_matches('.')));
    }

    /// Deletes the application's group, and so its committed offsets, once it has no members.
    pub fn delete_group(&self) {
        wait_for("an empty group", || {
            finish(self.admin.delete_groups(&[&self.id], &AdminOptions::new())).ok()?.pop()?.ok()
        });
    }

    /// Writes a record to partition 0, in a transaction that stays open as a crashed writer's would.
    pub fn open_transaction(&self, name: &str, key: &str, value: &str) -> OpenTransaction {
        let mut config = client_config(&self.bootstrap);
        config.set("transactional.id", format!("{}-intruder", self.id)).set("transaction.timeout.ms", "600000");
        let producer: BaseProducer = config.create().unwrap();
        producer.init_transactions(PATIENCE).and_then(|()| producer.begin_transaction()).unwrap();
        producer.send(BaseRecord::to(&self.topic(name)).partition(0).key(key).payload(value)).unwrap();
        producer.flush(PATIENCE).unwrap();
        OpenTransaction(producer)
    }

    /// A topic's partition count, or zero if it does not exist.
    pub fn partitions(&self, name: &str) -> i32 {
        let metadata = self.admin.inner().fetch_metadata(Some(&self.topic(name)), PATIENCE).unwrap();
        metadata.topics()[0].partitions().len() as i32
    }

    /// A partition's first offset, and its last stable one.
    pub fn bounds(&self, name: &str, partition: i32) -> (i64, i64) {
        wait_for("offsets", || self.admin.inner().fetch_watermarks(&self.topic(name), partition, PATIENCE).ok())
    }

    /// Whether a transaction has written to the topic, and not yet ended.
    pub fn has_open_transaction(&self, name: &str) -> bool {
        let (topic, observer) = (self.topic(name), self.observer());
        (0..self.partitions(name)).any(|partition| {
            let end = observer.fetch_watermarks(&topic, partition, PATIENCE);
            end.is_ok_and(|(_, end)| self.bounds(name, partition).1 < end)
        })
    }

    /// What tells one stall from another: each partition's committed offset, last stable offset and high watermark.
    pub fn offsets_report(&self, name: &str) -> String {
        // New clients, since an old one may be what has stalled. They must not panic, as a failing test calls this.
        let client = |isolation| -> BaseConsumer {
            client_config(&self.bootstrap).set("group.id", &self.id).set("isolation.level", isolation).create().unwrap()
        };
        let (topic, timeout) = (self.topic(name), PATIENCE / 9);
        let clients = ["read_committed", "read_uncommitted"].map(client);
        let line = |partition| {
            let mut list = TopicPartitionList::new();
            list.add_partition(&topic, partition);
            let committed = clients[1].committed_offsets(list, timeout).map(|list| list.elements()[0].offset());
            let [stable, end] = clients.each_ref().map(|it| it.fetch_watermarks(&topic, partition, timeout));
            let [stable, end] = [stable, end].map(|bounds| bounds.map(|(_, end)| end));
            format!("{name} {partition}: committed {committed:?}, stable {stable:?}, end {end:?}\n")
        };
        let metadata = clients[1].fetch_metadata(Some(&topic), timeout);
        (0..metadata.map_or(0, |found| found.topics()[0].partitions().len() as i32)).map(line).collect()
    }

    /// How many members the application's group has.
    pub fn members(&self) -> usize {
        let groups = wait_for("the group", || self.admin.inner().fetch_group_list(Some(&self.id), PATIENCE).ok());
        groups.groups().iter().filter(|group| group.state() != "Empty").map(|group| group.members().len()).sum()
    }

    /// Deletes a partition's records below `offset`, as retention would.
    pub fn delete_below(&self, name: &str, partition: i32, offset: i64) {
        let mut below = TopicPartitionList::new();
        below.add_partition_offset(&self.topic(name), partition, Offset::Offset(offset)).unwrap();
        finish(self.admin.delete_records(&below, &AdminOptions::new())).unwrap();
        assert_eq!(self.bounds(name, partition).0, offset);
    }

    /// Writes records, and waits until the broker has them all.
    pub fn produce(&self, name: &str, records: impl IntoIterator<Item = Sent>) {
        self.send(self.producer.get_or_init(|| self.new_producer(client_config(&self.bootstrap))), name, records);
    }

    /// Writes to topics in one transaction, so that all of the records appear together.
    pub fn produce_at_once<'a>(&self, topics: impl IntoIterator<Item = (&'a str, Vec<Sent>)>) {
        let mut config = client_config(&self.bootstrap);
        config.set("transactional.id", format!("{}-loader", self.id));
        let producer = self.new_producer(config);
        producer.init_transactions(PATIENCE).and_then(|()| producer.begin_transaction()).unwrap();
        topics.into_iter().for_each(|(name, records)| self.send(&producer, name, records));
        producer.commit_transaction(PATIENCE).unwrap();
    }

    fn new_producer(&self, mut config: ClientConfig) -> BaseProducer<Deliveries> {
        config.set("partitioner", "murmur2_random").set("enable.idempotence", "true");
        config.set("queue.buffering.max.messages", "0").create_with_context(Deliveries::default()).unwrap()
    }

    fn send(&self, producer: &BaseProducer<Deliveries>, name: &str, records: impl IntoIterator<Item = Sent>) {
        let topic = self.topic(name);
        for Sent { key, value, partition, timestamp, headers } in records {
            let add =
                |all: OwnedHeaders, (key, value): &(String, String)| all.insert(Header { key, value: Some(value) });
            let headers = Some(headers.iter().fold(OwnedHeaders::new(), add));
            let (key, payload) = (key.as_deref(), value.as_deref());
            let record = BaseRecord { key, payload, partition, timestamp, headers, ..BaseRecord::to(&topic) };
            producer.send(record).map_err(|(error, _)| error).unwrap();
        }
        // The wrapper's own flush takes 100 ms at least.
        wait_until("delivery", || {
            producer.poll(Duration::from_millis(5));
            producer.in_flight_count() == 0
        });
        assert_eq!(*producer.context().failure.lock().unwrap(), None);
    }

    /// Follows a topic that exists.
    pub fn reader(&self, name: &str) -> Reader {
        // Of several brokers, one may not have heard of a new topic yet.
        let partitions = wait_for("the topic", || Some(self.partitions(name)).filter(|&count| count > 0));
        Reader::new(client_config(&self.bootstrap), self.topic(name), partitions)
    }

    /// The sum of the application's committed offsets in a topic.
    pub fn committed(&self, name: &str) -> i64 {
        let consumer =
            self.offsets.get_or_init(|| client_config(&self.bootstrap).set("group.id", &self.id).create().unwrap());
        let mut all = TopicPartitionList::new();
        all.add_partition_range(&self.topic(name), 0, self.partitions(name) - 1);
        let found = wait_for("committed offsets", || consumer.committed_offsets(all.clone(), PATIENCE).ok());
        found.elements().iter().filter_map(|each| each.offset().to_raw()).filter(|&offset| offset > 0).sum()
    }

    /// Commits an offset in partition 0 for the application's group, as another program would.
    pub fn commit(&self, name: &str, offset: i64, metadata: &str) {
        let consumer: BaseConsumer = client_config(&self.bootstrap).set("group.id", &self.id).create().unwrap();
        let mut list = TopicPartitionList::new();
        let mut element = list.add_partition(&self.topic(name), 0);
        element.set_offset(Offset::Offset(offset)).unwrap();
        element.set_metadata(metadata);
        wait_for("an empty group", || consumer.commit(&list, rdkafka::consumer::CommitMode::Sync).ok());
    }

    /// One of the applications in `src/bin/apps`. Launches that name the same `disk` share a state folder.
    pub fn app(&self, name: &str, disk: &str) -> Launch {
        self.configure(Launch::new("apps", &[name]), disk)
    }

    /// One of the applications in `src/bin/apps`, with no setting but its id.
    pub fn bare_app(&self, name: &str) -> Launch {
        Launch::new("apps", &[name]).set("application.id", &self.id)
    }

    /// An example's binary.
    pub fn example(&self, binary: &str, disk: &str) -> Launch {
        self.configure(Launch::new(binary, &[]), disk)
    }

    /// One of the workspace's binaries that is not an application.
    pub fn tool(&self, binary: &str, arguments: &[&str]) -> Launch {
        Launch::new(binary, arguments)
    }

    /// One of the benchmark's workloads.
    pub fn workload(&self, name: &str, disk: &str) -> Launch {
        self.configure(Launch::new("workloads", &[name]), disk)
    }

    /// Any application, by its absolute path.
    pub fn program(&self, path: &Path, arguments: &[&str], disk: &str) -> Launch {
        self.configure(Launch::new(path, arguments), disk)
    }

    /// Deletes a state folder. Only an application with a persistent store makes one.
    pub fn wipe(&self, disk: &str) {
        std::fs::remove_dir_all(self.disks.path().join(disk)).unwrap();
    }

    /// A client that sees past open transactions.
    fn observer(&self) -> &BaseConsumer {
        let create = || client_config(&self.bootstrap).set("isolation.level", "read_uncommitted").create().unwrap();
        self.observer.get_or_init(create)
    }

    fn configure(&self, launch: Launch, disk: &str) -> Launch {
        launch
            .set("bootstrap.servers", &self.bootstrap)
            .set("application.id", &self.id)
            .set("state.dir", self.disks.path().join(disk).display())
            .set("num.stream.threads", 2)
    }
}

/// Holds back every reader of committed records.
pub struct OpenTransaction(BaseProducer);

impl OpenTransaction {
    /// Ends it, as the broker would at its timeout.
    pub fn abort(self) {
        self.0.abort_transaction(PATIENCE).unwrap();
    }
}

#[derive(Default)]
struct Deliveries {
    failure: Mutex<Option<String>>,
}

impl ClientContext for Deliveries {}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = result {
            *self.failure.lock().unwrap() = Some(error.to_string());
        }
    }
}

fn client_config(bootstrap: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", bootstrap).set("allow.auto.create.topics", "false").set("retry.backoff.ms", "10");
    config
}

fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    wait_for("the broker's answer", || match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    })
}

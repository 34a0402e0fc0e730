//! Three brokers of a test's own, which replicate everything three times.

use std::net::TcpListener;

use rdkafka::ClientConfig;
use rdkafka::metadata::Metadata;
use rdkafka::producer::{BaseProducer, Producer};

use crate::{PATIENCE, PrivateBroker, wait_for, wait_until};

const PROPERTIES: &str = "
default.replication.factor=3
min.insync.replicas=2
offsets.topic.replication.factor=3
transaction.state.log.replication.factor=3
transaction.state.log.min.isr=2
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000";

/// Any one broker may be down.
pub struct Cluster {
    /// By node id.
    brokers: [PrivateBroker; 3],
}

impl Cluster {
    /// Starts the brokers together, since each waits for a quorum.
    pub fn start() -> Self {
        // Each must know all the ports beforehand. These lie below those that the system hands out.
        let is_free = |first: &u16| (*first..first + 6).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok());
        let first = std::iter::repeat_with(|| fastrand::u16(1200..1900) * 10).find(is_free).unwrap();
        let port = |node: u16| first + 2 * node;
        let voters = [0, 1, 2].map(|node| format!("{node}@127.0.0.1:{}", port(node) + 1)).join(",");
        let start = |node: u16| {
            let properties = format!("node.id={node}\ncontroller.quorum.voters={voters}{PROPERTIES}");
            let port = port(node).to_string();
            std::thread::spawn(move || PrivateBroker::start_on(&port, &properties))
        };
        Self { brokers: [0, 1, 2].map(start).map(|started| started.join()).map(Result::unwrap) }
    }

    /// Every broker's address.
    pub fn bootstrap(&self) -> String {
        self.brokers.each_ref().map(|broker| &*broker.address).join(",")
    }

    /// The broker that leads a topic's first partition.
    pub fn leader_of(&self, topic: &str) -> &PrivateBroker {
        wait_for("a leader", || {
            let metadata = self.metadata()?;
            let partitions = metadata.topics().iter().find(|found| found.name() == topic)?.partitions();
            self.brokers.get(usize::try_from(partitions.first()?.leader()).ok()?)
        })
    }

    /// Starts a killed broker on its old data, and waits until it has caught up.
    pub fn revive(&self, broker: &PrivateBroker) {
        broker.revive();
        wait_until("every replica to be in sync", || {
            let is_whole = |metadata: Metadata| {
                metadata.topics().iter().flat_map(|topic| topic.partitions()).all(|it| it.isr().len() == 3)
            };
            self.metadata().is_some_and(is_whole)
        });
    }

    fn metadata(&self) -> Option<Metadata> {
        let client: BaseProducer = ClientConfig::new().set("bootstrap.servers", self.bootstrap()).create().unwrap();
        client.client().fetch_metadata(None, PATIENCE).ok()
    }
}

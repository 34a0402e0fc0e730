//! The runtime's own settings, checked and typed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{HttpSettings, RegistrySettings, TokenSource};
use crate::time::{Timestamp, millis, secs};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum Guarantee {
    #[serde(rename = "exactly_once_v2", alias = "exactly_once")]
    ExactlyOnce,
    #[serde(rename = "at_least_once")]
    AtLeastOnce,
}

/// Where to read an input whose committed offset is missing, or no longer in the topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OffsetReset {
    /// Not set: a new input starts at the earliest offset, and a gap is an error.
    #[serde(skip)]
    Unset,
    Earliest,
    Latest,
    /// Both are errors.
    #[serde(rename = "none")]
    Fail,
}

/// An instance's place under static partitioning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StaticShard {
    pub index: usize,
    pub count: usize,
}

/// Properties for librdkafka, by its names. They hold secrets, so there is no `Debug`.
#[derive(Clone, Default)]
pub(crate) struct ClientProperties {
    pub consumer: BTreeMap<String, String>,
    pub producer: BTreeMap<String, String>,
    pub admin: BTreeMap<String, String>,
    pub tokens: Option<TokenSource>,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub application_id: String,
    pub bootstrap_servers: String,
    pub guarantee: Guarantee,
    pub commit_interval: Duration,
    pub transaction_timeout: Duration,
    /// `repartition.purge.interval.ms`.
    pub purge_interval: Duration,
    pub session_timeout: Duration,
    pub heartbeat_interval: Duration,
    /// `max.poll.interval.ms`: how long a worker may spend in one step.
    pub stuck_timeout: Duration,
    pub threads: usize,
    pub group_instance_id: Option<String>,
    pub offset_reset: OffsetReset,
    /// `None` takes the broker's default.
    pub replication_factor: Option<i32>,
    pub standby_replicas: usize,
    /// `standby.zone`, or else `client.rack`; `None` takes the host's name.
    pub zone: Option<String>,
    /// The `client.tag.*` settings that `rack.aware.assignment.tags` lists.
    pub rack_tags: BTreeMap<String, String>,
    /// `max.task.idle.ms`: how long a task waits for an input that has nothing. `None` waits not even for a backlog.
    pub input_wait: Option<Duration>,
    pub shard: Option<StaticShard>,
    pub state_dir: PathBuf,
    /// How long the local state of a task that has moved away is kept.
    pub state_cleanup_delay: Duration,
    /// `state.memory.max.bytes`; `None` takes a share of the machine's.
    pub state_memory: Option<usize>,
    /// `state.accept.changes`: changes of the topology that may go ahead although they harm state.
    pub accepted_changes: Vec<String>,
    /// `statestore.cache.max.bytes=0`: every aggregate emits every update.
    pub every_update: bool,
    /// `watermark.interval.ms`: the least time between a task's reports downstream.
    pub watermark_interval: Duration,
    /// `watermark.idle.timeout.ms`: after this long without input, the watermark follows the clock.
    pub idle_timeout: Option<Duration>,
    /// `timestamp.max.ahead.ms`.
    pub max_ahead: Duration,
    /// A time that has really passed, whatever a virtual clock says.
    pub present: Timestamp,
    pub clients: ClientProperties,
    pub http: HttpSettings,
    /// Read only if a topic has schemas.
    pub registry: RegistrySettings,
}

impl Settings {
    /// How long a commit may wait for async calls and emitters, and still end within its transaction.
    pub fn commit_patience(&self) -> Duration {
        (self.transaction_timeout - self.commit_interval.min(self.transaction_timeout / 2)) * 3 / 4
    }

    /// The defaults.
    pub fn new(application_id: &str) -> Self {
        Self {
            application_id: application_id.to_owned(),
            bootstrap_servers: "localhost:9092".to_owned(),
            guarantee: Guarantee::ExactlyOnce,
            commit_interval: millis(100),
            purge_interval: Duration::from_secs(30),
            transaction_timeout: secs(10),
            session_timeout: secs(10),
            heartbeat_interval: millis(250),
            stuck_timeout: secs(300),
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            group_instance_id: None,
            offset_reset: OffsetReset::Unset,
            replication_factor: None,
            standby_replicas: 0,
            zone: None,
            rack_tags: BTreeMap::new(),
            input_wait: Some(Duration::ZERO),
            shard: None,
            state_dir: std::env::temp_dir().join("streams-state"),
            state_cleanup_delay: secs(600),
            state_memory: None,
            accepted_changes: Vec::new(),
            every_update: false,
            watermark_interval: millis(200),
            idle_timeout: None,
            max_ahead: secs(3600),
            present: Timestamp::MIN,
            clients: ClientProperties::default(),
            http: HttpSettings::default(),
            registry: RegistrySettings::default(),
        }
    }

    /// Whether this is `local` or the test driver.
    pub fn is_virtual(&self) -> bool {
        self.present != Timestamp::MIN
    }

    /// The latest timestamp that an input record may have.
    pub fn horizon(&self, wall: Timestamp) -> Timestamp {
        wall.max(self.present) + self.max_ahead
    }
}

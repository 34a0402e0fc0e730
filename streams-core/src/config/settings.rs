//! The runtime's own settings, checked and typed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guarantee {
    ExactlyOnce,
    AtLeastOnce,
}

/// Where to read an input whose committed offset is missing, or no longer in the topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OffsetReset {
    /// Not set: a new input starts at the earliest offset, and a gap is an error.
    Unset,
    Earliest,
    Latest,
    /// Both are errors.
    Fail,
}

/// Properties for librdkafka, by its names. They hold secrets, so there is no `Debug`.
#[derive(Clone, Default)]
pub(crate) struct ClientProperties {
    pub consumer: BTreeMap<String, String>,
    pub producer: BTreeMap<String, String>,
    pub admin: BTreeMap<String, String>,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub application_id: String,
    pub bootstrap_servers: String,
    pub guarantee: Guarantee,
    pub commit_interval: Duration,
    pub transaction_timeout: Duration,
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
    pub state_dir: PathBuf,
    /// `state.memory.max.bytes`; `None` takes a share of the machine's.
    pub state_memory: Option<usize>,
    /// `statestore.cache.max.bytes=0`: every aggregate emits every update.
    pub every_update: bool,
    pub clients: ClientProperties,
}

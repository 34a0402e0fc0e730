//! Each client's librdkafka properties, in three layers: our tuning, the user's settings, and what correctness needs.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::broker::record_limit;
use crate::config::{Settings, TokenSource};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
/// Roughly what the process's data consumers may hold between them, and its producers.
const FETCH_MEMORY: usize = 48 * MIB;
const WRITE_MEMORY: usize = 32 * MIB;
/// librdkafka's own bytes for each queued record, which its byte limits do not count.
const RECORD_OVERHEAD: usize = 400;

/// They hold secrets, so there is no `Debug`.
pub(super) struct Properties {
    pub values: BTreeMap<String, String>,
    pub tokens: Option<TokenSource>,
}

impl Properties {
    fn new(settings: &Settings, role: &str) -> Self {
        Self { values: BTreeMap::new(), tokens: settings.clients.tokens.clone() }
            .set("bootstrap.servers", &settings.bootstrap_servers)
            .set("client.id", format!("{}-{role}", settings.application_id))
            .set("socket.keepalive.enable", true)
            .set("reconnect.backoff.max.ms", 1000)
            .set("retry.backoff.ms", 10)
            .set("enable.metrics.push", false)
            .set("log.thread.name", false)
            // An auto-created changelog would get the broker's defaults.
            .set("allow.auto.create.topics", false)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn uses_tls(&self) -> bool {
        matches!(self.get("security.protocol"), Some("ssl" | "sasl_ssl"))
    }

    pub fn uses_sasl(&self) -> bool {
        matches!(self.get("security.protocol"), Some("sasl_plaintext" | "sasl_ssl"))
    }

    fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.values.insert(name.to_owned(), value.to_string());
        self
    }

    fn set_millis(self, name: &str, value: Duration) -> Self {
        self.set(name, value.as_millis().max(1))
    }

    fn user(mut self, given: &BTreeMap<String, String>) -> Self {
        self.values.extend(given.clone());
        self
    }

    pub fn admin(settings: &Settings) -> Self {
        Self::new(settings, "admin")
            .user(&settings.clients.admin)
            // It never joins. But a client without a group crashes when a broker that it asks for offsets is no
            // longer their coordinator: `rd_kafka_handle_OffsetFetch` follows a null pointer.
            .set("group.id", &settings.application_id)
            .set("enable.auto.commit", false)
    }

    pub fn fetcher(settings: &Settings, partitions: usize, long_poll: Duration) -> Self {
        // The limits apply to each partition's queue, which can overshoot them by one fetch.
        let share = (FETCH_MEMORY / settings.threads.max(1) / partitions.max(1)).clamp(3 * KIB, 12 * MIB);
        Self::new(settings, "consumer")
            .set("queued.max.messages.kbytes", share / 3 / KIB)
            .set("queued.min.messages", share / 3 / RECORD_OVERHEAD)
            // A fetch brings only one batch that is larger than this, so a common batch must fit.
            .set("max.partition.fetch.bytes", (share / 6).clamp(32 * KIB, MIB))
            .set("fetch.max.bytes", 8 * MIB)
            .set("fetch.queue.backoff.ms", 5)
            .set("fetch.error.backoff.ms", 100)
            .set_millis("fetch.wait.max.ms", long_poll)
            .set("check.crcs", true)
            .user(&settings.clients.consumer)
            .set("isolation.level", "read_committed")
            .set("auto.offset.reset", "error")
            .set("enable.partition.eof", true)
            .set("enable.auto.commit", false)
            .set("enable.auto.offset.store", false)
    }

    pub fn writer(settings: &Settings, transactional_id: Option<&str>) -> Self {
        let share = (WRITE_MEMORY / settings.threads.max(1)).max(4 * MIB);
        let limit = record_limit(settings);
        let properties = Self::new(settings, "producer")
            .set("queue.buffering.max.kbytes", (share / 2).max(limit).div_ceil(KIB))
            .set("queue.buffering.max.messages", share / RECORD_OVERHEAD)
            .set("message.max.bytes", limit)
            // Every commit flushes, so lingering costs no latency.
            .set("linger.ms", 100)
            // The wait for the last transaction's markers is a retry.
            .set("retry.backoff.ms", 1)
            // As in Java. Closing a connection also ends a call that a `Courier` has given up on.
            .set("connections.max.idle.ms", 540_000)
            .set_millis("message.timeout.ms", settings.transaction_timeout)
            .user(&settings.clients.producer)
            .set("enable.idempotence", true)
            .set("delivery.report.only.error", true);
        let Some(id) = transactional_id else { return properties };
        properties.set("transactional.id", id).set_millis("transaction.timeout.ms", settings.transaction_timeout)
    }

    pub fn member(settings: &Settings, instance_id: Option<&str>) -> Self {
        let properties = Self::new(settings, "member")
            .user(&settings.clients.consumer)
            .set("group.id", &settings.application_id)
            .set("group.protocol", "classic")
            .set("partition.assignment.strategy", "range")
            .set_millis("session.timeout.ms", settings.session_timeout)
            .set_millis("max.poll.interval.ms", settings.stuck_timeout.max(settings.session_timeout))
            // librdkafka sends a heartbeat only when something wakes it, which when idle is once a second. The
            // auto-commit timer wakes it. That never commits, as this client is assigned nothing and stores nothing.
            .set_millis("heartbeat.interval.ms", settings.heartbeat_interval * 3 / 4)
            .set_millis("auto.commit.interval.ms", settings.heartbeat_interval)
            .set("enable.auto.commit", true)
            .set("enable.auto.offset.store", false);
        let Some(id) = instance_id else { return properties };
        properties.set("group.instance.id", id)
    }
}

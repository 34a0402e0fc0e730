//! Reads the runtime's own settings, and keeps its durations consistent.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::clients::{self, Client};
use super::{Guarantee, OffsetReset, Settings, SettingsReader, StaticShard, http, java};
use crate::record::MOST_PARTITIONS;
use crate::time::{millis, secs};

pub(crate) const MOST_THREADS: usize = 1024;
const PLAIN: &[&str] = &[""];
const HOUR_MS: u64 = 3_600_000;
/// The default of the broker's `transaction.max.timeout.ms`.
const LONGEST_TRANSACTION: Duration = secs(900);

pub(super) fn read(reader: &mut SettingsReader, default_application_id: &str) -> Settings {
    let application_id = reader.text("application.id").unwrap_or_else(|| default_application_id.to_owned());
    let mut settings = Settings::new(&application_id);
    check_name(reader, "application.id", &application_id);
    if let Some(servers) = reader.text("bootstrap.servers") {
        if servers.is_empty() || servers.contains(['"', '\'', '@', '#', ';']) {
            reader.refuse("bootstrap.servers", "expected `host:port`, or several with commas between, and no quotes");
        }
        settings.bootstrap_servers = servers;
    }
    let consumer = Client::Consumer.prefixes();
    if let Some(key) = reader.most_specific(consumer, "group.instance.id") {
        settings.group_instance_id = reader.text(&key).filter(|id| !id.is_empty());
        settings.group_instance_id.iter().for_each(|id| check_name(reader, &key, id));
    }
    settings.guarantee = given(reader, PLAIN, "processing.guarantee").unwrap_or(settings.guarantee);
    settings.offset_reset = given(reader, consumer, "auto.offset.reset").unwrap_or(OffsetReset::Unset);
    settings.threads = within(reader, PLAIN, "num.stream.threads", 1..=MOST_THREADS).unwrap_or(settings.threads);
    settings.standby_replicas = within(reader, PLAIN, "num.standby.replicas", 0..=1024).unwrap_or(0);
    read_places(reader, &mut settings);
    let input_wait = within(reader, PLAIN, "max.task.idle.ms", -1..=i64::MAX).unwrap_or(0);
    settings.input_wait = u64::try_from(input_wait).ok().map(millis);
    settings.shard = read_shard(reader);
    settings.replication_factor = within(reader, PLAIN, "replication.factor", -1..=32_767).filter(|&count| count != -1);
    if settings.replication_factor == Some(0) {
        reader.refuse("replication.factor", "expected at least 1, or -1 for the broker's default");
    }
    match reader.text("state.dir") {
        Some(folder) if folder.is_empty() || folder.starts_with(['"', '\'', '~']) => {
            reader.refuse("state.dir", "expected a folder's path, without quotes or `~`");
        }
        Some(folder) => settings.state_dir = folder.into(),
        None => {}
    }
    settings.state_memory = within(reader, PLAIN, "state.memory.max.bytes", 1 << 20..=usize::MAX);
    let accepted = reader.text("state.accept.changes").unwrap_or_default();
    settings.accepted_changes = accepted.split(',').map(|change| change.trim().to_owned()).collect();
    let old_cache: Option<u64> = given(reader, PLAIN, "cache.max.bytes.buffering");
    settings.every_update = given(reader, PLAIN, "statestore.cache.max.bytes").or(old_cache) == Some(0);
    let cleanup_delay = within(reader, PLAIN, "state.cleanup.delay.ms", 0..=u64::MAX);
    settings.state_cleanup_delay = cleanup_delay.map_or(settings.state_cleanup_delay, millis);
    let purge_interval = within(reader, PLAIN, "repartition.purge.interval.ms", 0..=u64::MAX);
    settings.purge_interval = purge_interval.map_or(settings.purge_interval, millis);
    read_commit_times(reader, &mut settings);
    read_group_times(reader, &mut settings);
    read_event_times(reader, &mut settings);
    settings.http = http::read(reader);
    java::refuse_harmful(reader);
    settings.clients = clients::read(reader, &settings);
    settings
}

/// What this instance may fail together with.
fn read_places(reader: &mut SettingsReader, settings: &mut Settings) {
    const TAGS: &str = "rack.aware.assignment.tags";
    let mut text = |key: &str| reader.text(key).filter(|text| !text.is_empty());
    settings.zone = text("standby.zone").or(text("client.rack"));
    for tag in text(TAGS).unwrap_or_default().split(',').map(str::trim).filter(|tag| !tag.is_empty()) {
        match reader.text(&format!("client.tag.{tag}")).filter(|value| !value.is_empty()) {
            Some(value) => drop(settings.rack_tags.insert(tag.to_owned(), value)),
            None => reader.refuse(TAGS, "set `client.tag.NAME` for each name in it"),
        }
    }
}

fn read_shard(reader: &mut SettingsReader) -> Option<StaticShard> {
    let count = within(reader, PLAIN, "static.shards", 1..=MOST_PARTITIONS);
    let index = within(reader, PLAIN, "static.shard", 0..=count.unwrap_or(MOST_PARTITIONS) - 1);
    match (reader.text("static.shards"), reader.text("static.shard")) {
        (Some(_), None) => reader.refuse("static.shards", "also set `static.shard`, this instance's number from 0"),
        (None, Some(_)) => reader.refuse("static.shard", "also set `static.shards`, the number of instances"),
        _ => {}
    }
    Some(StaticShard { index: index?, count: count? })
}

/// A transaction must outlive its commit interval, with time left to flush.
fn read_commit_times(reader: &mut SettingsReader, settings: &mut Settings) {
    let interval = within(reader, PLAIN, "commit.interval.ms", 0..=HOUR_MS).map_or(settings.commit_interval, millis);
    let timeout = within(reader, Client::Producer.prefixes(), "transaction.timeout.ms", 1000..=HOUR_MS).map(millis);
    let mended = (interval * 3).clamp(settings.transaction_timeout, LONGEST_TRANSACTION);
    (settings.commit_interval, settings.transaction_timeout) = (interval, timeout.unwrap_or(mended));
    if settings.guarantee == Guarantee::ExactlyOnce && interval * 2 > settings.transaction_timeout {
        let most = (settings.transaction_timeout / 2).as_millis();
        let why = format!("expected at most {most}, half of `transaction.timeout.ms`, or transactions would expire");
        reader.refuse("commit.interval.ms", why);
    }
}

fn read_group_times(reader: &mut SettingsReader, settings: &mut Settings) {
    let mut read = |name, range| within(reader, Client::Consumer.prefixes(), name, range).map(millis);
    let session = read("session.timeout.ms", 100..=HOUR_MS).unwrap_or(settings.session_timeout);
    let heartbeat = read("heartbeat.interval.ms", 1..=HOUR_MS).unwrap_or(settings.heartbeat_interval.min(session / 3));
    let stuck = read("max.poll.interval.ms", 1..=u64::MAX).unwrap_or(settings.stuck_timeout.max(session));
    if heartbeat * 2 > session {
        let why = format!("expected at most {}, half of `session.timeout.ms`", (session / 2).as_millis());
        refuse_consumer_setting(reader, "heartbeat.interval.ms", &why);
    }
    if stuck < session {
        let why = format!("expected at least {}, the `session.timeout.ms`", session.as_millis());
        refuse_consumer_setting(reader, "max.poll.interval.ms", &why);
    }
    // Java applications often ask for the largest integer; librdkafka allows a day.
    settings.stuck_timeout = stuck.min(millis(24 * HOUR_MS));
    (settings.session_timeout, settings.heartbeat_interval) = (session, heartbeat);
}

fn read_event_times(reader: &mut SettingsReader, settings: &mut Settings) {
    settings.present = reader.present.unwrap_or(settings.present);
    let mut read = |name, range| within(reader, PLAIN, name, range).map(millis);
    settings.watermark_interval = read("watermark.interval.ms", 0..=HOUR_MS).unwrap_or(settings.watermark_interval);
    settings.idle_timeout = read("watermark.idle.timeout.ms", 10..=365 * 24 * HOUR_MS);
    settings.max_ahead = read("timestamp.max.ahead.ms", 0..=u64::MAX).unwrap_or(settings.max_ahead);
}

fn refuse_consumer_setting(reader: &mut SettingsReader, name: &str, why: &str) {
    let key = reader.most_specific(Client::Consumer.prefixes(), name);
    reader.refuse(key.as_deref().unwrap_or(name), why);
}

/// These names become part of topics' names and of paths.
fn check_name(reader: &mut SettingsReader, key: &str, name: &str) {
    let legal = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
    if !legal || name.len() > 200 || name.trim_matches('.').is_empty() {
        reader.refuse(key, "expected up to 200 ASCII letters, digits, `.`, `_` and `-`");
    }
}

fn given<T: DeserializeOwned>(reader: &mut SettingsReader, prefixes: &[&str], name: &str) -> Option<T> {
    let key = reader.most_specific(prefixes, name)?;
    reader.parse(&key, None)
}

fn within<T>(reader: &mut SettingsReader, prefixes: &[&str], name: &str, range: RangeInclusive<T>) -> Option<T>
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display,
{
    let key = reader.most_specific(prefixes, name)?;
    let number = reader.text(&key)?.parse().ok().filter(|number| range.contains(number));
    if number.is_none() {
        reader.refuse(&key, format!("expected a whole number from {} to {}", range.start(), range.end()));
    }
    number
}

//! The record of stores: which changelog each was given, so that a lost one is not taken for a new one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::records::{self, Unreadable};
use super::{patience, topics};
use crate::broker::{Broker, Edge, TopicInfo};
use crate::config::Settings;
use crate::error::Result;
use crate::record::Partition;

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    topic_id: Uuid,
    partitions: i32,
}

pub(super) struct Ledger {
    partition: Partition,
    /// By the changelog's name.
    entries: BTreeMap<Vec<u8>, Entry>,
}

impl Ledger {
    pub fn read(broker: &dyn Broker, settings: &Settings) -> Result<Self> {
        let partition = Partition::new(topics::ledger(settings).name, 0);
        let mut entries = BTreeMap::new();
        for (key, value) in latest_values(broker, &partition)? {
            let entry = records::decode(&value).map_err(|reason: Unreadable| {
                format!("the entry for `{}` in topic `{}` {reason}", String::from_utf8_lossy(&key), partition.topic)
            })?;
            entries.insert(key, entry);
        }
        Ok(Self { partition, entries })
    }

    pub fn changelogs(&self) -> Vec<String> {
        self.entries.keys().map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }

    /// Fails if the store has had a changelog, and `found` is not that one as it was.
    pub fn check(&self, store: &str, changelog: &str, found: Option<&TopicInfo>) -> Result<()> {
        let Some(entry) = self.entries.get(changelog.as_bytes()) else { return Ok(()) };
        let fate = match found {
            None => "was deleted",
            Some(info) if info.id != entry.topic_id.as_u128() => "was deleted and created again",
            Some(info) if info.partitions != entry.partitions => "was given more partitions",
            Some(_) => return Ok(()),
        };
        Err(format!(
            "changelog `{changelog}` {fate}, so store `{store}` no longer matches the input already processed. \
             Process the input afresh with the `reset` command; or, to carry on with the changelog as it now is, \
             stop every instance and delete topic `{}`",
            self.partition.topic
        )
        .into())
    }

    /// Records the changelogs that are new to it. Instances that race here write the same entries.
    pub fn record(&self, broker: &dyn Broker, changelogs: &[(&Arc<str>, &TopicInfo)]) -> Result<()> {
        let mut fresh = Vec::new();
        for &(name, info) in changelogs.iter().filter(|(name, _)| !self.entries.contains_key(name.as_bytes())) {
            let entry = Entry { topic_id: Uuid::from_u128(info.id), partitions: info.partitions };
            fresh.push((name.as_bytes(), records::encode(&entry)));
        }
        if fresh.is_empty() {
            return Ok(());
        }
        patience::until(&format!("write to topic `{}`", self.partition.topic), || {
            let mut writer = broker.writer(None)?;
            let topic = writer.open(&self.partition.topic)?;
            for (key, value) in &fresh {
                records::send(&mut *writer, topic, Some(key), value)?;
            }
            writer.flush().map(Some)
        })
    }
}

fn latest_values(broker: &dyn Broker, partition: &Partition) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let goal = format!("read topic `{}`", partition.topic);
    let edge =
        |edge| patience::until(&goal, || Ok(broker.admin().offsets(std::slice::from_ref(partition), edge)?.pop()));
    let (start, end) = (edge(Edge::Start)?, edge(Edge::End)?);
    let mut values = BTreeMap::new();
    if start == end {
        return Ok(values);
    }
    let mut fetcher = broker.fetcher(1, patience::waker())?;
    let mut feed = fetcher.open(partition, start)?;
    patience::until(&goal, || {
        fetcher.poll()?;
        while let Some((_, record)) = feed.next()? {
            let key = record.key.unwrap_or_default().to_vec();
            match record.value {
                Some(value) => values.insert(key, value.to_vec()),
                None => values.remove(&key),
            };
        }
        Ok((feed.position() >= end).then_some(()))
    })?;
    Ok(values)
}

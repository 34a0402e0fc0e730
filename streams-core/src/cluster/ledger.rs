//! The record of stores: which changelog each was given, so that a lost one is not taken for a new one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Notes, records, topics};
use crate::broker::{Broker, TopicInfo};
use crate::config::Settings;
use crate::error::Result;

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    topic_id: Uuid,
    partitions: i32,
}

pub(super) struct Ledger {
    topic: Arc<str>,
    /// By the changelog's name.
    entries: BTreeMap<String, Entry>,
}

impl Ledger {
    pub fn read(broker: &dyn Broker, settings: &Settings) -> Result<Self> {
        Ok(Self { topic: topics::ledger(settings).name, entries: Notes::read(broker, settings)?.plain()? })
    }

    pub fn changelogs(&self) -> Vec<String> {
        self.entries.keys().cloned().collect()
    }

    /// Fails if the store has had a changelog, and `found` is not that one as it was.
    pub fn check(&self, store: &str, changelog: &str, found: Option<&TopicInfo>) -> Result<()> {
        let Some(entry) = self.entries.get(changelog) else { return Ok(()) };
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
            self.topic
        )
        .into())
    }

    /// Records the changelogs that are new to it. Instances that race here write the same entries.
    pub fn record(
        &self,
        broker: &dyn Broker,
        settings: &Settings,
        changelogs: &[(&Arc<str>, &TopicInfo)],
    ) -> Result<()> {
        let fresh = changelogs.iter().filter(|(name, _)| !self.entries.contains_key(&***name)).map(|(name, info)| {
            let entry = Entry { topic_id: Uuid::from_u128(info.id), partitions: info.partitions };
            (name.to_string(), records::encode(&entry))
        });
        Notes::write(broker, settings, &Vec::from_iter(fresh))
    }
}

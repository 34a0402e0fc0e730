//! What is kept in the record of stores beside the changelogs' entries. A note's key is `<kind>:<name>`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::replay::{Replay, extents};
use super::{patience, records, topics};
use crate::broker::{Broker, BrokerResult, Write};
use crate::config::Settings;
use crate::error::Result;

/// A key and its value.
pub(crate) type Note = (String, Vec<u8>);

/// The latest value of each key in the topic, which is empty if it does not exist.
pub(crate) struct Notes {
    topic: String,
    values: BTreeMap<String, Vec<u8>>,
}

impl Notes {
    pub fn read(broker: &dyn Broker, settings: &Settings) -> Result<Self> {
        let (topic, mut values) = (topics::ledger(settings).name.to_string(), BTreeMap::new());
        if let Some((partition, offsets)) = extents(broker, &topic)?.into_iter().find(|(_, held)| !held.is_empty()) {
            Replay::new(broker)?.each(&partition, offsets, |_, record| {
                let key = String::from_utf8_lossy(record.key.unwrap_or_default()).into_owned();
                match record.value {
                    Some(value) => values.insert(key, value.to_vec()),
                    None => values.remove(&key),
                };
                Ok(())
            })?;
        }
        Ok(Self { topic, values })
    }

    /// By name.
    pub fn of_kind<T: DeserializeOwned>(&self, kind: &str) -> Result<BTreeMap<String, T>> {
        self.decode(|key| key.strip_prefix(kind)?.strip_prefix(':'))
    }

    /// Those whose key is just a topic's name, which cannot have a colon.
    pub(super) fn plain<T: DeserializeOwned>(&self) -> Result<BTreeMap<String, T>> {
        self.decode(|key| Some(key).filter(|key| !key.contains(':')))
    }

    fn decode<T: DeserializeOwned>(&self, name: impl Fn(&str) -> Option<&str>) -> Result<BTreeMap<String, T>> {
        let chosen = self.values.iter().filter_map(|(key, value)| Some((name(key)?, key, value)));
        let decoded = chosen.map(|(name, key, value)| match records::decode(value) {
            Ok(body) => Ok((name.to_owned(), body)),
            Err(reason) => Err(format!("the entry for `{key}` in topic `{}` {reason}", self.topic).into()),
        });
        decoded.collect()
    }

    pub fn note(kind: &str, name: &str, body: &impl Serialize) -> Note {
        (format!("{kind}:{name}"), records::encode(body))
    }

    pub fn write(broker: &dyn Broker, settings: &Settings, notes: &[Note]) -> Result<()> {
        if notes.is_empty() {
            return Ok(());
        }
        patience::until(&format!("write to topic `{}`", topics::ledger(settings).name), || {
            let mut writer = broker.writer(None)?;
            Self::send(&mut *writer, settings, notes)?;
            writer.flush().map(Some)
        })
    }

    pub fn send(writer: &mut dyn Write, settings: &Settings, notes: &[Note]) -> BrokerResult<()> {
        let topic = writer.open(&topics::ledger(settings).name)?;
        notes.iter().try_for_each(|(key, value)| records::send(writer, topic, Some(key.as_bytes()), value))
    }
}

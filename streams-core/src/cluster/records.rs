//! What instances write for each other: versioned JSON.
//!
//! Instances of different builds meet during an upgrade, so a sub-topology is named by its source topics.
//! Unknown fields are ignored, and so a field with a default can be added without raising the version.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::assign::{Owners, Standing};
use crate::broker::{BrokerError, BrokerResult, Destination, Write};
use crate::config::StaticShard;
use crate::record::Record;
use crate::time::Timestamp;

const VERSION: u32 = 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Control {
    Report(Report),
    Plan(Plan),
}

/// Who a member is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    /// Given by the broker, and never used twice.
    pub member_id: String,
    /// Survives restarts.
    pub instance: String,
    pub threads: usize,
    /// Where it serves HTTP, as `host:port`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<usize>,
}

/// What one member can run, and the state that it has.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Report {
    pub generation: i32,
    pub member: Identity,
    pub zone: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    pub shard: Option<StaticShard>,
    pub subtopologies: Vec<Offer>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Offer {
    /// Sorted.
    pub sources: Vec<String>,
    pub partitions: usize,
    /// The topics that match those of `sources` that are patterns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub matched: Vec<String>,
    pub logged_stores: usize,
    /// A partition, how the member has it, and the sum of its changelog offsets.
    pub state: Vec<(usize, Standing, i64)>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Plan {
    pub generation: i32,
    /// [`Owners`] are indexes into this.
    pub members: Vec<Identity>,
    pub subtopologies: Vec<Placement>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Placement {
    pub sources: Vec<String>,
    /// By partition.
    pub tasks: Vec<Owners>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Unreadable {
    #[error("has format version {0}, and this build reads only version {VERSION}. Run the newer build here too")]
    Newer(u32),
    #[error("was not written by this library: {0}")]
    Foreign(#[from] serde_json::Error),
    #[error("has a count or a position that is out of range")]
    OutOfRange,
}

pub(super) fn encode(body: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(&(VERSION, body)).expect("the records have no map whose keys JSON could refuse")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    let (version, body): (u32, &serde_json::value::RawValue) = serde_json::from_slice(bytes)?;
    if version > VERSION {
        return Err(Unreadable::Newer(version));
    }
    Ok(serde_json::from_str(body.get())?)
}

/// Queues a record for a topic's only partition.
pub(super) fn send(writer: &mut dyn Write, to: Destination, key: Option<&[u8]>, value: &[u8]) -> BrokerResult<()> {
    // This is Kafka's "no timestamp", with which retention goes by when the record was written.
    let sent = writer.send(to, 0, &Record::new(key, Some(value), Timestamp(-1)));
    sent.map_err(|reason| {
        BrokerError::Fatal(format!("a control record of {} bytes was refused: {reason}", value.len()))
    })
}

//! What a task commits beside its offsets, as their metadata.

use serde::{Deserialize, Serialize};

use crate::component::{KeptTimes, SweepPositions, WallDeadlines};
use crate::error::Result;
use crate::time::Timestamp;

const VERSION: u32 = 1;
/// Kafka limits the metadata's length. After a restart, a sweep may visit again the keys that share this many bytes.
const LONGEST_POSITION: usize = 200;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Progress {
    #[serde(rename = "v")]
    version: u32,
    /// Differs in every commit, so a worker can tell whether anybody has committed the task since it did.
    pub stamp: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream_time: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "WallDeadlines::is_empty")]
    pub deadlines: WallDeadlines,
    #[serde(default, skip_serializing_if = "KeptTimes::is_empty")]
    pub watermarks: KeptTimes,
    #[serde(default, skip_serializing_if = "SweepPositions::is_empty")]
    pub sweeps: SweepPositions,
}

impl Progress {
    pub fn new(stamp: String, stream_time: Timestamp, deadlines: WallDeadlines, watermarks: KeptTimes) -> Self {
        Self {
            version: VERSION,
            stamp,
            stream_time: Some(stream_time).filter(|time| *time != Timestamp::MIN),
            deadlines,
            watermarks,
            sweeps: SweepPositions::new(),
        }
    }

    /// Says only that the offset is this library's.
    pub fn blank(stamp: &str) -> Self {
        Self::new(stamp.to_owned(), Timestamp::MIN, WallDeadlines::new(), KeptTimes::new())
    }

    pub fn with_sweeps(mut self, sweeps: &SweepPositions) -> Self {
        self.sweeps.clone_from(sweeps);
        self.sweeps.values_mut().for_each(|position| position.truncate(LONGEST_POSITION));
        self
    }

    pub fn encode(&self) -> Result<String> {
        Ok(serde_json::to_string(self)?)
    }

    /// `None` for metadata that another program wrote, such as Kafka's tool for resetting offsets.
    pub fn decode(metadata: &str) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }

        match serde_json::from_str(metadata) {
            Ok(Versioned { v: VERSION }) => Ok(Some(serde_json::from_str(metadata)?)),
            Ok(Versioned { v }) => Err(format!("its offset has metadata of version {v}; upgrade this program").into()),
            Err(_) => Ok(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_keeps_opening() -> Result<()> {
        let stored = r#"{"v":1,"stamp":"m/3/7","stream_time":1000,"deadlines":{"42":2000},"watermarks":{"7":999}}"#;
        let progress = Progress::new(
            "m/3/7".into(),
            Timestamp(1000),
            [(42, Timestamp(2000))].into(),
            [(7, Timestamp(999))].into(),
        );
        assert_eq!(progress.encode()?, stored);
        assert_eq!(Progress::decode(stored)?, Some(progress));
        Ok(())
    }

    #[test]
    fn foreign_metadata_is_ignored_and_a_newer_version_refused() -> Result<()> {
        assert_eq!((Progress::decode("")?, Progress::decode("AgAAAAAAAAPo")?), (None, None));
        assert!(Progress::decode(r#"{"v":2}"#).unwrap_err().to_string().contains("upgrade"));
        Ok(())
    }

    #[test]
    fn fuzz_metadata_that_is_read_can_be_committed_again() {
        let valid = r#"{"v":1,"stamp":"m/3/7","stream_time":9,"deadlines":{"42":20},"watermarks":{"7":8},"sweeps":{"5":[1,2]}}"#;
        assert!(Progress::decode(valid).unwrap().is_some());
        streams_fuzz::text(&[valid], |text| {
            if let Ok(Some(progress)) = Progress::decode(text) {
                assert_eq!(Progress::decode(&progress.encode().unwrap()).unwrap(), Some(progress));
            }
        });
    }
}

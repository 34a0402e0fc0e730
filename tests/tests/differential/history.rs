//! The records that go in and come out.

use std::fmt;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

const LENGTH: usize = 120;
/// Few enough that every key is often updated, deleted and referred to.
const KEYS: u32 = 5;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub key: String,
    pub value: Option<String>,
    pub timestamp: i64,
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} = {} at {}", self.key, self.value.as_deref().unwrap_or("null"), self.timestamp)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Topic {
    A,
    B,
    C,
}

pub type History = Vec<(Topic, Message)>;

/// Updates and deletes, with times that are out of order and often equal.
///
/// A value such as `k3:17` is a foreign key and a serial number. The foreign key may be missing, as in `:17`.
pub fn random(random: &mut Rng, topics: &[Topic]) -> History {
    let key = |random: &mut Rng| format!("k{}", random.u32(..KEYS));
    let event = |serial| {
        let foreign_key = if random.u32(..6) == 0 { String::new() } else { key(random) };
        let value = (random.u32(..5) != 0).then(|| format!("{foreign_key}:{serial}"));
        let timestamp = 1000 + 10 * (serial as i64 / 2 - random.i64(0..8));
        (topics[random.usize(..topics.len())], Message { key: key(random), value, timestamp })
    };
    (0..LENGTH).map(event).collect()
}

pub fn foreign_key(value: &str) -> Option<String> {
    value.split(':').next().filter(|key| !key.is_empty()).map(String::from)
}

/// The foreign key as a group, where a missing one is a group too.
pub fn group(value: &str) -> String {
    foreign_key(value).unwrap_or_else(|| "none".into())
}

pub fn serial(value: &str) -> i64 {
    value.rsplit(':').next().and_then(|serial| serial.parse().ok()).expect("a value ends with its serial number")
}

//! A `queryable` store, as the HTTP server sees it.

use std::ops::RangeInclusive;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::Route;
use crate::error::Result;
use crate::store::Wanted;
use crate::time::Timestamp;

/// Turns a URL's parameters into a search, and what is found into JSON.
#[derive(Clone, Copy)]
pub struct Served {
    pub(crate) plan: fn(&Asked<'_>, &Route<'_>) -> Result<Plan>,
    pub(crate) show: Show,
}

/// From an entry's key and value. `None` if it was not asked for: a range of keys finds all their times.
type Show = fn(&[u8], &[u8], &Asked<'_>) -> Result<Option<Shown>>;

/// Keys are JSON, or bare text where the key is a string.
pub(crate) struct Asked<'a> {
    pub key: Option<&'a str>,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
    /// Of windows' starts, sessions or versions.
    pub times: Option<RangeInclusive<Timestamp>>,
    /// Asks for the version that held then.
    pub at: Option<Timestamp>,
}

impl Asked<'_> {
    pub fn times(&self) -> RangeInclusive<Timestamp> {
        self.times.clone().unwrap_or(Timestamp::MIN..=Timestamp::MAX)
    }
}

/// Text stands for itself wherever the type takes a string, so that `key=hello` needs no quotes.
pub(crate) fn parse_key<K: DeserializeOwned>(parameter: &str, text: &str) -> Result<K> {
    let key = serde_json::from_value(text.into()).or_else(|_| serde_json::from_str(text));
    Ok(key.map_err(|cause| format!("`{parameter}` is not this store's key, as JSON: {cause}"))?)
}

pub(crate) struct Plan {
    pub wanted: Wanted,
    /// The bytes that choose the one partition to ask; otherwise all are asked.
    pub placing: Option<Vec<u8>>,
}

#[derive(Serialize)]
pub(crate) struct Shown {
    pub key: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<Timestamp>,
    pub value: Box<RawValue>,
}

impl Shown {
    pub fn new(key: &impl Serialize, value: &impl Serialize) -> Result<Self> {
        Ok(Self { key: to_raw_value(key)?, start: None, end: None, timestamp: None, value: to_raw_value(value)? })
    }
}

//! A `queryable` store, as the HTTP server sees it.

use std::ops::RangeInclusive;

use serde_json::value::RawValue;

use super::Route;
use crate::error::Result;
use crate::store::Wanted;
use crate::time::Timestamp;

/// Turns a URL's parameters into a search, and what is found into JSON.
#[derive(Clone, Copy)]
pub struct Served {
    pub(crate) plan: fn(&Asked<'_>, &Route<'_>) -> Result<Plan>,
    /// From an entry's key and value.
    pub(crate) show: fn(&[u8], &[u8]) -> Result<Shown>,
}

/// Keys are JSON, or bare text where the key is a string.
pub(crate) struct Asked<'a> {
    pub key: Option<&'a str>,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
    /// Of windows.
    pub starts: Option<RangeInclusive<Timestamp>>,
}

pub(crate) struct Plan {
    pub wanted: Wanted,
    /// The bytes that choose the one partition to ask; otherwise all are asked.
    pub placing: Option<Vec<u8>>,
}

#[derive(serde::Serialize)]
pub(crate) struct Shown {
    pub key: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Timestamp>,
    pub value: Box<RawValue>,
}

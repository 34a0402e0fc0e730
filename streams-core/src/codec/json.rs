//! JSON, for topics that others read.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Codec, Notation};
use crate::error::Result;

/// Compact JSON, with fields in their declared order.
#[derive(Debug)]
pub struct Json;

impl<T: Serialize + DeserializeOwned> Codec<T> for Json {
    const NAME: &'static str = "json";
    const NOTATION: Notation = Notation::Json;

    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        Ok(serde_json::to_writer(out, value)?)
    }

    fn decode(bytes: &[u8]) -> Result<T> {
        Ok(serde_json::from_slice(bytes)?)
    }
}

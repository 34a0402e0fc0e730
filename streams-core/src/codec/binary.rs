//! The default encoding of stored values.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Codec;
use crate::error::Result;

/// MessagePack with field names, so that a new `#[serde(default)]` field keeps old state readable.
#[derive(Debug)]
pub struct Binary;

impl<T: Serialize + DeserializeOwned> Codec<T> for Binary {
    const NAME: &'static str = "binary";

    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        Ok(rmp_serde::encode::write_named(out, value)?)
    }

    fn decode(bytes: &[u8]) -> Result<T> {
        Ok(rmp_serde::from_slice(bytes)?)
    }
}

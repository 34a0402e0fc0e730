//! The default encoding of stored keys.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Codec;
use crate::error::Result;

/// Bytes that sort as a derived `Ord` does.
#[derive(Debug)]
pub struct Ordered;

impl<T: Serialize + DeserializeOwned> Codec<T> for Ordered {
    const NAME: &'static str = "ordered";

    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        Ok(value.serialize(&mut memcomparable::Serializer::new(out))?)
    }

    fn decode(bytes: &[u8]) -> Result<T> {
        Ok(memcomparable::from_slice(bytes)?)
    }
}

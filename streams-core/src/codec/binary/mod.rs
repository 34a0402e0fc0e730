//! The default encoding of stored values.
//!
//! MessagePack libraries write `Some(None)` and `Some(())` as they write `None`, so such a value would change at
//! its first restore. That is why this one is our own.

mod read;
mod write;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Codec;
use super::input::Input;
use crate::error::Result;

const NIL: u8 = 0xc0;
/// MessagePack leaves this marker unused. It stands for a `Some` around a value that starts with `NIL` or `SOME`.
const SOME: u8 = 0xc1;
const FIXEXT_16: u8 = 0xd8;
/// The extension types of integers that need more than 64 bits.
const EXT_I128: u8 = 1;
const EXT_U128: u8 = 2;

/// MessagePack with field names, so that a new `#[serde(default)]` field keeps old state readable.
#[derive(Debug)]
pub struct Binary;

impl<T: Serialize + DeserializeOwned> Codec<T> for Binary {
    const NAME: &'static str = "binary";

    #[inline]
    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        Ok(value.serialize(&mut write::Writer::new(out))?)
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Result<T> {
        let mut reader = read::Reader(Input::new(bytes));
        let value = T::deserialize(&mut reader)?;
        reader.0.finish()?;
        Ok(value)
    }
}

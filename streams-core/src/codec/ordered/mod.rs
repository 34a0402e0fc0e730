//! The default encoding of stored keys.

mod read;
mod write;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Codec;
use crate::error::Result;

/// Ends a string, a list or a map, and stands for `None`.
const END: u8 = 0;
/// Comes before each item of a list or a map, and before the value in a `Some`.
const MORE: u8 = 1;
/// In a string, comes before a byte that is `END` or itself.
const ESCAPE: u8 = 1;
/// Comes before an enum's variant number, if that needs more than a byte.
const WIDE_VARIANT: u8 = u8::MAX;

/// Bytes that sort as a derived `Ord` does.
///
/// They name no fields and no types. So a key cannot gain a field, nor use serde's `flatten`, `untagged`, `tag` or
/// `skip_serializing_if`, and an enum can gain variants only at its end.
#[derive(Debug)]
pub struct Ordered;

impl Ordered {
    /// Encodes borrowed forms too.
    #[inline]
    pub(crate) fn write(value: &(impl Serialize + ?Sized), out: &mut Vec<u8>) -> Result<()> {
        Ok(value.serialize(&mut write::Writer::new(out))?)
    }
}

impl<T: Serialize + DeserializeOwned> Codec<T> for Ordered {
    const NAME: &'static str = "ordered";

    #[inline]
    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()> {
        Self::write(value, out)
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Result<T> {
        let mut reader = read::Reader(super::input::Input::new(bytes));
        let value = T::deserialize(&mut reader)?;
        reader.0.finish()?;
        Ok(value)
    }
}

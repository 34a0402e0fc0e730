//! The bytes of Kafka's own serializers.

use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::{Codec, Format, Message, Notation};
use crate::error::Result;

/// The bytes of Java's `Serdes`: the default codec of text, numbers, booleans, byte vectors and UUIDs.
#[derive(Debug)]
pub struct Java;

impl Codec<String> for Java {
    const NAME: &'static str = "string";
    const NOTATION: Notation = Notation::Text;

    fn encode(value: &String, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(value.as_bytes());
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<String> {
        Ok(str::from_utf8(bytes)?.to_owned())
    }
}

impl Codec<Vec<u8>> for Java {
    const NAME: &'static str = "bytes";

    fn encode(value: &Vec<u8>, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(value);
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<Vec<u8>> {
        Ok(bytes.to_vec())
    }
}

impl Codec<Uuid> for Java {
    const NAME: &'static str = "uuid";
    const NOTATION: Notation = Notation::Text;

    fn encode(value: &Uuid, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(value.hyphenated().encode_lower(&mut Uuid::encode_buffer()).as_bytes());
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<Uuid> {
        Ok(Uuid::try_parse_ascii(bytes)?)
    }
}

impl Codec<bool> for Java {
    const NAME: &'static str = "bool";
    const NOTATION: Notation = through_serde::<bool>();

    fn encode(value: &bool, out: &mut Vec<u8>) -> Result<()> {
        out.push(u8::from(*value));
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<bool> {
        match bytes {
            [0] => Ok(false),
            [1] => Ok(true),
            _ => Err("a `bool` is one byte, 0 or 1".into()),
        }
    }
}

macro_rules! big_endian {
    ($($number:ty),*) => {$(
        impl Codec<$number> for Java {
            const NAME: &'static str = stringify!($number);
            const NOTATION: Notation = through_serde::<$number>();

            fn encode(value: &$number, out: &mut Vec<u8>) -> Result<()> {
                out.extend_from_slice(&value.to_be_bytes());
                Ok(())
            }

            fn decode(bytes: &[u8]) -> Result<$number> {
                let (name, size) = (stringify!($number), size_of::<$number>());
                let wrong_length = |_| format!("`{name}` takes {size} big-endian bytes, not {}", bytes.len());
                Ok(<$number>::from_be_bytes(bytes.try_into().map_err(wrong_length)?))
            }
        }
    )*};
}
big_endian!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

macro_rules! default_codec {
    ($($message:ty),*) => {$(
        impl Message for $message {
            const FORMAT: Format<Self> = Format::of::<Java>();
        }
    )*};
}
default_codec!(String, Vec<u8>, Uuid, bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

const fn through_serde<T: Serialize + DeserializeOwned>() -> Notation
where
    Java: Codec<T>,
{
    Notation::Converted {
        to_json: |bytes| Ok(serde_json::to_string(&<Java as Codec<T>>::decode(bytes)?)?),
        from_json: |json| {
            let mut bytes = Vec::new();
            Java::encode(&serde_json::from_str::<T>(json)?, &mut bytes)?;
            Ok(bytes)
        },
    }
}

//! The bytes of Kafka's own serializers.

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
    const NOTATION: Notation = Notation::through_serde::<Self, bool>();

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
            const NOTATION: Notation = Notation::through_serde::<Self, $number>();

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
    )*
        pub(super) const NAMES: &[&str] = &[$(<Java as Codec<$message>>::NAME),*];
    };
}
default_codec!(String, Vec<u8>, Uuid, bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn same<T: Message + PartialEq + std::fmt::Debug>(value: T, java: Option<&[u8]>) {
        assert_eq!(T::FORMAT.encode(&value, &mut Vec::new()).unwrap(), java);
        assert_eq!(T::FORMAT.decode(java).unwrap(), value);
    }

    #[test]
    fn values_have_the_bytes_of_javas_serdes() {
        same("São".to_owned(), Some(b"S\xc3\xa3o"));
        same(-2_i16, Some(&[0xff, 0xfe]));
        same(258_i32, Some(&[0, 0, 1, 2]));
        same(1000_i64, Some(&[0, 0, 0, 0, 0, 0, 3, 0xe8]));
        same(1.5_f32, Some(&[0x3f, 0xc0, 0, 0]));
        same(-2.0_f64, Some(&[0xc0, 0, 0, 0, 0, 0, 0, 0]));
        same(true, Some(&[1]));
        same(Uuid::from_u128(0xAB), Some(b"00000000-0000-0000-0000-0000000000ab"));
        same(vec![0_u8, 255], Some(&[0, 255]));
    }

    #[test]
    fn null_differs_from_empty() {
        same(Some(String::new()), Some(b""));
        same(None::<String>, None);
        same((), None);
        assert!(String::FORMAT.decode(None).is_err());
    }

    #[test]
    fn bytes_of_another_type_are_refused() {
        assert_eq!(i64::FORMAT.decode(Some(b"12")).unwrap_err().to_string(), "`i64` takes 8 big-endian bytes, not 2");
        assert!(bool::FORMAT.decode(Some(&[2])).is_err());
        assert!(String::FORMAT.decode(Some(&[0xff])).is_err());
        assert!(Uuid::FORMAT.decode(Some(&[0; 16])).is_err());
    }
}

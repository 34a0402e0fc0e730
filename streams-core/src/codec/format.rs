//! A codec as a value, together with the rule for null.

use super::{Codec, Message, Notation};
use crate::error::Result;

/// The codec of one key or value, and whether it can be null.
pub struct Format<T> {
    pub(crate) encoding: Encoding,
    /// Appends the bytes, and returns false for null.
    pub(super) write: fn(&T, &mut Vec<u8>) -> Result<bool>,
    pub(super) read: fn(Option<&[u8]>) -> Result<T>,
}

/// What can be said of a [`Format`] without its type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encoding {
    pub name: &'static str,
    pub notation: Notation,
    /// How many bytes at the end of a key have no say in its partition.
    pub unplaced: usize,
}

impl Encoding {
    /// Whether these are the bytes of one of Kafka's own serializers, which every producer writes alike.
    pub fn is_java(&self) -> bool {
        super::java::NAMES.contains(&self.name)
    }
}

impl<T> Clone for Format<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Format<T> {}

impl<T> Format<T> {
    /// Uses `C`, and refuses null.
    pub const fn of<C: Codec<T>>() -> Self {
        Self {
            encoding: Encoding { name: C::NAME, notation: C::NOTATION, unplaced: 0 },
            write: |value, out| C::encode(value, out).map(|()| true),
            read: |bytes| C::decode(bytes.ok_or("it is null, but its type is not an `Option`")?),
        }
    }

    /// Overwrites `buffer` with the value's bytes. `None` is null.
    pub(crate) fn encode<'a>(&self, value: &T, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>> {
        buffer.clear();
        Ok((self.write)(value, buffer)?.then_some(buffer))
    }

    pub(crate) fn decode(&self, bytes: Option<&[u8]>) -> Result<T> {
        (self.read)(bytes)
    }
}

impl<T> Format<Option<T>> {
    /// Uses `C` for `Some`, and null for `None`.
    pub const fn nullable<C: Codec<T>>() -> Self {
        Self {
            encoding: Format::of::<C>().encoding,
            write: |value, out| value.as_ref().map_or(Ok(false), |value| C::encode(value, out).map(|()| true)),
            read: |bytes| bytes.map(C::decode).transpose(),
        }
    }
}

impl<T: Message> Message for Option<T> {
    const FORMAT: Format<Self> = Format {
        encoding: T::FORMAT.encoding,
        write: |value, out| value.as_ref().map_or(Ok(false), |value| (T::FORMAT.write)(value, out)),
        read: |bytes| bytes.map(|bytes| T::FORMAT.decode(Some(bytes))).transpose(),
    };
}

/// Always null, like Java's `Void`.
impl Message for () {
    const FORMAT: Format<Self> = Format {
        encoding: Encoding { name: "null", notation: Notation::Bytes, unplaced: 0 },
        write: |(), _| Ok(false),
        read: |bytes| match bytes {
            None => Ok(()),
            Some(_) => Err("its type is `()`, but it is not null; `Option<Vec<u8>>` accepts anything".into()),
        },
    };
}

//! A codec as a value, together with the rule for null.

use super::{Codec, Framing, Message, Notation, Writer, connect};
use crate::error::Result;

/// The codec of one key or value, and whether it can be null.
pub struct Format<T> {
    pub(crate) encoding: Encoding,
    /// Appends the bytes, and returns false for null.
    pub(super) write: fn(&T, &mut Vec<u8>) -> Result<bool>,
    pub(super) read: Read<T>,
}

type Read<T> = fn(Option<&[u8]>, Option<&Writer>) -> Result<T>;

/// What can be said of a [`Format`] without its type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encoding {
    pub name: &'static str,
    pub notation: Notation,
    /// How many bytes at the end of a key have no say in its partition.
    pub unplaced: usize,
    pub framing: Framing,
}

impl Encoding {
    /// Whether these are the bytes of one of Kafka's own serializers, which every producer writes alike.
    pub fn is_java(&self) -> bool {
        super::java::NAMES.contains(&self.name)
    }

    /// Whether its bytes start with the id of a schema in the registry.
    pub fn has_schema(&self) -> bool {
        matches!(self.framing, Framing::Registry(_))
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
            encoding: Encoding { name: C::NAME, notation: C::NOTATION, unplaced: 0, framing: C::FRAMING },
            write: |value, out| C::encode(value, out).map(|()| true),
            read: |bytes, writer| {
                C::decode_written(bytes.ok_or("it is null, but its type is not an `Option`")?, writer)
            },
        }
    }

    /// Overwrites `buffer` with the value's bytes. `None` is null.
    pub(crate) fn encode<'a>(&self, value: &T, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>> {
        buffer.clear();
        Ok((self.write)(value, buffer)?.then_some(buffer))
    }

    pub(crate) fn decode(&self, bytes: Option<&[u8]>) -> Result<T> {
        (self.read)(bytes, None)
    }

    pub(crate) fn decode_written(&self, bytes: Option<&[u8]>, writer: Option<&Writer>) -> Result<T> {
        (self.read)(bytes, writer)
    }
}

impl<T> Format<Option<T>> {
    /// Uses `C` for `Some`, and null for `None`.
    pub const fn nullable<C: Codec<T>>() -> Self {
        Self {
            encoding: Format::of::<C>().encoding,
            write: |value, out| value.as_ref().map_or(Ok(false), |value| C::encode(value, out).map(|()| true)),
            read: |bytes, writer| unless_null(bytes, C::FRAMING, |bytes| C::decode_written(bytes, writer)),
        }
    }
}

impl<T: Message> Message for Option<T> {
    const FORMAT: Format<Self> = Format {
        encoding: T::FORMAT.encoding,
        write: |value, out| value.as_ref().map_or(Ok(false), |value| (T::FORMAT.write)(value, out)),
        read: |bytes, writer| unless_null(bytes, T::FORMAT.encoding.framing, |it| (T::FORMAT.read)(Some(it), writer)),
    };
}

#[inline]
fn unless_null<T>(bytes: Option<&[u8]>, framing: Framing, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<Option<T>> {
    match bytes.map(read).transpose() {
        Err(_) if matches!(framing, Framing::Connect(_)) && bytes.is_some_and(connect::is_null) => Ok(None),
        outcome => outcome,
    }
}

/// Always null, like Java's `Void`.
impl Message for () {
    const FORMAT: Format<Self> = Format {
        encoding: Encoding { name: "null", notation: Notation::Bytes, unplaced: 0, framing: Framing::Bare },
        write: |(), _| Ok(false),
        read: |bytes, _| match bytes {
            None => Ok(()),
            Some(_) => Err("its type is `()`, but it is not null; `Option<Vec<u8>>` accepts anything".into()),
        },
    };
}

//! The forms in which a key, or the start of one, can be given to a store.

use std::ops::Bound;

use serde::Serialize;
use uuid::Uuid;

use super::bytes::{Bytes, Limit, Span};
use crate::codec::{Codec, Format, Java, Key, Ordered};
use crate::error::Result;

/// A key of type `K`, or a borrowed form of one: `str` for `String`, and a slice for a `Vec`.
#[diagnostic::on_unimplemented(message = "this store's keys are `{K}`, not `{Self}`")]
pub trait Lookup<K> {
    #[doc(hidden)]
    fn write(&self, encoder: &mut KeyEncoder<K>) -> Result<()>;
}

/// The start of a key of type `K`: the first characters of a `String`, the first bytes of a `Vec<u8>`, or the first
/// fields of a tuple.
#[diagnostic::on_unimplemented(message = "`{Self}` is not the start of a `{K}`")]
pub trait Prefix<K> {
    #[doc(hidden)]
    fn write(&self, encoder: &mut KeyEncoder<K>) -> Result<()>;
}

/// Encodes one store's keys, without allocating.
pub struct KeyEncoder<K> {
    pub(super) format: Format<K>,
    pub(super) bytes: Vec<u8>,
    /// Lends its allocation to borrowed keys, since a codec takes only the owned type.
    spare: Option<K>,
}

impl<K> KeyEncoder<K> {
    pub(super) fn new(format: Format<K>) -> Self {
        Self { format, bytes: Vec::new(), spare: None }
    }

    /// The encoded keys between two bounds. A bound of only the first fields sorts before all its keys.
    pub(super) fn span<A, B>(&mut self, start: Bound<&A>, end: Bound<&B>) -> Result<Span>
    where
        A: Lookup<K> + ?Sized,
        B: Lookup<K> + ?Sized,
    {
        let start = match start {
            Bound::Included(key) => key.write(self).map(|()| Bytes::new(&self.bytes))?,
            Bound::Excluded(key) => key.write(self).map(|()| Bytes::after(&self.bytes))?,
            Bound::Unbounded => Bytes::EMPTY,
        };
        let end = match end {
            Bound::Included(key) => key.write(self).map(|()| Limit::Before(Bytes::after(&self.bytes)))?,
            Bound::Excluded(key) => key.write(self).map(|()| Limit::Before(Bytes::new(&self.bytes)))?,
            Bound::Unbounded => Limit::End,
        };
        Ok(Span { start, end })
    }

    pub(super) fn check_order(&self, store: &str) -> Result<()> {
        if self.keeps_order() {
            return Ok(());
        }
        let (codec, advice) =
            (self.format.encoding.name, "remove `key =` from its `#[state_store]`, or filter `iter()`");
        Err(format!("store `{store}` has no ranges, as `{codec}` keys are not in order; {advice}").into())
    }

    /// Whether the encoded keys sort as the keys do.
    pub(super) fn keeps_order(&self) -> bool {
        const ORDERED: &[&str] = &[
            <Ordered as Codec<()>>::NAME,
            <Java as Codec<String>>::NAME,
            <Java as Codec<Vec<u8>>>::NAME,
            <Java as Codec<Uuid>>::NAME,
            <Java as Codec<bool>>::NAME,
            <Java as Codec<u8>>::NAME,
            <Java as Codec<u16>>::NAME,
            <Java as Codec<u32>>::NAME,
            <Java as Codec<u64>>::NAME,
        ];
        ORDERED.contains(&self.format.encoding.name)
    }

    fn is_default(&self) -> bool {
        self.format.encoding.name == <Ordered as Codec<()>>::NAME
    }

    #[inline]
    fn owned(&mut self, key: &K) -> Result<()> {
        self.format.encode(key, &mut self.bytes)?.ok_or("a store's key cannot be null")?;
        Ok(())
    }

    #[inline]
    fn borrowed<Q: ?Sized + ToOwned<Owned = K>>(&mut self, key: &Q) -> Result<()> {
        let spare = match self.spare.take() {
            Some(mut spare) => {
                key.clone_into(&mut spare);
                spare
            }
            None => key.to_owned(),
        };
        let written = self.owned(&spare);
        self.spare = Some(spare);
        written
    }

    /// The start of a string or a list, which the default codec would end with a terminator.
    fn unterminated<Q: ?Sized + ToOwned<Owned = K>>(&mut self, start: &Q) -> Result<()> {
        self.borrowed(start)?;
        if self.is_default() {
            self.bytes.pop();
        }
        Ok(())
    }

    /// Only for the default codec, which joins fields with nothing between them.
    #[inline]
    fn fields(&mut self, fields: &(impl Serialize + ?Sized)) -> Result<()> {
        self.bytes.clear();
        Ordered::write(fields, &mut self.bytes)
    }
}

impl<K: Key> Lookup<K> for K {
    #[inline]
    fn write(&self, encoder: &mut KeyEncoder<K>) -> Result<()> {
        encoder.owned(self)
    }
}

impl Lookup<String> for str {
    #[inline]
    fn write(&self, encoder: &mut KeyEncoder<String>) -> Result<()> {
        encoder.borrowed(self)
    }
}

impl<T: Clone> Lookup<Vec<T>> for [T] {
    fn write(&self, encoder: &mut KeyEncoder<Vec<T>>) -> Result<()> {
        encoder.borrowed(self)
    }
}

/// A composite key, or its first fields, as a tuple of references: `Parts((start, &key))` spares a clone.
/// The store must have the default key codec, and nothing checks that the fields are those of its key.
pub(crate) struct Parts<T>(pub T);

impl<K, T: Serialize> Lookup<K> for Parts<T> {
    #[inline]
    fn write(&self, encoder: &mut KeyEncoder<K>) -> Result<()> {
        encoder.fields(&self.0)
    }
}

impl<K, T: Serialize> Prefix<K> for Parts<T> {
    fn write(&self, encoder: &mut KeyEncoder<K>) -> Result<()> {
        encoder.fields(&self.0)
    }
}

impl Prefix<String> for str {
    fn write(&self, encoder: &mut KeyEncoder<String>) -> Result<()> {
        encoder.unterminated(self)
    }
}

impl Prefix<String> for String {
    fn write(&self, encoder: &mut KeyEncoder<String>) -> Result<()> {
        encoder.unterminated(self)
    }
}

impl Prefix<Vec<u8>> for [u8] {
    fn write(&self, encoder: &mut KeyEncoder<Vec<u8>>) -> Result<()> {
        encoder.unterminated(self)
    }
}

macro_rules! first_fields {
    ($(<$($field:ident),*> $prefix:ty => $key:ty;)*) => {$(
        impl<$($field: Key),*> Prefix<$key> for $prefix {
            fn write(&self, encoder: &mut KeyEncoder<$key>) -> Result<()> {
                encoder.fields(self)
            }
        }
    )*};
}
first_fields! {
    <A, B> A => (A, B);
    <B> str => (String, B);
    <A, B, C> A => (A, B, C);
    <B, C> str => (String, B, C);
    <A, B, C> (A, B) => (A, B, C);
}

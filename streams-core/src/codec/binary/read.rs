//! From MessagePack to a value.

use serde::de::{self, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, Visitor};

use super::{EXT_I128, EXT_U128, FIXEXT_16, NIL, SOME};
use crate::codec::input::{Failure, Input};

const MAP_OF_ONE: u8 = 0x81;

type Names = &'static [&'static str];

pub(super) struct Reader<'de>(pub Input<'de>);

impl<'de> Reader<'de> {
    /// Takes the next byte if it is `marker`.
    #[inline]
    fn skip(&mut self, marker: u8) -> bool {
        self.0.rest.strip_prefix(&[marker]).map(|rest| self.0.rest = rest).is_some()
    }

    /// A big-endian number of 2 to the `power` bytes.
    #[inline]
    fn number(&mut self, power: u8) -> Result<u64, Failure> {
        Ok(self.0.take(1 << power)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    #[inline]
    fn text(&mut self, length: u64) -> Result<&'de str, Failure> {
        str::from_utf8(self.0.take(length as usize)?).map_err(Failure::custom)
    }

    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        self.0.descend()?;
        read(self).inspect(|_| self.0.ascend())
    }

    #[inline]
    fn items<T>(
        &mut self,
        left: u64,
        visit: impl FnOnce(&mut Items<'_, 'de>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.nested(|reader| {
            let mut items = Items { reader, left };
            let value = visit(&mut items)?;
            if items.left == 0 { Ok(value) } else { Err(Failure::custom("it has more items than its type")) }
        })
    }

    /// Reads a header once for every visitor type, which keeps the generic code small.
    #[inline]
    fn token(&mut self) -> Result<Token<'de>, Failure> {
        let marker = self.0.byte()?;
        Ok(match marker {
            0x00..=0x7f => Token::Unsigned(marker.into()),
            0x80..=0x8f => Token::Map((marker & 0xf).into()),
            0x90..=0x9f => Token::Array((marker & 0xf).into()),
            0xa0..=0xbf => Token::Text(self.text((marker & 0x1f).into())?),
            NIL => Token::Nil,
            SOME => Token::Some,
            0xc2 | 0xc3 => Token::Bool(marker == 0xc3),
            0xc4..=0xc6 => Token::Bytes(self.number(marker - 0xc4).and_then(|length| self.0.take(length as usize))?),
            0xca => Token::Single(f32::from_be_bytes(self.0.array()?)),
            0xcb => Token::Double(f64::from_be_bytes(self.0.array()?)),
            0xcc..=0xcf => Token::Unsigned(self.number(marker - 0xcc)?),
            0xd0..=0xd3 => {
                let unused_bits = 64 - (8 << (marker - 0xd0));
                Token::Signed((self.number(marker - 0xd0)? << unused_bits).cast_signed() >> unused_bits)
            }
            FIXEXT_16 if self.skip(EXT_I128) => Token::WideSigned(self.0.array()?),
            FIXEXT_16 if self.skip(EXT_U128) => Token::WideUnsigned(self.0.array()?),
            0xd9..=0xdb => Token::Text(self.number(marker - 0xd9).and_then(|length| self.text(length))?),
            0xdc | 0xdd => Token::Array(self.number(marker - 0xdb)?),
            0xde | 0xdf => Token::Map(self.number(marker - 0xdd)?),
            0xe0..=0xff => Token::Signed(marker.cast_signed().into()),
            _ => return Err(Failure::custom("it holds an unknown MessagePack extension")),
        })
    }
}

enum Token<'de> {
    Nil,
    Some,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    WideUnsigned([u8; 16]),
    WideSigned([u8; 16]),
    Single(f32),
    Double(f64),
    Text(&'de str),
    Bytes(&'de [u8]),
    Array(u64),
    Map(u64),
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Failure;

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match self.token()? {
            Token::Nil => visitor.visit_unit(),
            Token::Some => self.nested(|reader| visitor.visit_some(reader)),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Unsigned(number) => visitor.visit_u64(number),
            Token::Signed(number) => visitor.visit_i64(number),
            Token::WideUnsigned(bytes) => visitor.visit_u128(u128::from_be_bytes(bytes)),
            Token::WideSigned(bytes) => visitor.visit_i128(i128::from_be_bytes(bytes)),
            Token::Single(number) => visitor.visit_f32(number),
            Token::Double(number) => visitor.visit_f64(number),
            Token::Text(text) => visitor.visit_borrowed_str(text),
            Token::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Token::Array(length) => self.items(length, |items| visitor.visit_seq(items)),
            Token::Map(length) => self.items(length, |items| visitor.visit_map(items)),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        if self.skip(NIL) {
            return visitor.visit_none();
        }
        self.skip(SOME);
        self.nested(|reader| visitor.visit_some(reader))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: Names, visitor: V) -> Result<V::Value, Failure> {
        if self.skip(MAP_OF_ONE) {
            return self.nested(|reader| visitor.visit_enum(reader));
        }
        match self.token()? {
            Token::Text(name) => visitor.visit_enum(name.into_deserializer()),
            _ => Err(Failure::custom("expected a variant of an enum")),
        }
    }
}

struct Items<'a, 'de> {
    reader: &'a mut Reader<'de>,
    left: u64,
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = Failure;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Failure> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.reader).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.reader.0.rest.len().min(self.left as usize))
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = Failure;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Failure> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Failure> {
        seed.deserialize(&mut *self.reader)
    }

    fn size_hint(&self) -> Option<usize> {
        de::SeqAccess::size_hint(self)
    }
}

impl<'de> de::EnumAccess<'de> for &mut Reader<'de> {
    type Error = Failure;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Failure> {
        Ok((seed.deserialize(&mut *self)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Reader<'de> {
    type Error = Failure;

    fn unit_variant(self) -> Result<(), Failure> {
        de::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Failure> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Failure> {
        self.deserialize_any(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: Names, visitor: V) -> Result<V::Value, Failure> {
        self.deserialize_any(visitor)
    }
}

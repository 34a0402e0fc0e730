//! From a key to its ordered bytes.

use serde::ser::{self, Error as _, Serialize, Serializer};

use super::{END, ESCAPE, MORE, WIDE_VARIANT};
use crate::codec::input::{Failure, descend};

type Done = Result<(), Failure>;

pub(super) struct Writer<'a> {
    out: &'a mut Vec<u8>,
    depth: usize,
}

impl<'a> Writer<'a> {
    #[inline]
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, depth: 0 }
    }

    #[inline]
    fn descend(&mut self) -> Result<&mut Self, Failure> {
        descend(&mut self.depth)?;
        Ok(self)
    }

    #[inline]
    fn ascend(&mut self, ending: &[u8]) -> Done {
        self.depth -= 1;
        self.put(ending)
    }

    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Done {
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn variant(&mut self, index: u32) -> Result<&mut Self, Failure> {
        match u8::try_from(index) {
            Ok(narrow) if narrow < WIDE_VARIANT => self.put(&[narrow])?,
            _ => (WIDE_VARIANT, index).serialize(&mut *self)?,
        }
        self.descend()
    }
}

/// Flipping the sign bit puts negative numbers first.
macro_rules! integers {
    ($($method:ident: $number:ty),*) => {$(
        #[inline]
        fn $method(self, number: $number) -> Done {
            self.put(&(number ^ <$number>::MIN).to_be_bytes())
        }
    )*};
}

impl Serializer for &mut Writer<'_> {
    type Ok = ();
    type Error = Failure;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    integers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64, serialize_i128: i128);
    integers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64, serialize_u128: u128);

    fn serialize_bool(self, value: bool) -> Done {
        self.serialize_u8(value.into())
    }

    /// In the order of `total_cmp`.
    fn serialize_f32(self, number: f32) -> Done {
        let bits = number.to_bits().cast_signed();
        self.serialize_i32(if bits < 0 { bits ^ i32::MAX } else { bits })
    }

    fn serialize_f64(self, number: f64) -> Done {
        let bits = number.to_bits().cast_signed();
        self.serialize_i64(if bits < 0 { bits ^ i64::MAX } else { bits })
    }

    fn serialize_char(self, value: char) -> Done {
        self.serialize_u32(value.into())
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        self.serialize_bytes(text.as_bytes())
    }

    #[inline]
    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        if bytes.iter().fold(true, |plain, &byte| plain & (byte > ESCAPE)) {
            self.out.extend_from_slice(bytes);
        } else {
            for &byte in bytes {
                if byte <= ESCAPE {
                    self.out.push(ESCAPE);
                }
                self.out.push(byte);
            }
        }
        self.put(&[END])
    }

    fn serialize_none(self) -> Done {
        self.put(&[END])
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        (MORE, value).serialize(self.descend()?)?;
        self.ascend(&[])
    }

    fn serialize_unit(self) -> Done {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Done {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &'static str, index: u32, _: &'static str) -> Done {
        self.variant(index)?.ascend(&[])
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, index: u32, _: &str, value: &T) -> Done {
        value.serialize(self.variant(index)?)?;
        self.ascend(&[])
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Failure> {
        self.descend()
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Self, Failure> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Self, Failure> {
        Ok(self)
    }

    fn serialize_tuple_variant(self, _: &'static str, index: u32, _: &'static str, _: usize) -> Result<Self, Failure> {
        self.variant(index)
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Self, Failure> {
        length.ok_or_else(|| Failure::custom("a key cannot use `#[serde(flatten)]`"))?;
        self.descend()
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Self, Failure> {
        Ok(self)
    }

    fn serialize_struct_variant(self, _: &'static str, index: u32, _: &'static str, _: usize) -> Result<Self, Failure> {
        self.variant(index)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

impl ser::SerializeSeq for &mut Writer<'_> {
    type Ok = ();
    type Error = Failure;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Done {
        (MORE, item).serialize(&mut **self)
    }

    fn end(self) -> Done {
        self.ascend(&[END])
    }
}

impl ser::SerializeMap for &mut Writer<'_> {
    type Ok = ();
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        (MORE, key).serialize(&mut **self)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        value.serialize(&mut **self)
    }

    fn end(self) -> Done {
        self.ascend(&[END])
    }
}

/// Fields follow each other with nothing between them. Only a variant is a level of nesting.
macro_rules! fields {
    ($($kind:ident::$method:ident($($name:ty)?), $levels:literal);*) => {$(
        impl ser::$kind for &mut Writer<'_> {
            type Ok = ();
            type Error = Failure;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? field: &T) -> Done {
                field.serialize(&mut **self)
            }

            $(fn skip_field(&mut self, name: $name) -> Done {
                Err(Failure::custom(format_args!("a key cannot use `skip_serializing_if`, as `{name}` does")))
            })?

            #[inline]
            fn end(self) -> Done {
                self.depth -= $levels;
                Ok(())
            }
        }
    )*};
}
fields!(
    SerializeTuple::serialize_element(), 0;
    SerializeTupleStruct::serialize_field(), 0;
    SerializeTupleVariant::serialize_field(), 1;
    SerializeStruct::serialize_field(&'static str), 0;
    SerializeStructVariant::serialize_field(&'static str), 1
);

//! The bytes whose hash chooses a key's partition in an internal topic.

use serde::ser::{Impossible, Serialize, Serializer};

use super::{Key, Ordered};
use crate::error::Result;

/// Overwrites `out` with Java's bytes for a primitive key, so that it lands where a Java producer would put it,
/// and with the ordered bytes for any other.
#[inline]
pub(crate) fn partitioning_bytes<K: Key>(key: &K, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    if key.serialize(Primitive { out, in_list: false }).is_err() {
        out.clear();
        Ordered::write(key, out)?;
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
#[error("the key is not primitive")]
struct Composite;

impl serde::ser::Error for Composite {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

type Done = Result<(), Composite>;
type Refused = Impossible<(), Composite>;

struct Primitive<'a> {
    out: &'a mut Vec<u8>,
    /// The only primitive list is a list of bytes.
    in_list: bool,
}

impl Primitive<'_> {
    #[inline]
    fn put(self, bytes: &[u8]) -> Done {
        if self.in_list {
            return Err(Composite);
        }
        self.out.extend_from_slice(bytes);
        Ok(())
    }
}

macro_rules! numbers {
    ($($method:ident: $number:ty),*) => {$(
        #[inline]
        fn $method(self, number: $number) -> Done {
            self.put(&number.to_be_bytes())
        }
    )*};
}

macro_rules! refuse {
    ($($method:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$result, Composite> {
            Err(Composite)
        }
    )*};
}

/// It is human-readable, by default, so a `Uuid` gives the text that Java writes.
impl Serializer for Primitive<'_> {
    type Ok = ();
    type Error = Composite;
    type SerializeSeq = Self;
    type SerializeTuple = Refused;
    type SerializeTupleStruct = Refused;
    type SerializeTupleVariant = Refused;
    type SerializeMap = Refused;
    type SerializeStruct = Refused;
    type SerializeStructVariant = Refused;

    numbers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64, serialize_i128: i128);
    numbers!(serialize_u16: u16, serialize_u32: u32, serialize_u64: u64, serialize_u128: u128);
    numbers!(serialize_f32: f32, serialize_f64: f64);

    refuse! {
        serialize_char(char) -> ();
        serialize_none() -> ();
        serialize_unit() -> ();
        serialize_unit_struct(&'static str) -> ();
        serialize_unit_variant(&'static str, u32, &'static str) -> ();
        serialize_tuple(usize) -> Refused;
        serialize_tuple_struct(&'static str, usize) -> Refused;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Refused;
        serialize_map(Option<usize>) -> Refused;
        serialize_struct(&'static str, usize) -> Refused;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Refused;
    }

    fn serialize_u8(self, byte: u8) -> Done {
        self.out.push(byte);
        Ok(())
    }

    fn serialize_bool(self, value: bool) -> Done {
        self.put(&[value.into()])
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        self.put(text.as_bytes())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        self.put(bytes)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Done {
        Err(Composite)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Composite> {
        if self.in_list { Err(Composite) } else { Ok(self) }
    }
}

impl serde::ser::SerializeSeq for Primitive<'_> {
    type Ok = ();
    type Error = Composite;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Done {
        item.serialize(Primitive { out: self.out, in_list: true })
    }

    fn end(self) -> Done {
        Ok(())
    }
}

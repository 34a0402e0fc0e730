//! From a value to MessagePack.

use serde::ser::{self, Error as _, Serialize, Serializer};

use super::{EXT_I128, EXT_U128, FIXEXT_16, NIL, SOME};
use crate::codec::input::{Failure, descend};

type Done = Result<(), Failure>;

/// The markers of a type whose header gives a length.
struct Markers {
    /// The marker that holds a small length itself, and the lengths that it can hold.
    fixed: (u8, usize),
    with_8_bits: Option<u8>,
    /// The next marker takes 32 bits.
    with_16_bits: u8,
}

const TEXT: Markers = Markers { fixed: (0xa0, 32), with_8_bits: Some(0xd9), with_16_bits: 0xda };
const BYTES: Markers = Markers { fixed: (0, 0), with_8_bits: Some(0xc4), with_16_bits: 0xc5 };
const ARRAY: Markers = Markers { fixed: (0x90, 16), with_8_bits: None, with_16_bits: 0xdc };
const MAP: Markers = Markers { fixed: (0x80, 16), with_8_bits: None, with_16_bits: 0xde };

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
    fn put(&mut self, marker: u8, bytes: &[u8]) -> Done {
        self.out.push(marker);
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn header(&mut self, kind: &Markers, length: usize) -> Done {
        match (kind.with_8_bits, u32::try_from(length).map_err(Failure::custom)?) {
            _ if length < kind.fixed.1 => self.put(kind.fixed.0 | length as u8, &[]),
            (Some(marker), ..=0xff) => self.put(marker, &[length as u8]),
            (_, ..=0xffff) => self.put(kind.with_16_bits, &(length as u16).to_be_bytes()),
            (_, length) => self.put(kind.with_16_bits + 1, &length.to_be_bytes()),
        }
    }

    /// A variant with contents is a map from its name to them.
    #[inline]
    fn open<'w>(&'w mut self, variant: Option<&str>, kind: &'static Markers, length: usize) -> Opened<'w, 'a> {
        let outer_depth = self.depth;
        if let Some(name) = variant {
            self.name_variant(name)?;
        }
        descend(&mut self.depth)?;
        let start = self.out.len();
        self.header(kind, length)?;
        Ok(Items { header: start..self.out.len(), writer: self, kind, promised: length, written: 0, outer_depth })
    }

    fn name_variant(&mut self, name: &str) -> Done {
        descend(&mut self.depth)?;
        self.header(&MAP, 1)?;
        self.serialize_str(name)
    }
}

macro_rules! widen {
    ($wide:ident: $($method:ident $number:ty),*) => {$(
        #[inline]
        fn $method(self, number: $number) -> Done {
            self.$wide(number.into())
        }
    )*};
}

impl<'w, 'a> Serializer for &'w mut Writer<'a> {
    type Ok = ();
    type Error = Failure;
    type SerializeSeq = Items<'w, 'a>;
    type SerializeTuple = Items<'w, 'a>;
    type SerializeTupleStruct = Items<'w, 'a>;
    type SerializeTupleVariant = Items<'w, 'a>;
    type SerializeMap = Items<'w, 'a>;
    type SerializeStruct = Items<'w, 'a>;
    type SerializeStructVariant = Items<'w, 'a>;

    widen!(serialize_i64: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32);
    widen!(serialize_u64: serialize_u8 u8, serialize_u16 u16, serialize_u32 u32);

    #[inline]
    fn serialize_u64(self, number: u64) -> Done {
        match number {
            ..=0x7f => self.put(number as u8, &[]),
            0x80..=0xff => self.put(0xcc, &[number as u8]),
            0x100..=0xffff => self.put(0xcd, &(number as u16).to_be_bytes()),
            0x1_0000..=0xffff_ffff => self.put(0xce, &(number as u32).to_be_bytes()),
            _ => self.put(0xcf, &number.to_be_bytes()),
        }
    }

    #[inline]
    fn serialize_i64(self, number: i64) -> Done {
        match number {
            0.. => self.serialize_u64(number.cast_unsigned()),
            -0x20..0 => self.put(number as u8, &[]),
            -0x80..-0x20 => self.put(0xd0, &[number as u8]),
            -0x8000..-0x80 => self.put(0xd1, &(number as i16).to_be_bytes()),
            -0x8000_0000..-0x8000 => self.put(0xd2, &(number as i32).to_be_bytes()),
            _ => self.put(0xd3, &number.to_be_bytes()),
        }
    }

    fn serialize_u128(self, number: u128) -> Done {
        if let Ok(narrow) = number.try_into() {
            return self.serialize_u64(narrow);
        }
        self.out.push(FIXEXT_16);
        self.put(EXT_U128, &number.to_be_bytes())
    }

    fn serialize_i128(self, number: i128) -> Done {
        if let Ok(narrow) = number.try_into() {
            return self.serialize_i64(narrow);
        }
        self.out.push(FIXEXT_16);
        self.put(EXT_I128, &number.to_be_bytes())
    }

    fn serialize_bool(self, value: bool) -> Done {
        self.put(0xc2 + u8::from(value), &[])
    }

    fn serialize_f32(self, number: f32) -> Done {
        self.put(0xca, &number.to_be_bytes())
    }

    fn serialize_f64(self, number: f64) -> Done {
        self.put(0xcb, &number.to_be_bytes())
    }

    fn serialize_char(self, value: char) -> Done {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        self.header(&TEXT, text.len()).map(|()| self.out.extend_from_slice(text.as_bytes()))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        self.header(&BYTES, bytes.len()).map(|()| self.out.extend_from_slice(bytes))
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.put(NIL, &[])
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        let start = self.out.len();
        descend(&mut self.depth)?;
        value.serialize(&mut *self)?;
        self.depth -= 1;
        if let Some(&(NIL | SOME)) = self.out.get(start) {
            self.out.insert(start, SOME);
        }
        Ok(())
    }

    fn serialize_unit(self) -> Done {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &str) -> Done {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Done {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, name: &str, value: &T) -> Done {
        self.name_variant(name)?;
        value.serialize(&mut *self).map(|()| self.depth -= 1)
    }

    fn serialize_seq(self, length: Option<usize>) -> Opened<'w, 'a> {
        self.open(None, &ARRAY, length.unwrap_or(0))
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Opened<'w, 'a> {
        self.open(None, &ARRAY, length)
    }

    fn serialize_tuple_struct(self, _: &str, length: usize) -> Opened<'w, 'a> {
        self.open(None, &ARRAY, length)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, name: &str, length: usize) -> Opened<'w, 'a> {
        self.open(Some(name), &ARRAY, length)
    }

    fn serialize_map(self, length: Option<usize>) -> Opened<'w, 'a> {
        self.open(None, &MAP, length.unwrap_or(0))
    }

    #[inline]
    fn serialize_struct(self, _: &str, length: usize) -> Opened<'w, 'a> {
        self.open(None, &MAP, length)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, name: &str, length: usize) -> Opened<'w, 'a> {
        self.open(Some(name), &MAP, length)
    }
}

type Opened<'w, 'a> = Result<Items<'w, 'a>, Failure>;

/// An array or a map being written.
pub(super) struct Items<'w, 'a> {
    writer: &'w mut Writer<'a>,
    kind: &'static Markers,
    header: std::ops::Range<usize>,
    promised: usize,
    written: usize,
    outer_depth: usize,
}

impl Items<'_, '_> {
    #[inline]
    fn item(&mut self, item: &(impl Serialize + ?Sized)) -> Done {
        self.written += 1;
        item.serialize(&mut *self.writer)
    }

    #[inline]
    fn close(self) -> Done {
        self.writer.depth = self.outer_depth;
        if self.written != self.promised {
            let mut header = Vec::new();
            Writer::new(&mut header).header(self.kind, self.written)?;
            self.writer.out.splice(self.header, header);
        }
        Ok(())
    }
}

macro_rules! items {
    ($($kind:ident::$method:ident($($name:ident)?)),*) => {$(
        impl ser::$kind for Items<'_, '_> {
            type Ok = ();
            type Error = Failure;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? item: &T) -> Done {
                $(self.writer.serialize_str($name)?;)?
                self.item(item)
            }

            #[inline]
            fn end(self) -> Done {
                self.close()
            }
        }
    )*};
}
items!(
    SerializeSeq::serialize_element(),
    SerializeTuple::serialize_element(),
    SerializeTupleStruct::serialize_field(),
    SerializeTupleVariant::serialize_field(),
    SerializeStruct::serialize_field(name),
    SerializeStructVariant::serialize_field(name)
);

impl ser::SerializeMap for Items<'_, '_> {
    type Ok = ();
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        self.item(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        value.serialize(&mut *self.writer)
    }

    fn end(self) -> Done {
        self.close()
    }
}

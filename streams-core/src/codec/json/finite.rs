//! Refuses NaN and infinity. The serializer writes them as `null`, which would not decode again.

use std::cell::Cell;
use std::fmt::Display;
use std::io;

use serde::ser::{self, Error as _, Serialize, Serializer};
use sonic_rs::format::Formatter;
use sonic_rs::{Error, Result};

/// Only a value that held a `null` is searched.
pub(super) fn write<T: Serialize>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    let wrote_null = Cell::new(false);
    value.serialize(&mut sonic_rs::Serializer::with_formatter(out, NullWatch(&wrote_null)))?;
    if wrote_null.get() { value.serialize(Search) } else { Ok(()) }
}

#[derive(Clone)]
struct NullWatch<'a>(&'a Cell<bool>);

impl Formatter for NullWatch<'_> {
    fn write_null<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.0.set(true);
        writer.write_all(b"null")
    }
}

/// Visits every part of a value, and fails at a float that is not finite.
struct Search;

/// Methods that have nothing to look at.
macro_rules! pass {
    ($output:ty = $value:expr; $($method:ident($($argument:ty),*)),*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$output> {
            Ok($value)
        }
    )*};
}

impl Serializer for Search {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f32(self, value: f32) -> Result<()> {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Result<()> {
        if value.is_finite() { Ok(()) } else { Err(Error::custom(format!("JSON cannot hold the number {value}"))) }
    }

    fn serialize_some<T: ?Sized + Serialize>(self, value: &T) -> Result<()> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: ?Sized + Serialize>(self, _: &str, value: &T) -> Result<()> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: ?Sized + Serialize>(self, _: &str, _: u32, _: &str, value: &T) -> Result<()> {
        value.serialize(self)
    }

    fn collect_str<T: ?Sized + Display>(self, _: &T) -> Result<()> {
        Ok(())
    }

    pass!(() = ();
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_i128(i128),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64), serialize_u128(u128),
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]), serialize_none(),
        serialize_unit(), serialize_unit_struct(&str), serialize_unit_variant(&str, u32, &str)
    );

    pass!(Self = Self;
        serialize_seq(Option<usize>), serialize_tuple(usize), serialize_tuple_struct(&str, usize),
        serialize_tuple_variant(&str, u32, &str, usize), serialize_map(Option<usize>), serialize_struct(&str, usize),
        serialize_struct_variant(&str, u32, &str, usize)
    );
}

macro_rules! search_parts {
    ($($compound:ident { $($method:ident($($name:ty)?))* })*) => {$(
        impl ser::$compound for Search {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: ?Sized + Serialize>(&mut self, $(_: $name,)? value: &T) -> Result<()> {
                value.serialize(Self)
            })*

            pass!(() = (); end());
        }
    )*};
}

search_parts! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(&str) }
    SerializeStructVariant { serialize_field(&str) }
}

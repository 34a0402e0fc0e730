//! From a setting's text to its type. No message here repeats the text, which may be a secret.

use std::fmt::Display;

use serde::de::value::SeqDeserializer;
use serde::de::{self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};

use crate::error::Result;

/// Reads anything that deserializes from a string, a number, or a list of them with commas between.
/// Only an `Option` can be absent.
pub(crate) fn parse<T: DeserializeOwned>(text: Option<&str>) -> Result<T> {
    let Some(text) = text else {
        let absent = IntoDeserializer::<Mismatch>::into_deserializer(());
        return T::deserialize(absent).map_err(|_| "it is not set".into());
    };
    T::deserialize(Text(text)).map_err(|mismatch| match mismatch {
        Mismatch::Expected(what) => format!("expected {what}").into(),
        Mismatch::Custom(message) => without(text, message).into(),
    })
}

/// A type's own message may quote the text, or an item of it.
fn without(text: &str, message: String) -> String {
    // Shorter pieces would match inside ordinary words.
    let pieces = text.split(',').map(str::trim).filter(|piece| piece.len() >= 4);
    pieces.fold(message, |message, piece| message.replace(piece, "..."))
}

#[derive(Debug, thiserror::Error)]
enum Mismatch {
    #[error("expected {0}")]
    Expected(String),
    #[error("{0}")]
    Custom(String),
}

impl de::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self::Custom(message.to_string())
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::Expected(expected.to_string())
    }

    fn invalid_value(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::Expected(expected.to_string())
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self::Expected(format!("one of `{}`", expected.join("`, `")))
    }
}

struct Text<'a>(&'a str);

macro_rules! numbers {
    ($($method:ident $visit:ident $number:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            let range = |_| format!("a whole number from {} to {}", <$number>::MIN, <$number>::MAX);
            visitor.$visit(self.0.trim().parse().map_err(range).map_err(Mismatch::Expected)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Text<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_str(self.0)
    }

    numbers!(
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128
    );

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_f64(self.0.trim().parse().map_err(|_| Mismatch::Expected("a number, such as 1.5".into()))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let text = self.0.trim().to_ascii_lowercase();
        visitor.visit_bool(text.parse().map_err(|_| Mismatch::Expected("`true` or `false`".into()))?)
    }

    /// An empty value unsets an optional setting that an earlier source gave.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.0.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let items = self.0.split(',').map(str::trim).filter(|item| !item.is_empty());
        SeqDeserializer::new(items.map(Text)).deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        let text = self.0.trim();
        let in_any_case = variants.iter().find(|name| !variants.contains(&text) && name.eq_ignore_ascii_case(text));
        visitor.visit_enum(in_any_case.copied().unwrap_or(text).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct tuple tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Mismatch> for Text<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

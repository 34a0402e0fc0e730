//! A type's own schema: the text that it was given, or one derived from its fields.

#[cfg(feature = "avro")]
pub(super) mod avro;
pub(super) mod connect;
#[cfg(feature = "registry")]
pub(super) mod json;
mod outline;

use std::sync::OnceLock;

pub use self::outline::{Field, Named, Outline, Outlined, default_value};
use super::framing::Language;
use crate::error::Result;

/// A type whose schema can be registered, or put in an envelope.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no schema",
    note = "add `#[message(avro)]`, `#[message(protobuf)]`, `#[message(json_schema)]` or `#[message(connect, envelope)]` to it"
)]
pub trait HasSchema: 'static {
    fn definition() -> &'static Definition;
}

#[derive(Clone, Copy)]
pub enum Source {
    Derived(fn() -> Outline),
    Text(Language, &'static str),
    /// A Protobuf message that is only read.
    Absent,
}

/// What is worked out once from a definition. An error is kept as its text.
type Once<T> = OnceLock<Result<T, String>>;

/// A type's schema, and what each codec has made of it.
pub struct Definition {
    #[cfg_attr(not(feature = "registry"), expect(dead_code))]
    pub(super) name: &'static str,
    pub(super) source: Source,
    #[cfg(feature = "avro")]
    pub(super) avro: Once<super::avro::Parsed>,
    #[cfg(feature = "protobuf")]
    pub(super) indexes: Once<Vec<u8>>,
    pub(super) envelope: Once<String>,
    /// That of a Debezium change to this type, which cannot have a `static` of its own.
    pub(super) change: OnceLock<Box<Self>>,
}

impl Definition {
    pub const fn new(name: &'static str, source: Source) -> Self {
        Self {
            name,
            source,
            #[cfg(feature = "avro")]
            avro: OnceLock::new(),
            #[cfg(feature = "protobuf")]
            indexes: OnceLock::new(),
            envelope: OnceLock::new(),
            change: OnceLock::new(),
        }
    }

    #[cfg(feature = "registry")]
    pub(super) fn text(&self, language: Language, derive: fn(Outline) -> Result<serde_json::Value>) -> Result<String> {
        match self.source {
            Source::Derived(outline) => Ok(derive(outline())?.to_string()),
            Source::Text(given, text) if given == language => Ok(without_bom(text).to_owned()),
            _ => Err(format!("`{}` was declared with a schema for another codec", self.name).into()),
        }
    }
}

/// `include_str!` keeps the mark that some editors put at the start of a file.
#[cfg(feature = "registry")]
pub(super) fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

#[inline]
pub(super) fn once<T>(cell: &Once<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(|| make().map_err(|error| error.to_string())).as_ref().map_err(|error| error.as_str().into())
}

macro_rules! primitives {
    ($($primitive:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl HasSchema for $primitive {
            fn definition() -> &'static Definition {
                static DEFINITION: Definition = Definition::new(stringify!($primitive), Source::Derived(<$primitive>::outline));
                &DEFINITION
            }
        }
    )*};
}

primitives!(String, bool, i32, i64, f32, f64, uuid::Uuid);

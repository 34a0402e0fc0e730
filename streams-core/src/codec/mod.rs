//! Types to bytes and back.
//!
//! A topic's type brings its codec through [`Message`]. A `#[topic]` or a `#[state_store]` can name another
//! with `key =` and `value =`: one of those here, or your own [`Codec`].

#[cfg(feature = "avro")]
mod avro;
mod binary;
mod connect;
#[expect(missing_docs, reason = "only generated code names its items")]
pub(crate) mod definition;
mod format;
pub(crate) mod framing;
mod input;
mod java;
mod json;
#[cfg(feature = "registry")]
mod json_schema;
pub(crate) mod notation;
mod ordered;
mod partitioning;
#[cfg(feature = "protobuf")]
mod protobuf;
mod schema;
#[cfg(test)]
mod stored_tests;
mod windowed;

use std::hash::Hash;

use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(feature = "avro")]
pub use self::avro::Avro;
pub use self::binary::Binary;
pub use self::connect::{Change, Connect, ConnectEnvelope};
pub(crate) use self::format::Encoding;
pub use self::format::Format;
pub(crate) use self::framing::{
    FetchedSchema, Framing, Language, OwnSchema, SchemaIds, Schemas, Stamper, Writer, split_header,
};
pub use self::java::Java;
pub use self::json::Json;
#[cfg(feature = "registry")]
pub use self::json_schema::JsonSchema;
pub use self::ordered::Ordered;
pub(crate) use self::partitioning::partitioning_bytes;
#[cfg(feature = "protobuf")]
pub use self::protobuf::Protobuf;
pub(crate) use self::schema::{Form, Role, Typing};
pub use self::windowed::{WindowStart, Windowed};
use crate::error::Result;

/// Turns a `T` into bytes and back. Null never reaches a codec: it is `None` in an `Option<T>`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a codec for `{T}`",
    label = "name another codec",
    note = "`Json` takes any type with serde, which `#[message(json)]` derives; `Java` takes text, numbers and bytes"
)]
pub trait Codec<T>: 'static {
    /// A short name for descriptions and errors.
    const NAME: &'static str;
    /// How the `local` command reads and prints these bytes.
    const NOTATION: Notation = Notation::Bytes;
    #[doc(hidden)]
    const FRAMING: Framing = Framing::Bare;

    /// Appends the value's bytes to `out`.
    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()>;

    /// Reads a whole value.
    fn decode(bytes: &[u8]) -> Result<T>;

    #[doc(hidden)]
    #[inline]
    fn decode_written(bytes: &[u8], _writer: Option<&Writer>) -> Result<T> {
        Self::decode(bytes)
    }
}

/// How a codec's bytes appear in the JSON that `local` reads and prints.
#[derive(Clone, Copy, Debug)]
pub enum Notation {
    /// The bytes are JSON.
    Json,
    /// The bytes are UTF-8, and appear as a string.
    Text,
    /// The bytes appear as a Base64 string.
    Bytes,
    /// The codec converts them itself.
    Converted {
        /// From the codec's bytes to JSON text.
        to_json: fn(&[u8]) -> Result<String>,
        /// From JSON text to the codec's bytes.
        from_json: fn(&str) -> Result<Vec<u8>>,
    },
}

/// A type with a default codec, so that it can be a declared topic's key or value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no codec",
    label = "a topic's key and value each need one",
    note = "add `#[message(json)]` to it, or `key = Json` or `value = Json` to the `#[topic]`"
)]
pub trait Message: Sized + 'static {
    /// The codec, usually `Format::of::<Json>()`.
    const FORMAT: Format<Self>;
}

/// What stores and internal topics hold: anything with serde. It is never encoded as null, not even `()` or `None`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be kept in a store or an internal topic",
    label = "it needs serde, `Clone` and `Send`",
    note = "add `#[message(json)]` and `#[derive(Clone)]` to the type"
)]
pub trait Data: Serialize + DeserializeOwned + Clone + Send + 'static {}
#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + Clone + Send + 'static> Data for T {}

/// The key of a store or an internal topic. It is stored in a form that keeps the order of a derived `Ord`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the key of a store or an internal topic",
    label = "it needs serde, `Clone`, `Send`, `Ord` and `Hash`",
    note = "use a type with `#[message(json)]` and `#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]`"
)]
pub trait Key: Data + Ord + Hash {}
#[diagnostic::do_not_recommend]
impl<T: Data + Ord + Hash> Key for T {}

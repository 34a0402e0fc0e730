//! Types to bytes and back.
//!
//! A topic's type brings its codec through [`Message`]. A `#[topic]` or a `#[state_store]` can name another
//! with `key =` and `value =`: one of those here, or your own [`Codec`].

mod binary;
mod format;
mod input;
mod java;
mod json;
pub(crate) mod notation;
mod ordered;
mod partitioning;
mod schema;
#[cfg(test)]
mod stored_tests;
mod windowed;

use std::hash::Hash;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::binary::Binary;
pub(crate) use self::format::Encoding;
pub use self::format::Format;
pub use self::java::Java;
pub use self::json::Json;
pub use self::ordered::Ordered;
pub(crate) use self::partitioning::partitioning_bytes;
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

    /// Appends the value's bytes to `out`.
    fn encode(value: &T, out: &mut Vec<u8>) -> Result<()>;

    /// Reads a whole value.
    fn decode(bytes: &[u8]) -> Result<T>;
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

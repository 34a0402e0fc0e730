//! The structure of a type as serde sees it, without the type's own name, and whether one can read another's bytes.

mod compare;
mod probe;
#[cfg(test)]
mod tests;
mod trace;

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::compare::{Comparison, Matching};
use super::{Binary, Codec, Encoding, Json, Ordered};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Schema {
    /// Free-form, recursive, or out of the tracer's reach. It is taken to fit anything.
    Unknown,
    Unit,
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(u32),
    Char,
    Text,
    /// Text of one form only, such as a date.
    Parsed,
    Bytes,
    Option(Box<Self>),
    List(Box<Self>),
    Map(Box<Self>, Box<Self>),
    Tuple(Vec<Self>),
    Struct {
        fields: Vec<Member>,
        denies_unknown: bool,
    },
    Enum(Vec<Member>),
}

/// A field or a variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Member {
    /// The one that is written, and then its aliases.
    names: Vec<String>,
    required: bool,
    schema: Schema,
}

/// A key's or a value's codec and type. The type is traced only when somebody asks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Typing {
    codec: &'static str,
    trace: fn(bool) -> Schema,
}

/// A [`Typing`] as it is recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Form {
    codec: String,
    schema: Schema,
}

/// What a change of [`Form`] is judged for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The bytes must stay the same, or look-ups would miss.
    Key,
    /// The values that the last build wrote must be read, and a field that seems renamed is a loss.
    Value,
    /// Those of a build before that must be read.
    OlderValue,
}

impl Typing {
    pub fn of<T: DeserializeOwned>(encoding: Encoding) -> Self {
        Self { codec: encoding.name, trace: trace::trace::<T> }
    }

    pub fn form(self) -> Form {
        let schema = matching(self.codec).map_or(Schema::Unknown, |by| (self.trace)(by == Matching::Name));
        Form { codec: self.codec.to_owned(), schema }
    }

    /// Whether a repartition places such keys by Java's bytes.
    pub fn is_primitive(self) -> bool {
        let schema = match (self.trace)(true) {
            Schema::Option(inner) => *inner,
            schema => schema,
        };
        match schema {
            Schema::List(item) => *item == Schema::Unsigned(8),
            Schema::Signed(_) | Schema::Unsigned(_) | Schema::Float(_) => true,
            schema => matches!(schema, Schema::Bool | Schema::Text | Schema::Parsed | Schema::Bytes),
        }
    }
}

impl Form {
    /// Why this would misread what was written as `old`, if it would.
    pub fn misreads(&self, old: &Self, role: Role) -> Option<String> {
        let place = if role == Role::Key { "key" } else { "value" };
        if self.codec != old.codec {
            return Some(format!("the {place}'s codec was `{}`, and is now `{}`", old.codec, self.codec));
        }
        Comparison { by: matching(&self.codec)?, role }.check(&old.schema, &self.schema, place).err()
    }
}

/// `None` for a codec whose bytes do not follow from serde's view of the type.
fn matching(codec: &str) -> Option<Matching> {
    match codec {
        <Ordered as Codec<()>>::NAME => Some(Matching::Position),
        <Binary as Codec<()>>::NAME | <Json as Codec<()>>::NAME => Some(Matching::Name),
        _ => None,
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("anything"),
            Self::Unit => f.write_str("empty"),
            Self::Bool => f.write_str("`bool`"),
            Self::Signed(bits) => write!(f, "`i{bits}`"),
            Self::Unsigned(bits) => write!(f, "`u{bits}`"),
            Self::Float(bits) => write!(f, "`f{bits}`"),
            Self::Char => f.write_str("`char`"),
            Self::Text => f.write_str("text"),
            Self::Parsed => f.write_str("text of one form"),
            Self::Bytes => f.write_str("bytes"),
            Self::Option(inner) => write!(f, "an `Option` of {inner}"),
            Self::List(item) => write!(f, "a list of {item}"),
            Self::Map(..) => f.write_str("a map"),
            Self::Tuple(items) => write!(f, "a tuple of {}", items.len()),
            Self::Struct { fields, .. } => write!(f, "a struct of {}", fields.len()),
            Self::Enum(variants) => write!(f, "an enum of {}", variants.len()),
        }
    }
}

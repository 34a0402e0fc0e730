//! A type's fields, in terms that every schema language has.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use serde::Serialize;
use serde_json::Value;

use crate::time::Timestamp;

/// A type that can be a field in a derived schema.
#[diagnostic::on_unimplemented(
    message = "no schema can be derived for `{Self}`",
    label = "this field's type",
    note = "give that type the same `#[message(..)]`, or give the whole schema with `schema = include_str!(..)`"
)]
pub trait Outlined {
    fn outline() -> Outline;
}

pub enum Outline {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Text,
    Bytes,
    Uuid,
    Time,
    Optional(Box<Self>),
    List(Box<Self>),
    /// Its keys are text.
    Map(Box<Self>),
    /// The fields are found on demand, since a record can hold itself.
    Record(Named, fn() -> Vec<Field>),
    /// The symbols, and the one that stands for any other.
    Enum(Named, &'static [&'static str], Option<&'static str>),
    /// Each variant's name, and what it holds.
    Union(Named, fn() -> Vec<(&'static str, Self)>),
}

#[derive(Clone, Copy)]
pub struct Named {
    pub name: &'static str,
    /// The path of the Rust type, which tells namesakes apart.
    pub path: &'static str,
}

pub struct Field {
    pub name: &'static str,
    pub outline: Outline,
    pub default: Option<Value>,
}

pub fn default_value(value: &impl Serialize) -> Option<Value> {
    serde_json::to_value(value).ok()
}

macro_rules! outlines {
    ($($type:ty => $outline:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Outlined for $type {
            fn outline() -> Outline {
                $outline
            }
        }
    )*};
}

outlines! {
    bool => Outline::Boolean;
    i8 => Outline::Int;
    i16 => Outline::Int;
    i32 => Outline::Int;
    u8 => Outline::Int;
    u16 => Outline::Int;
    i64 => Outline::Long;
    u32 => Outline::Long;
    u64 => Outline::Long;
    usize => Outline::Long;
    f32 => Outline::Float;
    f64 => Outline::Double;
    char => Outline::Text;
    String => Outline::Text;
    uuid::Uuid => Outline::Uuid;
    Timestamp => Outline::Time;
}

macro_rules! containers {
    ($($variant:ident: $type:ty $(, $hasher:ident)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Outlined $(, $hasher)?> Outlined for $type {
            fn outline() -> Outline {
                Outline::$variant(Box::new(T::outline()))
            }
        }
    )*};
}

containers! {
    Optional: Option<T>;
    List: Vec<T>;
    List: VecDeque<T>;
    List: BTreeSet<T>;
    List: HashSet<T, S>, S;
    Map: BTreeMap<String, T>;
    Map: HashMap<String, T, S>, S;
}

#[diagnostic::do_not_recommend]
impl<T: Outlined> Outlined for Box<T> {
    fn outline() -> Outline {
        T::outline()
    }
}

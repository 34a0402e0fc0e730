//! A deserializer without input. It leads a type along a route to one of its parts, and notes what that part asks for.
//!
//! Each part takes a run of its own, so a type that refuses made-up values hides little of its neighbours.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use super::Schema;

pub(super) type Names = &'static [&'static str];

/// Tried in turn on each type that is read from text.
const TEXTS: [&str; 8] = [
    "any text",
    "1",
    "00000000-0000-0000-0000-000000000000",
    "2000-01-01T00:00:00Z",
    "2000-01-01T00:00:00",
    "2000-01-01",
    "127.0.0.1",
    "http://localhost/",
];
/// An enum whose first variant holds the enum would never be complete.
const DEEPEST: usize = 64;

#[derive(Clone)]
pub(super) enum Step {
    /// Into a field, an item or a variant; or into a map's key, 0, or its value, 1.
    Into(usize),
    /// Gives the struct here just these fields, to hear its complaint.
    Give(Vec<&'static str>),
}

pub(super) enum Sight {
    Leaf(Schema),
    /// With the name of its visitor, which comes again on the route if the type is recursive.
    Branch(Branch, &'static str),
    Refusal(Refusal),
}

pub(super) enum Branch {
    Option,
    List,
    Map,
    Tuple(usize),
    Struct(Names),
    Enum(Names),
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the type is only being traced")]
pub(super) enum Refusal {
    Missing(&'static str),
    Duplicate(&'static str),
    UnknownField,
    Other,
}

impl de::Error for Refusal {
    fn custom<T: Display>(_: T) -> Self {
        Self::Other
    }

    fn missing_field(name: &'static str) -> Self {
        Self::Missing(name)
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self::Duplicate(name)
    }

    fn unknown_field(_: &str, _: Names) -> Self {
        Self::UnknownField
    }
}

#[derive(Default)]
pub(super) struct Prober {
    is_human_readable: bool,
    /// Kept here, since a type may swallow an error.
    sight: Cell<Option<Sight>>,
    /// For each visitor of text, how many of [`TEXTS`] it has refused.
    refused: RefCell<BTreeMap<&'static str, usize>>,
    may_go_further: Cell<bool>,
}

impl Prober {
    pub fn new(is_human_readable: bool) -> Self {
        Self { is_human_readable, ..Self::default() }
    }

    /// `None` if the type refuses a made-up value on the way.
    pub fn look<T: DeserializeOwned>(&self, route: &[Step]) -> Option<Sight> {
        loop {
            let probe = Probe { prober: self, route: Some(route), depth: 0 };
            catch_unwind(AssertUnwindSafe(|| drop(T::deserialize(probe)))).ok();
            let sight = self.sight.take();
            if !self.may_go_further.take() {
                return sight;
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    prober: &'a Prober,
    /// `None` off the route, where a value is made up.
    route: Option<&'a [Step]>,
    depth: usize,
}

impl Probe<'_> {
    fn see<T>(self, sight: Sight) -> Result<T, Refusal> {
        self.prober.sight.set(self.prober.sight.take().or(Some(sight)));
        Err(Refusal::Other)
    }

    fn leaf(self, schema: Schema) -> Result<(), Refusal> {
        if self.route.is_some() { self.see(Sight::Leaf(schema)) } else { Ok(()) }
    }

    /// The part that the route leads into, if it passes here, and the probe for that.
    fn branch<V>(self, branch: Branch) -> Result<(Option<usize>, Self), Refusal> {
        let inner = Self { depth: self.depth + 1, ..self };
        match self.route {
            _ if self.depth > DEEPEST => Err(Refusal::Other),
            None => Ok((None, inner)),
            Some([Step::Into(part), rest @ ..]) => Ok((Some(*part), Self { route: Some(rest), ..inner })),
            Some(_) => self.see(Sight::Branch(branch, type_name::<V>())),
        }
    }

    fn parts(self, length: usize, followed: Option<usize>) -> impl Iterator<Item = Self> {
        (0..length).map(move |index| Self { route: self.route.filter(|_| followed == Some(index)), ..self })
    }
}

macro_rules! leaves {
    ($($method:ident $visit:ident($($value:expr)?) $schema:expr;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
            self.leaf($schema)?;
            visitor.$visit($($value)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Refusal;

    leaves! {
        deserialize_any visit_unit() Schema::Unknown;
        deserialize_ignored_any visit_unit() Schema::Unknown;
        deserialize_identifier visit_str("") Schema::Unknown;
        deserialize_unit visit_unit() Schema::Unit;
        deserialize_bool visit_bool(false) Schema::Bool;
        deserialize_i8 visit_i8(1) Schema::Signed(8);
        deserialize_i16 visit_i16(1) Schema::Signed(16);
        deserialize_i32 visit_i32(1) Schema::Signed(32);
        deserialize_i64 visit_i64(1) Schema::Signed(64);
        deserialize_i128 visit_i128(1) Schema::Signed(128);
        deserialize_u8 visit_u8(1) Schema::Unsigned(8);
        deserialize_u16 visit_u16(1) Schema::Unsigned(16);
        deserialize_u32 visit_u32(1) Schema::Unsigned(32);
        deserialize_u64 visit_u64(1) Schema::Unsigned(64);
        deserialize_u128 visit_u128(1) Schema::Unsigned(128);
        deserialize_f32 visit_f32(1.0) Schema::Float(32);
        deserialize_f64 visit_f64(1.0) Schema::Float(64);
        deserialize_char visit_char('a') Schema::Char;
        deserialize_bytes visit_bytes(&[0; 16]) Schema::Bytes;
        deserialize_byte_buf visit_bytes(&[0; 16]) Schema::Bytes;
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        if self.route.is_some() {
            let takes_any = visitor.visit_str::<Refusal>(TEXTS[0]).is_ok();
            return self.see(Sight::Leaf(if takes_any { Schema::Text } else { Schema::Parsed }));
        }
        let refused = self.prober.refused.borrow().get(type_name::<V>()).copied().unwrap_or(0);
        visitor.visit_str(TEXTS.get(refused).ok_or(Refusal::Other)?).inspect_err(|_| {
            self.prober.refused.borrow_mut().insert(type_name::<V>(), refused + 1);
            self.prober.may_go_further.set(true);
        })
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        self.deserialize_str(visitor)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Refusal> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.branch::<V>(Branch::Option)? {
            (Some(_), inner) => visitor.visit_some(inner),
            (None, _) => visitor.visit_none(),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let (followed, inner) = self.branch::<V>(Branch::List)?;
        visitor.visit_seq(de::value::SeqDeserializer::new(followed.map(|_| inner).into_iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let (followed, inner) = self.branch::<V>(Branch::Map)?;
        let mut parts = inner.parts(2, followed);
        let entry = followed.and_then(|_| parts.next().zip(parts.next()));
        visitor.visit_map(de::value::MapDeserializer::new(entry.into_iter()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Refusal> {
        let (followed, inner) = self.branch::<V>(Branch::Tuple(length))?;
        visitor.visit_seq(de::value::SeqDeserializer::new(inner.parts(length, followed)))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, names: Names, visitor: V) -> Result<V::Value, Refusal> {
        if let Some([Step::Give(given)]) = self.route {
            let fields = given.iter().map(|&name| (name, Self { route: None, ..self }));
            return visitor
                .visit_map(de::value::MapDeserializer::new(fields))
                .or_else(|refusal| self.see(Sight::Refusal(refusal)));
        }
        match self.branch::<V>(Branch::Struct(names))? {
            (Some(field), inner) => {
                visitor.visit_map(de::value::MapDeserializer::new([(names[field], inner)].into_iter()))
            }
            (None, inner) => visitor.visit_seq(de::value::SeqDeserializer::new(inner.parts(names.len(), None))),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: Names, visitor: V) -> Result<V::Value, Refusal> {
        let (followed, inner) = self.branch::<V>(Branch::Enum(names))?;
        visitor.visit_enum(Variant(names.get(followed.unwrap_or(0)).ok_or(Refusal::Other)?, inner))
    }

    fn is_human_readable(&self) -> bool {
        self.prober.is_human_readable
    }
}

impl IntoDeserializer<'_, Refusal> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Variant<'a>(&'static str, Probe<'a>);

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = Refusal;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Probe<'a>), Refusal> {
        Ok((seed.deserialize(IntoDeserializer::<Refusal>::into_deserializer(self.0))?, self.1))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Refusal;

    fn unit_variant(self) -> Result<(), Refusal> {
        self.leaf(Schema::Unit)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Refusal> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Refusal> {
        self.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, names: Names, visitor: V) -> Result<V::Value, Refusal> {
        self.deserialize_struct("", names, visitor)
    }
}

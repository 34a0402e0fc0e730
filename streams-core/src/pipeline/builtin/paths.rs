//! Finds the values at some dotted paths, in the one pass that also checks the JSON. No tree is built.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use sonic_rs::{JsonValueTrait, LazyValue};

use crate::codec::Json;
use crate::error::Result;
use crate::pipeline::Site;

const MOST_STEPS: usize = 32;

/// A place in a document, and the wanted places below it.
#[derive(Clone, Default)]
pub(super) struct Paths {
    /// The numbers of the fields whose path ends here.
    fields: Vec<usize>,
    children: Vec<(String, Paths)>,
}

impl Paths {
    /// Reads the `field.N` settings: each has a `path`, a `type` and `own`, which `read` makes something of.
    pub fn read<T>(site: &Site, own: &str, mut read: impl FnMut(&str) -> Option<T>) -> (Self, Vec<T>) {
        let (mut paths, mut fields) = (Self::default(), Vec::new());
        for prefix in (1..).map(|number| format!("field.{number}")) {
            if [own, "path", "type"].map(|name| site.optional(&format!("{prefix}.{name}"))) == [None, None, None] {
                break;
            }
            let name = format!("{prefix}.path");
            match (site.required(&name), read(&prefix)) {
                (Some(path), _) if path.split('.').count() > MOST_STEPS || path.split('.').any(str::is_empty) => {
                    site.refuse(&name, format_args!("expected up to {MOST_STEPS} names, with a dot between each two"));
                }
                (Some(path), Some(field)) => {
                    path.split('.').fold(&mut paths, Self::child).fields.push(fields.len());
                    fields.push(field);
                }
                _ => {}
            }
        }
        (paths, fields)
    }

    fn child(&mut self, name: &str) -> &mut Self {
        let index = self.children.iter().take_while(|(known, _)| known != name).count();
        if index == self.children.len() {
            self.children.push((name.to_owned(), Self::default()));
        }
        &mut self.children[index].1
    }

    /// Calls `found` with each field's number and text. Null, a list and an object have none.
    pub fn find(&self, json: &[u8], found: &mut impl FnMut(usize, &str)) -> Result<()> {
        Json::read_with(json, Search { place: self, found })
    }
}

struct Search<'a, F> {
    place: &'a Paths,
    found: &'a mut F,
}

impl<'de, F: FnMut(usize, &str)> DeserializeSeed<'de> for Search<'_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.place.fields.is_empty() {
            return deserializer.deserialize_any(self);
        }
        let value: LazyValue = serde::Deserialize::deserialize(deserializer)?;
        let json = value.as_raw_str();
        let text = match json.as_bytes() {
            [b'{', ..] if !self.place.children.is_empty() => {
                return sonic_rs::Deserializer::from_str(json).deserialize_any(self).map_err(D::Error::custom);
            }
            [b'{' | b'[' | b'n', ..] => return Ok(()),
            [b'"', ..] => value.as_str().ok_or_else(|| D::Error::custom("a string has half a character"))?,
            _ => json,
        };
        self.place.fields.iter().for_each(|&field| (self.found)(field, text));
        Ok(())
    }
}

macro_rules! nothing_within {
    ($($method:ident($($value:ty)?)),*) => {$(
        fn $method<E: Error>(self $(, _: $value)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de, F: FnMut(usize, &str)> Visitor<'de> for Search<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(child) = object.next_key_seed(Name(self.place))? {
            match child {
                Some(place) => object.next_value_seed(Search { place, found: &mut *self.found })?,
                None => drop(object.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<(), A::Error> {
        IgnoredAny.visit_seq(list).map(drop)
    }

    nothing_within!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
}

/// Looks a key up among a place's children, without copying it.
struct Name<'a>(&'a Paths);

impl<'de, 'a> DeserializeSeed<'de> for Name<'a> {
    type Value = Option<&'a Paths>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'a> Visitor<'_> for Name<'a> {
    type Value = Option<&'a Paths>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<Self::Value, E> {
        Ok(self.0.children.iter().find(|(name, _)| name == key).map(|(_, child)| child))
    }
}

//! Reading a database's row, so that a wrong type or a misspelt column is an error and not a null.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};

type Names = &'static [&'static str];

/// What only a Debezium change has all of.
const OF_A_CHANGE: [&str; 3] = ["before", "after", "op"];

pub(super) struct Row<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Row<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match T::deserialize(Probe) {
            Err(Asked(Some((name, fields)))) if !fields.is_empty() => {
                deserializer.deserialize_struct(name, fields, RowVisitor { name, fields, row: PhantomData })
            }
            _ => T::deserialize(deserializer).map(Row),
        }
    }
}

/// Learns a struct's name and fields, by refusing to read it.
struct Probe;

#[derive(Debug, thiserror::Error)]
#[error("a probe reads nothing")]
struct Asked(Option<(&'static str, Names)>);

impl de::Error for Asked {
    fn custom<T>(_: T) -> Self {
        Self(None)
    }
}

impl<'de> Deserializer<'de> for Probe {
    type Error = Asked;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Asked> {
        Err(Asked(None))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &'static str, fields: Names, _: V) -> Result<V::Value, Asked> {
        Err(Asked(Some((name, fields))))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct RowVisitor<T> {
    name: &'static str,
    fields: Names,
    row: PhantomData<T>,
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for RowVisitor<T> {
    type Value = Row<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "struct {}", self.name)
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Row<T>, M::Error> {
        let seen = Seen { name: self.name, fields: self.fields, present: 0, of_a_change: 0, misspelt: Vec::new() };
        T::deserialize(MapAccessDeserializer::new(Columns { map, seen })).map(Row)
    }
}

/// What a row's columns have shown so far.
struct Seen {
    name: &'static str,
    fields: Names,
    /// A bit for each field. Those of a very wide struct share them.
    present: u128,
    of_a_change: usize,
    /// Columns that differ from a field only in case and underscores, each with that field's index.
    misspelt: Vec<(String, usize)>,
}

fn bit(field: usize) -> u128 {
    1 << (field % 128)
}

impl Seen {
    fn note(&mut self, column: &str) {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
        }
        if let Some(index) = self.fields.iter().position(|field| *field == column) {
            self.present |= bit(index);
        } else if let Some(index) = self.fields.iter().position(|field| letters(field).eq(letters(column))) {
            self.misspelt.push((column.to_owned(), index));
        } else {
            self.of_a_change += usize::from(OF_A_CHANGE.contains(&column));
        }
    }

    fn verdict<E: de::Error>(&self) -> Result<(), E> {
        let name = self.name;
        if let Some((column, index)) = self.misspelt.iter().find(|(_, index)| self.present & bit(*index) == 0) {
            Err(E::custom(format_args!(
                "it has `{column}` where `{name}` has `{}`; rename the field",
                self.fields[*index]
            )))
        } else if self.of_a_change == OF_A_CHANGE.len() {
            Err(E::custom(format_args!("it is a Debezium change; read it as `Change<{name}>`")))
        } else if self.present == 0 {
            Err(E::custom(format_args!("it has none of the fields of `{name}`")))
        } else {
            Ok(())
        }
    }
}

struct Columns<M> {
    map: M,
    seen: Seen,
}

impl<'de, M: MapAccess<'de>> MapAccess<'de> for Columns<M> {
    type Error = M::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, M::Error> {
        match self.map.next_key_seed(Column { seed, seen: &mut self.seen })? {
            None => self.seen.verdict().map(|()| None),
            key => Ok(key),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, M::Error> {
        self.map.next_value_seed(seed)
    }
}

/// Notes a column's name on its way to the struct.
struct Column<'a, K> {
    seed: K,
    seen: &'a mut Seen,
}

impl<'de, K: DeserializeSeed<'de>> DeserializeSeed<'de> for Column<'_, K> {
    type Value = K::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<K::Value, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl<'de, K: DeserializeSeed<'de>> Visitor<'de> for Column<'_, K> {
    type Value = K::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a column's name")
    }

    fn visit_str<E: de::Error>(self, column: &str) -> Result<K::Value, E> {
        self.seen.note(column);
        self.seed.deserialize(column.into_deserializer())
    }
}

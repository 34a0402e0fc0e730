//! Debezium's change events.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Connect;
use super::row::Row;
use crate::codec::definition::{Definition, Field, HasSchema, Named, Outline, Outlined, Source};
use crate::codec::{Format, Message};

/// A Debezium change event, with the row as it now is. [`Stream::replicate`](crate::Stream::replicate) makes a table
/// of them.
///
/// Its codec is [`Connect`]. With `value = Avro` it is read from Avro, if `T` has `#[message(avro)]`.
/// `before` is not read, since by default a database fills in only its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change<T> {
    /// A row of a snapshot.
    Read(T),
    /// An insert.
    Created(T),
    /// An update.
    Updated(T),
    /// A delete.
    Deleted,
}

impl<T> Change<T> {
    /// The row after the change. `None` is a delete.
    pub fn into_row(self) -> Option<T> {
        match self {
            Self::Read(row) | Self::Created(row) | Self::Updated(row) => Some(row),
            Self::Deleted => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Change")]
struct Event<R, O> {
    after: Option<R>,
    op: O,
}

/// Debezium's letter for what happened.
#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Operation {
    R,
    C,
    U,
    D,
    T,
}

impl<T: Serialize> Serialize for Change<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (op, after) = match self {
            Self::Read(row) => ("r", Some(row)),
            Self::Created(row) => ("c", Some(row)),
            Self::Updated(row) => ("u", Some(row)),
            Self::Deleted => ("d", None),
        };
        Event { after, op }.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Change<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Event { after, op } = Event::<Row<T>, Operation>::deserialize(deserializer)?;
        let row = || after.map(|Row(row)| row).ok_or_else(|| D::Error::custom("it is no delete, but has no `after`"));
        match op {
            Operation::R => row().map(Self::Read),
            Operation::C => row().map(Self::Created),
            Operation::U => row().map(Self::Updated),
            Operation::D => Ok(Self::Deleted),
            Operation::T => Err(D::Error::custom("it truncates its table, and does not say which rows that deletes")),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + 'static> Message for Change<T> {
    const FORMAT: Format<Self> = Format::of::<Connect>();
}

#[diagnostic::do_not_recommend]
impl<T: HasSchema + Outlined> HasSchema for Change<T> {
    fn definition() -> &'static Definition {
        let outline = || {
            Outline::Record(Named { name: "Change", path: std::any::type_name::<Self>() }, || {
                let field = |name, outline| Field { name, outline, default: None };
                vec![field("after", Option::<T>::outline()), field("op", Outline::Text)]
            })
        };
        T::definition().change.get_or_init(|| Box::new(Definition::new("Change", Source::Derived(outline))))
    }
}

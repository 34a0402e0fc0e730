//! What an emitter or a source says of itself.

use std::fmt;

/// `#[emitter]` and `#[source]` implement it.
pub trait Described {
    /// Its `name = "..."`, or else the struct's.
    const NAME: &'static str;
    /// Its `version = "..."`, or else its package's.
    const VERSION: &'static str;
    /// Its `description = "..."`, or else the first paragraph of the struct's documentation.
    const DESCRIPTION: &'static str;
}

/// Which instance of which component this is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// The name given to `apply` or `fed_by`, or the `id` in a pipeline.
    pub id: String,
    /// The component's name.
    pub name: &'static str,
    /// Its version.
    pub version: &'static str,
    /// What it does.
    pub description: &'static str,
    /// The task's partition. A source has 0.
    pub partition: i32,
}

impl Identity {
    pub(crate) fn of<C: Described>(id: &str, partition: i32) -> Self {
        Self { id: id.to_owned(), name: C::NAME, version: C::VERSION, description: C::DESCRIPTION, partition }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` ({} {}, partition {})", self.id, self.name, self.version, self.partition)
    }
}

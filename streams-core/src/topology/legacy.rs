//! How the topology's stores descend from those of a Kafka Streams application, without their types.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{StoreId, TopicId};
use crate::config::RegistrySettings;
use crate::error::Result;
use crate::time::Timestamp;

#[derive(Default)]
pub(crate) struct Legacy {
    /// What the user has declared.
    pub declared: BTreeMap<StoreId, Bequest>,
    /// The stores whose own codecs could be Java's. Each goes on with a changelog of its name, if Java has left one.
    pub namesakes: BTreeMap<StoreId, Convert>,
    /// How to read the rows of each topic that is a table.
    pub table_rows: BTreeMap<TopicId, Convert>,
    /// The stores of those tables.
    pub tables: BTreeMap<StoreId, TopicId>,
    pub aggregates: BTreeMap<StoreId, WindowAggregate>,
    /// Java's stores that are not wanted.
    pub left_behind: BTreeSet<String>,
    /// Our stores, or their operators, that inherit nothing.
    pub starting_empty: BTreeSet<String>,
    /// Whether a codec in `declared` has schemas.
    pub has_schemas: bool,
}

pub(crate) struct Bequest {
    pub java_store: String,
    pub convert: Convert,
}

/// Makes a converter, and connects it to the Schema Registry if Java's codecs have schemas.
pub(crate) type Convert = Arc<dyn Fn(&RegistrySettings) -> Result<Converter> + Send + Sync>;

/// From the key and the value of one of Java's changelog records.
pub(crate) type Converter = Box<dyn FnMut(&[u8], Option<&[u8]>) -> Result<Converted>>;

pub(crate) struct Converted {
    /// In the store's own codec, as is the value.
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
    /// What a repartition would hash of the key without its window.
    pub placing: Vec<u8>,
    pub span: Option<Span>,
    /// Whether Java's bytes for the key differ from `placing`, so that another of Java's keys may stand for it too.
    pub is_respelled: bool,
}

/// A window, as far as its key tells.
#[derive(Clone, Copy)]
pub struct Span {
    pub(crate) start: Timestamp,
    /// Only a session's key has it.
    pub(crate) end: Option<Timestamp>,
}

/// A windowed aggregate, which lists its windows in a second store.
pub(crate) struct WindowAggregate {
    pub operator: String,
    pub agenda: StoreId,
    pub rules: Box<dyn WindowRules>,
}

/// How far one task of Java's aggregate had come.
#[derive(Clone, Copy)]
pub(crate) struct JavaClock {
    /// The latest timestamp that had reached it.
    pub latest: Timestamp,
    /// Under `EmitStrategy.onWindowClose`, the close time of its last emission, which can lag.
    pub emitted: Option<Timestamp>,
}

pub(crate) trait WindowRules: Send + Sync {
    /// The window's end, unless the aggregate has no such window with a record at `inside`.
    fn end(&self, span: Span, inside: Timestamp) -> Option<Timestamp>;

    /// The key of a row's entry in the agenda. `None` if its window is closed and no longer retained.
    fn agenda_key(&self, row_key: &[u8], span: Span, end: Timestamp, clock: JavaClock) -> Result<Option<Vec<u8>>>;
}

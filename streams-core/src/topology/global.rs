//! A global table without its types, as the worker that keeps it up sees it.

use std::any::Any;
use std::sync::Arc;

use super::Shown;
use crate::error::Result;
use crate::record::RawRecord;
use crate::registry::Registry;

/// One process's copy of a topic, which all its workers read.
pub(crate) trait GlobalCopy: Any + Send + Sync {
    /// A copy for another process, which has not been loaded.
    fn blank(&self) -> Arc<dyn GlobalCopy>;

    /// Starts from no rows. There is one writer at a time.
    fn writer(self: Arc<Self>, registry: Option<&Arc<Registry>>) -> Box<dyn GlobalWriter>;

    /// Whether anything has been published.
    fn is_loaded(&self) -> bool;

    /// The published row of a key in a URL.
    fn show(&self, key: &str) -> Result<Option<Shown>>;
}

pub(crate) trait GlobalWriter {
    /// Decodes a record, and changes its row.
    fn apply(&mut self, record: &RawRecord<'_>) -> Result<()>;

    /// Shows the readers everything applied so far.
    fn publish(&mut self);
}

//! Schema ids for topics that are chosen while running.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Registry;
use crate::codec::{Encoding, SchemaIds, Stamper};
use crate::error::Result;
use crate::record::RawRecord;

/// One sink's own, so that a known topic costs no lock.
pub(crate) struct ChosenTopics {
    registry: Arc<Registry>,
    parts: [Encoding; 2],
    known: HashMap<String, SchemaIds>,
    stamper: Stamper,
}

impl ChosenTopics {
    /// `None` if the records need no ids.
    pub fn new(registry: Option<&Arc<Registry>>, parts: [Encoding; 2]) -> Option<Self> {
        let registry = registry.filter(|_| parts.iter().any(Encoding::has_schema))?.clone();
        Some(Self { registry, parts, known: HashMap::new(), stamper: Stamper::default() })
    }

    pub fn stamp<'a>(&'a mut self, topic: &str, record: &RawRecord<'a>) -> Result<RawRecord<'a>> {
        let ids = match self.known.get(topic) {
            Some(ids) => *ids,
            None => *self.known.entry_ref(topic).or_insert(self.registry.ids(topic, self.parts)?),
        };
        Ok(self.stamper.stamp(ids, record))
    }
}

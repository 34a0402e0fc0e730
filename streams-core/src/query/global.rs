//! Typed queries of a global table.

use std::marker::PhantomData;
use std::sync::Arc;

use super::target::{refusal, running_view};
use crate::codec::{Data, Key};
use crate::dsl::wiring::Topic;
use crate::dsl::{Input, Published};
use crate::error::StreamsError;
use crate::runtime::Desk;
use crate::topology::{TopicId, TopicRole};

/// Reads a [`GlobalTable`](crate::GlobalTable). Every instance has all of it in memory, so nothing is awaited.
pub struct GlobalQuery<K, V> {
    desk: Arc<Desk>,
    topic: TopicId,
    rows: PhantomData<fn() -> (K, V)>,
}

impl<K, V> Clone for GlobalQuery<K, V> {
    fn clone(&self) -> Self {
        Self { desk: self.desk.clone(), ..*self }
    }
}

impl<K: Key + Sync, V: Data + Sync> GlobalQuery<K, V> {
    pub(crate) fn new<A>(desk: Arc<Desk>, topic: Topic<A, Input<K, Option<V>>>) -> Result<Self, StreamsError> {
        let (blueprint, field) = (desk.blueprint(), topic.field);
        let mut tables = blueprint.globals.iter();
        let found = tables.find(|(id, table)| {
            blueprint.shape.topic(**id).role == TopicRole::Input { field } && Published::<K, V>::of(table).is_some()
        });
        let unkept = || refusal(format!("no global table of `{field}` is kept; join it, or call `queryable` on it"));
        Ok(Self { topic: *found.ok_or_else(unkept)?.0, desk, rows: PhantomData })
    }

    /// The key's value, or [`StreamsError::Restoring`] while the table is loading.
    pub fn get(&self, key: impl Into<K>) -> Result<Option<V>, StreamsError> {
        running_view(&self.desk)?;
        let table = self.desk.global(self.topic).ok_or(StreamsError::Restoring)?;
        let rows = Published::<K, V>::of(&table).and_then(Published::latest).ok_or(StreamsError::Restoring)?;
        Ok(rows.get(&key.into()).cloned())
    }
}

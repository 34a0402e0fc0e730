//! Holding each row's latest change until the commit, so that a row that changes often is joined and written once.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::codec::{Data, Key};
use crate::component::Scope;
use crate::error::Result;
use crate::record::Record;
use crate::store::Staging;
use crate::time::Timestamp;
use crate::topology::{Assembly, NodeId};

#[derive(Clone, Serialize, Deserialize)]
struct Change<V> {
    row: Option<V>,
    timestamp: Timestamp,
    /// Where it was read, for an error's sake.
    reading: Option<(usize, i64)>,
}

pub(super) struct Latest<K, V> {
    held: Staging<K, Change<V>>,
    scope: Rc<Scope>,
}

impl<K: Key, V: Data> Latest<K, V> {
    /// `None` if the delay could change more than which updates are seen: a store below it may be read by time, and
    /// an errand can slow the input down only if it gets each record in its turn. What is below must have been built.
    pub fn open(task: &Assembly, node: NodeId) -> Option<Self> {
        let shape = task.shape();
        let needs_each = |later: NodeId| !shape.nodes[later.0].stores.is_empty() || task.is_errand(later);
        let may_wait =
            !task.settings().every_update && !shape.timing.nodes.contains(&node) && !shape.feeds(node, needs_each);
        may_wait.then(|| Self { held: Staging::new(task.disk), scope: task.scope.clone() })
    }

    /// Whether a change is to wait. In a task that can undo a record none does, so that a failure is that record's.
    #[inline]
    pub fn takes_change(&self) -> bool {
        self.scope.time.attempt.get() == 0 && (self.scope.reading.get().is_some() || !self.held.is_empty())
    }

    /// Says whether it is full.
    #[inline]
    pub fn hold(&mut self, change: Record<K, Option<V>>) -> Result<bool> {
        let (timestamp, reading) = (change.timestamp, self.scope.reading.get());
        self.held.enqueue(change.map(|key, row| (key, Change { row, timestamp, reading })), replace)?;
        Ok(self.held.is_full())
    }

    pub fn release(&mut self, mut apply: impl FnMut(Record<K, Option<V>>) -> Result<()>) -> Result<()> {
        let Scope { reading, time, .. } = &*self.scope;
        let in_hand = (reading.get(), time.record.get());
        self.held.settle(replace)?;
        self.held.drain(|Record { key, value: change, headers, .. }| {
            reading.set(change.reading);
            time.record.set(change.timestamp);
            apply(Record { key, value: change.row, timestamp: change.timestamp, headers })
        })?;
        reading.set(in_hand.0);
        time.record.set(in_hand.1);
        Ok(())
    }
}

#[inline]
fn replace<V>(held: &mut Option<V>, newer: V) -> Result<()> {
    *held = Some(newer);
    Ok(())
}

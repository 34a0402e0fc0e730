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
    /// A fan-out has passed the row over, so this must give a result, if only a delete.
    owes_result: bool,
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
        self.held
            .enqueue(change.map(|key, row| (key, Change { row, timestamp, reading, owes_result: false })), replace)?;
        Ok(self.held.is_full())
    }

    /// Says whether a change of the row is waiting, which then owes the result that a fan-out would have sent.
    #[inline]
    pub fn takes_over(&mut self, key: &K) -> Result<bool> {
        if self.held.is_empty() {
            return Ok(false);
        }
        self.held.settle(replace)?;
        let Some(change) = self.held.get_mut(key)? else { return Ok(false) };
        change.owes_result = true;
        Ok(true)
    }

    /// `apply` is also told whether the change owes a result.
    pub fn release(&mut self, mut apply: impl FnMut(Record<K, Option<V>>, bool) -> Result<()>) -> Result<()> {
        let Scope { reading, time, .. } = &*self.scope;
        let in_hand = (reading.get(), time.record.get());
        self.held.settle(replace)?;
        self.held.drain(|Record { key, value: change, headers, .. }| {
            reading.set(change.reading);
            time.record.set(change.timestamp);
            apply(Record { key, value: change.row, timestamp: change.timestamp, headers }, change.owes_result)
        })?;
        reading.set(in_hand.0);
        time.record.set(in_hand.1);
        Ok(())
    }
}

#[inline]
fn replace<V>(held: &mut Option<Change<V>>, newer: Change<V>) -> Result<()> {
    let owes_result = held.as_ref().is_some_and(|older| older.owes_result);
    *held = Some(Change { owes_result, ..newer });
    Ok(())
}

//! Holding the watermark back while rows wait for their partners, so that their results are not late downstream.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::component::{Scope, Watermark};
use crate::time::{Timestamp, millis};
use crate::topology::{Assembly, NodeId};

pub(super) struct Hold {
    watermark: Watermark,
    /// How many partners have been awaited since each time.
    waits: BTreeMap<Timestamp, i64>,
    /// The last attempt that may be undone, and its changes to `waits`.
    journal: (u64, Vec<(Timestamp, i64)>),
    scope: Rc<Scope>,
}

impl Hold {
    pub fn open(task: &mut Assembly, node: NodeId, join: &str) -> Option<Self> {
        let is_timed = task.shape().timing.nodes.contains(&node);
        is_timed.then(|| Self {
            watermark: task.watermark(node, join),
            waits: BTreeMap::new(),
            journal: (0, Vec::new()),
            scope: task.scope.clone(),
        })
    }

    pub fn begin(&mut self, since: Timestamp) {
        self.change(since, 1);
    }

    pub fn end(&mut self, since: Timestamp) {
        self.change(since, -1);
        self.scope.watermarks.due.set(true);
    }

    pub fn undo(&mut self) {
        let (attempt, changes) = std::mem::take(&mut self.journal);
        if attempt == self.scope.time.attempt.get() {
            changes.into_iter().for_each(|(since, by)| self.add(since, -by));
        }
    }

    fn change(&mut self, since: Timestamp, by: i64) {
        let (attempt, (last, changes)) = (self.scope.time.attempt.get(), &mut self.journal);
        if std::mem::replace(last, attempt) != attempt {
            changes.clear();
        }
        changes.extend((attempt != 0).then_some((since, by)));
        self.add(since, by);
    }

    fn add(&mut self, since: Timestamp, by: i64) {
        let waits = self.waits.remove(&since).unwrap_or(0) + by;
        self.waits.extend((waits != 0).then_some((since, waits)));
    }

    pub fn advance(&self) {
        self.watermark.rise();
        let earliest = self.waits.keys().next().map_or(Timestamp::MAX, |&since| since - millis(1));
        self.watermark.pass_on(|| self.watermark.get().min(earliest));
    }

    pub fn flush(&self) {
        self.watermark.set_waiting(!self.waits.is_empty());
    }
}

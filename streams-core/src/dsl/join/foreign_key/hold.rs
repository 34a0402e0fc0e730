//! Holding the watermark back while rows wait for their partners, so that their results are not late downstream.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::component::{Scope, Watermark};
use crate::time::{Timestamp, millis};
use crate::topology::{Assembly, NodeId};

pub(super) struct Hold {
    watermark: Watermark,
    /// How many partners have been awaited since each time.
    waits: BTreeMap<Timestamp, usize>,
    scope: Rc<Scope>,
}

impl Hold {
    pub fn open(task: &mut Assembly, node: NodeId, join: &str) -> Option<Self> {
        let is_timed = task.shape().timing.nodes.contains(&node);
        is_timed.then(|| Self {
            watermark: task.watermark(node, join),
            waits: BTreeMap::new(),
            scope: task.scope.clone(),
        })
    }

    pub fn begin(&mut self, since: Timestamp) {
        *self.waits.entry(since).or_default() += 1;
    }

    pub fn end(&mut self, since: Timestamp) {
        let others = self.waits.remove(&since).and_then(|waits| waits.checked_sub(1)).filter(|&others| others > 0);
        self.waits.extend(others.map(|others| (since, others)));
        self.scope.watermarks.due.set(true);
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

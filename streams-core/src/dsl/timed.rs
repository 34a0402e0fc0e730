//! What the operators that follow a watermark have in common.

use std::sync::Arc;
use std::time::Duration;

use tracing::warn;

use super::wiring::{Declare, StoreOptions};
use crate::codec::{Data, Key};
use crate::error::Result;
use crate::metrics::Counter;
use crate::time::{Timestamp, millis};
use crate::topology::StoreHandle;

/// How many due things an operator handles before it lets a commit in.
pub(crate) const SLICE: usize = 1024;

/// Refuses what has no window. The upper limit keeps the arithmetic of windows from overflowing.
#[inline]
pub(crate) fn check_time(Timestamp(time): Timestamp) -> Result<()> {
    if (0..1 << 62).contains(&time) { Ok(()) } else { Err(format!("its timestamp, {time}, has no window").into()) }
}

/// The latest time that is `wait` or more before the highest that the watermark stands for.
#[inline]
pub(crate) fn waited_through(watermark: Timestamp, wait: Duration) -> Timestamp {
    if watermark == Timestamp::MAX { watermark } else { watermark + millis(1) - wait }
}

impl Declare<'_> {
    /// Has the watermark brought to this node, from all that feeds it.
    pub(crate) fn use_watermark(&mut self) {
        self.graph.shape.timing.nodes.insert(self.node);
    }

    /// A store named `<operator>-<part>`, kept as its operator's main one is.
    pub(crate) fn helper_store<K: Key, V: Data>(&mut self, part: &str, like: Durability) -> StoreHandle<K, V> {
        let options = StoreOptions { in_memory: like.in_memory, changelog: like.changelog, ..StoreOptions::default() };
        self.key_value(&format!("{}-{part}", self.name), options, None)
    }

    /// Named `<operator>.<name>`.
    pub(crate) fn counter(&mut self, name: &str) -> Counter {
        self.graph.metrics.register(&format!("{}.{name}", self.name))
    }

    pub(crate) fn late_records(&mut self) -> LateRecords {
        LateRecords { operator: self.name.into(), counter: self.counter("late"), seen: 0, next_warning: 1 }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Durability {
    in_memory: bool,
    changelog: bool,
}

impl Durability {
    pub const DEFAULT: Self = Self { in_memory: false, changelog: true };

    pub fn of<K, V>(options: &StoreOptions<K, V>) -> Self {
        Self { in_memory: options.in_memory, changelog: options.changelog }
    }
}

/// Counts late records, and logs a task's first, tenth, hundredth and so on.
#[derive(Clone)]
pub(crate) struct LateRecords {
    operator: Arc<str>,
    counter: Counter,
    seen: u64,
    next_warning: u64,
}

impl LateRecords {
    #[cold]
    pub fn note(&mut self, timestamp: Timestamp, watermark: Timestamp) {
        self.counter.increment();
        self.seen += 1;
        if self.seen == self.next_warning {
            self.next_warning = self.next_warning.saturating_mul(10);
            let (operator, timestamp, watermark) = (&*self.operator, timestamp.0, watermark.0);
            warn!(
                operator,
                timestamp,
                watermark,
                so_far = self.seen,
                "a record is late; a longer grace would admit it"
            );
        }
    }
}

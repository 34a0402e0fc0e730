//! What async processors and emitters have in common.

use std::cell::Cell;
use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use tracing::warn;

use super::Declare;
use crate::component::Scope;
use crate::error::Result;
use crate::time::{Clock, Timestamp, millis, secs, whole_millis};

const DAY_MS: u64 = 86_400_000;
/// An operator logs one failure in this time; its counters have them all.
const LOG_INTERVAL: Duration = secs(1);

impl Declare<'_> {
    /// The operator's own setting `<apply name>.<name>`.
    pub(super) fn limit(&mut self, name: &str, default: u64, allowed: RangeInclusive<u64>) -> u64 {
        let key = format!("{}.{name}", self.name);
        let limit = self.graph.config.parse(&key, Some(&default.to_string())).unwrap_or(default);
        if !allowed.contains(&limit) {
            let (least, most) = (allowed.start(), allowed.end());
            self.graph.config.refuse(&key, format_args!("expected a whole number from {least} to {most}"));
        }
        limit.clamp(*allowed.start(), *allowed.end())
    }

    pub(super) fn time_limit(&mut self, name: &str, default: Duration) -> Duration {
        millis(self.limit(name, whole_millis(default).unsigned_abs(), 1..=DAY_MS))
    }
}

/// Cancels a call that outlasts `limit`.
pub(super) async fn in_time<T>(limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(limit, call).await;
    answer.unwrap_or_else(|_| Err(format!("timed out after {} ms", limit.as_millis()).into()))
}

/// Tells of failures that are being tried again.
#[derive(Default)]
pub(super) struct Troubles {
    quiet_until: Cell<Timestamp>,
    /// Since the last commit.
    pub has_met_outage: Cell<bool>,
}

impl Troubles {
    pub fn log(&self, scope: &Scope, message: fmt::Arguments<'_>) {
        let now = scope.now(Clock::Wall);
        if now >= self.quiet_until.get() {
            self.quiet_until.set(now + LOG_INTERVAL);
            warn!("{message}");
            scope.tallies.metrics.note_error(now, message);
        }
    }
}

/// How long a queue was before the record in hand.
#[derive(Default)]
pub(super) struct UndoMark {
    attempt: u64,
    length: usize,
}

impl UndoMark {
    /// Call before adding to the queue.
    #[inline]
    pub fn note(&mut self, scope: &Scope, length: usize) {
        let attempt = scope.time.attempt.get();
        if attempt != self.attempt {
            *self = Self { attempt, length };
        }
    }

    /// What to cut the queue back to, if the record in hand has added to it.
    pub fn undone(&self, scope: &Scope) -> Option<usize> {
        (self.attempt == scope.time.attempt.get()).then_some(self.length)
    }
}

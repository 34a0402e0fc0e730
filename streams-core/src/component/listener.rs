//! What the host program can hear of a running application.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::Serialize;

/// How an instance stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// Checking and creating topics.
    #[default]
    Starting,
    /// The instances are sharing out the tasks.
    Rebalancing,
    /// Some active task is not running yet.
    Restoring,
    /// Every task that it was given is running.
    Running,
    /// Its tasks are ready and have committed, and wait for [`Streams::resume`](crate::Streams::resume).
    Paused,
    /// Committing, and leaving the group.
    Stopping,
    /// It has stopped cleanly.
    Stopped,
    /// An error has stopped it, which [`Streams::stopped`](crate::Streams::stopped) returns.
    Failed,
}

impl State {
    pub(crate) const ALL: [Self; 8] = [
        Self::Starting,
        Self::Rebalancing,
        Self::Restoring,
        Self::Running,
        Self::Paused,
        Self::Stopping,
        Self::Stopped,
        Self::Failed,
    ];

    /// Whether all of its tasks can answer queries.
    pub(crate) fn is_ready(self) -> bool {
        matches!(self, Self::Running | Self::Paused)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// Something that has happened to an instance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The instance stands differently. A state that is over within moments may be left out.
    StateChanged {
        /// The last state that was told.
        from: State,
        /// The present one.
        to: State,
    },
    /// An active task begins to bring a store up to the end of its changelog, even if it is there already.
    RestoreStarted(Restore),
    /// A batch of the changelog has been applied.
    RestoreAdvanced(Restore),
    /// The store has reached the end.
    RestoreEnded(Restore),
    /// The task has moved away, or the application is stopping, before the store reached the end.
    RestoreAbandoned(Restore),
    /// A standby has applied a batch of the changelog.
    StandbyAdvanced(Restore),
}

/// How far one partition of a store has followed its changelog.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restore {
    /// The store's name.
    pub store: Arc<str>,
    /// The partition's number.
    pub partition: i32,
    /// The next offset to apply.
    pub offset: i64,
    /// The changelog's end, as last heard.
    pub end: i64,
}

/// Hears [`Event`]s. Return it from [`Topology::listener`](crate::Topology::listener).
#[derive(Clone)]
pub struct Listener(Arc<dyn Fn(Event) + Send + Sync>);

impl Listener {
    /// `hear` runs on the application's own threads, which wait for it, so it must be quick. A panic in it is
    /// logged, and changes nothing.
    pub fn new(hear: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(hear))
    }

    pub(crate) fn tell(&self, event: Event) {
        if catch_unwind(AssertUnwindSafe(|| self.0(event))).is_err() {
            tracing::error!("the listener has panicked");
        }
    }
}

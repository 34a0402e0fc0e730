//! Runs each `#[source]` on a thread of its own, outside the tasks.

mod handover;
mod lifecycle;
mod writer;

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread::{self, JoinHandle};

use tokio::sync::watch;

pub(crate) use self::handover::LocalSources;
use self::lifecycle::Phase;
pub(crate) use self::writer::TopicWriter;
use super::Desk;
use crate::error::Result;
use crate::store::Disk;
use crate::task::catch_panic;
use crate::topology::{ByteBatch, TopicSpec};

/// Where a source's batches go.
pub(crate) trait Delivery {
    /// Returns once the batch is safe. A transient error is an outage.
    fn deliver(&mut self, batch: &ByteBatch) -> Result<()>;

    /// Whether a batch may be delivered, and yet not processed.
    fn can_lag(&self) -> bool {
        false
    }

    /// Waits, for a limited time, until all that was delivered has been processed, or `is_pointless`.
    fn drain(&mut self, _is_pointless: &dyn Fn() -> bool) {}
}

/// Dropping it closes the sources, without waiting for their records to be processed.
pub(super) struct Sources {
    phase: watch::Sender<Phase>,
    threads: Vec<JoinHandle<Result<()>>>,
}

impl Sources {
    /// Returns once each has been through its first `init`. One that fails for good stops the desk's application.
    pub fn start<D: Delivery>(
        desk: &Arc<Desk>,
        disk: &Arc<Disk>,
        connect: impl Fn(&TopicSpec) -> D + Clone + Send + 'static,
    ) -> Result<Self> {
        let mut sources = Self { phase: watch::Sender::new(Phase::Starting), threads: Vec::new() };
        for feeder in desk.blueprint().feeders.clone() {
            let (desk, disk, phase, connect) = (desk.clone(), disk.clone(), sources.phase.subscribe(), connect.clone());
            let (started, has_started) = channel();
            sources.threads.push(thread::Builder::new().name(format!("source-{}", feeder.name)).spawn(move || {
                let delivery = connect(desk.blueprint().shape.topic(feeder.topic));
                let outcome =
                    catch_panic(|| lifecycle::run(&feeder, desk.blueprint(), &disk, delivery, phase, started));
                let failed = |error: crate::Error| error.context(format_args!("source `{}`", feeder.name));
                outcome.flatten().map_err(failed).inspect_err(|_| desk.stop())
            })?);
            if has_started.recv().is_err() {
                return sources.finish().map(|()| sources);
            }
        }
        sources.phase.send_replace(Phase::Running);
        Ok(sources)
    }

    /// Asks them to stop, and to wait for their records to be processed. Returns whether all have.
    pub fn wind_down(&self) -> bool {
        self.phase.send_replace(Phase::Draining);
        self.threads.iter().all(JoinHandle::is_finished)
    }

    /// Stops any that still run, and gives the first failure.
    pub fn finish(&mut self) -> Result<()> {
        self.phase.send_replace(Phase::Abandoned);
        let outcomes = Vec::from_iter(self.threads.drain(..).map(JoinHandle::join));
        outcomes.into_iter().try_for_each(|outcome| outcome.unwrap_or_else(|_| Err("a source panicked".into())))
    }
}

impl Drop for Sources {
    fn drop(&mut self) {
        self.finish().ok();
    }
}

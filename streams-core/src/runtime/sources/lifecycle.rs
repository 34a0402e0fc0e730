//! One source's life: initialise, then take, deliver and acknowledge each batch; after an error, close and begin again.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::mpsc::Sender;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use tokio::sync::watch;
use tracing::{info, warn};

use super::Delivery;
use crate::component::Scope;
use crate::dsl::wiring::{CLOSING_TIME, guarded};
use crate::error::{Error, Result};
use crate::executor::{Executor, shared};
use crate::metrics::{Counter, Metrics};
use crate::store::Disk;
use crate::time::{Backoff, secs};
use crate::topology::{Assembly, Blueprint, ByteBatch, ByteSource, Feeder};

/// For `init` and `acknowledge`.
const TIMEOUT: Duration = secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nothing is taken from any source until each has been through its first `init`.
    Starting,
    Running,
    /// A clean stop.
    Draining,
    Abandoned,
}

/// Why a source has to be closed before it has ended.
enum Setback {
    Restart(Error),
    /// One of its records can never be written.
    Fatal(Error),
}

struct Life<'a, D> {
    name: &'a str,
    source: Box<dyn ByteSource>,
    delivery: D,
    phase: watch::Receiver<Phase>,
    /// Told of the first `init`, unless that fails the start.
    started: Option<Sender<()>>,
    backoff: Backoff,
    messages: Counter,
    metrics: &'a Metrics,
}

pub(super) fn run(
    feeder: &Feeder,
    blueprint: &Blueprint,
    disk: &Disk,
    delivery: impl Delivery,
    phase: watch::Receiver<Phase>,
    started: Sender<()>,
) -> Result<()> {
    let (name, metrics, executor) = (&*feeder.name, &blueprint.metrics, Executor::default());
    // For the source's `#[init]` fields, and its `Drop`.
    let _within = shared().enter();
    let scope = Rc::new(Scope::new(0, Vec::new(), false, metrics));
    let source = (feeder.make)(&mut Assembly::new(scope, &executor, disk, blueprint, &mut BTreeMap::new()))?;
    let [messages, restarts] = ["messages", "restarts"].map(|event| metrics.register(&format!("{name}.{event}")));
    let (started, backoff) = (Some(started), Backoff::default());
    let mut life = Life { name, source, delivery, phase, started, backoff, messages, metrics };
    loop {
        let outcome = life.feed();
        if let Err(error) = shared().block_on(guarded(CLOSING_TIME, life.source.close().map(Ok))) {
            warn!("cannot close the source `{name}`: {error}");
        }
        match outcome {
            Err(Setback::Fatal(error)) => return Err(error),
            Err(Setback::Restart(error)) if life.pause("restarting", &error) => restarts.increment(),
            Ok(()) | Err(Setback::Restart(_)) => break,
        }
    }
    if life.delivery.can_lag() {
        // One that has ended by itself may still have records waiting when the application stops.
        unless_stopped(&mut life.phase, std::future::pending::<()>());
        life.delivery.drain(&|| *life.phase.borrow() == Phase::Abandoned);
    }
    Ok(())
}

impl<D: Delivery> Life<'_, D> {
    /// Returns `Ok` once the source has ended, or has been asked to stop.
    fn feed(&mut self) -> Result<(), Setback> {
        let initialised = shared().block_on(guarded(TIMEOUT, self.source.init()));
        match initialised {
            Err(error) if self.started.is_some() && !error.is_transient() => return Err(Setback::Fatal(error)),
            _ => drop(self.started.take().map(|started| started.send(()))),
        }
        shared().block_on(self.phase.wait_for(|phase| *phase != Phase::Starting)).ok();
        initialised.map_err(Setback::Restart)?;
        loop {
            let next = AssertUnwindSafe(self.source.next()).catch_unwind();
            let Some(next) = unless_stopped(&mut self.phase, next) else { return Ok(()) };
            let Some(batch) = next.map_err(Error::from_panic).flatten().map_err(Setback::Restart)? else {
                info!("the source `{}` has ended", self.name);
                return Ok(());
            };
            if !self.deliver(&batch.map_err(Setback::Fatal)?).map_err(Setback::Fatal)? {
                return Ok(());
            }
            shared().block_on(guarded(TIMEOUT, self.source.acknowledge())).map_err(Setback::Restart)?;
            self.backoff = Backoff::default();
        }
    }

    /// Waits out any outage. False if the application stops first.
    fn deliver(&mut self, batch: &ByteBatch) -> Result<bool> {
        while let Err(error) = if batch.is_empty() { Ok(()) } else { self.delivery.deliver(batch) } {
            if !error.is_transient() {
                return Err(error);
            } else if !self.pause("writing a batch again for", &error) {
                return Ok(false);
            }
        }
        self.messages.add(batch.len() as u64);
        Ok(true)
    }

    /// False if the application stops first.
    fn pause(&mut self, doing: &str, error: &Error) -> bool {
        let delay = self.backoff.next_delay();
        let message = format!("{doing} the source `{}` in {delay:?}: {error}", self.name);
        warn!("{message}");
        self.metrics.note_error(SystemTime::now().into(), message);
        unless_stopped(&mut self.phase, tokio::time::sleep(delay)).is_some()
    }
}

fn unless_stopped<T>(phase: &mut watch::Receiver<Phase>, work: impl Future<Output = T>) -> Option<T> {
    shared().block_on(async {
        tokio::select! {
            biased;
            _ = phase.wait_for(|phase| *phase != Phase::Running) => None,
            output = work => Some(output),
        }
    })
}

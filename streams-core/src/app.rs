//! Applications: building one from its struct, and running it within a host program.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use tokio::sync::watch;

use crate::broker::Kafka;
use crate::config::{Config, SettingsReader, TokenSource};
use crate::dsl::GraphRef;
use crate::dsl::wiring::{Declaration, Fields};
use crate::error::{Result, StreamsError};
use crate::runtime::Running;
use crate::store::Disk;
use crate::task::Services;
use crate::topology::{Blueprint, Graph};

/// An application. Its struct has `#[topology]`, which fills the fields.
pub trait Topology: Declaration {
    /// Connects the inputs to the outputs. It runs once, before anything starts.
    ///
    /// It takes `self` by value, so that `move` closures can take single settings.
    fn build(self) -> Result<()>;

    /// Where tokens come from when `sasl.mechanism` is `OAUTHBEARER`, in place of what the settings say.
    /// It is asked once, after the fields are filled, so it can use the application's own settings.
    fn token_source(&self) -> Option<TokenSource> {
        None
    }

    /// The whole program: `run`, `local` and the other commands, with settings, logs and signals.
    fn main() -> ExitCode {
        Self::main_from(std::env::args_os())
    }

    /// Like [`main`](Self::main), for a binary that takes its own arguments first.
    /// The first of `arguments` is the name that the help shows.
    fn main_from(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        crate::cli::main(arguments.into_iter().map(Into::into).collect(), |config| build::<Self>(config, |_| {}))
    }
}

/// Fills `A`'s fields, lets `adjust` change them, and builds the topology. It does no I/O of its own.
pub(crate) fn build<A: Topology>(config: Config, adjust: impl FnOnce(&mut A)) -> Result<Arc<Blueprint>> {
    let graph = GraphRef::new(Graph::new(SettingsReader::new(config), A::APPLICATION_ID));
    let mut application = match A::declare(&mut Fields { graph: graph.clone() }) {
        Ok(application) => application,
        Err(error) => return Err(graph.edit().config.check().err().unwrap_or(error)),
    };
    adjust(&mut application);
    if let Some(source) = application.token_source() {
        Arc::make_mut(&mut graph.edit().settings).clients.tokens = Some(source);
    }
    application.build()?;
    Ok(Arc::new(graph.take().finish()?))
}

/// A running application, for a program that has its own `main`. Dropping it begins a clean stop.
pub struct Streams {
    running: Running,
    blueprint: Arc<Blueprint>,
    /// The error's text, since any number of callers may wait for it.
    outcome: watch::Receiver<Option<Result<(), String>>>,
}

impl Streams {
    /// Checks the settings and the topics, creates the internal topics, and starts processing on threads of its own.
    /// It blocks until then, so call it outside async code.
    pub fn start<A: Topology>(config: Config) -> Result<Self, StreamsError> {
        Self::start_with::<A>(config, |_| {})
    }

    /// Like [`start`](Self::start). `adjust` runs after the fields are filled and before `build`.
    pub fn start_with<A: Topology>(config: Config, adjust: impl FnOnce(&mut A)) -> Result<Self, StreamsError> {
        Ok(Self::run(build(config, adjust)?)?)
    }

    pub(crate) fn run(blueprint: Arc<Blueprint>) -> Result<Self> {
        let disk = Arc::new(Disk::open(&blueprint.settings, &blueprint.shape.stores)?);
        let broker = Arc::new(Kafka::new(&blueprint.settings)?);
        let (ended, outcome) = watch::channel(None);
        let services = Services { blueprint: blueprint.clone(), broker, disk, verify: false };
        let running = Running::start(services, move |outcome| {
            ended.send_replace(Some(outcome.map_err(|error| error.to_string())));
        })?;
        Ok(Self { running, blueprint, outcome })
    }

    /// Begins a clean stop: commit, checkpoint and leave the group.
    pub fn stop(&self) {
        self.running.stop();
    }

    /// Waits until the application has stopped, or has failed. It needs no particular async runtime.
    pub async fn stopped(&self) -> Result<(), StreamsError> {
        let mut outcome = self.outcome.clone();
        let outcome = outcome.wait_for(Option::is_some).await.map_err(|error| StreamsError::Failed(error.into()))?;
        outcome.clone().unwrap_or(Ok(())).map_err(|why| StreamsError::Failed(why.into()))
    }

    /// Stops cleanly, and blocks until that is done. Call it outside async code.
    pub fn close(self) -> Result<(), StreamsError> {
        self.stop();
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        runtime.map_err(|error| StreamsError::Failed(error.into()))?.block_on(self.stopped())
    }

    /// A `#[metric]` counter's total, by `<apply name>.<field>`, or by `<field>` for the topology's own.
    pub fn counter(&self, name: &str) -> Option<u64> {
        self.blueprint.metrics.counter(name)
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        self.stop();
    }
}

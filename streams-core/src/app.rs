//! Applications: building one from its struct, and running it within a host program.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::broker::Kafka;
use crate::codec::{Data, Key};
use crate::component::Listener;
use crate::config::{Config, SettingsReader, TokenSource};
use crate::deploy;
use crate::dsl::wiring::{Declaration, Fields, StateStore, Topic};
use crate::dsl::{GraphRef, Input, JavaState};
use crate::error::{Result, StreamsError};
use crate::executor::Executor;
use crate::http::Server;
use crate::query::{GlobalQuery, Query};
use crate::runtime::{self, Desk, State};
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

    /// Hears of each change of [`State`], and of restores and standbys. It is asked once, before `build`.
    fn listener(&self) -> Option<Listener> {
        None
    }

    /// What becomes of each store, if a Kafka Streams application with this id ran last. It runs after `build`.
    fn take_over(_java: &mut JavaState) {}

    /// The whole program: `run`, `local` and the other commands, with settings, logs and signals.
    fn main() -> ExitCode {
        Self::main_from(std::env::args_os())
    }

    /// Like [`main`](Self::main), for a binary that takes its own arguments first.
    /// The first of `arguments` is the name that the help shows.
    fn main_from(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        crate::cli::main(arguments.into_iter().map(Into::into).collect(), |config| build::<Self>(config, |_| {}), None)
    }

    /// Like [`main`](Self::main). `run` and `local` also run the program's own service, on a tokio runtime with one
    /// thread, until the application stops. If the service fails, the application stops cleanly and exits with 1.
    fn main_with<F>(serve: impl FnOnce(Streams) -> F + 'static) -> ExitCode
    where
        F: Future<Output = Result<()>> + 'static,
    {
        let service = Box::new(|streams| Box::pin(serve(streams)) as _);
        crate::cli::main(std::env::args_os().collect(), |config| build::<Self>(config, |_| {}), Some(service))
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
    let listener = application.listener();
    graph.edit().listener = listener;
    application.build()?;
    A::take_over(&mut JavaState(graph.clone()));
    Ok(Arc::new(graph.take().finish()?))
}

/// A running application. Clones share it, and dropping the last begins a clean stop.
#[derive(Clone)]
pub struct Streams(Arc<Handle>);

struct Handle {
    desk: Arc<Desk>,
    server: Option<Server>,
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
        // First, so that liveness holds while the broker is awaited.
        let streams = Self::over(Desk::new(blueprint.clone()))?;
        let disk = Arc::new(Disk::open(&blueprint.settings, &blueprint.shape.stores)?);
        let broker = Arc::new(Kafka::new(&blueprint.settings)?);
        deploy::admit(&broker, &blueprint)?;
        runtime::start(
            Services { blueprint, broker, disk, executor: Executor::default(), verify: false },
            streams.0.desk.clone(),
        )?;
        Ok(streams)
    }

    /// Starts the HTTP server, if there is to be one. The caller runs the application.
    pub(crate) fn over(desk: Arc<Desk>) -> Result<Self> {
        Ok(Self(Arc::new(Handle { server: Server::start(&desk)?, desk })))
    }

    pub(crate) fn desk(&self) -> &Arc<Desk> {
        &self.0.desk
    }

    /// Begins a clean stop: commit, checkpoint and leave the group.
    pub fn stop(&self) {
        self.0.desk.stop();
    }

    /// Waits until the application has stopped, or has failed. It needs no particular async runtime.
    pub async fn stopped(&self) -> Result<(), StreamsError> {
        self.0.desk.stopped().await
    }

    /// Stops cleanly, and blocks until that is done. Call it outside async code.
    pub fn close(self) -> Result<(), StreamsError> {
        self.stop();
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        runtime.map_err(|error| StreamsError::Failed(error.into()))?.block_on(self.stopped())
    }

    /// Whether every task that this instance was given is running, as `/health/ready` tells.
    pub fn is_ready(&self) -> bool {
        self.state().is_ready()
    }

    /// How the instance stands. [`Topology::listener`] hears each change.
    pub fn state(&self) -> State {
        self.0.desk.view().state
    }

    /// Has this instance commit what it has processed, and then process nothing until [`resume`](Self::resume).
    /// It returns at once; the state becomes [`State::Paused`] when every worker stands still.
    ///
    /// The instance keeps its tasks, answers queries, and goes on with restores and standbys.
    pub fn pause(&self) {
        self.0.desk.set_paused(true);
    }

    /// Ends a [`pause`](Self::pause).
    pub fn resume(&self) {
        self.0.desk.set_paused(false);
    }

    /// A handle that reads the `#[state_store]` `S`. It is an error if the topology does not use it.
    pub fn query<S: StateStore>(&self) -> Result<Query<S>, StreamsError> {
        Query::new(self.0.desk.clone())
    }

    /// A handle that reads a topic's global table: `streams.query_global(App::PRICES)`.
    pub fn query_global<A, K: Key + Sync, V: Data + Sync>(
        &self,
        topic: Topic<A, Input<K, Option<V>>>,
    ) -> Result<GlobalQuery<K, V>, StreamsError> {
        GlobalQuery::new(self.0.desk.clone(), topic)
    }

    /// The value of one of the topology's `#[setting]`s, by its name.
    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.0.desk.blueprint().given.parse(name)
    }

    /// Where the HTTP server is listening, which tells the port if `http.address` left it to the system.
    pub fn http_address(&self) -> Option<SocketAddr> {
        self.0.server.as_ref().map(|server| server.address)
    }

    /// The sum of the lines of `/metrics` that have this name and these labels. It may be a second behind.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        self.0.desk.blueprint().metrics.snapshot().sum(name, labels)
    }

    /// A `#[metric]` counter's total, by `<apply name>.<field>`, or by `<field>` for the topology's own.
    pub fn counter(&self, name: &str) -> Option<u64> {
        self.0.desk.blueprint().metrics.counter(name)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.desk.stop();
    }
}

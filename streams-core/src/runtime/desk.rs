//! Where a running application meets the outside: how it stands, and its end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::sync::watch;

use super::pause::Pause;
use crate::broker::BrokerError;
use crate::cluster::{Coordinator, Directory};
use crate::component::{Event, State};
use crate::error::{Result, StreamsError};
use crate::metrics::catalog::{REBALANCES, STATE, STATE_TIME};
use crate::metrics::{Board, Sheet, lock};
use crate::store::Disk;
use crate::time::{Now, Timestamp};
use crate::topology::{Blueprint, GlobalCopy, Globals, TopicId};

/// How the instance stood at its coordinator's last step.
#[derive(Clone, Default)]
pub(crate) struct View {
    pub state: State,
    /// From the last plan, which may have ended.
    pub directory: Option<Arc<Directory>>,
    pub wall: Timestamp,
    pub uptime: Duration,
    trouble: Option<BrokerError>,
}

pub(crate) struct Desk {
    built: Arc<Blueprint>,
    /// Once it has been fitted to the cluster's partition counts.
    fitted: OnceLock<Arc<Blueprint>>,
    /// Where other instances reach this one's HTTP server.
    pub endpoint: OnceLock<String>,
    view: Mutex<View>,
    board: Board,
    /// The test driver's restart replaces them.
    globals: Mutex<Globals>,
    /// The thread that heeds `stop`.
    host: Mutex<Option<Thread>>,
    stop: AtomicBool,
    pub pause: Pause,
    /// The error's text, since any number of callers may wait for it.
    outcome: watch::Sender<Option<Result<(), String>>>,
}

impl Desk {
    pub fn new(blueprint: Arc<Blueprint>) -> Arc<Self> {
        let desk = Self {
            endpoint: OnceLock::new(),
            view: Mutex::default(),
            board: blueprint.metrics.board(),
            globals: Mutex::default(),
            host: Mutex::default(),
            stop: AtomicBool::new(false),
            pause: Pause::new(blueprint.settings.threads),
            outcome: watch::Sender::new(None),
            built: blueprint,
            fitted: OnceLock::new(),
        };
        desk.show(State::Starting, Sheet::default());
        Arc::new(desk)
    }

    pub fn blueprint(&self) -> &Arc<Blueprint> {
        self.fitted.get().unwrap_or(&self.built)
    }

    pub fn view(&self) -> View {
        lock(&self.view).clone()
    }

    /// `None` until the application has started.
    pub fn global(&self, topic: TopicId) -> Option<Arc<dyn GlobalCopy>> {
        lock(&self.globals).get(&topic).cloned()
    }

    pub fn set_paused(&self, paused: bool) {
        self.pause.ask(paused);
        lock(&self.host).iter().for_each(Thread::unpark);
    }

    /// Begins a clean stop.
    pub fn stop(&self) {
        self.stop.store(true, Ordering::SeqCst);
        lock(&self.host).iter().for_each(Thread::unpark);
    }

    /// Why the application has failed, if it has.
    pub fn failure(&self) -> Option<String> {
        self.outcome.borrow().clone()?.err()
    }

    pub async fn stopped(&self) -> Result<(), StreamsError> {
        let mut outcome = self.outcome.subscribe();
        let outcome = outcome.wait_for(Option::is_some).await.map_err(|error| StreamsError::Failed(error.into()))?;
        outcome.clone().unwrap_or(Ok(())).map_err(|why| StreamsError::Failed(why.into()))
    }
}

/// For the threads that run the application.
impl Desk {
    pub(super) fn adopt(&self, fitted: &Arc<Blueprint>) {
        self.fitted.get_or_init(|| fitted.clone());
        lock(&self.globals).clone_from(&fitted.globals);
    }

    /// The calling thread is unparked by a request to stop.
    pub(super) fn host(&self) {
        *lock(&self.host) = Some(thread::current());
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.stop.load(Ordering::SeqCst)
    }

    pub(super) fn observe(&self, coordinator: &Coordinator, workers_are_ready: bool, disk: &Disk, now: Now) {
        let (metrics, directory) = (&self.built.metrics, coordinator.directory());
        let state = match coordinator.is_running() {
            _ if coordinator.is_stopping() => State::Stopping,
            false => State::Rebalancing,
            true if workers_are_ready && self.pause.is_in_effect() => State::Paused,
            true if workers_are_ready => State::Running,
            true => State::Restoring,
        };
        let trouble = coordinator.trouble();
        let view = View {
            state,
            directory: directory.cloned(),
            wall: now.wall,
            uptime: now.uptime,
            trouble: trouble.cloned(),
        };
        let before = std::mem::replace(&mut *lock(&self.view), view);
        metrics.series(&STATE_TIME, [&before.state]).add(now.uptime.saturating_sub(before.uptime));
        let is_new = directory.map(|it| it.generation) != before.directory.map(|it| it.generation);
        metrics.series(&REBALANCES, []).add(u64::from(is_new && directory.is_some()));
        if let Some(trouble) = trouble.filter(|_| trouble != before.trouble.as_ref()) {
            metrics.note_error(now.wall, format_args!("waiting for the cluster: {trouble}"));
        }
        let mut sheet = Sheet::default();
        disk.report(&mut sheet);
        self.show(state, sheet);
        self.announce(before.state, state);
    }

    /// Everything has stopped.
    pub fn end(&self, outcome: Result<()>) {
        let state = if outcome.is_ok() { State::Stopped } else { State::Failed };
        let mut view = lock(&self.view);
        let before = std::mem::replace(&mut view.state, state);
        view.directory = None;
        outcome.as_ref().err().inspect(|error| self.built.metrics.note_error(view.wall, error));
        drop(view);
        self.show(state, Sheet::default());
        self.announce(before, state);
        self.outcome.send_replace(Some(outcome.map_err(|error| error.to_string())));
    }

    /// No lock may be held, since the listener can ask how things stand.
    fn announce(&self, from: State, to: State) {
        self.built.listener.iter().filter(|_| from != to).for_each(|it| it.tell(Event::StateChanged { from, to }));
    }

    fn show(&self, state: State, mut sheet: Sheet) {
        State::ALL.iter().for_each(|each| sheet.put(&STATE, [each], f64::from(*each == state)));
        self.board.post(sheet);
    }
}

//! One life of one process, and the harm that can come to it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use crate::broker::{BrokerResult, Connection};
use crate::record::TaskId;
use crate::runtime::Process;
use crate::store::SimulatedDrive;
use crate::time::Wake;
use crate::topology::Blueprint;

/// What outlives a process.
#[derive(Clone)]
pub(super) struct Machine {
    pub process_id: String,
    pub drive: SimulatedDrive,
    /// The budget of its stores' caches, in bytes.
    pub memory: usize,
}

impl Machine {
    pub fn new(process_id: impl Into<String>) -> Self {
        Self { process_id: process_id.into(), drive: SimulatedDrive::default(), memory: 1 << 20 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Life {
    /// It is creating its topics. That waits in real time, so no call of it is refused or delayed.
    Starting,
    Running,
    Stopped,
    Failed(String),
    Killed,
}

/// Harm that waits for one moment: the sending of a request, or the arrival of its answer.
pub(super) struct Trap {
    pub moments_before: usize,
    /// Its error becomes the call's.
    pub spring: Box<dyn FnOnce() -> BrokerResult<()>>,
}

pub(super) struct Instance {
    pub number: usize,
    pub machine: Machine,
    pub blueprint: Arc<Blueprint>,
    pub connection: Arc<Connection>,
    /// Borrowed during a step, which lasts while one of its calls is stalled.
    pub process: RefCell<Option<Process>>,
    pub life: RefCell<Life>,
    pub must_stop: Cell<bool>,
    /// How many freezes, and how many network failures, are in force.
    pub freezes: Cell<u32>,
    pub cuts: Cell<u32>,
    /// A thread that gets no turn until this time.
    pub starved: Cell<(usize, Duration)>,
    pub trap: RefCell<Option<Trap>>,
    /// How many more of its writes find the queue full, and wait in vain for room.
    pub clogged_writes: Cell<u32>,
    /// How many steps its threads have taken.
    pub steps: Cell<u64>,
}

impl Instance {
    pub fn is(&self, life: &Life) -> bool {
        *self.life.borrow() == *life
    }

    pub fn is_alive(&self) -> bool {
        self.is(&Life::Running) || self.is(&Life::Starting)
    }

    /// SIGTERM.
    pub fn stop(&self) {
        tracing::info!(self.number, "stop");
        self.must_stop.set(true);
    }

    /// Power fails: nothing more reaches the broker, and the disk forgets what it had not flushed.
    pub fn kill(&self) {
        if self.is_alive() {
            tracing::info!(self.number, "kill");
            self.life.replace(Life::Killed);
            self.connection.stop_heartbeats();
            self.machine.drive.crash();
        }
    }

    /// Adds to `freezes` or `cuts`.
    pub fn impair(&self, impairments: &Cell<u32>, by: i32) {
        impairments.update(|count| count.saturating_add_signed(by));
        if self.freezes.get() + self.cuts.get() > 0 {
            self.connection.stop_heartbeats();
        } else if self.is_alive() {
            self.connection.resume_heartbeats();
        }
    }

    pub fn pass_moment(&self) -> BrokerResult<()> {
        let sprung = self.trap.borrow_mut().take_if(|trap| {
            let is_due = trap.moments_before == 0;
            trap.moments_before = trap.moments_before.saturating_sub(1);
            is_due
        });
        sprung.map_or(Ok(()), |trap| (trap.spring)())
    }

    /// When each thread that could run next wants to.
    pub fn wakes(&self, mut each: impl FnMut(usize, Duration)) {
        let Ok(mut process) = self.process.try_borrow_mut() else { return };
        process.take_if(|_| !self.is_alive());
        let Some(process) = process.as_mut().filter(|_| self.freezes.get() == 0) else { return };
        if self.must_stop.take() {
            process.stop();
        }
        let (starved, until) = self.starved.get();
        for part in 0..process.parts() {
            let earliest = if part == starved { until } else { Duration::ZERO };
            match process.wake(part) {
                Wake::Now => each(part, earliest),
                Wake::At(time) => each(part, time.max(earliest)),
                Wake::Never => {}
            }
        }
    }

    pub fn has_uncommitted_work(&self) -> bool {
        let process = self.process.borrow();
        let workers = process.iter().flat_map(|process| &process.workers);
        workers.flat_map(|worker| worker.tasks()).any(|(_, task)| task.is_touched())
    }

    /// The tasks that its workers have open as active.
    pub fn tasks(&self) -> Vec<TaskId> {
        let process = self.process.borrow();
        let workers = process.iter().flat_map(|process| &process.workers);
        let mut tasks: Vec<_> = workers.flat_map(|worker| worker.tasks().map(|(&id, _)| id)).collect();
        tasks.sort_unstable();
        tasks
    }
}

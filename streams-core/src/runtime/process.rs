//! A coordinator and its workers on one thread. The caller supplies the time, and chooses whose turn it is.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use super::pause::Pause;
use super::prepare::prepare;
use crate::cluster::Coordinator;
use crate::error::Result;
use crate::executor::Executor;
use crate::task::Services;
use crate::time::{Now, Wake};
use crate::topology::Blueprint;
use crate::worker::Worker;

/// Part 0 is the coordinator, and part N is worker N - 1.
pub(crate) struct Process {
    pub workers: Vec<Worker>,
    pub coordinator: Coordinator,
    /// As fitted to the partition counts.
    pub blueprint: Arc<Blueprint>,
    alarms: Vec<Alarm>,
}

struct Alarm {
    woken: Arc<Woken>,
    wake: Wake,
}

struct Woken(AtomicBool, Executor);

impl std::task::Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
        self.1.ring();
    }
}

impl Process {
    pub fn start(services: &Services) -> Result<Self> {
        let (services, layout) = prepare(services)?;
        let Services { blueprint, broker, disk, .. } = services.clone();
        let (shape, settings) = (blueprint.shape.clone(), blueprint.settings.clone());
        let woken = || Arc::new(Woken(AtomicBool::new(false), services.executor.clone()));
        let alarms: Vec<_> = (0..=settings.threads).map(|_| Alarm { woken: woken(), wake: Wake::Now }).collect();
        let waker = |part: usize| Waker::from(alarms[part].woken.clone());
        let workers =
            (0..settings.threads).map(|index| Worker::new(index, services.clone(), waker(index + 1))).collect();
        let coordinator = Coordinator::new(broker, shape, settings, disk, layout, waker(0));
        Ok(Self { workers, coordinator, blueprint, alarms })
    }

    pub fn parts(&self) -> usize {
        self.alarms.len()
    }

    /// When a part wants its next step.
    pub fn wake(&self, part: usize) -> Wake {
        let Alarm { woken, wake } = &self.alarms[part];
        if *wake != Wake::Never && woken.0.load(Ordering::Relaxed) { Wake::Now } else { *wake }
    }

    pub fn is_due(&self, part: usize, now: Now) -> bool {
        self.wake(part) <= Wake::At(now.uptime)
    }

    /// Steps one part, and delivers what it has to say.
    pub fn step(&mut self, part: usize, now: Now) {
        self.alarms[part].woken.0.store(false, Ordering::Relaxed);
        if let Some(index) = part.checked_sub(1) {
            self.alarms[part].wake = self.workers[index].step(now);
            for notice in self.workers[index].notices() {
                self.coordinator.notify(notice);
                self.alarms[0].woken.0.store(true, Ordering::Relaxed);
            }
        } else {
            self.alarms[0].wake = self.coordinator.step(now);
            for (index, order) in self.coordinator.orders() {
                self.workers[index].order(order);
                self.alarms[index + 1].woken.0.store(true, Ordering::Relaxed);
            }
        }
    }

    /// Only once everything has been processed and committed.
    pub fn end_input(&mut self) {
        self.workers.iter_mut().for_each(Worker::end_input);
        self.alarms.iter().for_each(|alarm| alarm.woken.0.store(true, Ordering::Relaxed));
    }

    pub fn heed(&mut self, pause: &Pause) {
        for (index, worker) in self.workers.iter_mut().enumerate() {
            let was_paused = worker.is_paused;
            pause.relay(index, worker);
            if worker.is_paused != was_paused {
                self.alarms[index + 1].woken.0.store(true, Ordering::Relaxed);
            }
        }
    }

    /// Looks for new topics at the next step.
    pub fn survey_now(&mut self) {
        self.coordinator.survey_now();
        self.alarms[0].woken.0.store(true, Ordering::Relaxed);
    }

    /// Begins a clean stop.
    pub fn stop(&mut self) {
        self.coordinator.stop();
        self.alarms[0].woken.0.store(true, Ordering::Relaxed);
    }

    /// How it ended, once it has. It is returned once.
    pub fn outcome(&mut self) -> Option<Result<()>> {
        self.coordinator.outcome()
    }
}

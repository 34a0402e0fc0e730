//! A thread for the coordinator and one for each worker, against the machine's clocks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant, SystemTime};

use super::Desk;
use super::prepare::prepare;
use super::restoring::RestoreDisplay;
use super::sources::{Sources, TopicWriter};
use super::watchdog::{self, Pulse, Watchdog};
use crate::cluster::patience::unparker;
use crate::cluster::{Coordinator, Layout, Notice, Order};
use crate::error::Result;
use crate::metrics::Stopwatch;
use crate::metrics::catalog::{WORKER_BUSY, WORKER_IDLE};
use crate::task::{Services, catch_panic};
use crate::time::{Now, Wake};
use crate::worker::Worker;

/// As much as a main thread has, since users' code and deep JSON run here.
const WORKER_STACK: usize = 8 << 20;

/// A channel whose receiver sleeps by parking.
struct Mailbox<T>(Sender<T>, Thread);

impl<T> Mailbox<T> {
    fn post(&self, message: T) {
        // A thread that has ended needs no message.
        self.0.send(message).ok();
        self.1.unpark();
    }
}

/// Checks and creates topics, then starts. The desk is told when everything has stopped.
pub(crate) fn start(services: Services, desk: Arc<Desk>) -> Result<()> {
    let (mut services, layout) = prepare(&services)?;
    // After the topics are found, so that a mistyped name leaves no subject behind.
    if let Some(registered) = services.blueprint.registered()? {
        services.blueprint = Arc::new(registered);
    }
    desk.adopt(&services.blueprint);
    let broker = services.broker.clone();
    let mut sources =
        Sources::start(&desk, &services.disk, move |topic| TopicWriter::of_source(broker.clone(), topic))?;
    thread::Builder::new().name("coordinator".into()).spawn(move || {
        desk.host();
        let outcome = catch_panic(|| coordinate(services, layout, &desk, &sources)).flatten();
        desk.end(outcome.and(sources.finish()));
    })?;
    Ok(())
}

struct WorkerThread {
    orders: Mailbox<Order>,
    pulse: Pulse,
    restore_lag: Arc<AtomicU64>,
    is_ready: Arc<AtomicBool>,
    handle: JoinHandle<()>,
}

fn coordinate(services: Services, layout: Layout, desk: &Arc<Desk>, sources: &Sources) -> Result<()> {
    let (sender, notices) = channel();
    let Services { blueprint, broker, disk, .. } = services.clone();
    let (clock, settings) = (SystemClock(Instant::now()), blueprint.settings.clone());
    let spawn =
        |index| spawn_worker(index, services.clone(), desk.clone(), clock, Mailbox(sender.clone(), thread::current()));
    let workers = (0..settings.threads).map(spawn).collect::<Result<Vec<_>>>()?;
    let mut watchdog = Watchdog::new(settings.stuck_timeout, workers.iter().map(|worker| worker.pulse.clone()));
    let mut coordinator = Coordinator::new(broker, blueprint.shape.clone(), settings, disk, layout, unparker());
    coordinator.endpoint = desk.endpoint.get().cloned();
    let mut restore = RestoreDisplay::default();
    loop {
        notices.try_iter().for_each(|notice| coordinator.notify(notice));
        if desk.is_asked_to_stop() && sources.wind_down() {
            coordinator.stop();
        }
        let now = clock.now();
        let wake = coordinator.step(now);
        coordinator.orders().for_each(|(index, order)| workers[index].orders.post(order));
        if let Some(outcome) = coordinator.outcome() {
            // Their panics have been caught and reported.
            workers.into_iter().for_each(|worker| drop(worker.handle.join()));
            return outcome;
        }
        let are_ready = workers.iter().all(|worker| worker.is_ready.load(Ordering::Relaxed));
        desk.observe(&coordinator, are_ready, &services.disk, now);
        restore.update(workers.iter().map(|worker| worker.restore_lag.load(Ordering::Relaxed)).sum(), now.uptime);
        if let Err(stuck) = watchdog.check(now.uptime) {
            workers.iter().for_each(|worker| worker.orders.post(Order::Stop));
            return Err(stuck);
        }
        clock.sleep(wake.min(Wake::At(now.uptime + watchdog::ROUND)));
    }
}

fn spawn_worker(
    index: usize,
    services: Services,
    desk: Arc<Desk>,
    clock: SystemClock,
    notices: Mailbox<Notice>,
) -> Result<WorkerThread> {
    let ((sender, orders), pulse) = (channel(), Pulse::default());
    let beats = pulse.clone();
    let restore_lag = Arc::new(AtomicU64::new(0));
    let reported_lag = restore_lag.clone();
    let is_ready = Arc::new(AtomicBool::new(false));
    let reported_ready = is_ready.clone();
    let handle = thread::Builder::new().name(format!("worker-{index}")).stack_size(WORKER_STACK).spawn(move || {
        let worked = catch_panic(|| {
            let metrics = services.blueprint.metrics.clone();
            let mut worker = Worker::new(index, services, unparker());
            let busy = metrics.series(&WORKER_BUSY, [&index]);
            let idle = metrics.series(&WORKER_IDLE, [&index]);
            desk.pause.attend();
            let mut now = clock.now();
            loop {
                orders.try_iter().for_each(|order| worker.order(order));
                if desk.pause.relay(index, &mut worker) {
                    notices.1.unpark();
                }
                let wake = worker.step(now);
                if reported_ready.swap(worker.is_ready(), Ordering::Relaxed) != reported_ready.load(Ordering::Relaxed) {
                    notices.1.unpark();
                }
                worker.notices().for_each(|notice| notices.post(notice));
                reported_lag.store(worker.restore_lag(), Ordering::Relaxed);
                beats.beat();
                now = clock.lap(now, &busy);
                match wake {
                    Wake::Never => return,
                    Wake::Now => {}
                    Wake::At(_) => {
                        clock.sleep(wake);
                        now = clock.lap(now, &idle);
                    }
                }
            }
        });
        beats.end();
        if worked.is_err() {
            notices.post(Notice::Ended { worker: index, result: worked });
        }
    })?;
    Ok(WorkerThread { orders: Mailbox(sender, handle.thread().clone()), pulse, restore_lag, is_ready, handle })
}

#[derive(Clone, Copy)]
struct SystemClock(Instant);

impl SystemClock {
    fn now(self) -> Now {
        Now { wall: SystemTime::now().into(), uptime: self.0.elapsed() }
    }

    /// The present, with the time since `before` added to `spent`.
    fn lap(self, before: Now, spent: &Stopwatch) -> Now {
        let now = self.now();
        spent.add(now.uptime - before.uptime);
        now
    }

    fn sleep(self, wake: Wake) {
        if let Wake::At(uptime) = wake {
            thread::park_timeout(uptime.saturating_sub(self.0.elapsed()).max(Duration::from_micros(1)));
        }
    }
}

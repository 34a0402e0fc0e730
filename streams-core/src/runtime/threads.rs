//! A thread for the coordinator and one for each worker, against the machine's clocks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::Waker;
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant, SystemTime};

use super::prepare::prepare;
use super::restoring::RestoreDisplay;
use super::watchdog::{self, Pulse, Watchdog};
use crate::cluster::{Coordinator, Layout, Notice, Order};
use crate::error::Result;
use crate::task::{Services, catch_panic};
use crate::time::{Now, Wake};
use crate::worker::Worker;

/// As much as a main thread has, since users' code and deep JSON run here.
const WORKER_STACK: usize = 8 << 20;

enum Event {
    Notice(Notice),
    Stop,
}

/// A channel whose receiver sleeps by parking.
struct Mailbox<T>(Sender<T>, Thread);

impl<T> Mailbox<T> {
    fn post(&self, message: T) {
        // A thread that has ended needs no message.
        self.0.send(message).ok();
        self.1.unpark();
    }
}

/// An application that is running on its own threads.
pub(crate) struct Running(Mailbox<Event>);

impl Running {
    /// Checks and creates topics, then starts. `ended` is called once, when everything has stopped.
    pub fn start(services: Services, ended: impl FnOnce(Result<()>) + Send + 'static) -> Result<Self> {
        let (services, layout) = prepare(&services)?;
        let (sender, events) = channel();
        let notices = sender.clone();
        let coordinator = thread::Builder::new().name("coordinator".into()).spawn(move || {
            ended(catch_panic(|| coordinate(services, layout, &notices, &events)).flatten());
        })?;
        Ok(Self(Mailbox(sender, coordinator.thread().clone())))
    }

    /// Begins a clean stop.
    pub fn stop(&self) {
        self.0.post(Event::Stop);
    }
}

struct WorkerThread {
    orders: Mailbox<Order>,
    pulse: Pulse,
    restore_lag: Arc<AtomicU64>,
    handle: JoinHandle<()>,
}

fn coordinate(services: Services, layout: Layout, notices: &Sender<Event>, events: &Receiver<Event>) -> Result<()> {
    let Services { blueprint, broker, disk, .. } = services.clone();
    let (clock, settings) = (SystemClock(Instant::now()), blueprint.settings.clone());
    let spawn = |index| spawn_worker(index, services.clone(), clock, Mailbox(notices.clone(), thread::current()));
    let workers = (0..settings.threads).map(spawn).collect::<Result<Vec<_>>>()?;
    let mut watchdog = Watchdog::new(settings.stuck_timeout, workers.iter().map(|worker| worker.pulse.clone()));
    let mut coordinator = Coordinator::new(broker, blueprint.shape.clone(), settings, disk, layout, unparker());
    let mut restore = RestoreDisplay::default();
    loop {
        for event in events.try_iter() {
            match event {
                Event::Notice(notice) => coordinator.notify(notice),
                Event::Stop => coordinator.stop(),
            }
        }
        let now = clock.now();
        let wake = coordinator.step(now);
        coordinator.orders().for_each(|(index, order)| workers[index].orders.post(order));
        if let Some(outcome) = coordinator.outcome() {
            // Their panics have been caught and reported.
            workers.into_iter().for_each(|worker| drop(worker.handle.join()));
            return outcome;
        }
        restore.update(workers.iter().map(|worker| worker.restore_lag.load(Ordering::Relaxed)).sum(), now.uptime);
        if let Err(stuck) = watchdog.check(now.uptime) {
            workers.iter().for_each(|worker| worker.orders.post(Order::Stop));
            return Err(stuck);
        }
        clock.sleep(wake.min(Wake::At(now.uptime + watchdog::ROUND)));
    }
}

fn spawn_worker(index: usize, services: Services, clock: SystemClock, notices: Mailbox<Event>) -> Result<WorkerThread> {
    let ((sender, orders), pulse) = (channel(), Pulse::default());
    let beats = pulse.clone();
    let restore_lag = Arc::new(AtomicU64::new(0));
    let reported_lag = restore_lag.clone();
    let handle = thread::Builder::new().name(format!("worker-{index}")).stack_size(WORKER_STACK).spawn(move || {
        let worked = catch_panic(|| {
            let mut worker = Worker::new(index, services, unparker());
            loop {
                orders.try_iter().for_each(|order| worker.order(order));
                let wake = worker.step(clock.now());
                worker.notices().for_each(|notice| notices.post(Event::Notice(notice)));
                reported_lag.store(worker.restore_lag(), Ordering::Relaxed);
                beats.beat();
                match wake {
                    Wake::Never => return,
                    wake => clock.sleep(wake),
                }
            }
        });
        beats.end();
        if worked.is_err() {
            notices.post(Event::Notice(Notice::Ended { worker: index, result: worked }));
        }
    })?;
    Ok(WorkerThread { orders: Mailbox(sender, handle.thread().clone()), pulse, restore_lag, handle })
}

#[derive(Clone, Copy)]
struct SystemClock(Instant);

impl SystemClock {
    fn now(self) -> Now {
        Now { wall: SystemTime::now().into(), uptime: self.0.elapsed() }
    }

    fn sleep(self, wake: Wake) {
        if let Wake::At(uptime) = wake {
            thread::park_timeout(uptime.saturating_sub(self.0.elapsed()).max(Duration::from_micros(1)));
        }
    }
}

/// Wakes the calling thread.
fn unparker() -> Waker {
    struct Unpark(Thread);

    impl std::task::Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }

        fn wake_by_ref(self: &Arc<Self>) {
            self.0.unpark();
        }
    }

    Arc::new(Unpark(thread::current())).into()
}

//! The clock, the scheduler and the instances.
//!
//! A stalled broker call runs the rest of the world from inside itself. So a process can freeze between any two
//! of its calls, and not only between steps, and still there is one thread and one order of events for a seed.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::audit::Audit;
use super::instance::{Instance, Life, Machine};
use super::wire::Wire;
use crate::broker::Embedded;
use crate::executor::Executor;
use crate::runtime::Process;
use crate::store::Disk;
use crate::task::Services;
use crate::time::{Now, Timestamp, Wake, millis, secs};
use crate::topology::Blueprint;

/// The wall clock at the start: 2020-01-01.
pub(super) const EPOCH: Timestamp = Timestamp(1_577_836_800_000);
/// Anything that the simulation waits for happens within this, or never.
const PATIENCE: Duration = secs(120);

type Event = Box<dyn FnOnce(&World)>;

thread_local! {
    /// A `Broker` must be `Send`, so the wire cannot hold the world, and finds it here.
    static CURRENT: RefCell<Weak<World>> = const { RefCell::new(Weak::new()) };
}

pub(super) struct World {
    pub broker: Embedded,
    /// The chance that a broker call meets a fault.
    pub hazard: Cell<f32>,
    pub audit: RefCell<Audit>,
    /// The clock of async calls, which moves only while no thread has work.
    executor: Executor,
    rng: RefCell<Rng>,
    uptime: Cell<Duration>,
    instances: RefCell<Vec<Rc<Instance>>>,
    /// By time, then in the order scheduled.
    events: RefCell<BTreeMap<(Duration, u64), Event>>,
    scheduled: Cell<u64>,
}

impl World {
    pub fn new(seed: u64) -> Rc<Self> {
        let world = Rc::new(Self {
            broker: Embedded::new(),
            hazard: Cell::new(0.0),
            audit: RefCell::default(),
            executor: Executor::in_virtual_time(),
            rng: RefCell::new(Rng::with_seed(seed)),
            uptime: Cell::default(),
            instances: RefCell::default(),
            events: RefCell::default(),
            scheduled: Cell::default(),
        });
        CURRENT.set(Rc::downgrade(&world));
        world
    }

    pub fn current() -> Rc<Self> {
        CURRENT.with_borrow(Weak::upgrade).expect("clients are used only while their world runs")
    }

    pub fn rng(&self) -> RefMut<'_, Rng> {
        self.rng.borrow_mut()
    }

    /// From a millisecond to eight seconds, evenly on a logarithmic scale: shorter and longer than each timeout.
    pub fn any_delay(&self) -> Duration {
        let mut rng = self.rng();
        let longest = [10, 100, 1000, 4000, 8000][rng.usize(..5)];
        millis(rng.u64(1..=longest))
    }

    pub fn uptime(&self) -> Duration {
        self.uptime.get()
    }

    pub fn instance(&self, number: usize) -> Rc<Instance> {
        self.instances.borrow()[number].clone()
    }

    /// Every process that has ever started.
    pub fn instances(&self) -> Vec<Rc<Instance>> {
        self.instances.borrow().clone()
    }

    pub fn after(&self, delay: Duration, event: impl FnOnce(&Self) + 'static) {
        self.scheduled.update(|count| count + 1);
        self.events.borrow_mut().insert((self.uptime() + delay, self.scheduled.get()), Box::new(event));
    }

    /// The process starts when the world next runs.
    pub fn start(&self, machine: &Machine, blueprint: Arc<Blueprint>) -> Rc<Instance> {
        let instance = Rc::new(Instance {
            number: self.instances.borrow().len(),
            machine: machine.clone(),
            connection: self.broker.connect(&blueprint.settings),
            blueprint,
            process: RefCell::new(None),
            life: RefCell::new(Life::Starting),
            must_stop: Cell::default(),
            freezes: Cell::default(),
            cuts: Cell::default(),
            starved: Cell::default(),
            trap: RefCell::default(),
            clogged_writes: Cell::default(),
            steps: Cell::default(),
        });
        self.instances.borrow_mut().push(instance.clone());
        let starting = instance.clone();
        self.after(Duration::ZERO, move |world| world.boot(&starting));
        instance
    }

    fn boot(&self, instance: &Instance) {
        let Machine { process_id, drive, memory } = &instance.machine;
        tracing::info!(instance.number, process_id, at = ?self.uptime(), "start");
        let verify = self.rng().bool();
        let started = Process::start(&Services {
            blueprint: instance.blueprint.clone(),
            broker: Arc::new(Wire::new(instance)),
            disk: Arc::new(Disk::simulated(drive.clone(), process_id, *memory)),
            executor: self.executor.clone(),
            verify,
        });
        if instance.is_alive() {
            instance
                .life
                .replace(started.as_ref().map_or_else(|error| Life::Failed(error.to_string()), |_| Life::Running));
            instance.process.replace(started.ok());
        }
    }

    /// SIGSTOP, and later SIGCONT.
    pub fn freeze(&self, instance: &Rc<Instance>, span: Duration) {
        self.impair(instance, "freeze", span, |instance| &instance.freezes);
    }

    /// The process runs on, but cannot reach the broker.
    pub fn cut(&self, instance: &Rc<Instance>, span: Duration) {
        self.impair(instance, "cut", span, |instance| &instance.cuts);
    }

    fn impair(&self, instance: &Rc<Instance>, name: &str, span: Duration, which: fn(&Instance) -> &Cell<u32>) {
        tracing::info!(instance.number, at = ?self.uptime(), ?span, "{name}");
        instance.impair(which(instance), 1);
        let instance = instance.clone();
        self.after(span, move |_| instance.impair(which(&instance), -1));
    }

    pub fn run_for(&self, span: Duration) {
        let end = self.uptime() + span;
        while self.uptime() < end {
            self.turn(end);
        }
    }

    #[track_caller]
    pub fn run_until(&self, goal: &str, mut is_reached: impl FnMut() -> bool) {
        let deadline = self.uptime() + PATIENCE;
        while !is_reached() {
            assert!(self.uptime() < deadline, "waited in vain until {goal}");
            self.run_for(millis(100));
        }
    }

    /// Runs one event or one step, or else moves the clock on, to `limit` at most.
    fn turn(&self, limit: Duration) {
        let now = self.uptime();
        let event = self.events.borrow_mut().first_entry().filter(|it| it.key().0 <= now).map(|it| it.remove());
        if let Some(event) = event {
            return event(self);
        }
        let (mut due, mut next) = (Vec::new(), limit);
        for instance in self.instances.borrow().iter() {
            instance.wakes(|part, at| if at <= now { due.push((instance.number, part)) } else { next = next.min(at) });
        }
        let chosen = self.rng().choice(due);
        match chosen {
            Some((number, part)) => {
                self.step(&self.instance(number), part);
                let took = Duration::from_micros(self.rng().u64(..1000));
                self.advance_to(self.uptime() + took);
            }
            None => {
                let event = self.events.borrow().first_key_value().map(|((at, _), _)| *at);
                let mut next = event.into_iter().chain(self.broker.next_deadline()).fold(next, Duration::min);
                if self.executor.has_virtual_timers() {
                    next = next.min(now + self.executor.wait(next.saturating_sub(now)));
                }
                self.advance_to(next);
            }
        }
    }

    fn advance_to(&self, uptime: Duration) {
        self.uptime.set(uptime);
        self.broker.advance_to(uptime);
    }

    fn step(&self, instance: &Instance, part: usize) {
        let uptime = self.uptime();
        let _span = tracing::info_span!(parent: None, "step", instance.number, part, ?uptime).entered();
        instance.steps.update(|steps| steps + 1);
        let mut process = instance.process.borrow_mut();
        let process = process.as_mut().expect("only a process has threads");
        process.step(part, Now { wall: EPOCH + uptime, uptime });
        if process.wake(0) == Wake::Never && instance.is_alive() {
            let outcome = process.outcome().expect("a process that has ended says how");
            tracing::info!(?outcome, "ended");
            instance.life.replace(outcome.map_or_else(|error| Life::Failed(error.to_string()), |()| Life::Stopped));
        }
    }
}

//! The two runs of a scenario, and the harm that is done to whole processes.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::instance::{Instance, Life, Machine};
use super::scenario::{Line, Scenario, Script, Topics, build};
use super::world::World;
use crate::config::Config;
use crate::time::{millis, secs};
use crate::topology::Blueprint;

const SEATS: usize = 3;
/// Longer than any delay or timeout here.
const AFTERMATH: Duration = secs(10);
/// How a process may rightly give up here. Its supervisor then starts it again.
const FAIR_FAILURES: [&str; 2] = ["another process keeps joining", "outlasted their transaction"];

/// The input and the topics, which are the same in both runs of a seed.
fn prepare<S: Scenario>(seed: u64) -> (Rc<World>, Rc<Topics<S>>, Vec<Line>) {
    let (world, mut script) = (World::new(seed), Script::new());
    S::script(&mut script, &mut world.rng());
    let partitions = world.rng().i32(1..=4);
    let topics = Rc::new(Topics::create(&world.broker, partitions));
    (world, topics, script.lines)
}

pub(super) fn calm_run<S: Scenario>(seed: u64) -> S::Outcome {
    let (world, topics, lines) = prepare::<S>(seed);
    lines.iter().for_each(|line| topics.write(line));
    world.start(&Machine::new("calm"), build::<S>(S::settings().set("num.stream.threads", 1)));
    finish(&world, &topics)
}

/// Also returns when it ended, which any difference between two runs would change.
pub(super) fn faulty_run<S: Scenario>(seed: u64) -> (S::Outcome, Duration) {
    let (world, topics, mut lines) = prepare::<S>(seed);
    let afterwards = lines.split_off(lines.len() * 4 / 5);
    let span = secs(world.rng().u64(5..45));
    write_in_bursts(&world, &topics, lines, span);

    let fleet = Fleet::new::<S>(&mut world.rng());
    world.hazard.set([0.0, 0.005, 0.02, 0.05][world.rng().usize(..4)]);
    let pace = [500, 2000, 6000][world.rng().usize(..3)];
    let (fleet, mut at) = (Rc::new(RefCell::new(fleet)), Duration::ZERO);
    while at < span {
        let fleet = fleet.clone();
        world.after(at, move |world| fleet.borrow_mut().disturb(world));
        at += millis(world.rng().u64(..pace));
    }
    world.run_for(span);

    // The last input shows whether the state that came through is right.
    world.hazard.set(0.0);
    afterwards.iter().for_each(|line| topics.write(line));
    world.run_until("the input is consumed, and no twin is left", || {
        (0..SEATS).for_each(|seat| fleet.borrow_mut().fill(&world, seat));
        world.instances().iter().filter(|instance| instance.is_alive()).count() == SEATS && topics.are_consumed()
    });
    (finish(&world, &topics), world.uptime())
}

fn write_in_bursts<S: Scenario>(world: &World, topics: &Rc<Topics<S>>, lines: Vec<Line>, span: Duration) {
    let bursts = world.rng().usize(5..40);
    let moments: Vec<_> = (0..bursts).map(|_| span.mul_f32(world.rng().f32())).collect();
    let mut times: Vec<_> = lines.iter().map(|_| moments[world.rng().usize(..bursts)]).collect();
    times.sort_unstable();
    for (line, time) in lines.into_iter().zip(times) {
        let topics = topics.clone();
        world.after(time, move |_| topics.write(&line));
    }
}

fn finish<S: Scenario>(world: &World, topics: &Topics<S>) -> S::Outcome {
    world.run_until("the input is consumed", || topics.are_consumed());
    world.run_for(S::LINGER);
    world.instances().iter().for_each(|instance| instance.stop());
    world.run_until("every instance has stopped", || !world.instances().iter().any(|instance| instance.is_alive()));
    world.run_for(AFTERMATH);
    for instance in world.instances() {
        if let Life::Failed(why) = &*instance.life.borrow() {
            assert!(FAIR_FAILURES.iter().any(|fair| why.contains(fair)), "instance {} failed: {why}", instance.number);
        }
    }
    S::outcome(topics)
}

/// The application's deployment, and its supervisor.
struct Fleet {
    config: Config,
    launch: fn(Config, &mut Rng) -> Arc<Blueprint>,
    /// Whether each seat has a `group.instance.id`.
    is_named: bool,
    is_sharded: bool,
    seats: Vec<(Machine, Option<Rc<Instance>>)>,
    machines_made: usize,
}

impl Fleet {
    fn new<S: Scenario>(rng: &mut Rng) -> Self {
        let config = S::settings()
            .set("session.timeout.ms", rng.u32(1000..3000))
            .set("heartbeat.interval.ms", 500)
            .set("max.poll.interval.ms", 5000)
            .set("transaction.timeout.ms", rng.u32(1000..8000))
            .set("commit.interval.ms", [0, 2, 100][rng.usize(..3)])
            .set("repartition.purge.interval.ms", rng.u32(1..3000))
            .set("num.standby.replicas", rng.u8(..3));
        Self {
            config,
            launch: |config, rng| build::<S>(S::configure(config, rng)),
            is_named: rng.bool(),
            is_sharded: rng.u8(..8) == 0,
            seats: (0..SEATS).map(|seat| (Machine::new(format!("m{seat}")), None)).collect(),
            machines_made: SEATS,
        }
    }

    /// Starts a process, if the seat has none.
    fn fill(&mut self, world: &World, seat: usize) {
        let (machine, occupant) = &mut self.seats[seat];
        if occupant.as_ref().is_some_and(|instance| instance.is_alive()) {
            return;
        }
        let mut rng = world.rng();
        // Reading settings is slow in a debug build, so most restarts keep them.
        let kept = occupant.as_ref().filter(|_| rng.u8(..4) > 0).map(|instance| instance.blueprint.clone());
        let blueprint = kept.unwrap_or_else(|| {
            let mut config = self.config.clone().set("num.stream.threads", rng.u8(1..=2));
            if self.is_named {
                config = config.set("group.instance.id", format!("seat-{seat}"));
            }
            if self.is_sharded {
                config = config.set("static.shards", SEATS).set("static.shard", seat);
            }
            (self.launch)(config, &mut rng)
        });
        // A tiny budget makes a checkpoint of every commit.
        machine.memory = [200, 1 << 20][rng.usize(..2)];
        *occupant = Some(world.start(machine, blueprint));
    }

    fn replace_machine(&mut self, seat: usize) {
        self.seats[seat] = (Machine::new(format!("m{}", self.machines_made)), None);
        self.machines_made += 1;
    }

    fn disturb(&mut self, world: &World) {
        for seat in 0..SEATS {
            if world.rng().bool() {
                self.fill(world, seat);
            }
        }
        let seat = world.rng().usize(..SEATS);
        let Some(victim) = self.seats[seat].1.clone() else { return };
        let span = world.any_delay();
        let harm = world.rng().u8(..10);
        match harm {
            0 => victim.stop(),
            1 => victim.kill(),
            2 => {
                victim.kill();
                self.fill(world, seat);
            }
            3 => {
                victim.kill();
                self.replace_machine(seat);
            }
            4 | 5 => world.freeze(&victim, span),
            6 => world.cut(&victim, span),
            7 => world.instances().iter().filter(|it| it.is_alive()).for_each(|instance| world.cut(instance, span)),
            8 => victim.starved.set((world.rng().usize(..3), world.uptime() + span)),
            // The supervisor takes it for dead and starts its twin elsewhere.
            _ => {
                world.freeze(&victim, span);
                world.after(span + world.any_delay(), move |_| victim.kill());
                self.replace_machine(seat);
                self.fill(world, seat);
            }
        }
    }
}

//! What lies between a process and the broker. Any call may stall, fail, or be the process's last.

mod reading;
mod writing;

use std::sync::Arc;
use std::task::Waker;

use super::instance::{Instance, Life};
use super::world::World;
use crate::broker::{
    Admin, Broker, BrokerError, BrokerResult, Committed, Connection, Edge, Fetch, Group, NewTopic, Retention,
    TopicInfo, Write,
};
use crate::record::Partition;

/// One instance's end of the wire.
#[derive(Clone, Copy)]
struct Line(usize);

impl Line {
    /// Whether the broker can be reached.
    fn check(self) -> BrokerResult<()> {
        let instance = World::current().instance(self.0);
        if !instance.is_alive() {
            Err(BrokerError::Fatal("the process is dead".into()))
        } else if instance.cuts.get() > 0 && instance.is(&Life::Running) {
            Err(BrokerError::Unavailable("the broker cannot be reached".into()))
        } else {
            Ok(())
        }
    }

    /// Whether a fault that only a running process can meet happens now. `weight` scales the world's hazard.
    fn is_unlucky(self, weight: f32) -> bool {
        let world = World::current();
        world.rng().f32() < world.hazard.get() * weight && world.instance(self.0).is(&Life::Running)
    }

    /// A moment at which the process may die, freeze, or just be slow.
    fn moment(self, name: &str) {
        let world = World::current();
        let instance = world.instance(self.0);
        if world.rng().f32() >= world.hazard.get() / 2.0 || !instance.is_alive() {
            return;
        }
        let span = world.any_delay();
        let harm = world.rng().u8(..5);
        tracing::info!(?span, "held up at {name}");
        match harm {
            0 => return instance.kill(),
            1 => {}
            _ => world.freeze(&instance, span),
        }
        world.run_for(span);
    }

    /// A call that waits for its answer. The request may be lost, or the answer, and anything may happen
    /// before either arrives.
    fn call<T>(self, name: &str, request: impl FnOnce() -> BrokerResult<T>) -> BrokerResult<T> {
        let lose = |what: &str| {
            World::current().instance(self.0).pass_moment()?;
            self.moment(name);
            self.check()?;
            if self.is_unlucky(0.25) {
                tracing::info!("losing the {what} of {name}");
                return Err(BrokerError::Unavailable(format!("{name} timed out")));
            }
            Ok(())
        };
        lose("request")?;
        let answer = request();
        lose("answer").and(answer)
    }
}

pub(super) struct Wire {
    line: Line,
    broker: Arc<Connection>,
}

impl Wire {
    pub fn new(instance: &Instance) -> Self {
        Self { line: Line(instance.number), broker: instance.connection.clone() }
    }
}

impl Broker for Wire {
    fn fetcher(&self, partitions: usize, waker: Waker) -> BrokerResult<Box<dyn Fetch>> {
        let fetch = self.broker.fetcher(partitions, waker.clone())?;
        Ok(Box::new(reading::Delayed::new(fetch, self.line, waker)))
    }

    fn writer(&self, transactional_id: Option<&str>) -> BrokerResult<Box<dyn Write>> {
        let writer = self.line.call("a new writer", || self.broker.writer(transactional_id))?;
        Ok(Box::new(writing::Writer::new(writer, self.line)))
    }

    fn group(&self, instance_id: Option<&str>, waker: Waker) -> BrokerResult<Box<dyn Group>> {
        let group = self.broker.group(instance_id, waker.clone())?;
        Ok(Box::new(reading::Delayed::new(group, self.line, waker)))
    }

    fn admin(&self) -> &dyn Admin {
        self
    }
}

impl Admin for Wire {
    fn describe(&self, topics: &[&str]) -> BrokerResult<Vec<Option<TopicInfo>>> {
        self.line.call("describe", || self.broker.describe(topics))
    }

    fn topic_names(&self) -> BrokerResult<Vec<String>> {
        self.line.call("topic_names", || self.broker.topic_names())
    }

    fn retention(&self, topics: &[&str]) -> BrokerResult<Vec<Retention>> {
        self.line.call("retention", || self.broker.retention(topics))
    }

    fn create(&self, topics: &[NewTopic]) -> BrokerResult<()> {
        topics.chunks(1).try_for_each(|topic| self.line.call("create", || self.broker.create(topic)))
    }

    fn offsets(&self, partitions: &[Partition], edge: Edge) -> BrokerResult<Vec<i64>> {
        self.line.call("offsets", || self.broker.offsets(partitions, edge))
    }

    fn committed(&self, partitions: &[Partition]) -> BrokerResult<Vec<Option<Committed>>> {
        self.line.call("committed", || self.broker.committed(partitions))
    }

    fn purge(&self, below: &[(Partition, i64)]) {
        if self.line.check().is_ok() {
            self.broker.purge(below);
        }
    }
}

//! A whole application on the embedded broker, in virtual time: the engine of `local` and of the test driver.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use super::tap::Tap;
use super::{Desk, Process, Written};
use crate::broker::Edge;
use crate::broker::Embedded;
use crate::cluster::topics;
use crate::error::Result;
use crate::executor::Executor;
use crate::record::{Partition, RawRecord, TaskId, TopicId, partition_for};
use crate::store::Disk;
use crate::task::{Services, Task};
use crate::time::{Now, Timestamp, Wake, millis};
use crate::topology::{Blueprint, Shape, TopicRole};
use crate::worker::Worker;

/// Records that have been processed or shown are deleted after this many inputs, or this many bytes of them.
const TRIM_RECORDS: usize = 1024;
const TRIM_BYTES: usize = 1 << 20;
/// In real time, since the virtual clock can move by more than this for each record.
const MEASURE_INTERVAL: Duration = millis(250);

pub(crate) struct Local {
    process: Process,
    pub desk: Arc<Desk>,
    pub(super) services: Services,
    broker: Embedded,
    written: Receiver<Written>,
    partitions: i32,
    /// The topics that have been created because they match a pattern.
    matching: BTreeSet<Arc<str>>,
    now: Now,
    keyless_turn: i32,
    untrimmed: (usize, usize),
    measured_at: Instant,
    /// Why the application has stopped.
    ended: Option<String>,
}

impl Local {
    /// Creates each declared topic with `partitions`, and starts the application at the wall-clock time `wall`.
    pub fn start(desk: Arc<Desk>, partitions: i32, wall: Timestamp, executor: Executor, verify: bool) -> Result<Self> {
        let mut shape = Shape::clone(&desk.blueprint().shape);
        shape.inputs.partitions_to_come = partitions;
        let blueprint = Arc::new(desk.blueprint().for_process(shape));
        let (broker, shape) = (Embedded::new(), blueprint.shape.clone());
        broker.auto_create_topics(partitions);
        broker.keep_no_tombstones();
        let named = (0..).map(TopicId).zip(&shape.topics).filter(|(id, _)| !shape.is_pattern(*id));
        let is_fed = |name| shape.fed_by(name).next().is_some();
        for (_, topic) in named.filter(|(_, topic)| topic.role != TopicRole::Repartition || is_fed(&topic.name)) {
            broker.create_topic(&topic.name, partitions);
        }
        let disk = Arc::new(Disk::temporary(&blueprint.settings, &shape.stores)?);
        let (committed, written) = channel();
        let logs = control_topics(&blueprint).chain(shape.stores.iter().filter_map(|store| store.changelog.clone()));
        let logs = Vec::from_iter(logs);
        let shows = Arc::new(move |name: &str| match shape.topics.iter().find(|topic| *topic.name == *name) {
            Some(topic) => topic.role != TopicRole::Repartition,
            None => !logs.iter().any(|log| **log == *name),
        });
        let tap = Tap { broker: broker.connect(&blueprint.settings), shows, committed };
        let services = Services { blueprint, broker: Arc::new(tap), disk, executor, verify };
        let (process, now) = (start_process(&services)?, Now { wall, uptime: Duration::ZERO });
        desk.adopt(&process.blueprint);
        let mut local = Self {
            desk,
            process,
            services,
            broker,
            written,
            partitions,
            matching: BTreeSet::new(),
            now,
            keyless_turn: 0,
            untrimmed: (0, 0),
            measured_at: Instant::now(),
            ended: None,
        };
        local.settle()?;
        local.report();
        Ok(local)
    }

    pub fn blueprint(&self) -> &Blueprint {
        &self.services.blueprint
    }

    pub fn wall(&self) -> Timestamp {
        self.now.wall
    }

    /// Writes to a declared topic, or to one that matches a pattern, as Java's producer would; records without a key take turns.
    /// Nothing is processed before [`Local::settle`].
    pub fn append(&mut self, topic: &Arc<str>, record: &RawRecord<'_>) {
        if self.blueprint().shape.pattern_of(topic).is_some() && self.matching.insert(topic.clone()) {
            self.broker.create_topic(topic, self.partitions);
            self.process.survey_now();
        }
        let partition = record.key.map_or(self.keyless_turn, |key| partition_for(key, self.partitions));
        if record.key.is_none() {
            self.keyless_turn = (partition + 1) % self.partitions;
        }
        self.broker.append(&Partition::new(topic.clone(), partition), record);
        self.untrimmed = (self.untrimmed.0 + 1, self.untrimmed.1 + record.value.map_or(0, <[u8]>::len));
    }

    /// Moves the clocks on, in one jump, to the wall-clock time `wall`. An earlier time changes nothing.
    pub fn advance_to(&mut self, wall: Timestamp) {
        self.services.executor.skip(wall.since(self.now.wall));
        self.now =
            Now { wall: wall.max(self.now.wall), uptime: self.now.uptime.saturating_add(wall.since(self.now.wall)) };
        self.broker.advance_to(self.now.uptime);
    }

    /// While async calls wait for an outage to end, moves a virtual clock from one try to the next, up to `wall`.
    pub fn retry_until(&mut self, wall: Timestamp) -> Result<()> {
        let is_virtual = self.services.executor.is_virtual();
        while is_virtual && self.now.wall < wall && self.process.workers.iter().any(Worker::is_held_up) {
            self.wait(wall.since(self.now.wall));
            self.settle()?;
        }
        Ok(())
    }

    /// Lets time pass until a part is woken or is due, or for `limit`. Real time leaves the wall clock to the input.
    fn wait(&mut self, limit: Duration) {
        let limit = match (0..self.process.parts()).map(|part| self.process.wake(part)).min() {
            Some(Wake::Now) => return,
            Some(Wake::At(uptime)) => limit.min(uptime.saturating_sub(self.now.uptime)),
            Some(Wake::Never) | None => limit,
        };
        let waited = self.services.executor.wait(limit);
        self.now.uptime += waited;
        if self.services.executor.is_virtual() {
            self.now.wall = self.now.wall + waited;
        }
        self.broker.advance_to(self.now.uptime);
    }

    /// Runs until everything written so far is processed and committed.
    pub fn settle(&mut self) -> Result<()> {
        if let Some(outcome) = self.run() {
            self.ended =
                Some(outcome.map_or_else(|error| error.to_string(), |()| "the application has stopped".into()));
        }
        if let Some(why) = &self.ended {
            return Err(why.as_str().into());
        }
        if self.measured_at.elapsed() >= MEASURE_INTERVAL {
            self.measure();
            self.measured_at = Instant::now();
        }
        let is_full = self.untrimmed.0 >= TRIM_RECORDS || self.untrimmed.1 >= TRIM_BYTES;
        if is_full && self.next_retry().or(self.idles_for()).is_none() && !self.desk.pause.is_asked() {
            self.trim()?;
        }
        Ok(())
    }

    /// Says that nothing more will be written, so that every window closes.
    pub fn end_input(&mut self) -> Result<()> {
        self.settle()?;
        if self.desk.pause.is_asked() {
            return Err("the input cannot end while the application is paused; call `resume` first".into());
        }
        while let Some(wait) = self.idles_for() {
            self.advance_to(self.now.wall + wait);
            self.settle()?;
        }
        self.process.end_input();
        self.settle()
    }

    /// How long until a record that an outage has put off is tried again.
    pub fn next_retry(&self) -> Option<Duration> {
        let at = self.process.workers.iter().filter_map(|worker| worker.retry_at(self.now)).min();
        at.map(|at| at.saturating_sub(self.now.uptime))
    }

    /// How long until a record that `max.task.idle.ms` holds up may go.
    fn idles_for(&self) -> Option<Duration> {
        self.tasks().filter_map(|(_, task)| task.idles_until()).min().map(|at| at.saturating_sub(self.now.uptime))
    }

    /// Brings the desk and the metrics up to date.
    pub fn report(&mut self) {
        self.measure();
        self.observe();
    }

    /// Brings the workers' metrics up to date.
    pub fn measure(&self) {
        self.process.workers.iter().for_each(|worker| worker.report(self.now));
    }

    /// Brings the desk up to date: the state, and what queries are routed by.
    pub fn observe(&mut self) {
        self.process.heed(&self.desk.pause);
        let Process { workers, coordinator, .. } = &self.process;
        self.desk.observe(coordinator, workers.iter().all(Worker::is_ready), &self.services.disk, self.now);
    }

    /// The output committed since the last call.
    pub fn written(&self) -> impl Iterator<Item = Written> + '_ {
        self.written.try_iter()
    }

    pub fn tasks(&self) -> impl Iterator<Item = (&TaskId, &Task)> {
        self.process.workers.iter().flat_map(|worker| worker.tasks())
    }

    /// Stops cleanly, so that processors close.
    pub fn stop(&mut self) -> Result<()> {
        self.process.stop();
        self.ended.get_or_insert_with(|| "the application has stopped".into());
        self.run().unwrap_or(Ok(()))
    }

    /// Stops, and starts again on an empty disk, so that all state comes from the changelogs.
    pub fn restart(&mut self) -> Result<()> {
        self.stop()?;
        let blueprint = &self.services.blueprint;
        self.services.disk = Arc::new(Disk::temporary(&blueprint.settings, &blueprint.shape.stores)?);
        (self.process, self.ended) = (start_process(&self.services)?, None);
        self.desk.adopt(&self.process.blueprint);
        self.settle().map(|()| self.report())
    }

    fn run(&mut self) -> Option<Result<()>> {
        self.process.heed(&self.desk.pause);
        loop {
            while let Some(part) = (0..self.process.parts()).find(|part| self.process.is_due(*part, self.now)) {
                self.process.step(part, self.now);
            }
            if !self.process.workers.iter().any(Worker::is_waiting) {
                return self.process.outcome();
            }
            self.wait(Duration::MAX);
        }
    }

    fn trim(&mut self) -> Result<()> {
        self.untrimmed = (0, 0);
        let stores = &self.services.blueprint.shape.stores;
        // Only the test driver restarts, which loads each global table again.
        let Services { blueprint, verify: restarts, .. } = &self.services;
        let is_global = |name| blueprint.globals.keys().any(|&topic| blueprint.shape.topic(topic).name == name);
        let is_kept = |name: &Arc<str>| {
            control_topics(blueprint).any(|control| control == *name)
                || *restarts && is_global(name.clone())
                || stores.iter().any(|store| store.changelog.as_ref() == Some(name))
        };
        let topics = self.broker.topics().into_iter().filter(|(name, _)| !is_kept(name));
        let partitions: Vec<_> = topics
            .flat_map(|(name, count)| (0..count).map(move |number| Partition::new(name.clone(), number)))
            .collect();
        let admin = self.services.broker.admin();
        let ends = admin.offsets(&partitions, Edge::End)?;
        admin.purge(&Vec::from_iter(partitions.into_iter().zip(ends)));
        Ok(())
    }
}

fn start_process(services: &Services) -> Result<Process> {
    let mut process = Process::start(services)?;
    process.workers.iter_mut().for_each(|worker| worker.reports_itself = false);
    Ok(process)
}

fn control_topics(blueprint: &Blueprint) -> impl Iterator<Item = Arc<str>> {
    [topics::control, topics::ledger].map(|topic| topic(&blueprint.settings).name).into_iter()
}

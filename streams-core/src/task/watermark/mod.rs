//! A task's watermark: deriving it from its inputs, and reporting it to the tasks downstream.

mod origins;
mod own;
mod report;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use self::origins::{Name, Origins};
use self::own::Own;
pub(super) use self::report::Report;
use super::Transaction;
use super::inputs::Input;
use crate::broker::Admin;
use crate::cluster::Layout;
use crate::codec::{Format, Json, Ordered};
use crate::component::{Gauge, Kept, Scope};
use crate::error::Result;
use crate::record::{Record, TaskId, TopicId};
use crate::store::KeyValueStore;
use crate::time::{Clock, Now, Timestamp, Wake};
use crate::topology::{Assembly, Blueprint, StoreHandle};

/// The latest report of each task upstream. An idle one does not repeat itself, so they must outlive a restart.
type Ledger = KeyValueStore<(usize, i32), Report>;

/// A repartition topic that the task writes its watermark to.
struct Audience {
    topic: TopicId,
    gauge: Gauge,
    told: Report,
    is_told: bool,
}

pub(super) struct Timekeeper {
    scope: Rc<Scope>,
    watermark: Rc<Cell<Timestamp>>,
    own: Option<Own>,
    origins: Origins,
    /// [`Origins::lowest`], so that a record need not work it out.
    lowest: (Timestamp, Option<Timestamp>),
    ledgers: BTreeMap<usize, Ledger>,
    audiences: Vec<Audience>,
    /// Whether the last commit left an audience with old news.
    owes_report: bool,
    next_report: Duration,
    interval: Duration,
    idle_timeout: Option<Duration>,
    now: Now,
}

impl Timekeeper {
    /// `None` if nothing in the task, or downstream of it, uses a watermark.
    pub fn new(
        id: TaskId,
        blueprint: &Blueprint,
        layout: &Layout,
        inputs: &[Input],
        task: &mut Assembly,
        now: Now,
    ) -> Result<Option<Self>> {
        let Blueprint { shape, settings, .. } = blueprint;
        let part = &shape.subtopologies[id.subtopology];
        let nodes: Vec<_> = part.nodes.iter().copied().filter(|node| shape.timing.nodes.contains(node)).collect();
        if nodes.is_empty() {
            return Ok(None);
        }
        let mut origins = Origins::new(settings.watermark_interval, shape.read_patterns().next().is_some());
        let (mut ledgers, mut own) = (BTreeMap::new(), vec![]);
        for (index, input) in inputs.iter().enumerate() {
            let mut topics = nodes.iter().filter_map(|node| shape.nodes[node.0].reads);
            let source = shape.source_name(&input.partition.topic);
            let Some(topic) = topics.find(|topic| *shape.topic(*topic).name == *source) else { continue };
            let Some(&store) = shape.timing.topics.get(&topic) else {
                own.push((index, source));
                origins.expect(Name::Own);
                continue;
            };
            let ledger: Ledger =
                task.store(StoreHandle { id: store, key: Format::of::<Ordered>(), value: Format::of::<Json>() });
            let writers = shape.writers(topic).count();
            (0..writers).for_each(|writer| origins.expect(Name::Upstream { input: index, writer, task: 0 }));
            for entry in &ledger {
                let (_, report) = entry?;
                if report.writer < writers {
                    origins.hear_report(index, report, now.uptime);
                }
            }
            ledgers.insert(index, ledger);
        }

        let tasks = part.sources.iter().map(|topic| layout.partitions[topic.0]).max().unwrap_or(0);
        let mut audiences = Vec::new();
        for &topic in shape.timing.topics.keys() {
            for (writer, node) in shape.writers(topic).enumerate().filter(|(_, node)| nodes.contains(node)) {
                let told = Report::new(writer, id.partition, tasks);
                audiences.push(Audience { topic, gauge: task.gauge(node), told, is_told: false });
            }
        }
        let scope = task.scope.clone();
        let mut keeper = Self {
            watermark: scope.watermarks.keep(Kept::Task),
            own: (!own.is_empty()).then(|| Own::new(&own, &scope.watermarks)),
            scope,
            lowest: origins.lowest(),
            origins,
            ledgers,
            owes_report: !audiences.is_empty(),
            audiences,
            next_report: Duration::ZERO,
            interval: settings.watermark_interval,
            idle_timeout: settings.idle_timeout,
            now,
        };
        keeper.scope.watermarks.inputs.time.set(keeper.watermark.get());
        keeper.scope.watermarks.due.set(true);
        keeper.note_positions(inputs);
        Ok(Some(keeper))
    }

    pub fn set_clock(&mut self, now: Now) {
        self.now = now;
    }

    /// A record has been processed. `ruled` is what its topic's own rule makes of it.
    #[inline]
    pub fn observe(&mut self, input: usize, time: Timestamp, ruled: Option<Timestamp>) {
        if self.own.as_ref().is_some_and(|own| own.observe(input, time, ruled)) {
            self.publish();
        }
    }

    pub fn hear(&mut self, input: usize, report: Report) -> Result<()> {
        let Some(ledger) = self.ledgers.get_mut(&input) else { return Ok(()) };
        ledger.set(&(report.writer, report.task), Some(report.clone()), self.now.wall)?;
        self.origins.hear_report(input, report, self.now.uptime);
        self.reckon();
        Ok(())
    }

    /// Looks for idleness, after a slice. Says whether there is something new to commit, and when to look again.
    pub fn tick(&mut self, inputs: &[Input], admin: &dyn Admin) -> (bool, Wake) {
        let (before, now, mut wake) = (self.watermark.get(), self.now.uptime, Wake::Never);
        self.note_positions(inputs);
        if let (Some(own), Some(timeout)) = (&mut self.own, self.idle_timeout) {
            let (moved, next) = own.follow_clock(timeout, inputs, now, admin);
            if moved {
                self.hear_own(inputs);
            }
            wake = next;
        }
        wake = wake.min(self.origins.skip_idle(self.watermark.get(), now, admin));
        self.reckon();
        let must_report = self.owes_report && now >= self.next_report;
        if self.owes_report && !must_report {
            wake = wake.min(Wake::At(self.next_report));
        }
        (must_report || self.watermark.get() != before, wake)
    }

    /// No record will ever come again.
    pub fn end_input(&mut self, inputs: &[Input]) {
        self.own.iter().for_each(Own::end);
        self.hear_own(inputs);
        self.publish();
    }

    /// Writes the watermark to every partition downstream. It must follow all the records of this commit.
    pub fn report(&mut self, inputs: &[Input], out: &mut Transaction) -> Result<()> {
        if self.audiences.is_empty() {
            return Ok(());
        }
        self.note_positions(inputs);
        // An operator that has asked for another slice has more to send.
        let read = self.origins.read().filter(|_| !self.scope.is_due(Clock::Stream));
        let is_time = self.now.uptime >= self.next_report;
        self.owes_report = false;
        for Audience { topic, gauge, told, is_told } in &mut self.audiences {
            let read = read.clone().filter(|_| !gauge.is_waiting());
            let report = Report { watermark: gauge.time(), read, ..told.clone() };
            if *is_told && report == *told {
                continue;
            } else if !is_time {
                self.owes_report = true;
                continue;
            }
            let timestamp = self.now.wall.max(Timestamp(0));
            out.broadcast(*topic, &Record::new(None, Some(&serde_json::to_vec(&report)?), timestamp))?;
            (*told, *is_told, self.next_report) = (report, true, self.now.uptime + self.interval);
        }
        Ok(())
    }

    fn note_positions(&mut self, inputs: &[Input]) {
        if self.own.as_mut().is_some_and(|own| own.has_moved(inputs, self.now.uptime)) {
            self.hear_own(inputs);
        }
    }

    fn hear_own(&mut self, inputs: &[Input]) {
        if let Some(own) = &self.own {
            self.origins.hear(Name::Own, own.watermark(), Some(own.extent(inputs)), self.now.uptime);
            self.reckon();
        }
    }

    fn reckon(&mut self) {
        self.lowest = self.origins.lowest();
        if !self.origins.is_empty() {
            self.publish();
        }
    }

    #[inline]
    fn publish(&mut self) {
        let (upstream, lifted) = self.lowest;
        let own = self.own.as_ref().map(Own::watermark).max(lifted).unwrap_or(Timestamp::MAX);
        let watermark = upstream.min(own);
        if watermark > self.watermark.get() {
            self.watermark.set(watermark);
            self.scope.watermarks.inputs.time.set(watermark);
            self.scope.watermarks.due.set(true);
        }
    }
}

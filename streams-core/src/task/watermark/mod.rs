//! A task's watermark: deriving it from its inputs, and reporting it to the tasks downstream.

mod origins;
mod own;
mod report;
mod stage;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use self::origins::{Name, Origins};
use self::own::Own;
pub(super) use self::report::Report;
use self::stage::Stage;
use super::Transaction;
use super::inputs::Input;
use crate::broker::Admin;
use crate::cluster::Layout;
use crate::cluster::layout::width;
use crate::codec::{Format, Json, Ordered};
use crate::component::{Gauge, Scope};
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
    stage: usize,
    told: Report,
    is_told: bool,
}

pub(super) struct Timekeeper {
    scope: Rc<Scope>,
    own: Option<Own>,
    /// In order.
    stages: Vec<Stage>,
    /// By input, each with the first stage that hears it.
    ledgers: BTreeMap<usize, (Ledger, usize)>,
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
        let (nodes, scope) = (shape.stages(part), task.scope.clone());
        if nodes.is_empty() {
            return Ok(None);
        }
        let origins = || Origins::new(settings.watermark_interval, shape.read_patterns().next().is_some());
        let numbers = BTreeSet::from_iter(nodes.values().copied()).into_iter();
        let mut stages: Vec<_> = numbers.map(|number| Stage::new(number, origins(), &scope.watermarks)).collect();
        let (mut ledgers, mut own) = (BTreeMap::new(), vec![]);
        for (index, input) in inputs.iter().enumerate() {
            let mut topics = nodes.iter().filter_map(|(node, &stage)| Some((shape.nodes[node.0].reads?, stage)));
            let source = shape.source_name(&input.partition.topic);
            let Some((topic, first)) = topics.find(|(topic, _)| *shape.topic(*topic).name == *source) else { continue };
            let Some(&store) = shape.timing.topics.get(&topic) else {
                own.push((index, source));
                origins_from(0, &mut stages).for_each(|origins| origins.expect(Name::Own));
                continue;
            };
            let ledger: Ledger =
                task.store(StoreHandle { id: store, key: Format::of::<Ordered>(), value: Format::of::<Json>() });
            let writers = shape.writers(topic).count();
            for origins in origins_from(first, &mut stages) {
                (0..writers).for_each(|writer| origins.expect(Name::Upstream { input: index, writer, task: 0 }));
                for entry in &ledger {
                    let (_, report) = entry?;
                    if report.writer < writers {
                        origins.hear_report(index, report, now.uptime);
                    }
                }
            }
            ledgers.insert(index, (ledger, first));
        }

        let tasks = width(part, &layout.partitions);
        let mut audiences = Vec::new();
        for &topic in shape.timing.topics.keys() {
            for (writer, node) in shape.writers(topic).enumerate().filter(|(_, node)| nodes.contains_key(node)) {
                let told = Report::new(writer, id.partition, tasks);
                audiences.push(Audience { topic, gauge: task.gauge(node), stage: nodes[&node], told, is_told: false });
            }
        }
        stages.iter_mut().for_each(Stage::reckon);
        let mut keeper = Self {
            own: (!own.is_empty()).then(|| Own::new(&own, &scope.watermarks)),
            scope,
            stages,
            ledgers,
            owes_report: !audiences.is_empty(),
            audiences,
            next_report: Duration::ZERO,
            interval: settings.watermark_interval,
            idle_timeout: settings.idle_timeout,
            now,
        };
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
        let Some((ledger, first)) = self.ledgers.get_mut(&input) else { return Ok(()) };
        ledger.set(&(report.writer, report.task), Some(report.clone()), self.now.wall)?;
        for origins in origins_from(*first, &mut self.stages) {
            origins.hear_report(input, report.clone(), self.now.uptime);
        }
        self.reckon();
        Ok(())
    }

    /// Looks for idleness, after a slice. Says whether there is something new to commit, and when to look again.
    pub fn tick(&mut self, inputs: &[Input], admin: &dyn Admin) -> (bool, Wake) {
        let (before, now, mut wake) = (self.progress(), self.now.uptime, Wake::Never);
        self.note_positions(inputs);
        if let (Some(own), Some(timeout)) = (&mut self.own, self.idle_timeout) {
            let (moved, next) = own.follow_clock(timeout, inputs, now, admin);
            if moved {
                self.hear_own(inputs);
            }
            wake = next;
        }
        for stage in &mut self.stages {
            wake = wake.min(stage.origins.skip_idle(stage.watermark.get(), now, admin));
        }
        self.reckon();
        let must_report = self.owes_report && now >= self.next_report;
        if self.owes_report && !must_report {
            wake = wake.min(Wake::At(self.next_report));
        }
        (must_report || self.progress() != before, wake)
    }

    /// No record will ever come again.
    pub fn end_input(&mut self, inputs: &[Input]) {
        self.own.iter().for_each(Own::end);
        self.hear_own(inputs);
        self.publish_from(Timestamp::MAX);
    }

    /// Writes the watermark to every partition downstream. It must follow all the records of this commit.
    pub fn report(&mut self, inputs: &[Input], out: &mut Transaction) -> Result<()> {
        if self.audiences.is_empty() {
            return Ok(());
        }
        self.note_positions(inputs);
        // An operator that has asked for another slice has more to send.
        let has_more = self.scope.is_due(Clock::Stream);
        let is_time = self.now.uptime >= self.next_report;
        self.owes_report = false;
        for Audience { topic, gauge, stage, told, is_told } in &mut self.audiences {
            let origins = origins_from(*stage, &mut self.stages).next();
            let read = origins.filter(|_| !has_more && !gauge.is_waiting()).and_then(|origins| origins.read());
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
            for origins in origins_from(0, &mut self.stages) {
                origins.hear(Name::Own, own.watermark(), Some(own.extent(inputs)), self.now.uptime);
            }
            self.reckon();
        }
    }

    /// It changes whenever a stage's watermark rises.
    fn progress(&self) -> i128 {
        self.stages.iter().map(|stage| i128::from(stage.watermark.get().0)).sum()
    }

    fn reckon(&mut self) {
        self.stages.iter_mut().for_each(Stage::reckon);
        self.publish();
    }

    #[inline]
    fn publish(&self) {
        self.publish_from(Timestamp::MIN);
    }

    /// A stage for which this task has no input follows the next, and the last then takes `watermark`.
    #[inline]
    fn publish_from(&self, mut watermark: Timestamp) {
        let own = self.own.as_ref().map(Own::watermark);
        for stage in self.stages.iter().rev() {
            if !stage.origins.is_empty() {
                watermark = stage.derive(own);
            }
            if stage.raise(watermark) {
                self.scope.watermarks.due.set(true);
            }
        }
    }
}

/// The origins of the stage `first` and of the later ones.
fn origins_from(first: usize, stages: &mut [Stage]) -> impl Iterator<Item = &mut Origins> {
    stages.iter_mut().filter(move |stage| stage.number >= first).map(|stage| &mut stage.origins)
}

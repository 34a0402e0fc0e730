//! The `local` command: files in, JSON lines out, on the embedded broker.

use std::io::Write;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::task::spawn_blocking;

use super::arguments::Files;
use super::inputs::{self, Content, Incoming};
use super::interrupt::Interrupt;
use super::lines::Lines;
use super::printer::Printer;
use super::service::{Service, accompany};
use super::signals;
use crate::app::Streams;
use crate::codec::{Notation, notation};
use crate::error::Result;
use crate::executor::Executor;
use crate::record::Record;
use crate::runtime::{Desk, Local, LocalSources, Written};
use crate::task::catch_panic;
use crate::time::{Timestamp, secs};
use crate::topology::{Blueprint, Shape, TopicRole, TopicSpec};

pub(super) fn run(blueprint: Arc<Blueprint>, files: Files, partitions: i32, service: Option<Service>) -> Result<()> {
    let interrupt = Interrupt::default();
    let heeded = interrupt.clone();
    let desk = Desk::new(blueprint);
    let streams = Streams::over(desk.clone())?;
    let work = async {
        spawn_blocking(move || desk.end(catch_panic(|| replay(&desk, &files, partitions, &heeded)).flatten()));
        accompany(&streams, service).await
    };
    signals::supervise(work, || interrupt.raise())
}

fn replay(desk: &Arc<Desk>, files: &Files, partitions: i32, interrupt: &Interrupt) -> Result<()> {
    let blueprint = desk.blueprint();
    let files = inputs::open(files, &blueprint.shape, interrupt)?;
    if files.is_empty() && blueprint.feeders.is_empty() {
        return Err("`local` needs `--input FILE` or `--records FILE`, since the application has no source".into());
    }
    let mut replay = Replay {
        desk,
        interrupt,
        partitions,
        local: None,
        next_time: SystemTime::now().into(),
        printer: Printer::new(),
    };
    let outcome = match files.is_empty() {
        true => replay.run_sources(),
        false => files.into_iter().try_for_each(|(lines, content)| replay.read(lines, content)),
    };
    // Results from before a bad line are still printed.
    outcome.and_then(|()| replay.finish()).and(replay.printer.flush())
}

struct Replay<'a> {
    desk: &'a Arc<Desk>,
    interrupt: &'a Interrupt,
    partitions: i32,
    /// Started by the first record, whose time the wall clock begins at.
    local: Option<Local>,
    /// For a line without a timestamp.
    next_time: Timestamp,
    printer: Printer,
}

impl Replay<'_> {
    fn read(&mut self, mut lines: Lines, content: Content) -> Result<()> {
        let mut line = Vec::new();
        while self.is_wanted() && lines.read(&mut line, || self.pause())? {
            self.interrupt.check()?;
            let incoming = content.parse(&line).map_err(|error| error.context(&lines))?;
            let timestamp = incoming.timestamp.unwrap_or(self.next_time);
            self.next_time = timestamp + secs(1);
            let interrupt = self.interrupt;
            let outcome = send(self.started(timestamp)?, &incoming, timestamp, interrupt);
            self.print_results()?;
            outcome.map_err(|error| error.context(&lines))?;
        }
        Ok(())
    }

    /// In real time, until they have all ended. A signal ends them cleanly.
    fn run_sources(&mut self) -> Result<()> {
        let (desk, interrupt) = (self.desk, self.interrupt);
        let mut sources = LocalSources::start(self.started(self.next_time)?)?;
        loop {
            if interrupt.check().is_err() || self.printer.is_closed() {
                desk.stop();
            }
            let local = self.started(self.next_time)?;
            local.advance_to(SystemTime::now().into());
            let outcome = sources.step(local, |local| {
                local.settle().and_then(|()| outlast_outage(local, interrupt)).map(|()| local.report())
            });
            self.print_results().and_then(|()| self.printer.flush())?;
            if !outcome? {
                return Ok(());
            }
        }
    }

    fn is_wanted(&self) -> bool {
        !self.printer.is_closed() && !self.desk.is_asked_to_stop()
    }

    /// Answers queries while there is no input, and says whether to wait for more.
    fn pause(&mut self) -> Result<bool> {
        if let Some(local) = &mut self.local {
            local.settle()?;
            local.report();
        }
        self.printer.flush().map(|()| self.is_wanted())
    }

    fn finish(&mut self) -> Result<()> {
        let interrupt = self.interrupt;
        let local = self.started(self.next_time)?;
        let outcome = end_input(local, interrupt).and_then(|()| local.stop());
        self.print_results().and(outcome)
    }

    fn started(&mut self, wall: Timestamp) -> Result<&mut Local> {
        match &mut self.local {
            Some(local) => Ok(local),
            empty => {
                Ok(empty.insert(Local::start(self.desk.clone(), self.partitions, wall, Executor::default(), false)?))
            }
        }
    }

    fn print_results(&mut self) -> Result<()> {
        let mut line = Vec::new();
        for Written { partition, record } in self.local.iter().flat_map(Local::written) {
            let [key, value] = notations(&partition.topic, &self.desk.blueprint().shape);
            line.clear();
            line.extend(br#"{"topic":"#);
            sonic_rs::to_writer(&mut line, &*partition.topic)?;
            write!(line, r#","partition":{},"timestamp":{},"key":"#, partition.number, record.timestamp.0)?;
            notation::to_json(key, record.key.as_deref(), &mut line)?;
            line.extend(br#","value":"#);
            notation::to_json(value, record.value.as_deref(), &mut line)?;
            line.extend(b"}\n");
            self.printer.print(&line)?;
        }
        Ok(())
    }
}

fn send(local: &mut Local, incoming: &Incoming, timestamp: Timestamp, interrupt: &Interrupt) -> Result<()> {
    // What falls due before the record happens before it.
    local.advance_to(timestamp);
    local.settle()?;
    local.append(&incoming.topic, &Record::new(incoming.key.as_deref(), incoming.value.as_deref(), timestamp));
    local.settle()?;
    outlast_outage(local, interrupt)
}

fn end_input(local: &mut Local, interrupt: &Interrupt) -> Result<()> {
    local.end_input()?;
    // Going back to the last commit forgets that the input has ended.
    while local.next_retry().is_some() {
        outlast_outage(local, interrupt)?;
        local.end_input()?;
    }
    Ok(())
}

/// An outage ends in real time.
fn outlast_outage(local: &mut Local, interrupt: &Interrupt) -> Result<()> {
    while let Some(delay) = local.next_retry() {
        interrupt.check()?;
        std::thread::sleep(delay);
        local.advance_to(local.wall() + delay);
        local.settle()?;
    }
    Ok(())
}

/// How to print a topic's keys and values. Where writers with different codecs could have made them, as bytes.
fn notations(name: &str, shape: &Shape) -> [Notation; 2] {
    let is_declared = |topic: &&TopicSpec| *topic.name == *name && matches!(topic.role, TopicRole::Output { .. });
    let mut writers: Vec<_> = shape.topics.iter().filter(is_declared).collect();
    if writers.is_empty() {
        let choosers = shape.nodes.iter().filter(|node| node.operator == "to_chosen");
        writers.extend(choosers.flat_map(|node| &node.writes).map(|&id| shape.topic(id)));
    }
    [|topic: &TopicSpec| topic.key, |topic: &TopicSpec| topic.value].map(|part| match writers.first() {
        Some(first) if writers.iter().all(|topic| part(topic).name == part(first).name) => part(first).notation,
        _ => Notation::Bytes,
    })
}

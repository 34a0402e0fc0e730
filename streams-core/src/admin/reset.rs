//! Forgets all state, and moves the group back, so that the next start processes the input again.
//!
//! No instance's disk has to be touched: local state carries its changelog's topic id, and is rebuilt when that
//! differs. The changelogs go first and the record of stores last, so between the two a start is refused.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::Inventory;
use super::inventory::{Purpose, Usage};
use crate::broker::{Broker, Committed, Edge, Kafka};
use crate::cluster::{fit, layout, patience, patterns, provision, recorded_changelogs, topics};
use crate::config::Settings;
use crate::deploy;
use crate::error::Result;
use crate::record::Partition;
use crate::task::Progress;
use crate::time::Timestamp;
use crate::topology::Shape;

/// Which input is processed again.
#[derive(Clone, Copy)]
pub(crate) struct Replay {
    /// `None` is the start.
    pub from: Option<Timestamp>,
    /// Whether that includes the topics that the application writes too.
    pub own_output: bool,
}

/// A reset that has been worked out, and has changed nothing yet. It displays as its preview.
pub(crate) struct Reset<'a> {
    kafka: Kafka,
    shape: &'a Shape,
    settings: &'a Settings,
    changelogs: Vec<String>,
    repartitions: Vec<String>,
    moves: Vec<Move>,
}

struct Move {
    partition: Partition,
    from: Option<i64>,
    to: i64,
    place: Place,
}

#[derive(Clone, Copy)]
enum Place {
    Start,
    Time(Timestamp),
    /// A table that missed its older rows would give wrong results.
    StartOfTable,
    /// The replay writes these records again, so the old ones would count twice.
    EndOfOwnOutput,
}

impl<'a> Reset<'a> {
    pub fn plan(shape: &'a Shape, settings: &'a Settings, replay: Replay) -> Result<Self> {
        let (kafka, mut inventory) = (Kafka::new(settings)?, Inventory::new(shape, settings));
        refuse_live_group(&kafka, settings)?;
        for name in patience::until("list the topics", || patterns::discover(kafka.admin(), shape).map(Some))? {
            inventory.users.insert(name.into(), Usage { consumed: true, ..Usage::default() });
        }

        // Nothing is deleted unless the application could start afterwards.
        let users = existing(&kafka, &Vec::from_iter(inventory.users.keys().map(|name| &**name)))?;
        let afresh = shape.fitted(&settings.application_id, |name| users.get(name).map(|info| info.partitions));
        layout::partition_counts(&afresh, &users)?;

        let mut moves = Vec::new();
        for (name, &usage) in inventory.users.iter().filter(|(_, usage)| usage.consumed) {
            moves.extend(moves_in(&kafka, name, users[&**name].partitions, Place::of(usage, replay))?);
        }

        // The record also names the changelogs of stores that the topology no longer has.
        let recorded = recorded_changelogs(&kafka, settings)?;
        let recorded = recorded.iter().map(String::as_str).filter(|&name| !inventory.users.contains_key(name));
        let changelogs = BTreeSet::from_iter(recorded.chain(inventory.names_for(&[Purpose::Changelog])));
        let present = |names: &[&str]| existing(&kafka, names).map(|found| found.into_keys().map(Into::into).collect());
        let changelogs = present(&Vec::from_iter(changelogs))?;
        let earlier = deploy::recorded_repartitions(&kafka, settings)?;
        let earlier = earlier.iter().map(String::as_str).filter(|&name| !inventory.users.contains_key(name));
        let repartitions = present(&Vec::from_iter(earlier.chain(inventory.names_for(&[Purpose::Repartition]))))?;
        Ok(Self { kafka, shape, settings, changelogs, repartitions, moves })
    }

    pub fn execute(&self) -> Result<()> {
        refuse_live_group(&self.kafka, self.settings)?;
        let unfinished = "the reset is unfinished, so run it again before starting the application";
        self.clear().map_err(|error| error.context(unfinished))?;
        // The application itself may have no right to create topics. A new client remembers nothing of the old ones.
        let create = || {
            let kafka = Kafka::new(self.settings)?;
            provision(&kafka, &fit(&kafka, self.shape, self.settings)?, self.settings).map(drop)
        };
        create().map_err(|error| error.context("the reset is done, but the internal topics are yet to be created"))
    }

    fn clear(&self) -> Result<()> {
        self.delete(&self.changelogs)?;
        // With the group go the tasks' clocks, and its offsets in topics that are no longer read.
        patience::until("forget the old offsets", || self.kafka.delete_group().map(Some))?;
        // Our metadata keeps the next start from taking over what Kafka Streams may have left.
        let metadata = Progress::blank("reset").encode()?;
        let commit = |it: &Move| (it.partition.clone(), Committed { offset: it.to, metadata: metadata.clone() });
        let offsets: Vec<_> = self.moves.iter().map(commit).collect();
        patience::until("move the offsets", || self.kafka.set_offsets(&offsets).map(Some))?;
        self.delete(&self.repartitions)?;
        self.delete(&[topics::ledger(self.settings).name.to_string()])
    }

    fn delete(&self, topics: &[String]) -> Result<()> {
        let names: Vec<_> = topics.iter().map(String::as_str).collect();
        patience::until("delete the internal topics", || self.kafka.delete_topics(&names).map(Some))?;
        let is_gone = || Ok(self.kafka.admin().describe(&names)?.iter().all(Option::is_none).then_some(()));
        patience::until("see the internal topics deleted", is_gone)
    }
}

impl Place {
    fn of(usage: Usage, replay: Replay) -> Self {
        match replay.from {
            _ if usage.written && !replay.own_output => Self::EndOfOwnOutput,
            None => Self::Start,
            Some(_) if usage.as_table => Self::StartOfTable,
            Some(time) => Self::Time(time),
        }
    }
}

fn existing<'n>(kafka: &Kafka, names: &[&'n str]) -> Result<layout::Existing<'n>> {
    patience::until("look up the topics", || Ok(Some(layout::existing(names, kafka.admin().describe(names)?))))
}

fn refuse_live_group(kafka: &Kafka, settings: &Settings) -> Result<()> {
    let members = deploy::members(kafka, settings)?;
    if members.is_empty() {
        return Ok(());
    }
    Err(format!(
        "application `{}` is still running, as {}. Stop every instance first. One that was killed, or has a \
         `group.instance.id`, counts until its `session.timeout.ms` has passed",
        settings.application_id,
        members.join(", ")
    )
    .into())
}

fn moves_in(kafka: &Kafka, topic: &Arc<str>, partitions: i32, place: Place) -> Result<Vec<Move>> {
    let partitions: Vec<_> = (0..partitions).map(|number| Partition::new(topic.clone(), number)).collect();
    let admin = kafka.admin();
    // This waits for a killed instance's transaction to end, which could otherwise move the offsets afterwards.
    let committed = patience::until("read the group's offsets", || admin.committed(&partitions).map(Some))
        .map_err(|error| error.context("if an instance was killed, try again after its `transaction.timeout.ms`"))?;
    let targets = patience::until("find where to resume", || {
        Ok(Some(match place {
            Place::Start | Place::StartOfTable => admin.offsets(&partitions, Edge::Start)?,
            Place::EndOfOwnOutput => admin.offsets(&partitions, Edge::End)?,
            Place::Time(time) => {
                // The ends come first, so that a record that arrives meanwhile is not passed over.
                let ends = admin.offsets(&partitions, Edge::End)?;
                let found = kafka.offsets_at(&partitions, time)?;
                found.into_iter().zip(ends).map(|(found, end)| found.unwrap_or(end)).collect()
            }
        }))
    })?;
    let all = partitions.into_iter().zip(committed).zip(targets);
    Ok(all.map(|((partition, from), to)| Move { partition, from: from.map(|it| it.offset), to, place }).collect())
}

impl fmt::Display for Reset<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Offsets of group {}", self.settings.application_id)?;
        for Move { partition, from, to, place } in &self.moves {
            let from = from.map_or_else(|| "none".to_owned(), |offset| offset.to_string());
            let why = match place {
                Place::Start => "the start",
                Place::Time(_) => "by time",
                Place::StartOfTable => "the start, since a table needs all its rows",
                Place::EndOfOwnOutput => "the end, since the application writes this topic too",
            };
            writeln!(f, "  {partition}: {from} -> {to} ({why})")?;
        }
        writeln!(f, "\nTopics to empty, by deleting them")?;
        for name in self.changelogs.iter().chain(&self.repartitions) {
            writeln!(f, "  {name}")?;
        }
        writeln!(f, "  {}", topics::ledger(self.settings).name)?;
        writeln!(f, "\nAll state is lost. Output topics keep their records, and get the replay's results as well.")
    }
}

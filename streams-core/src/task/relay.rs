//! Waiting for table rows that are still on their way through a repartition.
//!
//! An empty repartition topic does not mean that its table is up to date. So before a record may look rows up, the
//! tasks that fill the topic must have committed all that their own inputs held when that record was there.
//! Their rows arrive in no order of time, so all that have arrived go first.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Fault;
use super::inputs::{Input, Turn, next_turn};
use crate::broker::{Admin, BrokerError, Edge};
use crate::cluster::Layout;
use crate::record::Partition;
use crate::time::{Timestamp, millis};
use crate::topology::{Shape, Subtopology};

const BETWEEN_QUESTIONS: Duration = millis(20);

pub(super) struct Relay {
    /// The inputs that are such tables. Those after the first wait.
    tables: BTreeSet<usize>,
    /// What the tasks upstream read.
    upstream: Vec<Partition>,
    /// For each input, the offset below which records need not wait.
    cleared: Vec<i64>,
    wait: Option<Wait>,
}

struct Wait {
    /// Where `upstream` ended, for each partition that held records.
    targets: Vec<Option<i64>>,
    /// What `cleared` then becomes.
    clears: Vec<i64>,
    asked_at: Timestamp,
}

impl Relay {
    /// `None` if no table of the task comes through a repartition. Tasks that read internal topics themselves are not
    /// waited for, since they could be waiting for this one.
    pub fn new(shape: &Shape, layout: &Layout, part: &Subtopology, inputs: &[Input]) -> Option<Self> {
        let (precedence, mut tables, mut upstream) = (shape.precedence(), BTreeSet::new(), Vec::new());
        let is_internal = |topic: &_| shape.is_repartition(&shape.topic(*topic).name);
        let feeding = part.nodes.iter().filter(|node| precedence[node.0] != usize::MAX);
        for topic in feeding.filter_map(|node| shape.nodes[node.0].reads).filter(is_internal) {
            let writers = shape.subtopologies.iter().filter(|writer| writer.sinks.contains(&topic));
            for source in writers.filter(|writer| !writer.sources.iter().any(is_internal)).flat_map(|it| &it.sources) {
                tables.extend(inputs.iter().position(|input| input.partition.topic == shape.topic(topic).name));
                for (name, count) in layout.topics_of(shape, *source) {
                    upstream.extend((0..count).map(|number| Partition::new(name.clone(), number)));
                }
            }
        }
        upstream.sort();
        upstream.dedup();
        (!tables.is_empty()).then(|| Self { tables, upstream, cleared: vec![0; inputs.len()], wait: None })
    }

    pub fn next_turn(&mut self, inputs: &mut [Input], now: Timestamp, admin: &dyn Admin) -> Result<Turn, Fault> {
        loop {
            let index = match next_turn(inputs, admin)? {
                Turn::Of(index) => {
                    *self.tables.range(..index).find(|&&table| inputs[table].has_head()).unwrap_or(&index)
                }
                other => return Ok(other),
            };
            if self.tables.range(..index).next().is_none() || inputs[index].position() < self.cleared[index] {
                return Ok(Turn::Of(index));
            }
            if !self.has_arrived(inputs, now, admin)? {
                return Ok(Turn::Nobody);
            }
            inputs.iter_mut().for_each(Input::forget_ends);
        }
    }

    fn has_arrived(&mut self, inputs: &[Input], now: Timestamp, admin: &dyn Admin) -> Result<bool, Fault> {
        let wait = match &mut self.wait {
            Some(wait) => wait,
            none => {
                let own: Vec<_> = inputs.iter().map(|input| input.partition.clone()).collect();
                let stable = admin.offsets(&own, Edge::Stable)?.into_iter().zip(inputs);
                let clears =
                    stable.map(|(end, input)| end.max(input.position() + i64::from(input.has_head()))).collect();
                let firsts = admin.offsets(&self.upstream, Edge::Start)?;
                let ends = admin.offsets(&self.upstream, Edge::Stable)?;
                let targets = firsts.into_iter().zip(ends).map(|(first, end)| (first < end).then_some(end)).collect();
                none.insert(Wait { targets, clears, asked_at: now })
            }
        };
        // A virtual clock stands still while the tasks upstream do their work.
        if now > wait.asked_at && now.since(wait.asked_at) < BETWEEN_QUESTIONS {
            return Ok(false);
        }
        wait.asked_at = now;
        let committed = match admin.committed(&self.upstream) {
            Err(BrokerError::Unavailable(_)) => return Ok(false),
            committed => committed?,
        };
        let arrived = committed.into_iter().zip(&wait.targets).all(|(at, target)| at.map(|at| at.offset) >= *target);
        if let Some(wait) = self.wait.take_if(|_| arrived) {
            self.cleared = wait.clears;
        }
        Ok(arrived)
    }
}

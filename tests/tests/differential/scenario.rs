//! One topology, and how closely its results must agree.

use std::collections::BTreeMap;

use fastrand::Rng;
use streams_core::Result;

use crate::history::{self, History, Message, Topic};
use crate::ours::{self, Build};

/// Each key's results, in order. Keys lie in different partitions, so there is no order between them.
pub type ByKey = BTreeMap<String, Vec<Message>>;

#[derive(Clone, Copy)]
pub struct Scenario {
    /// A class in `java`, and its method.
    pub name: &'static str,
    pub topics: &'static [Topic],
    pub build: Build,
    pub generate: fn(&mut Rng, &[Topic]) -> History,
    /// Removes, from one key's results, what differs on purpose. `docs/kafka-streams.md` must give the reason.
    pub overlook: fn(&mut Vec<Message>),
    /// Whether the results are a table that ends the same however the input is batched.
    pub converges: bool,
}

impl Scenario {
    /// Each key must get the same values, with the same timestamps, in the same order.
    pub fn stream(name: &'static str, topics: &'static [Topic], build: Build) -> Self {
        Self { name, topics, build, generate: history::random, overlook: |_| {}, converges: false }
    }

    /// The final table must also be the same with caching, backlogs and restarts.
    pub fn table(name: &'static str, topics: &'static [Topic], build: Build) -> Self {
        Self { converges: true, ..Self::stream(name, topics, build) }
    }

    pub fn history(&self, seed: u64) -> History {
        (self.generate)(&mut Rng::with_seed(seed), self.topics)
    }

    pub fn check(&self, seed: u64, history: &History, theirs: &[Message]) -> Result<()> {
        if theirs.is_empty() {
            return Err("Kafka Streams wrote nothing, so there is nothing to compare".into());
        }
        let ours = ours::one_by_one(self.build, history)?;
        same(self.sequences(&ours), self.sequences(theirs))?;
        if self.converges {
            let ours = ours::in_backlogs(self.build, history, &mut Rng::with_seed(seed))?;
            same(final_table(&ours), final_table(theirs)).map_err(|error| error.context("in backlogs"))?;
        }
        Ok(())
    }

    fn sequences(&self, results: &[Message]) -> ByKey {
        let mut by_key = ByKey::new();
        results.iter().for_each(|result| by_key.entry(result.key.clone()).or_default().push(result.clone()));
        by_key.values_mut().for_each(self.overlook);
        by_key
    }
}

/// The last value of each key that has one, whatever its time.
fn final_table(results: &[Message]) -> ByKey {
    let last = results.iter().map(|result| (result.key.clone(), vec![Message { timestamp: 0, ..result.clone() }]));
    let mut table: ByKey = last.collect();
    table.retain(|_, last| last[0].value.is_some());
    table
}

fn same(ours: ByKey, theirs: ByKey) -> Result<()> {
    for key in ours.keys().chain(theirs.keys()) {
        let [ours, theirs] = [&ours, &theirs].map(|results| results.get(key).map_or(&[][..], Vec::as_slice));
        if ours != theirs {
            let agreed = ours.iter().zip(theirs).take_while(|(ours, theirs)| ours == theirs).count();
            let [ours, theirs] = [ours, theirs].map(|results| {
                results.iter().skip(agreed.saturating_sub(1)).take(4).map(Message::to_string).collect::<Vec<_>>()
            });
            return Err(format!("after {agreed} results\n  ours   {ours:?}\n  theirs {theirs:?}").into());
        }
    }
    Ok(())
}

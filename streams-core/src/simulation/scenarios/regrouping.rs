//! Two sub-topologies, joined by a repartition topic that is purged, and a store in memory.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

#[state_store(name = "counts", in_memory)]
struct Counts(KeyValueStore<String, i64>);

#[processor(input = (String, String), output = (String, i64))]
struct Count {
    #[store]
    counts: Counts,
}

impl Processor for Count {
    fn process(&mut self, record: Record<String, String>, cx: &mut Context<Self>) -> Result<()> {
        let count = self.counts.get(&record.key)?.unwrap_or(0) + 1;
        self.counts.put(record.key.clone(), count)?;
        cx.forward(record.key, count);
        Ok(())
    }
}

#[topology(application_id = "words")]
pub(in crate::simulation) struct Words {
    #[topic("lines")]
    pub lines: Input<String, String>,
    #[topic("counts")]
    pub counts: Output<String, i64>,
}

impl Topology for Words {
    fn build(self) -> Result<()> {
        self.lines
            .stream()
            .flat_map_values(|line| line.chars().map(String::from).collect::<Vec<_>>())
            .select_key(|_, word| word.clone())
            .apply("count", Count::supplier())
            .to(self.counts);
        Ok(())
    }
}

impl Scenario for Words {
    type Outcome = BTreeMap<String, Vec<i64>>;

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        for number in 0..60 {
            input.send(Self::LINES, number.to_string(), String::from_iter([rng.char('a'..'j'), rng.char('a'..'j')]));
        }
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        topics.by_key(Self::COUNTS)
    }
}

#[test]
fn counts_behind_a_repartition_survive_faults() {
    simulate::<Words>();
}

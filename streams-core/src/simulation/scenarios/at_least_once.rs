//! Without transactions, records may repeat, and none may be lost.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::prelude::*;
use crate::simulation::scenario::{Scenario, Script, Topics};
use crate::simulation::simulate;

#[topology(application_id = "relay")]
struct Relay {
    #[topic("in")]
    input: Input<String, i64>,
    #[topic("out")]
    output: Output<i64, i64>,
}

impl Topology for Relay {
    fn build(self) -> Result<()> {
        self.input.stream().select_key(|_, number| number % 7).repartition("by-remainder").to(self.output);
        Ok(())
    }
}

impl Scenario for Relay {
    type Outcome = BTreeMap<i64, Vec<i64>>;

    fn script(input: &mut Script<Self>, rng: &mut Rng) {
        (0..100).for_each(|number| input.send(Self::INPUT, rng.u8(..).to_string(), number));
    }

    fn outcome(topics: &Topics<Self>) -> Self::Outcome {
        let mut numbers = topics.sorted_by_key(Self::OUTPUT);
        numbers.values_mut().for_each(Vec::dedup);
        numbers
    }

    fn configure(config: Config, _: &mut Rng) -> Config {
        config.set("processing.guarantee", "at_least_once")
    }
}

#[test]
fn at_least_once_loses_nothing_through_faults() {
    simulate::<Relay>();
}

//! Input for the `tally` application, and the check of its output.

use std::collections::BTreeMap;

use streams_tests::{Received, Scenario, Sent};

const KEYS: usize = 20;

/// Creates the topics, and writes the first records.
pub fn set_up(scenario: &Scenario, count: usize) {
    scenario.create(&["in", "out"], 4);
    produce(scenario, count);
}

pub fn produce(scenario: &Scenario, count: usize) {
    scenario.produce("in", (0..count).map(|index| Sent::new(format!("key-{}", index % KEYS), "x")));
}

/// Each key's results count up from one, and there are `count` in all.
#[track_caller]
pub fn assert_exact(results: &[Received], count: usize) {
    let mut tallies = BTreeMap::new();
    for result in results {
        let tally = tallies.entry(&result.key).or_insert(0);
        *tally += 1;
        assert_eq!(result.number(), *tally, "the tally of {}", result.key);
    }
    assert_eq!(results.len(), count);
}

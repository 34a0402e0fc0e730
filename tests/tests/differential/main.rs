//! Seeded histories go through our test driver and through Kafka Streams' own, and the results must agree.
//!
//! The scenario `Joins.tableInner` is the method `tableInner` of `java/Joins.java`, and an entry in `joins.rs`.
//! `SCENARIO=Joins.table` runs only those whose names start so.

mod aggregates;
mod connect;
mod history;
mod java;
mod joins;
mod ours;
mod scenario;
mod stateless;
mod tables;
mod windows;

use self::history::History;
use self::scenario::Scenario;

const SEEDS: u64 = 4;

fn scenarios() -> Vec<Scenario> {
    [stateless::scenarios(), aggregates::scenarios(), tables::scenarios(), joins::scenarios(), windows::scenarios()]
        .concat()
}

/// One test, since starting a JVM costs more than any scenario.
#[test]
fn every_operator_agrees_with_kafka_streams() {
    let wanted = std::env::var("SCENARIO").unwrap_or_default();
    let chosen = scenarios().into_iter().filter(|scenario| scenario.name.starts_with(&wanted));
    let runs: Vec<(Scenario, u64, History)> =
        chosen.flat_map(|scenario| (0..SEEDS).map(move |seed| (scenario, seed, scenario.history(seed)))).collect();
    assert!(!runs.is_empty(), "no scenario's name starts with `{wanted}`");

    let theirs = java::run(runs.iter().map(|(scenario, _, history)| (scenario.name, history)));
    assert_eq!(theirs.len(), runs.len());
    let differences = runs.iter().zip(&theirs).filter_map(|((scenario, seed, history), theirs)| {
        let difference = scenario.check(*seed, history, theirs).err()?;
        Some(format!("{}, seed {seed}: {difference}", scenario.name))
    });
    let differences: Vec<_> = differences.collect();
    assert!(differences.is_empty(), "{} runs differ:\n\n{}", differences.len(), differences.join("\n\n"));
}

//! The pull-request ratio's own binary, on real data.

use serde_json::{Value, json};
use streams_tests::{Received, Scenario, Sent, wait_until};

const PULL_REQUESTS: &str = include_str!("../../../examples/pr-ratio/pull-requests.jsonl");

fn counts(result: &Received) -> Value {
    serde_json::from_slice(&result.value).unwrap()
}

#[test]
fn killed_in_mid_stream_it_ends_on_the_exact_counts() {
    const ROUNDS: usize = 30;
    let scenario = Scenario::shared();
    // With one partition, every record moves stream time on, and so has a result.
    scenario.create(&["in", "out"], 1);
    let total = ROUNDS * PULL_REQUESTS.lines().count();
    let mut input = (1..).zip(PULL_REQUESTS.lines().cycle()).map(|(second, json)| Sent {
        value: Some(json.into()),
        timestamp: Some(second * 1000),
        ..Sent::default()
    });
    let launch = scenario
        .example("pr-ratio", "disk")
        .set("group.instance.id", "only")
        .set("topic.pull_requests", scenario.topic("in"))
        .set("topic.ratios", scenario.topic("out"));

    let mut results = scenario.reader("out");
    for _ in 0..3 {
        let process = launch.start();
        // Input keeps coming until the kill, so that it falls among open transactions however fast the machine.
        let before = results.all().len();
        scenario.produce("in", input.by_ref().take(total / 6));
        results.at_least(before + 1);
        scenario.produce("in", input.by_ref().take(total / 6));
        process.kill();
    }
    let process = launch.start();
    results.at_least(total);
    wait_until("the last commit", || scenario.committed("in") == total as i64);
    process.stop();

    let results = results.all();
    let sum = |result| counts(result).as_object().unwrap().values().map(|count| count.as_u64().unwrap()).sum::<u64>();
    assert!(results.iter().map(sum).eq(1..=total as u64), "a pull request was lost or counted twice");
    assert_eq!(counts(results.last().unwrap()), json!({"open": 29 * ROUNDS, "closed": 17 * ROUNDS}));
}

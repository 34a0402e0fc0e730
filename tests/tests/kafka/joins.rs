//! Joins across real topics: unequal partition counts, global tables and a huge fan-out.

use std::collections::BTreeSet;
use std::ops::Range;

use streams_tests::{Launch, Scenario, Sent};

const KEYS: usize = 200;

fn with_partitions(input: i32, side: i32) -> Scenario {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], input);
    scenario.create(&["side"], side);
    scenario
}

fn launch(scenario: &Scenario, kind: &str) -> Launch {
    scenario.app("joins", "disk").set("kind", kind)
}

/// All have one timestamp, so each row ties with the record that looks it up.
fn fill(scenario: &Scenario, topic: &str, keys: Range<usize>, key: fn(usize) -> String) {
    scenario.produce(topic, keys.map(|number| Sent { timestamp: Some(1000), ..Sent::new(key(number), topic) }));
}

fn text(number: usize) -> String {
    number.to_string()
}

fn json(number: usize) -> String {
    format!(r#"{{"id": {number}}}"#)
}

#[track_caller]
fn assert_each_key_has(scenario: &Scenario, keys: usize, value: &str) {
    let mut reader = scenario.reader("out");
    let results = reader.at_least(keys);
    assert_eq!(results.iter().map(|result| result.text()).collect::<BTreeSet<_>>(), [value].into());
    assert_eq!(results.iter().map(|result| &result.key).collect::<BTreeSet<_>>().len(), keys);
}

#[test]
fn four_partitions_meet_six() {
    for (kind, key, value) in [
        ("stream", text as fn(_) -> _, "in+side"),
        ("json", json, "in+side"),
        ("table", text, "in+side"),
        ("merge", text, "both"),
    ] {
        let scenario = with_partitions(4, 6);
        fill(&scenario, "side", 0..KEYS, key);
        fill(&scenario, "in", 0..KEYS, key);
        let process = launch(&scenario, kind).start();
        assert_each_key_has(&scenario, KEYS, value);
        process.stop();
    }
}

#[test]
fn equal_counts_need_no_repartition_until_the_stream_grows() {
    let scenario = with_partitions(2, 2);
    fill(&scenario, "side", 0..2 * KEYS, text);
    fill(&scenario, "in", 0..KEYS, text);
    let process = launch(&scenario, "stream").start();
    assert_each_key_has(&scenario, KEYS, "in+side");
    process.stop();
    assert_eq!(scenario.partitions("-join-repartition"), 0);

    scenario.create(&["wider"], 3);
    scenario.produce("wider", (KEYS..2 * KEYS).map(|key| Sent::new(text(key), "in")));
    let _process = launch(&scenario, "stream").set("topic.input", scenario.topic("wider")).start();
    assert_each_key_has(&scenario, 2 * KEYS, "in+side");
    assert_eq!(scenario.partitions("-join-repartition"), 2);
}

#[test]
fn state_placed_by_a_producers_json_is_never_moved() {
    let scenario = with_partitions(2, 2);
    fill(&scenario, "side", 0..KEYS, json);
    fill(&scenario, "in", 0..KEYS, json);
    let process = launch(&scenario, "json").start();
    assert_each_key_has(&scenario, KEYS, "in+side");
    process.stop();

    scenario.create(&["wider"], 3);
    let wider = launch(&scenario, "json").set("topic.json_input", scenario.topic("wider"));
    wider.start().assert_fails_with(&["has 2", "has 3"]);
}

#[test]
fn a_global_table_is_whole_before_any_task_starts() {
    let (scenario, rows) = (with_partitions(4, 3), 30_000);
    fill(&scenario, "side", 0..rows, text);
    fill(&scenario, "in", rows - KEYS..rows, text);
    let _process = launch(&scenario, "global").start();
    assert_each_key_has(&scenario, KEYS, "in+side");
}

#[test]
fn a_bad_row_stops_a_global_table_both_live_and_when_it_loads() {
    let scenario = with_partitions(1, 1);
    fill(&scenario, "side", 0..1, text);
    fill(&scenario, "in", 0..1, text);
    let live = launch(&scenario, "global").start();
    assert_each_key_has(&scenario, 1, "in+side");

    scenario.produce("side", [Sent::new("1", [0xff])]);
    let origin = format!("bad record at topic `{}`, partition 0, offset 1", scenario.topic("side"));
    live.assert_fails_with(&[&origin, "cannot decode the value"]);
    fill(&scenario, "in", 1..2, text);
    launch(&scenario, "global").start().assert_fails_with(&[&origin, "cannot decode the value"]);
    assert_eq!(scenario.reader("out").all().len(), 1);
}

#[test]
fn commits_go_on_while_a_million_dependants_are_joined() {
    let (scenario, rows) = (with_partitions(1, 1), 1_000_000);
    let _process = launch(&scenario, "foreign").start();
    // In parts, so that each wait is short even on a loaded machine.
    let parts = (0..rows).step_by(20_000).map(|first| first..first + 20_000);
    for part in parts.clone() {
        scenario.produce("in", part.clone().map(|key| Sent { timestamp: Some(1000), ..Sent::new(text(key), "p") }));
        streams_tests::wait_until("the rows are stored", || scenario.committed("in") == part.end as i64);
    }

    scenario.produce("side", [Sent::new("p", "new")]);
    let mut reader = scenario.reader("out");
    parts.for_each(|part| _ = reader.at_least(part.end));
    let results = reader.all();
    assert!(results.len() == rows && results.iter().all(|result| result.text() == "p+new"));
    assert!(results.is_sorted_by(|a, b| a.key < b.key), "a row was joined twice");
    let commit_markers = scenario.bounds("out", 0).1 - rows as i64;
    assert!(commit_markers >= 5, "only {commit_markers} commits");
}

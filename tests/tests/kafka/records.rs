//! What becomes of a record on its way through.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::Stdio;

use streams_tests::{Received, Scenario, Sent, kafka_script, wait_until};

#[test]
fn headers_and_timestamps_pass_through_a_repartition_topic_that_is_then_purged() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    let headers = vec![("trace".to_owned(), "a".to_owned()), ("trace".to_owned(), "b".to_owned())];
    scenario.produce("in", [Sent { timestamp: Some(1234), headers: headers.clone(), ..Sent::new("k", "v") }]);
    let process = scenario.app("copy", "disk").set("repartition", true).start();

    let expected = Received { partition: 0, key: "k".to_owned(), value: b"v".to_vec(), timestamp: 1234, headers };
    assert_eq!(scenario.reader("out").at_least(1), [expected]);
    wait_until("the purge", || scenario.bounds("-hop-repartition", 0).0 > 0);
    process.stop();
}

#[test]
fn keys_go_to_the_partitions_that_javas_producer_chooses() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 7);
    let keys: Vec<_> =
        (0..200).map(|index| "ключ".repeat(index % 5) + &index.to_string()).chain([String::new()]).collect();
    let mut java = kafka_script()
        .args(["tool", "ConsoleProducer", "--bootstrap-server", &scenario.bootstrap, "--topic", &scenario.topic("in")])
        .args(["--reader-property", "parse.key=true"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let lines: String = keys.iter().map(|key| format!("{key}\tvalue\n")).collect();
    java.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    assert!(java.wait().unwrap().success());

    let _process = scenario.app("copy", "disk").set("repartition", true).start();
    let places = |topic| -> BTreeMap<_, _> {
        scenario
            .reader(topic)
            .at_least(keys.len())
            .iter()
            .map(|record| (record.key.clone(), record.partition))
            .collect()
    };
    assert_eq!(places("out"), places("in"));
}

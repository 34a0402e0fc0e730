//! Both sample pipelines, without Kafka.

use std::process::{Command, Output};

use serde_json::{Value, json};

fn local(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pipeline"));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).arg("local").args(arguments).output().unwrap()
}

fn results(arguments: &[&str]) -> Vec<Value> {
    let Output { status, stdout, stderr } = local(arguments);
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_file_is_summed_up_in_threes_and_the_rest_at_its_end() {
    let summary = |agr| json!({"pid": "plastic-by-city", "typ": "summary", "agr": agr, "raw": []});
    let expected = [
        summary(json!({"city": {"hamburg": 2, "lyon": 1}, "quantity": {"min": 12, "max": 201, "sum": 253}})),
        summary(json!({"city": {"porto": 1}, "quantity": {"min": 7, "max": 7, "sum": 7}})),
    ];
    assert_eq!(results(&["--set", "pipeline.file=from-file.json"]), expected);
}

#[test]
fn a_file_stands_in_for_a_topic() {
    let written = results(&["--set", "pipeline.file=from-kafka.json", "--input", "orders.jsonl"]);
    assert!(written.iter().all(|record| record["topic"] == "PlasticOrders" && record["key"].is_null()));
    assert_eq!(Vec::from_iter(written.iter().map(|record| &record["value"]["quantity"])), [201, 12, 40, 7]);
}

#[test]
fn a_missing_file_fails_the_start() {
    let Output { status, stderr, .. } = local(&["--set", "pipeline.file=from-file.json", "--set", "read.path=none"]);
    assert_eq!(status.code(), Some(1));
    assert!(String::from_utf8_lossy(&stderr).contains("error: source `read`: cannot read none"));
}

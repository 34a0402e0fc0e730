//! Pipelines over another crate's components, through `local`.

use std::process::Command;

use serde_json::{Value, json};
use streams_tests::{component, pipeline, pipeline_file};

/// The exit code, the lines printed, and the log.
fn run(arguments: &[&str]) -> (Option<i32>, Vec<String>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_apps")).arg("pipelines").args(arguments).output().unwrap();
    let [printed, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code(), printed.lines().map(String::from).collect(), log)
}

fn local(components: &[Value]) -> (Option<i32>, Vec<String>, String) {
    let file = pipeline_file(&pipeline("test", components));
    run(&["local", "--set", &format!("pipeline.file={}", file.path().display())])
}

/// What each of some components printed, in a run that succeeds.
fn lives<const N: usize>(components: &[Value], ids: [&str; N]) -> [String; N] {
    let (code, lines, log) = local(components);
    assert_eq!(code, Some(0), "{log}");
    ids.map(|id| Vec::from_iter(lines.iter().filter_map(|line| line.strip_prefix(&format!("{id} ")))).join(" "))
}

fn numbers(settings: Value) -> Value {
    component("in", "numbers", ["", "a"], settings)
}

fn printer(id: &str, queue: &str) -> Value {
    component(id, "printer", [queue, ""], json!({}))
}

fn sum(id: &str, queues: [&str; 2], most: u32) -> Value {
    component(id, "sum", queues, json!({"waitStrategy.name": "messageCount", "waitStrategy.cfg.maxMessages": most}))
}

#[test]
fn a_stop_closes_the_source_then_releases_what_waits_then_closes_the_emitter() {
    let (code, lines, log) = local(&[printer("out", "b"), sum("sum", ["a", "b"], 2), numbers(json!({"upTo": "5"}))]);
    assert_eq!(code, Some(0), "{log}");
    assert_eq!(lines, ["out init", "in init", "out 3", "out 7", "in close", "out 5", "out close"]);
}

#[test]
fn batches_have_their_size_however_messages_arrive_and_a_chain_of_them_drains() {
    let repeat = component("repeat", "repeat", ["a", "b"], json!({"times": "5"}));
    let (pairs, threes) = (sum("pairs", ["b", "c"], 2), sum("threes", ["c", "d"], 3));
    // The pairs are 2, 2, 3, 4, 4, 6, 6 and 3.
    let [out] = lives(&[numbers(json!({"upTo": 3})), repeat, pairs, threes, printer("out", "d")], ["out"]);
    assert_eq!(out, "init 7 14 9 close");
}

#[test]
fn a_source_and_an_emitter_that_fail_are_restarted_and_lose_nothing() {
    let emitter = component("out", "printer", ["a", ""], json!({"failOn": "2"}));
    let [source, emitter] = lives(&[numbers(json!({"upTo": "3", "failAt": "3"})), emitter], ["in", "out"]);
    assert_eq!(source, "init close init close");
    assert_eq!(emitter, "init 1 close init close init 2 3 close");
}

#[test]
fn writers_of_a_queue_merge_and_its_readers_share_it() {
    let other = component("other", "numbers", ["", "a"], json!({"upTo": "3"}));
    let shares = lives(&[numbers(json!({"upTo": "5"})), other, printer("x", "a"), printer("y", "a")], ["x", "y"]);
    let [x, y] = shares.map(|life| Vec::from_iter(life.split(' ').filter_map(|word| word.parse::<u8>().ok())));
    let mut all = [&x[..], &y].concat();
    all.sort_unstable();
    assert_eq!((x.len(), all), (4, vec![1, 1, 2, 2, 3, 3, 4, 5]));
}

#[test]
fn the_version_chooses_the_struct_and_a_source_moves_the_watermark() {
    let later = component("later", "repeat@2", ["a", "b"], json!({}));
    let (_, lines, log) = local(&[numbers(json!({"upTo": "3"})), later, printer("out", "b")]);
    assert_eq!(lines, ["out init", "in init", "out 1", "out 2", "in close", "out 3", "out close"], "{log}");
}

#[test]
fn a_failed_start_closes_what_had_started() {
    let broken = component("bad", "numbers", ["", "a"], json!({"upTo": "1", "broken": "true"}));
    let (code, mut lines, log) = local(&[numbers(json!({"upTo": "1"})), broken, printer("out", "a")]);
    lines.sort();
    assert_eq!(lines, ["bad close", "bad init", "in close", "in init", "out close", "out init"]);
    assert!(code == Some(1) && log.contains("error: source `bad`: it is broken"), "{log}");
}

#[test]
fn every_bad_setting_is_reported_before_anything_starts() {
    let repeat = component("repeat", "repeat", ["a", "b"], json!({"times": "many"}));
    let (code, lines, log) = local(&[numbers(json!({"upto": "5"})), repeat, printer("out", "b")]);
    assert_eq!((code, lines), (Some(1), vec![]));
    for text in ["`in.upTo` is missing", "`repeat.times`: expected a whole number", "did you mean `in.upTo`?"] {
        assert!(log.contains(text), "{log}");
    }
}

#[test]
fn components_are_listed_with_their_settings() {
    let listing = run(&["components"]).1.join("\n");
    for text in [
        "numbers 1, SOURCE\n  Counts from 1, one number to a batch.\n  - upTo: i64. The last number.\n  - failAt: Option<i64>.",
        "repeat 1, DIRECT_RESPONSE_OPERATOR\n  Forwards each number several times.\n  - times: usize = 2\n",
        "sum 1, DELAYED_RESPONSE_OPERATOR\n  Adds up each batch.\n  - waitStrategy.name",
        "kafkaEmitter 0.0.1, EMITTER",
    ] {
        assert!(listing.contains(text), "{listing}");
    }
}

//! The real binary, as a user meets it.

use std::io::{BufRead, BufReader, Seek, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const OPEN: &str = r#"{"state":"open"}"#;

struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pr-ratio"));
    command.args(arguments.split_whitespace()).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn run(arguments: &str, stdin: impl AsRef<[u8]>) -> Outcome {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(stdin.as_ref()).and_then(|()| file.rewind()).unwrap();
    outcome(command(arguments).stdin(file))
}

fn records(events: &[(i64, Value)]) -> String {
    let line =
        |(time, value): &(i64, Value)| json!({"topic": "github-pull_requests", "value": value, "timestamp": time});
    events.iter().map(|event| line(event).to_string() + "\n").collect()
}

impl Outcome {
    #[track_caller]
    fn results(&self) -> Vec<Value> {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn counts(&self) -> Vec<(u64, u64)> {
        let count = |result: &Value, state| result["value"][state].as_u64().unwrap();
        self.results().iter().map(|result| (count(result, "open"), count(result, "closed"))).collect()
    }

    #[track_caller]
    fn fails(&self, code: i32, message: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(message), "{:?}: {}", self.code, self.stderr);
    }
}

#[test]
fn counts_the_real_files() {
    let counts = run("local --input pull-requests.jsonl", "").counts();
    assert_eq!((counts.len(), counts.last()), (46, Some(&(29, 17))));
    assert_eq!(run("local --partitions 5 --input github-pull_requests=pull-requests.jsonl", "").counts(), counts);
    assert_eq!(run("local --input webhook.jsonl --input pull_requests=-", OPEN).counts(), [(1, 0), (2, 0)]);
}

#[test]
fn records_bring_their_own_time() {
    let state = |state: &str| json!({"data": {"state": state}});
    let sparse =
        run("local --records -", records(&[(1000, state("open")), (3000, state("closed")), (5000, json!({}))]));
    assert_eq!(sparse.counts(), [(1, 0), (1, 1), (1, 1)]);
    assert_eq!(
        sparse.stdout.lines().nth(1),
        Some(r#"{"topic":"state","partition":0,"timestamp":3000,"key":"pr","value":{"open":1,"closed":1}}"#)
    );
    let dense = [(500, json!(null)), (1000, json!({"state": null})), (2000, state("OPEN")), (2500, state("merged"))];
    assert_eq!(run("local --records -", records(&dense)).counts(), [(1, 0)]);
}

#[test]
fn lines_without_a_time_are_a_second_apart() {
    let milestone = r#"{"milestone":{"state":"open"},"state":"closed"}"#;
    let outcome = run("local --input -", format!("{milestone}\nnull\n"));
    assert_eq!(outcome.counts(), [(0, 1), (0, 1)]);
    let times: Vec<_> = outcome.results().iter().map(|result| result["timestamp"].as_i64().unwrap()).collect();
    assert_eq!(times[1] - times[0], 1000);
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() {
    let text = format!("\u{feff}{OPEN}\r\n\r\n \t\r\n{OPEN}");
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(run("local --input -", text).counts(), [(1, 0), (2, 0)]);
    assert_eq!(run("local --input -", format!("{OPEN}\r{OPEN}\r")).counts(), [(1, 0), (2, 0)]);
    assert_eq!(run("local --input -", utf16).counts(), [(1, 0), (2, 0)]);
    assert_eq!(run("local --input -", "").counts(), []);
}

#[test]
fn a_bad_line_is_named_after_the_results_before_it() {
    let outcome = run("local --input -", format!("{OPEN}\n\n{{\"state\":\n{OPEN}\n"));
    outcome.fails(1, "error: standard input, line 3: ");
    assert_eq!(outcome.stdout.lines().count(), 1);
    run("local --input Cargo.toml", "").fails(1, "error: Cargo.toml, line 1: ");
    run("local --input -", "{\n  \"state\": \"open\"\n}").fails(1, "jq -c");
    run("local --input -", format!("{{\"skipped\":{}", "[".repeat(100_000))).fails(1, "more than 128 levels deep");
}

#[test]
fn a_bad_record_line_says_what_is_wrong() {
    for (line, message) in [
        (OPEN, "bare values go to `--input`"),
        (r#"{"topic":"state","value":{}}"#, "the inputs are `github-pull_requests`"),
        (r#"{"topic":"pull_requests"}"#, "missing field `value`"),
        (r#"{"topic":"pull_requests","value":{},"timestmp":1}"#, "unknown field `timestmp`"),
        (r#"{"topic":"pull_requests","value":{},"timestamp":"2024-01-01"}"#, "epoch milliseconds"),
        (r#"{"topic":"pull_requests","value":{},"timestamp":-5}"#, "timestamp"),
        (r#"{"topic":"pull_requests","value":{},"timestamp":1700000000000000}"#, "past the year 9999"),
        (r#"{"topic":"pull_requests","key":7,"value":{}}"#, "the key does not suit the topic's `string` codec"),
    ] {
        let outcome = run("local --records -", line);
        outcome.fails(1, "standard input, line 1: ");
        outcome.fails(1, message);
    }
}

#[test]
fn mistakes_in_the_arguments_are_named() {
    run("local --input missing.jsonl", "").fails(1, "cannot read missing.jsonl");
    run("local --input pulls=webhook.jsonl", "").fails(1, "`pulls` is not an input topic");
    run("describe --config missing.properties", "").fails(1, "cannot read missing.properties");
    run("describe --set comit.interval.ms=1", "").fails(1, "did you mean `commit.interval.ms`?");
    run("describe --set application.id", "").fails(1, "KEY=VALUE");
    run("local", "").fails(1, "--input");
    run("decsribe", "").fails(2, "'describe'");
    let help = run("--help", "");
    assert!(help.code == Some(0) && help.stdout.contains("Usage: pr-ratio"));
}

#[test]
fn set_beats_the_environment_which_beats_the_file() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(b"application.id=file\ntopic.ratios=file\ntopic.pull_requests=file-in\n").unwrap();
    let mut command = command("--set application.id=set describe --set linger.ms=1 --format json --config");
    command.arg(file.path()).env("STREAMS_APPLICATION_ID", "env").env("STREAMS_TOPIC_RATIOS", "{application.id}-env");
    let description: Value = serde_json::from_str(&outcome(&mut command).stdout).unwrap();
    assert_eq!([&description["topics"][0]["name"], &description["topics"][1]["name"]], ["file-in", "set-env"]);
    assert_eq!(description["stores"][0]["changelog"], "set-pr-state-changelog");
}

#[test]
fn the_manual_shows_the_real_descriptions() {
    let manual = include_str!("../../../docs/command-line.md");
    for (arguments, fence) in [("describe", "text"), ("describe --format mermaid", "mermaid")] {
        let description = run(arguments, "").stdout;
        assert!(manual.contains(&format!("```{fence}\n{description}```")), "{description}");
    }
}

#[test]
fn results_come_as_lines_arrive_and_a_closed_pipe_ends_quietly() {
    let mut command = command("local --input -");
    command.env("RUST_LOG", "warn").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    writeln!(stdin, "{OPEN}").unwrap();
    assert!(BufReader::new(stdout).lines().next().unwrap().unwrap().contains(r#""open":1"#));
    // The input never ends, so only the closed pipe can stop the program.
    while writeln!(stdin, "{OPEN}").is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_signal_ends_a_wait_for_input_in_good_order() {
    let mut command = command("local --input -");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    writeln!(stdin, "{OPEN}").unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    assert!(Command::new("sh").arg("-c").arg(format!("kill -TERM {}", child.id())).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("stopped by a signal"));
}

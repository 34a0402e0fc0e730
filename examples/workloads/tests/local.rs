//! The workloads on a few lines, through `local`.

use std::io::Write;
use std::process::{Command, Stdio};

/// The key and value of each result.
fn results(workload: &str, option: &str, lines: &[&str]) -> Vec<String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_workloads"));
    command.args([workload, "local", option, "-"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.join("\n").as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines().map(|line| line[line.find(r#""key""#).unwrap()..line.len() - 1].to_owned()).collect()
}

#[test]
fn copy_keeps_bytes_and_tells_null_from_empty() {
    let lines = [r#"{"topic":"copy.in","key":"AP8=","value":null}"#, r#"{"topic":"copy.in","value":""}"#];
    assert_eq!(results("copy", "--records", &lines), [r#""key":"AP8=","value":null"#, r#""key":null,"value":"""#]);
    assert_eq!(results("copy", "--input", &["abc\r"]), [r#""key":null,"value":"YWJj""#]);
}

#[test]
fn orders_keeps_large_orders_and_masks_their_cards() {
    let order = |card: &str, quantity: u32| {
        let start = r#"{"orderNumber":"ORD-1","orderLocation":"São Paulo""#;
        format!(
            r#"{start},"creditCardNumber":"{card}","itemName":"Cup","price":5,"quantity":{quantity},"orderTime":1}}"#
        )
    };
    let lines = [&*order("1234567890123456", 200), &order("1234567890123456", 201)];
    let expected = format!(r#""key":null,"value":{}"#, order("************3456", 201));
    assert_eq!(results("orders", "--input", &lines), [expected]);
}

#[test]
fn pull_requests_counts_by_partition() {
    let lines = [r#"{"data":{"state":"open","number":1}}"#, r#"{"data":{"state":"closed","number":2}}"#];
    assert_eq!(results("pull-requests", "--input", &lines)[1], r#""key":"pr-0","value":{"open":1,"closed":1}"#);
}

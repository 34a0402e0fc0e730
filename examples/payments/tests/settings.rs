//! The binary's settings. Its runs on Kafka and PostgreSQL are among the workspace's end-to-end tests.

use std::process::Command;

#[test]
fn every_wrong_setting_is_named_before_anything_starts() {
    let mut payments = Command::new(env!("CARGO_BIN_EXE_payments"));
    payments.args(["local", "--records", "events.jsonl"]);
    let output = payments.args(["--set", "convert.url=rates", "--set", "ledger.database=port=high"]).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success());
    assert!(["2 settings", "`convert.url`", "`ledger.database`"].iter().all(|it| errors.contains(it)), "{errors}");
}

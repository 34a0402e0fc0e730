//! No commit passes a record whose async call has not ended.

use streams_tests::{Scenario, Sent, wait_until};
use tempfile::TempDir;

#[test]
fn a_slow_record_is_processed_again_after_a_crash_or_a_stop() {
    let (scenario, folder) = (Scenario::shared(), TempDir::new().unwrap());
    let gate = folder.path().join("gate");
    scenario.create(&["in", "out"], 1);
    let values = ["slow", "b", "c", "d", "e"];
    scenario.produce("in", values.map(|value| Sent::new(value, value)));
    let launch = scenario.app("calls", "disk").set("call.gate", gate.display()).set("group.instance.id", "only");

    let process = launch.start();
    wait_until("the results of the later records", || scenario.has_open_transaction("out"));
    process.kill();

    let process = launch.start();
    process.await_log("the gate is shut");
    process.stop();
    assert_eq!(scenario.committed("in"), 0);

    std::fs::write(gate, "").unwrap();
    let process = launch.start();
    wait_until("the commit", || scenario.committed("in") == 5);
    process.stop();
    let mut keys = Vec::from_iter(scenario.reader("out").all().iter().map(|result| result.key.clone()));
    keys.sort_unstable();
    assert_eq!(keys, ["b", "c", "d", "e", "slow"]);
}

//! Output is never dropped, and input is committed only once its output is safe.

use streams_tests::{Scenario, Sent, Signal};

use crate::tally;

const GUARANTEES: [&str; 2] = ["exactly_once_v2", "at_least_once"];

#[test]
fn a_full_producer_queue_drops_nothing() {
    for guarantee in GUARANTEES {
        let scenario = Scenario::shared();
        tally::set_up(&scenario, 5000);
        let launch = scenario.app("tally", "disk").set("processing.guarantee", guarantee);
        let _process = launch.set("queue.buffering.max.messages", 50).start();
        tally::assert_exact(scenario.reader("out").at_least(5000), 5000);
    }
}

#[test]
fn a_record_that_the_broker_refuses_blocks_the_commit_of_its_input() {
    for guarantee in GUARANTEES {
        let scenario = Scenario::shared();
        scenario.create(&["in"], 1);
        scenario.create_with("out", 1, &[("max.message.bytes", "1000")]);
        scenario.produce("in", [Sent::new("k", "x".repeat(2000))]);
        let process = scenario.app("copy", "disk").set("processing.guarantee", guarantee).start();
        process.assert_fails_with(&[&scenario.topic("out"), "max.message.bytes"]);
        assert_eq!(scenario.committed("in"), 0);
    }
}

#[test]
fn a_signal_commits_and_stops_cleanly() {
    for (signal, guarantee) in [Signal::Int, Signal::Term].into_iter().zip(GUARANTEES) {
        let scenario = Scenario::shared();
        tally::set_up(&scenario, 2000);
        let launch = scenario.app("tally", "disk").set("processing.guarantee", guarantee);
        let mut results = scenario.reader("out");

        let mut process = launch.clone().set("pause", 20).start();
        results.at_least(1);
        process.signal(signal);
        assert_eq!(process.exit_code(), Some(0));
        assert_eq!(scenario.committed("in"), results.all().len() as i64);

        let process = launch.start();
        results.at_least(2000);
        process.stop();
        tally::assert_exact(results.all(), 2000);
    }
}

#[test]
fn at_least_once_loses_nothing_in_a_crash() {
    let scenario = Scenario::shared();
    tally::set_up(&scenario, 2000);
    let launch = scenario.app("tally", "disk").set("processing.guarantee", "at_least_once");
    let launch = launch.set("group.instance.id", "only");
    let mut results = scenario.reader("out");
    let process = launch.clone().set("pause", 20).start();
    results.at_least(50);
    process.kill();

    let _process = launch.start();
    results.until("every key's last tally", |results| {
        results.iter().filter(|result| result.number() == 100).count() >= 20
    });
}

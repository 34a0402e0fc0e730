//! Exact results after an interruption.

use streams_tests::{PrivateBroker, Scenario, Sent, Signal, wait_until};

use crate::tally;

#[test]
fn a_restore_ends_although_the_changelog_ends_in_a_marker() {
    let scenario = Scenario::shared();
    tally::set_up(&scenario, 100);
    let (launch, mut results) = (scenario.app("tally", "disk"), scenario.reader("out"));
    let process = launch.start();
    results.at_least(100);
    process.stop();

    tally::produce(&scenario, 100);
    let _process = launch.start();
    tally::assert_exact(results.at_least(200), 200);
}

#[test]
fn a_rebalance_commits_the_open_transaction() {
    let scenario = Scenario::shared();
    tally::set_up(&scenario, 4000);
    // At this pace and interval, only a rebalance can bring a commit within the test's patience.
    let slow = scenario.app("tally", "first").set("pause", 200).set("commit.interval.ms", 300_000);
    let first = slow.set("transaction.timeout.ms", 900_000).start();
    first.await_log("tasks assigned");
    wait_until("an open transaction", || scenario.has_open_transaction("out"));

    let mut results = scenario.reader("out");
    let _second = scenario.app("tally", "second").start();
    wait_until("a commit", || scenario.committed("in") > 0);
    assert!(!first.log().contains("going back to the last commit"));
    first.stop();
    tally::assert_exact(results.at_least(4000), 4000);
}

#[test]
fn an_evicted_instance_aborts_and_rewinds_the_tasks_that_it_gets_back() {
    let scenario = Scenario::shared();
    tally::set_up(&scenario, 2000);
    let launch = scenario.app("tally", "disk").set("pause", 4).set("commit.interval.ms", 1000);
    let process = launch.set("session.timeout.ms", 2000).start();
    wait_until("an open transaction", || scenario.has_open_transaction("out"));
    process.signal(Signal::Stop);
    wait_until("the eviction", || scenario.members() == 0);
    process.signal(Signal::Cont);

    let mut results = scenario.reader("out");
    results.at_least(2000);
    process.await_log("going back to the last commit");
    process.stop();
    tally::assert_exact(results.all(), 2000);
}

#[test]
fn a_commit_that_times_out_is_settled_from_what_the_broker_has() {
    let broker = PrivateBroker::start("");
    let scenario = Scenario::on(&broker.address);
    tally::set_up(&scenario, 3000);
    let process = scenario.app("tally", "disk").set("pause", 2).set("transaction.timeout.ms", 3000).start();
    let mut results = scenario.reader("out");
    results.at_least(1);

    // Whatever the client sends meanwhile reaches the broker late, after the client has given up on it.
    let recoveries = || process.log().matches("going back to the last commit").count();
    let before = recoveries();
    broker.signal(Signal::Stop);
    wait_until("the commit to time out", || recoveries() > before);
    broker.signal(Signal::Cont);

    results.at_least(3000);
    process.stop();
    tally::assert_exact(results.all(), 3000);
}

#[test]
fn input_lost_to_retention_is_an_error_unless_a_policy_skips_it() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    let numbers = |range: std::ops::Range<i32>| range.map(|number| Sent::new("k", number.to_string()));
    let (launch, mut results) = (scenario.app("copy", "disk"), scenario.reader("out"));
    scenario.produce("in", numbers(0..50));
    let process = launch.start();
    results.at_least(50);
    process.stop();

    scenario.produce("in", numbers(50..100));
    scenario.delete_below("in", 0, 75);
    launch.start().assert_fails_with(&[&scenario.topic("in"), "50", "75", "auto.offset.reset"]);

    let process = launch.set("auto.offset.reset", "earliest").start();
    assert!(results.at_least(75).iter().map(|result| result.text().parse::<i32>().unwrap()).eq((0..50).chain(75..100)));
    assert!(process.log().lines().any(|line| line.contains("WARN") && line.contains("75")), "the gap went unreported");
}

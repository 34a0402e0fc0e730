//! A new build on the state of an earlier one.

use streams_tests::{Launch, Process, Scenario, Sent, wait_until};

fn build(scenario: &Scenario, change: &str) -> Launch {
    scenario.app("evolving", change).set("change", change).set("num.stream.threads", 1)
}

fn add(scenario: &Scenario, amount: i64, second: i64) {
    scenario.produce("in", [Sent { timestamp: Some(second * 1000), ..Sent::new("a", amount.to_be_bytes()) }]);
}

#[track_caller]
fn await_total(scenario: &Scenario, total: i64) {
    scenario.reader("out").until("the total", |records| records.last().is_some_and(|it| it.number() == total));
}

/// It has a total of 3, and has closed the first minute.
fn first_build() -> (Scenario, Process) {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out", "finals"], 1);
    add(&scenario, 1, 1);
    add(&scenario, 2, 61);
    let process = build(&scenario, "none").start();
    await_total(&scenario, 3);
    (scenario, process)
}

/// The value of `state.accept.changes` that a refusal offers.
fn consent(launch: &Launch) -> String {
    launch.with(&["check"]).start().logged_after("state.accept.changes=").trim_end_matches('`').to_owned()
}

#[test]
fn a_change_that_would_orphan_or_misread_state_is_refused_until_a_reset() {
    let (scenario, process) = first_build();
    let refusals = [
        ("renamed", "store `totals` has state, but this build has no such store"),
        ("codec", "the value's codec was `binary`, and is now `json`"),
        ("key", "`key` was text, and is now `u32`"),
        ("value", "`value` was a struct of 1, and is now `i64`"),
        ("field", "`#[serde(alias = \"sum\")]`"),
        ("moved", "-moved-repartition`"),
        ("window", "store `minutes` would be misread: it had windows of 1m, and now has windows of 2m"),
    ];
    for (change, why) in refusals {
        build(&scenario, change).with(&["check"]).start().assert_fails_with(&[why, "`reset`"]);
    }
    process.stop();
    for (change, why) in refusals {
        build(&scenario, change).start().assert_fails_with(&[why, "`reset`"]);
    }
    assert_eq!(scenario.partitions("-sums-changelog"), 0);
    build(&scenario, "none").with(&["check"]).output();

    build(&scenario, "moved").with(&["reset", "--execute"]).output();
    add(&scenario, 4, 62);
    let process = build(&scenario, "moved").start();
    await_total(&scenario, 7);
    process.stop();
    build(&scenario, "none").with(&["reset", "--execute"]).output();
    assert_eq!(scenario.partitions("-moved-repartition"), 0);
}

#[test]
fn a_harmless_change_rolls_out_and_the_old_build_can_restart_meanwhile() {
    let (scenario, old) = first_build();
    let new = build(&scenario, "harmless").start();
    wait_until("both builds", || scenario.members() == 2);
    old.stop();
    // The longer grace would admit this to the first minute, which has had its final result.
    add(&scenario, 4, 2);
    add(&scenario, 8, 9000);
    await_total(&scenario, 15);
    let mut finals = scenario.reader("finals");
    assert_eq!(Vec::from_iter(finals.all().iter().map(|it| (it.timestamp, it.number()))), [(1000, 1), (61_000, 1)]);

    let old = build(&scenario, "none").start();
    wait_until("both builds", || scenario.members() == 2);
    assert!(old.log().contains("store `added` misses"));
    old.stop();
    wait_until("the new build alone", || scenario.members() == 1);
    let last = scenario.app("evolving", "last").set("change", "harmless").set("num.stream.threads", 1).start();
    wait_until("the upgrade's end", || scenario.members() == 2);
    [last, new].into_iter().for_each(Process::stop);
    wait_until("an empty group", || scenario.members() == 0);
    build(&scenario, "harmless").with(&["check"]).output();
    assert_eq!(consent(&build(&scenario, "none")), "added:removed");
}

#[test]
fn a_rolling_deploy_that_removes_the_newest_store_retires_it() {
    let (scenario, first) = first_build();
    first.stop();
    add(&scenario, 4, 62);
    let second = build(&scenario, "harmless").start();
    await_total(&scenario, 7);
    let third = build(&scenario, "none").start();
    wait_until("both builds", || scenario.members() == 2);
    second.stop();
    wait_until("the third build alone", || scenario.members() == 1);
    build(&scenario, "harmless").start().assert_fails_with(&["store `added` has missed records"]);
    third.stop();
    wait_until("an empty group", || scenario.members() == 0);
    build(&scenario, "none").with(&["check"]).output();
}

#[test]
fn consent_lets_through_one_change_and_is_needed_only_once() {
    let (scenario, process) = first_build();
    process.stop();
    let accepted = consent(&build(&scenario, "field"));
    build(&scenario, "value").set("state.accept.changes", &accepted).start().assert_fails_with(&["store `totals`"]);
    add(&scenario, 10, 62);
    let process = build(&scenario, "field").set("state.accept.changes", &accepted).start();
    await_total(&scenario, 10);
    process.stop();
    build(&scenario, "field").with(&["check"]).output();

    add(&scenario, 20, 63);
    let process = build(&scenario, "renamed").set("state.accept.changes", "totals:removed").start();
    await_total(&scenario, 20);
    process.stop();
    build(&scenario, "renamed").with(&["check"]).output();
    build(&scenario, "field").start().assert_fails_with(&["store `totals` has missed records"]);
}

#[test]
fn anything_may_change_while_there_is_no_state() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out", "finals"], 1);
    let process = build(&scenario, "moved").start();
    process.await_log("running a new plan");
    process.stop();
    add(&scenario, 5, 1);
    let _process = build(&scenario, "value").start();
    await_total(&scenario, 5);
}

//! Persistent state: right after every accident, or refused with instructions.

use std::collections::BTreeMap;

use streams_tests::{Launch, PrivateBroker, Process, Reader, Scenario, Sent, wait_until};

use crate::tally;

const WORDS: usize = 1000;
const MANY_KEYS: usize = 5000;
const NOTES_LOG: &str = "-notes-counts-changelog";

/// Each word `times` over, spread over the partitions.
fn produce_words(scenario: &Scenario, times: usize) {
    scenario.produce("in", (0..WORDS * times).map(|index| Sent::new(index.to_string(), (index % WORDS).to_string())));
}

fn last_counts(results: &mut Reader) -> BTreeMap<String, i64> {
    results.poll().iter().map(|result| (result.key.clone(), result.number())).collect()
}

/// Waits until every word has been counted `times` over, stops the process, and checks that no count went further.
#[track_caller]
fn assert_words_counted(process: Process, results: &mut Reader, times: usize) {
    wait_until("the counts", || last_counts(results).values().sum::<i64>() >= (WORDS * times) as i64);
    process.stop();
    results.all();
    assert_eq!(last_counts(results), (0..WORDS).map(|word| (word.to_string(), times as i64)).collect());
}

/// An application that has counted every word once, and stopped.
fn counted_once() -> (Scenario, Reader) {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 2);
    produce_words(&scenario, 1);
    let mut results = scenario.reader("out");
    assert_words_counted(scenario.app("counts", "disk").start(), &mut results, 1);
    (scenario, results)
}

#[test]
fn a_count_killed_midway_is_exact_with_or_without_its_disk() {
    let (scenario, mut results) = counted_once();
    // A lost disk would lose the instance's name too, and its successor would wait out the session.
    let launch = scenario.app("counts", "disk").set("group.instance.id", "one");
    for lose_disk in [false, true, false] {
        produce_words(&scenario, 100);
        let (process, seen) = (launch.start(), results.poll().len());
        results.at_least(seen + WORDS);
        process.kill();
        if lose_disk {
            scenario.wipe("disk");
        }
    }
    assert_words_counted(launch.start(), &mut results, 301);
}

#[test]
fn counts_carry_on_when_a_new_build_adds_a_filter_before_them() {
    let (scenario, mut results) = counted_once();
    produce_words(&scenario, 1);
    assert_words_counted(scenario.app("counts", "disk").set("filtered", true).start(), &mut results, 2);
}

#[test]
fn a_second_process_on_one_folder_is_refused_and_the_first_carries_on() {
    let (scenario, mut results) = counted_once();
    let first = scenario.app("counts", "disk").start();
    first.await_log("tasks assigned");
    scenario.app("counts", "disk").start().assert_fails_with(&["another process", &scenario.id, "state.dir"]);
    produce_words(&scenario, 1);
    assert_words_counted(first, &mut results, 2);
}

/// An application with a backlog of `MANY_KEYS` keys, which it cannot get through without checkpoints.
fn short_of_memory(partitions: i32) -> (Scenario, Launch) {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], partitions);
    count_many_keys(&scenario);
    let launch = scenario.app("notes", "disk").set("state.memory.max.bytes", 1 << 20);
    (scenario, launch)
}

/// They do not compress.
fn many_keys() -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..MANY_KEYS).map(move |_| format!("{:x}", rng.u64(..)))
}

fn count_many_keys(scenario: &Scenario) {
    scenario.produce("in", many_keys().map(|key| Sent::new(key, "count")));
}

#[test]
fn a_disk_that_refuses_writes_stops_the_application_and_nothing_is_lost() {
    let (scenario, launch) = short_of_memory(1);
    launch.limited("-f 0").start().assert_fails_with(&["cannot keep state in", "File too large", "`state.dir`"]);
    // First a checkpoint's table is cut short, and then not a byte can be written.
    for limit in ["-f 16", "-f 0"] {
        let advice = ["cannot write to", &scenario.id, "File too large", "make room on that disk", "`state.dir`"];
        launch.limited(limit).start().assert_fails_with(&advice);
    }
    assert!(scenario.committed("in") > 0);

    count_many_keys(&scenario);
    let (process, mut results) = (launch.start(), scenario.reader("out"));
    results.at_least(2 * MANY_KEYS);
    process.stop();
    let counted = results.all().iter().map(|result| (result.number(), result.key.clone()));
    assert!(counted.eq([1, 2].into_iter().flat_map(|count| many_keys().map(move |key| (count, key)))));
}

#[test]
fn stores_may_need_more_open_files_than_the_soft_limit() {
    let (scenario, launch) = short_of_memory(12);
    let process = launch.limited("-S -n 40").start();
    scenario.reader("out").at_least(MANY_KEYS);
    process.stop();
}

#[test]
fn a_deleted_or_recreated_changelog_stops_the_application() {
    let (scenario, _) = counted_once();
    let (launch, changelog) = (scenario.app("counts", "disk"), "-counts-changelog");
    scenario.delete(changelog);
    launch.start().assert_fails_with(&[&scenario.topic(changelog), "was deleted,", "`reset`"]);
    scenario.create(&[changelog], 2);
    launch.start().assert_fails_with(&[&scenario.topic(changelog), "created again", "`reset`"]);
}

#[test]
fn state_without_committed_offsets_stops_the_application() {
    let (scenario, _) = counted_once();
    scenario.delete_group();
    scenario.app("counts", "disk").start().assert_fails_with(&["`counts` has state", "no committed offset"]);
}

#[test]
fn local_state_from_an_earlier_cluster_is_rebuilt() {
    let (scenario, _) = counted_once();
    scenario.delete_group();
    ["out", "-counts-changelog", "-counts-repartition", "-stores-control"]
        .iter()
        .for_each(|name| scenario.delete(name));
    scenario.create(&["out"], 2);
    let process = scenario.app("counts", "disk").start();
    process.await_log("came from another changelog topic");
    assert_words_counted(process, &mut scenario.reader("out"), 1);
}

#[test]
fn a_kill_keeps_the_checkpoint_and_replays_only_the_tail() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    scenario.create_with(NOTES_LOG, 1, &[("cleanup.policy", "compact,delete")]);
    let (launch, mut results) = (scenario.app("notes", "disk"), scenario.reader("out"));
    tally::produce(&scenario, 100);
    let process = launch.start();
    results.at_least(100);
    process.stop();
    let checkpoint = scenario.bounds(NOTES_LOG, 0).1 - 1;

    tally::produce(&scenario, 5);
    let process = launch.start();
    results.at_least(105);
    process.kill();
    // Most keys are now only on the disk, and the newest counts only in the changelog.
    scenario.delete_below(NOTES_LOG, 0, checkpoint);
    tally::produce(&scenario, 100);
    let _process = launch.start();
    tally::assert_exact(results.at_least(205), 205);
}

#[test]
fn a_restore_waits_out_an_open_transaction_for_longer_than_the_poll_interval() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    let (launch, mut results) = (scenario.app("notes", "disk"), scenario.reader("out"));
    tally::produce(&scenario, 100);
    let process = launch.start();
    results.at_least(100);
    let crashed_writer = scenario.open_transaction(NOTES_LOG, "key-0\0", "\x7f");
    tally::produce(&scenario, 100);
    results.at_least(200);
    process.stop();

    scenario.wipe("disk");
    tally::produce(&scenario, 100);
    let process = launch.set("session.timeout.ms", 5000).set("max.poll.interval.ms", 5000).start();
    // The second report comes six seconds or more into the restore.
    wait_until("two reports of progress", || process.log().matches("restoring state: ").count() >= 2);
    assert_eq!((results.poll().len(), process.log().matches("worker=0 active=").count()), (200, 1));
    crashed_writer.abort();
    tally::assert_exact(results.at_least(300), 300);
    process.await_log("restored state from");
}

#[test]
fn a_delete_stays_although_compaction_removed_it_while_the_instance_was_away() {
    let broker = PrivateBroker::start("log.cleaner.backoff.ms=50");
    let scenario = Scenario::on(&broker.address);
    scenario.create(&["in", "out"], 1);
    let eager = [("delete.retention.ms", "100"), ("segment.ms", "10"), ("min.cleanable.dirty.ratio", "0")];
    scenario.create_with(NOTES_LOG, 1, &[&eager[..], &[("cleanup.policy", "compact")]].concat());
    let mut results = scenario.reader("out");
    let mut obey = |key: &str, command: &str| {
        let seen = results.poll().len();
        scenario.produce("in", [Sent::new(key, command)]);
        results.at_least(seen + 1)[seen].number()
    };
    let first = scenario.app("notes", "first").start();
    assert_eq!(obey("doomed", "count"), 1);
    first.stop();

    let second = scenario.app("notes", "second").start();
    obey("doomed", "forget");
    wait_until("compaction", || {
        obey("filler", "count");
        !scenario.reader(NOTES_LOG).all().iter().any(|record| record.key.starts_with("doomed"))
    });
    second.stop();

    let _first = scenario.app("notes", "first").start();
    assert_eq!(obey("doomed", "count"), 1);
}

#[test]
fn a_sweep_commits_as_it_goes_and_carries_on_after_a_kill() {
    const KEYS: usize = 3000;
    let scenario = Scenario::shared();
    scenario.create_with("in", 1, &[("retention.ms", "-1")]);
    scenario.create_with("out", 1, &[("retention.ms", "-1")]);
    let at = |time, key| Sent { timestamp: Some(time), ..Sent::new(format!("{key:04}"), "count") };
    scenario.produce("in", (0..KEYS).map(|key| at(if key + 1 < KEYS { 1 } else { 24 * 3_600_000 }, key)));
    let (launch, mut results) = (scenario.app("notes", "disk"), scenario.reader("out"));
    let process = launch.start();
    results.at_least(KEYS + 1);
    process.kill();

    let process = launch.start();
    results.at_least(2 * KEYS);
    process.stop();
    let swept = results.all()[KEYS..].iter().map(|result| (result.key.parse().unwrap(), result.number()));
    assert!(swept.eq((0..KEYS).map(|key| (key, -1))));
}

#[cfg(target_os = "linux")]
#[test]
fn many_partitions_of_a_large_store_stay_within_one_memory_budget() {
    const BUDGET: usize = 32 << 20;
    const KEYS: usize = 20_000;
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 16);
    let process = scenario.app("notes", "disk").set("state.memory.max.bytes", BUDGET).start();
    let (mut results, mut sent) = (scenario.reader("out"), 0);
    let mut peak_after = |command: &str, keys: usize| {
        scenario.produce("in", (0..keys).map(|key| Sent::new(key.to_string(), command)));
        sent += keys;
        results.at_least(sent);
        process.peak_memory()
    };
    let before = peak_after("weigh", KEYS);
    // 200 MB, written and then read back.
    peak_after("hoard", KEYS);
    let growth = peak_after("weigh", KEYS) - before;
    assert!(results.all().iter().filter(|result| result.number() == 10_000).count() == KEYS);
    // One slice of records can overshoot before its commit, and each open database has a cost of its own.
    assert!(growth < 3 * BUDGET, "the process grew by {growth} bytes");
}

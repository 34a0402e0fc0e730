//! The `topics`, `check` and `reset` commands.

use streams_tests::{Scenario, Sent, Signal, wait_until};

use crate::{tally, visits};

const CHANGELOG: &str = "-counts-changelog";

#[test]
fn check_changes_nothing_and_foretells_what_topics_creates() {
    let scenario = Scenario::shared();
    let launch = scenario.app("counts", "disk");
    launch.with(&["check"]).start().assert_fails_with(&[&scenario.topic("in"), &scenario.topic("out"), "not exist"]);
    launch.with(&["check"]).set("comit.interval.ms", 1).start().assert_fails_with(&["`commit.interval.ms`"]);

    scenario.create(&["in", "out"], 3);
    let report = launch.with(&["check"]).output();
    let (_, foretold) = report.split_once("will create\n").unwrap();
    assert!(foretold.contains(&format!("{}: 3 partitions, cleanup.policy=compact", scenario.topic(CHANGELOG))));
    assert_eq!([CHANGELOG, "-group-control", "-stores-control"].map(|name| scenario.partitions(name)), [0; 3]);

    let created = launch.with(&["topics", "--create"]).output();
    assert_eq!(created.split_once("Created\n").unwrap().1, foretold);
    assert_eq!(scenario.partitions(CHANGELOG), 3);
    assert!(launch.with(&["topics", "--create"]).output().contains("exists already"));
    assert!(!launch.with(&["check"]).output().contains("will create"));

    scenario.delete(CHANGELOG);
    launch.with(&["check"]).start().assert_fails_with(&["was deleted", "`reset`"]);
    launch.with(&["reset", "--execute"]).output();
    launch.with(&["check"]).output();
}

#[test]
fn a_reset_is_previewed_and_then_replays_exactly_on_the_old_disk() {
    let scenario = Scenario::shared();
    visits::set_up(&scenario);
    visits::produce(&scenario, 1..101);
    let launch = scenario.app("visits", "disk");
    visits::assert_counts_to(&scenario, &launch, 100);
    // An application whose id begins with this one's.
    let neighbour = "-v2-counts-changelog";
    scenario.create(&[neighbour], 1);

    let logged = scenario.bounds(CHANGELOG, 0);
    let preview = launch.with(&["reset"]).output();
    assert!(preview.contains(&scenario.topic(CHANGELOG)) && preview.contains("Nothing was changed"), "{preview}");
    assert!(launch.with(&["reset", "--replay-own-output"]).output().lines().all(|line| !line.contains("the end")));
    assert_eq!((scenario.committed("in"), scenario.bounds(CHANGELOG, 0)), (100, logged));

    launch.with(&["reset", "--execute"]).output();
    assert_eq!((scenario.bounds(CHANGELOG, 0), scenario.partitions(neighbour)), ((0, 0), 1));
    // Only offsets that were committed outweigh this setting.
    visits::produce(&scenario, 101..111);
    visits::assert_counts_to(&scenario, &launch.clone().set("auto.offset.reset", "latest"), 110);

    launch.with(&["reset", "--from", "1970-01-01T00:01:21Z", "--execute"]).output();
    assert_eq!((scenario.committed("in"), scenario.committed("names")), (80, 0));
    visits::assert_counts_to(&scenario, &launch, 30);

    launch.with(&["reset", "--from", "999000", "--execute"]).output();
    assert_eq!(scenario.committed("in"), 110);
    assert_eq!(launch.with(&["reset", "--from", "yesterday"]).start().exit_code(), Some(2));
}

#[test]
fn a_reset_refuses_a_live_group_and_later_forgets_stores_that_were_removed() {
    let scenario = Scenario::shared();
    tally::set_up(&scenario, 100);
    let (launch, mut results) = (scenario.app("tally", "disk"), scenario.reader("out"));
    let process = launch.start();
    results.at_least(100);
    launch.with(&["reset", "--execute"]).start().assert_fails_with(&["still running", "Stop every instance"]);
    tally::produce(&scenario, 100);
    tally::assert_exact(results.at_least(200), 200);
    process.stop();

    scenario.app("copy", "disk").with(&["reset", "--execute"]).output();
    assert_eq!(scenario.partitions("-tallies-changelog"), 0);
    let _process = launch.start();
    tally::assert_exact(&results.at_least(400)[200..], 200);
}

#[test]
fn a_reset_lets_state_follow_an_input_with_more_partitions() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    let launch = scenario.app("tally", "disk");
    launch.with(&["topics", "--create"]).output();
    scenario.delete("in");
    launch.with(&["reset", "--execute"]).start().assert_fails_with(&[&scenario.topic("in"), "not exist"]);
    assert_eq!(scenario.partitions("-tallies-changelog"), 1);

    scenario.create(&["in"], 3);
    scenario.produce("in", (0..30).map(|index| Sent::new((index % 10).to_string(), "x")));
    launch.start().assert_fails_with(&["now has 3", "`reset`"]);
    launch.with(&["reset", "--execute"]).output();
    let _process = launch.start();
    tally::assert_exact(scenario.reader("out").at_least(30), 30);
}

#[test]
fn an_instance_that_slept_through_a_reset_stops_before_it_takes_a_task() {
    let scenario = Scenario::shared();
    tally::set_up(&scenario, 100);
    let (launch, mut results) = (scenario.app("tally", "disk"), scenario.reader("out"));
    let mut sleeper = launch.clone().set("session.timeout.ms", 3000).start();
    results.at_least(100);
    sleeper.signal(Signal::Stop);
    wait_until("the eviction", || scenario.members() == 0);
    launch.with(&["reset", "--execute"]).output();

    let plans = |log: String| log.matches("running a new plan").count();
    let before = plans(sleeper.log());
    sleeper.signal(Signal::Cont);
    sleeper.exit_code();
    assert_eq!(plans(sleeper.log()), before);
    sleeper.assert_fails_with(&["-tallies-changelog"]);
    let _process = launch.start();
    tally::assert_exact(&results.at_least(200)[100..], 100);
}

#[test]
fn a_changelog_made_by_other_means_must_not_expire() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    scenario.create_with(CHANGELOG, 1, &[("cleanup.policy", "delete"), ("retention.ms", "604800000")]);
    for command in ["check", "run"] {
        let process = scenario.app("counts", "disk").with(&[command]).start();
        process.assert_fails_with(&[&scenario.topic(CHANGELOG), "`cleanup.policy=compact`"]);
    }
}

#[test]
fn the_commands_know_the_topics_of_a_pattern() {
    let scenario = Scenario::shared();
    scenario.create(&["in-1", "in-2", "out"], 2);
    ["in-1", "in-2"].iter().for_each(|topic| scenario.produce(topic, [Sent::new("k", "word")]));
    let pattern = format!("/{}-./", scenario.topic("in"));
    let launch = scenario.app("counts", "disk").set("topic.input", &pattern);
    assert!(launch.with(&["topics"]).output().contains(&format!("any that match {pattern}: input")));
    assert!(launch.with(&["check"]).output().contains("-counts-repartition: 2 partitions"));

    let process = launch.start();
    scenario.reader("out").until("both words", |counts| counts.last().is_some_and(|it| it.number() == 2));
    process.stop();
    assert_eq!(["in-1", "in-2"].map(|topic| scenario.committed(topic)), [1, 1]);
    assert!(launch.with(&["reset", "--execute"]).output().contains(&scenario.topic("in-2")));
    assert_eq!(["in-1", "in-2"].map(|topic| scenario.committed(topic)), [0, 0]);

    let line = |topic| format!(r#"{{"topic":"{}","key":"k","value":"word"}}"#, scenario.topic(topic));
    let records = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&records, ["in-1", "in-7"].map(line).join("\n")).unwrap();
    let printed = launch.with(&["local", "--records", records.path().to_str().unwrap()]).output();
    assert!(printed.trim_end().ends_with(r#""key":"word","value":2}"#), "{printed}");
}

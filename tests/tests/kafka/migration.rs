//! Taking over from a real Kafka Streams application.

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::{Child, Stdio};
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use streams_tests::{Scenario, Sent, java_program, wait_for, wait_until};
use tempfile::TempDir;

/// An hour ago, since the broker deletes Java's windows by their age.
static EPOCH: LazyLock<i64> =
    LazyLock::new(|| (UNIX_EPOCH.elapsed().unwrap().as_secs() / 60 - 60).cast_signed() * 60_000);
const USERS: [&str; 6] = ["ann", "bob", "cy", "dee", "eve", "flo"];

/// Killed when dropped.
struct Java {
    child: Child,
    _state: TempDir,
}

impl Java {
    fn start(scenario: &Scenario, mode: &str) -> Self {
        let (state, mut java) = (TempDir::new().unwrap(), java_program("Predecessor"));
        java.args([&scenario.bootstrap, &scenario.id]).arg(state.path()).arg(mode).stdin(Stdio::piped());
        Self { child: java.spawn().unwrap(), _state: state }
    }

    fn catch_up_and_close(mut self) {
        drop(self.child.stdin.take());
        assert!(wait_for("Java to close", || self.child.try_wait().unwrap()).success());
    }
}

impl Drop for Java {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

struct Event {
    user: &'static str,
    line: String,
    amount: i64,
    time: i64,
}

/// About every 40 ms, and out of order by less than the grace.
fn events(numbers: Range<i64>) -> Vec<Event> {
    let event = |number: i64| {
        let mut random = fastrand::Rng::with_seed(number.unsigned_abs());
        let line = format!("w{} w{} the", random.u8(..20), random.u8(..20));
        let time = *EPOCH + 40 * number + 10 * random.i64(0..10);
        Event { user: USERS[random.usize(..USERS.len())], line, amount: number + 1, time }
    };
    numbers.map(event).collect()
}

fn send_lines(scenario: &Scenario, events: &[Event]) {
    scenario.produce("in", events.iter().map(|it| Sent { timestamp: Some(it.time), ..Sent::new(it.user, &*it.line) }));
}

fn send_amounts(scenario: &Scenario, amounts: impl Iterator<Item = (&'static str, i64, i64)> + Clone) {
    let sent =
        amounts.map(|(user, amount, time)| Sent { timestamp: Some(time), ..Sent::new(user, amount.to_be_bytes()) });
    ["amounts", "ordered"].into_iter().for_each(|topic| scenario.produce(topic, sent.clone()));
}

fn send(scenario: &Scenario, events: &[Event]) {
    send_lines(scenario, events);
    send_amounts(scenario, events.iter().map(|it| (it.user, it.amount, it.time)));
}

fn counts(events: &[Event], by_user_too: bool) -> BTreeMap<String, i64> {
    let mut counts = BTreeMap::new();
    for (user, word) in events.iter().flat_map(|it| it.line.split(' ').map(|word| (it.user, word))) {
        let keys = [word.to_owned()].into_iter().chain(by_user_too.then(|| format!("{user}/{word}")));
        keys.for_each(|key| *counts.entry(key).or_default() += 1);
    }
    counts
}

fn await_counts(scenario: &Scenario, expected: &BTreeMap<String, i64>) {
    scenario.reader("out").until("exact counts", |records| {
        let latest: BTreeMap<_, _> = records.iter().map(|it| (it.key.clone(), it.number())).collect();
        assert!(latest.iter().all(|(key, count)| *count <= expected[key]), "{latest:?} exceeds {expected:?}");
        latest == *expected
    });
}

/// Each window's sum, worked out from the events alone.
fn windows(events: &[Event]) -> BTreeMap<String, i64> {
    let mut sums = BTreeMap::new();
    for user in USERS {
        let own = || events.iter().filter(|it| it.user == user);
        let mut add = |kind: &str, user: &str, start: i64, end: i64, is_inclusive: bool| {
            let inside = own().filter(|it| (start..end + i64::from(is_inclusive)).contains(&it.time));
            let sum = inside.map(|it| it.amount).sum();
            sums.extend((sum > 0).then(|| (format!("{kind} {user} {start} {end}"), sum)));
        };
        let mut times = Vec::from_iter(own().map(|it| it.time));
        times.sort_unstable();
        for &time in &times {
            let (second, half) = (time - time % 1000, time - time % 500);
            add("tumbling", user, second, second + 1000, false);
            [half - 500, half].into_iter().for_each(|at| add("hopping", &user.to_uppercase(), at, at + 1000, false));
            [time - 300, time + 1].into_iter().for_each(|start| add("sliding", user, start, start + 300, true));
        }
        for session in times.chunk_by(|earlier, later| later - earlier <= 200) {
            add("session", user, session[0], session[session.len() - 1], true);
        }
    }
    sums
}

#[test]
fn counts_windows_sessions_and_tables_carry_on_exactly_and_survive_the_loss_of_the_disk() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 3);
    scenario.create(&["amounts", "rates"], 2);
    scenario.create(&["ordered", "finals"], 1);
    let rate = |user: &str| i64::from(user.as_bytes()[0]);
    scenario.produce("rates", USERS.map(|it| Sent { timestamp: Some(1), ..Sent::new(it, rate(it).to_be_bytes()) }));
    let all = events(0..600);
    send(&scenario, &all[..215]);
    let (java, launch) = (Java::start(&scenario, "all"), scenario.app("heir", "disk"));
    wait_until("Java's first commit", || scenario.committed("in") > 0);
    launch.start().assert_fails_with(&["still has the members", "StreamThread", "Stop every Java instance"]);
    java.catch_up_and_close();
    let mut finals = scenario.reader("finals");
    let javas = finals.all().len();
    for kind in ["tumbling", "session"] {
        assert!(finals.all().iter().any(|it| it.key.starts_with(kind)), "Java has closed no {kind} window");
    }

    // Only Java's stream time can tell that these are late.
    send_amounts(&scenario, USERS.into_iter().map(|user| (user, -1_000_000, *EPOCH + 2000)));
    send(&scenario, &all[215..400]);
    scenario.app("counts", "disk").start().assert_fails_with(&[
        "store `counts` would misread Java's changelog",
        "Java's store `sessions` would be ignored",
        "`leave_behind(\"tumbling-finals-store\")`",
    ]);
    for size in [500, 2000] {
        launch.clone().set("size", size).start().assert_fails_with(&["store `tumbling`", "Give ours Java's size"]);
    }
    let report = launch.with(&["check"]).output();
    assert!(report.contains("store `counts` goes on with") && report.contains("store `hopping` is copied"), "{report}");
    assert_eq!(scenario.partitions("-stores-control"), 0);

    let together = [launch.start(), scenario.app("heir", "other").start()];
    await_counts(&scenario, &counts(&all[..400], true));
    together.into_iter().for_each(|process| process.stop());
    scenario.wipe("disk");
    send(&scenario, &all[400..]);
    let end = *EPOCH + 1_000_000;
    send_amounts(&scenario, USERS.into_iter().map(|user| (user, 0, end)));
    let process = launch.start();
    await_counts(&scenario, &counts(&all, true));

    let mut expected = windows(&all);
    let amounts =
        all.iter().map(|it| (it.user, it.amount)).chain(USERS.into_iter().flat_map(|it| [(it, -1_000_000), (it, 0)]));
    expected.extend(amounts.map(|(user, amount)| (format!("rated {user} {amount}"), rate(user))));
    wait_until("the input's end", || scenario.committed("amounts") == 612);
    finals.at_least(expected.len());
    assert!(!process.log().contains("taking over"));
    process.stop();
    let mut found = Vec::from_iter(finals.all().iter().map(|it| (it.key.clone(), it.number())));
    found.sort();
    let surplus = Vec::from_iter(found.iter().filter(|(key, sum)| expected.get(key) != Some(sum)));
    assert!(found.iter().cloned().eq(expected), "Java sent {javas}; wrong, unless it is a repeat: {surplus:?}");
}

#[test]
fn a_word_count_with_javas_name_and_codecs_needs_only_a_stopped_and_drained_predecessor() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    let all = events(0..300);
    send_lines(&scenario, &all[..100]);
    let (java, launch) = (Java::start(&scenario, "streams"), scenario.app("heir-words", "disk"));
    await_counts(&scenario, &counts(&all[..100], false));
    wait_until("Java's commit", || scenario.committed("-counts-repartition") == 300);
    launch.start().assert_fails_with(&["still has", "Stop every Java instance"]);
    java.catch_up_and_close();

    // As if Java had closed with a word on its way.
    scenario.produce("-counts-repartition", [Sent::new("the", "the")]);
    for command in ["check", "run"] {
        let refusal = [&*scenario.topic("-counts-repartition"), "is not drained"];
        launch.with(&[command]).start().assert_fails_with(&refusal);
    }
    Java::start(&scenario, "streams").catch_up_and_close();
    send_lines(&scenario, &all[100..]);
    let (process, mut expected) = (launch.start(), counts(&all, false));
    *expected.get_mut("the").unwrap() += 1;
    await_counts(&scenario, &expected);
    process.stop();
}

#[test]
fn state_that_another_program_wrote_is_not_taken_for_ours_without_offsets() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    scenario.create_with("-counts-changelog", 1, &[("cleanup.policy", "compact")]);
    scenario.produce("-counts-changelog", [Sent::new("the", 7_i64.to_be_bytes())]);
    let launch = scenario.app("heir-words", "disk").set("processing.guarantee", "at_least_once");
    launch.start().assert_fails_with(&["-counts-changelog` has state", "no offsets", "`reset`"]);
    launch.with(&["reset", "--execute"]).output();
    let (_process, all) = (launch.start(), events(0..10));
    send_lines(&scenario, &all);
    await_counts(&scenario, &counts(&all, false));
}

/// Java's part is written by the test, which spares three starts of it.
#[test]
fn a_second_takeover_must_be_asked_for_and_then_replaces_the_first_ones_state() {
    const JAVA_AT_100_SECONDS: &str = "AgAAAAAAAYag";
    let scenario = Scenario::shared();
    scenario.create(&["in", "rates", "out"], 1);
    scenario.create_with("-old-changelog", 1, &[("cleanup.policy", "compact")]);
    let at = |second: i64, key, value: &[u8]| Sent { timestamp: Some(second * 1000), ..Sent::new(key, value) };
    let number = |second, key, value: i64| at(second, key, &value.to_be_bytes());
    scenario.produce("-old-changelog", [number(90, "ann", 100), number(10, "cy", 100), at(90, "dee", b"text")]);
    scenario.produce("rates", [number(1, "ann", 1), number(1, "bob", 2), number(1, "cy", 3), number(101, "ann", 50)]);
    scenario.produce("in", ["ann", "ann", "bob", "cy"].map(|user| at(50, user, b"")));
    let run_java =
        || [("in", 1), ("rates", 3)].map(|(topic, offset)| scenario.commit(topic, offset, JAVA_AT_100_SECONDS));
    run_java();

    let (launch, mut results) = (scenario.app("heir-weights", "disk"), scenario.reader("out"));
    launch.start().assert_fails_with(&["cannot inherit offset 2 of", "`i64` takes 8 big-endian bytes"]);
    scenario.delete("-old-changelog");
    launch.start().assert_fails_with(&["-old-changelog` does not exist"]);
    scenario.create_with("-old-changelog", 1, &[("cleanup.policy", "compact")]);
    scenario.produce("-old-changelog", [number(90, "ann", 100), number(10, "cy", 100)]);
    for round in 1..=2 {
        let process = launch.start();
        // By Java's stream time, the weight of `cy` has expired.
        let sums = results.at_least(3 * round)[3 * round - 3..].iter().map(|it| (it.key.clone(), it.number()));
        assert_eq!(BTreeMap::from_iter(sums), [("ann".into(), 101), ("bob".into(), 2), ("cy".into(), 3)].into());
        process.stop();
        run_java();
        launch.start().assert_fails_with(&["Kafka Streams has committed offsets since", "-group-control`"]);
        scenario.delete("-group-control");
    }
}

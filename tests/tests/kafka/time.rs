//! Watermarks under backlogs, and the size of windowed state.

use std::collections::BTreeMap;
use std::time::Instant;

use streams_tests::{Launch, Received, Scenario, Sent};

const HOUR: i64 = 3_600_000;
const MIDNIGHT: i64 = 1_700_006_400_000;

fn event(name: impl Into<Vec<u8>>, partition: i32, time: i64) -> Sent {
    Sent { value: Some(name.into()), partition: Some(partition), timestamp: Some(MIDNIGHT + time), ..Sent::default() }
}

fn hourly_counts(partitions: i32) -> (Scenario, Launch) {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], partitions);
    let launch = scenario.workload("window-close", "disk");
    (scenario, launch)
}

/// Fails if any window closed twice.
fn by_window(results: &[Received]) -> BTreeMap<String, i64> {
    let windows: BTreeMap<_, _> = results.iter().map(|result| (result.key.clone(), result.number())).collect();
    assert_eq!((windows.len(), windows.get("late")), (results.len(), None));
    windows
}

/// An hour of events in order. The first partition has a thousand times as many as the last.
fn hour_of_events(hour: i64) -> impl Iterator<Item = Sent> {
    (0..1000).flat_map(move |step| {
        let partitions = (0..4).filter(move |partition| step % 10_i64.pow(*partition as u32) == 0);
        partitions.map(move |partition| event(format!("e{}", step % 7), partition, hour * HOUR + step * 3600))
    })
}

#[test]
fn a_days_uneven_backlog_closes_the_same_windows_as_a_live_run() {
    let (live, launch) = hourly_counts(4);
    let (process, mut results) = (launch.start(), live.reader("out"));
    for hour in 0..=24 {
        // Together, or a slow producer could make a partition's hour late.
        live.produce_at_once([("in", hour_of_events(hour).collect())]);
        results.at_least(7 * hour as usize);
    }
    process.stop();
    let expected = by_window(results.all());
    assert_eq!((expected.len(), expected.values().sum()), (7 * 24, 1111 * 24));

    // Every task has said that it is idle. Then the sparse partitions race a day ahead of the dense one.
    let (behind, launch) = hourly_counts(4);
    let (process, mut results) = (launch.start(), behind.reader("out"));
    behind.produce_at_once([("in", (0..=1).flat_map(hour_of_events).collect())]);
    results.at_least(7);
    behind.produce_at_once([("in", (2..=24).flat_map(hour_of_events).collect())]);
    results.at_least(expected.len());
    process.stop();
    assert_eq!(by_window(results.all()), expected);
}

#[test]
fn a_join_without_grace_loses_no_pair_when_both_backlogs_appear_at_once() {
    const PAIRS: i64 = 20_000;
    let scenario = Scenario::shared();
    scenario.create(&["in", "side", "out"], 4);
    let side = |range: std::ops::Range<i64>, value: &str, delay: i64| -> Vec<_> {
        let sent =
            |index| Sent { timestamp: Some(MIDNIGHT + 100 * index + delay), ..Sent::new(format!("k{index}"), value) };
        range.map(sent).collect()
    };
    let (process, mut results) = (scenario.app("pairs", "disk").start(), scenario.reader("out"));
    for range in [0..100, 100..PAIRS] {
        scenario.produce_at_once([("in", side(range.clone(), "order", 0)), ("side", side(range.clone(), "paid", 900))]);
        results.at_least(range.end as usize);
    }
    process.stop();
    let results = results.all();
    assert_eq!((results.len(), results.iter().find(|result| result.text() != "order paid")), (PAIRS as usize, None));
}

/// `WINDOWS` raises the number, which makes this the benchmark in `docs/time.md`.
#[test]
fn a_great_many_windows_close_on_one_watermark_through_commits_and_a_crash() {
    let windows: usize = std::env::var("WINDOWS").map_or(40_000, |count| count.parse().unwrap());
    let (scenario, launch) = hourly_counts(1);
    let launch = launch.set("state.memory.max.bytes", (windows * 13).max(1 << 20));
    scenario.produce("in", (0..windows).map(|index| event(index.to_string(), 0, 0)));
    scenario.produce("in", [event("next", 0, HOUR)]);

    let (process, mut results) = (launch.start(), scenario.reader("out"));
    let first_seen = results.at_least(1).len();
    #[cfg(target_os = "linux")]
    println!("peak memory until the first window closed: {} MB", process.peak_memory() >> 20);
    process.kill();
    let (process, started) = (launch.start(), Instant::now());
    let mut sizes = vec![first_seen];
    while sizes[sizes.len() - 1] < windows {
        sizes.push(results.at_least(sizes[sizes.len() - 1] + 1).len());
    }
    #[cfg(target_os = "linux")]
    println!("the rest closed in {:.1?}, with a peak of {} MB", started.elapsed(), process.peak_memory() >> 20);
    process.stop();

    let closed = by_window(results.all());
    assert!(closed.len() == windows && closed.values().all(|count| *count == 1));
    // Each commit leaves a marker, which takes an offset.
    let commits = scenario.bounds("out", 0).1 as usize - windows;
    println!("{windows} windows closed in {commits} transactions");
    assert!(commits > 2);
}

#[test]
fn state_and_changelogs_stop_growing_once_windows_expire() {
    let live_keys = |scenario: &Scenario, store: &str| {
        let mut changelog = scenario.reader(&format!("-{store}-changelog"));
        let last: BTreeMap<_, _> = changelog.all().iter().map(|it| ((it.partition, &it.key), &it.value)).collect();
        last.values().filter(|value| !value.is_empty()).count()
    };
    let (counts, launch) = hourly_counts(2);
    let pairs = Scenario::shared();
    pairs.create(&["in", "side", "out"], 1);
    let processes = [launch.start(), pairs.app("pairs", "disk").start()];
    let (mut closed, mut alone) = (counts.reader("out"), pairs.reader("out"));
    for hour in 0..10 {
        counts.produce("in", (0..100).map(|index| event(format!("{hour}-{index}"), 0, hour * HOUR)));
        let order = |index| Sent { key: Some(format!("{hour}-{index}").into()), ..event("order", 0, hour * HOUR) };
        pairs.produce("in", (0..100).map(order));
        closed.at_least(100 * hour as usize);
        alone.at_least(100 * hour as usize);
    }
    // What compaction keeps is what a restore gives: the last hour's hundred, of the thousand.
    let stores = [
        (&counts, "counts-windows"),
        (&counts, "counts-agenda"),
        (&pairs, "pairs-records"),
        (&pairs, "pairs-unmatched"),
    ];
    for (scenario, store) in stores {
        streams_tests::wait_until(&format!("`{store}` to hold one hour"), || live_keys(scenario, store) == 100);
    }
    processes.into_iter().for_each(|process| process.stop());
}

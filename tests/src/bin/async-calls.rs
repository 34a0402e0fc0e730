//! Measures the figure of docs/async.md: one partition, a call of 10 ms, 256 calls at once and 10,000 random keys.
//!
//! Usage: `async-calls RECORDS [SETTING=VALUE]...`, with `KAFKA_BOOTSTRAP` set, and `apps` built beside it.

use std::time::Instant;

use streams_tests::{Scenario, Sent, wait_for};

const KEYS: u32 = 10_000;

fn main() {
    let records: i64 =
        std::env::args().nth(1).and_then(|count| count.parse().ok()).expect("see the usage in async-calls.rs");
    let (scenario, mut rng) = (Scenario::shared(), fastrand::Rng::with_seed(0));
    scenario.create(&["in", "out"], 1);
    scenario.produce("in", (0..records).map(|_| Sent::new(format!("key-{}", rng.u32(..KEYS)), "x".repeat(100))));

    let apps = std::env::current_exe().unwrap().with_file_name("apps");
    let launch = scenario.program(&apps, &["calls"], "disk");
    let process = std::env::args().skip(2).fold(launch, |launch, it| launch.with(&["--set", it.as_str()])).start();
    // From one commit to another, which leaves out the start.
    let commit = |least| wait_for("a commit", || Some(scenario.committed("in")).filter(|&offset| offset >= least));
    let (first, began) = (commit(1), Instant::now());
    let rate = (commit(records) - first) as f64 / began.elapsed().as_secs_f64();
    process.stop();
    assert_eq!(scenario.reader("out").all().len() as i64, records);
    println!("{rate:.0} records a second");
}

//! The production coordinator, workers and tasks on the embedded broker, in virtual time, under seeded faults.
//!
//! Each scenario runs twice for each seed: calmly on one instance, and then on several while [`chaos`] harms
//! processes and [`wire`] harms single calls. The committed output must be the same.
//! `SIMULATION_SEEDS` is a range of seeds, such as `0..20000`, or one seed to replay with its log.

mod audit;
mod chaos;
mod defences;
mod instance;
mod scenario;
mod scenarios;
mod stories;
mod story;
mod sweeps;
mod wire;
mod world;

use std::ops::Range;
use std::panic::catch_unwind;

use self::scenario::Scenario;

const USUAL_SEEDS: Range<u64> = 0..60;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SIMULATION_SEEDS") else { return USUAL_SEEDS };
    let number = |text: &str| text.parse().expect("SIMULATION_SEEDS is a number, or a range such as 0..1000");
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

/// Runs the scenario for every seed.
fn simulate<S: Scenario>() {
    let seeds = seeds();
    assert!(!seeds.is_empty(), "SIMULATION_SEEDS is an empty range");
    let log = tracing_subscriber::fmt().without_time().with_target(false).with_ansi(false).with_test_writer();
    let _log = (seeds.end - seeds.start == 1).then(|| tracing::subscriber::set_default(log.finish()));
    for seed in seeds {
        let compared = catch_unwind(|| {
            let calm = tracing::info_span!("calm").in_scope(|| chaos::calm_run::<S>(seed));
            assert_eq!(chaos::faulty_run::<S>(seed).0, calm, "faults changed the output");
        });
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        assert!(
            compared.is_ok(),
            "seed {seed} failed. Replay it with:\n\
             SIMULATION_SEEDS={seed} cargo test -p streams-core --no-default-features --lib {test}"
        );
    }
}

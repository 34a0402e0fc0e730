//! Input for the `visits` application, and the check of its output.

use streams_tests::{Launch, Scenario, Sent, Signal};

/// The joined inputs differ in their partition counts, which calls for one more repartition.
pub fn set_up(scenario: &Scenario) {
    scenario.create(&["in"], 2);
    scenario.create(&["names", "places", "middle", "out"], 1);
    scenario.produce("names", [Sent { timestamp: Some(1000), ..Sent::new("0", "Ada") }]);
    scenario.produce("places", [Sent::new("park", "The Park")]);
}

/// Visits to one place, a second apart.
pub fn produce(scenario: &Scenario, seconds: std::ops::Range<i64>) {
    let visit = |second: i64| Sent { timestamp: Some(second * 1000), ..Sent::new(second.to_string(), "park") };
    scenario.produce("in", seconds.map(visit));
}

/// Runs until the count has reached `count`, checks that it stays there, and returns the log.
#[track_caller]
pub fn assert_counts_to(scenario: &Scenario, launch: &Launch, count: i64) -> String {
    let mut results = scenario.reader("out");
    let before = results.all().len();
    let mut process = launch.start();
    results.until("the count", |all| {
        assert!(process.is_running());
        all[before..].last().is_some_and(|last| last.number() >= count)
    });
    process.signal(Signal::Term);
    assert_eq!(process.exit_code(), Some(0));
    assert_eq!(results.all().last().unwrap().number(), count);
    process.log()
}

//! The payments example, against its HTTP service and a real PostgreSQL that crashes in mid-run.

use std::ops::Range;

use streams_tests::{Postgres, Scenario, Sent, wait_until};

const START: i64 = 1_700_000_000_000;
const HOUR: i64 = 3_600_000;

fn event(id: &str, json: &str, timestamp: i64) -> Sent {
    Sent { timestamp: Some(timestamp), ..Sent::new(id, json) }
}

fn request(cents: i64) -> String {
    format!(r#"{{"type":"requested","account":"o'brien","cents":{cents},"currency":"GBP"}}"#)
}

/// Each payment is requested twice, the second time with another amount. The even ones are settled.
fn events(numbers: Range<i64>) -> Vec<Sent> {
    let of_one = |number: i64| {
        let (id, time) = (format!("payment-{number:04}"), START + number);
        let settled = (number % 2 == 0).then(|| event(&id, r#"{"type":"settled"}"#, time));
        [event(&id, &request(number * 100), time), event(&id, &request(1), time)].into_iter().chain(settled)
    };
    numbers.flat_map(of_one).collect()
}

#[test]
fn every_row_arrives_though_postgres_crashes() {
    let (scenario, postgres) = (Scenario::shared(), Postgres::create());
    scenario.create(&["in"], 2);
    let rates = scenario.tool("rates", &["127.0.0.1:0"]).start();
    let launch = scenario.example("payments", "disk").set("topic.events", scenario.topic("in"));
    let launch = launch.set("convert.url", rates.logged_after("serving ")).variable("NO_PROXY", "127.0.0.1");
    let process = launch.set("ledger.database", postgres.connection_string()).start();
    let rows = |condition: &str| {
        let sql = format!("SELECT id, account, euro_cents, status FROM payments WHERE {condition} ORDER BY id");
        postgres.query(&sql).unwrap_or_default()
    };

    // A short outage, while records flow.
    scenario.produce("in", events(0..400));
    wait_until("the first row", || !rows("true").is_empty());
    postgres.crash();
    scenario.produce("in", events(400..600));
    process.await_log("restarting the emitter `ledger`");
    postgres.start();
    wait_until("600 rows", || rows("true").len() == 600);

    // One that outlasts a transaction. The last events are so much later that the rest time out.
    postgres.crash();
    let (before, recoveries) = (events(0..600).len() as i64, || process.log().matches("a commit has waited").count());
    let earlier = recoveries();
    scenario.produce("in", events(600..800));
    let later = |partition| event(&format!("later-{partition}"), &request(1), START + HOUR);
    scenario.produce("in", (0..2).map(|partition| Sent { partition: Some(partition), ..later(partition) }));
    wait_until("the commit to give up", || recoveries() > earlier);
    assert!(scenario.committed("in") <= before, "a commit has passed rows that were not written");
    postgres.start();

    let finished = || rows("status <> 'pending'");
    wait_until("every payment's end", || finished().len() >= 800);
    process.stop();
    let status = |number: usize| ["settled", "timed out"][number % 2];
    let expected = (0..800).map(|number| format!("payment-{number:04}|o'brien|{}|{}", number * 115, status(number)));
    assert_eq!(finished(), Vec::from_iter(expected));
    assert_eq!(rows("status = 'pending'"), ["later-0|o'brien|1|pending", "later-1|o'brien|1|pending"]);
}

#[test]
fn local_writes_the_rows_of_the_sample_events() {
    let (scenario, postgres) = (Scenario::shared(), Postgres::create());
    let rates = scenario.tool("rates", &["127.0.0.1:0"]).start();
    let events = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/payments/events.jsonl");
    let launch = scenario.tool("payments", &["local", "--records", events]).variable("NO_PROXY", "127.0.0.1");
    let launch = launch.set("convert.url", rates.logged_after("serving "));
    launch.set("ledger.database", postgres.connection_string()).output();
    let rows = postgres.query("SELECT * FROM payments ORDER BY id").unwrap();
    assert_eq!(rows, ["p1|acme|900|settled", "p2|globex|287|timed out"]);
}

#[test]
fn a_currency_too_long_for_a_url_is_a_bad_record() {
    let (scenario, postgres) = (Scenario::shared(), Postgres::create());
    let rates = scenario.tool("rates", &["127.0.0.1:0"]).start();
    let (file, value) = (tempfile::NamedTempFile::new().unwrap(), request(1).replace("GBP", &"G".repeat(100_000)));
    std::fs::write(file.path(), format!(r#"{{"topic":"payment-events","key":"p","value":{value}}}"#)).unwrap();
    let launch = scenario.tool("payments", &["local", "--records", file.path().to_str().unwrap()]);
    let launch = launch.variable("NO_PROXY", "127.0.0.1").set("convert.url", rates.logged_after("serving "));
    launch.set("ledger.database", postgres.connection_string()).start().assert_fails_with(&["currency is longer"]);
}

#[test]
fn a_dead_lettered_request_can_be_sent_again() {
    let (scenario, postgres) = (Scenario::shared(), Postgres::create());
    let rates = scenario.tool("rates", &["127.0.0.1:0"]).start();
    let line = |value: String| format!(r#"{{"topic":"payment-events","key":"p","value":{value}}}"#);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), [request(100).replace("GBP", "XXX"), request(100)].map(line).join("\n")).unwrap();
    let launch = scenario.tool("payments", &["local", "--records", file.path().to_str().unwrap()]);
    let launch = launch.variable("NO_PROXY", "127.0.0.1").set("convert.url", rates.logged_after("serving "));
    let launch = launch.set("errors.dead.letter.queue.topic.name", "dead");
    launch.set("ledger.database", postgres.connection_string()).output();
    assert_eq!(postgres.query("SELECT * FROM payments").unwrap(), ["p|o'brien|115|timed out"]);
}

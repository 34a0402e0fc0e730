//! Each query against a plain model, through `local` and on Kafka.

mod model;

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use nexmark::event::Person;
use nexmark_queries::{Event, generate};
use serde_json::Value;
use streams_core::{Timestamp, secs};
use streams_tests::{Scenario, Sent, succeed};

use crate::model::Site;

const PROGRAM: &str = env!("CARGO_BIN_EXE_nexmark");
const PARTITIONS: i32 = 3;

type Model = fn(&Site) -> Vec<Value>;

#[track_caller]
fn assert_same(results: impl Iterator<Item = Value>, expected: &[Value]) {
    let mut results: Vec<_> = results.map(|it| it.to_string()).collect();
    let mut expected: Vec<_> = expected.iter().map(Value::to_string).collect();
    results.sort_unstable();
    expected.sort_unstable();
    assert!(expected.len() > 1, "the events hardly exercise the query");
    assert_eq!(results, expected);
}

fn through_local(query: &str, model: Model) {
    let printed = succeed(Command::new(PROGRAM).args(["generate", "3000", "--rate", "40"]));
    let events: Vec<_> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(printed.as_bytes()).unwrap();
    let results =
        succeed(Command::new(PROGRAM).args([query, "local", "--partitions", "2", "--input"]).arg(file.path()));
    let values = results.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["value"].take());
    assert_same(values, &model(&Site::new(&events)));
}

fn on_kafka(query: &str, model: Model) {
    let events: Vec<_> = generate(Timestamp::from(SystemTime::now()) - secs(600), 40).take(3000).collect();
    let scenario = Scenario::shared();
    let expected = model(&Site::new(&events));
    let Event::Person(first) = events[0].clone() else { panic!("the first event is a person") };
    let closing = Event::Person(Person { id: 0, date_time: first.date_time + 300_000, ..first });
    let turns = events.iter().zip((0..PARTITIONS).cycle()).chain([&closing].into_iter().cycle().zip(0..PARTITIONS));
    scenario.create(&["events", "results"], PARTITIONS);
    scenario.produce(
        "events",
        turns.map(|(event, partition)| Sent {
            value: serde_json::to_vec(event).ok(),
            partition: Some(partition),
            ..Sent::default()
        }),
    );
    let launch = scenario.program(Path::new(PROGRAM), &[query], "disk").set("topic.events", scenario.topic("events"));
    let (process, mut results) = (launch.start(), scenario.reader("results"));
    results.at_least(expected.len());
    process.stop();
    assert_same(results.all().iter().map(|result| serde_json::from_slice(&result.value).unwrap()), &expected);
}

macro_rules! queries {
    ($($query:ident),*) => {$(
        mod $query {
            #[test]
            fn through_local() {
                super::through_local(stringify!($query), super::Site::$query);
            }

            #[test]
            fn on_kafka() {
                super::on_kafka(stringify!($query), super::Site::$query);
            }
        }
    )*};
}

queries!(q0, q1, q2, q3, q5, q7, q8, q11);

//! Chooses the rows, prepares the broker, and has child processes make the runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::SystemTime;

use streams_core::prelude::*;
use streams_tests::{PrivateBroker, Scenario, Sent};

use crate::Arguments;
use crate::cases::{self, Case, Subject};
use crate::input::{Feed, Load, PACE, Payload, Source};
use crate::meter::Measure;
use crate::run::{Run, Way};
use crate::table::Table;

pub const GROWTH: usize = 10;
const PARTITIONS: i32 = 3;
/// A run on Kafka spends most of its time waiting to start and to end.
const KAFKA_JOBS_PER_CORE: usize = 4;

pub struct Row {
    pub case: &'static Case,
    pub way: Way,
    /// The smaller, and the larger.
    pub loads: [Load; 2],
}

impl Row {
    pub fn words(&self) -> [String; 3] {
        let (way, payload) = (self.way, self.loads[0].payload);
        [self.case.name.to_owned(), format!("{way:?}"), format!("{payload:?}")].map(|word| word.to_lowercase())
    }

    fn needs_broker(&self) -> bool {
        matches!(self.way, Way::Kafka | Way::Http)
    }

    fn run(&self, load: Load, settings: Vec<(String, String)>) -> Result<Measure> {
        Run { case: self.case.name.to_owned(), way: self.way, load, settings }.in_child()
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let is_wanted = |row: &Row| {
        let has = |part: &str| row.words().iter().any(|word| word.starts_with(part));
        arguments.filters.iter().all(|filter| filter.split(',').any(has))
    };
    let (remote, near): (Vec<_>, Vec<_>) = rows(arguments.scale).filter(is_wanted).partition(Row::needs_broker);
    if near.is_empty() && remote.is_empty() {
        let names: Vec<_> = cases::all().map(|case| case.name).collect();
        return Err(format!("no row matches; the cases are {}", names.join(", ")).into());
    }
    let cores = thread::available_parallelism()?.get();
    let jobs = |per_core| arguments.jobs.map_or(cores * per_core, usize::from);
    let mut table = Table::start();
    measure(&near, jobs(1), &mut table, |row, load| row.run(load, Vec::new()));
    if !remote.is_empty() {
        on_kafka(&remote, jobs(KAFKA_JOBS_PER_CORE), &mut table, arguments.bootstrap.as_deref());
    }
    table.finish()
}

fn rows(scale: f64) -> impl Iterator<Item = Row> {
    let now = Timestamp::from(SystemTime::now());
    // A broker deletes old records. On a whole minute, windows hold the same records in every run.
    let start = move |records: usize| Timestamp((now - PACE * records as u32).0 / 60_000 * 60_000);
    cases::all().flat_map(move |case| {
        let ways: &[_] = match (case.subject, case.question) {
            (Subject::Pipeline(_), _) => &[Way::Local, Way::Kafka],
            (_, Some(_)) => &[Way::Driver, Way::Kafka, Way::Http],
            (_, None) => &[Way::Batch, Way::Driver, Way::Local, Way::Kafka],
        };
        let payloads: &[_] =
            if case.feed == Feed::Nexmark { &[Payload::Small] } else { &[Payload::Small, Payload::Large] };
        payloads.iter().flat_map(move |&payload| {
            ways.iter().map(move |&way| {
                let commits_each = matches!(way, Way::Driver | Way::Local) && case.question.is_none();
                let usual =
                    if commits_each { 1000.0 } else { 10_000.0 } / if payload == Payload::Large { 25.0 } else { 1.0 };
                let records = ((usual * scale) as usize).max(4);
                let load = |records: usize| Load { feed: case.feed, payload, records, start: start(records) };
                Row { case, way, loads: [records, records * GROWTH].map(load) }
            })
        })
    })
}

/// Rows with equal loads share their input topics. Each run's own topics are deleted after it.
fn on_kafka(rows: &[Row], jobs: usize, table: &mut Table, bootstrap: Option<&str>) {
    // Kafka can crash if it removes a deleted topic's files just after compacting them.
    let properties = ("BROKER_PROPERTIES", "log.cleaner.backoff.ms=3600000".to_owned());
    let own;
    let bootstrap = match bootstrap {
        Some(address) => address,
        None => {
            own = PrivateBroker::start_with(&[properties]);
            &own.address
        }
    };
    let loads: BTreeSet<_> = rows.iter().flat_map(|row| row.loads).collect();
    let inputs: Vec<_> = loads.into_iter().map(|load| (load, produce(load, bootstrap))).collect();
    let topics =
        |input: &Scenario| Source::ALL.map(|source| (format!("topic.{}", source.name()), input.topic(source.name())));
    let settings: BTreeMap<_, _> = inputs.iter().map(|(load, input)| (load, topics(input))).collect();
    measure(rows, jobs, table, |row, load| {
        let scenario = Scenario::on(bootstrap);
        scenario.create(&["results"], PARTITIONS);
        let own = [("bootstrap.servers".into(), bootstrap.into()), ("application.id".into(), scenario.id.clone())];
        let measure = row.run(load, [&own[..], &settings[&load]].concat());
        scenario.delete_all();
        measure
    });
    inputs.iter().for_each(|(_, input)| input.delete_all());
}

fn produce(load: Load, bootstrap: &str) -> Scenario {
    let input = Scenario::on(bootstrap);
    input.create(&Source::ALL.map(Source::name), PARTITIONS);
    let lines: Vec<_> = load.lines().collect();
    for source in Source::ALL {
        let turns = lines.iter().filter(|line| line.source == source).zip((0..PARTITIONS).cycle());
        let records = turns.map(|(line, turn)| Sent {
            key: line.key.clone().map(Vec::from),
            value: Some(line.json.clone().into()),
            partition: line.key.is_none().then_some(turn),
            ..Sent::default()
        });
        input.produce(source.name(), records);
    }
    input
}

/// Measures `jobs` rows at a time, and adds them to the table in their order.
fn measure(rows: &[Row], jobs: usize, table: &mut Table, run: impl Fn(&Row, Load) -> Result<Measure> + Sync) {
    let (senders, receivers): (Vec<_>, Vec<_>) = rows.iter().map(|_| mpsc::channel()).unzip();
    let queue = Mutex::new(rows.iter().zip(senders));
    let next = || queue.lock().expect("taking a row cannot panic").next();
    thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                while let Some((row, sender)) = next() {
                    let measures = run(row, row.loads[0]).and_then(|smaller| Ok([smaller, run(row, row.loads[1])?]));
                    sender.send(measures).ok();
                }
            });
        }
        for (row, receiver) in rows.iter().zip(receivers) {
            table.add(row, receiver.recv().unwrap_or_else(|_| Err("its thread panicked".into())));
        }
    });
}

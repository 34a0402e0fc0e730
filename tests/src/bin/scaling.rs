//! Measures the figures of docs/scaling.md, on the `sum` workload. It reads `/proc`, so it needs Linux.
//!
//! Usage: `scaling PATH_TO_WORKLOADS pauses|footprint PARTITIONS KEYS [SETTING=VALUE]...`, with `KAFKA_BOOTSTRAP` set.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use streams_tests::{Launch, Process, Reader, Scenario, Sent, Signal, wait_for, wait_until};

/// How long output is watched after each event, which is time enough for a warm-up and a session timeout.
const WATCH: Duration = Duration::from_secs(13);
const IDLE: Duration = Duration::from_secs(20);

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [program, figure, partitions, keys, settings @ ..] = &arguments[..] else {
        panic!("see the usage in scaling.rs")
    };
    let (scenario, program) = (Scenario::shared(), std::fs::canonicalize(program).unwrap());
    let (partitions, keys): (i32, i64) = (partitions.parse().unwrap(), keys.parse().unwrap());
    let launch = |disk: &str| {
        let launch = scenario.program(&program, &["sum"], disk);
        settings.iter().fold(launch, |launch, setting| launch.with(&["--set", setting.as_str()]))
    };

    scenario.create(&["in", "out"], partitions);
    for batch in (0..keys).step_by(100_000) {
        scenario.produce("in", (batch..keys.min(batch + 100_000)).map(|key| order(format!("customer-{key}"))));
    }
    let first = launch("first").start();
    let mut done = 0;
    while done < keys {
        std::thread::sleep(Duration::from_secs(1));
        done = wait_for("progress on the backlog", || Some(scenario.committed("in")).filter(|&now| now > done));
    }
    match &**figure {
        "pauses" => pauses(&scenario, first, launch),
        "footprint" => footprint(&first),
        other => panic!("no figure is named {other}"),
    }
}

/// Adds one to its key's sum.
fn order(key: String) -> Sent {
    let order = r#"{"orderNumber":"","orderLocation":"","creditCardNumber":"","itemName":"","price":1,"quantity":1,"orderTime":1}"#;
    Sent::new(key, order)
}

fn pauses(scenario: &Scenario, first: Process, launch: impl Fn(&str) -> Launch) {
    let mut probes = Probes::new(scenario);
    probes.watch("nothing", WATCH / 4);
    let second = launch("second").start();
    probes.watch("a second instance joins", WATCH);
    let third = launch("third").start();
    probes.watch("a third joins", WATCH);
    third.signal(Signal::Term);
    probes.watch("the third leaves", WATCH / 2);
    second.kill();
    let second = launch("second").start();
    probes.watch("the second is killed and restarted", WATCH);
    second.kill();
    probes.watch("the second is killed", WATCH);
    first.stop();
}

/// A steady trickle of records to every partition, each timed until its result is committed and read.
struct Probes<'a> {
    scenario: &'a Scenario,
    partitions: i32,
    results: Reader,
    read: usize,
    sent_at: Vec<Instant>,
    /// By key.
    answered: BTreeMap<String, usize>,
}

impl<'a> Probes<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        let mut results = scenario.reader("out");
        let read = results.all().len();
        Self {
            scenario,
            partitions: scenario.partitions("in"),
            results,
            read,
            sent_at: vec![],
            answered: BTreeMap::new(),
        }
    }

    fn watch(&mut self, event: &str, span: Duration) {
        let (began, mut longest) = (Instant::now(), Duration::ZERO);
        wait_until("every probe's result", || {
            if began.elapsed() < span {
                self.sent_at.push(Instant::now());
                let probe = |partition| Sent { partition: Some(partition), ..order(format!("probe-{partition}")) };
                self.scenario.produce("in", (0..self.partitions).map(probe));
            }
            for result in &self.results.poll()[self.read..] {
                let answered = self.answered.entry(result.key.clone()).or_default();
                longest = longest.max(self.sent_at[*answered].elapsed());
                (*answered, self.read) = (result.number() as usize, self.read + 1);
            }
            let complete = self.answered.values().filter(|&&answered| answered == self.sent_at.len()).count();
            began.elapsed() >= span && complete == self.partitions as usize
        });
        println!("{event}: the longest wait for a result was {} ms", longest.as_millis());
    }
}

fn footprint(process: &Process) {
    let read = |file: &str| std::fs::read_to_string(format!("/proc/{}/{file}", process.id())).unwrap();
    // Checkpoints fall due 30 s after the last change.
    std::thread::sleep(Duration::from_secs(35));
    let before = process.cpu_time();
    std::thread::sleep(IDLE);
    println!("idle: {:.2}% of a core", (process.cpu_time() - before).div_duration_f64(IDLE) * 100.0);
    read("status")
        .lines()
        .filter(|line| ["VmHWM", "VmRSS", "Threads"].iter().any(|name| line.starts_with(name)))
        .for_each(|line| println!("{line}"));
    println!("open files: {}", std::fs::read_dir(format!("/proc/{}/fd", process.id())).unwrap().count());
}

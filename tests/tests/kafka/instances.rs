//! Several processes under steady input, while they and their brokers come to harm.
//!
//! Each key's records arrive on two topics in turn, so its numbers are right only if one owner reads both.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use streams_tests::{Cluster, Launch, PrivateBroker, Reader, Scenario, Sent, Signal, wait_until};

use crate::tally::assert_exact;

const KEYS: usize = 30;
const PARTITIONS: i32 = 6;
/// In rounds. Without a limit, a loaded machine would fall ever further behind.
const MOST_UNANSWERED: usize = 5;

struct Traffic<'a> {
    scenario: &'a Scenario,
    results: Reader,
    /// A round is one record for each key.
    rounds: usize,
}

impl<'a> Traffic<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        scenario.create(&["in", "side", "out"], PARTITIONS);
        Self { scenario, results: scenario.reader("out"), rounds: 0 }
    }

    fn instance(&self, name: &str) -> Launch {
        let launch = self.scenario.app("ledger", name).set("instance", name);
        launch.set("session.timeout.ms", 3000).set("transaction.timeout.ms", 5000)
    }

    fn round(&mut self, value: &str) {
        self.rounds += 1;
        let records = (0..KEYS).map(|key| Sent::new(key.to_string(), value));
        self.scenario.produce(["in", "side"][self.rounds % 2], records);
    }

    /// Sends rounds until a whole new one has been processed by just these instances.
    #[track_caller]
    fn until_shared_by(&mut self, instances: &[&str]) {
        let (before, mut sent) = (self.rounds, Instant::now());
        wait_until(&format!("{instances:?} to share the work"), || {
            let unanswered = self.rounds.saturating_sub(before.max(self.results.poll().len() / KEYS));
            if unanswered < MOST_UNANSWERED && sent.elapsed() > Duration::from_millis(50) {
                self.round("x");
                sent = Instant::now();
            }
            let results = self.results.poll();
            (before + 1..=results.len() / KEYS).rev().take(10).any(|round| {
                let round = || results.iter().filter(move |result| result.number() == round as i64);
                let writers: BTreeSet<_> = round().map(|result| &*result.headers[0].1).collect();
                round().count() == KEYS && writers.iter().eq(instances)
            })
        });
    }

    #[track_caller]
    fn assert_exact(&mut self) {
        self.results.at_least(self.rounds * KEYS);
        assert_exact(self.results.all(), self.rounds * KEYS);
    }
}

impl Drop for Traffic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let results = self.results.poll();
            let last = |partition| results.iter().rfind(|it| it.partition == partition).map(|it| it.number());
            eprintln!(
                "{} rounds sent; partitions reached {:?}",
                self.rounds,
                Vec::from_iter((0..PARTITIONS).map(last))
            );
            ["in", "side", "out"].iter().for_each(|name| eprint!("{}", self.scenario.offsets_report(name)));
        }
    }
}

#[test]
fn orderly_joins_and_leaves_keep_equal_partitions_together() {
    let scenario = Scenario::shared();
    let mut traffic = Traffic::new(&scenario);
    // Nothing here may depend on a session's expiry.
    let start = |traffic: &Traffic, name| traffic.instance(name).set("session.timeout.ms", 200_000).start();
    let a = start(&traffic, "a");
    traffic.until_shared_by(&["a"]);
    let [b, c] = ["b", "c"].map(|name| start(&traffic, name));
    traffic.until_shared_by(&["a", "b", "c"]);
    a.stop();
    traffic.until_shared_by(&["b", "c"]);
    b.stop();
    traffic.until_shared_by(&["c"]);
    traffic.assert_exact();
    c.stop();
}

#[test]
fn results_are_exact_through_kills_and_a_wiped_disk() {
    let scenario = Scenario::shared();
    let mut traffic = Traffic::new(&scenario);
    // Nor here on a transaction's.
    let start = |traffic: &Traffic, name| traffic.instance(name).set("transaction.timeout.ms", 200_000).start();
    let [a, b] = ["a", "b"].map(|name| start(&traffic, name));
    traffic.until_shared_by(&["a", "b"]);

    traffic.round("x");
    a.kill();
    let a = start(&traffic, "a");
    traffic.until_shared_by(&["a", "b"]);

    traffic.round("x");
    b.kill();
    traffic.until_shared_by(&["a"]);
    scenario.wipe("b");
    let b = traffic.instance("b").start();
    traffic.until_shared_by(&["a", "b"]);

    traffic.round("x");
    a.kill();
    traffic.until_shared_by(&["b"]);

    // With no survivor to abort it, this one's transaction has to time out.
    traffic.round("x");
    b.kill();
    let _c = start(&traffic, "c");
    traffic.until_shared_by(&["c"]);
    traffic.assert_exact();
}

#[test]
fn an_instance_frozen_past_its_session_commits_nothing_when_it_wakes() {
    let scenario = Scenario::shared();
    let mut traffic = Traffic::new(&scenario);
    let [a, b] = ["a", "b"].map(|name| traffic.instance(name).set("num.standby.replicas", 1).start());
    for (frozen, other) in [(&a, "b"), (&b, "a")] {
        traffic.until_shared_by(&["a", "b"]);
        traffic.round("x");
        frozen.signal(Signal::Stop);
        traffic.until_shared_by(&[other]);
        frozen.signal(Signal::Cont);
    }
    traffic.until_shared_by(&["a", "b"]);
    a.stop();
    b.stop();
    let _c = traffic.instance("c").start();
    traffic.assert_exact();
}

#[test]
fn a_stuck_worker_ends_its_process_and_its_tasks_move() {
    let scenario = Scenario::shared();
    let mut traffic = Traffic::new(&scenario);
    let (a, _b) = (traffic.instance("a").set("max.poll.interval.ms", 8000).start(), traffic.instance("b").start());
    traffic.until_shared_by(&["a", "b"]);
    traffic.round("hang a");
    a.assert_fails_with(&["stuck", "max.poll.interval.ms"]);
    traffic.until_shared_by(&["b"]);
    traffic.assert_exact();
}

#[test]
fn instances_carry_on_after_the_broker_was_frozen_past_every_timeout() {
    let properties = [
        // Old dates on control records would be refused, or deleted.
        "log.message.timestamp.before.max.ms=3600000",
        "log.retention.check.interval.ms=200",
        "log.initial.task.delay.ms=0",
        // Kafka 4.4 writes no marker to a partition that has no leader, so the broker must not fence itself.
        "broker.session.timeout.ms=600000",
    ];
    let broker = PrivateBroker::start(&properties.join("\n"));
    let scenario = Scenario::on(&broker.address);
    let mut traffic = Traffic::new(&scenario);
    let instances = ["a", "b"].map(|name| traffic.instance(name).start());
    traffic.until_shared_by(&["a", "b"]);
    traffic.round("x");
    broker.signal(Signal::Stop);
    instances.iter().for_each(|instance| instance.await_log("the group has gone on without this instance"));
    std::thread::sleep(Duration::from_secs(6));
    broker.signal(Signal::Cont);
    traffic.until_shared_by(&["a", "b"]);
    traffic.assert_exact();
    assert_eq!(scenario.bounds("-group-control", 0).0, 0);
    instances.into_iter().for_each(|instance| instance.stop());
}

#[test]
fn results_are_exact_when_three_brokers_lose_leaders_and_each_coordinator() {
    let cluster = Cluster::start();
    let scenario = Scenario::on(&cluster.bootstrap());
    let mut traffic = Traffic::new(&scenario);
    let instances = ["a", "b"]
        .map(|name| traffic.instance(name).set("session.timeout.ms", 15_000))
        .map(|launch| launch.set("transaction.timeout.ms", 30_000).start());
    let mut kill_leader_of = |topic: &str| {
        traffic.until_shared_by(&["a", "b"]);
        let victim = cluster.leader_of(topic);
        traffic.round("x");
        victim.signal(Signal::Kill);
        traffic.until_shared_by(&["a", "b"]);
        victim
    };
    // These topics' leaders coordinate the transactions and the group. Each leads some of the data too.
    cluster.revive(kill_leader_of("__transaction_state"));
    kill_leader_of("__consumer_offsets");
    traffic.assert_exact();
    instances.into_iter().for_each(|instance| instance.stop());
}

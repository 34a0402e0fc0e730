//! Async processors, on virtual time.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use streams_core::codec::{Codec, Java};
use streams_core::prelude::*;
use tokio::time::sleep;

/// Any other value is how many milliseconds its call takes.
const ERROR: i64 = -1;
const PANIC: i64 = -2;
const HANGS: i64 = -3;
const FAILS_TWICE: i64 = -4;
const REFUSED_AFTER: i64 = -5;
const REFUSED_BESIDE: i64 = -6;

#[derive(Default)]
struct Service {
    is_down: bool,
    /// Whether every fifth result meets an outage downstream.
    is_flaky_after: bool,
    results: usize,
    /// The value of each call, in the order begun.
    calls: Vec<i64>,
    running: usize,
    most_running: usize,
}

type Shared = Arc<Mutex<Service>>;

/// Counts a call until it ends or is cancelled.
struct Running<'a>(&'a Shared);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        // As a pool's connection does.
        tokio::spawn(async {});
        self.0.lock().unwrap().running -= 1;
    }
}

#[processor(input = (Option<String>, i64), output = (Option<String>, i64), concurrency = 10, timeout = secs(1))]
struct Call {
    #[param]
    service: Shared,
}

impl Drop for Call {
    fn drop(&mut self) {
        // As a pool does.
        tokio::spawn(async {});
    }
}

impl AsyncProcessor for Call {
    async fn process(&self, record: &Record<Option<String>, i64>) -> Result<i64> {
        let (is_down, tries, _running) = {
            let mut service = self.service.lock().unwrap();
            service.calls.push(record.value);
            service.running += 1;
            service.most_running = service.most_running.max(service.running);
            let tries = service.calls.iter().filter(|&&value| value == record.value).count();
            (service.is_down, tries, Running(&self.service))
        };
        match record.value {
            _ if is_down => return Err(Error::transient("connection refused")),
            ERROR => return Err("no such customer".into()),
            PANIC => panic!("a bug"),
            HANGS => std::future::pending().await,
            FAILS_TWICE if tries <= 2 => return Err("status 500".into()),
            time => sleep(millis(time.max(0).unsigned_abs())).await,
        }
        Ok(record.value)
    }
}

#[topology(application_id = "calls")]
struct App {
    #[topic("in")]
    input: Input<Option<String>, i64>,
    #[topic("out")]
    output: Output<Option<String>, i64>,
    #[topic("other-in")]
    other_input: Input<String, i64>,
    #[topic("other-out")]
    other_output: Output<String, i64>,
    /// How many calls each input gives.
    #[setting(default = 1)]
    copies: usize,
    service: Shared,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let refuse = |bad| move |value| if value == bad { Err("refused".into()) } else { Ok(()) };
        let input = self.input.stream().flat_map_values(move |value| vec![value; self.copies]);
        let results = input.clone().apply("call", Call::supplier(self.service.clone()));
        input.try_map_values(refuse(REFUSED_BESIDE)).for_each(|_, ()| {});
        results.clone().to(self.output);
        let results = results.try_map_values(move |value| {
            let mut service = self.service.lock().unwrap();
            service.results += 1;
            let is_refused = service.is_flaky_after && service.results.is_multiple_of(5);
            if is_refused { Err(Error::transient("busy")) } else { Ok(value) }
        });
        results.try_map_values(refuse(REFUSED_AFTER)).for_each(|_, ()| {});
        self.other_input.stream().to(self.other_output);
        Ok(())
    }
}

fn start(config: Config) -> Result<(TestDriver<App>, Shared)> {
    let service = Shared::default();
    Ok((TestDriver::with(config, |app: &mut App| app.service = service.clone())?, service))
}

fn with_dead_letters() -> Config {
    Config::default().set("errors.dead.letter.queue.topic.name", "dead")
}

/// Keys that all go to one partition.
fn key(number: usize) -> String {
    ["a", "c", "h", "l", "t", "x"][number].to_owned()
}

fn values(driver: &mut TestDriver<App>) -> Result<Vec<i64>> {
    Ok(driver.take(App::OUTPUT)?.into_iter().map(|(_, value)| value).collect())
}

fn send_all(driver: &mut TestDriver<App>, records: impl IntoIterator<Item = (usize, i64)>) -> Result<()> {
    driver
        .batch(|driver| records.into_iter().try_for_each(|(number, value)| driver.send(App::INPUT, key(number), value)))
}

#[test]
fn a_result_keeps_its_key_timestamp_and_headers() -> Result<()> {
    let (mut driver, _) = start(Config::default())?;
    let (began, mut record) = (driver.now(), Record::new(Some(key(0)), 250, Timestamp(7)));
    record.headers.add("trace", "abc");
    driver.send_record(App::INPUT, record.clone())?;
    assert_eq!(driver.take_records(App::OUTPUT)?, [record]);
    assert_eq!(driver.now().since(began), millis(250));
    Ok(())
}

#[tokio::test]
async fn the_driver_works_within_a_tokio_test() -> Result<()> {
    let (mut driver, _) = start(Config::default())?;
    driver.send(App::INPUT, key(0), 5)?;
    driver.advance(secs(1))?;
    assert_eq!(values(&mut driver)?, [5]);
    Ok(())
}

#[test]
fn calls_fill_the_bound_and_never_pass_it() -> Result<()> {
    // Null keys have no order, and take turns among the three partitions.
    let (mut driver, service) = start(Config::default())?;
    let began = driver.now();
    driver.batch(|driver| (0..240).try_for_each(|_| driver.send(App::INPUT, None, 10)))?;
    assert_eq!((values(&mut driver)?.len(), service.lock().unwrap().most_running), (240, 30));
    assert_eq!(driver.now().since(began), millis(80));

    let (mut driver, service) = start(Config::default().set("copies", 100).set("call.concurrency", 4))?;
    driver.send(App::INPUT, None, 10)?;
    assert_eq!((values(&mut driver)?.len(), service.lock().unwrap().most_running), (100, 4));
    Ok(())
}

#[test]
fn commits_take_little_from_a_backlog_of_uneven_calls() -> Result<()> {
    let (mut rng, (mut driver, _)) = (fastrand::Rng::with_seed(0), start(Config::default())?);
    let (began, calls) = (driver.now(), Vec::from_iter((0..3000).map(|_| rng.i64(1..60))));
    driver.batch(|driver| calls.iter().try_for_each(|&time| driver.send(App::INPUT, None, time)))?;
    let (took, ideal) = (driver.now().0 - began.0, calls.iter().sum::<i64>() / 30);
    assert!(took < ideal * 11 / 10, "{took} ms of virtual time, against {ideal}");
    Ok(())
}

#[test]
fn a_slow_key_keeps_its_order_and_holds_up_no_other() -> Result<()> {
    let (mut driver, _) = start(Config::default())?;
    send_all(&mut driver, [(0, 90), (0, 1)].into_iter().chain((0..24).map(|index| (1 + index % 3, 5))))?;
    assert_eq!(values(&mut driver)?, [vec![5; 24], vec![90, 1]].concat());
    Ok(())
}

#[test]
fn each_key_keeps_its_order_whatever_the_calls_take() -> Result<()> {
    for seed in 0..5 {
        let (mut rng, (mut driver, _)) = (fastrand::Rng::with_seed(seed), start(with_dead_letters())?);
        let records = Vec::from_iter((0..150).map(|_| (rng.usize(..6), rng.i64(0..60))));
        send_all(&mut driver, records.clone())?;
        let (mut expected, mut found) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        records.into_iter().for_each(|(number, value)| expected.entry(Some(key(number))).or_default().push(value));
        driver.take(App::OUTPUT)?.into_iter().for_each(|(key, value)| found.entry(key).or_default().push(value));
        assert_eq!(found, expected, "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_failed_call_is_tried_again_before_its_key_goes_on() -> Result<()> {
    let (mut driver, service) = start(Config::default())?;
    send_all(&mut driver, [(0, FAILS_TWICE), (0, 1)])?;
    assert_eq!(values(&mut driver)?, [FAILS_TWICE, 1]);
    assert_eq!(service.lock().unwrap().calls, [FAILS_TWICE, FAILS_TWICE, FAILS_TWICE, 1]);
    assert_eq!(driver.counter("call.retries"), Some(2));
    Ok(())
}

#[test]
fn a_bad_record_stops_the_application_and_no_commit_passes_it() -> Result<()> {
    let causes =
        [(ERROR, "no such customer"), (PANIC, "a bug"), (HANGS, "timed out after 1000 ms"), (REFUSED_AFTER, "refused")];
    for (value, cause) in causes {
        let (mut driver, service) = start(Config::default())?;
        let error = send_all(&mut driver, [(0, 1), (1, value), (2, 1), (3, 900)]).unwrap_err().to_string();
        assert!(
            error.contains("bad record at topic `in`") && error.contains("offset 1") && error.contains(cause),
            "{error}"
        );
        assert_eq!((values(&mut driver)?, service.lock().unwrap().running), (vec![], 0));
    }
    Ok(())
}

#[test]
fn bad_records_become_dead_letters_once_and_leave_no_output() -> Result<()> {
    let (mut driver, service) = start(with_dead_letters().set("copies", 2).set("call.call.retries", 0))?;
    let bad = [ERROR, PANIC, HANGS, REFUSED_AFTER];
    send_all(&mut driver, [1, REFUSED_BESIDE].into_iter().chain(bad).chain([2]).map(|value| (0, value)))?;
    assert_eq!(values(&mut driver)?, [1, 1, 2, 2]);
    assert!(!service.lock().unwrap().calls.contains(&REFUSED_BESIDE), "a call was made for a record that was undone");

    let letters = Vec::from_iter(driver.take_dead_letters().into_iter().map(|letter| {
        let header = |name| String::from_utf8_lossy(letter.headers.get(name).unwrap()).into_owned();
        let value = i64::from_be_bytes(letter.value.clone().unwrap().try_into().unwrap());
        format!("{value} {} {}", header("__streams.errors.offset"), header("__streams.errors.exception"))
    }));
    assert_eq!(letters, ["-6 1 processing", "-1 2 processing", "-2 3 panic", "-3 4 processing", "-5 5 processing"]);
    Ok(())
}

#[test]
fn a_long_outage_costs_one_recovery_and_holds_up_no_other_task() -> Result<()> {
    let (mut driver, service) = start(with_dead_letters())?;
    service.lock().unwrap().is_down = true;
    send_all(&mut driver, (0..40).map(|value| (0, value)))?;
    driver.advance(secs(120))?;
    driver.send(App::OTHER_INPUT, "k", 1)?;
    assert_eq!((driver.take(App::OTHER_OUTPUT)?.len(), values(&mut driver)?), (1, vec![]));

    service.lock().unwrap().is_down = false;
    driver.advance(secs(10))?;
    assert_eq!(values(&mut driver)?, Vec::from_iter(0..40));
    assert_eq!((driver.metric("streams_recoveries_total", &[]), driver.take_dead_letters().len()), (Some(1.0), 0));
    Ok(())
}

#[test]
fn a_flaky_service_downstream_loses_nothing_and_keeps_the_order() -> Result<()> {
    let (mut driver, service) = start(Config::default())?;
    service.lock().unwrap().is_flaky_after = true;
    send_all(&mut driver, (0..40).map(|value| (0, value)))?;
    driver.advance(secs(1))?;
    assert_eq!(values(&mut driver)?, Vec::from_iter(0..40));

    let error = send_all(&mut driver, [(0, ERROR)]).unwrap_err().to_string();
    assert!(error.contains("bad record at topic `in`") && error.contains("offset 40"), "{error}");
    Ok(())
}

#[test]
fn a_key_with_more_work_than_a_transaction_holds_is_spread_over_commits() -> Result<()> {
    let (mut driver, _) = start(Config::default().set("call.concurrency", 256))?;
    send_all(&mut driver, (0..100).map(|index| (0, 400 + index)))?;
    driver.advance(secs(1))?;
    assert_eq!(values(&mut driver)?, Vec::from_iter(400..500));
    assert_eq!(driver.metric("streams_recoveries_total", &[]), Some(1.0));
    Ok(())
}

#[test]
fn a_record_that_can_never_finish_in_a_transaction_stops_the_application() -> Result<()> {
    let (mut driver, _) = start(Config::default().set("copies", 20))?;
    let error = driver.send(App::INPUT, key(0), 900).and_then(|()| driver.advance(secs(60))).unwrap_err().to_string();
    assert!(
        error.contains("outlasted their transaction 3 times") && error.contains("transaction.timeout.ms"),
        "{error}"
    );
    Ok(())
}

#[test]
fn bad_limits_are_refused_together_before_anything_starts() {
    let config = Config::default().set("call.concurrency", 0).set("call.call.timeout.ms", 30_000);
    let error = start(config).err().unwrap().to_string();
    assert!(error.contains("`call.concurrency`") && error.contains("from 1 to"), "{error}");
    assert!(error.contains("may take 90060 ms") && error.contains("raise `transaction.timeout.ms`"), "{error}");
}

/// Waits for as many milliseconds as its value.
#[processor(input = (K, i64), output = (K, i64), concurrency = 8)]
struct Wait<K> {
    key: std::marker::PhantomData<K>,
}

impl<K: 'static> AsyncProcessor for Wait<K> {
    async fn process(&self, record: &Record<K, i64>) -> Result<i64> {
        sleep(millis(record.value.unsigned_abs())).await;
        Ok(record.value)
    }
}

#[topology(application_id = "chained")]
struct Chained {
    #[topic("in")]
    input: Input<String, i64>,
    #[topic("sums")]
    sums: Output<String, i64>,
}

impl Topology for Chained {
    fn build(self) -> Result<()> {
        let waited = self.input.stream().apply("first", Wait::supplier()).group_by_key();
        let sums = waited.windowed_by(Windows::tumbling(secs(1)).grace(secs(0))).sum("sum", |value| *value).on_close();
        sums.map(|window, sum| (window.key, sum)).apply("second", Wait::supplier()).to(self.sums);
        Ok(())
    }
}

#[test]
fn the_watermark_waits_for_a_slow_call() -> Result<()> {
    let mut driver = TestDriver::<Chained>::new()?;
    driver.batch(|driver| {
        driver.send_at(Chained::INPUT, key(0), 50, Timestamp(100))?;
        driver.send_at(Chained::INPUT, key(1), 1, Timestamp(5000))
    })?;
    assert_eq!(driver.take(Chained::SUMS)?, [(key(0), 50)]);
    driver.end_input()?;
    assert_eq!(driver.take(Chained::SUMS)?, [(key(1), 1)]);
    Ok(())
}

/// Connects to the port in its value.
#[processor(input = (String, i64), output = (String, i64), concurrency = 2)]
struct Connect;

impl AsyncProcessor for Connect {
    async fn process(&self, record: &Record<String, i64>) -> Result<i64> {
        let stream = tokio::net::TcpStream::connect(("127.0.0.1", u16::try_from(record.value)?)).await?;
        Ok(stream.local_addr()?.port().into())
    }
}

#[topology(application_id = "connected")]
struct Connected {
    #[topic("servers")]
    servers: Input<String, i64>,
    #[topic("clients")]
    clients: Output<String, i64>,
}

impl Topology for Connected {
    fn build(self) -> Result<()> {
        self.servers.stream().apply("connect", Connect::supplier()).to(self.clients);
        Ok(())
    }
}

#[test]
fn with_network_calls_use_real_sockets() -> Result<()> {
    let server = std::net::TcpListener::bind("127.0.0.1:0")?;
    let mut driver = TestDriver::<Connected>::with_network(Config::default(), |_| {})?;
    driver.send(Connected::SERVERS, "k", server.local_addr()?.port())?;
    assert_eq!(driver.take(Connected::CLIENTS)?, [("k".into(), server.accept()?.1.port().into())]);
    Ok(())
}

thread_local! {
    static HAS_SCHEMA: Cell<bool> = const { Cell::new(false) };
}

/// Like a codec that has to fetch a schema for its first record.
struct Fetching;

impl Codec<i64> for Fetching {
    const NAME: &'static str = "fetching";

    fn encode(value: &i64, out: &mut Vec<u8>) -> Result<()> {
        Java::encode(value, out)
    }

    fn decode(bytes: &[u8]) -> Result<i64> {
        if HAS_SCHEMA.replace(true) { Java::decode(bytes) } else { Err(Error::transient("no schema yet")) }
    }
}

#[topology(application_id = "fetched")]
struct Fetched {
    #[topic("in", value = Fetching)]
    input: Input<Option<String>, i64>,
    #[topic("out")]
    output: Output<Option<String>, i64>,
}

impl Topology for Fetched {
    fn build(self) -> Result<()> {
        self.input.stream().apply("call", Call::supplier(Shared::default())).to(self.output);
        Ok(())
    }
}

#[test]
fn a_failed_call_is_not_dropped_after_a_codec_has_had_to_wait() -> Result<()> {
    let mut driver = TestDriver::<Fetched>::new()?;
    let outcome = driver.send(Fetched::INPUT, key(0), ERROR).and_then(|()| driver.advance(secs(1)));
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains("bad record at topic `in`") && error.contains("no such customer"), "{error}");
    assert_eq!(driver.take(Fetched::OUTPUT)?, []);
    Ok(())
}

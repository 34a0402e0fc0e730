//! What each field attribute puts in its field.

use std::sync::{Arc, Mutex};

use streams_core::prelude::*;

#[state_store(name = "shared", in_memory)]
struct SharedCount(KeyValueStore<String, i64>);

/// Counts each key in every kind of store, and forwards the counts.
#[processor(input = (String, i64), output = (String, Vec<i64>), keeps_key)]
struct Count {
    #[store]
    shared: SharedCount,
    #[store]
    private: KeyValueStore<String, i64>,
    #[store(in_memory, changelog = false)]
    unlogged: KeyValueStore<String, i64>,
    #[param]
    patience: u64,
    #[store(in_memory, ttl = secs(patience))]
    expiring: KeyValueStore<String, i64>,
}

impl Processor for Count {
    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        let stores = [&mut *self.shared, &mut self.private, &mut self.unlogged, &mut self.expiring];
        let add = |count: &mut i64| {
            *count += 1;
            *count
        };
        let counts = stores.into_iter().map(|store| store.update(&record.key, add)).collect::<Result<_>>()?;
        cx.forward(record.key, counts);
        Ok(())
    }
}

#[topology(application_id = "stores")]
struct Stores {
    #[topic("in")]
    input: Input<String, i64>,
    #[topic("counts", value = Json)]
    counts: Output<String, Vec<i64>>,
}

impl Topology for Stores {
    fn build(self) -> Result<()> {
        let (left, right) = self.input.stream().branch(|_, side| *side == LEFT);
        left.apply("left", Count::supplier(10)).to(self.counts);
        right.apply("right", Count::supplier(10)).to(self.counts);
        Ok(())
    }
}

const LEFT: i64 = 0;
const RIGHT: i64 = 1;

/// The shared, private, unlogged and expiring counts after one more record.
fn count(driver: &mut TestDriver<Stores>, side: i64) -> Result<Vec<i64>> {
    driver.send(Stores::INPUT, "key", side)?;
    Ok(driver.take(Stores::COUNTS)?.into_iter().flat_map(|(_, counts)| counts).collect())
}

#[test]
fn a_declared_store_is_shared_and_each_use_has_its_own_private_stores() -> Result<()> {
    let mut driver = TestDriver::<Stores>::new()?;
    assert_eq!(count(&mut driver, LEFT)?, [1, 1, 1, 1]);
    assert_eq!(count(&mut driver, RIGHT)?, [2, 1, 1, 1]);
    assert_eq!(count(&mut driver, LEFT)?, [3, 2, 2, 2]);
    assert_eq!(driver.get::<SharedCount>("key")?, Some(3));
    Ok(())
}

#[test]
fn only_a_store_without_a_changelog_is_lost_with_the_disk() -> Result<()> {
    let mut driver = TestDriver::<Stores>::new()?;
    count(&mut driver, LEFT)?;
    driver.restart()?;
    assert_eq!(count(&mut driver, LEFT)?, [2, 2, 1, 2]);
    Ok(())
}

#[test]
fn only_a_store_with_a_ttl_forgets() -> Result<()> {
    let mut driver = TestDriver::<Stores>::new()?;
    count(&mut driver, LEFT)?;
    driver.advance(secs(11))?;
    assert_eq!(count(&mut driver, LEFT)?, [2, 2, 2, 1]);
    Ok(())
}

/// Stands for a client: each instance notes its address.
type Connections = Arc<Mutex<Vec<String>>>;

fn connect(connections: &Connections, host: &str, port: u16) -> Result<String> {
    if port == 0 {
        return Err("no such port".into());
    }
    let address = format!("{host}:{port}");
    connections.lock().unwrap().push(address.clone());
    Ok(address)
}

/// Forwards values up to a limit with its address and their number, and sends the others elsewhere.
#[processor(input = (String, i64), output = (String, String))]
struct Screen {
    #[param]
    limit: i64,
    #[output]
    rejects: Output<String, i64>,
    #[param]
    connections: Connections,
    #[setting(default = "localhost")]
    host: String,
    #[setting(name = "service.port")]
    port: u16,
    #[metric]
    rejected: Counter,
    #[init(connect(&connections, &host, port)?)]
    address: String,
    passed: u32,
}

impl Processor for Screen {
    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        if record.value > self.limit {
            self.rejected.increment();
            cx.send(self.rejects, record.key, record.value);
        } else {
            self.passed += 1;
            cx.forward(record.key, format!("{} #{}", self.address, self.passed));
        }
        Ok(())
    }
}

#[value_mapper(input = String, output = String)]
struct Decorate {
    #[param]
    prefix: &'static str,
    #[setting]
    suffix: Option<String>,
    #[metric]
    decorated: Counter,
    #[init(prefix.to_uppercase())]
    loud: String,
}

impl ValueMapper for Decorate {
    fn map(&self, text: String) -> Result<String> {
        self.decorated.increment();
        Ok(format!("{}{} {text}{}", self.prefix, self.loud, self.suffix.as_deref().unwrap_or_default()))
    }
}

#[topology(application_id = "screening")]
struct Screening {
    #[topic("in")]
    input: Input<String, i64>,
    #[topic("passed")]
    passed: Output<String, String>,
    #[topic("rejects")]
    rejects: Output<String, i64>,
    #[setting(name = "limit.base")]
    base: i64,
    #[setting]
    factor: i64,
    #[metric]
    read: Counter,
    #[init(base.checked_mul(factor).ok_or("the limit overflows")?)]
    limit: i64,
    connections: Connections,
}

impl Topology for Screening {
    fn build(self) -> Result<()> {
        self.input
            .stream()
            .peek(move |_, _| self.read.increment())
            .apply("screen", Screen::supplier(self.limit, self.rejects, self.connections))
            .apply("decorate", Decorate::supplier("a"))
            .to(self.passed);
        Ok(())
    }
}

fn required() -> Config {
    Config::default().set("limit.base", 5).set("factor", 2).set("screen.service.port", 80)
}

fn start(config: Config) -> Result<TestDriver<Screening>> {
    TestDriver::with(config, |_| {})
}

fn refusal(config: Config) -> String {
    start(config).err().expect("it should not start").to_string()
}

#[test]
fn params_outputs_defaults_and_metrics_reach_their_fields() -> Result<()> {
    let mut driver = start(required())?;
    for value in [10, 11, 3] {
        driver.send(Screening::INPUT, "key", value)?;
    }
    let passed = [("key".into(), "aA localhost:80 #1".into()), ("key".into(), "aA localhost:80 #2".into())];
    assert_eq!(driver.take(Screening::PASSED)?, passed);
    assert_eq!(driver.take(Screening::REJECTS)?, [("key".into(), 11)]);
    let counters = ["read", "screen.rejected", "decorate.decorated"].map(|name| driver.counter(name));
    assert_eq!(counters, [Some(3), Some(1), Some(2)]);
    Ok(())
}

#[test]
fn a_component_reads_its_settings_under_the_name_given_to_apply() -> Result<()> {
    let mut driver = start(required().set("screen.host", "far").set("decorate.suffix", "!"))?;
    driver.send(Screening::INPUT, "key", 1)?;
    assert_eq!(driver.take(Screening::PASSED)?, [("key".into(), "aA far:80 #1!".into())]);
    Ok(())
}

#[test]
fn a_components_text_setting_keeps_its_spaces() -> Result<()> {
    let mut driver = start(required().set("decorate.suffix", " ! "))?;
    driver.send(Screening::INPUT, "key", 1)?;
    assert_eq!(driver.take(Screening::PASSED)?, [("key".into(), "aA localhost:80 #1 ! ".into())]);
    Ok(())
}

#[test]
fn init_runs_once_for_each_task() -> Result<()> {
    let connections = Connections::default();
    let mut driver = TestDriver::<Screening>::with(required(), |app| app.connections = connections.clone())?;
    driver.send(Screening::INPUT, "key", 1)?;
    assert_eq!(*connections.lock().unwrap(), ["localhost:80"; 3]);
    Ok(())
}

#[test]
fn a_failing_init_stops_the_start_with_its_cause() {
    let said = refusal(required().set("screen.service.port", 0));
    assert!(said.contains("`screen`") && said.contains("no such port"), "{said}");
    let said = refusal(required().set("factor", i64::MAX));
    assert!(said.contains("the limit overflows"), "{said}");
}

#[test]
fn all_of_a_topologys_bad_settings_are_reported_together() {
    let said = refusal(Config::default().set("factor", "two").set("topic.passed", "renamed"));
    assert!(said.contains("`limit.base` is missing") && said.contains("`factor`"), "{said}");
    assert!(!said.contains("topic.passed"), "{said}");
}

#[test]
fn a_bad_setting_of_the_topology_does_not_make_a_components_setting_unknown() {
    let said = refusal(required().set("factor", "two"));
    assert!(said.contains("`factor`") && !said.contains("screen.service.port"), "{said}");
}

#[test]
fn a_components_missing_setting_is_reported_before_the_start() {
    let said = refusal(Config::default().set("limit.base", 5).set("factor", 2));
    assert!(said.contains("`screen.service.port` is missing"), "{said}");
}

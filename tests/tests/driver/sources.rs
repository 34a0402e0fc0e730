//! Inputs of several topics, and how long a task waits for one.

use streams_core::prelude::*;

#[topology(application_id = "sources")]
struct App {
    #[topic("orders-eu, orders-us")]
    orders: Input<String, i64>,
    #[topic("/clicks-.*/")]
    clicks: Input<String, i64>,
    #[topic("totals")]
    totals: Output<String, i64>,
    #[topic("seen")]
    seen: Output<String, String>,
    #[topic("minutes")]
    minutes: Output<Windowed<String>, i64>,
}

/// Numbers the records of its task, which only one instance for all topics can.
#[processor(input = (String, i64), output = (String, String))]
struct Number(i64);

impl Processor for Number {
    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        self.0 += 1;
        let text = format!("{} of {}", self.0, cx.origin().ok_or("no origin")?.topic);
        cx.forward(record.key, text);
        Ok(())
    }
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.orders.stream().group_by_key().sum("totals", |amount| *amount).updates().to(self.totals);
        self.clicks.stream().apply("number", Number::supplier()).to(self.seen);
        let minutes = Windows::tumbling(secs(60)).grace(secs(0));
        self.clicks.stream().group_by_key().windowed_by(minutes).count("minutes").on_close().to(self.minutes);
        Ok(())
    }
}

fn values<K, V>(records: Vec<(K, V)>) -> Vec<V> {
    records.into_iter().map(|(_, value)| value).collect()
}

fn refusal<A: Topology>(key: &str, value: &str) -> String {
    TestDriver::<A>::with(Config::default().set(key, value), |_| {}).err().expect("a refusal").to_string()
}

#[test]
fn the_topics_of_a_list_feed_one_state() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    driver.send(App::ORDERS, "a", 1)?;
    driver.send_to(App::ORDERS, "orders-us", "a", 10)?;
    driver.send_to(App::ORDERS, "orders-eu", "a", 100)?;
    assert_eq!(values(driver.take(App::TOTALS)?), [1, 11, 111]);
    let stray = driver.send_to(App::ORDERS, "clicks-web", "a", 1).unwrap_err().to_string();
    assert_eq!(stray, "`clicks-web` is not a topic of the input `orders`");
    Ok(())
}

#[test]
fn a_pattern_reads_topics_as_they_appear_and_once_through_restarts() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    for topic in ["clicks-web", "clicks-app", "clicks-web"] {
        driver.send_to(App::CLICKS, topic, "a", 0)?;
    }
    // A new topic reopens the task, with a new processor.
    assert_eq!(values(driver.take(App::SEEN)?), ["1 of clicks-web", "1 of clicks-app", "2 of clicks-web"]);
    driver.restart()?;
    driver.send_to(App::CLICKS, "clicks-tv", "a", 0)?;
    assert_eq!(values(driver.take(App::SEEN)?), ["1 of clicks-tv"]);
    driver.end_input()?;
    assert_eq!(values(driver.take(App::MINUTES)?), [4]);
    Ok(())
}

#[test]
fn a_pattern_matches_whole_names_and_no_internal_topic() -> Result<()> {
    let mut driver = TestDriver::<App>::with(Config::default().set("topic.clicks", "/{application.id}-.*/"), |_| {})?;
    driver.send_to(App::CLICKS, "sources-web", "a", 0)?;
    for other in ["my-sources-web", "sources-totals-changelog", "sources-group-control"] {
        assert!(driver.send_to(App::CLICKS, other, "a", 0).is_err(), "{other}");
    }
    assert!(driver.send(App::CLICKS, "a", 0).unwrap_err().to_string().contains("`send_to`"));
    assert_eq!(values(driver.take(App::SEEN)?), ["1 of sources-web"]);
    driver.send_to(App::CLICKS, "sources-access-control", "a", 0)?;
    assert_eq!(values(driver.take(App::SEEN)?), ["1 of sources-access-control"]);
    Ok(())
}

#[test]
fn mistakes_in_lists_and_patterns_are_named() {
    for (key, value, expected) in [
        ("topic.clicks", "/clicks-(/", "the pattern of the input `clicks` is not valid"),
        ("topic.clicks", "/a)|(b/", "the pattern of the input `clicks` is not valid"),
        ("topic.clicks", "/tot.*/", "the pattern `/tot.*/` matches `totals`"),
        ("topic.clicks", "/orders-e./", "matches `orders-eu`"),
        ("topic.orders", "a,,b", "`` is not a valid topic name"),
        ("topic.totals", "a,b", "`a,b` is not a valid topic name"),
    ] {
        let refusal = refusal::<App>(key, value);
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_topic_that_two_patterns_match_stops_the_application() -> Result<()> {
    let mut driver = TestDriver::<App>::with(Config::default().set("topic.orders", "/.*-web/"), |_| {})?;
    let error = driver.send_to(App::ORDERS, "clicks-web", "a", 1).unwrap_err().to_string();
    assert!(error.contains("topic `clicks-web` matches both `/.*-web/` and `/clicks-.*/`"), "{error}");
    Ok(())
}

#[topology(application_id = "lookup")]
struct Lookup {
    #[topic("orders")]
    orders: Input<String, i64>,
    #[topic("prices")]
    prices: Input<String, Option<i64>>,
    #[topic("extras")]
    extras: Input<String, Option<i64>>,
    #[topic("costs")]
    costs: Output<String, Option<i64>>,
    #[setting(default = false)]
    with_extras: bool,
}

impl Topology for Lookup {
    fn build(self) -> Result<()> {
        let costs = self.orders.stream().left_join("costs", &self.prices.table(), |n, price| price.map(|it| n * it));
        if self.with_extras { costs.merge(self.extras.stream()) } else { costs }.to(self.costs);
        Ok(())
    }
}

#[test]
fn several_topics_are_no_table_and_a_pattern_shares_no_task_with_a_store() {
    for names in ["a,b", "/prices-.*/"] {
        assert!(refusal::<Lookup>("topic.prices", names).contains("use `stream().to_table(name)`"));
    }
    let config = Config::default().set("topic.extras", "/extras-.*/").set("with_extras", true);
    let refusal = TestDriver::<Lookup>::with(config, |_| {}).err().unwrap().to_string();
    assert!(refusal.contains("cannot share tasks with the store `prices-table`"), "{refusal}");
}

fn waiting(limit: i64) -> Result<TestDriver<Lookup>> {
    TestDriver::with(Config::default().set("max.task.idle.ms", limit), |_| {})
}

#[test]
fn a_task_waits_once_for_an_empty_input() -> Result<()> {
    let mut driver = waiting(1000)?;
    driver.send_at(Lookup::ORDERS, "pear", 3, Timestamp(20))?;
    driver.advance(millis(999))?;
    driver.send_at(Lookup::PRICES, "pear", 2, Timestamp(10))?;
    driver.advance(millis(999))?;
    assert_eq!(driver.take(Lookup::COSTS)?, []);
    driver.advance(millis(1))?;
    assert_eq!(values(driver.take(Lookup::COSTS)?), [Some(6)]);
    driver.send_at(Lookup::ORDERS, "pear", 4, Timestamp(30))?;
    assert_eq!(values(driver.take(Lookup::COSTS)?), [Some(8)]);
    Ok(())
}

#[test]
fn records_that_wait_for_an_empty_input_are_all_processed_at_the_end() -> Result<()> {
    let mut driver = waiting(1000)?;
    (0..1100).try_for_each(|count| driver.send(Lookup::ORDERS, "pear", count))?;
    assert_eq!(driver.take(Lookup::COSTS)?, []);
    driver.end_input()?;
    assert_eq!(driver.take(Lookup::COSTS)?.len(), 1100);
    Ok(())
}

#[test]
fn without_a_wait_a_record_goes_at_once() -> Result<()> {
    for limit in [0, -1] {
        let mut driver = waiting(limit)?;
        driver.send(Lookup::ORDERS, "pear", 3)?;
        assert_eq!(values(driver.take(Lookup::COSTS)?), [None]);
    }
    assert!(refusal::<Lookup>("max.task.idle.ms", "-2").contains("from -1"));
    Ok(())
}

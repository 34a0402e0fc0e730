//! Global tables in processors, processors on tables, and joins that wait for late rows.

use streams_core::prelude::*;

#[state_store(name = "rates", ttl = secs(3600))]
struct Rates(VersionedStore<String, i64>);

/// Forwards each rule that a text contains.
#[processor(input = (String, String), output = (String, i64))]
struct Screen {
    #[global]
    rules: GlobalStore<String, i64>,
}

impl Processor for Screen {
    fn process(&mut self, record: Record<String, String>, cx: &mut Context<Self>) -> Result<()> {
        self.rules.for_each(|word, score| {
            if record.value.contains(word) {
                cx.forward(word.clone(), *score);
            }
        });
        Ok(())
    }
}

/// Gives every row one key.
#[processor(input = (String, Option<i64>), output = (String, Option<i64>))]
struct Latest;

impl Processor for Latest {
    fn process(&mut self, record: Record<String, Option<i64>>, cx: &mut Context<Self>) -> Result<()> {
        cx.forward("latest".into(), record.value);
        Ok(())
    }
}

#[topology(application_id = "lookups")]
struct App {
    #[topic("rules")]
    rules: Input<String, Option<i64>>,
    #[topic("texts")]
    texts: Input<String, String>,
    #[topic("rates")]
    rates: Input<String, Option<i64>>,
    #[topic("orders")]
    orders: Input<String, i64>,
    #[topic("stock")]
    stock: Input<String, Option<i64>>,
    #[topic("asks")]
    asks: Input<String, i64>,
    #[topic("out")]
    out: Output<String, i64>,
    #[topic("since")]
    since: Output<Windowed<String>, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.texts.stream().apply("screen", Screen::supplier(self.rules.global_table())).to(self.out);
        let rates = self.rates.stream().to_table(Rates::store());
        self.orders.stream().delay("waiting", millis(10)).join("priced", &rates, |n, rate| n * rate).to(self.out);
        let latest = self.stock.table().apply("latest", Latest::supplier());
        self.asks.stream().join("asked", &latest, |_, count| *count).to(self.out);
        let all = self.asks.stream().group_by(|_, _| "all".to_owned());
        all.windowed_by(Windows::unlimited(Timestamp(100))).count("since").on_close().to(self.since);
        Ok(())
    }
}

fn take(driver: &mut TestDriver<App>) -> Result<Vec<i64>> {
    Ok(driver.take(App::OUT)?.into_iter().map(|(_, value)| value).collect())
}

#[test]
fn a_processor_in_any_task_sees_all_of_a_global_table() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    driver.send(App::RULES, "free", 5)?;
    driver.send(App::RULES, "money", 9)?;
    driver.restart()?;
    ["a", "b", "c", "d"].into_iter().try_for_each(|key| driver.send(App::TEXTS, key, "free beer"))?;
    driver.send(App::RULES, "free", None)?;
    driver.send(App::TEXTS, "a", "free money")?;
    assert_eq!(take(&mut driver)?, [5, 5, 5, 5, 9]);
    Ok(())
}

#[test]
fn a_delayed_record_meets_a_row_that_came_after_it() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    driver.send_at(App::RATES, "eur", 1, Timestamp(0))?;
    driver.send_at(App::ORDERS, "eur", 7, Timestamp(105))?;
    driver.send_at(App::ORDERS, "eur", 2, Timestamp(99))?;
    driver.restart()?;
    driver.send_at(App::ORDERS, "eur", 3, Timestamp(105))?;
    driver.send_at(App::RATES, "eur", 10, Timestamp(100))?;
    driver.send_at(App::ORDERS, "eur", 4, Timestamp(114))?;
    assert_eq!(take(&mut driver)?, [2]);
    driver.send_at(App::ORDERS, "eur", 5, Timestamp(115))?;
    assert_eq!(take(&mut driver)?, [70, 30]);
    driver.send_at(App::ORDERS, "eur", 6, Timestamp(50))?;
    assert_eq!(take(&mut driver)?, [6]);
    driver.end_input()?;
    assert_eq!(take(&mut driver)?, [40, 50]);
    Ok(())
}

#[test]
fn a_processor_that_changes_a_tables_keys_still_gives_a_table() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    for (count, item) in (1..).zip(["a", "b", "c", "d", "e"]) {
        driver.send(App::STOCK, item, count)?;
        driver.send(App::ASKS, "latest", 0)?;
    }
    assert_eq!(take(&mut driver)?, [1, 2, 3, 4, 5]);
    Ok(())
}

#[test]
fn an_unlimited_window_counts_from_its_start_and_is_never_late() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    [99, 100, 1 << 40, 101, 0].into_iter().try_for_each(|time| driver.send_at(App::ASKS, "a", 0, Timestamp(time)))?;
    driver.restart()?;
    assert_eq!(driver.take(App::SINCE)?, []);
    driver.end_input()?;
    let window = Windowed { key: "all".to_owned(), start: Timestamp(100), end: Timestamp::MAX };
    assert_eq!(driver.take(App::SINCE)?, [(window, 3)]);
    Ok(())
}

#[topology(application_id = "endless")]
struct Endless {
    #[topic("in")]
    input: Input<String, i64>,
    #[topic("out")]
    out: Output<String, i64>,
}

impl Topology for Endless {
    fn build(self) -> Result<()> {
        let counts = self.input.stream().group_by_key().windowed_by(Windows::unlimited(Timestamp(0))).count("all");
        counts.suppress("quiet", millis(10)).map(|window, count| (window.key, count.unwrap_or(0))).to(self.out);
        Ok(())
    }
}

#[test]
fn the_watermark_passes_an_unlimited_window() -> Result<()> {
    let mut driver = TestDriver::<Endless>::new()?;
    [100, 200].into_iter().try_for_each(|time| driver.send_at(Endless::INPUT, "a", 0, Timestamp(time)))?;
    assert_eq!(driver.take(Endless::OUT)?, [("a".to_owned(), 2)]);
    Ok(())
}

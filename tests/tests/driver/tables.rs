//! Tables, and stores with history.

use streams_core::prelude::*;

#[state_store(name = "rates", ttl = secs(10))]
struct Rates(VersionedStore<String, i64>);

#[state_store(name = "recent", ttl = secs(10))]
struct Recent(KeyValueStore<String, i64>);

#[state_store(name = "endless")]
struct Endless(VersionedStore<String, i64>);

/// Answers with the latest rate, and the one at the time that the record's value gives.
#[processor(input = (String, i64), output = (String, String))]
struct Ask {
    #[store]
    rates: Rates,
}

impl Processor for Ask {
    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        let (latest, then) =
            (self.rates.get(&record.key)?, self.rates.get_as_of(&record.key, Timestamp(record.value))?);
        cx.forward(record.key, format!("{latest:?} {then:?}"));
        Ok(())
    }
}

#[topology(application_id = "tables")]
struct App {
    #[topic("rates")]
    rates: Input<String, Option<i64>>,
    #[topic("questions")]
    questions: Input<String, i64>,
    #[topic("answers")]
    answers: Output<String, String>,
    #[topic("latest")]
    latest: Output<String, Option<i64>>,
    #[topic("recent")]
    recent: Output<String, Option<i64>>,
    #[setting(default = "false")]
    endless: bool,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.rates.stream().to_table(Rates::store()).to_stream().to(self.latest);
        self.rates.stream().to_table(Recent::store()).to_stream().to(self.recent);
        self.questions.stream().apply("ask", Ask::supplier()).to(self.answers);
        if self.endless {
            self.rates.stream().to_table(Endless::store());
        }
        Ok(())
    }
}

fn ask(driver: &mut TestDriver<App>, about: i64, now: i64) -> Result<String> {
    driver.send_at(App::QUESTIONS, "eur", about, Timestamp(now))?;
    Ok(driver.take(App::ANSWERS)?.remove(0).1)
}

fn rate(driver: &mut TestDriver<App>, rate: Option<i64>, time: i64) -> Result<()> {
    driver.send_at(App::RATES, "eur", rate, Timestamp(time))
}

#[test]
fn a_versioned_store_fits_late_updates_into_its_history() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    for (value, time) in [(Some(1), 100), (Some(4), 400), (Some(2), 200), (None, 300), (Some(5), 400)] {
        rate(&mut driver, value, time)?;
    }
    driver.restart()?;
    for (time, then) in [(99, None), (100, Some(1)), (199, Some(1)), (200, Some(2)), (399, None), (400, Some(5))] {
        assert_eq!(ask(&mut driver, time, 500)?, format!("Some(5) {then:?}"));
    }
    let latest = driver.take(App::LATEST)?.into_iter().map(|(_, rate)| rate);
    assert_eq!(Vec::from_iter(latest), [Some(1), Some(4), Some(5)]);
    Ok(())
}

#[test]
fn a_version_lasts_for_the_ttl_after_it_is_superseded_and_the_latest_for_ever() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    rate(&mut driver, Some(1), 0)?;
    rate(&mut driver, Some(2), 50_000)?;
    assert_eq!(ask(&mut driver, 1, 59_999)?, "Some(2) Some(1)");
    assert_eq!(ask(&mut driver, 1, 60_000)?, "Some(2) None");
    driver.restart()?;
    assert_eq!(ask(&mut driver, 50_000, 9_000_000)?, "Some(2) Some(2)");
    Ok(())
}

#[test]
fn a_versioned_store_must_say_how_long_it_keeps_history() {
    let refusal = TestDriver::<App>::with(Config::default().set("endless", true), |_| {}).err().unwrap().to_string();
    assert!(refusal.contains("`endless`") && refusal.contains("ttl ="), "{refusal}");
}

#[test]
fn a_row_that_expires_is_a_delete() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    rate(&mut driver, Some(1), 0)?;
    ask(&mut driver, 0, 10_000)?;
    assert_eq!(driver.take(App::RECENT)?, [("eur".into(), Some(1)), ("eur".into(), None)]);
    Ok(())
}

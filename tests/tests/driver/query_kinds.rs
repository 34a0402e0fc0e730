//! Queries of sessions, versions and global tables, and the limits of a result.

use std::collections::BTreeMap;

use streams_core::Session;
use streams_core::prelude::*;

#[state_store(name = "visits")]
struct Visits(SessionStore<String, i64>);

#[state_store(name = "prices", ttl = secs(100))]
struct Prices(VersionedStore<String, i64>);

#[state_store(name = "notes", in_memory, changelog = false)]
struct Notes(KeyValueStore<i64, String>);

#[topology(application_id = "kinds")]
struct App {
    #[topic("clicks")]
    clicks: Input<String, ()>,
    #[topic("prices")]
    prices: Input<String, Option<i64>>,
    #[topic("places")]
    places: Input<String, Option<String>>,
    /// How many notes to write, and how long each is.
    #[topic("orders")]
    orders: Input<i64, i64>,
}

#[processor(input = (i64, i64), output = (i64, i64))]
struct Write {
    #[store]
    notes: Notes,
}

impl Processor for Write {
    fn process(&mut self, record: Record<i64, i64>, _: &mut Context<Self>) -> Result<()> {
        (0..record.key).try_for_each(|key| self.notes.put(key, "x".repeat(record.value as usize)))
    }
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let sessions = Sessions::with_gap(millis(10)).grace(secs(60));
        self.clicks.stream().group_by_key().windowed_by(sessions).count(Visits::store());
        self.prices.stream().to_table(Prices::store()).updates().for_each(|_, _| {});
        self.places.global_table().queryable("places");
        self.orders.stream().apply("write", Write::supplier()).for_each(|_, _| {});
        Ok(())
    }
}

#[test]
fn sessions_are_chosen_by_key_and_by_overlap() -> Result<()> {
    let mut driver = TestDriver::new()?;
    let visits = driver.query::<Visits>()?;
    for (user, time) in [("a", 10), ("a", 30), ("a", 20), ("a", 50), ("a", 70), ("ab", 30), ("", 30)] {
        driver.send_at(App::CLICKS, user, (), Timestamp(time))?;
    }
    let all = [(10, 30, 3), (50, 50, 1), (70, 70, 1)]
        .map(|(start, end, count)| (Session { start: Timestamp(start), end: Timestamp(end) }, count));
    assert_eq!(driver.wait(visits.sessions("a", ..))?, all);
    assert_eq!(driver.wait(visits.sessions("a", Timestamp(30)..=Timestamp(50)))?, all[..2]);
    assert_eq!(driver.wait(visits.sessions("a", Timestamp(15)..Timestamp(16)))?, all[..1]);
    assert_eq!(driver.wait(visits.sessions("a", Timestamp(31)..Timestamp(50)))?, []);
    assert_eq!(driver.wait(visits.sessions("a", Timestamp(25)..Timestamp(15)))?, []);
    Ok(())
}

#[test]
fn a_version_is_found_by_time_until_it_expires() -> Result<()> {
    let mut driver = TestDriver::new()?;
    let (prices, history) = (driver.query::<Prices>()?, [(10, Some(1)), (30, None), (20, Some(2)), (40, Some(4))]);
    driver.send_at(App::PRICES, "te", 9, Timestamp(1))?;
    history.into_iter().try_for_each(|(time, price)| driver.send_at(App::PRICES, "tea", price, Timestamp(time)))?;
    for (time, price) in [(9, None), (10, Some(1)), (29, Some(2)), (30, None), (99, Some(4))] {
        assert_eq!(driver.wait(prices.as_of("tea", Timestamp(time)))?, price);
    }
    let middle = BTreeMap::from([(Timestamp(20), Some(2)), (Timestamp(30), None)]);
    assert_eq!(driver.wait(prices.versions("tea", Timestamp(11)..Timestamp(40)))?, middle);

    driver.send_at(App::PRICES, "tea", 5, Timestamp(100_025))?;
    driver.restart()?;
    assert_eq!(driver.wait(prices.latest("tea"))?, Some(5));
    assert_eq!(driver.wait(prices.as_of("tea", Timestamp(10)))?, None);
    assert_eq!(driver.wait(prices.as_of("tea", Timestamp(20)))?, Some(2));
    Ok(())
}

#[test]
fn a_global_table_that_nothing_joins_can_be_read() -> Result<()> {
    let mut driver = TestDriver::new()?;
    let places = driver.query_global(App::PLACES)?;
    ["a", "b"].into_iter().try_for_each(|key| driver.send(App::PLACES, key, key.to_uppercase()))?;
    driver.restart()?;
    driver.send(App::PLACES, "a", None)?;
    assert_eq!([places.get("a")?, places.get("b")?], [None, Some("B".to_owned())]);
    assert!(driver.query_global(App::PRICES).is_err_and(|error| error.to_string().contains("call `queryable`")));
    Ok(())
}

#[test]
fn a_result_with_too_many_entries_or_bytes_is_refused() -> Result<()> {
    for (count, length, complaint) in [(100_001, 0, "over 100000 entries"), (65, 1 << 20, "over 64 MiB")] {
        let mut driver = TestDriver::new()?;
        driver.send(App::ORDERS, count, length)?;
        let notes = driver.query::<Notes>()?;
        assert!(driver.wait(notes.range(..)).is_err_and(|error| error.to_string().contains(complaint)));
        assert_eq!(driver.wait(notes.limit(3).range(..))?.len(), 3);
    }
    Ok(())
}

//! Typed queries and metrics, under the driver.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::time::Duration;

use streams_core::prelude::*;
use streams_core::{WindowStore, Windows};

#[message(json)]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Shop {
    name: String,
}

#[state_store(name = "by-item")]
struct ByItem(KeyValueStore<String, i64>);

/// Its records are placed by their JSON keys.
#[state_store(name = "by-shop", in_memory)]
struct ByShop(KeyValueStore<Shop, i64>);

/// Several partitions can hold one of its keys.
#[state_store(name = "stock", ttl = secs(86_400))]
struct Stock(KeyValueStore<String, i64>);

#[state_store(name = "visits")]
struct Visits(WindowStore<(Shop, String), ()>);

#[state_store(name = "hourly", queryable)]
struct Hourly(WindowStore<String, i64>);

#[state_store(name = "hourly-by-shop")]
struct HourlyByShop(WindowStore<(String, String), i64>);

#[state_store(name = "unused")]
struct Unused(KeyValueStore<String, i64>);

#[processor(input = (Shop, String), output = (Shop, String))]
struct Sell {
    #[store]
    stock: Stock,
    #[store]
    visits: Visits,
}

impl Processor for Sell {
    fn process(&mut self, record: Record<Shop, String>, _: &mut Context<Self>) -> Result<()> {
        self.stock.update(&record.value, |stock| *stock -= 1)?;
        self.visits.put((record.key, record.value), record.timestamp, ())
    }
}

#[topology(application_id = "shops")]
struct App {
    #[topic("sales")]
    sales: Input<Shop, String>,
    #[topic("teas")]
    teas: Output<Shop, String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let (sales, hours) =
            (self.sales.stream(), || Windows::tumbling(minutes(60)).grace(minutes(5)).retain(minutes(30)));
        let by_item = || sales.clone().group_by(|_, item| item.clone());
        by_item().count(ByItem::store());
        by_item().windowed_by(hours()).count(Hourly::store());
        let by_both = sales.clone().group_by(|shop, item| (shop.name.clone(), item.clone()));
        by_both.windowed_by(hours()).count(HourlyByShop::store());
        sales.clone().group_by_key().count(ByShop::store());
        sales.clone().apply("sell", Sell::supplier()).for_each(|_, _| {});
        sales.filter(|_, item| item == "tea").to(self.teas);
        Ok(())
    }
}

fn minutes(count: u64) -> Duration {
    secs(60 * count)
}

fn shop(name: impl ToString) -> Shop {
    Shop { name: name.to_string() }
}

fn sell(driver: &mut TestDriver<App>, sales: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Result<()> {
    driver.batch(|driver| {
        sales.into_iter().try_for_each(|(at, item)| driver.send(App::SALES, shop(at), item.to_string()))
    })
}

#[test]
fn a_key_is_found_wherever_its_records_were_placed() -> Result<()> {
    let mut driver = TestDriver::new()?;
    sell(&mut driver, (0..20).map(|number| (number, format!("item-{number}"))))?;
    let (items, shops) = (driver.query::<ByItem>()?, driver.query::<ByShop>()?);
    for restart in [false, true] {
        restart.then(|| driver.restart()).transpose()?;
        for number in 0..20 {
            assert_eq!(driver.wait(items.get(format!("item-{number}")))?, Some(1));
            assert_eq!(driver.wait(shops.get(shop(number)))?, Some(1));
        }
        assert_eq!(driver.wait(items.get("absent"))?, None);
    }
    Ok(())
}

#[test]
fn ranges_agree_with_a_sorted_map() -> Result<()> {
    let (mut driver, mut random, mut model) = (TestDriver::new()?, fastrand::Rng::with_seed(1), BTreeMap::new());
    let items: Vec<_> = (0..300).map(|_| random.u32(..200).to_string()).collect();
    items.iter().for_each(|item| *model.entry(item.clone()).or_insert(0) += 1);
    sell(&mut driver, items.iter().enumerate())?;
    let query = driver.query::<ByItem>()?;
    for _ in 0..200 {
        let bounds = [(); 2].map(|()| random.u32(..200).to_string()).map(|key| match random.u8(..3) {
            0 => Bound::Included(key),
            1 => Bound::Excluded(key),
            _ => Bound::Unbounded,
        });
        let (range, limit) = (<(_, _)>::from(bounds), random.usize(..200));
        let within =
            model.clone().into_iter().filter(|(key, _)| std::ops::RangeBounds::<String>::contains(&range, key));
        let expected: Vec<_> = within.take(limit).collect();
        assert_eq!(driver.wait(query.limit(limit).range(range))?, expected);
    }
    Ok(())
}

#[test]
fn a_store_with_keys_of_its_own_is_routed_by_the_records_key() -> Result<()> {
    let mut driver = TestDriver::new()?;
    sell(&mut driver, (0..20).map(|number| (number, "tea")))?;
    let stock = driver.query::<Stock>()?;
    let all = driver.wait(stock.range(..))?;
    assert_eq!((all.len(), all.iter().map(|entry| entry.1).sum::<i64>()), (3, -20));
    assert_eq!(driver.wait(stock.in_partition(2).get("tea"))?, Some(all[2].1));

    sell(&mut driver, [(7, "jam")])?;
    assert_eq!(driver.wait(stock.routed_by(&shop(7)).get("jam"))?, Some(-1));
    assert_eq!(driver.wait(stock.local().get("jam"))?, Some(-1));
    let refusal = |driver: &mut TestDriver<App>, query: streams_core::Query<Stock>| {
        driver.wait(query.get("tea")).unwrap_err().to_string()
    };
    assert!(refusal(&mut driver, stock.clone()).contains("call `routed_by`"));
    assert!(refusal(&mut driver, stock.local()).contains("3 partitions"));
    assert!(refusal(&mut driver, stock.in_partition(3)).contains("partitions 0 to 2"));
    assert!(driver.query::<Unused>().is_err_and(|error| error.to_string().contains("does not use the store")));

    driver.advance(secs(86_400))?;
    sell(&mut driver, [(7, "tea")])?;
    assert_eq!(driver.wait(stock.routed_by(&shop(7)).range(..))?, [("tea".into(), -1)]);
    Ok(())
}

#[test]
fn windows_default_to_all_that_are_kept_up_to_now() -> Result<()> {
    let mut driver = TestDriver::new()?;
    let (midnight, hourly) = (driver.now(), driver.query::<Hourly>()?);
    let hour = |hour: u64| midnight + minutes(60 * hour);
    driver.advance(minutes(17 * 60 + 59))?;
    sell(&mut driver, [("a", "tea")])?;
    driver.advance(minutes(1))?;
    sell(&mut driver, [("a", "tea"), ("b", "tea"), ("b", "teas")])?;
    let both = BTreeMap::from([(hour(17), 1), (hour(18), 2)]);
    assert_eq!(driver.wait(hourly.windows("tea", ..))?, both);

    // At 19:16, an hour, 5 minutes' grace and 30 of retention make the starts from 18:00 to 20:00.
    driver.advance(minutes(76))?;
    assert_eq!(driver.wait(hourly.windows("tea", ..))?, [(hour(18), 2)].into());
    assert_eq!(driver.wait(hourly.windows("tea", ..=hour(17) + minutes(1)))?, both);
    assert_eq!(driver.wait(hourly.windows("tea", hour(17)..hour(18)))?, [(hour(17), 1)].into());
    assert_eq!(driver.wait(hourly.windows("tea", hour(19)..hour(18)))?, [].into());
    Ok(())
}

#[test]
fn a_composite_query_gives_one_primarys_windows_by_start_and_secondary() -> Result<()> {
    let mut driver = TestDriver::new()?;
    let first = driver.now();
    sell(&mut driver, [("a", "jam"), ("a", "tea"), ("a", "tea"), ("a", "yam"), ("ab", "tea"), ("", "tea")])?;
    driver.advance(minutes(60))?;
    let second = driver.now();
    sell(&mut driver, [("a", "tea")])?;

    let (counts, visits) = (driver.query::<HourlyByShop>()?, driver.query::<Visits>()?);
    let window =
        |counts: &[(&str, i64)]| BTreeMap::from_iter(counts.iter().map(|&(item, count)| (item.to_owned(), count)));
    let all = [(first, window(&[("jam", 1), ("tea", 2), ("yam", 1)])), (second, window(&[("tea", 1)]))];
    assert_eq!(driver.wait(counts.composite("a", .., ..))?, all.clone().into());
    assert_eq!(driver.wait(counts.composite("a", .., second..))?, [all[1].clone()].into());
    let some = counts.composite("a", "jam".to_owned().."yam".to_owned(), ..second);
    assert_eq!(driver.wait(some)?, [(first, window(&[("jam", 1), ("tea", 2)]))].into());
    let routed = driver.wait(visits.composite(shop("a"), "tea".to_owned()..="tea".to_owned(), ..))?;
    assert_eq!(Vec::from_iter(routed.into_keys()), [first, second]);
    Ok(())
}

#[test]
fn metrics_are_exact_at_once() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    sell(&mut driver, [("a", "tea"), ("a", "jam"), ("a", "tea")])?;
    assert_eq!(driver.metric("streams_consumed_records_total", &[("topic", "sales")]), Some(3.0));
    assert_eq!(driver.metric("streams_produced_records_total", &[("topic", "teas")]), Some(2.0));
    assert_eq!(driver.metric("streams_operator_records_total", &[("node", "0")]), Some(3.0));
    assert_eq!(driver.metric("streams_committed_offset", &[("topic", "sales")]), Some(3.0));
    assert_eq!(driver.metric("streams_lag_offsets", &[]), Some(0.0));
    assert_eq!(driver.metric("streams_state", &[("state", "running")]), Some(1.0));
    assert_eq!(driver.metric("streams_no_such_total", &[]), None);

    driver.advance(minutes(120))?;
    assert_eq!(driver.metric("streams_task_idle_seconds", &[("task", "0_0")]), Some(7200.0));
    sell(&mut driver, [("a", "tea")])?;
    let closed = [("operator", "hourly"), ("event", "closed")];
    assert_eq!(driver.metric("streams_operator_events_total", &closed), Some(2.0));
    driver.restart()?;
    assert_eq!(driver.metric("streams_restored_records_total", &[("store", "by-shop")]).map(|it| it > 0.0), Some(true));
    Ok(())
}

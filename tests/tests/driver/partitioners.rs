//! Placing records by rules of one's own. Equal keys must still meet.

use streams_core::prelude::*;

#[state_store(name = "sold")]
struct Sold(KeyValueStore<String, i64>);

/// Sends the number of items that the shop has sold so far, from a scan of its task's store.
#[processor(input = (String, i64), output = (String, i64), keeps_key)]
struct Range {
    #[store]
    sold: Sold,
}

impl Processor for Range {
    fn process(&mut self, record: Record<String, i64>, cx: &mut Context<Self>) -> Result<()> {
        self.sold.put(record.key.clone(), record.value)?;
        let keys: Vec<_> = self.sold.iter().collect::<Result<_>>()?;
        let count = keys.iter().filter(|(key, _)| shop(key) == shop(&record.key)).count();
        cx.forward(record.key, count as i64);
        Ok(())
    }
}

fn shop(key: &str) -> String {
    key.split('/').next().unwrap_or_default().to_owned()
}

#[derive(Clone, Copy, Default)]
enum Way {
    #[default]
    ByShop,
    Into(i32),
    ThroughTopic,
    ThroughUndeclaredTopic,
    DeclaredTooLate,
}

#[topology(application_id = "partitioners")]
struct App {
    #[topic("sales")]
    sales: Input<String, i64>,
    #[topic("prices")]
    prices: Input<String, Option<i64>>,
    #[topic("spread")]
    spread: Output<String, i64>,
    #[topic("spread")]
    spread_again: Input<String, i64>,
    #[topic("joined", value = Json)]
    joined: Output<String, (i64, Option<i64>)>,
    way: Way,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let sales = self.sales.stream();
        let placed = match self.way {
            Way::ByShop => sales.repartition_by("shops", |key| shop(key)),
            Way::Into(partitions) => sales.repartition_into("wide", partitions),
            Way::ThroughTopic | Way::ThroughUndeclaredTopic => {
                sales.to_partitions(self.spread, |_, partition, _| (*partition >= 0).then_some(*partition as i32));
                let is_declared = matches!(self.way, Way::ThroughTopic);
                if is_declared { self.spread_again.custom_partitioned() } else { self.spread_again }.stream()
            }
            Way::DeclaredTooLate => {
                sales.to(self.spread);
                let early = self.spread_again.stream();
                early.merge(self.spread_again.custom_partitioned().stream())
            }
        };
        let ranges = placed.apply("range", Range::supplier());
        ranges.left_join("priced", &self.prices.table(), |range, price| (range, price.copied())).to(self.joined);
        Ok(())
    }
}

fn driver(way: Way) -> Result<TestDriver<App>> {
    TestDriver::with(Config::default(), |app: &mut App| app.way = way)
}

fn keys() -> impl Iterator<Item = (i64, String)> {
    (0..12).map(|item| (item, format!("oslo/item-{item}")))
}

/// Sells each item once, in partition 0, 1 or 2 by turns. Every sale must meet its price and be found by a query.
fn sell_all(way: Way) -> Result<Vec<i64>> {
    let mut driver = driver(way)?;
    keys().try_for_each(|(item, key)| driver.send(App::PRICES, key, item))?;
    keys().try_for_each(|(item, key)| driver.send(App::SALES, key, item % 3))?;
    driver.restart()?;
    let (sold, joined) = (driver.query::<Sold>()?, driver.take(App::JOINED)?);
    assert_eq!(joined.len(), 12);
    for ((item, key), (_, (_, price))) in keys().zip(&joined) {
        assert_eq!((*price, driver.wait(sold.get(key))?), (Some(item), Some(item % 3)));
    }
    Ok(joined.into_iter().map(|(_, (range, _))| range).collect())
}

#[test]
fn keys_with_one_part_share_a_task() -> Result<()> {
    assert_eq!(sell_all(Way::ByShop)?, Vec::from_iter(1..=12));
    Ok(())
}

#[test]
fn a_repartition_has_the_partitions_that_it_asks_for() -> Result<()> {
    assert_eq!(sell_all(Way::Into(1))?, Vec::from_iter(1..=12));
    let tasks_used = sell_all(Way::Into(7))?.into_iter().filter(|range| *range == 1).count();
    assert!((4..=7).contains(&tasks_used), "{tasks_used}");
    assert!(driver(Way::Into(0)).err().unwrap().to_string().contains("at least 1 partition"));
    Ok(())
}

#[test]
fn a_custom_partitioned_topic_is_repartitioned_before_state() -> Result<()> {
    sell_all(Way::ThroughTopic)?;
    let refusal = driver(Way::ThroughUndeclaredTopic).err().unwrap().to_string();
    assert!(refusal.contains("call `custom_partitioned`"), "{refusal}");
    Ok(())
}

#[test]
fn custom_partitioned_after_stream_is_refused() {
    let refusal = driver(Way::DeclaredTooLate).err().unwrap().to_string();
    assert!(refusal.contains("`spread` is read before its `custom_partitioned`"), "{refusal}");
}

#[test]
fn a_partitioner_can_drop_a_record_but_not_invent_a_partition() -> Result<()> {
    let mut driver = driver(Way::ThroughTopic)?;
    driver.send(App::SALES, "a", -1)?;
    assert_eq!(driver.take(App::SPREAD)?, []);
    let error = driver.send(App::SALES, "a", 3).unwrap_err().to_string();
    assert!(error.contains("`spread` has partitions 0 to 2, and no 3"), "{error}");
    Ok(())
}

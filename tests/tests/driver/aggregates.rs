//! Grouping and aggregating.

use std::collections::{BTreeMap, BTreeSet};

use streams_core::prelude::*;

#[state_store(name = "recent", ttl = secs(60))]
struct Recent(KeyValueStore<String, i64>);

#[topology(application_id = "aggregates")]
struct App {
    #[topic("amounts")]
    amounts: Input<String, i64>,
    #[topic("clicks")]
    clicks: Input<Option<String>, ()>,
    #[topic("results")]
    results: Output<String, String>,
    #[topic("deletes")]
    deletes: Output<String, Option<i64>>,
    #[setting(default = "sum")]
    operator: String,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        fn shown<V: Data + std::fmt::Debug>(table: &Table<String, V>) -> Stream<String, String> {
            table.updates().map_values(|result| format!("{result:?}"))
        }
        let amounts = self.amounts.stream();
        let initial = |key: &String, _: &i64| key[..1].to_owned();
        let results = match self.operator.as_str() {
            "sum" => shown(&amounts.group_by_key().sum("sum", |amount| *amount)),
            "count" => shown(&amounts.group_by(initial).count("count")),
            "reduce" => shown(&amounts.group_by(initial).reduce("reduce", i64::max)),
            "list" => shown(&amounts.group_by_key().aggregate("list", Vec::new, Vec::push)),
            "set" => shown(&amounts.group_by(initial).aggregate_combining(
                "set",
                BTreeSet::new,
                |set, amount| set.extend([amount]),
                |set, partial| set.extend(partial),
            )),
            "recent" => {
                let recent = amounts.group_by_key().count(Recent::store());
                recent.to_stream().to(self.deletes);
                shown(&recent)
            }
            _ => {
                let clicks = self.clicks.stream().group_by_key().count("clicks").updates();
                clicks.map(|user, count| (format!("{user:?}"), count.to_string()))
            }
        };
        results.to(self.results);
        Ok(())
    }
}

fn running(operator: &str, every_update: bool) -> Result<TestDriver<App>> {
    let config = Config::default().set("operator", operator);
    TestDriver::with(if every_update { config.set("statestore.cache.max.bytes", 0) } else { config }, |_| {})
}

fn results_of_batch(driver: &mut TestDriver<App>, amounts: &[(&str, i64)]) -> Result<Vec<String>> {
    driver.batch(|driver| amounts.iter().try_for_each(|&(key, amount)| driver.send(App::AMOUNTS, key, amount)))?;
    Ok(driver.take(App::RESULTS)?.into_iter().map(|(key, result)| format!("{key} {result}")).collect())
}

#[test]
fn an_aggregate_emits_one_result_for_a_key_in_a_commit_unless_asked_for_all() -> Result<()> {
    let amounts = [("a", 3), ("a", 9), ("a", 3)];
    for (operator, all) in [
        ("sum", ["a 3", "a 12", "a 15"]),
        ("count", ["a 1", "a 2", "a 3"]),
        ("reduce", ["a 3", "a 9", "a 9"]),
        ("list", ["a [3]", "a [3, 9]", "a [3, 9, 3]"]),
        ("set", ["a {3}", "a {3, 9}", "a {3, 9}"]),
    ] {
        assert_eq!(results_of_batch(&mut running(operator, true)?, &amounts)?, all);
        assert_eq!(results_of_batch(&mut running(operator, false)?, &amounts)?, all[2..]);
    }
    Ok(())
}

#[test]
fn regrouped_results_take_in_every_partition_through_restarts() -> Result<()> {
    for (operator, every_update) in [("count", false), ("count", true), ("reduce", false), ("set", false)] {
        let (mut driver, mut random) = (running(operator, every_update)?, fastrand::Rng::with_seed(1));
        let (mut sent, mut last) = (BTreeMap::<String, Vec<i64>>::new(), BTreeMap::new());
        for _ in 0..4 {
            driver.batch(|driver| {
                (0..200).try_for_each(|_| {
                    let (initial, amount) = (random.char('a'..='e').to_string(), random.i64(0..1000));
                    sent.entry(initial.clone()).or_default().push(amount);
                    driver.send(App::AMOUNTS, format!("{initial}{}", random.u8(..)), amount)
                })
            })?;
            last.extend(driver.take(App::RESULTS)?);
            driver.restart()?;
        }
        let expected = sent.into_iter().map(|(initial, amounts)| match operator {
            "count" => (initial, amounts.len().to_string()),
            "reduce" => (initial, amounts.iter().max().unwrap().to_string()),
            _ => (initial, format!("{:?}", BTreeSet::from_iter(amounts))),
        });
        assert_eq!(last, expected.collect());
    }
    Ok(())
}

#[test]
fn a_result_has_the_latest_timestamp_and_the_last_headers() -> Result<()> {
    for operator in ["sum", "count"] {
        let mut driver = running(operator, false)?;
        driver.batch(|driver| {
            [(9, "first"), (5, "last")].into_iter().try_for_each(|(time, trace)| {
                let mut record = Record::new("a".into(), 1, Timestamp(time));
                record.headers.add("trace", trace);
                driver.send_record(App::AMOUNTS, record)
            })
        })?;
        driver.restart()?;
        driver.send_at(App::AMOUNTS, "a", 1, Timestamp(2))?;
        let results = driver.take_records(App::RESULTS)?;
        let stamps: Vec<_> = results.iter().map(|result| (result.timestamp.0, result.headers.get("trace"))).collect();
        assert_eq!(stamps, [(9, Some(&b"last"[..])), (9, None)]);
    }
    Ok(())
}

#[test]
fn null_keys_are_one_group_although_producers_spread_them() -> Result<()> {
    let mut driver = running("clicks", false)?;
    (0..5).try_for_each(|_| driver.send(App::CLICKS, None, ()))?;
    assert_eq!(driver.take(App::RESULTS)?.pop(), Some(("None".into(), "5".into())));
    Ok(())
}

#[test]
fn an_expired_result_is_a_delete_and_starts_again() -> Result<()> {
    let mut driver = running("recent", false)?;
    driver.send_at(App::AMOUNTS, "idle", 0, Timestamp(1))?;
    // Enough keys to move every partition's stream time.
    (0..20).try_for_each(|key| driver.send_at(App::AMOUNTS, key.to_string(), 0, Timestamp(60_001)))?;
    driver.restart()?;
    driver.send_at(App::AMOUNTS, "idle", 0, Timestamp(60_002))?;
    let changes = driver.take(App::DELETES)?.into_iter().filter(|(key, _)| key == "idle").map(|(_, count)| count);
    assert_eq!(Vec::from_iter(changes), [Some(1), None, Some(1)]);
    assert_eq!(driver.take(App::RESULTS)?.len(), 22);
    Ok(())
}

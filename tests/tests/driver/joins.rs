//! What joins do beyond Kafka Streams' rules, which the differential test covers.

use streams_core::prelude::*;
use streams_core::{GlobalTable, Headers};

type Results = Stream<String, String>;

#[topology(application_id = "joins")]
struct App {
    // Named so that the order of the names would favour the stream.
    #[topic("a-orders")]
    orders: Input<String, Option<String>>,
    #[topic("z-users")]
    users: Input<String, Option<String>>,
    #[topic("z-json-users", key = Json)]
    json_users: Input<String, Option<String>>,
    #[topic("results")]
    results: Output<String, String>,
    join: Option<fn(&App) -> Results>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.join.ok_or("no join was chosen")?(&self).to(self.results);
        Ok(())
    }
}

fn start(join: fn(&App) -> Results) -> Result<TestDriver<App>> {
    TestDriver::with(Config::default(), |app: &mut App| app.join = Some(join))
}

fn orders(app: &App) -> Results {
    app.orders.stream().flat_map_values(|order| order)
}

fn pair(order: String, user: Option<&String>) -> String {
    format!("{order}+{}", user.map_or("null", String::as_str))
}

fn by_user(app: &App) -> Table<String, String> {
    app.orders.table().join_on("join", &app.users.table(), String::clone, |order, user| pair(order.clone(), Some(user)))
}

fn some(text: impl ToString) -> Option<String> {
    Some(text.to_string())
}

fn values(driver: &mut TestDriver<App>) -> Result<Vec<String>> {
    Ok(driver.take(App::RESULTS)?.into_iter().map(|(_, value)| value).collect())
}

#[test]
fn a_table_wins_a_tie_and_otherwise_time_decides() -> Result<()> {
    let joins: [fn(&App) -> Results; 2] = [
        |app| orders(app).left_join("join", &app.users.table(), pair),
        |app| orders(app).left_join("join", &app.users.stream().to_table("users"), pair),
    ];
    for join in joins {
        let mut driver = start(join)?;
        driver.batch(|driver| {
            [9, 10, 19, 20]
                .into_iter()
                .try_for_each(|time| driver.send_at(App::ORDERS, "k", some(time), Timestamp(time)))?;
            driver.send_at(App::USERS, "k", some("old"), Timestamp(10))?;
            driver.send_at(App::USERS, "k", some("new"), Timestamp(20))
        })?;
        assert_eq!(values(&mut driver)?, ["9+null", "10+old", "19+old", "20+new"]);
        assert_eq!((driver.counter("join.matches"), driver.counter("join.misses")), (Some(3), Some(1)));
    }
    Ok(())
}

#[test]
fn a_record_joins_the_row_that_it_makes() -> Result<()> {
    let mut driver = start(|app| {
        let table = app.orders.table();
        orders(app).left_join("first", &table, pair).merge(table.updates().left_join(
            "second",
            &app.orders.table(),
            pair,
        ))
    })?;
    driver.send(App::ORDERS, "k", some("v"))?;
    assert_eq!(values(&mut driver)?, ["v+v", "v+v"]);
    Ok(())
}

#[test]
fn keys_in_different_encodings_meet_and_no_record_overtakes_its_row() -> Result<()> {
    let joins: [fn(&App) -> Results; 2] = [
        |app| orders(app).left_join("join", &app.json_users.table(), pair),
        |app| app.orders.table().join("join", &app.json_users.table(), |a, b| pair(a.clone(), Some(b))).updates(),
    ];
    for join in joins {
        let mut driver = start(join)?;
        driver.batch(|driver| {
            (0..30).try_for_each(|key| driver.send(App::JSON_USERS, key.to_string(), some("user")))?;
            (0..30).try_for_each(|key| driver.send(App::ORDERS, key.to_string(), some("order")))
        })?;
        assert_eq!(values(&mut driver)?, ["order+user"; 30]);
    }
    Ok(())
}

#[test]
fn a_global_table_is_loaded_again_after_a_restart() -> Result<()> {
    let mut driver = start(|app| {
        let users: GlobalTable<String, String> = app.users.global_table();
        orders(app).left_join_global(&users, |_, order| order.clone(), pair)
    })?;
    driver.batch(|driver| (0..2000).try_for_each(|key| driver.send(App::USERS, key.to_string(), some("user"))))?;
    driver.send(App::USERS, "1", None)?;
    driver.restart()?;
    ["0", "1"].into_iter().try_for_each(|user| driver.send(App::ORDERS, "k", some(user)))?;
    assert_eq!(values(&mut driver)?, ["0+user", "1+null"]);
    assert_eq!((driver.counter("users.matches"), driver.counter("users.misses")), (Some(1), Some(1)));
    Ok(())
}

#[test]
fn a_foreign_key_join_keeps_the_headers_of_the_record_that_caused_each_result() -> Result<()> {
    let mut driver = start(|app| by_user(app).updates())?;
    let traced = |key: &str, value: &str, trace: &str| {
        let mut record = Record::new(key.to_owned(), some(value), Timestamp(1));
        record.headers.add("trace", trace);
        record
    };
    driver.send_record(App::USERS, traced("ann", "old", "0"))?;
    driver.send_record(App::ORDERS, traced("k", "ann", "waits"))?;
    driver.send_record(App::ORDERS, traced("k", "ann", "at once"))?;
    driver.send_record(App::USERS, traced("ann", "new", "partner"))?;
    let trace = |headers: Headers| String::from_utf8_lossy(headers.get("trace").unwrap_or_default()).into_owned();
    let traces = driver.take_records(App::RESULTS)?.into_iter().map(|result| trace(result.headers));
    assert_eq!(Vec::from_iter(traces), ["waits", "at once", "partner"]);
    Ok(())
}

#[test]
fn a_table_can_refer_to_itself() -> Result<()> {
    let mut driver = start(|app| {
        let bosses = app.users.table();
        bosses.join_on("boss", &bosses, String::clone, |boss, above| pair(boss.clone(), Some(above))).updates()
    })?;
    for (worker, boss) in [("ann", "bob"), ("bob", "cy"), ("bob", "di")] {
        driver.send(App::USERS, worker, some(boss))?;
    }
    assert_eq!(values(&mut driver)?, ["bob+cy", "bob+di"]);
    Ok(())
}

#[test]
fn a_partner_is_sent_only_while_a_row_refers_to_it() -> Result<()> {
    let mut driver = start(|app| by_user(app).updates())?;
    driver.send(App::USERS, "ann", some(1))?;
    driver.send(App::ORDERS, "k", some("ann"))?;
    driver.send(App::ORDERS, "k", some("bob"))?;
    driver.send(App::USERS, "ann", some(2))?;
    driver.send(App::ORDERS, "k", some("ann"))?;
    assert_eq!(values(&mut driver)?, ["ann+1", "ann+2"]);
    assert_eq!((driver.counter("join.matches"), driver.counter("join.misses")), (Some(2), Some(1)));
    Ok(())
}

#[test]
fn a_bad_row_can_be_set_aside_but_never_a_partner_that_others_depend_on() -> Result<()> {
    let config = Config::default().set("errors.dead.letter.queue.topic.name", "dead");
    let join: fn(&App) -> Results = |app| by_user(app).updates().peek(|key, _| assert_ne!(key, "bad"));
    let mut driver = TestDriver::with(config, |app: &mut App| app.join = Some(join))?;
    driver.send(App::USERS, "ann", some(1))?;
    // Enough rows that every task has a copy of the partner.
    (0..20).try_for_each(|key| driver.send(App::ORDERS, key.to_string(), some("ann")))?;
    driver.send(App::ORDERS, "bad", some("ann"))?;
    driver.send(App::USERS, "ann", some(2))?;
    assert_eq!(values(&mut driver)?, [["ann+1"; 20], ["ann+2"; 20]].concat());

    driver.send(App::ORDERS, "bad", some("bob"))?;
    assert!(driver.send(App::USERS, "bob", some(1)).unwrap_err().to_string().contains("panicked"));
    Ok(())
}

/// The results of an order that names three users in turn within one commit, when every task knows them.
fn changes_within_a_commit(config: Config, join: fn(&App) -> Results) -> Result<Vec<String>> {
    let mut driver = TestDriver::with(config, |app: &mut App| app.join = Some(join))?;
    for user in ["a", "b", "c"] {
        driver.send(App::USERS, user, some(user.to_uppercase()))?;
        (0..20).try_for_each(|order| driver.send(App::ORDERS, format!("{user}{order}"), some(user)))?;
    }
    driver.take(App::RESULTS)?;
    driver
        .batch(|driver| ["a", "b", "c"].into_iter().try_for_each(|user| driver.send(App::ORDERS, "k", some(user))))?;
    values(&mut driver)
}

#[processor(input = (String, String), output = (String, String), concurrency = 8)]
struct Echo;

impl AsyncProcessor for Echo {
    async fn process(&self, record: &Record<String, String>) -> Result<String> {
        Ok(record.value.clone())
    }
}

#[test]
fn a_row_is_joined_once_per_commit_unless_each_change_matters() -> Result<()> {
    let (plain, each): (fn(&App) -> Results, _) = (|app| by_user(app).updates(), ["a+A", "b+B", "c+C"]);
    assert_eq!(changes_within_a_commit(Config::default(), plain)?, ["c+C"]);
    assert_eq!(changes_within_a_commit(Config::default().set("statestore.cache.max.bytes", 0), plain)?, each);
    assert_eq!(
        changes_within_a_commit(Config::default().set("errors.dead.letter.queue.topic.name", "bad"), plain)?,
        each
    );
    let stored = |app: &App| by_user(app).to_stream().to_table("stored").updates();
    assert_eq!(changes_within_a_commit(Config::default(), stored)?, each);
    let called = |app: &App| by_user(app).updates().apply("echo", Echo::supplier());
    assert_eq!(changes_within_a_commit(Config::default(), called)?, each);
    Ok(())
}

#[test]
fn a_changed_partner_is_never_joined_with_a_row_that_has_been_replaced() -> Result<()> {
    let join: fn(&App) -> Results = |app| {
        // The repartition makes an order's change arrive together with the answer for its user.
        let orders = app.orders.stream().repartition("moved").to_table("orders");
        let pairs = orders.join_on("join", &app.users.table(), String::clone, |a, b| pair(a.clone(), Some(b)));
        pairs.to_stream().map_values(|result| result.unwrap_or_else(|| "deleted".to_owned()))
    };
    let cases = [(None, some("new"), "deleted"), (some("ann"), None, "deleted"), (some("ann"), some("new"), "ann+new")];
    for (order, user, result) in cases {
        let mut driver = start(join)?;
        driver.send_at(App::USERS, "ann", some("old"), Timestamp(1))?;
        driver.send_at(App::ORDERS, "k", some("ann"), Timestamp(2))?;
        driver.batch(|driver| {
            driver.send_at(App::ORDERS, "k", order, Timestamp(10))?;
            driver.send_at(App::USERS, "ann", user, Timestamp(20))
        })?;
        assert_eq!(values(&mut driver)?, ["ann+old", result]);
    }
    Ok(())
}

#[test]
fn a_failure_in_a_row_that_waited_for_the_commit_names_its_record() {
    let error = changes_within_a_commit(Config::default(), |app| {
        by_user(app).updates().peek(|order, _| assert_ne!(order, "k"))
    });
    let error = error.unwrap_err().to_string();
    assert!(error.contains("bad record at") && error.contains("a-orders"), "{error}");
}

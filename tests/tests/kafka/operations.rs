//! Health, metrics, settings, the token and the live page.

use std::net::TcpListener;
use std::process::Command;

use serde_json::json;
use streams_tests::{Browser, Http, Scenario, Sent, succeed, wait_for, wait_until};

use crate::queries::served;

#[test]
fn metrics_pass_promtool_and_follow_the_work() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    scenario.produce("in", (0..100).map(|number| Sent::new("key", format!("{number:02} note"))));
    let first = served(&scenario, "lost").start();
    scenario.reader("out").at_least(100);
    first.stop();
    scenario.produce("in", (0..10).map(|number| Sent::new("key", format!("{number:02} note"))));
    let process = served(&scenario, "new").start();
    let server = Http::of(&process);
    assert_eq!(server.settled("/health/ready"), json!({"state": "running", "processors": {"keep": "running"}}));
    server.settled("/stores/latest");

    let (input, output) = (scenario.topic("in"), scenario.topic("out"));
    let lines = [
        r#"streams_state{state="running"} 1"#.to_owned(),
        format!(r#"streams_consumed_records_total{{topic="{input}"}} 10"#),
        format!(r#"streams_consumed_bytes_total{{topic="{input}"}} 100"#),
        format!(r#"streams_produced_records_total{{topic="{output}"}} 10"#),
        format!(r#"streams_committed_offset{{partition="0",topic="{input}"}} 110"#),
        format!(r#"streams_end_offset{{partition="0",topic="{input}"}} 110"#),
        format!(r#"streams_lag_offsets{{partition="0",topic="{input}"}} 0"#),
        r#"streams_operator_events_total{event="kept",operator="keep"} 10"#.to_owned(),
        r#"streams_store_cache_entries{partition="0",store="latest"} 1"#.to_owned(),
        r#"streams_query_seconds_count{store="latest"} 1"#.to_owned(),
    ];
    let text = wait_for("the metrics", || {
        Some(server.get("/metrics").1).filter(|text| lines.iter().all(|line| text.lines().any(|it| it == line)))
    });
    for rising in ["restored_records_total", "rebalances_total", "commit_seconds_count", "worker_idle_seconds_total"] {
        let line = text.lines().find(|line| line.starts_with(&format!("streams_{rising}"))).unwrap();
        assert!(!line.ends_with(" 0"), "{line}");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    succeed(Command::new("promtool").args(["check", "metrics"]).stdin(file.reopen().unwrap()));
    process.stop();
}

#[test]
fn it_is_live_but_not_ready_while_it_waits_for_a_broker() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let scenario = Scenario::shared();
    let process = served(&scenario, "disk").set("bootstrap.servers", silent.local_addr().unwrap()).start();
    let server = Http::of(&process);
    assert_eq!(server.json("/health/live"), json!({"state": "starting"}));
    assert_eq!([server.get("/health/ready").0, server.get("/stores/latest").0], [503, 503]);
}

#[test]
fn the_token_guards_stores_settings_and_the_page_and_no_secret_is_shown() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    served(&scenario, "disk").set("http.address", "0.0.0.0:0").start().assert_fails_with(&["set `http.token`"]);

    let launch = served(&scenario, "disk").set("http.token", "hush-1").set("sasl.password", "hush-2");
    let process = launch.set("database.url", "db://host/hush-3").set("linger.ms", 7).start();
    let anybody = Http::of(&process);
    for path in ["/health/live", "/health/ready", "/topology"] {
        anybody.settled(path);
    }
    assert_eq!(anybody.get("/metrics").0, 200);
    // The last is "name:hush-1".
    let proofs = ["Bearer hush", "Bearer hush-11", "Basic hush-1", "Bearer hush-1", "Basic bmFtZTpodXNoLTE="];
    for path in ["/", "/status", "/settings", "/stores/latest"] {
        assert_eq!(anybody.get(path).0, 401);
        let answers = proofs.map(|proof| anybody.with("Authorization", proof).get(path));
        assert_eq!(answers.each_ref().map(|answer| answer.0), [401, 401, 401, 200, 200], "{path}");
        assert!(!answers[3].1.contains("hush"), "{answers:?}");
    }
    assert_eq!(anybody.send("POST", "/peers/1/search", "").0, 401);
    let settings = anybody.with("Authorization", "Bearer hush-1").json("/settings");
    let shown = ["linger.ms", "application.id", "sasl.password", "database.url"].map(|name| settings[name].as_str());
    assert_eq!(shown, ["7", &scenario.id, "[hidden]", "[hidden]"].map(Some));
    assert!(!process.log().contains("hush"));
    process.stop();
}

#[test]
fn without_a_token_only_this_machines_names_reach_the_stores() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    let process = served(&scenario, "disk").start();
    let status = |host| Http::of(&process).with("Host", host).get("/settings").0;
    assert_eq!(["localhost:1", "[::1]:1", "127.0.0.1", "shop.invalid"].map(status), [200, 200, 200, 403]);
    served(&scenario, "other")
        .set("http.address", Http::of(&process).address)
        .start()
        .assert_fails_with(&["cannot serve HTTP", "`http.address`"]);
    process.stop();
}

#[test]
fn the_page_shows_the_instance_and_a_stores_text_as_text() {
    const MARKUP: &str = "<b>bold</b>";
    let scenario = Scenario::shared();
    scenario.create(&["in", "out", "dead"], 2);
    let launch = served(&scenario, "disk").set("errors.dead.letter.queue.topic.name", scenario.topic("dead"));
    let process = launch.set("http.token", "opens").start();
    scenario.produce("in", (0..30).map(|key| Sent::new(format!("k{key:02}"), "1 note")));
    scenario.produce("in", [Sent::new(MARKUP, format!("{} {MARKUP}", i64::MAX)), Sent::new("bad", MARKUP)]);
    scenario.reader("out").at_least(31);

    let browser = Browser::open(&format!("http://name:opens@{}/", Http::of(&process).address));
    browser.await_text("#state", "running");
    assert_eq!(browser.texts("#graph .stateful text"), ["keep", "processor"]);
    assert_eq!(browser.texts("#tasks .chip"), ["0_0", "0_1"]);
    browser.await_text("#lag", &scenario.topic("in"));
    browser.await_text("#errors", MARKUP);

    browser.type_into("[name=key]", MARKUP);
    browser.click("#query button");
    browser.await_text("#results td", &format!(r#"[{},"{MARKUP}"]"#, i64::MAX));
    assert_eq!((&*browser.texts("#results td")[0], browser.texts("b").len()), (MARKUP, 0));
    browser.type_into("[name=key]", "");
    browser.click("#query button");
    browser.await_text("#results td", "k18");
    browser.click("#results button");
    browser.await_text("#results td", "k29");

    wait_until("every edge to flow", || {
        scenario.produce("in", [Sent::new("key", "1 note")]);
        browser.texts("#graph .flowing").len() == 4
    });
    assert_eq!(browser.complaints(), json!([]));
    process.stop();
    browser.await_text("#state", "unreachable");
}

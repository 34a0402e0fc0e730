//! Stores served over HTTP by several instances.

use serde_json::{Value, json};
use streams_tests::{Http, Launch, Process, Scenario, Sent, wait_until};

pub fn served(scenario: &Scenario, disk: &str) -> Launch {
    scenario.app("latest", disk).set("http.address", "127.0.0.1:0")
}

/// Waits until all run one plan, with equal shares of each sub-topology.
pub fn await_sharing(servers: &[Http]) {
    wait_until("equal shares", || {
        servers.iter().map(|server| server.json("/status")).all(|status| {
            let is_fair = |part: &Value| {
                let seats = part.as_array().unwrap();
                seats.iter().filter(|seat| seat["active"] == status["plan"]["me"]).count()
                    == seats.len() / servers.len()
            };
            status["state"] == "running" && status["plan"]["tasks"].as_array().unwrap().iter().all(is_fair)
        })
    });
}

fn fill(scenario: &Scenario, keys: usize, note: &str) {
    scenario.produce("in", (0..keys).map(|key| Sent::new(format!("k{key:03}"), format!("{key} {note}"))));
    scenario.reader("out").at_least(keys);
}

/// The keys of each page.
fn pages(server: &Http, query: &str) -> Vec<Vec<String>> {
    let (mut pages, mut page) = (Vec::new(), String::new());
    loop {
        let answer = server.settled(&format!("/stores/latest?{query}{page}"));
        pages.push(answer["entries"].as_array().unwrap().iter().map(|it| it["key"].as_str().unwrap().into()).collect());
        let Some(next) = answer["next"].as_str() else { return pages };
        page = format!("&page={next}");
    }
}

fn keys(numbers: std::ops::Range<usize>) -> Vec<String> {
    numbers.map(|key| format!("k{key:03}")).collect()
}

#[test]
fn any_instance_answers_for_every_key_and_merges_ranges_in_pages() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 4);
    let processes = ["a", "b"].map(|disk| served(&scenario, disk).set("http.token", "opens-all").start());
    let servers = processes.each_ref().map(|process| Http::of(process).with("Authorization", "Bearer opens-all"));
    await_sharing(&servers);
    fill(&scenario, 50, "note");

    for (server, other) in [(&servers[0], &servers[1]), (&servers[1], &servers[0])] {
        let mut refused = 0;
        for (number, key) in keys(0..50).iter().enumerate() {
            let path = format!("/stores/latest?key={key}");
            assert_eq!(server.settled(&path)["entries"][0]["value"], json!([number, "note"]));
            let (status, body) = server.get(&format!("{path}&forward=false"));
            refused += usize::from(status == 421 && body.contains(&other.address));
        }
        assert!((10..40).contains(&refused), "{refused}");
        assert_eq!(server.json("/stores/latest?key=absent"), json!({"entries": [], "next": null}));
        assert_eq!(pages(server, "limit=20"), [keys(0..20), keys(20..40), keys(40..50)]);
        assert_eq!(pages(server, "from=k010&to=k019&limit=5"), [keys(10..15), keys(15..20)]);
    }
    processes.into_iter().for_each(Process::stop);
}

#[test]
fn a_standby_answers_for_a_dead_owner_only_when_stale_data_is_allowed() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 2);
    // The dead instance keeps its tasks for the whole test.
    let launch = |disk| served(&scenario, disk).set("num.standby.replicas", 1).set("session.timeout.ms", 300_000);
    let [survivor, doomed] = ["a", "b"].map(|disk| launch(disk).start());
    let servers = [Http::of(&survivor), Http::of(&doomed)];
    await_sharing(&servers);
    fill(&scenario, 20, "note");
    wait_until("the standby", || pages(&servers[0], "stale=true&forward=false") == [keys(0..20)]);

    doomed.kill();
    assert_eq!(pages(&servers[0], "stale=true"), [keys(0..20)]);
    let (status, body) = servers[0].get("/stores/latest");
    assert!(status == 503 && body.contains(&servers[1].address), "{status} {body}");
    assert!(servers[0].get("/metrics").1.contains("streams_restore_lag_offsets{"));
}

#[test]
fn large_values_end_a_page_early_and_mistakes_are_explained() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 3);
    let process = served(&scenario, "disk").start();
    let server = Http::of(&process);
    fill(&scenario, 10, &"x".repeat(300_000));
    assert_eq!(pages(&server, "limit=100"), [keys(0..4), keys(4..8), keys(8..10)]);

    for (path, status, text) in [
        ("missing", 404, "does not use the store `missing`"),
        ("keep-private", 404, "add `queryable`"),
        ("latest?limit=0", 400, "from 1 to 10000"),
        ("latest?limit=10001", 400, "from 1 to 10000"),
        ("latest?kye=a", 400, "unknown field `kye`"),
        ("latest?key=a&from=b", 400, "either `key`"),
        ("latest?page=2", 400, "`next`"),
        ("latest?partition=3", 400, "partitions 0 to 2"),
        ("latest?start=0", 400, "no windows"),
        ("latest?key=a&at=5", 400, "no versions"),
        (&format!("latest?key={}", "x".repeat(60_000)), 414, "longer than 60000 bytes"),
    ] {
        let answer = server.get(&format!("/stores/{path}"));
        assert!(answer.0 == status && answer.1.contains(text), "{path} gave {answer:?}");
    }
    process.stop();
}

#[test]
fn an_answer_under_load_is_already_committed() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    scenario.produce("in", (1..=200_000).map(|number| Sent::new("key", format!("{number} note"))));
    let process = served(&scenario, "disk").set("commit.interval.ms", 50).start();
    let server = Http::of(&process);
    wait_until("the last record", || {
        let seen = server.settled("/stores/latest?key=key")["entries"][0]["value"][0].as_i64().unwrap_or(0);
        assert!(seen <= scenario.committed("in"));
        seen == 200_000
    });
    process.stop();
}

#[test]
fn windows_are_chosen_by_key_and_by_start() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 3);
    let process = served(&scenario, "disk").start();
    let sent = [("a", "1 x", 10), ("a", "1 x", 20), ("a", "1 xx", 10), ("a", "1 xx", 30), ("b", "1 x", 20)];
    scenario.produce("in", sent.map(|(key, value, time)| Sent { timestamp: Some(time), ..Sent::new(key, value) }));
    scenario.reader("out").at_least(sent.len());
    let found = |query: &str| {
        let answer = Http::of(&process).settled(&format!("/stores/history?{}", query.replace('"', "%22")));
        Value::from_iter(answer["entries"].as_array().unwrap().iter().map(|it| json!([it["key"], it["start"]])))
    };
    assert_eq!(found(r#"key=["a",1]"#), json!([[["a", 1], 10], [["a", 1], 20]]));
    assert_eq!(found(r#"from=["a",0]&to=["a",255]&start=20"#), json!([[["a", 1], 20], [["a", 2], 30]]));
    assert_eq!(found("start=20&end=20"), json!([[["a", 1], 20], [["b", 1], 20]]));
    process.stop();
}

#[test]
fn committed_state_is_served_while_the_worker_is_stuck_in_a_record() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 1);
    let process = served(&scenario, "disk").start();
    fill(&scenario, 3, "note");
    scenario.produce("in", [Sent::new("k001", "99 stall")]);
    process.logged_after("stalled at ");
    let server = Http::of(&process);
    assert_eq!(server.json("/stores/latest?key=k001")["entries"][0]["value"], json!([1, "note"]));
    assert_eq!(pages(&server, "limit=2"), [keys(0..2), keys(2..3)]);
    process.kill();
}

#[test]
fn sessions_versions_and_global_tables_are_served() {
    let scenario = Scenario::shared();
    scenario.create(&["in"], 3);
    let sent = [("a", Some("x"), 10), ("a", None, 15), ("b", Some("y"), 20), ("a", Some("z"), 40)];
    let record = |(key, value, time): (&str, Option<&str>, i64)| Sent {
        value: value.map(Vec::from),
        timestamp: Some(time),
        ..Sent::new(key, "")
    };
    scenario.produce("in", sent.map(record));
    let process = scenario.app("kinds", "disk").set("http.address", "127.0.0.1:0").start();
    let server = Http::of(&process);
    let found = |query: &str| {
        let mut entries = server.settled(&format!("/stores/{query}"))["entries"].take();
        entries.as_array_mut().unwrap().iter_mut().for_each(|it| drop(it.as_object_mut().unwrap().remove("partition")));
        entries
    };
    wait_until("every record", || found("versions").as_array().unwrap().len() == sent.len());

    let session = |key, start, end, count| json!({"key": key, "start": start, "end": end, "value": count});
    assert_eq!(found("sessions?key=a"), json!([session("a", 10, 15, 2), session("a", 40, 40, 1)]));
    assert_eq!(found("sessions?start=12&end=20"), json!([session("a", 10, 15, 2), session("b", 20, 20, 1)]));
    let version = |time, value: Option<&str>| json!({"key": "a", "timestamp": time, "value": value});
    assert_eq!(found("versions?key=a&start=11"), json!([version(15, None), version(40, Some("z"))]));
    assert_eq!(found("versions?key=a&at=14"), json!([version(10, Some("x"))]));
    assert_eq!(found("versions?key=a&at=15"), json!([]));
    assert_eq!(found("versions?key=a&at=latest"), json!([version(40, Some("z"))]));
    assert_eq!([found("global?key=a"), found("global?key=c")], [json!([{"key": "a", "value": "z"}]), json!([])]);
    for (query, text) in [("global", "one `key`"), ("versions?at=5", "needs a `key`"), ("versions?at=x", "`latest`")] {
        let answer = server.get(&format!("/stores/{query}"));
        assert!(answer.0 == 400 && answer.1.contains(text), "{query} gave {answer:?}");
    }
    assert_eq!(server.json("/status")["queryable"], json!(["sessions", "versions", "global"]));
    process.stop();
}

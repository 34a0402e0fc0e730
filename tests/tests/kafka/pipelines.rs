//! Pipelines on a real broker.

use serde_json::{Value, json};
use streams_tests::{Http, Launch, Scenario, Sent, component, pipeline, pipeline_file, wait_until};
use tempfile::NamedTempFile;

fn source(scenario: &Scenario) -> Value {
    let settings = json!({
        "kafka.consumer.topic": scenario.topic("In"), "kafka.consumer.groupId": "group",
        "kafka.consumer.autoOffsetReset": "smallest", "kafka.consumer.zookeeperConnect": "unused",
    });
    component("in", "kafkaSource", ["", "a"], settings)
}

fn emitter(scenario: &Scenario, brokers: &str, topic: &str) -> Value {
    let settings = json!({"clientId": "test", "topic": scenario.topic(topic), "metadataBrokerList": brokers});
    component("out", "kafkaEmitter", ["b", ""], settings)
}

fn filter(expression: &str) -> Value {
    component("keep", "jsonContentFilter", ["a", "b"], json!({"field.1.path": "n", "field.1.expression": expression}))
}

fn sum(most: u32) -> Value {
    component(
        "sum",
        "sum",
        ["a", "b"],
        json!({"waitStrategy.name": "messageCount", "waitStrategy.cfg.maxMessages": most}),
    )
}

fn launch(scenario: &Scenario, components: &[Value]) -> (Launch, NamedTempFile) {
    let file = pipeline_file(&pipeline("test", components));
    let launch = scenario.app("pipelines", "disk").set("pipeline.file", file.path().display());
    (launch.set("group.instance.id", "only"), file)
}

fn send(scenario: &Scenario, bodies: impl IntoIterator<Item = String>) {
    scenario.produce("In", bodies.into_iter().map(|body| Sent { value: Some(body.into()), ..Sent::default() }));
}

/// Once there are `count`.
fn bodies(scenario: &Scenario, topic: &str, count: usize) -> Vec<String> {
    let mut reader = scenario.reader(topic);
    reader.at_least(count);
    reader.all().iter().map(|record| String::from_utf8(record.value.clone()).unwrap()).collect()
}

#[test]
fn held_messages_survive_a_kill_and_a_stop_releases_them() {
    let scenario = Scenario::shared();
    scenario.create(&["In", "Out"], 1);
    let (launch, _file) =
        launch(&scenario, &[source(&scenario), sum(2), emitter(&scenario, &scenario.bootstrap, "Out")]);

    let process = launch.start();
    send(&scenario, (1..=3).map(|number| number.to_string()));
    wait_until("3 to be held", || scenario.committed("In") == 3);
    process.kill();
    let process = launch.start();
    send(&scenario, (4..=5).map(|number| number.to_string()));
    wait_until("5 to be held", || scenario.committed("In") == 5);
    assert_eq!(bodies(&scenario, "Out", 2), ["3", "7"]);
    process.stop();
    assert_eq!(bodies(&scenario, "Out", 3), ["3", "7", "5"]);
}

#[test]
fn a_stop_drains_all_that_a_source_has_given() {
    let scenario = Scenario::shared();
    let numbers = component("in", "numbers", ["", "a"], json!({"upTo": "100", "failAt": "50", "lingers": "true"}));
    let (launch, _file) = launch(&scenario, &[numbers, sum(60), component("out", "printer", ["b", ""], json!({}))]);
    // The source's topic is not subject to this.
    let mut process = launch.set("auto.offset.reset", "latest").start();
    process.await_log("in waits");
    process.signal(streams_tests::Signal::Term);
    assert_eq!(process.exit_code(), Some(0));
    let log = process.log();
    let printed = Vec::from_iter(log.lines().filter_map(|line| line.strip_prefix("out ")));
    assert_eq!(printed, ["init", "1830", "3220", "close"], "{log}");
    assert!(log.rfind("in close").unwrap() < log.find("out 3220").unwrap(), "{log}");
}

#[test]
fn an_emitter_with_other_addresses_has_a_producer_of_its_own() {
    let scenario = Scenario::shared();
    scenario.create(&["In", "Out"], 1);
    // The same broker, by an address that reads differently.
    let (host, port) = scenario.bootstrap.split(',').next().unwrap().rsplit_once(':').unwrap();
    let other = emitter(&scenario, &format!("{host}:0{port}"), "Out");
    let (launch, _file) = launch(&scenario, &[source(&scenario), filter(".*[05]"), other]);
    assert!(launch.with(&["describe"]).output().contains("emitter out"));

    let process = launch.start();
    send(&scenario, (1..=20).map(|n| json!({"n": n}).to_string()));
    wait_until("the commit", || scenario.committed("In") == 20);
    assert_eq!(bodies(&scenario, "Out", 0), [5, 10, 15, 20].map(|n| json!({"n": n}).to_string()));
    process.stop();
}

#[test]
fn pipelines_are_started_replaced_and_stopped_over_http_with_the_token() {
    let scenario = Scenario::shared();
    scenario.create(&["In", "Out"], 1);
    let serve = scenario.app("pipelines", "disk").with(&["serve"]).set("http.address", "127.0.0.1:0");
    serve.start().assert_fails_with(&["needs", "`http.token`"]);
    let serve = serve.set("in.kafka.consumer.groupId", "renamed").set("elsewhere.passphrase", "sesame");
    let process = serve.set("http.token", "sesame").start();
    let stranger = Http::of(&process);
    let owner = stranger.with("Authorization", "Bearer sesame");
    let json = |id: &str, expression: &str, topic: &str| {
        let mut out = emitter(&scenario, &scenario.bootstrap, topic);
        out["attachMessageCounter"] = true.into();
        pipeline(id, &[source(&scenario), filter(expression), out]).to_string()
    };
    let change = |method: &str, path: &str, body: &str| {
        let (status, answer) = owner.send(method, path, body);
        format!("{status} {}", serde_json::from_str::<Value>(&answer).unwrap()["state"].as_str().unwrap())
    };
    let numbers = |range: std::ops::RangeInclusive<u8>| range.map(|n| json!({"n": n}).to_string());

    // The password that does for the live page is base64 of `:sesame`.
    let others = ["Bearer wrong", "Basic OnNlc2FtZQ=="].map(|proof| stranger.with("Authorization", proof));
    for client in others.iter().chain([&stranger]) {
        for (method, path) in [("POST", ""), ("PUT", "/odd"), ("DELETE", "/odd"), ("GET", "/list")] {
            assert_eq!(client.send(method, &format!("/pipelines{path}"), "").0, 401);
        }
    }
    assert_eq!(change("POST", "/pipelines", r#"{"id": "odd"}"#), "400 MISSING_COMPONENTS");
    assert_eq!(change("POST", "/pipelines", &json(" Odd", "[13579]", "Out")), "200 OK");
    assert_eq!(change("POST", "/pipelines", &json("odd", ".", "Out")), "409 NON_UNIQUE_PIPELINE_ID");
    assert_eq!(change("POST", "/pipelines", &json("same-group", ".", "Out")), "409 NON_UNIQUE_PIPELINE_ID");
    assert!(owner.send("POST", "/pipelines", &json("same-group", ".", "Out")).1.contains("renamed"));
    assert_eq!(change("PUT", "/pipelines/odd", &json("odd", "(", "Out")), "400 COMPONENT_INITIALIZATION_FAILED");
    assert_eq!(change("PUT", "/pipelines/odd", &json("odd", ".", "Missing")), "400 PIPELINE_INITIALIZATION_FAILED");
    let list = owner.json("/pipelines/list");
    assert_eq!((&list["pids"], &list["pipelines"]["odd"]), (&json!(["odd"]), &json!({"state": "running"})));

    send(&scenario, numbers(1..=3));
    bodies(&scenario, "Out", 2);
    let count = r#"{event="count",operator="component.out.messages",pipeline="odd"} 2"#;
    wait_until("the count", || stranger.get("/metrics").1.contains(count));
    assert_eq!(change("PUT", "/pipelines/odd", &json("odd", "[2468]", "Out")), "200 OK");
    send(&scenario, numbers(4..=6));
    assert_eq!(bodies(&scenario, "Out", 4), [1, 3, 4, 6].map(|n| json!({"n": n}).to_string()));

    assert_eq!(change("DELETE", "/pipelines/odd", ""), "200 OK");
    assert_eq!(change("DELETE", "/pipelines/odd", ""), "404 UNKNOWN_PIPELINE_ID");
    assert_eq!(owner.json("/pipelines/list")["pids"], json!([]));
    assert!(!process.log().contains("sesame"));
    process.stop();
}

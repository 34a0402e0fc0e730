//! Mistakes are named, with what to do, and nothing is lost.

use std::net::TcpListener;

use streams_tests::{PrivateBroker, Scenario, Sent};

#[test]
fn a_missing_topic_is_named() {
    for (present, missing) in [("in", "out"), ("out", "in")] {
        let scenario = Scenario::shared();
        scenario.create(&[present], 1);
        scenario.app("copy", "disk").start().assert_fails_with(&[&scenario.topic(missing), "create"]);
    }
}

#[test]
fn an_unreachable_broker_is_named() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    Scenario::on(&address).app("copy", "disk").start().assert_fails_with(&[&address, "bootstrap.servers"]);
}

#[test]
fn a_refused_login_is_named_without_its_password() {
    let broker = PrivateBroker::start(
        "listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
         inter.broker.listener.name=PLAINTEXT
         sasl.enabled.mechanisms=PLAIN
         sasl.mechanism.inter.broker.protocol=PLAIN
         listener.name.plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule \
             required username=\"app\" password=\"right\" user_app=\"right\";",
    );
    let scenario = Scenario::on(&broker.address);
    let launch = scenario.app("copy", "disk").set("security.protocol", "SASL_PLAINTEXT");
    let launch = launch.set("sasl.mechanism", "PLAIN").set("sasl.username", "app");

    let mut process = launch.clone().set("sasl.password", "mistyped").start();
    process.exit_code();
    assert!(!process.log().contains("mistyped"));
    process.assert_fails_with(&[&broker.address, "password"]);
    // The right one gets as far as looking for the topics.
    launch.set("sasl.password", "right").start().assert_fails_with(&[&scenario.topic("in")]);
}

#[test]
fn bad_json_names_its_topic_partition_and_offset_and_is_not_passed() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out"], 2);
    let values = [r#"{"celsius":1}"#, r#"{"celsius":2}"#, r#"{"celsius":"#, r#"{"celsius":4}"#];
    scenario.produce("in", values.map(|value| Sent { partition: Some(1), ..Sent::new("k", value) }));
    let origin = format!("topic `{}`, partition 1, offset 2", scenario.topic("in"));
    for _ in 0..2 {
        scenario.app("typed", "disk").start().assert_fails_with(&[&origin]);
    }
    assert_eq!(scenario.committed("in"), 2);
    assert!(scenario.reader("out").all().iter().map(|result| result.text()).eq(values[..2].iter().copied()));
}

#[test]
fn bad_json_is_dead_lettered_unless_that_write_fails() {
    let scenario = Scenario::shared();
    scenario.create(&["in", "out", "dead"], 1);
    scenario.create_with("tiny", 1, &[("max.message.bytes", "200")]);
    let values = [r#"{"celsius":1}"#, r#"{"celsius":"#, r#"{"celsius":3}"#];
    scenario.produce("in", values.map(|value| Sent::new("k", value)));
    let app =
        |letters| scenario.app("typed", "disk").set("errors.dead.letter.queue.topic.name", scenario.topic(letters));

    app("absent").start().assert_fails_with(&[&scenario.topic("absent"), "errors.dead.letter.queue.topic.name"]);
    app("tiny").start().assert_fails_with(&[&scenario.topic("tiny")]);
    assert!(scenario.committed("in") <= 1);

    let process = app("dead").start();
    assert!(scenario.reader("out").at_least(2).iter().map(|result| result.text()).eq([values[0], values[2]]));
    process.stop();
    assert!(scenario.reader("dead").all().iter().map(|letter| letter.text()).eq([values[1]]));
}

//! Reaching the registry, and what is registered there.

use std::net::TcpListener;
use std::path::Path;

use serde_json::json;
use streams_tests::{Launch, Sent};

use super::peer::Peer;
use super::{TOPICS, avro_key, id, old_order};
use crate::security::make_certificates;

const LOGIN: &str = "app:hunter2 /@";

#[test]
fn the_registry_has_its_own_tls_and_login() {
    let (peer, files) = (Peer::start(), make_certificates());
    peer.scenario.create(&TOPICS, 1);
    let gate = peer.script(&["gate", files.path().to_str().unwrap(), LOGIN]).start();
    let url = gate.logged_after("listening on ");
    let file = |name: &str| files.path().join(name).display().to_string();
    let app = peer.app("schemas").set("schema.registry.url", &url);
    let trusting = app.clone().set("schema.registry.ssl.ca.location", file("ca.pem"));
    let identified = trusting.clone().set("schema.registry.ssl.certificate.location", file("client.pem"));
    let secure = identified.clone().set("schema.registry.ssl.key.location", file("client.key"));
    let logged_in = secure.clone().set("basic.auth.user.info", LOGIN);

    let refused = |launch: Launch, texts: &[&str]| {
        let mut process = launch.start();
        process.exit_code();
        assert!(!process.log().contains("hunter"));
        process.assert_fails_with(texts);
    };
    refused(peer.scenario.app("schemas", "disk"), &["set `schema.registry.url`"]);
    refused(app.clone().set("schema.registry.url", "app:hunter2@registry:8081"), &["expected `https://host:port`"]);
    refused(
        app.clone().set("schema.registry.ssl.ca.location", file("stranger.pem")),
        &[&url, "certificate verify failed"],
    );
    refused(app.clone().set("schema.registry.ssl.ca.location", file("ca.key")), &["ca.key holds no PEM certificate"]);
    refused(app.clone().set("schema.registry.ssl.truststore.location", "trust.jks"), &["only PEM"]);
    refused(identified.clone(), &["also set `schema.registry.ssl.key.location`"]);
    refused(identified.set("schema.registry.ssl.key.location", file("client.locked.key")), &["openssl pkcs8"]);
    refused(secure.clone().set("basic.auth.user.info", "app:hunter3"), &[&url, "refuses the login"]);

    let passes = |launch: Launch| assert!(launch.with(&["check"]).output().contains("Schema Registry: reached"));
    passes(secure.clone().set("schema.registry.url", url.replace("://", "://app:hunter2%20%2F%40@")));
    passes(secure.set("bearer.auth.token", String::from_iter(LOGIN.bytes().map(|byte| format!("{byte:02x}")))));
    saved_on_windows(Path::new(&file("ca.pem")));
    let stores = [("truststore", "ca.pem"), ("keystore", "client.both.pem")];
    let in_java = |app: Launch, (store, name)| app.set(&format!("schema.registry.ssl.{store}.location"), file(name));
    passes(stores.into_iter().fold(app, in_java).set("schema.registry.basic.auth.user.info", LOGIN));
    assert_eq!(peer.call(&["GET", "/subjects"]), json!([]), "`check` registers nothing");

    // The first server hangs up.
    let broken = TcpListener::bind("127.0.0.1:0").unwrap();
    let urls = format!("http://{}, {url}/", broken.local_addr().unwrap());
    std::thread::spawn(move || drop(broken.accept()));
    let [key, order] = peer.encode([avro_key(&peer), old_order(&peer, 1)]);
    peer.scenario.produce("avro-in", [Sent::new(key, order)]);
    let process = logged_in.set("schema.registry.url", urls).start();
    peer.scenario.reader("avro-out").at_least(1);
    process.stop();
}

fn saved_on_windows(path: &Path) {
    let text = format!("\u{feff}{}", std::fs::read_to_string(path).unwrap().replace('\n', "\r\n"));
    std::fs::write(path, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
}

#[test]
fn subjects_are_named_by_the_strategy_and_registered_only_if_allowed() {
    let peer = Peer::start();
    let scenario = &peer.scenario;
    scenario.create(&["names", "visits", "places", "totals", "seen"], 1);
    let (app, seen) = (peer.app("customers"), scenario.topic("seen"));
    let named = |strategy| app.clone().set("value.subject.name.strategy", strategy);
    let run = |launch: Launch| {
        let process = launch.start();
        process.await_log("global table loaded");
        process.stop();
    };

    let unregistered = app.clone().set("auto.register.schemas", false);
    unregistered.start().assert_fails_with(&[&format!("`{seen}-value`"), "auto.register.schemas", r#""name":"Label""#]);
    let mut notes = scenario.reader("-stores-control");
    assert!(!notes.all().iter().any(|note| note.key.starts_with("build:")), "a refused build was recorded");
    app.clone().set("use.latest.version", true).start().assert_fails_with(&["use.latest.version", "schema ="]);
    named("ByColour").start().assert_fails_with(&["`TopicNameStrategy`"]);
    run(app.clone());
    run(unregistered);
    run(named("io.confluent.kafka.serializers.subject.RecordNameStrategy"));
    run(named("TopicRecordNameStrategy"));
    let mut subjects: Vec<String> = serde_json::from_value(peer.call(&["GET", "/subjects"])).unwrap();
    subjects.sort();
    assert_eq!(subjects, ["shop.Label".to_owned(), format!("{seen}-shop.Label"), format!("{seen}-value")]);

    let importing = peer.app("invoices").set("application.id", format!("{}-invoices", scenario.id));
    let importing = importing.set("topic.input", scenario.topic("visits")).set("topic.output", scenario.topic("names"));
    importing.start().assert_fails_with(&["imports `shop/money.proto`"]);
    let money = json!({"schemaType": "PROTOBUF", "schema": "syntax = \"proto3\"; message Money { int64 cents = 1; }"});
    peer.call(&["POST", "/subjects/shop%2Fmoney.proto/versions", &money.to_string()]);
    scenario.produce("visits", [Sent::new("k", "")]);
    let process = importing.start();
    let invoice = scenario.reader("names").at_least(1)[0].clone();
    process.stop();
    let references = json!([{"name": "shop/money.proto", "subject": "shop/money.proto", "version": 1}]);
    assert_eq!(peer.call(&["GET", &format!("/schemas/ids/{}", id(&invoice.value))])["references"], references);

    let subject = format!("{}-value", scenario.topic("totals"));
    peer.call(&["POST", &format!("/subjects/{subject}/versions"), &json!({"schema": r#""long""#}).to_string()]);
    peer.call(&["PUT", &format!("/config/{subject}"), r#"{"compatibility": "BACKWARD"}"#]);
    let clashing = app.set("topic.seen", scenario.topic("totals"));
    clashing.with(&["check"]).start().assert_fails_with(&[&subject, "incompatible"]);
    clashing.start().assert_fails_with(&[&subject, "409"]);
}

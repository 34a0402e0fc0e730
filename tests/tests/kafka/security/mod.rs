//! Every way to log in, and to be refused. All of it runs with every log turned on, and no secret may show.

mod broker;

use std::time::{Duration, SystemTime};

use streams_tests::{Launch, Process, Scenario, Sent, Signal, unsigned_token};

pub use self::broker::make_certificates;
use self::broker::{Listener, SECRET, SecuredBroker};
use crate::{tally, visits};

const HOUR: Duration = Duration::from_secs(3600);

/// One test, since a broker takes seconds to start. A case that fails is named by its thread.
#[test]
fn on_a_secured_broker() {
    macro_rules! named {
        ($($case:ident),*) => { [$((stringify!($case), $case as fn(&SecuredBroker))),*] };
    }
    let cases = named![
        tls_carries_an_application_and_a_doubtful_broker_is_named,
        a_client_certificate_works_in_each_form_and_a_bad_one_is_named,
        a_confluent_cloud_file_works_as_pasted,
        scram_works_and_a_wrong_password_is_named,
        tokens_come_from_javas_settings_and_a_bad_one_is_named,
        tokens_from_code_are_renewed_through_an_outage_of_their_source,
        the_printed_acls_are_enough
    ];
    let broker = &SecuredBroker::start();
    std::thread::scope(|scope| {
        for (name, case) in cases {
            std::thread::Builder::new().name(name.into()).spawn_scoped(scope, move || case(broker)).unwrap();
        }
    });
}

fn tls_carries_an_application_and_a_doubtful_broker_is_named(broker: &SecuredBroker) {
    let scenario = broker.scenario();
    let launch = broker.app(&scenario, "tally", Listener::Tls);
    assert_runs(broker, &scenario, &launch);
    let stranger = launch.clone().set("ssl.truststore.location", broker.file("stranger.pem"));
    assert_refused(broker, &stranger, &["certificate is not trusted", "`ssl.truststore.location`"]);
    let in_the_clear =
        launch.clone().set("security.protocol", "PLAINTEXT").set("socket.connection.setup.timeout.ms", 1000);
    assert_refused(broker, &in_the_clear, &["`security.protocol`"]);
    let misnamed = broker.app(&scenario, "tally", Listener::Misnamed);
    assert_refused(broker, &misnamed, &["for another name"]);
    assert_connects(broker, &misnamed.set("ssl.endpoint.identification.algorithm", ""));
}

fn a_client_certificate_works_in_each_form_and_a_bad_one_is_named(broker: &SecuredBroker) {
    let scenario = broker.scenario();
    let launch = broker.app(&scenario, "tally", Listener::MutualTls);
    let store = |name| launch.clone().set("ssl.keystore.location", broker.file(name));
    assert_runs(broker, &scenario, &store("client.p12").set("ssl.keystore.password", format!("{SECRET}-store")));
    assert_connects(broker, &store("client.both.pem"));
    let one_line = |name| std::fs::read_to_string(broker.file(name)).unwrap().replace('\n', " ");
    let inline = launch.clone().set("ssl.keystore.certificate.chain", one_line("client.pem"));
    assert_connects(broker, &inline.clone().set("ssl.keystore.key", one_line("client.key")));
    let locked = inline.set("ssl.keystore.key", one_line("client.locked.key"));
    assert_connects(broker, &locked.clone().set("ssl.key.password", format!("{SECRET}-key")));

    assert_refused(broker, &locked.set("ssl.key.password", SECRET), &["`ssl.key.password`"]);
    assert_refused(broker, &store("client.p12").set("ssl.keystore.password", SECRET), &["`ssl.keystore.password`"]);
    assert_refused(broker, &launch, &["wants a client certificate"]);
    assert_refused(broker, &store("stranger.both.pem"), &["wants a client certificate that it trusts"]);
}

fn a_confluent_cloud_file_works_as_pasted(broker: &SecuredBroker) {
    let (scenario, address) = (broker.scenario(), broker.address(Listener::SaslTls));
    let text = format!(
        "# Required connection configs for Kafka producer, consumer, and admin
bootstrap.servers={address}
security.protocol=SASL_SSL
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username='alice' password='{SECRET}+/=';
sasl.mechanism=PLAIN
client.dns.lookup=use_all_dns_ips
session.timeout.ms=45000
acks=all
schema.registry.url=https://{address}
basic.auth.credentials.source=USER_INFO
basic.auth.user.info=key:{SECRET}
client.id=ccloud-java-client
"
    );
    std::fs::write(broker.file("client.properties"), text).unwrap();
    // Like Confluent's, the broker's authority is then one that the system trusts.
    let launch = scenario.bare_app("tally").variable("SSL_CERT_FILE", &broker.file("ca.pem"));
    let launch = launch.with(&["--config", &broker.file("client.properties")]).variable("RUST_LOG", "trace");
    assert_runs(broker, &scenario, &launch.set("debug", "all").set("socket.connection.setup.timeout.ms", 300_000));
}

fn scram_works_and_a_wrong_password_is_named(broker: &SecuredBroker) {
    let scenario = broker.scenario();
    let login = |mechanism, password: &str| {
        let module = "org.apache.kafka.common.security.scram.ScramLoginModule";
        let launch = broker.app(&scenario, "tally", Listener::SaslTls).set("sasl.mechanism", mechanism);
        launch.set("sasl.jaas.config", format!(r#"{module} required username="alice" password="{SECRET}{password}";"#))
    };
    assert_runs(broker, &scenario, &login("SCRAM-SHA-512", "-scram"));
    assert_connects(broker, &login("SCRAM-SHA-256", "-scram"));
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        assert_refused(broker, &login(mechanism, "-wrong"), &["could not log in", "the password"]);
    }
    let producer_only = login("SCRAM-SHA-256", "-scram").set("producer.sasl.password", format!("{SECRET}-wrong"));
    assert_refused(broker, &producer_only.with(&["check"]), &["producer", "the password"]);
}

fn tokens_come_from_javas_settings_and_a_bad_one_is_named(broker: &SecuredBroker) {
    let scenario = broker.scenario();
    let launch = broker.app(&scenario, "tally", Listener::SaslTls).set("sasl.mechanism", "OAUTHBEARER");
    let module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";
    let login = |options: &str| launch.clone().set("sasl.jaas.config", format!("{module} {options};"));
    let url = "sasl.oauthbearer.token.endpoint.url";
    let from_file = login("extension_logicalCluster='lkc'").set(url, format!("file://{}", broker.file("token")));
    let issue = |user, expires| std::fs::write(broker.file("token"), unsigned_token(user, expires) + "\n").unwrap();

    assert_refused(broker, &from_file, &[url, "No such file"]);
    issue("alice", SystemTime::now() + HOUR);
    assert_runs(broker, &scenario, &from_file);
    assert_connects(broker, &login("unsecuredLoginStringClaim_sub='alice'"));

    issue("alice", SystemTime::now() - HOUR);
    assert_refused(broker, &from_file, &["token expired"]);
    issue("", SystemTime::now() + HOUR);
    assert_refused(broker, &from_file, &["the broker refuses the token"]);
    let oidc = login(&format!("clientId='alice' clientSecret='{SECRET}'"));
    assert_refused(broker, &oidc.set(url, format!("https://{}", broker.address(Listener::Tls))), &["`curl` feature"]);
}

fn tokens_from_code_are_renewed_through_an_outage_of_their_source(broker: &SecuredBroker) {
    let scenario = broker.scenario();
    scenario.create(&["in", "out"], 1);
    let launch = broker.app(&scenario, "tokens", Listener::SaslTls).set("sasl.mechanism", "OAUTHBEARER");
    assert_refused(broker, &launch.clone().set("failing_call", 1), &["the token source failed: the issuer is down"]);

    let (mut process, mut results) = (launch.set("debug", "security,conf").start(), scenario.reader("out"));
    // The broker ends a session with its token, and the first token has expired by the fourth call.
    for (sent, call) in ["call 1 for", "call 4 for"].into_iter().enumerate() {
        process.await_log(call);
        scenario.produce("in", [Sent::new("key", call)]);
        results.at_least(sent + 1);
    }
    let log = stop_discreetly(broker, &mut process);
    assert!(log.contains("the last token stays in use: the issuer is down"));
}

fn the_printed_acls_are_enough(broker: &SecuredBroker) {
    let scenario = broker.scenario();
    visits::set_up(&scenario);
    visits::produce(&scenario, 1..51);
    let launch = broker.app(&scenario, "visits", Listener::SaslClear).variable("RUST_LOG", "warn");
    let launch = launch.set("sasl.mechanism", "PLAIN").set("sasl.username", "limited");
    let launch = launch.set("sasl.password", format!("{SECRET}-limited")).set("repartition.purge.interval.ms", 0);
    launch.start().assert_fails_with(&["the ACLs that the `topics` command lists"]);

    let printed = launch.with(&["topics"]).output();
    let (to_run, further) = printed.split_once("Further ACLs").unwrap();
    let grant = |text: &str| {
        broker.grant("limited", &Vec::from_iter(text.lines().map(str::trim).filter(|line| line.starts_with("--"))));
    };
    grant(to_run);
    launch.start().assert_fails_with(&["could not create topic", "ACLs"]);
    scenario.app("visits", "disk").with(&["topics", "--create"]).output();
    launch.with(&["check"]).output();
    let log = visits::assert_counts_to(&scenario, &launch, 50);
    assert!(!log.to_lowercase().contains("authoriz"), "{log}");
    assert!(scenario.bounds("-counts-repartition", 0).0 > 0, "nothing was purged");

    grant(further);
    launch.with(&["reset", "--from", "11000", "--execute"]).output();
    visits::assert_counts_to(&scenario, &launch, 40);
}

/// `tally` uses every kind of client.
#[track_caller]
fn assert_runs(broker: &SecuredBroker, scenario: &Scenario, launch: &Launch) {
    tally::set_up(scenario, 40);
    let (mut process, mut results) = (launch.start(), scenario.reader("out"));
    let results = results.until("the tallies", |all| {
        assert!(process.is_running());
        all.len() >= 40
    });
    tally::assert_exact(results, 40);
    stop_discreetly(broker, &mut process);
}

#[track_caller]
fn assert_connects(broker: &SecuredBroker, launch: &Launch) {
    assert_discreet(broker, &launch.with(&["check"]).output());
}

#[track_caller]
fn assert_refused(broker: &SecuredBroker, launch: &Launch, texts: &[&str]) {
    let mut process = launch.start();
    process.exit_code();
    assert_discreet(broker, &process.log());
    process.assert_fails_with(texts);
}

#[track_caller]
fn stop_discreetly(broker: &SecuredBroker, process: &mut Process) -> String {
    process.signal(Signal::Term);
    assert_eq!(process.exit_code(), Some(0));
    let log = process.log();
    assert!(log.contains("librdkafka: CONF:"), "librdkafka did not log its settings");
    assert_discreet(broker, &log);
    log
}

#[track_caller]
fn assert_discreet(broker: &SecuredBroker, log: &str) {
    let keys = ["client.key", "client.locked.key"].map(|name| std::fs::read_to_string(broker.file(name)).unwrap());
    let token = unsigned_token("", SystemTime::now());
    let key_lines = keys.iter().map(|key| key.lines().nth(1).unwrap());
    for secret in key_lines.chain([SECRET, token.split('.').next().unwrap()]) {
        assert_eq!(log.lines().find(|line| line.contains(secret)), None, "a secret was printed");
    }
}

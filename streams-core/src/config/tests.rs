use std::io::Write;
use std::net::SocketAddr;

use serde::Deserialize;

use super::*;
use crate::error::Result;
use crate::time::{millis, secs};

pub(super) fn read(config: Config) -> Result<Settings> {
    let mut reader = SettingsReader::new(config);
    let settings = reader.runtime("app");
    reader.finish().map(|()| settings)
}

fn config(pairs: &[(&str, &str)]) -> Config {
    pairs.iter().fold(Config::default(), |config, (key, value)| config.set(key, value))
}

fn complaint(config: Config) -> String {
    read(config).err().expect("the settings are refused").to_string()
}

pub(super) fn file(bytes: impl AsRef<[u8]>) -> Result<Config> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes.as_ref())?;
    Config::default().with_file(file.path())
}

fn variables(config: Config, pairs: &[(&str, &str)]) -> Config {
    config.with_variables(pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())))
}

#[test]
fn a_later_source_wins() -> Result<()> {
    let config = file("application.id=file\nnum.stream.threads=3\ncommit.interval.ms=1")?;
    let config = variables(config, &[("STREAMS_NUM_STREAM_THREADS", "5"), ("STREAMS_COMMIT_INTERVAL_MS", "2")]);
    let settings = read(config.set("commit.interval.ms", 7))?;
    assert_eq!((&*settings.application_id, settings.threads, settings.commit_interval), ("file", 5, millis(7)));
    Ok(())
}

#[test]
fn a_variable_sets_a_name_with_dots_dashes_and_underscores() -> Result<()> {
    let config = variables(Config::default(), &[("STREAMS_PR_RATIO_MAX_AGE", "4"), ("HOME", "/")]);
    let mut reader = SettingsReader::new(config);
    assert_eq!(reader.parse("pr-ratio.max_age", None), Some(4_u8));
    reader.finish()
}

#[test]
fn only_a_variable_that_resembles_a_setting_is_a_mistake() {
    assert!(read(variables(Config::default(), &[("STREAMS_API_SERVICE_HOST", "api")])).is_ok());
    let message = complaint(variables(Config::default(), &[("STREAMS_BOOTSTRAP_SERVER", "kafka:9092")]));
    assert!(message.contains("did you mean `STREAMS_BOOTSTRAP_SERVERS`?"), "{message}");
}

#[test]
fn every_mistake_is_reported_at_once() -> Result<()> {
    let mut reader = SettingsReader::new(file("# a comment\ncomit.interval.ms=5\nnum.stream.threads=0\nlimt=3")?);
    reader.runtime("app");
    assert_eq!(reader.parse::<u32>("limit", None), None);
    let message = reader.finish().unwrap_err().to_string();
    for part in [
        "4 settings",
        "line 2) is unknown: did you mean `commit.interval.ms`?",
        "line 3): expected a whole number from 1",
        "`limit` is missing: pass `--set limit=...` or set STREAMS_LIMIT",
        "did you mean `limit`?",
    ] {
        assert!(message.contains(part), "{part} in {message}");
    }
    Ok(())
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() -> Result<()> {
    let text = "\u{feff}application.id = a \r\n\r\n  \r\nstate.dir=/données\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let settings = read(file(bytes)?)?;
        assert_eq!((&*settings.application_id, settings.state_dir.to_str()), ("a", Some("/données")));
    }
    assert!(file(b"a=1\nstate.dir=/donn\xe9es").unwrap_err().to_string().contains("line 2: it is not UTF-8"));
    assert!(file(b"state.dir=/caf\xe9").unwrap_err().to_string().contains("line 1: it is not UTF-8"));
    assert!(file("\nstate.dir=C:\\users").unwrap_err().to_string().contains("line 2: `\\u` must"));
    Ok(())
}

#[test]
fn a_confluent_cloud_file_works_as_pasted() -> Result<()> {
    let settings = read(file(
        r#"bootstrap.servers=broker.example:9092
security.protocol=SASL_SSL
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
    username='KEY' password="a+b/c= ;\\"d";
sasl.mechanism=PLAIN
client.dns.lookup=use_all_dns_ips
session.timeout.ms=45000
acks=all
schema.registry.url=https://registry.example
basic.auth.credentials.source=USER_INFO
basic.auth.user.info=key:secret
"#,
    )?)?;
    assert_eq!(settings.session_timeout, secs(45));
    for client in [settings.clients.consumer, settings.clients.producer, settings.clients.admin] {
        assert_eq!((&*client["sasl.username"], &*client["sasl.password"]), ("KEY", "a+b/c= ;\"d"));
        assert_eq!(client["security.protocol"], "sasl_ssl");
    }
    Ok(())
}

#[test]
fn javas_oauth_settings_are_translated() -> Result<()> {
    let jaas = r#"org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId="me"
        clientSecret="hunter2" scope="kafka" extension_logicalCluster="lkc" extension_identityPoolId="pool";"#;
    let oauth = config(&[("sasl.jaas.config", jaas), ("sasl.login.refresh.window.factor", "0.8")]);
    let clients = read(oauth.clone().set("sasl.oauthbearer.token.endpoint.url", "https://login.example"))?.clients;
    for (name, value) in [
        ("method", "oidc"),
        ("client.id", "me"),
        ("client.secret", "hunter2"),
        ("scope", "kafka"),
        ("extensions", "logicalCluster=lkc,identityPoolId=pool"),
    ] {
        assert_eq!(clients.producer[&format!("sasl.oauthbearer.{name}")], value);
    }
    assert!(clients.tokens.is_none());
    assert!(read(oauth.set("sasl.oauthbearer.token.endpoint.url", "file:///token"))?.clients.tokens.is_some());
    let iam = config(&[("sasl.jaas.config", "software.amazon.msk.auth.iam.IAMLoginModule required;")]);
    assert!(complaint(iam).contains("`Topology::token_source`"));
    Ok(())
}

#[test]
fn client_settings_are_translated_and_the_most_specific_wins() -> Result<()> {
    let ClientProperties { consumer, producer, admin, .. } = read(config(&[
        ("main.consumer.fetch.max.wait.ms", "1"),
        ("consumer.fetch.max.wait.ms", "2"),
        ("producer.buffer.memory", "33554432"),
        ("send.buffer.bytes", "-1"),
        ("admin.send.buffer.bytes", "4096"),
        ("request.timeout.ms", "30000"),
        ("ssl.endpoint.identification.algorithm", ""),
        ("ssl.truststore.location", "ca.pem"),
        ("ssl.keystore.key", "-----BEGIN PRIVATE KEY----- AB CD -----END PRIVATE KEY-----"),
        ("restore.consumer.max.poll.records", "9"),
    ]))?
    .clients;
    assert_eq!(consumer["fetch.wait.max.ms"], "1");
    assert_eq!(producer["queue.buffering.max.kbytes"], "32768");
    assert_eq!((&*producer["socket.send.buffer.bytes"], &*admin["socket.send.buffer.bytes"]), ("0", "4096"));
    assert_eq!((&*consumer["socket.timeout.ms"], &*producer["socket.timeout.ms"]), ("30000", "10000"));
    assert_eq!((&*admin["ssl.endpoint.identification.algorithm"], &*admin["ssl.ca.location"]), ("none", "ca.pem"));
    assert_eq!(admin["ssl.key.pem"], "-----BEGIN PRIVATE KEY-----\nABCD\n-----END PRIVATE KEY-----\n");
    assert!(!producer.contains_key("fetch.wait.max.ms"));
    Ok(())
}

#[test]
fn a_setting_that_would_do_harm_is_refused_by_name() {
    for (key, value) in [
        ("acks", "1"),
        ("producer.enable.idempotence", "false"),
        ("consumer.isolation.level", "read_uncommitted"),
        ("enable.auto.commit", "true"),
        ("transactional.id", "mine"),
        ("ssl.truststore.location", "trust.jks"),
        ("application.id", "../other"),
        ("application.id", ""),
        ("state.dir", "~/state"),
        ("processing.guarantee", "at_most_once"),
        ("replication.factor", "0"),
        ("consumer.heartbeat.interval.ms", "9000"),
        ("max.poll.interval.ms", "5000"),
        ("commit.interval.ms", "600000"),
    ] {
        let message = complaint(config(&[(key, value)]));
        assert!(message.starts_with(&format!("setting `{key}`: ")), "{message}");
    }
}

#[test]
fn a_transaction_outlives_its_commit_interval() -> Result<()> {
    let slow = config(&[("commit.interval.ms", "30000")]);
    assert_eq!(read(slow.clone())?.transaction_timeout, secs(90));
    let contradictory = slow.set("producer.transaction.timeout.ms", 40_000);
    assert!(complaint(contradictory.clone()).contains("at most 20000"));
    assert!(read(contradictory.set("processing.guarantee", "at_least_once")).is_ok());
    Ok(())
}

#[test]
fn no_value_is_ever_printed() -> Result<()> {
    let config = file("sasl.jaas.config=Other required password=\"hunter2\";\nsasl.pasword=hunter2\nhunter2==")?;
    let config = config.set("security.protocol", "hunter2").set("processing.guarantee", "hunter2");
    let message = complaint(config);
    assert!(message.starts_with("5 settings") && !message.contains("hunter2"), "{message}");
    assert_eq!(format!("{:?}", Config::default().set("sasl.password", "hunter2")), r#"Config {"sasl.password"}"#);
    Ok(())
}

#[test]
fn text_becomes_any_plain_type() -> Result<()> {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Mode {
        Fast,
        Safe,
    }
    assert_eq!(parse::<i64>(Some(" -5 "))?, -5);
    assert_eq!(parse::<String>(Some("007"))?, "007");
    assert_eq!(parse::<Option<bool>>(Some("TRUE"))?, Some(true));
    assert_eq!(parse::<Option<f64>>(None)?, None);
    assert_eq!(parse::<Vec<Mode>>(Some("safe, Fast"))?, [Mode::Safe, Mode::Fast]);
    assert_eq!(parse::<SocketAddr>(Some("127.0.0.1:80"))?.port(), 80);
    assert_eq!(parse::<Mode>(Some("slow")).unwrap_err().to_string(), "expected one of `Fast`, `Safe`");
    assert!(parse::<u8>(Some("256")).is_err() && parse::<String>(None).is_err());
    Ok(())
}

#[test]
fn an_instances_place_comes_from_its_zone_its_rack_and_its_tags() -> Result<()> {
    assert_eq!(read(config(&[("client.rack", "r1")]))?.zone.as_deref(), Some("r1"));
    assert_eq!(read(config(&[("client.rack", "r1"), ("standby.zone", "z")]))?.zone.as_deref(), Some("z"));
    let tagged = config(&[("rack.aware.assignment.tags", "zone, cluster"), ("client.tag.zone", "eu")]);
    assert!(complaint(tagged.clone()).contains("set `client.tag.NAME` for each name"));
    let tags = read(variables(tagged, &[("STREAMS_CLIENT_TAG_CLUSTER", "k1")]))?.rack_tags;
    assert_eq!(Vec::from_iter(tags), [("cluster".into(), "k1".into()), ("zone".into(), "eu".into())]);
    Ok(())
}

//! The Kafka clients' settings, translated from Java's names to librdkafka's.

use std::collections::BTreeMap;

use self::Client::{Admin, Consumer, Producer};
use self::Value::{BufferSize, Flag, Kibibytes, Number, OneOf, Text};
use super::{ClientProperties, Guarantee, Settings, SettingsReader, security};

pub(super) type Properties = BTreeMap<String, String>;

#[derive(Clone, Copy)]
pub(super) enum Client {
    Consumer,
    Producer,
    Admin,
}

impl Client {
    /// From general to specific.
    pub fn prefixes(self) -> &'static [&'static str] {
        match self {
            Consumer => &["", "consumer.", "main.consumer."],
            Producer => &["", "producer."],
            Admin => &["", "admin."],
        }
    }
}

#[derive(Clone, Copy)]
enum Value {
    Text,
    Flag,
    OneOf(&'static [&'static str]),
    /// The least and the most that librdkafka takes. Java takes more, so a larger one is lowered.
    Number(u64, u64),
    /// Java counts bytes.
    Kibibytes,
    /// Java's -1, the system's default, is librdkafka's 0.
    BufferSize,
}

/// The user's name, librdkafka's where it differs, and what the value must be.
type Row = (&'static str, Option<&'static str>, Value);

const INT: u64 = i32::MAX as u64;
const GIGABYTE: u64 = 1_000_000_000;

const COMMON: &[Row] = &[
    ("broker.address.family", None, OneOf(&["any", "v4", "v6"])),
    ("client.dns.lookup", None, OneOf(&["use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"])),
    ("client.id", None, Text),
    ("client.rack", None, Text),
    ("connections.max.idle.ms", None, Number(0, INT)),
    ("debug", None, Text),
    ("enable.metrics.push", None, Flag),
    ("metadata.max.age.ms", Some("topic.metadata.refresh.interval.ms"), Number(1, 3_600_000)),
    ("metadata.recovery.strategy", None, OneOf(&["none", "rebootstrap"])),
    ("metadata.recovery.rebootstrap.trigger.ms", None, Number(0, INT)),
    ("receive.buffer.bytes", Some("socket.receive.buffer.bytes"), BufferSize),
    ("receive.message.max.bytes", None, Number(1000, INT)),
    ("reconnect.backoff.max.ms", None, Number(0, 3_600_000)),
    ("reconnect.backoff.ms", None, Number(0, 3_600_000)),
    ("request.timeout.ms", Some("socket.timeout.ms"), Number(10, 300_000)),
    ("retry.backoff.max.ms", None, Number(1, 300_000)),
    ("retry.backoff.ms", None, Number(1, 300_000)),
    ("send.buffer.bytes", Some("socket.send.buffer.bytes"), BufferSize),
    ("socket.connection.setup.timeout.ms", None, Number(1000, INT)),
    ("socket.keepalive.enable", None, Flag),
    ("socket.nagle.disable", None, Flag),
    ("security.protocol", None, OneOf(&["plaintext", "ssl", "sasl_plaintext", "sasl_ssl"])),
    ("sasl.mechanisms", Some("sasl.mechanism"), OneOf(MECHANISMS)),
    ("sasl.mechanism", None, OneOf(MECHANISMS)),
    ("sasl.username", None, Text),
    ("sasl.password", None, Text),
    ("sasl.kerberos.keytab", None, Text),
    ("sasl.kerberos.principal", None, Text),
    ("sasl.kerberos.service.name", None, Text),
    ("sasl.oauthbearer.client.id", None, Text),
    ("sasl.oauthbearer.client.secret", None, Text),
    ("sasl.oauthbearer.client.credentials.client.id", Some("sasl.oauthbearer.client.id"), Text),
    ("sasl.oauthbearer.client.credentials.client.secret", Some("sasl.oauthbearer.client.secret"), Text),
    ("sasl.oauthbearer.config", None, Text),
    ("sasl.oauthbearer.extensions", None, Text),
    ("sasl.oauthbearer.method", None, OneOf(&["default", "oidc"])),
    ("sasl.oauthbearer.scope", None, Text),
    ("enable.sasl.oauthbearer.unsecure.jwt", None, Flag),
    ("enable.ssl.certificate.verification", None, Flag),
    ("ssl.ca.location", None, Text),
    ("ssl.ca.pem", None, Text),
    ("ssl.certificate.location", None, Text),
    ("ssl.certificate.pem", None, Text),
    ("ssl.cipher.suites", None, Text),
    ("ssl.crl.location", None, Text),
    ("ssl.key.location", None, Text),
    ("ssl.key.password", None, Text),
    ("ssl.key.pem", None, Text),
    ("ssl.keystore.password", None, Text),
];

const MECHANISMS: &[&str] = &["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI"];

const CONSUMER: &[Row] = &[
    ("check.crcs", None, Flag),
    ("fetch.max.bytes", None, Number(0, 2_147_483_135)),
    ("fetch.max.wait.ms", Some("fetch.wait.max.ms"), Number(0, 300_000)),
    ("fetch.min.bytes", None, Number(0, INT)),
    ("fetch.queue.backoff.ms", None, Number(0, 300_000)),
    ("max.partition.fetch.bytes", None, Number(1, GIGABYTE)),
    ("queued.max.messages.kbytes", None, Number(1, 2_097_151)),
    ("queued.min.messages", None, Number(1, 10_000_000)),
];

const PRODUCER: &[Row] = &[
    ("batch.num.messages", None, Number(1, 1_000_000)),
    ("batch.size", None, Number(1, INT)),
    ("buffer.memory", Some("queue.buffering.max.kbytes"), Kibibytes),
    ("compression.level", None, Number(0, 12)),
    ("compression.type", None, OneOf(&["none", "gzip", "snappy", "lz4", "zstd"])),
    ("delivery.timeout.ms", Some("message.timeout.ms"), Number(1, INT)),
    ("linger.ms", None, Number(0, 900_000)),
    // An idempotent producer keeps order only up to five.
    ("max.in.flight.requests.per.connection", None, Number(1, 5)),
    ("max.request.size", Some("message.max.bytes"), Number(1000, GIGABYTE)),
    ("queue.buffering.max.messages", None, Number(1, INT)),
];

/// Only what the user set: the defaults belong to the code that makes the clients.
pub(super) fn read(reader: &mut SettingsReader, settings: &Settings) -> ClientProperties {
    let mut producer = translate(reader, Producer, PRODUCER);
    if settings.guarantee == Guarantee::ExactlyOnce {
        fit_in_transaction(&mut producer, settings.transaction_timeout.as_millis());
    }
    let (consumer, admin) = (translate(reader, Consumer, CONSUMER), translate(reader, Admin, &[]));
    ClientProperties { consumer, producer, admin, tokens: security::token_file(reader) }
}

/// Every name that one client takes, without its prefix.
pub(super) fn consumer_names() -> impl Iterator<Item = &'static str> {
    COMMON.iter().chain(CONSUMER).map(|row| row.0)
}

fn translate(reader: &mut SettingsReader, client: Client, own: &[Row]) -> Properties {
    let mut properties = security::translate(reader, client);
    for &(name, translated, value) in COMMON.iter().chain(own) {
        let Some(key) = reader.most_specific(client.prefixes(), name) else { continue };
        match value.translate(reader.text(&key).unwrap_or_default()) {
            Ok(text) => drop(properties.insert(translated.unwrap_or(name).to_owned(), text)),
            Err(expected) => reader.refuse(&key, format!("expected {expected}")),
        }
    }
    properties
}

/// librdkafka refuses a producer that could wait longer than its transaction lives. Java allows one.
fn fit_in_transaction(producer: &mut Properties, timeout: u128) {
    for (name, most) in [("message.timeout.ms", timeout), ("socket.timeout.ms", timeout), ("linger.ms", timeout / 2)] {
        if let Some(text) = producer.get_mut(name)
            && text.parse().is_ok_and(|asked: u128| asked > most)
        {
            *text = most.to_string();
        }
    }
}

impl Value {
    /// The error says what was expected.
    fn translate(self, text: String) -> Result<String, String> {
        let number = |least: u64| {
            text.parse().ok().filter(|&number: &u64| number >= least).ok_or(format!("a whole number, {least} or more"))
        };
        Ok(match self {
            Text => text,
            Flag => OneOf(&["true", "false"]).translate(text)?,
            OneOf(choices) => match choices.iter().find(|choice| choice.eq_ignore_ascii_case(&text)) {
                Some(&choice) => choice.to_owned(),
                None => return Err(format!("one of `{}`", choices.join("`, `"))),
            },
            Number(least, most) => number(least)?.min(most).to_string(),
            Kibibytes => number(1)?.div_ceil(1024).min(INT).to_string(),
            BufferSize if text == "-1" => "0".to_owned(),
            BufferSize => Number(0, 100_000_000).translate(text)?,
        })
    }
}

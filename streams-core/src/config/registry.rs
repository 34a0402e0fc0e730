//! The Schema Registry's settings, by the names that Confluent's clients give them.

use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::SettingsReader;
use crate::time::{millis, secs};

const URL: &str = "schema.registry.url";
const PREFIXES: &[&str] = &["", "schema.registry."];
const TLS: &str = "schema.registry.ssl.";

/// It holds a secret, so there is no `Debug`.
#[derive(Clone)]
pub(crate) struct RegistrySettings {
    /// Without logins, and without a slash at the end.
    pub urls: Vec<String>,
    /// The header's value.
    pub authorization: Option<String>,
    pub authorities: Option<PathBuf>,
    /// The client's certificate chain, and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub timeout: Duration,
    pub auto_register: bool,
    pub normalize: bool,
    pub key_subject: SubjectName,
    pub value_subject: SubjectName,
}

impl Default for RegistrySettings {
    fn default() -> Self {
        Self {
            urls: Vec::new(),
            authorization: None,
            authorities: None,
            identity: None,
            timeout: secs(10),
            auto_register: true,
            normalize: false,
            key_subject: SubjectName::Topic,
            value_subject: SubjectName::Topic,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum SubjectName {
    #[serde(rename = "TopicNameStrategy")]
    Topic,
    #[serde(rename = "RecordNameStrategy")]
    Record,
    #[serde(rename = "TopicRecordNameStrategy")]
    TopicRecord,
}

/// The names that [`read`] asks for. They have no effect on an application whose topics have no schemas.
pub(super) fn names() -> impl Iterator<Item = String> {
    let mut reader = SettingsReader::new(super::Config::default());
    read(&mut reader, true);
    reader.given().texts.into_keys()
}

/// `registers` says whether the application writes with schemas.
pub(crate) fn read(reader: &mut SettingsReader, registers: bool) -> RegistrySettings {
    let mut settings = RegistrySettings::default();
    let login_in_url = read_urls(reader, &mut settings.urls);
    settings.authorization = read_authorization(reader, login_in_url);
    settings.authorities = pem_file(reader, "ca.location", "truststore");
    let [chain, key] = ["certificate.location", "key.location"].map(|name| pem_file(reader, name, "keystore"));
    if chain.is_some() != key.is_some() {
        let (given, missing) = if key.is_some() { ("key", "certificate") } else { ("certificate", "key") };
        reader.refuse(&format!("{TLS}{given}.location"), format!("also set `{TLS}{missing}.location`"));
    }
    settings.identity = chain.zip(key);
    match reader.parse("schema.registry.timeout.ms", None).flatten() {
        Some(0) => reader.refuse("schema.registry.timeout.ms", "expected at least 1"),
        Some::<u32>(timeout) => settings.timeout = millis(timeout.into()),
        None => {}
    }
    let mut flag = |key| reader.parse::<Option<bool>>(key, None).flatten();
    settings.auto_register = flag("auto.register.schemas").unwrap_or(true);
    settings.normalize = flag("normalize.schemas").unwrap_or(false);
    if flag("use.latest.version") == Some(true) && registers {
        let why = "remove it: a type is written with its own schema. Give it the subject's with `schema =` in its `#[message]`";
        reader.refuse("use.latest.version", why);
    }
    [settings.key_subject, settings.value_subject] = ["key", "value"].map(|part| {
        let key = format!("{part}.subject.name.strategy");
        let Some(class) = reader.text(&key) else { return SubjectName::Topic };
        let strategy = super::parse(class.strip_prefix("io.confluent.kafka.serializers.subject.").or(Some(&class)));
        strategy.inspect_err(|why| reader.refuse(&key, why)).unwrap_or(SubjectName::Topic)
    });
    settings
}

/// Returns the `user:password` that a URL holds.
fn read_urls(reader: &mut SettingsReader, urls: &mut Vec<String>) -> Option<Vec<u8>> {
    let mut login = None;
    for url in reader.text(URL).iter().flat_map(|list| list.split(',')).map(str::trim).filter(|url| !url.is_empty()) {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (user, place) = rest.rsplit_once('@').map_or((None, rest), |(user, place)| (Some(user), place));
        let is_plain = !place.is_empty() && place.bytes().all(|it| it.is_ascii_graphic() && !b"\"'?#".contains(&it));
        if !matches!(scheme, "http" | "https") || !is_plain {
            reader.refuse(URL, "expected `https://host:port` or `http://host:port`, or several with commas between");
        }
        login = login.or(user.map(|user| percent_encoding::percent_decode_str(user).collect()));
        urls.push(format!("{scheme}://{}", place.trim_end_matches('/')));
    }
    login
}

fn read_authorization(reader: &mut SettingsReader, login_in_url: Option<Vec<u8>>) -> Option<String> {
    let mut get = |name| {
        let key = reader.most_specific(PREFIXES, name)?;
        reader.text(&key).filter(|text| !text.is_empty()).map(|text| (key, text))
    };
    let [source, login, bearer_source, token] = [
        "basic.auth.credentials.source",
        "basic.auth.user.info",
        "bearer.auth.credentials.source",
        "bearer.auth.token",
    ]
    .map(&mut get);
    for (given, known) in [(source, &["USER_INFO", "URL"][..]), (bearer_source, &["STATIC_TOKEN"])] {
        if let Some((key, _)) = given.filter(|(_, text)| !known.contains(&&**text)) {
            reader.refuse(&key, "remove it, and set `basic.auth.user.info` or `bearer.auth.token`");
        }
    }
    if let Some((key, _)) = login.as_ref().filter(|(_, login)| !login.contains(':')) {
        reader.refuse(key, "expected `user:password`");
    }
    let login = login.map(|(_, login)| login.into_bytes()).or(login_in_url);
    let Some((key, token)) = token else { return login.map(|it| format!("Basic {}", BASE64_STANDARD.encode(it))) };
    if login.is_some() {
        reader.refuse(&key, "the registry has a user and a password too; keep one or the other");
    } else if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        reader.refuse(&key, "expected ASCII letters, digits and signs, with no spaces");
    }
    Some(format!("Bearer {token}"))
}

/// By librdkafka's name, or else as one of Java's stores.
fn pem_file(reader: &mut SettingsReader, name: &str, store: &str) -> Option<PathBuf> {
    let (own, java, kind) = (format!("{TLS}{name}"), format!("{TLS}{store}.location"), format!("{TLS}{store}.type"));
    let [path, store, kind] = [&own, &java, &kind].map(|key| reader.text(key).filter(|text| !text.is_empty()));
    if store.as_ref().is_some_and(|it| !kind.map_or(it.ends_with(".pem"), |kind| kind.eq_ignore_ascii_case("pem"))) {
        reader.refuse(&java, format!("only PEM can be read; convert the store, and set `{own}` instead"));
    }
    path.or(store).map(PathBuf::from)
}

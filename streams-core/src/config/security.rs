//! Java's logins and key stores, in librdkafka's terms.

use super::SettingsReader;
use super::clients::{Client, Properties};

const JAAS_ADVICE: &str = "expected a PLAIN or SCRAM login, such as `org.apache.kafka.common.security.plain.\
    PlainLoginModule required username=\"...\" password=\"...\";`. For others, use librdkafka's \
    `sasl.oauthbearer.*` or `sasl.kerberos.*` settings";
const TRUSTSTORE_ADVICE: &str = "only PEM certificates can be read. Export them with `keytool -list -rfc -keystore \
    FILE > ca.pem`, and set `ssl.ca.location=ca.pem` instead";
const KEYSTORE_ADVICE: &str = "a JKS key store cannot be read. Convert it with `keytool -importkeystore -srckeystore \
    FILE -destkeystore client.p12 -deststoretype PKCS12`, and set `ssl.keystore.type=PKCS12`";

struct Setting {
    key: String,
    text: String,
}

pub(super) fn translate(reader: &mut SettingsReader, client: Client) -> Properties {
    let mut properties = Properties::new();
    let mut put = |name: &str, text: &str| drop(properties.insert(name.to_owned(), text.to_owned()));
    let get = |reader: &mut SettingsReader, name| {
        let key = reader.most_specific(client.prefixes(), name)?;
        Some(Setting { text: reader.text(&key)?, key })
    };

    if let Some(jaas) = get(reader, "sasl.jaas.config") {
        match login(&jaas.text) {
            Some((username, password)) => {
                put("sasl.username", &username);
                put("sasl.password", &password);
            }
            None => reader.refuse(&jaas.key, JAAS_ADVICE),
        }
    }
    if let Some(Setting { key, text }) = get(reader, "ssl.endpoint.identification.algorithm") {
        match text.to_ascii_lowercase().as_str() {
            "" | "none" => put("ssl.endpoint.identification.algorithm", "none"),
            "https" => put("ssl.endpoint.identification.algorithm", "https"),
            _ => reader.refuse(&key, "expected `https`, or nothing to skip the check of the broker's name"),
        }
    }
    let declared = get(reader, "ssl.truststore.type");
    if let Some(store) = get(reader, "ssl.truststore.location") {
        match store_type(declared, &store.text).as_str() {
            "pem" | "crt" | "cer" => put("ssl.ca.location", &store.text),
            _ => reader.refuse(&store.key, TRUSTSTORE_ADVICE),
        }
    }
    let declared = get(reader, "ssl.keystore.type");
    if let Some(store) = get(reader, "ssl.keystore.location") {
        match store_type(declared, &store.text).as_str() {
            "jks" => reader.refuse(&store.key, KEYSTORE_ADVICE),
            "pem" => {
                put("ssl.certificate.location", &store.text);
                put("ssl.key.location", &store.text);
            }
            _ => put("ssl.keystore.location", &store.text),
        }
    }
    for (java, translated) in [
        ("ssl.truststore.certificates", "ssl.ca.pem"),
        ("ssl.keystore.certificate.chain", "ssl.certificate.pem"),
        ("ssl.keystore.key", "ssl.key.pem"),
    ] {
        if let Some(pem) = get(reader, java) {
            put(translated, &with_line_breaks(&pem.text));
        }
    }
    properties
}

/// The declared type, else the file's extension, in lower case.
fn store_type(declared: Option<Setting>, path: &str) -> String {
    declared.as_ref().map(|setting| setting.text.as_str()).or(path.rsplit('.').next()).unwrap_or("").to_lowercase()
}

/// A properties file joins continued lines, and OpenSSL needs them apart.
fn with_line_breaks(pem: &str) -> String {
    let mut lines = Vec::new();
    for part in pem.split("-----") {
        if part.starts_with("BEGIN ") || part.starts_with("END ") {
            lines.push(format!("-----{part}-----\n"));
        } else {
            let letters: Vec<char> = part.chars().filter(|letter| !letter.is_whitespace()).collect();
            lines.extend(letters.chunks(64).map(|line| line.iter().chain(&['\n']).collect()));
        }
    }
    lines.concat()
}

/// The username and password of `Module required username="..." password="...";`.
fn login(jaas: &str) -> Option<(String, String)> {
    let (module, rest) = jaas.split_once(char::is_whitespace)?;
    let (_flag, mut rest) = rest.trim_start().split_once(char::is_whitespace)?;
    if !module.ends_with("PlainLoginModule") && !module.ends_with("ScramLoginModule") {
        return None;
    }
    let (mut username, mut password) = (None, None);
    while !matches!(rest.trim(), "" | ";") {
        let (option, after) = rest.split_once('=')?;
        let (value, after) = option_value(after.trim_start())?;
        match option.trim() {
            "username" => username = Some(value),
            "password" => password = Some(value),
            "serviceName" => {}
            _ => return None,
        }
        rest = after;
    }
    username.zip(password)
}

/// A value, quoted or bare, and the text after it.
fn option_value(text: &str) -> Option<(String, &str)> {
    let Some(quote) = text.chars().next().filter(|first| matches!(first, '"' | '\'')) else {
        let (value, rest) = text.split_at(text.find([' ', '\t', '\n', ';']).unwrap_or(text.len()));
        return Some((value.to_owned(), rest));
    };
    let mut value = String::new();
    let mut letters = text[1..].chars();
    loop {
        match letters.next()? {
            '\\' => value.push(letters.next()?),
            letter if letter == quote => return Some((value, letters.as_str())),
            letter => value.push(letter),
        }
    }
}

//! Java's logins and key stores, in librdkafka's terms.

use super::clients::{Client, Properties};
use super::{SettingsReader, TokenSource, jaas};

const TOKEN_URL: &str = "sasl.oauthbearer.token.endpoint.url";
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

    if let Some(login) = get(reader, "sasl.jaas.config") {
        match jaas::translate(&login.text) {
            Some(translated) => translated.iter().for_each(|(name, text)| put(name, text)),
            None => reader.refuse(&login.key, jaas::ADVICE),
        }
    }
    if let Some(Setting { key, text }) = get(reader, TOKEN_URL) {
        match text.split_once(':') {
            Some(("http" | "https", _)) => {
                put("sasl.oauthbearer.method", "oidc");
                put(TOKEN_URL, &text);
            }
            Some(("file", _)) if key == TOKEN_URL => {}
            _ => reader.refuse(&key, "expected an `https:` URL, or one `file:` URL for all clients"),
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

/// As in Java, a `file:` URL names a file that holds the token itself.
pub(super) fn token_file(reader: &mut SettingsReader) -> Option<TokenSource> {
    let url = reader.text(TOKEN_URL)?;
    let path = url.strip_prefix("file://").or(url.strip_prefix("file:"))?;
    Some(TokenSource::file(path.into()))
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

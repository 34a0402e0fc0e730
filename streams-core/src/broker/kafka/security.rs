//! Hands bearer tokens to librdkafka, and says what to do about security settings that cannot work.

use std::ffi::{CString, c_char, c_void};
use std::time::SystemTime;

use rdkafka::bindings as c;

use super::errors::Failure;
use super::native::{TextBuffer, c_string};
use super::properties::Properties;
use crate::broker::{BrokerError, BrokerResult};
use crate::config::TokenSource;
use crate::error::Result;
use crate::time::{Timestamp, secs};

/// librdkafka's settings that name a file, each with the Java setting that may have given it.
const FILES: [(&str, &str); 5] = [
    ("ssl.ca.location", "`ssl.truststore.location` or `ssl.ca.location`"),
    ("ssl.certificate.location", "`ssl.keystore.location` or `ssl.certificate.location`"),
    ("ssl.key.location", "`ssl.keystore.location` or `ssl.key.location`"),
    ("ssl.keystore.location", "`ssl.keystore.location`"),
    ("ssl.crl.location", "`ssl.crl.location`"),
];

/// Part of librdkafka's text when it refuses its settings, and the remedy. The first that matches applies.
const REFUSALS: [(&str, &str); 7] = [
    ("libcurl", "supply tokens from a file or from `Topology::token_source`, or turn on rdkafka's `curl` feature"),
    ("mechanism GSSAPI", "set `sasl.mechanism`, whose default is Kerberos and needs rdkafka's `gssapi` feature"),
    ("No provider for SASL", TLS_FEATURE),
    ("OpenSSL not available", TLS_FEATURE),
    ("sasl.username", "give the login in `sasl.jaas.config`, or in `sasl.username` and `sasl.password`"),
    ("PKCS#12", "check `ssl.keystore.password`, and that the key store is in PKCS#12 format"),
    ("ssl.key.", "check that the key is in PEM format, and `ssl.key.password`"),
];
const TLS_FEATURE: &str = "this program was built without TLS; turn on the `tls` feature of `streams-core`";

pub(super) fn refusal(why: &str) -> BrokerError {
    let remedy = REFUSALS.iter().find(|(sign, _)| why.contains(sign));
    let remedy = remedy.map(|(_, remedy)| format!("; {remedy}")).unwrap_or_default();
    BrokerError::Fatal(format!("the Kafka client refuses its settings: {}{remedy}", why.trim_end_matches('.')))
}

/// OpenSSL's own account of a missing file names neither the file nor the cause.
pub(super) fn check_files(properties: &Properties) -> BrokerResult<()> {
    for (name, shown) in FILES {
        // `probe` asks for the system's certificates.
        if let Some(path) = properties.get(name).filter(|&path| properties.uses_tls() && path != "probe") {
            // The path is not shown, since it may be a key pasted into the wrong setting.
            let unreadable = |cause| BrokerError::Fatal(format!("cannot read the file in {shown}: {cause}"));
            std::fs::File::open(path).map_err(unreadable)?;
        }
    }
    Ok(())
}

/// What one client needs to log in with tokens from a [`TokenSource`].
pub(super) struct Bearer {
    source: TokenSource,
    /// Names and values, in turn.
    extensions: Vec<CString>,
}

impl Bearer {
    /// `None` if the client needs no tokens, or gets them by itself.
    pub fn of(properties: &Properties) -> BrokerResult<Option<Self>> {
        if !properties.uses_sasl() || properties.get("sasl.mechanism") != Some("OAUTHBEARER") {
            return Ok(None);
        }
        let Some(source) = properties.tokens.clone() else {
            let is_built_in = properties.get("sasl.oauthbearer.method") == Some("oidc")
                || properties.get("enable.sasl.oauthbearer.unsecure.jwt") == Some("true");
            let advice = "OAUTHBEARER needs tokens: set `sasl.oauthbearer.token.endpoint.url`, as to `file:///PATH`, \
                          or implement `Topology::token_source`";
            return if is_built_in { Ok(None) } else { Err(BrokerError::Fatal(advice.to_owned())) };
        };
        let pairs = properties.get("sasl.oauthbearer.extensions").unwrap_or_default().split(',');
        let parts = pairs.filter_map(|pair| pair.split_once('=')).flat_map(|(name, value)| [name, value]);
        Ok(Some(Self { source, extensions: parts.map(|part| c_string(part.trim())).collect::<BrokerResult<_>>()? }))
    }

    /// Fetches the first token, so that a source that does not work stops the start with its own error.
    pub fn check(&self) -> BrokerResult<()> {
        self.source.current(SystemTime::now).map(drop).map_err(|error| BrokerError::Fatal(error.to_string()))
    }

    /// # Safety
    /// `conf` must be valid, and `self` must stay where it is until the client has been destroyed.
    pub unsafe fn attach(&self, conf: *mut c::rd_kafka_conf_t) {
        unsafe {
            c::rd_kafka_conf_set_opaque(conf, std::ptr::from_ref(self).cast_mut().cast());
            c::rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, Some(refresh));
            c::rd_kafka_conf_enable_sasl_queue(conf, 1);
        }
    }

    /// # Safety
    /// `client` must be valid.
    unsafe fn supply(&self, client: *mut c::rd_kafka_t) -> Result<()> {
        let (token, stale) = self.source.current(SystemTime::now)?;
        // librdkafka asks again after four fifths of the life that it is told, which would leave little time to retry.
        let life_ends = stale + stale.since(Timestamp::from(SystemTime::now())) / 4 + secs(1);
        let (value, mut error) = (CString::new(token.value)?, TextBuffer::new());
        let mut extensions: Vec<_> = self.extensions.iter().map(|part| part.as_ptr()).collect();
        // SAFETY: the strings are copied. The principal's name serves only in messages.
        let code = unsafe {
            c::rd_kafka_oauthbearer_set_token(
                client,
                value.as_ptr(),
                life_ends.0,
                c"the token's".as_ptr(),
                extensions.as_mut_ptr(),
                extensions.len(),
                error.get(),
                TextBuffer::LEN,
            )
        };
        Ok(Failure::check(code, || error.text()).map_err(|failure| failure.text)?)
    }
}

/// Runs on the client's background thread, so a slow source holds up no worker.
unsafe extern "C" fn refresh(client: *mut c::rd_kafka_t, _: *const c_char, bearer: *mut c_void) {
    // SAFETY: the contract of `attach`. The text is copied.
    unsafe {
        if let Err(error) = (*bearer.cast::<Bearer>()).supply(client) {
            tracing::warn!("no token for Kafka: {error}");
            let why = CString::new(error.to_string()).unwrap_or_else(|_| c"the token source failed".to_owned());
            c::rd_kafka_oauthbearer_set_token_failure(client, why.as_ptr());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use crate::broker::Kafka;
    use crate::config::{Config, SettingsReader};

    /// The error of a start with these settings, which comes before any connection.
    fn refusal(settings: &[(&str, &str)]) -> String {
        let unused = TcpListener::bind("127.0.0.1:0").unwrap();
        let config = Config::default().set("bootstrap.servers", unused.local_addr().unwrap());
        let mut reader = SettingsReader::new(settings.iter().fold(config, |all, (key, value)| all.set(key, value)));
        let settings = reader.runtime("app");
        reader.finish().unwrap();
        Kafka::new(&settings).err().expect("the settings are refused").to_string()
    }

    #[test]
    fn an_incomplete_login_is_named() {
        for (mechanism, remedy) in [("PLAIN", "`sasl.jaas.config`"), ("OAUTHBEARER", "`Topology::token_source`")] {
            let message = refusal(&[("security.protocol", "SASL_PLAINTEXT"), ("sasl.mechanism", mechanism)]);
            assert!(message.contains(remedy), "{message}");
        }
        assert!(refusal(&[("security.protocol", "SASL_PLAINTEXT")]).contains("set `sasl.mechanism`"));
    }

    #[test]
    fn a_missing_file_is_named_by_its_setting() {
        let message = refusal(&[("security.protocol", "SSL"), ("ssl.key.location", "hunter2")]);
        assert!(message.contains("`ssl.key.location`: No such file") && !message.contains("hunter2"), "{message}");
    }

    #[cfg(not(feature = "tls"))]
    #[test]
    fn a_build_without_tls_names_the_feature() {
        let scram = [("security.protocol", "SASL_PLAINTEXT"), ("sasl.mechanism", "SCRAM-SHA-512")];
        for settings in [&[("security.protocol", "SSL")][..], &[("ssl.keystore.password", "hunter2")], &scram] {
            let message = refusal(settings);
            assert!(message.contains("the `tls` feature") && !message.contains("hunter2"), "{message}");
        }
    }
}

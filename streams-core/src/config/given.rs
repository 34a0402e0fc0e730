//! The settings that an application was built with, and which of them may be shown.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;

use super::{Guarantee, Settings, value};
use crate::error::Result;

/// A setting whose name has one of these is never shown.
const SECRET_WORDS: &[&str] =
    &["pass", "pwd", "secret", "token", "key", "pem", "jaas", "auth", "credential", "user", "pin", "account"];

/// It holds secrets, so there is no `Debug`.
pub(crate) struct Given {
    /// Every known setting; `None` if it is not set.
    pub(super) texts: BTreeMap<String, Option<String>>,
    pub(super) built_in: BTreeSet<String>,
}

impl Given {
    pub fn parse<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let text = self.texts.get(key).ok_or_else(|| format!("no `#[setting]` of the topology is named `{key}`"))?;
        value::parse(text.as_deref()).map_err(|error| error.context(format_args!("setting `{key}`")))
    }

    /// What is set, and the defaults that matter most. A value that could be a secret is `None`.
    pub fn shown(&self, settings: &Settings) -> BTreeMap<&str, Option<String>> {
        let set = self.texts.iter().filter_map(|(key, text)| Some((&**key, text.as_ref()?)));
        let set = set.map(|(key, text)| (key, self.is_harmless(key, text.trim()).then(|| text.clone())));
        effective(settings).into_iter().map(|(key, text)| (key, Some(text))).chain(set).collect()
    }

    /// Nothing tells which of an application's own texts are secret, so only its numbers and flags are shown.
    fn is_harmless(&self, key: &str, text: &str) -> bool {
        let name = key.to_ascii_lowercase();
        let is_plain = text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok();
        // A URL can hold a login.
        let is_known = (self.built_in.contains(key) || key.starts_with("topic.")) && !text.contains('@');
        (is_known || is_plain) && !SECRET_WORDS.iter().any(|word| name.contains(word))
    }
}

fn effective(settings: &Settings) -> [(&'static str, String); 9] {
    let guarantee = if settings.guarantee == Guarantee::ExactlyOnce { "exactly_once_v2" } else { "at_least_once" };
    [
        ("application.id", settings.application_id.clone()),
        ("bootstrap.servers", settings.bootstrap_servers.clone()),
        ("processing.guarantee", guarantee.to_owned()),
        ("num.stream.threads", settings.threads.to_string()),
        ("num.standby.replicas", settings.standby_replicas.to_string()),
        ("commit.interval.ms", settings.commit_interval.as_millis().to_string()),
        ("transaction.timeout.ms", settings.transaction_timeout.as_millis().to_string()),
        ("session.timeout.ms", settings.session_timeout.as_millis().to_string()),
        ("state.dir", settings.state_dir.display().to_string()),
    ]
}

//! A pipeline's JSON, as written. Nearly everything is optional here, so that what is missing gets its own code.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::refusal::{Code, Refusal};

/// In bytes.
pub(super) const LARGEST: usize = 1 << 20;

/// Settings can hold secrets, so there is no `Debug`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a pipeline: an object of "id", "queues" and "components""#)]
pub(super) struct Definition {
    #[serde(default)]
    pub id: Text,
    pub queues: Option<Vec<Option<Queue>>>,
    pub components: Option<Vec<Option<Component>>>,
    #[serde(rename = "metricsReporter")]
    _reporters: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = r#"a queue: an object with an "id""#)]
pub(super) struct Queue {
    pub id: Text,
    pub attach_insertion_counter: Flag,
    pub attach_retrieval_counter: Flag,
    #[serde(rename = "queueSettings")]
    _settings: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = r#"a component: an object with an "id""#)]
pub(super) struct Component {
    pub id: Text,
    #[serde(rename = "type")]
    pub kind: Text,
    pub name: Text,
    pub version: Text,
    pub settings: Option<BTreeMap<String, Text>>,
    pub from_queue: Text,
    pub to_queue: Text,
    pub attach_message_counter: Flag,
    pub attach_processing_timer: Flag,
}

/// A string, or a number or a boolean as it was written. `None` is null.
#[derive(Default)]
pub(super) struct Text(pub Option<String>);

impl Text {
    /// `None` if it is blank.
    pub fn trimmed(&self) -> Option<&str> {
        self.0.as_deref().map(str::trim).filter(|text| !text.is_empty())
    }

    pub fn as_id(&self) -> Option<String> {
        self.trimmed().map(str::to_lowercase)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <&RawValue>::deserialize(deserializer)?.get() {
            "null" => Ok(Self(None)),
            json if json.starts_with(['[', '{']) => Err(D::Error::custom("expected text, not a list or an object")),
            json if json.starts_with('"') => {
                serde_json::from_str(json).map(Self).map_err(|_| D::Error::custom(r"a `\u` escape is half a character"))
            }
            json => Ok(Self(Some(json.to_owned()))),
        }
    }
}

#[derive(Default)]
pub(super) struct Flag(pub bool);

impl<'de> Deserialize<'de> for Flag {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Text::deserialize(deserializer)?.as_id();
        text.map_or(Ok(false), |text| text.parse()).map(Self).map_err(|_| D::Error::custom("expected true or false"))
    }
}

impl Definition {
    pub fn read(bytes: &[u8]) -> Result<Self, Refusal> {
        if bytes.len() > LARGEST {
            return Err(too_large());
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed || text.contains('\0') {
            return Err(Code::InvalidJson.because("it is not UTF-8; save the file as UTF-8"));
        }
        let definition = if text.trim().is_empty() { None } else { serde_json::from_str(&text).map_err(explain)? };
        definition.ok_or_else(|| Code::MissingConfiguration.because("the pipeline's JSON is empty"))
    }
}

pub(super) fn too_large() -> Refusal {
    Code::LimitExceeded.because("a pipeline's JSON may have at most 1 MiB")
}

fn explain(error: serde_json::Error) -> Refusal {
    let (text, line, column) = (error.to_string(), error.line(), error.column());
    let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    // A misplaced string is quoted, and may be a secret.
    let (code, cause) = match cause.rsplit_once(", expected ") {
        Some((_, expected)) if cause.starts_with("invalid type") => (Code::InvalidJson, format!("expected {expected}")),
        _ if cause == "recursion limit exceeded" => (Code::LimitExceeded, "it is nested 128 levels deep".to_owned()),
        _ => (Code::InvalidJson, cause.to_owned()),
    };
    code.because(format_args!("line {line}, column {column}: {cause:.300}"))
}

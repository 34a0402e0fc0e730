//! The files that `local` reads, and the record in each of their lines.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::arguments::Files;
use super::interrupt::Interrupt;
use super::lines::Lines;
use crate::codec::Encoding;
use crate::codec::notation;
use crate::error::{Error, Result};
use crate::time::Timestamp;
use crate::topology::{Shape, TopicRole, TopicSpec};

/// The wall clock follows the timestamps, so the runtime's own bound never catches micro- or nanoseconds.
const YEAR_10000: Timestamp = Timestamp(253_402_300_800_000);

/// What each line of a file holds.
pub(super) enum Content<'a> {
    Values(Input<'a>),
    Records(&'a Shape),
}

/// An input topic's name, and the field that it belongs to, which may be a pattern.
type Input<'a> = (Arc<str>, &'a TopicSpec);

pub(super) struct Incoming<'a> {
    pub topic: Arc<str>,
    pub key: Option<Cow<'a, [u8]>>,
    pub value: Option<Cow<'a, [u8]>>,
    pub timestamp: Option<Timestamp>,
}

/// A line of `--records`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object of "topic", "key", "value" and "timestamp""#)]
struct Envelope<'a> {
    #[serde(borrow)]
    topic: Cow<'a, str>,
    key: Option<&'a RawValue>,
    /// Null must be written out, since it deletes.
    #[serde(deserialize_with = "Option::deserialize")]
    value: Option<&'a RawValue>,
    timestamp: Option<Timestamp>,
    /// Allowed, so that one application's output can be another's input.
    #[serde(rename = "partition")]
    _partition: Option<i32>,
}

/// Opens them all, so that a wrong name is found before any work is done.
pub(super) fn open<'a>(files: &Files, shape: &'a Shape, interrupt: &Interrupt) -> Result<Vec<(Lines, Content<'a>)>> {
    let values = files.input.iter().map(|argument| {
        let named = argument.to_str().and_then(|text| text.split_once('=')).filter(|_| !argument.exists());
        let (topic, path) = match named {
            Some((name, path)) => (input_named(name, shape)?, Path::new(path)),
            None => (only_input(shape)?, argument.as_path()),
        };
        Ok((Lines::open(path, interrupt)?, Content::Values(topic)))
    });
    values
        .chain(files.records.iter().map(|path| Ok((Lines::open(path, interrupt)?, Content::Records(shape)))))
        .collect()
}

impl<'a> Content<'a> {
    pub fn parse(&self, line: &'a [u8]) -> Result<Incoming<'a>> {
        match self {
            Self::Values((name, topic)) => {
                let value = Some(notation::from_line(topic.value.notation, line)?);
                Ok(Incoming { topic: name.clone(), key: None, value, timestamp: None })
            }
            Self::Records(shape) => {
                let envelope: Envelope = serde_json::from_slice(line).map_err(not_a_record)?;
                if envelope.timestamp.is_some_and(|time| time >= YEAR_10000) {
                    return Err("the timestamp is past the year 9999; write it in epoch milliseconds".into());
                }
                let (name, topic) = input_named(&envelope.topic, shape)?;
                let (key, value) =
                    (bytes("key", envelope.key, topic.key)?, bytes("value", envelope.value, topic.value)?);
                Ok(Incoming { topic: name, key, value, timestamp: envelope.timestamp })
            }
        }
    }
}

fn bytes<'a>(part: &str, json: Option<&'a RawValue>, encoding: Encoding) -> Result<Option<Cow<'a, [u8]>>> {
    let bytes = json.map(|json| notation::from_json(encoding.notation, json.get())).transpose();
    bytes.map_err(|error| error.context(format!("the {part} does not suit the topic's `{}` codec", encoding.name)))
}

fn not_a_record(error: serde_json::Error) -> Error {
    let cause = error.to_string().replace(" at line 1 column ", " at byte ");
    format!(r#"{cause:.160}. Each line must be {{"topic", "key", "value", "timestamp"}}, with the timestamp in epoch milliseconds; bare values go to `--input`"#).into()
}

fn inputs(shape: &Shape) -> impl Iterator<Item = (&TopicSpec, &'static str)> {
    shape.topics.iter().filter_map(|topic| match topic.role {
        TopicRole::Input { field } => Some((topic, field)),
        _ => None,
    })
}

fn input_names(shape: &Shape) -> String {
    inputs(shape).map(|(topic, _)| format!("`{}`", topic.name)).collect::<Vec<_>>().join(", ")
}

/// By the topic's name, or by a name that matches a pattern, or else by its field's.
fn input_named<'a>(name: &str, shape: &'a Shape) -> Result<Input<'a>> {
    let named = || inputs(shape).filter(|(topic, _)| !topic.name.starts_with('/'));
    let whole = |(topic, _): (&'a TopicSpec, _)| (topic.name.clone(), topic);
    let found = named().find(|(topic, _)| *topic.name == *name).map(whole);
    let found = found.or_else(|| Some((name.into(), shape.pattern_of(name)?)));
    found
        .or_else(|| named().find(|(_, field)| *field == name).map(whole))
        .ok_or_else(|| format!("`{name:.250}` is not an input topic; the inputs are {}", input_names(shape)).into())
}

fn only_input(shape: &Shape) -> Result<Input<'_>> {
    match inputs(shape).next() {
        Some((first, _)) if shape.inputs.patterns.is_empty() && inputs(shape).all(|(it, _)| it.name == first.name) => {
            Ok((first.name.clone(), first))
        }
        None => Err("the application reads no topic of yours; without files, `local` runs its sources".into()),
        _ => Err(format!("write `--input TOPIC=FILE`, with one of {}", input_names(shape)).into()),
    }
}

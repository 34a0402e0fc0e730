//! Settings as text, and where each came from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use java_properties::{LineContent, PropertiesIter};

use crate::error::Result;
use crate::time::Timestamp;

const VARIABLE_PREFIX: &str = "STREAMS_";

/// An application's settings, by Kafka Streams' names. Of two values for one name, the later wins.
///
/// Nothing is checked until the application is built, which reports every mistake at once.
///
/// ```
/// let config = streams_core::Config::default().with_environment().set("commit.interval.ms", 500);
/// ```
#[derive(Clone, Default)]
pub struct Config {
    pub(super) entries: Vec<Entry>,
    /// The real time, if the application's own clock is virtual.
    pub(super) present: Option<Timestamp>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub name: String,
    pub value: String,
    pub source: Source,
}

#[derive(Clone)]
pub(super) enum Source {
    Direct,
    File { path: Arc<Path>, line: usize },
    Environment,
}

impl Config {
    /// Adds one setting.
    #[must_use]
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.entries.push(Entry { name: key.to_owned(), value: value.to_string(), source: Source::Direct });
        self
    }

    /// Adds the settings of a Java properties file, in UTF-8.
    pub fn with_file(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let path: Arc<Path> = path.as_ref().into();
        let shown = path.display();
        let bytes = std::fs::read(&path).map_err(|cause| format!("cannot read {shown}: {cause}"))?;
        // The parser's own decoding panics on a file that ends within a character.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
            // The parser's own message can quote the line, which may hold a secret.
            let line = line.map_err(|cause| {
                let number = cause.line_number().unwrap_or(1);
                format!(r"{shown}, line {number}: `\u` must begin a character's code; write a backslash as `\\`")
            })?;
            let number = line.line_number();
            if let LineContent::KVPair(name, value) = line.consume_content() {
                if [&name, &value].iter().any(|text| text.contains([char::REPLACEMENT_CHARACTER, '\0'])) {
                    return Err(format!("{shown}, line {number}: it is not UTF-8; save the file as UTF-8").into());
                }
                self.entries.push(Entry { name, value, source: Source::File { path: path.clone(), line: number } });
            }
        }
        Ok(self)
    }

    /// Adds the `STREAMS_*` environment variables: `STREAMS_BOOTSTRAP_SERVERS` is `bootstrap.servers`.
    #[must_use]
    pub fn with_environment(self) -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        self.with_variables(std::env::vars_os().map(|(name, value)| (text(name), text(value))))
    }

    /// These settings, and `defaults` for what they leave unset.
    pub(crate) fn or(mut self, defaults: Self) -> Self {
        self.entries.splice(..0, defaults.entries);
        self
    }

    /// These settings, but for those whose names are unwanted.
    pub(crate) fn without(mut self, is_unwanted: impl Fn(&str) -> bool) -> Self {
        self.entries.retain(|entry| !is_unwanted(&entry.name));
        self
    }

    /// For `local` and the test driver, which have one worker, and a clock that stands still while it works.
    pub(crate) fn in_virtual_time(self) -> Self {
        let present = Some(SystemTime::now().into());
        Self { present, ..self.set("num.stream.threads", 1).set("watermark.interval.ms", 0) }
    }

    pub(super) fn with_variables(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let ours = variables.into_iter().filter(|(name, _)| name.starts_with(VARIABLE_PREFIX));
        self.entries.extend(ours.map(|(name, value)| Entry { name, value, source: Source::Environment }));
        self
    }
}

/// Shows names only, since any value may be a secret.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Config ")?;
        f.debug_set().entries(self.entries.iter().map(|entry| &entry.name)).finish()
    }
}

impl Entry {
    pub fn is(&self, key: &str) -> bool {
        match self.source {
            Source::Environment => self.name[VARIABLE_PREFIX.len()..].chars().eq(key.chars().map(in_variable)),
            Source::Direct | Source::File { .. } => self.name == key,
        }
    }

    /// How `key` is written where this entry came from.
    pub fn spelling(&self, key: &str) -> String {
        match self.source {
            Source::Environment => variable(key),
            Source::Direct | Source::File { .. } => key.to_owned(),
        }
    }
}

/// The name and the place, never the value.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.source {
            Source::File { path, line } => write!(f, "`{}` ({}, line {line})", self.name, path.display()),
            Source::Direct | Source::Environment => write!(f, "`{}`", self.name),
        }
    }
}

/// The environment variable that sets `key`.
pub(super) fn variable(key: &str) -> String {
    VARIABLE_PREFIX.chars().chain(key.chars().map(in_variable)).collect()
}

fn in_variable(letter: char) -> char {
    if letter.is_ascii_alphanumeric() { letter.to_ascii_uppercase() } else { '_' }
}

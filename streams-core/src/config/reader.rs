//! Hands out settings while an application is built, and gathers every mistake for one report.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde::de::DeserializeOwned;
use tracing::{info, warn};

use super::sources::{Entry, Source, variable};
use super::{Config, Given, Settings, java, runtime, value};
use crate::error::Result;
use crate::time::Timestamp;

/// More than this is no list of settings, and looking for near names would take long.
const MOST_PROBLEMS: usize = 50;

/// A setting is known if anybody asks for it, so no list of names has to be kept in step.
pub(crate) struct SettingsReader {
    entries: Vec<Entry>,
    pub(super) present: Option<Timestamp>,
    asked: BTreeSet<String>,
    /// Those of `asked` that the runtime reads, and not the application.
    built_in: BTreeSet<String>,
    defaults: BTreeMap<String, String>,
    problems: Vec<String>,
}

impl SettingsReader {
    pub fn new(config: Config) -> Self {
        Self {
            entries: config.entries,
            present: config.present,
            asked: BTreeSet::new(),
            built_in: BTreeSet::new(),
            defaults: BTreeMap::new(),
            problems: Vec::new(),
        }
    }

    /// The runtime's own settings. A bad one keeps its default until [`Self::finish`] reports it.
    pub fn runtime(&mut self, default_application_id: &str) -> Settings {
        let settings = runtime::read(self, default_application_id);
        self.built_in.clone_from(&self.asked);
        settings
    }

    /// The text of every setting that has been asked for, and is set or has a declared default.
    pub fn given(&self) -> Given {
        let text = |key: &String| self.find(key).map(|entry| &entry.value).or_else(|| self.defaults.get(key));
        let texts = self.asked.iter().map(|key| (key.clone(), text(key).cloned()));
        Given { texts: texts.collect(), built_in: self.built_in.clone() }
    }

    pub fn has_asked_for(&self, key: &str) -> bool {
        self.asked.contains(key)
    }

    /// The value, without the spaces around it.
    pub fn text(&mut self, key: &str) -> Option<String> {
        self.ask(key).map(|text| text.trim().to_owned())
    }

    /// `None` if the setting is bad, or missing and needed; [`Self::finish`] reports which.
    pub fn parse<T: DeserializeOwned>(&mut self, key: &str, default: Option<&str>) -> Option<T> {
        let text = self.ask(key);
        self.defaults.extend(default.map(|default| (key.to_owned(), default.to_owned())));
        let text = text.as_deref().or(default);
        match value::parse(text) {
            Ok(value) => return Some(value),
            Err(cause) if text.is_some() => self.refuse(key, cause),
            Err(_) => self.note(format!("`{key}` is missing: pass `--set {key}=...` or set {}", variable(key))),
        }
        None
    }

    /// Notes that a setting's value will not do. `why` must not quote it.
    pub fn refuse(&mut self, key: &str, why: impl Display) {
        let subject = self.find(key).map_or_else(|| format!("the default of `{key}`"), Entry::to_string);
        self.note(format!("{subject}: {why}"));
    }

    /// Reports the missing and bad settings so far. Which are unknown cannot be told until all have been asked for.
    pub fn check(&self) -> Result<()> {
        match self.problems.as_slice() {
            [] => Ok(()),
            [problem] => Err(format!("setting {problem}").into()),
            problems => Err(format!("{} settings need mending:\n  {}", problems.len(), problems.join("\n  ")).into()),
        }
    }

    /// Takes out the settings that may be `<id>.<name>` of a component that is not known yet, and gives their names.
    /// What looks like a misspelling or a broken line is left for [`Self::finish`].
    pub fn take_foreign(&mut self) -> BTreeSet<String> {
        let is_foreign = |entry: &&Entry| {
            // Closer than a suggestion has to be, since components have names such as `kafka.consumer.groupId`.
            let is_close = |known: String| strsim::osa_distance(&known.to_lowercase(), &entry.name.to_lowercase()) <= 2;
            entry.name.contains('.')
                && !entry.value.trim_matches(['=', ' ']).is_empty()
                && !self.nearest(entry).is_some_and(is_close)
        };
        let names = BTreeSet::from_iter(self.entries.iter().filter(is_foreign).map(|entry| entry.name.clone()));
        self.entries.retain(|entry| !names.contains(&entry.name));
        names
    }

    /// Reports every missing, bad and unknown setting.
    pub fn finish(mut self) -> Result<()> {
        let mut ignored = BTreeSet::new();
        for entry in std::mem::take(&mut self.entries) {
            if self.problems.len() >= MOST_PROBLEMS {
                self.note(format!("{entry} and all that follows it went unchecked; is this the right file?"));
                break;
            } else if self.asked.iter().any(|key| entry.is(key)) {
                continue;
            }
            match java::meaningless().find(|key| entry.is(key)) {
                Some(key) => drop(ignored.insert(key)),
                None => self.unknown(&entry),
            }
        }
        if !ignored.is_empty() {
            info!("these Java settings have no effect here: {}", Vec::from_iter(ignored).join(", "));
        }
        self.check()
    }

    /// The most specific of `name`'s prefixed forms that is set. `prefixes` go from general to specific.
    pub(super) fn most_specific(&mut self, prefixes: &[&str], name: &str) -> Option<String> {
        let mut found = None;
        for key in prefixes.iter().map(|prefix| format!("{prefix}{name}")) {
            if self.ask(&key).is_some() {
                found = Some(key);
            }
        }
        found
    }

    /// The value as it was given, which is what [`Self::parse`] reads.
    pub fn ask(&mut self, key: &str) -> Option<String> {
        self.asked.insert(key.to_owned());
        self.find(key).map(|entry| entry.value.clone())
    }

    fn find(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.is(key))
    }

    fn note(&mut self, problem: String) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    fn unknown(&mut self, entry: &Entry) {
        match (self.nearest(entry), &entry.source) {
            (Some(nearest), _) => self.note(format!("{entry} is unknown: did you mean `{nearest}`?")),
            // Kubernetes, for one, makes variables from the names of its services.
            (None, Source::Environment) => warn!("the environment variable {entry} is not a setting, and is ignored"),
            // Such a line is often the rest of a key or a password, so it is not quoted.
            (None, Source::File { path, line }) if entry.value.trim_matches(['=', ' ']).is_empty() => {
                let place = format!("{}, line {line}", path.display());
                self.note(format!(
                    r"at {place} is not `name=value`: to continue a value, end the line before with `\`"
                ));
            }
            (None, _) => self.note(format!("{entry} is unknown: remove it")),
        }
    }

    fn nearest(&self, entry: &Entry) -> Option<String> {
        let written = entry.name.to_ascii_lowercase();
        let allowed = (written.trim_start_matches("streams_").len() / 3).max(1);
        let known = self.asked.iter().cloned().chain(java::meaningless()).map(|key| entry.spelling(&key));
        known
            .filter(|name| name.len().abs_diff(written.len()) <= allowed)
            .map(|name| (strsim::osa_distance(&written, &name.to_ascii_lowercase()), name))
            .filter(|(distance, _)| *distance <= allowed)
            .min()
            .map(|(_, name)| name)
    }
}

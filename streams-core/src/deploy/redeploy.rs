//! Compares a build's stores and repartition topics with those of the builds before it.
//!
//! Each internal topic's history is a note in the record of stores. A build must read all that any earlier one wrote,
//! since compaction keeps an entry for as long as nobody overwrites it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tracing::warn;

use super::{is_undrained, members, offsets, refuse};
use crate::broker::{Broker, Kafka};
use crate::cluster::replay::{Keyless, extents};
use crate::cluster::{Notes, layout};
use crate::codec::{Form, Role};
use crate::config::Settings;
use crate::error::Result;
use crate::topology::Shape;

/// The kinds of notes: a topic's [`History`], and a set of topics that some build has had.
pub(super) const HISTORY: &str = "history";
const BUILD: &str = "build";
/// Keeps a history within a record. The oldest and the latest versions stay.
const MOST_VERSIONS: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct History {
    /// `None` for a repartition topic.
    store: Option<String>,
    /// The topics that the store's tasks read.
    inputs: BTreeSet<String>,
    /// Oldest first.
    versions: Vec<Version>,
    /// Whether a build has run without it, so that it has missed records.
    retired: bool,
    /// The group's members that were running without it when it came, or came back.
    #[serde(default)]
    lacking: BTreeSet<String>,
    /// The members that still had it when an earlier build retired it. It is in use while one of them remains.
    #[serde(default)]
    keepers: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Version {
    key: Form,
    value: Form,
    arrangement: Option<String>,
}

enum Change {
    Removed,
    Returned,
    Misread(String),
}

/// A build that may start, and what is to be recorded of it.
pub(super) struct Redeploy {
    histories: BTreeMap<String, History>,
    new_build: Option<String>,
}

impl Redeploy {
    pub fn judge(kafka: &Kafka, shape: &Shape, settings: &Settings) -> Result<Self> {
        let notes = Notes::read(kafka, settings)?;
        let (recorded, mut histories) = (notes.of_kind::<History>(HISTORY)?, describe(shape));
        let build = fingerprint(&Vec::from_iter(histories.keys()));
        let is_known = notes.of_kind::<bool>(BUILD)?.contains_key(&build);
        let (mut problems, mut consents) = (Vec::new(), Vec::new());
        let live = BTreeSet::from_iter(members(kafka, settings)?);
        let is_rolling = !live.is_empty();
        for (_, history) in histories.iter_mut().filter(|(topic, _)| !recorded.contains_key(*topic)) {
            history.lacking.clone_from(&live);
        }
        for (topic, past) in &recorded {
            let present = histories.get(topic).cloned();
            let Some(change) = past.change(present.as_ref()) else {
                histories.extend(present.map(|present| (topic.clone(), past.followed_by(present))));
                continue;
            };
            let (holder, consent) = (past.holder(topic), past.consent(topic, present.as_ref(), settings));
            // An old instance that restarts looks like the first of a deploy that goes back, so both retire the topic.
            // Which it was shows when the later build next starts: only in an upgrade has it been running meanwhile.
            if is_rolling && is_known && matches!(change, Change::Removed) {
                warn!("this is an earlier build beside a later one, so {holder} misses what runs without it");
                let keepers = &live - &past.lacking;
                histories.insert(topic.clone(), History { retired: true, keepers, ..past.clone() });
                continue;
            }
            if matches!(change, Change::Returned) && !past.keepers.is_disjoint(&live) {
                warn!("an earlier build has started beside this one, so {holder} misses what ran without it");
                let lacking = &live - &past.keepers;
                histories.extend(present.map(|it| (topic.clone(), History { lacking, ..past.followed_by(it) })));
                continue;
            }
            if !settings.accepted_changes.contains(&consent) && past.is_at_stake(kafka, settings, topic, is_rolling)? {
                problems.push(format!("{holder} {}", change.explain(past.store.is_some())));
                consents.push(consent);
            }
            let lacking = if past.retired { live.clone() } else { past.lacking.clone() };
            let present = present.map(|present| History { lacking, ..present });
            histories.insert(topic.clone(), present.unwrap_or_else(|| History { retired: true, ..past.clone() }));
        }
        refuse("this build would orphan or misread state", &problems).map_err(|problems| {
            format!(
                "{problems}\nOr process the input afresh with the `reset` command. Or, to go on with the state as it \
                 is, start once with `--set state.accept.changes={}`",
                consents.join(",")
            )
        })?;
        histories.retain(|topic, history| recorded.get(topic) != Some(history));
        Ok(Self { histories, new_build: (!is_known).then_some(build) })
    }

    pub fn has_news(&self) -> bool {
        !self.histories.is_empty() || self.new_build.is_some()
    }

    /// The build comes last, so that it is not known before what it changes is.
    pub fn record(&self, broker: &dyn Broker, settings: &Settings) -> Result<()> {
        let histories = self.histories.iter().map(|(topic, history)| Notes::note(HISTORY, topic, history));
        let build = self.new_build.iter().map(|build| Notes::note(BUILD, build, &true));
        Notes::write(broker, settings, &Vec::from_iter(histories.chain(build)))
    }
}

/// Every repartition topic that some build has had.
pub(crate) fn recorded_repartitions(broker: &dyn Broker, settings: &Settings) -> Result<Vec<String>> {
    let histories = Notes::read(broker, settings)?.of_kind::<History>(HISTORY)?;
    Ok(histories.into_iter().filter(|(_, history)| history.store.is_none()).map(|(topic, _)| topic).collect())
}

/// This build's internal topics, as if it were the first.
fn describe(shape: &Shape) -> BTreeMap<String, History> {
    let used = layout::names(shape);
    let input = |topic: &Arc<str>| match shape.contents.get(topic).and_then(|it| it.arrangement.as_ref()) {
        Some(arrangement) => format!("{topic}, with {arrangement}"),
        None => topic.to_string(),
    };
    let topics = shape.contents.iter().filter(|(topic, _)| used.contains(&&***topic));
    let described = topics.map(|(topic, contents)| {
        let store = shape.store_logged_in(topic);
        let (key, value, arrangement) = (contents.key.form(), contents.value.form(), contents.arrangement.clone());
        let history = History {
            store: store.map(|store| shape.store(store).name.to_string()),
            inputs: store.into_iter().flat_map(|store| shape.task_inputs(store)).map(input).collect(),
            versions: vec![Version { key, value, arrangement }],
            retired: false,
            lacking: BTreeSet::new(),
            keepers: BTreeSet::new(),
        };
        (topic.to_string(), history)
    });
    described.collect()
}

impl History {
    fn change(&self, present: Option<&Self>) -> Option<Change> {
        let Some(present) = present else { return (!self.retired).then_some(Change::Removed) };
        let misreading = self.misreading(&present.versions[0]).or_else(|| {
            let list = |inputs: &BTreeSet<String>| Vec::from_iter(inputs.iter().map(String::as_str)).join("`, `");
            (self.store.is_some() && self.inputs.is_disjoint(&present.inputs))
                .then(|| format!("it was fed from `{}`, and now from `{}`", list(&self.inputs), list(&present.inputs)))
        });
        misreading.map(Change::Misread).or(self.retired.then_some(Change::Returned))
    }

    /// Going back to an earlier version is always allowed: its instances run beside the later one's in any upgrade.
    fn misreading(&self, new: &Version) -> Option<String> {
        if self.versions.contains(new) {
            return None;
        }
        self.versions.iter().rev().enumerate().find_map(|(age, old)| {
            let role = if age == 0 { Role::Value } else { Role::OlderValue };
            let rearranged = (old.arrangement != new.arrangement).then(|| {
                let [old, new] = [old, new].map(|it| it.arrangement.as_deref().unwrap_or("plain entries"));
                format!("it had {old}, and now has {new}")
            });
            rearranged
                .or_else(|| new.key.misreads(&old.key, Role::Key))
                .or_else(|| new.value.misreads(&old.value, role))
        })
    }

    fn followed_by(&self, present: Self) -> Self {
        let mut versions = self.versions.clone();
        versions.extend(present.versions.into_iter().filter(|version| !self.versions.contains(version)));
        if versions.len() > MOST_VERSIONS {
            versions.remove(1);
        }
        Self { versions, lacking: self.lacking.clone(), ..present }
    }

    /// Whether the topic holds anything that matters, or running instances could yet write it.
    fn is_at_stake(&self, kafka: &Kafka, settings: &Settings, topic: &str, is_rolling: bool) -> Result<bool> {
        let extents = extents(kafka, topic)?;
        if extents.is_empty() || is_rolling && !self.retired {
            Ok(!extents.is_empty())
        } else if self.store.is_some() {
            Ok(extents.iter().any(|(_, offsets)| !offsets.is_empty()))
        } else {
            is_undrained(kafka, topic, &offsets(kafka, settings)?, Keyless::Watermark)
        }
    }

    fn holder(&self, topic: &str) -> String {
        self.store.as_ref().map_or_else(|| format!("repartition topic `{topic}`"), |store| format!("store `{store}`"))
    }

    /// It names the one change, so a setting that is left in place lets no other through.
    fn consent(&self, topic: &str, present: Option<&Self>, settings: &Settings) -> String {
        let name = self.store.as_deref().or(topic.get(settings.application_id.len() + 1..)).unwrap_or(topic);
        format!("{name}:{}", present.map_or_else(|| "removed".to_owned(), fingerprint))
    }
}

impl Change {
    fn explain(&self, is_store: bool) -> String {
        const DRAIN: &str = "Pause the input until the last build has read all of it, and stop every instance";
        match (self, is_store) {
            (Self::Removed, true) => {
                "has state, but this build has no such store. If it was renamed, give it its old name back".to_owned()
            }
            (Self::Returned, true) => {
                "has missed records since it was removed. Give it a new name, and it starts empty".to_owned()
            }
            (Self::Misread(why), true) => format!("would be misread: {why}. Mend that, or give the store a new name"),
            (Self::Removed, false) => format!("is not in this build, and may have unread records. {DRAIN}"),
            (Self::Returned, false) => "has unread records from before it was removed. Give it a new name".to_owned(),
            (Self::Misread(why), false) => format!("would be misread: {why}. {DRAIN}"),
        }
    }
}

fn fingerprint(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("it has no map whose keys JSON could refuse");
    format!("{:08x}", murmur2::murmur2(&json, 0))
}

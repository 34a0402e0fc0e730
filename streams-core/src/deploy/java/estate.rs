//! What a Kafka Streams application has left in the cluster, and whether it has really stopped.

use std::collections::BTreeSet;

use serde::de::IgnoredAny;

use super::Site;
use super::copy::COPIES;
use crate::broker::Broker;
use crate::cluster::replay::{Keyless, has_records};
use crate::cluster::{Notes, patience};
use crate::config::Settings;
use crate::deploy::redeploy::HISTORY;
use crate::deploy::{Offsets, is_undrained, members};
use crate::error::Result;

const CHANGELOG: &str = "-changelog";
/// How the names end of the topics that carry records between Java's tasks.
const IN_TRANSIT: [&str; 3] = ["-repartition", "-subscription-registration-topic", "-subscription-response-topic"];

pub(super) struct Estate {
    pub offsets: Offsets,
    /// Java's names for those of its stores whose changelogs have records.
    pub stores: BTreeSet<String>,
    /// Every changelog that there is, whoever made it.
    pub changelogs: BTreeSet<String>,
    in_transit: Vec<String>,
}

impl Estate {
    pub fn find(site: Site, offsets: Offsets) -> Result<Self> {
        let Site { kafka, settings, .. } = site;
        let prefix = format!("{}-", settings.application_id);
        let mut topics = patience::until("list the topics", || kafka.admin().topic_names().map(Some))?;
        topics.retain(|topic| topic.starts_with(&prefix) && ending(topic).is_some());
        let mut estate = Self { offsets, stores: BTreeSet::new(), changelogs: BTreeSet::new(), in_transit: Vec::new() };
        if topics.is_empty() {
            return Ok(estate);
        }
        let mut neighbours = patience::until("list the groups", || kafka.group_names().map(Some))?;
        neighbours.retain(|group| group.starts_with(&prefix));
        for topic in topics {
            // The topics of `orders-v2` begin as those of `orders` do.
            let is_theirs =
                |group: &String| topic.strip_prefix(group).and_then(|it| ending(it.strip_prefix('-')?)).is_some();
            let is_read = estate.offsets.keys().any(|partition| *partition.topic == topic);
            let is_named = site.shape.store_logged_in(&topic).is_some()
                || site.legacy.declared.values().any(|bequest| changelog(settings, &bequest.java_store) == topic);
            if neighbours.iter().any(is_theirs) && !is_read && !is_named {
                continue;
            }
            match topic[prefix.len()..].strip_suffix(CHANGELOG) {
                Some(store) => {
                    estate.stores.extend(has_records(kafka, &topic)?.then(|| store.to_owned()));
                    estate.changelogs.insert(topic);
                }
                None => estate.in_transit.push(topic),
            }
        }
        // Last, since another instance notes a changelog before it writes there.
        let notes = Notes::read(kafka, settings)?;
        for kind in [COPIES, HISTORY] {
            let ours = notes.of_kind::<IgnoredAny>(kind)?;
            estate.stores.retain(|store| !ours.contains_key(&changelog(settings, store)));
        }
        Ok(estate)
    }

    /// What a takeover must wait for.
    pub fn obstacles(&self, Site { kafka, settings, .. }: Site) -> Result<Vec<String>> {
        let members = members(kafka, settings)?;
        if !members.is_empty() {
            return Ok(vec![still_running(settings, &format!("the members {}", members.join(", ")))]);
        }
        let mut obstacles = Vec::new();
        for topic in &self.in_transit {
            if is_undrained(kafka, topic, &self.offsets, Keyless::Data)? {
                obstacles.push(format!(
                    "repartition topic `{topic}` is not drained. Pause the producers of the input, run the Java \
                     application until its lag is zero, and stop it again"
                ));
            }
        }
        Ok(obstacles)
    }
}

/// The ending that makes it an internal topic's name.
fn ending(topic: &str) -> Option<&str> {
    IN_TRANSIT.into_iter().chain([CHANGELOG]).find(|ending| topic.ends_with(ending))
}

pub(super) fn changelog(settings: &Settings, java_store: &str) -> String {
    format!("{}-{java_store}{CHANGELOG}", settings.application_id)
}

/// For a group without Java's offsets, whose members may as well be ours.
pub(super) fn java_members(Site { kafka, settings, .. }: Site) -> Result<Option<String>> {
    let mut members = members(kafka, settings)?;
    members.retain(|member| member.contains("-StreamThread-"));
    Ok((!members.is_empty()).then(|| still_running(settings, &format!("the members {}", members.join(", ")))))
}

pub(super) fn still_running(settings: &Settings, members: &str) -> String {
    format!(
        "group `{}` still has {members}. Stop every Java instance. One that has closed counts until its \
         `session.timeout.ms` has passed, 45 s by default",
        settings.application_id
    )
}

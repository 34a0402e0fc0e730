//! Makes the cluster ready for a topology. Every step can be repeated, so instances may race, or die half way.

use std::sync::Arc;
use std::time::Duration;

use super::layout::{self, Existing};
use super::ledger::Ledger;
use super::{Layout, patience, patterns, topics};
use crate::broker::{Admin, Broker, NewTopic};
use crate::config::Settings;
use crate::error::Result;
use crate::store::{ChangelogInfo, StoreSpec};
use crate::topology::{Shape, TopicRole};

/// Adds the repartitions that the cluster's partition counts call for.
pub(crate) fn fit(broker: &dyn Broker, shape: &Shape, settings: &Settings) -> Result<Shape> {
    if shape.detours.is_empty() {
        return Ok(shape.clone());
    }
    let mut names = layout::names(shape);
    names.extend(shape.detours.iter().flatten().map(|detour| &*shape.topic(detour.topic).name));
    let existing = layout::existing(&names, broker.admin().describe(&names)?);
    Ok(shape.fitted(&settings.application_id, |name| existing.get(name).map(|info| info.partitions)))
}

/// Checks the user's topics, and creates the runtime's own. It may wait for the broker.
pub(crate) fn provision(broker: &dyn Broker, shape: &Shape, settings: &Settings) -> Result<Layout> {
    let admin = broker.admin();
    let (own, matching) = (own_topics(settings), patterns::discover(broker.admin(), shape)?);
    let names = all_names(shape, &own, &matching);
    create(admin, &own, &first_look(admin, shape, &names)?)?;
    let (ledger, mut existing) = check_changelogs(broker, shape, settings, &names)?;

    let wanted = internal_topics(shape, settings, &existing)?;
    if create(admin, &wanted, &existing)? {
        existing = describe(admin, &names, &wanted)?;
        // Another instance may have got there first, with other counts.
        internal_topics(shape, settings, &existing)?;
    }
    if let Some(ledger) = &ledger {
        ledger.record(
            broker,
            settings,
            &logged(shape).map(|(_, name)| (name, &existing[&**name])).collect::<Vec<_>>(),
        )?;
    }
    Ok(Layout {
        partitions: layout::partition_counts(shape, &existing)?,
        matched: patterns::matched(shape, &existing)?,
        changelogs: changelogs(admin, shape, &existing)?,
    })
}

/// Fails as [`provision`] would, but changes nothing. Returns the topics that it would create.
pub(crate) fn missing_topics(broker: &dyn Broker, shape: &Shape, settings: &Settings) -> Result<Vec<NewTopic>> {
    let (own, matching) = (own_topics(settings), patterns::discover(broker.admin(), shape)?);
    let names = all_names(shape, &own, &matching);
    let mut existing = first_look(broker.admin(), shape, &names)?;
    if existing.contains_key(&*topics::ledger(settings).name) {
        (_, existing) = check_changelogs(broker, shape, settings, &names)?;
    }
    let changelogs = logged(shape).map(|(_, name)| &**name).filter(|name| existing.contains_key(name));
    tombstone_retentions(broker.admin(), &Vec::from_iter(changelogs))?;
    let wanted = internal_topics(shape, settings, &existing)?.into_iter().chain(own.clone());
    Ok(wanted.filter(|topic| !existing.contains_key(&*topic.name)).collect())
}

/// Every changelog in the record of stores, whichever version of the topology made it.
pub(crate) fn recorded_changelogs(broker: &dyn Broker, settings: &Settings) -> Result<Vec<String>> {
    if describe(broker.admin(), &[&topics::ledger(settings).name], &[])?.is_empty() {
        return Ok(Vec::new());
    }
    Ok(Ledger::read(broker, settings)?.changelogs())
}

fn own_topics(settings: &Settings) -> [NewTopic; 2] {
    [topics::control(settings), topics::ledger(settings)]
}

fn all_names<'a>(shape: &'a Shape, own: &'a [NewTopic], matching: &'a [String]) -> Vec<&'a str> {
    let others = own.iter().map(|topic| &*topic.name).chain(matching.iter().map(String::as_str));
    layout::names(shape).into_iter().chain(others).collect()
}

/// Asks only once, so that a wrong address is reported promptly, and a mistake creates nothing.
fn first_look<'a>(admin: &dyn Admin, shape: &Shape, names: &[&'a str]) -> Result<Existing<'a>> {
    let existing = layout::existing(names, admin.describe(names)?);
    layout::partition_counts(shape, &existing)?;
    Ok(existing)
}

fn logged(shape: &Shape) -> impl Iterator<Item = (&StoreSpec, &Arc<str>)> {
    shape.stores.iter().filter_map(|store| Some((store, store.changelog.as_ref()?)))
}

/// A changelog is created before it is recorded, so one that is recorded must be there when we look next.
fn check_changelogs<'a>(
    broker: &dyn Broker,
    shape: &Shape,
    settings: &Settings,
    names: &[&'a str],
) -> Result<(Option<Ledger>, Existing<'a>)> {
    let ledger = logged(shape).next().map(|_| Ledger::read(broker, settings)).transpose()?;
    let existing = describe(broker.admin(), names, &[])?;
    if let Some(ledger) = &ledger {
        logged(shape).try_for_each(|(store, name)| ledger.check(&store.name, name, existing.get(&**name)))?;
    }
    Ok((ledger, existing))
}

/// The repartition topics and changelogs that the topology needs. Fails if an existing one does not fit.
fn internal_topics(shape: &Shape, settings: &Settings, existing: &Existing) -> Result<Vec<NewTopic>> {
    let counts = layout::partition_counts(shape, existing)?;
    let mut wanted = Vec::new();
    for id in layout::used(shape).into_iter().filter(|&id| shape.topic(id).role == TopicRole::Repartition) {
        wanted.push(topics::repartition(settings, &shape.topic(id).name, counts[id.0]));
    }
    for part in &shape.subtopologies {
        let width = layout::width(part, &counts);
        for store in part.stores.iter().map(|&id| shape.store(id)) {
            let Some(name) = &store.changelog else { continue };
            if let Some(info) = existing.get(&**name).filter(|info| info.partitions != width) {
                return Err(
                    layout::remapped(&store.name, info.partitions, &shape.topic(part.sources[0]).name, width).into()
                );
            }
            wanted.push(topics::changelog(settings, name, width));
        }
    }
    Ok(wanted)
}

/// Creates the topics that are missing, if any, and waits until they can be seen.
fn create(admin: &dyn Admin, wanted: &[NewTopic], existing: &Existing) -> Result<bool> {
    let missing: Vec<_> = wanted.iter().filter(|topic| !existing.contains_key(&*topic.name)).cloned().collect();
    if missing.is_empty() {
        return Ok(false);
    }
    let names: Vec<_> = missing.iter().map(|topic| &*topic.name).collect();
    tracing::info!(topics = ?names, "creating internal topics");
    patience::until("create the internal topics", || admin.create(&missing).map(Some))?;
    describe(admin, &names, &missing)?;
    Ok(true)
}

fn describe<'a>(admin: &dyn Admin, names: &[&'a str], awaited: &[NewTopic]) -> Result<Existing<'a>> {
    patience::until("look up the topics", || {
        let existing = layout::existing(names, admin.describe(names)?);
        Ok(awaited.iter().all(|topic| existing.contains_key(&*topic.name)).then_some(existing))
    })
}

fn changelogs(admin: &dyn Admin, shape: &Shape, existing: &Existing) -> Result<Vec<Option<ChangelogInfo>>> {
    let names: Vec<_> = shape.stores.iter().filter_map(|store| store.changelog.as_deref()).collect();
    let mut retentions = tombstone_retentions(admin, &names)?.into_iter();
    let mut info = |name: &Arc<str>| {
        Some(ChangelogInfo { topic_id: existing[&**name].id, tombstone_retention: retentions.next()? })
    };
    Ok(shape.stores.iter().map(|store| store.changelog.as_ref().and_then(&mut info)).collect())
}

/// Fails if a changelog, made by other means or altered since, would lose state without a sign.
fn tombstone_retentions(admin: &dyn Admin, changelogs: &[&str]) -> Result<Vec<Duration>> {
    if changelogs.is_empty() {
        return Ok(Vec::new());
    }
    let found = patience::until("read the changelogs' settings", || admin.retention(changelogs).map(Some))?;
    if let Some((name, _)) = changelogs.iter().zip(&found).find(|(_, retention)| retention.expires) {
        let why = "deletes old records, so its store would lose entries. Give it `cleanup.policy=compact`";
        return Err(format!("changelog `{name}` {why}").into());
    }
    Ok(found.iter().map(|retention| retention.tombstones).collect())
}

#[cfg(test)]
mod tests;

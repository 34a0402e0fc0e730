//! Partition counts: working them out, and deciding whether they may change.

use std::collections::BTreeMap;

use super::{Layout, patterns};
use crate::broker::TopicInfo;
use crate::error::Result;
use crate::record::MOST_PARTITIONS;
use crate::topology::{Shape, Subtopology, TopicId, TopicRole};

/// What the cluster has, of the topics asked about.
pub(crate) type Existing<'a> = BTreeMap<&'a str, TopicInfo>;

pub(crate) fn existing<'a>(names: &[&'a str], found: Vec<Option<TopicInfo>>) -> Existing<'a> {
    names.iter().zip(found).filter_map(|(&name, info)| Some((name, info?))).collect()
}

/// The topics that some node reads or writes, without the patterns.
pub(crate) fn used(shape: &Shape) -> Vec<TopicId> {
    let by_nodes = shape.nodes.iter().flat_map(|node| node.reads.iter().chain(&node.writes));
    let by_tasks = shape.subtopologies.iter().flat_map(|part| part.sources.iter().chain(&part.sinks));
    let globals = shape.global_topics();
    let mut ids: Vec<_> =
        by_nodes.chain(by_tasks).chain(globals).copied().filter(|&id| !shape.is_pattern(id)).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// The names of the used topics and of the changelogs, each once.
pub(crate) fn names(shape: &Shape) -> Vec<&str> {
    let topics = used(shape).into_iter().map(|id| &*shape.topic(id).name);
    let mut names: Vec<_> = topics.chain(shape.stores.iter().filter_map(|store| store.changelog.as_deref())).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// How many tasks a sub-topology has.
pub(crate) fn width(part: &Subtopology, partitions: &[i32]) -> i32 {
    part.sources.iter().map(|id| partitions[id.0]).max().unwrap_or(0)
}

/// Every topic's partition count, by `TopicId`, those of repartition topics still to be created included.
pub(crate) fn partition_counts(shape: &Shape, existing: &Existing) -> Result<Vec<i32>> {
    let mut counts = vec![0; shape.topics.len()];
    let mut missing = Vec::new();
    for id in used(shape) {
        let (topic, chosen) = (shape.topic(id), shape.chosen_counts.get(&id).copied());
        match (existing.get(&*topic.name), topic.role) {
            (Some(info), _) if chosen.is_some_and(|chosen| chosen != info.partitions) => {
                return Err(format!(
                    "topic `{}` has {} partitions, which is not what `repartition_into` asks for. Ask for that many, \
                     or process the input afresh with the `reset` command",
                    topic.name, info.partitions
                )
                .into());
            }
            (Some(info), _) => counts[id.0] = info.partitions,
            (None, TopicRole::Input { field } | TopicRole::Output { field }) => {
                let kind = if shape.dead_letters == Some(id) { "setting" } else { "field" };
                missing.push(format!("`{}` ({kind} `{field}`)", topic.name));
            }
            (None, TopicRole::Repartition) => counts[id.0] = chosen.unwrap_or(0),
        }
    }
    if !missing.is_empty() {
        let (topics, them) = if missing.len() == 1 { ("this topic does", "it") } else { ("these topics do", "them") };
        return Err(format!(
            "{topics} not exist: {}. Create {them}, as with `kafka-topics.sh --create --topic NAME --partitions N`, \
             or correct the name",
            missing.join(", ")
        )
        .into());
    }
    let matched = patterns::matched(shape, existing)?;
    patterns::set_counts(&matched, &mut counts);
    matched.keys().for_each(|id| counts[id.0] = counts[id.0].max(shape.inputs.partitions_to_come));
    for part in shape.subtopologies.iter().filter(|part| !part.stores.is_empty()) {
        match_sources(shape, part, existing, &mut counts)?;
    }
    for (topic, _) in &shape.fed {
        counts[topic.0] = counts[topic.0].max(1);
    }
    inherit_from_upstream(shape, &mut counts);
    patterns::set_counts(&matched, &mut counts);
    if let Some(id) = used(shape).into_iter().find(|id| counts[id.0] == 0) {
        return Err(format!(
            "no topic matches the input's pattern yet, so nothing says how many partitions `{}` needs. Create one \
             that matches, or give the number with `repartition_into`",
            shape.topic(id).name
        )
        .into());
    }
    let tasks: usize = shape.subtopologies.iter().map(|part| width(part, &counts) as usize).sum();
    if tasks > MOST_PARTITIONS {
        return Err(format!(
            "the application would have {tasks} tasks, and the limit is {MOST_PARTITIONS}. Use fewer partitions, or \
             split it into several applications"
        )
        .into());
    }
    Ok(counts)
}

/// Gives all the sources of a stateful sub-topology the count that one of them, or a changelog, already has.
fn match_sources(shape: &Shape, part: &Subtopology, existing: &Existing, counts: &mut [i32]) -> Result<()> {
    let mut known = part.sources.iter().filter(|id| counts[id.0] > 0);
    let count = match known.next() {
        Some(&first) => {
            if let Some(&other) = known.find(|id| counts[id.0] != counts[first.0]) {
                return Err(format!(
                    "topic `{}` has {} partitions and topic `{}` has {}, but both feed store `{}`, so equal keys \
                     would not meet. Give them the same number, or call `repartition` on one of the streams",
                    shape.topic(first).name,
                    counts[first.0],
                    shape.topic(other).name,
                    counts[other.0],
                    shape.store(part.stores[0]).name,
                )
                .into());
            }
            counts[first.0]
        }
        None => {
            let mut changelogs = part.stores.iter().filter_map(|&id| shape.store(id).changelog.as_deref());
            changelogs.find_map(|name| existing.get(name)).map_or(0, |info| info.partitions)
        }
    };
    part.sources.iter().for_each(|id| counts[id.0] = count);
    Ok(())
}

/// Gives each topic that has no count yet that of its widest writer. Counts only rise, so a cycle settles too.
fn inherit_from_upstream(shape: &Shape, counts: &mut [i32]) {
    let free: Vec<_> = counts.iter().map(|&count| count == 0).collect();
    loop {
        let before = counts.to_vec();
        for part in &shape.subtopologies {
            let width = width(part, counts);
            let matched = if part.stores.is_empty() { &[][..] } else { &part.sources };
            for id in part.sinks.iter().chain(matched).filter(|id| free[id.0]) {
                counts[id.0] = counts[id.0].max(width);
            }
        }
        if before == counts {
            return;
        }
    }
}

/// The layout after topics have gained partitions. A broker that is catching up may not know a topic, or may
/// know too few partitions, so neither counts as a change, unless the topic is known only by a pattern.
pub(super) fn refresh(shape: &Shape, layout: &Layout, existing: &Existing) -> Result<Layout> {
    let mut fresh = Layout { matched: patterns::matched(shape, existing)?, ..layout.clone() };
    patterns::set_counts(&fresh.matched, &mut fresh.partitions);
    for id in used(shape) {
        if let Some(info) = existing.get(&*shape.topic(id).name) {
            fresh.partitions[id.0] = info.partitions.max(layout.partitions[id.0]);
        }
    }
    for part in &shape.subtopologies {
        let grown = part.sources.iter().find(|id| fresh.partitions[id.0] != layout.partitions[id.0]);
        if let (Some(&source), Some(&store)) = (grown, part.stores.first()) {
            let (before, now) = (layout.partitions[source.0], fresh.partitions[source.0]);
            return Err(remapped(&shape.store(store).name, before, &shape.topic(source).name, now).into());
        }
    }
    for (store, known) in shape.stores.iter().zip(&layout.changelogs) {
        if let (Some(changelog), Some(known)) = (&store.changelog, known)
            && existing.get(&**changelog).is_some_and(|info| info.id != known.topic_id)
        {
            let (store, why) = (&store.name, "was deleted and created again");
            return Err(format!(
                "changelog `{changelog}` {why} under store `{store}`; if that was a `reset`, start again"
            )
            .into());
        }
    }
    Ok(fresh)
}

pub(super) fn remapped(store: &str, before: i32, source: &str, now: i32) -> String {
    format!(
        "store `{store}` is divided into {before} partitions, but its input `{source}` now has {now}, so keys would \
         no longer meet their state. Copy the input to a topic with {before} partitions, or process it afresh with \
         the `reset` command"
    )
}

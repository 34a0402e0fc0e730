//! Java's offsets with our metadata, so that each task's time carries on.

use std::collections::BTreeMap;

use super::Site;
use super::estate::Estate;
use super::metadata::JavaProgress;
use super::plan::{Plan, Transfer};
use super::scan::Survey;
use crate::broker::Committed;
use crate::cluster::replay::extents;
use crate::component::{Kept, KeptTimes};
use crate::error::Result;
use crate::record::Partition;
use crate::task::Progress;
use crate::time::{Timestamp, millis};
use crate::topology::{JavaClock, Subtopology};

const STAMP: &str = "takeover";

/// For each of Java's partitions of an aggregate.
pub(super) fn java_clocks(estate: &Estate, transfer: &Transfer, survey: &Survey) -> BTreeMap<i32, JavaClock> {
    let clock = |number, latest| {
        let commits = estate.offsets.iter().filter(|(partition, _)| partition.number == number);
        let progress = commits.filter_map(|(_, committed)| JavaProgress::decode(&committed.metadata));
        let emitted = progress.filter_map(|it| it.emitted.get(transfer.source.java_store.as_ref()?).copied()).max();
        (number, JavaClock { latest, emitted })
    };
    survey.latest.iter().map(|(&number, &latest)| clock(number, latest)).collect()
}

/// Every offset that Java committed, and the start of each repartition topic that it did not.
pub(super) fn offsets(
    site: Site,
    estate: &Estate,
    plan: &Plan,
    surveys: &[Survey],
) -> Result<Vec<(Partition, Committed)>> {
    let blank = Progress::blank(STAMP).encode()?;
    let relabel = |offset| Committed { offset, metadata: blank.clone() };
    let mut all: BTreeMap<_, _> = estate.offsets.iter().map(|(at, java)| (at.clone(), relabel(java.offset))).collect();
    for part in &site.shape.subtopologies {
        let sources = Vec::from_iter(part.sources.iter().map(|&id| &*site.shape.topic(id).name));
        for topic in sources.iter().filter(|topic| site.shape.is_repartition(topic)) {
            for (partition, held) in extents(site.kafka, topic)? {
                all.entry(partition).or_insert_with(|| relabel(held.start));
            }
        }
        for (partition, committed) in
            all.iter_mut().filter(|(partition, _)| sources.contains(&site.shape.source_name(&partition.topic)))
        {
            committed.metadata =
                progress(site, estate, part, partition.number, plan.transfers.iter().zip(surveys)).encode()?;
        }
    }
    Ok(all.into_iter().collect())
}

fn progress<'a>(
    site: Site,
    estate: &Estate,
    part: &Subtopology,
    task: i32,
    transfers: impl Iterator<Item = (&'a Transfer<'a>, &'a Survey)>,
) -> Progress {
    let (mut stream_time, mut kept) = (Timestamp::MIN, KeptTimes::new());
    for topic in part.sources.iter().map(|&id| &site.shape.topic(id).name) {
        let read =
            estate.offsets.iter().filter(|(at, _)| at.number == task && site.shape.source_name(&at.topic) == &**topic);
        let Some(time) = read.filter_map(|(_, it)| JavaProgress::decode(&it.metadata)?.time).max() else { continue };
        stream_time = stream_time.max(time);
        kept.extend([(Kept::Highest(topic).id(), time), (Kept::Topic(topic).id(), time - millis(1))]);
    }
    for (transfer, survey) in transfers.filter(|(transfer, _)| part.stores.contains(&transfer.id)) {
        // The highest, so that no window that Java has closed is opened again.
        let latest = survey.moves.iter().filter(|(_, to)| *to == task).map(|(from, _)| survey.latest[from]).max();
        if let (Some(aggregate), Some(latest)) = (transfer.aggregate, latest) {
            stream_time = stream_time.max(latest);
            kept.insert(Kept::Operator(&aggregate.operator).id(), latest - millis(1));
        }
    }
    Progress::new(STAMP.to_owned(), stream_time, BTreeMap::new(), kept)
}

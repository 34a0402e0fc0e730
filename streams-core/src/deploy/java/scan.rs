//! Reading Java's state as ours. All of it is read once before anything is written.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::time::{Duration, SystemTime};

use foldhash::quality::FixedState;
use tracing::warn;

use super::plan::{Plan, Transfer};
use super::{REFUSAL, Site};
use crate::broker::BrokerError;
use crate::cluster::patience;
use crate::cluster::replay::Replay;
use crate::error::Result;
use crate::record::{RawRecord, partition_for};
use crate::time::{Timestamp, secs};
use crate::topology::{Converted, Converter};

const JAVAS_EXTRA_RETENTION: Duration = secs(24 * 3600);

/// One of Java's records, as an entry of our store.
pub(super) struct Entry {
    pub converted: Converted,
    pub timestamp: Timestamp,
    /// Java's partition, and ours.
    pub from: i32,
    pub to: i32,
    /// Its window's end, if the store is an aggregate's.
    pub end: Option<Timestamp>,
    /// A hash of Java's bytes for the key.
    spelling: u64,
}

/// What the first reading found.
#[derive(Default)]
pub(super) struct Survey {
    pub records: u64,
    /// For each of Java's partitions of an aggregate, the latest time that had reached it. Java does not record that.
    pub latest: BTreeMap<i32, Timestamp>,
    /// Each of Java's partitions of an aggregate, with each of ours that gets windows from it.
    pub moves: BTreeSet<(i32, i32)>,
}

/// For each transfer. Fails at the first record that its store would misread.
pub(super) fn survey(site: Site, plan: &Plan) -> Result<Vec<Survey>> {
    let mut replay = Replay::new(site.kafka)?;
    let survey = |transfer| {
        let (mut survey, mut is_respelled) = (Survey::default(), false);
        scan(&mut replay, transfer, |entry| {
            survey.records += 1;
            is_respelled |= entry.converted.is_respelled;
            if entry.end.is_some() {
                let latest = survey.latest.entry(entry.from).or_insert(entry.timestamp);
                *latest = entry.timestamp.max(*latest);
                survey.moves.insert((entry.from, entry.to));
            }
            Ok(())
        })?;
        // Only then are the keys held in memory.
        if is_respelled {
            refuse_twins(&mut replay, transfer)?;
        }
        if transfer.aggregate.is_some() {
            warn_of_aged_windows(transfer, &survey);
        }
        Ok(survey)
    };
    plan.transfers.iter().map(survey).collect()
}

/// Java compares keys by their bytes, so it keeps an entry for each schema or spelling of a key. Here they would be one.
fn refuse_twins(replay: &mut Replay, transfer: &Transfer) -> Result<()> {
    let (mut origins, store) = (Origins::default(), &transfer.store.name);
    scan(replay, transfer, |entry| {
        let noted = origins.note(entry, transfer.source.java_store.is_none());
        noted.map_err(|error| error.context(format_args!("{REFUSAL}: store `{store}` cannot be inherited")))
    })
}

/// For each of our partitions and keys, Java's spelling and partition.
#[derive(Default)]
struct Origins(BTreeMap<(i32, Vec<u8>), (u64, i32)>);

impl Origins {
    /// In one partition of a table's input, the later row rightly replaces the earlier.
    fn note(&mut self, Entry { converted, from, to, spelling, .. }: Entry, is_input: bool) -> Result<()> {
        let (first_spelling, first_from) = *self.0.entry((to, converted.key)).or_insert((spelling, from));
        if first_spelling == spelling || is_input && first_from == from {
            return Ok(());
        }
        Err(format!(
            "Java has the key `{:.100}` in two spellings, as when its schema has changed or our key type lacks one \
             of its fields, and one entry would overwrite the other. Process the input afresh with the `reset` command",
            converted.placing.escape_ascii().to_string()
        )
        .into())
    }
}

/// The broker deletes Java's windows by their age, open or not, and leaves no sign of which.
fn warn_of_aged_windows(transfer: &Transfer, survey: &Survey) {
    let safe_from = Timestamp::from(SystemTime::now()) - JAVAS_EXTRA_RETENTION;
    for (partition, _) in transfer.extents.iter().filter(|(_, offsets)| offsets.start > 0) {
        if survey.latest.get(&partition.number).is_none_or(|latest| *latest < safe_from) {
            warn!("{partition} has had no new window for a day, so the broker may have deleted some that were open");
        }
    }
}

pub(super) fn scan(replay: &mut Replay, transfer: &Transfer, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
    let mut convert = (transfer.source.convert)(transfer.registry)?;
    for (partition, offsets) in &transfer.extents {
        replay.each(partition, offsets.clone(), |offset, record| {
            let entry = read(transfer, &mut convert, partition.number, record).map_err(|error| {
                let store = &transfer.store.name;
                error.context(format_args!("{REFUSAL}: store `{store}` cannot inherit offset {offset} of {partition}"))
            })?;
            entry.map_or(Ok(()), &mut visit)
        })?;
    }
    Ok(())
}

fn read(transfer: &Transfer, convert: &mut Converter, from: i32, record: &RawRecord) -> Result<Option<Entry>> {
    // Java's tables drop these.
    let Some(key) = record.key else { return Ok(None) };
    let converted = patience::until("wait out the codec's outage", || match convert(key, record.value) {
        Err(outage) if outage.is_transient() => Err(BrokerError::Unavailable(outage.to_string())),
        outcome => Ok(Some(outcome)),
    })??;
    let to = if transfer.follows_keys { partition_for(&converted.placing, transfer.partitions) } else { from };
    if transfer.is_in_place() && (converted.key != key || to != from) {
        return Err("its key would be written or partitioned differently here, and so not be found. Give the store \
                    another name and `inherit` Java's in `take_over`, which copies it"
            .into());
    }
    let spelling = FixedState::default().hash_one(key);
    let timestamp = record.timestamp.max(Timestamp(0));
    let mut entry = Entry { timestamp, from, to, end: None, converted, spelling };
    if let (Some(aggregate), Some(span)) = (transfer.aggregate, entry.converted.span) {
        // Java dates a session's record, and any delete, by whatever it was processing.
        let is_delete = entry.converted.value.is_none();
        entry.timestamp = span.end.unwrap_or(if is_delete { span.start } else { entry.timestamp });
        let (start, time) = (span.start.0, entry.timestamp.0);
        entry.end = Some(aggregate.rules.end(span, entry.timestamp).ok_or_else(|| {
            format!("Java has a window from {start} with a record at {time}, and ours cannot. Give ours Java's size")
        })?);
    }
    Ok(Some(entry))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(key: &str, spelling: u64, from: i32) -> Entry {
        let converted = Converted { key: key.into(), value: None, placing: key.into(), span: None, is_respelled: true };
        Entry { converted, timestamp: Timestamp(0), from, to: 0, end: None, spelling }
    }

    #[test]
    fn a_key_with_two_spellings_is_refused() {
        let mut origins = Origins::default();
        for (key, spelling) in [("ann", 1), ("ann", 1), ("bob", 2)] {
            origins.note(entry(key, spelling, 0), false).unwrap();
        }
        let error = origins.note(entry("ann", 3, 0), false).unwrap_err().to_string();
        assert!(error.contains("`ann` in two spellings"), "{error}");
        origins.note(entry("ann", 3, 0), true).unwrap();
        origins.note(entry("ann", 3, 1), true).unwrap_err();
    }
}

//! Writes Java's state to our changelogs, in as many transactions as it takes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::estate::Estate;
use super::plan::{Plan, Transfer};
use super::scan::{Entry, Survey, scan};
use super::{Site, clocks};
use crate::broker::{Broker, BrokerError, Destination, Membership, Write};
use crate::cluster::replay::{Replay, extents};
use crate::cluster::{Notes, patience};
use crate::codec::{Binary, Codec};
use crate::error::{Error, Result};
use crate::record::{RawRecord, Record};
use crate::store::Row;
use crate::time::Timestamp;

/// The kind of note that marks a changelog as ours and not Java's.
pub(super) const COPIES: &str = "copy";
/// How many records are read between looks at the clock.
const STRIDE: u64 = 256;

/// An error is transient if another instance may have taken the work over.
pub(super) fn execute(site: Site, estate: &Estate, plan: &Plan, surveys: &[Survey]) -> Result<()> {
    let mut replay = Replay::new(site.kafka)?;
    let mut copier = Copier::new(site, plan)?;
    // From here on no other instance can finish, and one that had would have changed the offsets.
    check_offsets(site, estate)?;
    for topic in &plan.fresh {
        for (partition, offsets) in extents(site.kafka, topic)? {
            replay.each(&partition, offsets, |_, record| {
                if record.value.is_some() {
                    copier.send(topic, partition.number, &Record::new(record.key, None, record.timestamp))?;
                }
                copier.pace()
            })?;
        }
    }
    for (transfer, survey) in plan.transfers.iter().zip(surveys).filter(|(transfer, _)| !transfer.is_in_place()) {
        copier.copy(&mut replay, estate, transfer, survey)?;
    }
    let offsets = clocks::offsets(site, estate, plan, surveys)?;
    copier.commit()?;
    check_offsets(site, estate)?;
    // The broker takes offsets from a member that it does not know only while the group is empty.
    let outsider = Membership { generation: -1, member_id: "takeover".to_owned(), instance_id: None };
    copier.writer.send_offsets(&offsets, &outsider).and_then(|()| copier.writer.commit()).map_err(interruption)?;
    // This waits for the markers, after which other instances see the new offsets too.
    stable_offsets(site, estate).map(drop)
}

fn check_offsets(site: Site, estate: &Estate) -> Result<()> {
    if stable_offsets(site, estate)? { Ok(()) } else { Err(Error::transient("the group's offsets have changed")) }
}

/// Waits until no transaction holds the offsets, and says whether they are still as they were found.
fn stable_offsets(site: Site, estate: &Estate) -> Result<bool> {
    let partitions = Vec::from_iter(estate.offsets.keys().cloned());
    let stable = || site.kafka.admin().committed(&partitions).map(Some);
    patience::until("read the group's offsets", stable)?;
    Ok(site.offsets()? == estate.offsets)
}

fn interruption(error: BrokerError) -> Error {
    if matches!(error, BrokerError::Fatal(_)) { error.into() } else { Error::transient(error) }
}

struct Copier<'a> {
    site: Site<'a>,
    writer: Box<dyn Write>,
    topics: BTreeMap<Arc<str>, Destination>,
    read: u64,
    last_commit: Instant,
}

impl<'a> Copier<'a> {
    fn new(site: Site<'a>, plan: &Plan) -> Result<Self> {
        let id = format!("{}-takeover", site.settings.application_id);
        let mut writer = site.kafka.writer(Some(&id)).map_err(interruption)?;
        let open = |topic: &Arc<str>| Ok((topic.clone(), writer.open(topic).map_err(interruption)?));
        let topics = plan.fresh.iter().map(open).collect::<Result<_>>()?;
        let mut copier = Self { site, writer, topics, read: 0, last_commit: Instant::now() };
        copier.commit().map(|()| copier)
    }

    fn copy(&mut self, replay: &mut Replay, estate: &Estate, transfer: &Transfer, survey: &Survey) -> Result<()> {
        let (shape, clocks, mut nothing) = (self.site.shape, clocks::java_clocks(estate, transfer, survey), Vec::new());
        Binary::encode(&(), &mut nothing)?;
        let agenda = transfer.aggregate.and_then(|it| Some((&it.rules, shape.store(it.agenda).changelog.as_ref()?)));
        scan(replay, transfer, |Entry { converted, timestamp, from, to, end, .. }| {
            self.pace()?;
            let value = converted.value.as_deref();
            if let (Some((rules, agenda)), Some(span), Some(end)) = (agenda, converted.span, end) {
                let Some(key) = rules.agenda_key(&converted.key, span, end, clocks[&from])? else { return Ok(()) };
                self.send(agenda, to, &Record::new(Some(&key), value.map(|_| &*nothing), timestamp))?;
            }
            let expires = transfer.store.ttl.map_or(Timestamp::MAX, |ttl| timestamp + ttl);
            let headers = Row { value, timestamp, expires }.changelog_headers();
            self.send(transfer.changelog, to, &Record { key: Some(&converted.key), value, timestamp, headers })
        })
    }

    fn send(&mut self, topic: &str, partition: i32, record: &RawRecord) -> Result<()> {
        let sent = self.writer.send(self.topics[topic], partition, record);
        sent.map_err(|reason| Error::from(reason).context(format_args!("cannot copy an entry to `{topic}`")))
    }

    /// Commits long before the transaction would expire.
    fn pace(&mut self) -> Result<()> {
        self.read += 1;
        let is_due = || self.last_commit.elapsed() > self.site.settings.transaction_timeout / 10;
        if self.read.is_multiple_of(STRIDE) && is_due() { self.commit() } else { Ok(()) }
    }

    /// The notes also show waiting instances that the copy goes on.
    fn commit(&mut self) -> Result<()> {
        let notes = Vec::from_iter(self.topics.keys().map(|topic| Notes::note(COPIES, topic, &true)));
        let sent = Notes::send(&mut *self.writer, self.site.settings, &notes);
        sent.and_then(|()| self.writer.commit()).map_err(interruption)?;
        self.last_commit = Instant::now();
        Ok(())
    }
}

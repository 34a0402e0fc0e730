//! A task's state while it follows the changelogs: to restore it, or as a standby.

use std::collections::BTreeMap;

use tracing::warn;

use super::herald::Herald;
use super::{Fault, Services};
use crate::broker::{BrokerError, Edge, Feed, Fetch};
use crate::cluster::Layout;
use crate::component::Restore;
use crate::config::Guarantee;
use crate::error::Result;
use crate::metrics::catalog::{RESTORE_LAG, RESTORE_LENGTH, RESTORED_RECORDS};
use crate::metrics::{Counter, Sheet};
use crate::record::{Partition, TaskId};
use crate::store::Shard;
use crate::time::{Now, Wake};
use crate::topology::StoreId;

/// Records applied to one store before other work has a turn.
const SLICE: usize = 8192;

pub(crate) struct Replica {
    pub(super) shards: BTreeMap<StoreId, Shard>,
    logs: Vec<Log>,
    task: TaskId,
    /// Whether it has reached a target, so that it is an earlier state and not a part of one.
    was_whole: bool,
}

struct Log {
    store: StoreId,
    partition: Partition,
    feed: Option<Box<dyn Feed>>,
    /// The first offset kept and the high watermark, once they have been looked up.
    bounds: Option<(i64, i64)>,
    applied: Counter,
    herald: Option<Herald>,
}

impl Replica {
    /// `None` while another worker of this process still has one of the stores open.
    pub fn open(services: &Services, layout: &Layout, task: TaskId, now: Now) -> Result<Option<Self>> {
        let shape = &services.blueprint.shape;
        let (mut shards, mut logs) = (BTreeMap::new(), Vec::new());
        for &store in &shape.subtopologies[task.subtopology].stores {
            let spec = shape.store(store);
            let Some(shard) = Shard::open(&services.disk, spec, task.partition, layout.changelogs[store.0], now)?
            else {
                return Ok(None);
            };
            shard.measure(&services.blueprint.metrics);
            shards.insert(store, shard);
            logs.extend(spec.changelog.clone().map(|topic| Log {
                store,
                partition: Partition::new(topic, task.partition),
                feed: None,
                bounds: None,
                applied: services.blueprint.metrics.series(&RESTORED_RECORDS, [&spec.name]),
                herald: services.blueprint.listener.clone().map(Herald::new),
            }));
        }
        Ok(Some(Self { shards, logs, task, was_whole: false }))
    }

    /// Takes the changelogs' present ends as the target. They are high watermarks, since a crashed writer's open
    /// transaction can hide committed records behind it.
    pub fn aim(&mut self, services: &Services, now: Now) -> Result<(), Fault> {
        if self.logs.is_empty() {
            return Ok(());
        }
        let partitions: Vec<_> = self.logs.iter().map(|log| log.partition.clone()).collect();
        let firsts = services.broker.admin().offsets(&partitions, Edge::Start)?;
        let ends = services.broker.admin().offsets(&partitions, Edge::End)?;
        // A checkpoint's offset was read just before its transaction's marker was written.
        let marker = i64::from(services.blueprint.settings.guarantee == Guarantee::ExactlyOnce);
        for ((log, first), end) in self.logs.iter_mut().zip(firsts).zip(ends) {
            let shard = self.shards.get_mut(&log.store).expect("each log has a shard");
            let flaw = if shard.offset() != 0 && !(first..=end).contains(&shard.offset()) {
                Some("is at an offset outside")
            } else if shard.offset() + marker < end && shard.is_too_old_to_catch_up(now) {
                Some("is behind, and older than the `delete.retention.ms` of")
            } else {
                None
            };
            if let Some(flaw) = flaw {
                warn!("local state {flaw} {}; rebuilding it", log.partition);
                log.feed = None;
                self.was_whole = false;
                shard.wipe()?;
            }
            log.bounds = Some((first, end));
        }
        Ok(())
    }

    pub fn forget_target(&mut self) {
        self.logs.iter_mut().for_each(|log| log.bounds = None);
    }

    /// How many offsets short of its target it is, if it has one.
    pub fn lag(&self) -> Option<i64> {
        let lag = |log: &Log| log.bounds.map(|(first, end)| (end - self.shards[&log.store].offset().max(first)).max(0));
        self.logs.iter().map(lag).sum()
    }

    pub fn offsets(&self) -> i64 {
        self.logs.iter().map(|log| self.shards[&log.store].offset()).sum()
    }

    /// Applies a slice of each changelog, and says whether there may be more at hand.
    pub fn follow(&mut self, fetch: &mut dyn Fetch, now: Now) -> Result<bool, Fault> {
        let mut more = false;
        for log in &mut self.logs {
            let shard = self.shards.get_mut(&log.store).expect("each log has a shard");
            match log.follow(shard, fetch, now) {
                Ok(full) => more |= full,
                Err(Followed::Broker(BrokerError::OutOfRange)) => (log.feed, log.bounds, more) = (None, None, true),
                Err(Followed::Broker(error)) => return Err(error.into()),
                Err(Followed::Store(error)) => {
                    return Err(error.context(format_args!("restoring {}", log.partition)).into());
                }
            }
        }
        self.was_whole |= self.lag() == Some(0);
        Ok(more)
    }

    /// Its state, if that is fit for stale reads.
    pub fn once_whole(&mut self) -> Option<&mut BTreeMap<StoreId, Shard>> {
        self.was_whole.then_some(&mut self.shards)
    }

    pub fn report(&self, sheet: &mut Sheet) {
        self.shards.values().for_each(|shard| shard.report(sheet, self.task.partition));
        for log in &self.logs {
            let (Some((first, target)), shard) = (log.bounds, &self.shards[&log.store]) else { continue };
            let (reached, end) = log.progress(shard, (first, target));
            sheet.put(&RESTORE_LAG, [&shard.name(), &self.task.partition], (end - reached) as f64);
            sheet.put(&RESTORE_LENGTH, [&shard.name(), &self.task.partition], (end - first) as f64);
        }
    }

    /// Tells the listener, if there is one, what has changed since the last call.
    pub fn announce(&mut self, is_active: bool) {
        for log in self.logs.iter_mut().filter(|log| log.herald.is_some()) {
            let (Some(bounds), shard) = (log.bounds, &self.shards[&log.store]) else { continue };
            let (offset, end) = log.progress(shard, bounds);
            let restore = Restore { store: shard.name().into(), partition: self.task.partition, offset, end };
            log.herald.iter_mut().for_each(|herald| herald.tell(restore.clone(), is_active, offset >= bounds.1));
        }
    }

    pub fn maintain(&mut self, now: Now) -> Result<Wake> {
        maintain(&mut self.shards, now)
    }

    /// Notes that the state is whole, and hands it over.
    pub(super) fn into_shards(mut self, now: Now) -> Result<BTreeMap<StoreId, Shard>> {
        for log in &self.logs {
            let shard = self.shards.get_mut(&log.store).expect("each log has a shard");
            let end = log.bounds.map_or(0, |(_, end)| end);
            shard.restored_to(shard.offset().max(end), true, now)?;
        }
        Ok(self.shards)
    }

    pub fn close(self, now: Now) -> Result<()> {
        self.shards.into_values().try_for_each(|shard| shard.close(now))
    }
}

pub(super) fn maintain(shards: &mut BTreeMap<StoreId, Shard>, now: Now) -> Result<Wake> {
    shards.values_mut().try_fold(Wake::Never, |wake, shard| Ok(wake.min(shard.maintain(now)?)))
}

enum Followed {
    Broker(BrokerError),
    Store(crate::Error),
}

impl Log {
    /// The offset reached, and the end as last heard.
    fn progress(&self, shard: &Shard, (first, target): (i64, i64)) -> (i64, i64) {
        let reached = shard.offset().max(first);
        (reached, self.feed.as_ref().and_then(|feed| feed.end()).unwrap_or(target).max(target).max(reached))
    }

    fn follow(&mut self, shard: &mut Shard, fetch: &mut dyn Fetch, now: Now) -> Result<bool, Followed> {
        let Some((first, end)) = self.bounds else { return Ok(false) };
        let feed = match &mut self.feed {
            Some(feed) => feed,
            empty => empty.insert(fetch.open(&self.partition, shard.offset().max(first)).map_err(Followed::Broker)?),
        };
        let mut applied = 0;
        while applied < SLICE
            && let Some((_, record)) = feed.next().map_err(Followed::Broker)?
        {
            shard.restore(&record).map_err(Followed::Store)?;
            applied += 1;
        }
        self.applied.add(applied as u64);
        // Markers and compaction leave gaps, so only the position can say that the end has been reached.
        let at_end = feed.position() >= end && feed.is_drained();
        if feed.position() > shard.offset() {
            shard.restored_to(feed.position(), at_end, now).map_err(Followed::Store)?;
        }
        Ok(applied == SLICE)
    }
}

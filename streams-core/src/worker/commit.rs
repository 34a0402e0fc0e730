//! A commit, one stage to a step: flush, send the offsets, commit and tell the stores.

use std::time::Duration;

use super::leash::Leash;
use super::{FIRST_BACKOFF, Worker};
use crate::broker::{Committed, Edge};
use crate::config::Settings;
use crate::error::Result;
use crate::record::Partition;
use crate::store::Shard;
use crate::task::Fault;
use crate::time::{Now, Wake, secs};

/// How often output topics are checked for new partitions.
const METADATA_AGE: Duration = secs(300);
const MOST_OVERRUNS: u32 = 3;

#[derive(Default)]
enum Stage {
    #[default]
    Processing,
    Due,
    /// `ends` are the changelogs' high watermarks. Nobody else can have committed to them if this commit succeeds.
    Flushed {
        offsets: Vec<(Partition, Committed)>,
        ends: Vec<i64>,
    },
    OffsetsSent {
        offsets: Vec<(Partition, Committed)>,
        ends: Vec<i64>,
    },
}

#[derive(Default)]
pub(super) struct Commits {
    stage: Stage,
    count: u64,
    /// When the first uncommitted work was done.
    open_since: Option<Duration>,
    /// How long the open transaction had lasted when the worker last came up for air.
    age: Duration,
    /// Transactions in a row that the worker's own work has kept open for too long.
    overruns: u32,
    topics_checked: Duration,
    leash: Leash,
}

impl Commits {
    pub fn in_progress(&self) -> bool {
        !matches!(self.stage, Stage::Processing)
    }

    /// Whether one has begun, but has flushed nothing yet.
    pub fn is_due(&self) -> bool {
        matches!(self.stage, Stage::Due)
    }

    /// Notes that there is uncommitted work, and says when its commit is due.
    pub fn schedule(&mut self, urgent: bool, interval: Duration, now: Now) -> Wake {
        let due = *self.open_since.get_or_insert(now.uptime) + self.leash.shorten(interval);
        if !urgent && now.uptime < due {
            return Wake::At(due);
        }
        self.begin();
        Wake::Now
    }

    pub fn begin(&mut self) {
        self.stage = Stage::Due;
    }

    /// Call at each step. Time spent waiting for the broker, after the flush, is left out.
    pub fn note_age(&mut self, now: Now, settings: &Settings) {
        self.leash.end_flush(now.uptime, settings.transaction_timeout);
        if matches!(self.stage, Stage::OffsetsSent { .. }) {
            return;
        }
        self.age = self.open_since.map_or(Duration::ZERO, |since| now.uptime.saturating_sub(since));
    }

    /// Forgets the open transaction. Fails if trying the same work again is hopeless.
    pub fn abandon(&mut self, settings: &Settings) -> Result<()> {
        // An outage fails a commit that began in time, so it never counts.
        let overran = self.age >= settings.transaction_timeout;
        self.overruns += u32::from(overran);
        (self.stage, self.open_since, self.age) = (Stage::Processing, None, Duration::ZERO);
        if self.overruns < MOST_OVERRUNS {
            return Ok(());
        }
        Err(format!(
            "the same records have outlasted their transaction {MOST_OVERRUNS} times; make their processing faster, \
             or raise `transaction.timeout.ms` above {}",
            settings.transaction_timeout.as_millis()
        )
        .into())
    }
}

impl Worker {
    pub(super) fn continue_commit(&mut self, now: Now) -> Result<(), Fault> {
        let member = &self.assignment.as_ref().expect("a worker commits before it holds").member;
        let out = self.clients.transaction()?;
        // Every task that did anything commits an offset, or the group could not fence its writes.
        let touched = self.tasks.values_mut().filter(|task| task.is_touched());
        self.commits.stage = match std::mem::take(&mut self.commits.stage) {
            Stage::Processing | Stage::Due => {
                self.commits.count += 1;
                self.commits.leash.begin_flush(now.uptime, self.commits.age);
                let stamp = format!("{}/{}/{}", member.member_id, member.generation, self.commits.count);
                let (mut offsets, mut changelogs) = (Vec::new(), Vec::new());
                for task in touched {
                    changelogs.extend(task.flush(out)?);
                    offsets.extend(task.stamp(stamp.clone())?);
                }
                out.flush()?;
                let admin = self.services.broker.admin();
                let ends = if changelogs.is_empty() { Vec::new() } else { admin.offsets(&changelogs, Edge::End)? };
                Stage::Flushed { offsets, ends }
            }
            Stage::Flushed { offsets, ends } => {
                out.send_offsets(&offsets, member)?;
                Stage::OffsetsSent { offsets, ends }
            }
            Stage::OffsetsSent { offsets, ends } => {
                let mut touched = Vec::from_iter(touched);
                touched.iter_mut().for_each(|task| task.shards_mut().values().for_each(Shard::doubt));
                out.commit()?;
                touched.iter_mut().for_each(|task| task.shards_mut().values_mut().for_each(Shard::publish));
                let mut ends = ends.into_iter();
                for task in touched {
                    task.committed(&mut ends, now)?;
                }
                if now.uptime >= self.commits.topics_checked + METADATA_AGE {
                    self.commits.topics_checked = now.uptime;
                    out.forget_topics();
                }
                self.purge.note(&self.services.blueprint.shape, offsets);
                (self.commits.open_since, self.commits.overruns, self.backoff) = (None, 0, FIRST_BACKOFF);
                Stage::Processing
            }
        };
        Ok(())
    }
}

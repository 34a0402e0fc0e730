//! Keeping a process's global tables up. Its first worker does that, and no worker runs a task until they are loaded.

use std::task::Waker;
use std::time::Duration;

use tracing::{info, warn};

use crate::broker::{BrokerError, Edge, Feed, Fetch};
use crate::cluster::Layout;
use crate::error::Error;
use crate::record::{Origin, Partition, RawRecord, Record, TopicId};
use crate::task::{Fault, Services, catch_panic};
use crate::time::{Now, Wake, millis, secs};
use crate::topology::GlobalWriter;

/// Records applied from one partition before other work has a turn.
const SLICE: usize = 4096;
const LOADING_RETRY: Duration = millis(20);
const OUTAGE_RETRY: Duration = secs(1);

pub(super) struct Globals {
    is_writer: bool,
    waker: Waker,
    followers: Vec<Follower>,
    /// After the followers, whose feeds must be dropped first. It is not the tasks' client, since a topic can be a
    /// stream as well.
    fetch: Option<Box<dyn Fetch>>,
}

struct Follower {
    topic: TopicId,
    writer: Box<dyn GlobalWriter>,
    /// By partition, each with the end that it had when it was opened.
    feeds: Vec<(Box<dyn Feed>, i64)>,
    /// A record that its codec has put off. Nothing more is read until it has been applied.
    held: Option<Held>,
    is_published: bool,
}

struct Held {
    partition: i32,
    offset: i64,
    record: Record<Option<Vec<u8>>, Option<Vec<u8>>>,
    retry_at: Duration,
}

impl Globals {
    pub fn new(worker: usize, waker: Waker) -> Self {
        Self { is_writer: worker == 0, waker, followers: Vec::new(), fetch: None }
    }

    /// Applies a slice of each table's topic. Also says whether tasks may run.
    pub fn step(&mut self, services: &Services, layout: &Layout, now: Now) -> Result<(bool, Wake), Fault> {
        let tables = &services.blueprint.globals;
        let more = self.is_writer && !tables.is_empty() && self.follow(services, layout, now)?;
        let loaded = tables.values().all(|table| table.is_loaded());
        let idle = if loaded { Wake::Never } else { Wake::At(now.uptime + LOADING_RETRY) };
        Ok((loaded, if more { Wake::Now } else { self.retry_at().map_or(idle, |at| idle.min(Wake::At(at))) }))
    }

    /// When a record that has been put off will be tried again.
    pub fn retry_at(&self) -> Option<Duration> {
        self.followers.iter().filter_map(|follower| Some(follower.held.as_ref()?.retry_at)).min()
    }

    /// Says whether there may be more at hand.
    fn follow(&mut self, services: &Services, layout: &Layout, now: Now) -> Result<bool, Fault> {
        let tables = &services.blueprint.globals;
        let writer = |topic| tables[&topic].clone().writer(services.blueprint.registry.as_ref());
        let start = |topic| Follower { topic, writer: writer(topic), feeds: vec![], held: None, is_published: false };
        let fetch = match &mut self.fetch {
            Some(fetch) => fetch,
            empty => {
                self.followers = tables.keys().copied().map(start).collect();
                let partitions = tables.keys().map(|topic| layout.partitions[topic.0] as usize).sum();
                empty.insert(services.broker.fetcher(partitions, self.waker.clone())?)
            }
        };
        fetch.poll()?;
        let mut more = false;
        for follower in &mut self.followers {
            follower.open(services, layout, &mut **fetch)?;
            let name = &services.blueprint.shape.topic(follower.topic).name;
            match follower.apply(name, now) {
                Ok(full) => more |= full,
                Err(Failure::Broker(BrokerError::OutOfRange)) => {
                    warn!("records of `{name}` were deleted before they were read; loading its global table again");
                    (*follower, more) = (start(follower.topic), true);
                }
                Err(Failure::Broker(error)) => return Err(error.into()),
                Err(Failure::Record(error)) => return Err(Fault::Unreadable(error)),
            }
        }
        Ok(more)
    }
}

enum Failure {
    Broker(BrokerError),
    Record(Error),
}

impl Follower {
    /// Opens the partitions that it does not read yet: all at first, and later any that the topic gains.
    fn open(&mut self, services: &Services, layout: &Layout, fetch: &mut dyn Fetch) -> Result<(), Fault> {
        let name = &services.blueprint.shape.topic(self.topic).name;
        let numbers = self.feeds.len() as i32..layout.partitions[self.topic.0];
        let partitions: Vec<_> = numbers.map(|number| Partition::new(name.clone(), number)).collect();
        if partitions.is_empty() {
            return Ok(());
        }
        let firsts = services.broker.admin().offsets(&partitions, Edge::Start)?;
        let ends = services.broker.admin().offsets(&partitions, Edge::End)?;
        for ((partition, first), end) in partitions.iter().zip(firsts).zip(ends) {
            self.feeds.push((fetch.open(partition, first)?, end));
        }
        Ok(())
    }

    /// Loading and following are the same code, so a bad record meets the same policy in both.
    fn apply(&mut self, topic: &str, now: Now) -> Result<bool, Failure> {
        let (mut changed, mut full) = (false, false);
        if let Some(Held { partition, offset, record, .. }) = self.held.take_if(|held| held.retry_at <= now.uptime) {
            self.held = apply(&mut *self.writer, &record.as_raw(), Origin { topic, partition, offset }, now)?;
            changed = true;
        }
        for (partition, (feed, _)) in (0..).zip(&mut self.feeds) {
            let mut applied = 0;
            while applied < SLICE
                && self.held.is_none()
                && let Some((offset, record)) = feed.next().map_err(Failure::Broker)?
            {
                self.held = apply(&mut *self.writer, &record, Origin { topic, partition, offset }, now)?;
                applied += 1;
            }
            (changed, full) = (changed || applied > 0, full || applied == SLICE);
        }
        if !self.is_published && self.held.is_none() && self.feeds.iter().all(|(feed, end)| feed.position() >= *end) {
            info!(topic, "global table loaded");
            (self.is_published, changed) = (true, true);
        }
        if self.is_published && changed {
            self.writer.publish();
        }
        Ok(full)
    }
}

/// Gives the record back if it has to wait.
fn apply(
    writer: &mut dyn GlobalWriter,
    record: &RawRecord<'_>,
    origin: Origin<'_>,
    now: Now,
) -> Result<Option<Held>, Failure> {
    let delay = match catch_panic(|| writer.apply(record)).flatten() {
        Ok(()) => return Ok(None),
        Err(error) if error.is_awaited() => LOADING_RETRY,
        Err(error) if error.is_transient() => {
            warn!("trying {origin} again in {OUTAGE_RETRY:?}: {error}");
            OUTAGE_RETRY
        }
        Err(error) => return Err(Failure::Record(error.context(format_args!("bad record at {origin}")))),
    };
    let record = record.clone().into_owned();
    Ok(Some(Held { partition: origin.partition, offset: origin.offset, record, retry_at: now.uptime + delay }))
}

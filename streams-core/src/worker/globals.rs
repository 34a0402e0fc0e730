//! Keeping a process's global tables up. Its first worker does that, and no worker runs a task until they are loaded.

use std::task::Waker;
use std::time::Duration;

use tracing::{info, warn};

use crate::broker::{BrokerError, Edge, Feed, Fetch};
use crate::cluster::Layout;
use crate::record::{Origin, Partition, TopicId};
use crate::task::{Fault, Services, catch_panic};
use crate::time::{Now, Wake, millis};
use crate::topology::GlobalWriter;

/// Records applied from one partition before other work has a turn.
const SLICE: usize = 4096;
const LOADING_RETRY: Duration = millis(20);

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
    is_published: bool,
}

impl Globals {
    pub fn new(worker: usize, waker: Waker) -> Self {
        Self { is_writer: worker == 0, waker, followers: Vec::new(), fetch: None }
    }

    /// Applies a slice of each table's topic. Also says whether tasks may run.
    pub fn step(&mut self, services: &Services, layout: &Layout, now: Now) -> Result<(bool, Wake), Fault> {
        let tables = &services.blueprint.globals;
        let more = self.is_writer && !tables.is_empty() && self.follow(services, layout)?;
        let loaded = tables.values().all(|table| table.is_loaded());
        let idle = if loaded { Wake::Never } else { Wake::At(now.uptime + LOADING_RETRY) };
        Ok((loaded, if more { Wake::Now } else { idle }))
    }

    /// Says whether there may be more at hand.
    fn follow(&mut self, services: &Services, layout: &Layout) -> Result<bool, Fault> {
        let tables = &services.blueprint.globals;
        let start =
            |topic| Follower { topic, writer: tables[&topic].clone().writer(), feeds: vec![], is_published: false };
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
            match follower.apply(name) {
                Ok(full) => more |= full,
                Err(Failure::Broker(BrokerError::OutOfRange)) => {
                    warn!("records of `{name}` were deleted before they were read; loading its global table again");
                    (*follower, more) = (start(follower.topic), true);
                }
                Err(Failure::Broker(error)) => return Err(error.into()),
                Err(Failure::Record(error)) if error.is_transient() => return Err(Fault::Fatal(error)),
                Err(Failure::Record(error)) => return Err(Fault::Unreadable(error)),
            }
        }
        Ok(more)
    }
}

enum Failure {
    Broker(BrokerError),
    Record(crate::Error),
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
    fn apply(&mut self, topic: &str) -> Result<bool, Failure> {
        let (mut changed, mut full) = (false, false);
        for (partition, (feed, _)) in (0..).zip(&mut self.feeds) {
            let mut applied = 0;
            while applied < SLICE
                && let Some((offset, record)) = feed.next().map_err(Failure::Broker)?
            {
                catch_panic(|| self.writer.apply(&record)).flatten().map_err(|error| {
                    Failure::Record(
                        error.context(format_args!("bad record at {}", Origin { topic, partition, offset })),
                    )
                })?;
                applied += 1;
            }
            (changed, full) = (changed || applied > 0, full || applied == SLICE);
        }
        if !self.is_published && self.feeds.iter().all(|(feed, end)| feed.position() >= *end) {
            info!(topic, "global table loaded");
            (self.is_published, changed) = (true, true);
        }
        if self.is_published && changed {
            self.writer.publish();
        }
        Ok(full)
    }
}

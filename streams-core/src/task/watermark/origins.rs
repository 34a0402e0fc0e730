//! Everything that feeds a task's watermark, which is the lowest of theirs.
//!
//! One that has gone silent is lifted to the others, but only once the broker confirms that its input has not grown.
//! That is asked after the others' watermarks have arrived, so a backlog that appears everywhere at once is never
//! taken for idleness.

use std::collections::BTreeMap;
use std::time::Duration;

use super::report::{Extent, Report};
use crate::broker::Admin;
use crate::time::{Timestamp, Wake, secs};

/// An origin is silent after this many reporting intervals without news.
const SILENT_INTERVALS: u32 = 5;
const RETRY: Duration = secs(1);
/// News of a backlog never comes if its topic is deleted first, so the broker is asked again after this long.
const BACKLOG_PATIENCE: Duration = secs(30);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Name {
    /// The user's topics that the task reads itself.
    Own,
    /// A task that writes to one of this task's inputs.
    Upstream { input: usize, writer: usize, task: i32 },
}

struct Origin {
    watermark: Timestamp,
    read: Option<Extent>,
    heard: Duration,
    /// The broker has said that there is more than `read`, so news will come.
    behind: bool,
}

impl Origin {
    const UNHEARD: Self = Self { watermark: Timestamp::MIN, read: None, heard: Duration::ZERO, behind: false };
}

pub(super) struct Origins {
    all: BTreeMap<Name, Origin>,
    interval: Duration,
    next_question: Duration,
    /// Whether topics may be deleted while they are read, as those of a pattern may.
    topics_vanish: bool,
}

impl Origins {
    pub fn new(interval: Duration, topics_vanish: bool) -> Self {
        Self { all: BTreeMap::new(), interval, next_question: Duration::ZERO, topics_vanish }
    }

    /// Holds the watermark back until this one is heard from.
    pub fn expect(&mut self, name: Name) {
        self.all.entry(name).or_insert(Origin::UNHEARD);
    }

    pub fn hear(&mut self, name: Name, watermark: Timestamp, read: Option<Extent>, now: Duration) {
        self.all.insert(name, Origin { watermark, read, heard: now, behind: false });
    }

    pub fn hear_report(&mut self, input: usize, report: Report, now: Duration) {
        let name = |task| Name::Upstream { input, writer: report.writer, task };
        if !self.all.contains_key(&name(report.tasks - 1)) || !self.all.contains_key(&name(report.task)) {
            (0..report.tasks).for_each(|task| self.expect(name(task)));
        }
        self.hear(name(report.task), report.watermark, report.read, now);
    }

    /// The lowest watermark upstream, and the task's own inputs' as last heard or lifted.
    pub fn lowest(&self) -> (Timestamp, Option<Timestamp>) {
        let upstream = self.all.iter().filter(|(name, _)| **name != Name::Own).map(|(_, origin)| origin.watermark);
        (upstream.min().unwrap_or(Timestamp::MAX), self.all.get(&Name::Own).map(|own| own.watermark))
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn read(&self) -> Option<Extent> {
        let extents: Option<Vec<_>> = self.all.values().map(|origin| origin.read.as_ref()).collect();
        Some(Extent::union(extents?.into_iter()))
    }

    /// Lifts the idle origins, if that raises the watermark above `current`. Says when to try again.
    pub fn skip_idle(&mut self, current: Timestamp, now: Duration, admin: &dyn Admin) -> Wake {
        // The end of input reaches each origin by itself, and each may have last words.
        let times = self.all.values().map(|origin| origin.watermark).filter(|time| *time != Timestamp::MAX);
        let Some(highest) = times.max().filter(|time| *time > current) else { return Wake::Never };
        let silence = self.interval * SILENT_INTERVALS;
        let topics_vanish = self.topics_vanish;
        let silent_from = |origin: &Origin| match origin.behind {
            _ if origin.read.is_none() => None,
            false => Some(origin.heard + silence),
            true => topics_vanish.then(|| origin.heard + BACKLOG_PATIENCE),
        };
        let is_silent = |origin: &Origin| silent_from(origin).is_some_and(|from| from <= now);
        let target = |all: &BTreeMap<Name, Origin>| {
            all.values().filter(|origin| !is_silent(origin)).map(|origin| origin.watermark).fold(highest, Ord::min)
        };
        let hoped = target(&self.all);
        if hoped > current {
            if now < self.next_question {
                return Wake::At(self.next_question);
            }
            self.next_question = now + self.interval;
            let mut lagging: Vec<_> = self.all.values_mut().filter(|origin| origin.watermark < hoped).collect();
            let extents: Vec<_> = lagging.iter().filter_map(|origin| origin.read.as_ref()).collect();
            let Some(answers) = Extent::are_whole(&extents, admin) else {
                if self.topics_vanish {
                    lagging.iter_mut().filter_map(|it| it.read.as_mut()).for_each(|read| read.forget_deleted(admin));
                }
                self.next_question = now + RETRY;
                return Wake::At(self.next_question);
            };
            for (origin, is_whole) in lagging.into_iter().zip(answers) {
                (origin.behind, origin.heard) = (!is_whole, if is_whole { origin.heard } else { now });
            }
            let reached = target(&self.all);
            self.all.values_mut().for_each(|origin| origin.watermark = origin.watermark.max(reached));
        }
        let next = self.all.values().filter_map(silent_from).filter(|from| *from > now).min();
        next.map_or(Wake::Never, Wake::At)
    }
}

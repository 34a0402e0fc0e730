//! Answering queries, between one commit and the next record.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Worker;
use crate::config::Settings;
use crate::error::StreamsError;
use crate::record::TaskId;
use crate::store::{Page, Search, Shard};
use crate::task::Task;
use crate::time::{Now, Wake, secs};
use crate::topology::StoreId;

/// However long the commit interval is.
const LONGEST_WAIT: Duration = secs(1);

/// One worker's part of a query.
pub(crate) struct Question {
    pub store: StoreId,
    pub tasks: Vec<TaskId>,
    pub search: Arc<Search>,
    /// Whether a copy that may be behind will do.
    pub stale: bool,
    pub reply: Box<dyn FnOnce(Result<Page, StreamsError>) + Send>,
}

#[derive(Default)]
pub(super) struct Questions {
    waiting: Vec<Question>,
    /// When the oldest of them arrived.
    since: Option<Duration>,
}

impl Questions {
    /// When a commit must begin, so that no question waits for longer than one commit interval.
    pub fn commit_by(&self, settings: &Settings, commit_time: Duration) -> Wake {
        let patience = settings.commit_interval.min(LONGEST_WAIT);
        // Much more frequent commits would let queries slow processing down.
        let lead = (commit_time + patience / 8).min(patience / 2);
        self.since.map_or(Wake::Never, |since| Wake::At(since + patience - lead))
    }
}

impl Worker {
    /// Step the worker after this.
    pub fn ask(&mut self, question: Question) {
        if !self.ended {
            self.questions.waiting.push(question);
        }
    }

    /// Whether every active task that it was given is running.
    pub fn is_ready(&self) -> bool {
        let is_running = |id: &TaskId| self.tasks.contains_key(id) && self.takeover.is_claimed(*id);
        self.orders.is_empty() && self.assignment.as_ref().is_some_and(|it| it.active.iter().all(is_running))
    }

    /// Answers those whose tasks have nothing uncommitted.
    pub(super) fn answer(&mut self, now: Now) {
        if self.questions.waiting.is_empty() {
            return;
        }
        let mut waiting = std::mem::take(&mut self.questions.waiting);
        let is_touched = |id: &TaskId| self.tasks.get(id).is_some_and(Task::is_touched);
        for question in waiting.extract_if(.., |question| !question.tasks.iter().any(is_touched)) {
            let page = self.search(&question);
            (question.reply)(page);
        }
        let since = (!waiting.is_empty()).then(|| self.questions.since.unwrap_or(now.uptime));
        self.questions = Questions { waiting, since };
    }

    fn search(&self, Question { store, tasks, search, stale, .. }: &Question) -> Result<Page, StreamsError> {
        let mut page = Page::default();
        for &task in tasks {
            let shard = self.readable(task, *store, *stale).and_then(|shards| shards.get(store));
            shard
                .ok_or(StreamsError::Restoring)?
                .search(search, task.partition, &mut page)
                .map_err(StreamsError::Query)?;
        }
        Ok(page)
    }

    fn readable(&self, id: TaskId, store: StoreId, stale: bool) -> Option<&BTreeMap<StoreId, Shard>> {
        // Between generations, another instance may already be committing the task.
        let is_current = self.assignment.is_some() && self.takeover.is_claimed(id);
        match self.tasks.get(&id) {
            Some(task) => (is_current || stale).then(|| task.shards()),
            None if stale && self.services.blueprint.shape.store(store).changelog.is_some() => {
                self.takeover.replica(id)?.once_whole()
            }
            None => None,
        }
    }
}

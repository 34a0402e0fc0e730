//! While a plan runs: clearing up after it, and watching for a reason to make another.

use std::sync::Arc;
use std::time::Duration;

use super::{Coordinator, Phase};
use crate::broker::{BrokerError, BrokerResult};
use crate::cluster::{Layout, layout, patterns};
use crate::record::TaskId;
use crate::time::Wake;
use crate::topology::Subtopology;

/// How long a warm task waits for the others, so that one rebalance moves them all.
const MOVE_DELAY: Duration = Duration::from_secs(5);
/// How often topics are checked for new partitions, and patterns for new topics.
const SURVEY_INTERVAL: Duration = Duration::from_secs(10);

impl Coordinator {
    pub(super) fn supervise(&mut self, uptime: Duration) -> BrokerResult<Wake> {
        // Making a writer aborts the id's open transaction, which new owners would otherwise wait out.
        if let Some(id) = self.abandoned.pop() {
            if let Err(error) = self.broker.writer(Some(&id)) {
                tracing::warn!("any transaction that `{id}` left open must time out: {error}");
            }
            return Ok(Wake::Now);
        }
        let Phase::Running { warming, move_at, tasks, .. } = &mut self.phase else { return Ok(Wake::Now) };
        if !warming.is_disjoint(&self.standings.warm)
            && (warming.is_subset(&self.standings.warm) || uptime >= *move_at.get_or_insert(uptime + MOVE_DELAY))
        {
            return Ok(self.rebalance());
        }
        if uptime >= *self.survey_at.get_or_insert(uptime + SURVEY_INTERVAL) {
            self.survey_at = None;
            let is_assigned = |store: &str, partition| {
                let has_store = |part: &Subtopology| part.stores.iter().any(|&id| *self.shape.store(id).name == *store);
                let subtopology = self.shape.subtopologies.iter().position(has_store);
                subtopology.is_some_and(|subtopology| tasks.contains(&TaskId { subtopology, partition }))
            };
            self.disk.clean_up(is_assigned, self.settings.state_cleanup_delay, uptime);
            let fresh = self.survey()?;
            if fresh != *self.layout {
                tracing::info!("a topic has gained partitions, or other topics match a pattern");
                if fresh.matched != self.layout.matched {
                    self.member.read(fresh.source_topics(&self.shape));
                }
                self.layout = Arc::new(fresh);
                return Ok(self.rebalance());
            }
        }
        Ok(Wake::Never)
    }

    /// The layout as the topics now have it. Fails if the state no longer fits them.
    pub(super) fn survey(&self) -> BrokerResult<Layout> {
        let matching = patterns::discover(self.broker.admin(), &self.shape)?;
        let mut names = layout::names(&self.shape);
        names.extend(matching.iter().map(String::as_str));
        let existing = layout::existing(&names, self.broker.admin().describe(&names)?);
        layout::refresh(&self.shape, &self.layout, &existing).map_err(|error| BrokerError::Fatal(error.to_string()))
    }
}

//! A commit's wait for async processors and emitters, and what follows when they outlast its patience.
//!
//! The transaction must then be given up. The calls that were under way go on alone, and their task stays idle until
//! they end, so an outage costs one recovery and holds up no other task. The task then starts again with one record to
//! a commit, and takes more as long as they finish in time.

use std::collections::BTreeMap;
use std::time::Duration;

use tracing::info;

use super::Worker;
use crate::cluster::Order;
use crate::config::Settings;
use crate::error::Result;
use crate::record::TaskId;
use crate::task::{Errands, Fault, Pace, Task, Transaction};
use crate::time::{Now, Wake};

/// Under a backlog, commits are this many times as far apart as their waits, during which no new call starts.
const WORK_PER_WAIT: u32 = 20;
const MOST_OVERRUNS: u32 = 3;

#[derive(Default)]
pub(super) struct Waits {
    /// When the commit in progress began to wait.
    since: Option<Duration>,
    /// How long the last one waited.
    last: Duration,
    laggards: BTreeMap<TaskId, Laggard>,
}

/// A task that has cost a transaction.
#[derive(Default)]
struct Laggard {
    /// What was under way then, until it ends.
    leftovers: Option<Errands>,
    /// How many records it may take for each commit, and how many it has for this one.
    allowance: usize,
    taken: usize,
    /// Transactions in a row that it has cost without any outage.
    overruns: u32,
}

impl Waits {
    /// Whether the task is idle until an outage ends.
    pub fn holds(&self, task: TaskId) -> bool {
        self.laggards.get(&task).is_some_and(|laggard| laggard.leftovers.is_some())
    }

    pub fn holds_any(&self) -> bool {
        self.laggards.values().any(|laggard| laggard.leftovers.is_some())
    }

    /// The least time between commits, for a worker whose errands limit its pace.
    pub fn spacing(&self, settings: &Settings) -> Duration {
        (self.last * WORK_PER_WAIT).min(settings.commit_patience() / 8)
    }

    pub fn forget_commit(&mut self) {
        self.since = None;
    }

    /// [`Task::process`], within the task's allowance if it has one.
    pub fn process(
        &mut self,
        (id, task): (TaskId, &mut Task),
        out: &mut Transaction,
        now: Now,
        budget: &mut usize,
    ) -> Result<Pace, Fault> {
        let Some(laggard) = self.laggards.get_mut(&id) else { return task.process(out, now, budget) };
        if !task.is_touched() {
            laggard.taken = 0;
        }
        let granted = (laggard.allowance - laggard.taken).min(*budget);
        if laggard.leftovers.is_some() || granted == 0 {
            return Ok(Pace::Dry);
        }
        let mut left = granted;
        let pace = task.process(out, now, &mut left)?;
        laggard.taken += granted - left;
        *budget -= granted - left;
        Ok(pace)
    }

    /// Lets the leftovers go on. Fails if trying the same work again is hopeless.
    pub fn poll(&mut self, settings: &Settings) -> Result<()> {
        for (id, laggard) in &mut self.laggards {
            laggard.leftovers.iter().for_each(Errands::poll_all);
            let Some(ended) = laggard.leftovers.take_if(|leftovers| leftovers.are_finished()) else { continue };
            laggard.overruns += u32::from(!ended.have_met_outage());
            if laggard.overruns == MOST_OVERRUNS {
                return Err(format!(
                    "the async calls of task {id} have outlasted their transaction {MOST_OVERRUNS} times; make them \
                     faster, or raise `transaction.timeout.ms` above {}",
                    settings.transaction_timeout.as_millis()
                )
                .into());
            }
            info!(task = %id, "its async calls have ended; resuming");
        }
        Ok(())
    }
}

impl Laggard {
    /// Its records have finished, after a wait of `waited`.
    fn grow(&mut self, waited: Duration, patience: Duration) {
        if self.taken == self.allowance {
            let room = (0.75 * patience.div_duration_f64(waited)).clamp(1.0, 2.0);
            self.allowance = (self.allowance as f64 * room).ceil() as usize;
        }
        self.overruns = 0;
    }
}

impl Worker {
    /// Whether async calls or emitters have records that a commit would wait for.
    pub fn is_waiting(&self) -> bool {
        self.tasks.values().any(Task::has_unfinished_errands)
    }

    /// Whether a task is idle until an outage of theirs ends.
    pub fn is_held_up(&self) -> bool {
        self.waits.holds_any()
    }

    /// `None` once the commit that is due can go on.
    pub(super) fn await_errands(&mut self, now: Now) -> Result<Option<Wake>, Fault> {
        let (out, mut late) = (self.clients.transaction()?, Vec::new());
        for (&id, task) in self.tasks.iter_mut().filter(|(_, task)| task.is_touched()) {
            if !task.drain(out, now)? {
                late.push(id);
            }
        }
        let (waits, patience) = (&mut self.waits, self.services.blueprint.settings.commit_patience());
        let since = *waits.since.get_or_insert(now.uptime);
        if late.is_empty() {
            (waits.since, waits.last) = (None, now.uptime - since);
            let took_part = |id: &TaskId| self.tasks.get(id).is_some_and(Task::is_touched);
            for (_, laggard) in waits.laggards.iter_mut().filter(|(id, _)| took_part(id)) {
                laggard.grow(waits.last, patience);
            }
            return Ok(None);
        }
        if self.orders.iter().any(|order| matches!(order, Order::Hold { lost: true })) {
            return Err(Self::lost_place());
        }
        if now.uptime < since + patience {
            self.clients.poll()?;
            return Ok(Some(Wake::At((since + patience).min(now.uptime + super::LONGEST_SLEEP))));
        }
        for (&id, task) in self.tasks.iter_mut().filter(|(id, _)| late.contains(id)) {
            let laggard = waits.laggards.entry(id).or_default();
            (laggard.leftovers, laggard.allowance, laggard.taken) = (Some(task.abandon_errands()), 1, 0);
        }
        let late = Vec::from_iter(late.iter().map(TaskId::to_string)).join(", ");
        Err(Fault::Recover(format!(
            "a commit has waited {} ms for the async calls or emitters of task {late}",
            patience.as_millis()
        )))
    }
}

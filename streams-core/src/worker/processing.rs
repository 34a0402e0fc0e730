//! Sharing each step between the tasks, and deciding when to commit.

use std::time::Duration;

use super::Worker;
use crate::record::TaskId;
use crate::task::{Fault, Pace, Task};
use crate::time::{Now, Wake, millis};

const LARGEST_SLICE: usize = 2048;
/// How long a slice should take. Orders and commits wait for its end.
const SLICE_TIME: Duration = millis(5);
/// How soon to look again at an input that is waiting for a transaction marker.
const BLOCKED_RETRY: Duration = millis(50);

/// No clock is read between records, so a slice is a number of them, fitted to how long the last one took.
pub(super) struct Slices {
    size: usize,
    /// When the last slice began, if it used its whole size.
    full_since: Option<Duration>,
    /// The task whose turn was last cut short.
    last: Option<TaskId>,
}

impl Default for Slices {
    fn default() -> Self {
        Self { size: 1, full_since: None, last: None }
    }
}

impl Slices {
    /// Call at the step after a slice.
    pub fn fit(&mut self, now: Now) {
        let Some(took) = self.full_since.take().map(|since| now.uptime.saturating_sub(since)) else { return };
        let fitting = (self.size as u128 * SLICE_TIME.as_micros() / took.as_micros().max(1)) as usize;
        self.size = fitting.clamp(1, (self.size * 2).min(LARGEST_SLICE));
    }
}

impl Worker {
    pub(super) fn process(&mut self, now: Now) -> Result<Wake, Fault> {
        if self.tasks.is_empty() {
            return Ok(Wake::Never);
        }
        let pace = if self.is_paused { Pace::Dry } else { self.run_slice(now)? };
        // A write that has waited out an outage must fail before that wait counts as the transaction's age.
        self.clients.transaction()?.poll()?;
        let mut wake = match pace {
            Pace::Busy => Wake::Now,
            Pace::Blocked => Wake::At(now.uptime + BLOCKED_RETRY),
            Pace::Dry | Pace::Starved => Wake::Never,
        };
        if pace != Pace::Busy && !self.is_paused {
            let running = self.tasks.iter().filter(|(id, _)| self.takeover.is_claimed(**id) && !self.waits.holds(**id));
            wake = running.map(|(_, task)| task.next_alarm(now)).fold(wake, Wake::min);
        }
        for task in self.tasks.values_mut().filter(|task| !task.is_touched()) {
            wake = wake.min(task.maintain(now)?);
        }
        if self.tasks.values().any(|task| task.is_touched()) {
            let urgent = pace <= Pace::Blocked || self.mirrors.await_commit || self.services.disk.wants_commit();
            let settings = &self.services.blueprint.settings;
            let spacing = self.tasks.values().any(Task::was_crowded).then(|| self.waits.spacing(settings));
            wake =
                wake.min(self.commits.schedule(urgent, settings.commit_interval.max(spacing.unwrap_or_default()), now));
        }
        Ok(wake)
    }

    /// Gives each task a turn, starting after the one that had the last, until the slice is spent.
    fn run_slice(&mut self, now: Now) -> Result<Pace, Fault> {
        let out = self.clients.transaction()?;
        let (mut budget, mut pace, last) = (self.slices.size, Pace::Dry, self.slices.last);
        for later in [true, false] {
            for (&id, task) in self.tasks.iter_mut().filter(|(id, _)| (Some(**id) > last) == later) {
                if self.takeover.is_claimed(id) {
                    pace = pace.max(self.waits.process((id, task), out, now, &mut budget)?);
                }
                if budget == 0 {
                    (self.slices.last, self.slices.full_since) = (Some(id), Some(now.uptime));
                    return Ok(Pace::Busy);
                }
            }
        }
        Ok(pace)
    }
}

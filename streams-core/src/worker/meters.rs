//! What a worker measures, and shows a few times a second.

use std::time::Duration;

use super::Worker;
use crate::metrics::catalog::{COMMIT_TIME, PRODUCER_QUEUE, RECOVERIES, TASK_STATE};
use crate::metrics::{Board, Counter, Histogram, METERED, Metrics, Sheet};
use crate::time::{Now, millis, secs};

const REPORT_INTERVAL: Duration = millis(250);
/// A report costs in proportion to the tasks, so an idle worker waits this long for each before the next.
const IDLE_INTERVAL_PER_TASK: Duration = millis(10);
const LONGEST_IDLE_INTERVAL: Duration = secs(5);

pub(super) struct Meters {
    board: Board,
    report_at: Duration,
    /// When the next report is due if the worker has nothing to do meanwhile.
    idle_report_at: Duration,
    commit_time: Histogram,
    commit_began: Option<Duration>,
    pub recoveries: Counter,
}

impl Meters {
    pub fn new(metrics: &Metrics) -> Self {
        Self {
            board: metrics.board(),
            report_at: Duration::ZERO,
            idle_report_at: Duration::ZERO,
            commit_time: metrics.series(&COMMIT_TIME, []),
            commit_began: None,
            recoveries: metrics.series(&RECOVERIES, []),
        }
    }

    pub fn note_work(&mut self) {
        self.idle_report_at = Duration::ZERO;
    }
}

impl Worker {
    /// Call at the start of each step, whose time is the end of the last.
    pub(super) fn measure(&mut self, now: Now) {
        if self.commits.in_progress() {
            self.meters.commit_began.get_or_insert(now.uptime);
            return;
        }
        if let Some(began) = self.meters.commit_began.take() {
            self.meters.commit_time.observe(now.uptime.saturating_sub(began));
        }
        if !METERED || !self.reports_itself || now.uptime < self.meters.report_at {
            return;
        }
        // A paused or restoring worker sleeps while its lag changes.
        if now.uptime >= self.meters.idle_report_at || self.is_paused || !self.is_ready() {
            self.report(now);
            let idle_interval = (IDLE_INTERVAL_PER_TASK * self.tasks.len() as u32).min(LONGEST_IDLE_INTERVAL);
            self.meters.report_at = now.uptime + REPORT_INTERVAL;
            self.meters.idle_report_at = now.uptime + idle_interval;
        }
    }

    /// Brings the metrics up to date. Only between commits.
    pub fn report(&self, now: Now) {
        let mut sheet = Sheet::default();
        self.tasks.values().for_each(|task| task.report(&mut sheet, now));
        self.takeover.replicas().for_each(|replica| replica.report(&mut sheet));
        if let Some(assignment) = &self.assignment {
            let active = assignment.active.iter();
            let active = active.map(|id| (id, if self.tasks.contains_key(id) { "running" } else { "restoring" }));
            for (task, state) in active.chain(assignment.standby.iter().map(|id| (id, "standby"))) {
                sheet.put(&TASK_STATE, [task, &self.index, &state], 1.0);
            }
        }
        sheet.put(&PRODUCER_QUEUE, [&self.index], self.clients.report() as f64);
        self.meters.board.post(sheet);
    }
}

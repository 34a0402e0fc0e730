//! Shows how a restore is going: as a bar on a terminal, and in the log elsewhere.

use std::io::{IsTerminal, stderr};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use tracing::info;

use crate::time::secs;

/// A shorter restore is not worth a mention.
const QUIET: Duration = secs(1);
const LOG_EVERY: Duration = secs(5);

#[derive(Default)]
pub(super) struct RestoreDisplay(Option<Restore>);

/// Counted in changelog offsets. The total grows as more tasks learn their changelogs' ends.
struct Restore {
    started: Duration,
    done: u64,
    left: u64,
    next_log: Duration,
    shown: bool,
    bar: Option<ProgressBar>,
}

impl RestoreDisplay {
    /// `left` is how far all of the process's restoring tasks are from their changelogs' ends.
    pub fn update(&mut self, left: u64, uptime: Duration) {
        if left == 0 {
            return self.0.take().into_iter().for_each(|restore| restore.finish(uptime));
        }
        let restore = self.0.get_or_insert_with(|| Restore::new(left, uptime));
        restore.advance(left);
        if uptime < restore.started + QUIET {
            return;
        }
        restore.shown = true;
        if stderr().is_terminal() {
            restore.draw();
        } else if uptime >= restore.next_log {
            restore.next_log = uptime + LOG_EVERY;
            info!("{}", restore.describe(uptime));
        }
    }
}

impl Restore {
    fn new(left: u64, started: Duration) -> Self {
        Self { started, done: 0, left, next_log: started, shown: false, bar: None }
    }

    fn advance(&mut self, left: u64) {
        self.done += self.left.saturating_sub(left);
        self.left = left;
    }

    fn draw(&mut self) {
        let bar = self.bar.get_or_insert_with(|| {
            let template = "restoring state {wide_bar} {percent}% of {human_len} records, {eta} left";
            ProgressBar::no_length().with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        });
        bar.set_length(self.done + self.left);
        bar.set_position(self.done);
    }

    fn describe(&self, uptime: Duration) -> String {
        let total = self.done + self.left;
        let seconds = (uptime - self.started).as_secs_f64() * self.left as f64 / self.done as f64;
        let time_left = Duration::try_from_secs_f64(seconds)
            .map_or_else(|_| "waiting for the broker".to_owned(), |time| format!("about {} left", HumanDuration(time)));
        format!("restoring state: {}% of {total} records, {time_left}", self.done * 100 / total)
    }

    fn finish(self, uptime: Duration) {
        self.bar.inspect(ProgressBar::finish_and_clear);
        if self.shown {
            info!("restored state from {} records in {:.1?}", self.done + self.left, uptime - self.started);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_the_pace_so_far_and_late_tasks_add_to_the_total() {
        let mut restore = Restore::new(600, secs(10));
        assert_eq!(restore.describe(secs(11)), "restoring state: 0% of 600 records, waiting for the broker");
        restore.advance(1000);
        restore.advance(750);
        assert_eq!(restore.describe(secs(20)), "restoring state: 25% of 1000 records, about 30 seconds left");
    }
}

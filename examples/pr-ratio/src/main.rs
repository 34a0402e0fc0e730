//! Counts open and closed GitHub pull requests, and publishes the totals every second of stream time.

mod github;
mod ratio;
#[cfg(test)]
mod tests;

use streams_core::prelude::*;

use crate::github::{GitHubEvent, ToPrInfo};
use crate::ratio::{PrRatio, StateCounter};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[topology(application_id = "github-pr-ratio")]
struct App {
    #[topic("github-pull_requests")]
    pull_requests: Input<Option<String>, Option<GitHubEvent>>,
    #[topic("state")]
    ratios: Output<String, StateCounter>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.pull_requests
            .stream()
            .peek(|key, _| debug!(?key, "pull request"))
            .flat_map_values(|event| event)
            .apply("pr-info", ToPrInfo::supplier())
            // A store belongs to the partition of the record's key, so one key makes one total.
            .select_key(|_, _| "pr".to_owned())
            .apply("pr-ratio", PrRatio::supplier())
            .to(self.ratios);
        Ok(())
    }
}

fn main() -> ExitCode {
    App::main()
}

//! Finds the pull request in what GitHub sends.

use streams_core::prelude::*;

/// Some producers write a missing event as the JSON text `null`.
#[message(json)]
pub struct GitHubEvent(Option<Payload>);

/// A connector's envelope, a webhook, or a bare pull request. All other fields are skipped.
#[message(json)]
struct Payload {
    data: Option<PrInfo>,
    pull_request: Option<PrInfo>,
    state: Option<String>,
    number: Option<u64>,
    created_at: Option<String>,
    closed_at: Option<String>,
}

#[message(json)]
#[derive(Clone, Debug, Default)]
pub struct PrInfo {
    pub state: Option<String>,
    pub number: Option<u64>,
    pub created_at: Option<String>,
    pub closed_at: Option<String>,
}

#[value_mapper(input = GitHubEvent, output = PrInfo)]
pub struct ToPrInfo;

impl ValueMapper for ToPrInfo {
    fn map(&self, event: GitHubEvent) -> Result<PrInfo> {
        let Some(Payload { data, pull_request, state, number, created_at, closed_at }) = event.0 else {
            return Ok(PrInfo::default());
        };
        Ok(data.or(pull_request).unwrap_or(PrInfo { state, number, created_at, closed_at }))
    }
}

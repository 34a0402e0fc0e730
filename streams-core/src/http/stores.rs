//! `GET /stores/{name}`: one page of a `queryable` store, from whichever instances have it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, RawQuery, State};
use axum::http::StatusCode;
use base64::prelude::*;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use super::Site;
use super::failure::Failure;
use super::peers::Forwarded;
use crate::error::StreamsError;
use crate::metrics::catalog::QUERY_TIME;
use crate::query::{Target, running_view};
use crate::store::{Page, Position, Search};
use crate::time::Timestamp;
use crate::topology::{Asked, Served, Shown, StoreId, TopicId};

const DEFAULT_LIMIT: usize = 100;
pub(super) const LARGEST_LIMIT: usize = 10_000;
/// Below the 64 KiB at which the server refuses a URL without saying why.
const LONGEST_QUERY: usize = 60_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameters {
    key: Option<String>,
    from: Option<String>,
    to: Option<String>,
    start: Option<Timestamp>,
    end: Option<Timestamp>,
    /// Epoch milliseconds, or `latest`.
    at: Option<String>,
    partition: Option<String>,
    limit: Option<usize>,
    /// The `next` of the page before.
    page: Option<String>,
    #[serde(default)]
    stale: bool,
    forward: Option<bool>,
}

#[derive(Serialize)]
pub(super) struct Answer {
    entries: Vec<Entry>,
    next: Option<String>,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    shown: Shown,
    /// A global table has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    partition: Option<i32>,
}

pub(super) async fn query(
    State(site): State<Arc<Site>>,
    Path(name): Path<String>,
    RawQuery(text): RawQuery,
    parameters: Result<Query<Parameters>, QueryRejection>,
) -> Result<Json<Answer>, Failure> {
    if text.is_some_and(|text| text.len() > LONGEST_QUERY) {
        let why = format_args!("the parameters are longer than {LONGEST_QUERY} bytes");
        return Err(Failure::new(StatusCode::URI_TOO_LONG, why));
    }
    let (began, blueprint, Query(parameters)) =
        (Instant::now(), site.desk.blueprint(), parameters.map_err(Failure::bad_request)?);
    let answer = match blueprint.shape.served_globals.get(&name) {
        Some(&topic) => global_row(&site, topic, &parameters.asked()?)?,
        None => page(&site, &name, &parameters).await?,
    };
    blueprint.metrics.series(&QUERY_TIME, [&name]).observe(began.elapsed());
    Ok(Json(answer))
}

fn global_row(site: &Site, topic: TopicId, asked: &Asked<'_>) -> Result<Answer, Failure> {
    let Asked { key: Some(key), from: None, to: None, times: None, at: None } = asked else {
        return Err(Failure::bad_request("a global table has no order and no times; ask for one `key`"));
    };
    running_view(&site.desk)?;
    let table = site.desk.global(topic).filter(|table| table.is_loaded()).ok_or(StreamsError::Restoring)?;
    let row = table.show(key).map_err(Failure::bad_request)?;
    Ok(Answer { entries: Vec::from_iter(row.map(|shown| Entry { shown, partition: None })), next: None })
}

async fn page(site: &Arc<Site>, name: &str, parameters: &Parameters) -> Result<Answer, Failure> {
    let (blueprint, (store, served), asked, stale) =
        (site.desk.blueprint(), find(site, name)?, parameters.asked()?, parameters.stale);
    let plan = (served.plan)(&asked, &blueprint.route(store)).map_err(Failure::bad_request)?;
    let search = Search { wanted: plan.wanted, from: parameters.resume()?, limit: parameters.limit()? };

    let target = Target::new(&site.desk, store)?;
    let partitions = parameters.partitions(&target, plan.placing.as_deref())?;
    let page = match parameters.forward {
        Some(false) => target.search(&partitions, &search, stale).await?,
        _ => gather(site, &target, Forwarded { store: name.to_owned(), partitions, search, stale }).await?,
    };

    let mut entries = Vec::new();
    for (position, value) in page.entries {
        let shown = (served.show)(&position.key, &value, &asked).map_err(|error| {
            Failure::internal(error.context(format_args!("an entry of `{name}` cannot be shown as JSON")))
        })?;
        entries.extend(shown.map(|shown| Entry { shown, partition: Some(position.partition) }));
    }
    let next = page.next.map(|next| format!("{}.{}", next.partition, BASE64_URL_SAFE_NO_PAD.encode(next.key)));
    Ok(Answer { entries, next })
}

pub(super) fn find(site: &Site, name: &str) -> Result<(StoreId, Served), Failure> {
    let blueprint = site.desk.blueprint();
    let found = blueprint.shape.store_named(name).and_then(|store| match blueprint.served.get(&store) {
        Some(served) => Ok((store, *served)),
        None => Err(format!("store `{name}` is not served; add `queryable` to its `#[state_store]`").into()),
    });
    found.map_err(|error| Failure::new(StatusCode::NOT_FOUND, error))
}

impl Parameters {
    fn asked(&self) -> Result<Asked<'_>, Failure> {
        let Self { key, from, to, start, end, at, .. } = self;
        let times = start.or(*end).map(|_| start.unwrap_or(Timestamp::MIN)..=end.unwrap_or(Timestamp::MAX));
        let at = at.as_deref().map(|at| if at == "latest" { Ok(Timestamp::MAX) } else { at.parse().map(Timestamp) });
        let at = at.transpose().map_err(|_| Failure::bad_request("`at` must be epoch milliseconds, or `latest`"))?;
        Ok(Asked { key: key.as_deref(), from: from.as_deref(), to: to.as_deref(), times, at })
    }

    fn limit(&self) -> Result<usize, Failure> {
        let limit = Some(self.limit.unwrap_or(DEFAULT_LIMIT)).filter(|limit| (1..=LARGEST_LIMIT).contains(limit));
        limit.ok_or_else(|| Failure::bad_request(format_args!("`limit` must be from 1 to {LARGEST_LIMIT}")))
    }

    fn resume(&self) -> Result<Option<Position>, Failure> {
        let decode = |text: &str| {
            let (partition, key) = text.split_once('.')?;
            Some(Position { key: BASE64_URL_SAFE_NO_PAD.decode(key).ok()?, partition: partition.parse().ok()? })
        };
        let refusal = || Failure::bad_request("`page` must be the `next` of an earlier answer");
        self.page.as_deref().map(|text| decode(text).ok_or_else(refusal)).transpose()
    }

    fn partitions(&self, target: &Target, placing: Option<&[u8]>) -> Result<Vec<i32>, Failure> {
        Ok(match (self.partition.as_deref(), placing) {
            (None, Some(placing)) => vec![target.partition_of(placing)],
            (None | Some("all"), _) => target.all_partitions(),
            (Some(text), _) => {
                let number =
                    text.parse().map_err(|_| Failure::bad_request("`partition` must be a number, or `all`"))?;
                vec![target.check_partition(number)?]
            }
        })
    }
}

/// Asks each partition's holders in turn until one answers. An instance gets one request for all its partitions.
async fn gather(site: &Arc<Site>, target: &Target, whole: Forwarded) -> Result<Page, Failure> {
    // The usual query, of one key, needs no tasks.
    if let [partition] = whole.partitions[..]
        && let [holder] = target.holders(partition, whole.stale)[..]
    {
        return site.peers.search(target, holder, &whole).await;
    }
    let holders = whole.partitions.iter().map(|&partition| (partition, target.holders(partition, whole.stale).into()));
    let mut untried: BTreeMap<i32, VecDeque<usize>> = holders.collect();
    let (mut page, mut failure) = (Page::default(), None);
    while !untried.is_empty() {
        let mut shares = BTreeMap::<usize, Vec<i32>>::new();
        for (&partition, holders) in &mut untried {
            let Some(holder) = holders.pop_front() else {
                return Err(failure.unwrap_or_else(|| target.elsewhere(partition).into()));
            };
            shares.entry(holder).or_default().push(partition);
        }
        let mut requests = JoinSet::new();
        for (holder, partitions) in shares {
            let (site, target) = (site.clone(), target.clone());
            let share = Forwarded { store: whole.store.clone(), partitions, search: whole.search.clone(), ..whole };
            requests.spawn(async move { (site.peers.search(&target, holder, &share).await, share.partitions) });
        }
        while let Some(joined) = requests.join_next().await {
            match joined.map_err(Failure::internal)? {
                (Ok(part), partitions) => {
                    page.merge(part, whole.search.limit);
                    partitions.iter().for_each(|partition| drop(untried.remove(partition)));
                }
                (Err(why), _) => failure = Some(why),
            }
        }
    }
    Ok(page)
}

//! Searches between instances. A forwarded search is never forwarded again, so differing plans cannot loop it.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::State;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderValue, Request, StatusCode};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::failure::{Failure, Reason};
use super::{Site, stores};
use crate::codec::{Binary, Codec, Data};
use crate::config::HttpSettings;
use crate::error::{Error, Result};
use crate::query::Target;
use crate::store::{Page, Search};
use crate::time::secs;

/// The number is the version of [`Forwarded`] and [`Page`].
pub(super) const PATH: &str = "/peers/1/search";
const CONNECT_TIMEOUT: Duration = secs(1);
/// Well above the time that a broker takes to decide a commit.
const ANSWER_TIMEOUT: Duration = secs(5);
/// A page, and one more entry of the largest size that anybody gives a broker.
const LARGEST_ANSWER: usize = 256 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Forwarded {
    pub store: String,
    pub partitions: Vec<i32>,
    pub search: Search,
    pub stale: bool,
}

pub(super) struct Peers {
    client: Client<HttpConnector, Body>,
    authorization: Option<HeaderValue>,
}

impl Peers {
    pub fn new(settings: &HttpSettings) -> Result<Self> {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let bearer = settings.token.as_ref().map(|token| HeaderValue::try_from(format!("Bearer {token}")));
        let mut authorization = bearer.transpose()?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self {
            client: Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector),
            authorization,
        })
    }

    /// `holder` may be this instance.
    pub async fn search(&self, target: &Target, holder: usize, share: &Forwarded) -> Result<Page, Failure> {
        let instance = &target.directory.instances[holder];
        let searching = async {
            if holder == target.directory.me {
                return Ok(target.search(&share.partitions, &share.search, share.stale).await?);
            }
            let endpoint = instance.endpoint.as_ref().ok_or_else(|| target.elsewhere(share.partitions[0]))?;
            let page = self.forward(endpoint, share).await;
            page.map_err(|error| Failure::unavailable(error.context(format_args!("asking {instance}"))))
        };
        let late = |_| Failure::unavailable(format_args!("{instance} gave no answer in {ANSWER_TIMEOUT:?}"));
        timeout(ANSWER_TIMEOUT, searching).await.map_err(late)?
    }

    async fn forward(&self, endpoint: &str, share: &Forwarded) -> Result<Page> {
        let mut request = Request::post(format!("http://{endpoint}{PATH}")).body(encode(share)?.into())?;
        request.headers_mut().extend(self.authorization.clone().map(|value| (AUTHORIZATION, value)));
        let (head, body) = self.client.request(request).await?.into_parts();
        let body = to_bytes(Body::new(body), LARGEST_ANSWER).await?;
        match head.status {
            StatusCode::OK => Binary::decode(&body),
            StatusCode::UNAUTHORIZED => Err("it has another `http.token`; give all instances the same".into()),
            status => Err(Error::from(serde_json::from_slice(&body).map_or(status.to_string(), |it: Reason| it.error))),
        }
    }
}

pub(super) async fn answer(State(site): State<Arc<Site>>, body: Bytes) -> Result<Vec<u8>, Failure> {
    let Forwarded { store, mut partitions, mut search, stale } = Binary::decode(&body).map_err(Failure::bad_request)?;
    partitions.sort_unstable();
    partitions.dedup();
    search.limit = search.limit.min(stores::LARGEST_LIMIT);
    let target = Target::new(&site.desk, stores::find(&site, &store)?.0)?;
    encode(&target.search(&partitions, &search, stale).await?).map_err(Failure::internal)
}

fn encode<T: Data>(message: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Binary::encode(message, &mut bytes).map(|()| bytes)
}

//! Converts amounts to euros, with one HTTP call each.

use reqwest::{Client, StatusCode, Url};
use serde::Deserialize;
use streams_core::prelude::*;

use crate::events::{Event, check};

/// As a setting's type, it has a mistake reported before anything starts.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Endpoint(Url);

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| url.scheme() == "http");
        url.map(Self).ok_or("expected a URL that begins with `http://`")
    }
}

#[derive(Deserialize)]
struct Quote {
    euro_cents: i64,
}

#[message(json)]
#[derive(Clone)]
pub enum Converted {
    Requested { account: String, euro_cents: i64 },
    Settled,
}

/// A settlement needs no call, and still cannot overtake its request, since they have one key.
#[processor(input = (String, Event), output = (String, Converted), concurrency = 64)]
pub struct Convert {
    #[setting]
    url: Endpoint,
    /// Shorter than the call's own timeout, so that a service that hangs is an outage, and not a bad record.
    #[init(Client::builder().timeout(millis(1500)).build()?)]
    client: Client,
}

impl AsyncProcessor for Convert {
    async fn process(&self, record: &Record<String, Event>) -> Result<Converted> {
        check(&record.key, &record.value)?;
        let Event::Requested { account, cents, currency } = &record.value else { return Ok(Converted::Settled) };
        let mut url = self.url.0.clone();
        url.query_pairs_mut().append_pair("cents", &cents.to_string()).append_pair("currency", currency);
        let response = self.client.get(url).send().await.map_err(outage)?;
        if response.status() == StatusCode::UNPROCESSABLE_ENTITY {
            return Err(format!("{cents} cents of {currency:?} cannot be converted").into());
        }
        let Quote { euro_cents } = response.error_for_status().map_err(outage)?.json().await.map_err(outage)?;
        Ok(Converted::Requested { account: account.clone(), euro_cents })
    }
}

/// The URL may hold a secret.
fn outage(error: reqwest::Error) -> Error {
    Error::transient(error.without_url())
}

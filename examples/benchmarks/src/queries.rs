//! Times queries of a store that a load has filled: one for each 100 records.

use cpu_time::ThreadTime;
use fastrand::Rng;
use streams_core::prelude::*;
use streams_core::{Query, StreamsError};
use streams_tests::Http;

use crate::app::App;
use crate::input::{self, Item, Load};
use crate::meter::{self, Measure};

const PAGE: usize = 10;

#[state_store(name = "latest", queryable)]
pub struct Latest(KeyValueStore<String, Item>);

#[state_store(name = "recent", queryable)]
pub struct Recent(WindowStore<String, Item>);

#[derive(Clone, Copy)]
pub enum Question {
    Key,
    Range,
    Windows,
}

struct Handles {
    latest: Query<Latest>,
    recent: Query<Recent>,
}

impl Handles {
    /// How many entries the answer has.
    async fn ask(&self, question: Question, key: String) -> Result<usize, StreamsError> {
        Ok(match question {
            Question::Key => self.latest.get(key).await?.iter().count(),
            Question::Range => self.latest.limit(PAGE).range(key..).await?.len(),
            Question::Windows => self.recent.limit(PAGE).windows(key, Timestamp(0)..Timestamp(1 << 50)).await?.len(),
        })
    }
}

pub fn of_driver(question: Question, load: Load, driver: &mut TestDriver<App>) -> Result<Measure> {
    let handles = Handles { latest: driver.query()?, recent: driver.query()? };
    time(load, |key| driver.wait(handles.ask(question, key)))
}

/// Over HTTP if the application serves it, and otherwise through a handle.
pub fn of_streams(question: Question, load: Load, streams: &Streams) -> Result<Measure> {
    let Some(http) = streams.http_address().map(Http::new) else {
        let handles = Handles { latest: streams.query()?, recent: streams.query()? };
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        return time(load, |key| Ok(runtime.block_on(handles.ask(question, key))?));
    };
    let path = match question {
        Question::Key => "latest?key",
        Question::Range => "latest?from",
        Question::Windows => "recent?key",
    };
    let client = ThreadTime::try_now()?;
    let measure = time(load, |key| {
        let page = http.json(&format!("/stores/{path}={key}&limit={PAGE}"));
        Ok(page["entries"].as_array().ok_or("the answer has no entries")?.len())
    })?;
    Ok(Measure { cpu: measure.cpu.saturating_sub(client.try_elapsed()?), ..measure })
}

fn time(load: Load, mut ask: impl FnMut(String) -> Result<usize>) -> Result<Measure> {
    let (mut random, queries) = (Rng::with_seed(2), load.records.div_ceil(100));
    meter::start()?;
    let results = (0..queries).map(|_| ask(input::key(load.records, &mut random))).sum::<Result<_>>()?;
    Ok(Measure { results, ..meter::stop(queries)? })
}

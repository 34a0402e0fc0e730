//! The cases of async components. Their calls yield once, and wait for nothing.

use streams_core::prelude::*;

use super::{Case, case};
use crate::app::results;
use crate::input::Feed::Items as ITEMS;
use crate::input::Item;
use crate::meter;

pub const ASYNC: &[Case] = &[
    case("async/processor", ITEMS, |app| results(app.items().apply("measure", Length::supplier()))),
    case("async/emitter", ITEMS, |app| {
        let (none, all) = app.items().branch(|_, _| false);
        all.apply("discard", Discard::supplier());
        results(none)
    }),
];

#[processor(input = (String, Item), output = (String, usize), concurrency = 100)]
struct Length;

impl AsyncProcessor for Length {
    async fn process(&self, record: &Record<String, Item>) -> Result<usize> {
        tokio::task::yield_now().await;
        Ok(record.value.text.len())
    }
}

#[emitter(input = (String, Item))]
struct Discard;

impl Emitter for Discard {
    async fn emit(&mut self, batch: &Batch<String, Item>) -> Result<()> {
        tokio::task::yield_now().await;
        batch.iter().for_each(|_| meter::count_result());
        Ok(())
    }
}

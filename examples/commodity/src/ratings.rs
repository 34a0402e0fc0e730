//! Keeps a histogram of each location's ratings.

use std::collections::BTreeMap;

use streams_core::prelude::*;

use crate::feedback::Feedback;

/// How often each rating was given.
type Histogram = BTreeMap<i32, i64>;

#[message(json)]
#[derive(Debug)]
#[serde(rename_all = "camelCase")]
pub struct Rating {
    location: String,
    average_rating: f64,
    rating_map: Histogram,
}

pub fn average(by_location: Stream<String, Feedback>) -> Stream<String, Rating> {
    by_location.map_values(|feedback| feedback.rating).apply("ratings", Averager::supplier())
}

#[processor(input = (String, i32), output = (String, Rating), keeps_key)]
struct Averager {
    #[store(in_memory)]
    histograms: KeyValueStore<String, Histogram>,
}

impl Processor for Averager {
    fn process(&mut self, record: Record<String, i32>, cx: &mut Context<Self>) -> Result<()> {
        let rating_map = self.histograms.update(&record.key, |histogram| {
            *histogram.entry(record.value).or_default() += 1;
            histogram.clone()
        })?;
        cx.forward(record.key.clone(), Rating { location: record.key, average_rating: mean(&rating_map), rating_map });
        Ok(())
    }
}

/// Rounded half up to one decimal, in integers, since a float cannot tell 4.35 from 4.3499.
fn mean(histogram: &Histogram) -> f64 {
    let count: i128 = histogram.values().copied().map(i128::from).sum();
    let total: i128 = histogram.iter().map(|(&rating, &times)| i128::from(rating) * i128::from(times)).sum();
    let tenths = (20 * total + total.signum() * count) / (2 * count);
    tenths as f64 / 10.0
}

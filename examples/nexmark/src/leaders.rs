//! The queries that look for the best of each window. Their results are keyed by auction.

use std::cmp::Ordering;

use streams_core::prelude::*;

use crate::bids::{Offer, q0_pass_through};
use crate::events::{Events, GRACE, bid};

#[message(json)]
#[derive(Clone, Debug)]
pub struct HotItem {
    auction: usize,
    bids: usize,
    start: Timestamp,
}

/// Every 2 s, the auctions with the most bids in the last 10 s.
pub fn q5_hot_items(events: Events) -> Stream<u64, HotItem> {
    events
        .flat_map_values(bid)
        .group_by(|(), bid| bid.auction)
        .windowed_by(Windows::hopping(secs(10), secs(2)).grace(GRACE))
        .sum("bids", |_| 1)
        .summarize("hottest", Leaders::new, |leaders, auction, bids| leaders.offer(bids, [auction]), Leaders::merge)
        .flat_map(|Windowed { start, .. }, Leaders { score: bids, all }| {
            all.into_iter().map(move |auction| (auction as u64, HotItem { auction, bids, start }))
        })
}

/// The highest bids of each 10 s.
pub fn q7_highest_bids(events: Events) -> Stream<u64, Offer> {
    q0_pass_through(events)
        .group_by(|_, _| ())
        .windowed_by(Windows::tumbling(secs(10)).grace(GRACE))
        .aggregate_combining("highest", Leaders::new, |top, offer| top.offer(offer.price, [offer]), Leaders::merge)
        .on_close()
        .flat_map(|_, leaders| leaders.all.into_iter().map(|offer| (offer.auction as u64, offer)))
}

/// All that share the highest score.
#[message(json)]
#[derive(Clone)]
struct Leaders<T> {
    score: usize,
    all: Vec<T>,
}

impl<T> Leaders<T> {
    fn new() -> Self {
        Self { score: 0, all: Vec::new() }
    }

    fn offer(&mut self, score: usize, entrants: impl IntoIterator<Item = T>) {
        match score.cmp(&self.score) {
            Ordering::Less => {}
            Ordering::Equal => self.all.extend(entrants),
            Ordering::Greater => *self = Self { score, all: Vec::from_iter(entrants) },
        }
    }

    fn merge(&mut self, other: Self) {
        self.offer(other.score, other.all);
    }
}

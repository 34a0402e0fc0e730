//! The queries that keep no state. Their results are keyed by auction.

use nexmark::event::Bid;
use streams_core::prelude::*;

use crate::events::{Events, bid};

#[message(json)]
#[derive(Clone, Debug)]
pub struct Offer {
    pub(crate) auction: usize,
    bidder: usize,
    pub(crate) price: usize,
    time: u64,
    extra: String,
}

#[message(json)]
#[derive(Clone, Debug)]
pub struct Price {
    auction: usize,
    price: usize,
}

/// Every bid.
pub fn q0_pass_through(events: Events) -> Stream<u64, Offer> {
    events.flat_map_values(bid).map(|(), Bid { auction, bidder, price, date_time, extra, .. }| {
        (auction as u64, Offer { auction, bidder, price, time: date_time, extra })
    })
}

/// Every bid, with its price in whole euro cents.
pub fn q1_in_euros(events: Events) -> Stream<u64, Offer> {
    q0_pass_through(events).map_values(|offer| Offer { price: offer.price * 908 / 1000, ..offer })
}

/// The prices bid at a few auctions.
pub fn q2_selection(events: Events) -> Stream<u64, Price> {
    q0_pass_through(events)
        .filter(|auction, _| auction % 123 == 0)
        .map_values(|Offer { auction, price, .. }| Price { auction, price })
}

//! The query of sessions.

use streams_core::prelude::*;

use crate::events::{Events, GRACE, bid};

#[message(json)]
#[derive(Clone, Debug)]
pub struct Visit {
    bidder: usize,
    bids: i64,
    first: Timestamp,
    last: Timestamp,
}

/// How many bids each bidder made before pausing for over 10 s, by bidder.
pub fn q11_sessions(events: Events) -> Stream<u64, Visit> {
    events
        .flat_map_values(bid)
        .group_by(|(), bid| bid.bidder)
        .windowed_by(Sessions::with_gap(secs(10)).grace(GRACE))
        .count("visits")
        .on_close()
        .map(|Windowed { key: bidder, start, end }, bids| {
            (bidder as u64, Visit { bidder, bids, first: start, last: end })
        })
}

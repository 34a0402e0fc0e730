//! The input.

use std::time::Duration;

use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
use nexmark::event::{Auction, Bid, Event, Person};
use streams_core::prelude::*;

pub type Events = Stream<(), Event>;

/// How far out of order events may come.
pub const GRACE: Duration = secs(4);

/// Events at `per_second`, of which each run of five is out of order. `start` is rounded down to 10 s, so that the
/// windows always hold the same events.
pub fn generate(start: Timestamp, per_second: usize) -> impl Iterator<Item = Event> {
    EventGenerator::new(NexmarkConfig {
        base_time: start.0.cast_unsigned() / 10_000 * 10_000,
        first_rate: per_second,
        next_rate: per_second,
        out_of_order_group_size: 5,
        ..NexmarkConfig::default()
    })
}

pub fn time(event: &Event) -> Timestamp {
    Timestamp(event.timestamp().cast_signed())
}

pub fn bid(event: Event) -> Option<Bid> {
    if let Event::Bid(bid) = event { Some(bid) } else { None }
}

pub fn auction(event: Event) -> Option<Auction> {
    if let Event::Auction(auction) = event { Some(auction) } else { None }
}

pub fn person(event: Event) -> Option<Person> {
    if let Event::Person(person) = event { Some(person) } else { None }
}

pub fn people_and_auctions(events: Events) -> (Stream<(), Person>, Stream<(), Auction>) {
    let (people, rest) = events.branch(|(), event| matches!(event, Event::Person(_)));
    (people.flat_map_values(person), rest.flat_map_values(auction))
}

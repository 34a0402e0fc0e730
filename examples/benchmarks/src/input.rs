//! The records that the cases read. They are seeded, and their keys grow in number with them.

use std::time::Duration;

use fastrand::Rng;
use streams_core::prelude::*;

/// The event time from one record to the next.
pub const PACE: Duration = millis(10);

#[message(json)]
#[derive(Clone, Debug)]
pub struct Item {
    pub time: Timestamp,
    /// Another key, to group by or to look up.
    pub owner: String,
    pub amount: i64,
    pub text: String,
}

#[message(json)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feed {
    Items,
    /// Every fourth record is a row of a table.
    ItemsAndRows,
    Nexmark,
}

#[message(json)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Payload {
    Small,
    Large,
}

#[message(json)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Items,
    Rows,
    Events,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Items, Self::Rows, Self::Events];

    /// Its field in the topology, and its topic.
    pub fn name(self) -> &'static str {
        match self {
            Self::Items => "items",
            Self::Rows => "rows",
            Self::Events => "events",
        }
    }
}

pub struct Line {
    pub source: Source,
    pub key: Option<String>,
    pub json: String,
}

#[message(json)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Load {
    pub feed: Feed,
    pub payload: Payload,
    pub records: usize,
    pub start: Timestamp,
}

impl Load {
    pub fn lines(self) -> Box<dyn Iterator<Item = Line>> {
        let to_json = "generated values have no maps or floats";
        if self.feed == Feed::Nexmark {
            let events = nexmark_queries::generate(self.start, secs(1).div_duration_f64(PACE) as usize);
            let line =
                |event| Line { source: Source::Events, key: None, json: serde_json::to_string(&event).expect(to_json) };
            return Box::new(events.take(self.records).map(line));
        }
        let mut random = Rng::with_seed(1);
        let length = if self.payload == Payload::Small { 16 } else { 8000 };
        let letters: String = (0..2 * length).map(|_| random.alphanumeric()).collect();
        Box::new((0..self.records).map(move |number| {
            let item = Item {
                time: self.start + PACE * number as u32 + millis(random.u64(..50)),
                owner: key(number / 10, &mut random),
                amount: random.i64(0..100),
                text: letters[random.usize(..length)..][..length].to_owned(),
            };
            let source = if self.is_row(number) { Source::Rows } else { Source::Items };
            Line { source, key: Some(key(number, &mut random)), json: serde_json::to_string(&item).expect(to_json) }
        }))
    }

    /// How many of its records are not rows.
    pub fn stream_records(self) -> usize {
        (0..self.records).filter(|&number| !self.is_row(number)).count()
    }

    fn is_row(self, number: usize) -> bool {
        self.feed == Feed::ItemsAndRows && number.is_multiple_of(4)
    }
}

/// A key for the record with this number: one hot key, a recent one, or any so far.
pub fn key(number: usize, random: &mut Rng) -> String {
    let newest = number / 4;
    let chosen = match random.u8(..10) {
        0 => 0,
        1..6 => newest.saturating_sub(random.usize(..20)),
        _ => random.usize(..=newest),
    };
    format!("key-{chosen}")
}

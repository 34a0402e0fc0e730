//! The one application that runs every case.

use nexmark_queries::{Event, Events};
use streams_core::codec::{Codec, Format, Message, Notation};
use streams_core::prelude::*;

use crate::cases::Subject;
use crate::input::Item;
use crate::{cases, meter};

pub type Items = Stream<String, Item>;
pub type Results = Stream<Encoded, Encoded>;

#[topology(application_id = "benchmarks")]
pub struct App {
    #[topic("items", timestamp = |item: &Item| item.time)]
    items: Input<String, Item>,
    #[topic("rows", timestamp = |row: &Option<Item>| row.as_ref().map(|row| row.time))]
    pub rows: Input<String, Option<Item>>,
    #[topic("events", value = Json, timestamp = nexmark_queries::time)]
    events: Input<(), Event>,
    #[topic("{application.id}.results")]
    results: Output<Encoded, Encoded>,
    #[setting]
    case: String,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let Subject::Topology(build) = cases::named(&self.case)?.subject else { return Err("it is a pipeline".into()) };
        build(&self).to(self.results);
        Ok(())
    }
}

impl App {
    pub fn items(&self) -> Items {
        self.items.stream().peek(|_, _| meter::count_record())
    }

    pub fn events(&self) -> Events {
        self.events.stream().peek(|_, _| meter::count_record())
    }
}

/// JSON, so that one topic takes the results of every case.
pub struct Encoded(Vec<u8>);

impl Codec<Self> for Encoded {
    const NAME: &'static str = "json";
    const NOTATION: Notation = Notation::Json;

    fn encode(value: &Self, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(&value.0);
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        Ok(Self(bytes.to_vec()))
    }
}

impl Message for Encoded {
    const FORMAT: Format<Self> = Format::of::<Self>();
}

pub fn results<K: Data, V: Data>(stream: Stream<K, V>) -> Results {
    fn encode(value: &impl Data) -> Encoded {
        let mut json = Vec::with_capacity(128);
        Json::encode(value, &mut json).expect("every result has a form in JSON");
        Encoded(json)
    }
    stream.map(|key, value| {
        meter::count_result();
        (encode(&key), encode(&value))
    })
}

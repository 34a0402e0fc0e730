//! The queries that join people with their auctions.

use streams_core::prelude::*;

use crate::events::{Events, GRACE, people_and_auctions};

#[message(json)]
#[derive(Clone, Debug)]
pub struct LocalItem {
    auction: usize,
    name: String,
    city: String,
    state: String,
}

/// The auctions of category 10 whose sellers live in Oregon, Idaho or California, by auction. Either may come first.
pub fn q3_local_items(events: Events) -> Stream<u64, LocalItem> {
    let (people, auctions) = people_and_auctions(events);
    let locals = people
        .filter(|(), person| ["or", "id", "ca"].contains(&person.state.as_str()))
        .map(|(), person| (person.id, Some((person.name, person.city, person.state))))
        .to_table("locals");
    auctions
        .filter(|(), auction| auction.category == 10)
        .map(|(), auction| (auction.id, Some(auction.seller)))
        .to_table("sellers")
        .join_on("local-items", &locals, |seller| *seller, |_, local| local.clone())
        .updates()
        .map(|auction, (name, city, state)| (auction as u64, LocalItem { auction, name, city, state }))
}

#[message(json)]
#[derive(Clone, Debug)]
pub struct NewSeller {
    person: usize,
    name: String,
    start: Timestamp,
}

#[message(json)]
#[derive(Clone, Default)]
struct Activity {
    joined_as: Option<String>,
    has_sold: bool,
}

/// The people who joined and opened an auction in the same 10 s, by person.
pub fn q8_new_sellers(events: Events) -> Stream<u64, NewSeller> {
    let (people, auctions) = people_and_auctions(events);
    let names = people.map(|(), person| (person.id, person.name)).group_by_key();
    let sales = auctions.map(|(), auction| (auction.seller, ())).group_by_key();
    names
        .cogroup(sales)
        .windowed_by(Windows::tumbling(secs(10)).grace(GRACE))
        .aggregate("activity", Activity::default, |activity, event| match event {
            Either::Left(name) => activity.joined_as = Some(name),
            Either::Right(()) => activity.has_sold = true,
        })
        .on_close()
        .flat_map(|Windowed { key: person, start, .. }, activity| {
            let name = activity.joined_as.filter(|_| activity.has_sold)?;
            Some((person as u64, NewSeller { person, name, start }))
        })
}

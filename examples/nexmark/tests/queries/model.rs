//! What each query should give, by plain loops over all events.

use std::collections::BTreeMap;

use nexmark::event::{Auction, Bid, Event, Person};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Site {
    people: Vec<Person>,
    auctions: Vec<Auction>,
    bids: Vec<Bid>,
}

fn offer(bid: &Bid, price: usize) -> Value {
    json!({"auction": bid.auction, "bidder": bid.bidder, "price": price, "time": bid.date_time, "extra": bid.extra})
}

impl Site {
    pub fn new(events: &[Event]) -> Self {
        let mut site = Self::default();
        for event in events.iter().cloned() {
            match event {
                Event::Person(person) => site.people.push(person),
                Event::Auction(auction) => site.auctions.push(auction),
                Event::Bid(bid) => site.bids.push(bid),
            }
        }
        site.bids.sort_by_key(|bid| bid.date_time);
        site
    }

    pub fn q0(&self) -> Vec<Value> {
        self.bids.iter().map(|bid| offer(bid, bid.price)).collect()
    }

    pub fn q1(&self) -> Vec<Value> {
        self.bids.iter().map(|bid| offer(bid, bid.price * 908 / 1000)).collect()
    }

    pub fn q2(&self) -> Vec<Value> {
        let chosen = self.bids.iter().filter(|bid| bid.auction % 123 == 0);
        chosen.map(|bid| json!({"auction": bid.auction, "price": bid.price})).collect()
    }

    pub fn q3(&self) -> Vec<Value> {
        let mut results = Vec::new();
        for auction in &self.auctions {
            for Person { id, name, city, state, .. } in &self.people {
                if auction.seller == *id && auction.category == 10 && matches!(state.as_str(), "or" | "id" | "ca") {
                    results.push(json!({"auction": auction.id, "name": name, "city": city, "state": state}));
                }
            }
        }
        results
    }

    pub fn q5(&self) -> Vec<Value> {
        let mut results = Vec::new();
        for (start, bids) in self.windows(2000) {
            let mut counts = BTreeMap::new();
            bids.iter().for_each(|bid| *counts.entry(bid.auction).or_insert(0) += 1);
            let hottest = counts.iter().filter(|(_, count)| Some(*count) == counts.values().max());
            results.extend(hottest.map(|(auction, bids)| json!({"auction": auction, "bids": bids, "start": start})));
        }
        results
    }

    pub fn q7(&self) -> Vec<Value> {
        let mut results = Vec::new();
        for (_, bids) in self.windows(10_000) {
            let highest = bids.iter().map(|bid| bid.price).max();
            results.extend(bids.iter().filter(|bid| Some(bid.price) == highest).map(|bid| offer(bid, bid.price)));
        }
        results
    }

    pub fn q8(&self) -> Vec<Value> {
        let has_sold = |person: &&Person| {
            self.auctions.iter().any(|it| it.seller == person.id && it.date_time / 10_000 == person.date_time / 10_000)
        };
        let result = |it: &Person| json!({"person": it.id, "name": it.name, "start": it.date_time / 10_000 * 10_000});
        self.people.iter().filter(has_sold).map(result).collect()
    }

    pub fn q11(&self) -> Vec<Value> {
        let mut times: Vec<_> = self.bids.iter().map(|bid| (bid.bidder, bid.date_time)).collect();
        times.sort_unstable();
        let sessions = times.chunk_by(|a, b| a.0 == b.0 && b.1 - a.1 <= 10_000);
        sessions
            .map(|it| json!({"bidder": it[0].0, "bids": it.len(), "first": it[0].1, "last": it[it.len() - 1].1}))
            .collect()
    }

    /// The start and the bids of each window of 10 s.
    fn windows(&self, advance: u64) -> impl Iterator<Item = (u64, Vec<&Bid>)> {
        let (first, last) = (self.bids[0].date_time, self.bids[self.bids.len() - 1].date_time);
        ((first - 10_000) / advance..=last / advance).map(move |number| number * advance).map(|start| {
            (start, self.bids.iter().filter(|bid| (start..start + 10_000).contains(&bid.date_time)).collect())
        })
    }
}

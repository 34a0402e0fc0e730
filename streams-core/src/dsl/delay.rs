//! Holding records back, to send them on in order of time.
//!
//! | Input's time | Output's times, with a grace of 10 |
//! |---|---|
//! | 5 | |
//! | 3 | |
//! | 14 | 3 |
//! | 15 | 5 |

use std::time::Duration;

use super::Stream;
use super::timed::{Durability, SLICE, waited_through};
use crate::codec::{Data, Key};
use crate::component::{Outbox, Watermark};
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::store::{Agenda, KeyValueStore};
use crate::time::millis;
use crate::topology::{Edge, Lifecycle, edge};

impl<K: Key, V: Data> Stream<K, V> {
    /// Holds each record for `grace` of event time, and sends them on by timestamp and then by arrival. One that
    /// arrives after its wait would have ended goes on at once. What is held lies in a store.
    ///
    /// Before a [`join`](Self::join) with a versioned table, it gives rows that are late `grace` to arrive.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// #[state_store(name = "rates", ttl = secs(60))]
    /// struct Rates(VersionedStore<String, i64>);
    ///
    /// let orders = input([("eur", 12)]).timed_by(|second| Timestamp(second * 1000)).stream();
    /// // The rate that holds from second 10 arrives after the order of second 12.
    /// let rates = input([("eur", Some(10))]).timed_by(|second| second.map(|it| Timestamp(it * 1000)));
    /// let rates = rates.stream().to_table(Rates::store());
    /// let priced = orders.delay("waiting", secs(5)).join("priced", &rates, |order, rate| (order, *rate));
    /// assert_eq!(results(priced), [("eur", (12, 10))]);
    /// ```
    pub fn delay(self, name: &str, grace: Duration) -> Self {
        let input = self.by_key(name);
        let output: Self = input.child("delay");
        let (held, arrivals) = output.declare(name, |declare| {
            declare.use_watermark();
            (declare.helper_store("held", Durability::DEFAULT), declare.helper_store("arrivals", Durability::DEFAULT))
        });
        let (node, outlet, name) = (output.node, output.outlet.clone(), name.to_owned());
        input.outlet.attach(move |task| {
            let (held, arrivals) = (Agenda::new(task.store(held), 0), task.store(arrivals));
            let (watermark, next) = (task.watermark(node, &name), outlet.build(task)?);
            let queue = task.drive(node, Queue { held, arrivals, grace, watermark, next });
            Ok(edge(move |record, _| queue.borrow_mut().hold(record)))
        });
        output
    }
}

/// The one key of [`Queue::arrivals`].
const COUNT: u8 = 0;

struct Queue<K, V> {
    /// By timestamp, and then by number of arrival.
    held: Agenda<u64, (K, V, Headers)>,
    arrivals: KeyValueStore<u8, u64>,
    grace: Duration,
    watermark: Watermark,
    next: Edge<K, V>,
}

impl<K: Key, V: Data> Queue<K, V> {
    fn hold(&mut self, Record { key, value, timestamp, headers }: Record<K, V>) -> Result<()> {
        let arrival = self.arrivals.alter(&COUNT, |count| *count.insert(count.map_or(0, |count| count + 1)))?;
        if timestamp <= waited_through(self.watermark.get(), self.grace) {
            self.watermark.look_again();
        }
        self.held.insert(timestamp, arrival, (key, value, headers))
    }
}

impl<K: Key, V: Data> Lifecycle for Queue<K, V> {
    fn advance(&mut self, out: &mut dyn Outbox) -> Result<()> {
        self.watermark.rise();
        let through = waited_through(self.watermark.get(), self.grace);
        for _ in 0..SLICE {
            let Some(Record { key: (timestamp, _), value: (key, value, headers), .. }) = self.held.pop(through)? else {
                self.watermark.pass_on(|| through - millis(1));
                return Ok(());
            };
            self.next.push(Record { key, value, timestamp, headers }, out)?;
        }
        self.watermark.look_again();
        Ok(())
    }

    fn flush(&mut self, _: &mut dyn Outbox) -> Result<()> {
        self.watermark.set_waiting(self.held.first()?.is_some());
        Ok(())
    }
}

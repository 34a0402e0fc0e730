//! Thinning out each key's records.
//!
//! | Time | Input | Output, with a limit of 10 |
//! |---|---|---|
//! | 0 | a = 1 | |
//! | 4 | a = 2 | |
//! | 10 | b = 3 | a = 2 |

use std::time::Duration;

use super::timed::{Durability, SLICE, waited_through};
use super::{Stream, Table};
use crate::codec::{Data, Key};
use crate::component::{Outbox, Watermark};
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::store::{Agenda, KeyValueStore};
use crate::time::{Timestamp, millis};
use crate::topology::{Edge, Lifecycle, edge};

impl<K: Key, V: Data> Stream<K, V> {
    /// Holds each key's record for `limit` of event time, and then sends on only the latest. Later records do not
    /// restart the wait. What is held lies in a store, so any amount can be.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let prices = timed([(0, "a", 1), (4, "a", 2), (10, "b", 3)]);
    /// assert_eq!(results(prices.suppress("calm", secs(10))), [("a", 2), ("b", 3)]);
    /// ```
    pub fn suppress(self, name: &str, limit: Duration) -> Self {
        self.by_key(name).suppress_in_place(name, limit)
    }

    /// Equal keys must already be in one partition.
    pub(crate) fn suppress_in_place(self, name: &str, limit: Duration) -> Self {
        let output: Self = self.child("suppress");
        let (held, agenda) = output.declare(name, |declare| {
            declare.use_watermark();
            (declare.helper_store("held", Durability::DEFAULT), declare.helper_store("agenda", Durability::DEFAULT))
        });
        let (node, outlet, name) = (output.node, output.outlet.clone(), name.to_owned());
        self.outlet.attach(move |task| {
            let (held, agenda) = (task.store(held), Agenda::new(task.store(agenda), 0));
            let buffer =
                Buffer { held, agenda, limit, watermark: task.watermark(node, &name), next: outlet.build(task)? };
            let buffer = task.drive(node, buffer);
            Ok(edge(move |record, _| buffer.borrow_mut().hold(record)))
        });
        output
    }
}

impl<K: Key, V: Data> Table<K, V> {
    /// Like [`to_stream`](Self::to_stream), thinned out as by [`Stream::suppress`].
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let counts = timed([(0, "a", 0), (1, "a", 0), (2, "a", 0)]).group_by_key().count("counts");
    /// assert_eq!(results(counts.suppress("calm", secs(10))), [("a", Some(3))]);
    /// ```
    pub fn suppress(&self, name: &str, limit: Duration) -> Stream<K, Option<V>> {
        self.to_stream().suppress(name, limit)
    }
}

struct Buffer<K, V> {
    held: KeyValueStore<K, (V, Headers)>,
    /// Keys, by the time of their first held record.
    agenda: Agenda<K>,
    limit: Duration,
    watermark: Watermark,
    next: Edge<K, V>,
}

impl<K: Key, V: Data> Buffer<K, V> {
    fn hold(&mut self, Record { key, value, timestamp, headers }: Record<K, V>) -> Result<()> {
        let is_on_time = timestamp > self.watermark.get();
        let is_new = self.held.modify(&key, Headers::default(), |row| {
            // The watermark is held back only to the first record's time, so an earlier date would be late.
            row.timestamp = if is_on_time && row.value.is_some() { row.timestamp.max(timestamp) } else { timestamp };
            row.value.replace((value, headers)).is_none()
        })?;
        if is_new {
            self.agenda.insert(timestamp, &key, ())?;
            if timestamp <= self.due_through() {
                self.watermark.look_again();
            }
        }
        Ok(())
    }

    fn due_through(&self) -> Timestamp {
        waited_through(self.watermark.get(), self.limit)
    }
}

impl<K: Key, V: Data> Lifecycle for Buffer<K, V> {
    fn advance(&mut self, out: &mut dyn Outbox) -> Result<()> {
        self.watermark.rise();
        let through = self.due_through();
        for _ in 0..SLICE {
            let Some(Record { key: (_, key), .. }) = self.agenda.pop(through)? else {
                self.watermark.pass_on(|| through - millis(1));
                return Ok(());
            };
            let held = self.held.modify(&key, Headers::default(), |row| row.value.take().zip(Some(row.timestamp)))?;
            if let Some(((value, headers), timestamp)) = held {
                self.next.push(Record { key, value, timestamp, headers }, out)?;
            }
        }
        self.watermark.look_again();
        Ok(())
    }

    fn flush(&mut self, _: &mut dyn Outbox) -> Result<()> {
        self.watermark.set_waiting(self.agenda.first()?.is_some());
        Ok(())
    }
}

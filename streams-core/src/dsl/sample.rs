//! A fair sample of each key's values, by reservoir sampling.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::timed::{Durability, SLICE};
use super::{Grouped, Materialized};
use crate::codec::{Data, Key, partitioning_bytes};
use crate::component::{Outbox, Watermark};
use crate::error::Result;
use crate::metrics::Counter;
use crate::record::{Headers, Record};
use crate::store::{Agenda, KeyValueStore};
use crate::time::Timestamp;
use crate::topology::{Lifecycle, edge};

/// Some of a key's values, each of which was as likely to be kept as any other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample<V> {
    /// How many values the key has had.
    pub count: u64,
    /// Those that were kept, in no order.
    pub values: Vec<V>,
}

impl<K: Key, V: Data> Grouped<K, V> {
    /// Keeps up to `size` of each key's values, and their count, in a store. It emits nothing.
    ///
    /// With an `expiry`, a key's sample is deleted once the watermark is that far past its first record, and
    /// counted by `<store>.expired`. A record of the key that is dated later than that begins the next sample.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// # use streams_core::Sample;
    /// #[state_store(name = "samples")]
    /// struct Samples(KeyValueStore<String, Sample<i64>>);
    ///
    /// stream([("a", 1), ("a", 2), ("a", 3)]).group_by_key().sample(Samples::store(), 2, None);
    /// let sample = run().get::<Samples>("a").unwrap().unwrap();
    /// assert_eq!((sample.count, sample.values.len()), (3, 2));
    /// ```
    pub fn sample(self, store: impl Materialized<K, Sample<V>>, size: usize, expiry: Option<Duration>) {
        let (store, lifetime) = (store.choice(), expiry);
        let (input, name) = (self.stream.by_key(&store.name), store.name.clone());
        let output = input.child::<(), ()>("sample");
        let (samples, expiry) = output.declare(&name, |declare| {
            let durability = Durability::of(&store.options);
            let samples = declare.key_value(&name, store.options, store.declared_by);
            let expiry = expiry.map(|after| {
                declare.use_watermark();
                (after, declare.helper_store("agenda", durability), declare.counter("expired"))
            });
            (samples, expiry)
        });
        let node = output.node;
        input.outlet.attach(move |task| {
            let (mut samples, mut bytes) = (task.store(samples), Vec::new());
            let expiry = expiry.clone().map(|(after, agenda, expired)| {
                let (agenda, watermark) = (Agenda::new(task.store(agenda), 0), task.watermark(node, &name));
                task.drive(node, Expiry { samples: samples.share(), agenda, after, watermark, expired })
            });
            Ok(edge(move |Record { key, value, timestamp, .. }, _| {
                // The draw depends only on the input, so processing it again gives the same sample.
                partitioning_bytes(&key, &mut bytes)?;
                let seed = u64::from(murmur2::murmur2(&bytes, 0)).rotate_left(32) ^ timestamp.0.cast_unsigned();
                let (is_first, has_expired) = samples.modify(&key, Headers::default(), |row| {
                    // A row is dated by its first record. The watermark trails the records, in a backlog by far.
                    let is_past = lifetime.is_some_and(|lifetime| timestamp > row.timestamp + lifetime);
                    let has_expired = is_past && row.value.take().is_some();
                    if row.value.is_none() {
                        row.timestamp = timestamp;
                    }
                    let sample = row.value.get_or_insert_with(|| Sample { count: 0, values: Vec::new() });
                    sample.offer(value, size, seed);
                    (sample.count == 1, has_expired)
                })?;
                match &expiry {
                    Some(expiry) if is_first => expiry.borrow_mut().start(&key, timestamp, has_expired),
                    _ => Ok(()),
                }
            }))
        });
    }
}

impl<V> Sample<V> {
    fn offer(&mut self, value: V, size: usize, seed: u64) {
        self.count += 1;
        if self.values.len() < size {
            return self.values.push(value);
        }
        let slot = murmur2::murmur64a(&self.count.to_be_bytes(), seed) % self.count;
        if let Some(kept) = usize::try_from(slot).ok().and_then(|slot| self.values.get_mut(slot)) {
            *kept = value;
        }
    }
}

struct Expiry<K, V> {
    samples: KeyValueStore<K, Sample<V>>,
    agenda: Agenda<K>,
    after: Duration,
    watermark: Watermark,
    expired: Counter,
}

impl<K: Key, V: Data> Expiry<K, V> {
    fn start(&mut self, key: &K, first: Timestamp, replaces_one: bool) -> Result<()> {
        if replaces_one {
            self.expired.increment();
        }
        if first + self.after <= self.watermark.get() {
            self.watermark.look_again();
        }
        self.agenda.insert(first + self.after, key, ())
    }
}

impl<K: Key, V: Data> Lifecycle for Expiry<K, V> {
    fn advance(&mut self, _: &mut dyn Outbox) -> Result<()> {
        self.watermark.rise();
        for _ in 0..SLICE {
            let Some(Record { key: (_, key), .. }) = self.agenda.pop(self.watermark.get())? else { return Ok(()) };
            // The entry may be that of an earlier sample, or from a build with a shorter expiry.
            match self.samples.read_stamped(&key, |row| row.map(|(_, first)| first + self.after))? {
                Some(due) if due > self.watermark.get() => self.agenda.insert(due, &key, ())?,
                Some(_) => {
                    self.samples.discard(&key)?;
                    self.expired.increment();
                }
                None => {}
            }
        }
        self.watermark.look_again();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_as_likely_to_be_kept() {
        let mut kept = [0; 20];
        for seed in 0..20_000 {
            let mut sample = Sample { count: 0, values: Vec::new() };
            (0..kept.len()).for_each(|value| sample.offer(value, 5, seed));
            sample.values.into_iter().for_each(|value| kept[value] += 1);
        }
        assert!(kept.iter().all(|times| (4750..5250).contains(times)), "{kept:?}");
    }
}

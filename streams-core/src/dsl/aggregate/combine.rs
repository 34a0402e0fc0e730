//! Folds each key's records into a partial result before the repartition topic.
//!
//! Partial results are held only until the next commit, so they need no store.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Fold;
use crate::codec::Key;
use crate::component::Outbox;
use crate::dsl::Stream;
use crate::error::Result;
use crate::record::Record;
use crate::topology::{Edge, Lifecycle, edge};

/// With this many keys held, they are sent on without waiting for a commit.
const MOST_KEYS: usize = 100_000;

impl<K: Key, V: 'static> Stream<K, V> {
    /// With `every_update`, each record is a partial result of its own.
    pub(crate) fn combine<A: 'static>(self, every_update: bool, add: Arc<impl Fold<V, A>>) -> Stream<K, A> {
        let partials = self.child("combine");
        let (node, outlet) = (partials.node, partials.outlet.clone());
        let most_keys = if every_update { 1 } else { MOST_KEYS };
        self.outlet.attach(move |task| {
            let (next, add) = (outlet.build(task)?, add.clone());
            let combiner = Combiner { places: HashTable::new(), hasher: RandomState::default(), held: vec![], next };
            let combiner = task.drive(node, combiner);
            Ok(edge(move |record, out| {
                let mut combiner = combiner.borrow_mut();
                combiner.add(record, &*add);
                if combiner.held.len() < most_keys { Ok(()) } else { combiner.flush(out) }
            }))
        });
        partials
    }
}

struct Combiner<K, A> {
    /// Indexes into `held`.
    places: HashTable<u32>,
    hasher: RandomState,
    /// In the order of their first records.
    held: Vec<Record<K, Option<A>>>,
    next: Edge<K, A>,
}

impl<K: Key, A> Combiner<K, A> {
    #[inline]
    fn add<V>(&mut self, Record { key, value, timestamp, headers }: Record<K, V>, add: &impl Fold<V, A>) {
        let Self { places, hasher, held, .. } = self;
        let hash = hasher.hash_one(&key);
        let place = places.find(hash, |&place| held[place as usize].key == key).copied().unwrap_or_else(|| {
            let place = held.len() as u32;
            places.insert_unique(hash, place, |&place| hasher.hash_one(&held[place as usize].key));
            held.push(Record::new(key, None, timestamp));
            place
        });
        let partial = &mut held[place as usize];
        add(&mut partial.value, value);
        (partial.timestamp, partial.headers) = (partial.timestamp.max(timestamp), headers);
    }
}

impl<K, A> Lifecycle for Combiner<K, A> {
    fn flush(&mut self, out: &mut dyn Outbox) -> Result<()> {
        let typical = self.held.len() * 2;
        self.places.clear();
        self.places.shrink_to(typical, |_| 0);
        for Record { key, value, timestamp, headers } in self.held.drain(..) {
            value.map_or(Ok(()), |value| self.next.push(Record { key, value, timestamp, headers }, out))?;
        }
        self.held.shrink_to(typical.max(4));
        Ok(())
    }
}

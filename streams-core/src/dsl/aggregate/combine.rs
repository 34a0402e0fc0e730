//! Folds each key's records into a partial result before the repartition topic.
//!
//! Partial results are held only until the next commit, so they need no store.

use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Fold;
use crate::codec::Key;
use crate::component::{Outbox, Scope};
use crate::dsl::Stream;
use crate::error::Result;
use crate::record::Record;
use crate::time::{Clock, Timestamp};
use crate::topology::{Edge, Lifecycle, edge};

/// With this many keys held, they are sent on without waiting for a commit.
const MOST_KEYS: usize = 100_000;

impl<K: Key, V: 'static> Stream<K, V> {
    /// With `every_update`, each record is a partial result of its own.
    pub(crate) fn combine<A: Clone + 'static>(self, every_update: bool, add: Arc<impl Fold<V, A>>) -> Stream<K, A> {
        let partials = self.child("combine");
        let (node, outlet) = (partials.node, partials.outlet.clone());
        self.outlet.attach(move |task| {
            let (mut next, add) = (outlet.build(task)?, add.clone());
            if every_update {
                return Ok(edge(move |Record { key, value, timestamp, headers }, out| {
                    let mut partial = None;
                    add(&mut partial, value);
                    partial.map_or(Ok(()), |value| next.push(Record { key, value, timestamp, headers }, out))
                }));
            }
            let (places, hasher, scope) = (HashTable::new(), RandomState::default(), task.scope.clone());
            let combiner =
                task.drive(node, Combiner { places, hasher, held: vec![], replaced: (0, vec![]), scope, next });
            Ok(edge(move |record, out| {
                let mut combiner = combiner.borrow_mut();
                combiner.add(record, &*add);
                if combiner.held.len() < MOST_KEYS { Ok(()) } else { combiner.overflow(out) }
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
    /// The last attempt that may be undone, and the partial results as it found them.
    replaced: (u64, Vec<Record<u32, Option<A>>>),
    scope: Rc<Scope>,
    next: Edge<K, A>,
}

impl<K: Key, A: Clone> Combiner<K, A> {
    #[cold]
    fn overflow(&mut self, out: &mut dyn Outbox) -> Result<()> {
        if self.scope.time.attempt.get() == 0 {
            return self.flush(out);
        }
        // Undoing this record must not take back the others.
        self.scope.wake_at(Clock::Stream, Timestamp::MIN);
        Ok(())
    }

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
        let attempt = self.scope.time.attempt.get();
        if attempt != 0 {
            if std::mem::replace(&mut self.replaced.0, attempt) != attempt {
                self.replaced.1.clear();
            }
            let Record { value, timestamp, headers, .. } = &*partial;
            self.replaced.1.push(Record {
                key: place,
                value: value.clone(),
                timestamp: *timestamp,
                headers: headers.clone(),
            });
        }
        add(&mut partial.value, value);
        (partial.timestamp, partial.headers) = (partial.timestamp.max(timestamp), headers);
    }
}

impl<K, A> Lifecycle for Combiner<K, A> {
    fn wake(&mut self, _: Clock, out: &mut dyn Outbox) -> Result<()> {
        if self.held.len() < MOST_KEYS { Ok(()) } else { self.flush(out) }
    }

    fn undo(&mut self) {
        let (attempt, replaced) = std::mem::take(&mut self.replaced);
        for before in replaced.into_iter().rev().filter(|_| attempt == self.scope.time.attempt.get()) {
            let partial = &mut self.held[before.key as usize];
            let timestamp = if before.value.is_some() { before.timestamp } else { Timestamp::MIN };
            (partial.value, partial.timestamp, partial.headers) = (before.value, timestamp, before.headers);
        }
    }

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

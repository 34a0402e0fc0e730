//! Things that fall due, in order of time and then of themselves.

use std::ops::Bound::{Excluded, Included};

use serde::Serialize;

use super::{Cleared, KeyValueStore, Parts, Row};
use crate::codec::{Data, Key};
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::time::Timestamp;

/// Several agendas can share one store, each in its own lane.
type AgendaKey<T> = (u8, Timestamp, T);

/// An `item` argument is a `T`, or a form of one that borrows its fields.
pub(crate) struct Agenda<T, V = ()> {
    store: KeyValueStore<AgendaKey<T>, V>,
    lane: u8,
    /// Nothing is due before this, so that finding nothing due costs one comparison.
    bound: Option<Timestamp>,
    /// Finer than `bound`, since any number of items can be due at one time.
    cleared: Cleared,
}

impl<T: Key, V: Data> Agenda<T, V> {
    pub fn new(store: KeyValueStore<AgendaKey<T>, V>, lane: u8) -> Self {
        Self { store, lane, bound: Some(Timestamp::MIN), cleared: Cleared::NOTHING }
    }

    pub fn insert(&mut self, time: Timestamp, item: impl Serialize, value: V) -> Result<()> {
        self.lower_bound(time);
        self.store.set_now(&Parts((self.lane, time, item)), Some(value))
    }

    /// Changes an item's row in place. [`Self::pop`] gives the last `headers`, until the next commit.
    #[inline]
    pub fn modify<R>(
        &mut self,
        time: Timestamp,
        item: impl Serialize,
        headers: Headers,
        change: impl FnOnce(&mut Row<V>) -> R,
    ) -> Result<R> {
        self.lower_bound(time);
        self.store.modify(&Parts((self.lane, time, item)), headers, change)
    }

    pub fn remove(&mut self, time: Timestamp, item: impl Serialize) -> Result<()> {
        self.store.delete(&Parts((self.lane, time, item))).map(drop)
    }

    pub fn contains(&self, time: Timestamp, item: impl Serialize) -> Result<bool> {
        self.store.contains(&Parts((self.lane, time, item)))
    }

    /// When the first item is due.
    pub fn first(&mut self) -> Result<Option<Timestamp>> {
        let Some(bound) = self.bound else { return Ok(None) };
        let mut rest = self
            .store
            .between(Included(&Parts((self.lane, bound))), Excluded(&Parts(self.lane + 1)))
            .beyond(&self.cleared);
        self.bound = rest.next_with(|_| ())?.map(|first| first.key.1);
        Ok(self.bound)
    }

    /// Removes the first item, if it is due by `now`.
    #[inline]
    pub fn pop(&mut self, now: Timestamp) -> Result<Option<Record<(Timestamp, T), V>>> {
        match self.bound {
            Some(bound) if bound <= now => self.pop_from(bound, now),
            _ => Ok(None),
        }
    }

    /// When the first item is due, if that is by `now`.
    #[inline]
    pub fn first_due(&mut self, now: Timestamp) -> Result<Option<Timestamp>> {
        let first = if self.bound.is_some_and(|bound| bound <= now) { self.first()? } else { None };
        Ok(first.filter(|first| *first <= now))
    }

    fn pop_from(&mut self, bound: Timestamp, now: Timestamp) -> Result<Option<Record<(Timestamp, T), V>>> {
        let end = now.0.checked_add(1).map_or((self.lane + 1, Timestamp::MIN), |next| (self.lane, Timestamp(next)));
        let mut due =
            self.store.between(Included(&Parts((self.lane, bound))), Excluded(&Parts(end))).beyond(&self.cleared);
        let Some(first) = due.take_next()? else { return self.first().map(|_| None) };
        due.mark(&mut self.cleared);
        self.bound = Some(first.key.1);
        Ok(Some(first.map(|(_, time, item), value| ((time, item), value))))
    }

    #[inline]
    fn lower_bound(&mut self, time: Timestamp) {
        if self.bound.is_none_or(|bound| time <= bound) {
            (self.bound, self.cleared) = (Some(time), Cleared::NOTHING);
        }
    }

    /// Prepares for changes to these items.
    pub fn expect(&self, items: impl Iterator<Item = (Timestamp, impl Serialize)>) {
        self.store.expect(|keys| items.for_each(|(time, item)| keys.add(&Parts((self.lane, time, item)))));
    }
}

//! One task's part of a join of two streams.

use std::sync::Arc;
use std::time::Duration;

use super::archive::{Archive, Side};
use crate::codec::{Data, Key};
use crate::component::{Outbox, Watermark};
use crate::dsl::Either;
use crate::dsl::join::Matches;
use crate::dsl::timed::{LateRecords, SLICE, check_time};
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::store::Agenda;
use crate::time::{Timestamp, millis};
use crate::topology::{Coming, Edge, Lifecycle, Shared};

/// Gives `None` for a record alone, unless its side is an outer one.
pub(super) trait Joiner<V, W, R>: Fn(Option<&V>, Option<&W>) -> Option<R> + Shared {}
impl<V, W, R, F: Fn(Option<&V>, Option<&W>) -> Option<R> + Shared> Joiner<V, W, R> for F {}

pub(super) struct Lane<K> {
    /// How much later than one of this side's records a partner may be dated.
    pub reach: Duration,
    /// For an outer side, the keys and numbers of its records that have no partner yet.
    pub unmatched: Option<Agenda<(K, u32), Headers>>,
}

pub(super) struct Operator<K, V, W, R, J> {
    /// By [`Side`].
    pub lanes: [Lane<K>; 2],
    pub archive: Archive<K>,
    pub grace: Duration,
    pub is_none: Box<dyn Fn(&K) -> bool>,
    pub join: Arc<J>,
    /// The results of the record in hand, each with its partner's time.
    pub pairs: Vec<(Timestamp, R)>,
    pub watermark: Watermark,
    pub late: LateRecords,
    pub matches: Matches,
    pub next: Edge<K, R>,
    /// For late records, if anything reads them.
    pub missed: Option<Edge<K, Either<V, W>>>,
}

impl<K: Key, V: Data, W: Data, R, J: Joiner<V, W, R>> Operator<K, V, W, R, J> {
    pub fn left(&mut self, record: Record<K, V>, out: &mut dyn Outbox) -> Result<()> {
        self.arrive(Side::Left, record, Either::Left, |join, own, partner: Option<&W>| join(Some(own), partner), out)
    }

    pub fn right(&mut self, record: Record<K, W>, out: &mut dyn Outbox) -> Result<()> {
        self.arrive(Side::Right, record, Either::Right, |join, own, partner: Option<&V>| join(partner, Some(own)), out)
    }

    pub fn expect(&self, side: Side, coming: Coming<K>) {
        self.archive.expect(coming.map(|(key, time)| (key, time - self.lanes[side.other() as usize].reach)));
    }

    #[inline]
    fn arrive<Own: Data, Partner: Data>(
        &mut self,
        side: Side,
        Record { key, value, timestamp, headers }: Record<K, Own>,
        label: impl Fn(Own) -> Either<V, W>,
        join: impl Fn(&J, &Own, Option<&Partner>) -> Option<R>,
        out: &mut dyn Outbox,
    ) -> Result<()> {
        check_time(timestamp)?;
        if (self.is_none)(&key) {
            self.matches.count(false);
            let alone = join(&self.join, &value, None);
            return alone.map_or(Ok(()), |value| self.next.push(Record { key, value, timestamp, headers }, out));
        }
        let other = side.other();
        let earliest = (timestamp - self.lanes[other as usize].reach).max(self.closed_through(other) + millis(1));
        let times = earliest..=timestamp + self.lanes[side as usize].reach;
        self.archive.find(other, &key, times, |partner: Partner, time, number| {
            self.pairs.extend(join(&self.join, &value, Some(&partner)).map(|result| (time, result)));
            self.lanes[other as usize].unmatched.iter_mut().try_for_each(|waiting| waiting.remove(time, (&key, number)))
        })?;
        self.matches.count(!self.pairs.is_empty());

        if timestamp > self.closed_through(side) {
            let number = self.archive.add(side, &key, &value, timestamp)?;
            if let Some(waiting) = self.lanes[side as usize].unmatched.as_mut().filter(|_| self.pairs.is_empty()) {
                waiting.insert(timestamp, (&key, number), headers.clone())?;
            }
        } else {
            self.late.note(timestamp, self.watermark.get());
            if self.pairs.is_empty() {
                self.pairs.extend(join(&self.join, &value, None).map(|result| (timestamp, result)));
            }
            if let Some(missed) = &mut self.missed {
                missed
                    .push(Record { key: key.clone(), value: label(value), timestamp, headers: headers.clone() }, out)?;
            }
        }

        self.pairs.sort_by_key(|(time, _)| *time);
        let Some((time, last)) = self.pairs.pop() else { return Ok(()) };
        for (time, value) in self.pairs.drain(..) {
            self.next.push(
                Record { key: key.clone(), value, timestamp: timestamp.max(time), headers: headers.clone() },
                out,
            )?;
        }
        self.next.push(Record { key, value: last, timestamp: timestamp.max(time), headers }, out)
    }

    /// A side's records dated up to this wait for no more partners.
    #[inline]
    fn closed_through(&self, side: Side) -> Timestamp {
        match self.watermark.get() {
            Timestamp::MAX => Timestamp::MAX,
            watermark => watermark - self.lanes[side as usize].reach - self.grace,
        }
    }

    /// Sends on the earliest record whose wait has ended without a partner, and says whether there was one.
    fn give_up_on_one(&mut self, out: &mut dyn Outbox) -> Result<bool> {
        let mut earliest = None;
        for side in [Side::Left, Side::Right] {
            let through = self.closed_through(side);
            if let Some(waiting) = &mut self.lanes[side as usize].unmatched
                && let Some(time) = waiting.first_due(through)?
                && earliest.is_none_or(|(best, _)| time < best)
            {
                earliest = Some((time, side));
            }
        }
        let Some((timestamp, side)) = earliest else { return Ok(false) };
        let Some(waiting) = &mut self.lanes[side as usize].unmatched else { return Ok(false) };
        let Some(Record { key: (_, (key, number)), value: headers, .. }) = waiting.pop(timestamp)? else {
            return Ok(false);
        };
        let result = match side {
            Side::Left => (self.join)(Some(&self.archive.get(side, &key, timestamp, number)?), None),
            Side::Right => (self.join)(None, Some(&self.archive.get(side, &key, timestamp, number)?)),
        };
        result.map_or(Ok(()), |value| self.next.push(Record { key, value, timestamp, headers }, out))?;
        Ok(true)
    }
}

impl<K: Key, V: Data, W: Data, R, J: Joiner<V, W, R>> Lifecycle for Operator<K, V, W, R, J> {
    fn advance(&mut self, out: &mut dyn Outbox) -> Result<()> {
        self.watermark.rise();
        let mut budget = SLICE;
        while budget > 0 && self.give_up_on_one(out)? {
            budget -= 1;
        }
        let [left, right] = [Side::Left, Side::Right].map(|side| self.closed_through(side));
        self.archive.expire(left.min(right), &mut budget)?;
        if budget == 0 {
            self.watermark.look_again();
            return Ok(());
        }
        let held = self.lanes.iter().zip([left, right]).filter(|(lane, _)| lane.unmatched.is_some());
        self.watermark.pass_on(|| held.map(|(_, through)| through).fold(self.watermark.get(), Ord::min));
        Ok(())
    }

    fn undo(&mut self) {
        self.pairs.clear();
    }

    fn flush(&mut self, _: &mut dyn Outbox) -> Result<()> {
        let mut waiting = false;
        for unmatched in self.lanes.iter_mut().filter_map(|lane| lane.unmatched.as_mut()) {
            waiting |= unmatched.first()?.is_some();
        }
        self.watermark.set_waiting(waiting);
        Ok(())
    }
}

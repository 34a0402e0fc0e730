//! The records that a join is keeping, from both sides.
//!
//! Time is cut into segments as long as the join's window, so a record's partners lie in at most two. Within one, a
//! key's records are numbered from zero. So finding them takes only hash look-ups, and expiry drops whole segments.
//! The first few lie in the key's [`Head`], and each of the others in a row of its own.
//! Values are kept encoded, since most are read once or never.

use std::ops::Bound::{Excluded, Included};
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::head::Head;
use crate::codec::{Binary, Codec, Data, Format, Key};
use crate::dsl::wiring::StoreOptions;
use crate::error::Result;
use crate::record::Headers;
use crate::store::{Cleared, KeyValueStore, Parts};
use crate::time::{Timestamp, whole_millis};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Left,
    Right,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

/// A key's [`Head`], or the side and the number of a record that the head does not hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum Slot {
    Head,
    Left(u32),
    Right(u32),
}

impl Slot {
    fn new(side: Side, number: u32) -> Self {
        if side == Side::Left { Self::Left(number) } else { Self::Right(number) }
    }
}

type Address<K> = (Timestamp, K, Slot);
type Encoded = Box<[u8]>;

/// For values that [`Binary`] has encoded already.
struct AsEncoded;

impl Codec<Encoded> for AsEncoded {
    const NAME: &'static str = <Binary as Codec<()>>::NAME;

    fn encode(value: &Encoded, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(value);
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<Encoded> {
        Ok(bytes.into())
    }
}

pub(super) fn options<K: Key>() -> StoreOptions<Address<K>, Encoded> {
    StoreOptions { value: Format::of::<AsEncoded>(), ..StoreOptions::default() }
}

pub(super) struct Archive<K> {
    records: KeyValueStore<Address<K>, Encoded>,
    /// A segment's length, in milliseconds.
    span: i64,
    /// Nothing is left in earlier segments.
    first_segment: Timestamp,
    /// Of a segment whose expiry is under way.
    cleared: Cleared,
    buffer: Vec<u8>,
}

impl<K: Key> Archive<K> {
    pub fn new(records: KeyValueStore<Address<K>, Encoded>, window: Duration) -> Self {
        Self {
            first_segment: if records.is_blank() { Timestamp::MAX } else { Timestamp::MIN },
            cleared: Cleared::NOTHING,
            records,
            span: whole_millis(window).saturating_add(1),
            buffer: Vec::new(),
        }
    }

    /// Prepares for searches of these keys from these times.
    pub fn expect(&self, searches: impl Iterator<Item = (K, Timestamp)>) {
        self.records.expect(|keys| {
            for (key, from) in searches {
                let segment = self.segment(from).0;
                keys.add(&Parts((segment, &key, Slot::Head)));
                keys.add(&Parts((segment.saturating_add(self.span), &key, Slot::Head)));
            }
        });
    }

    /// Returns the record's number.
    #[inline]
    pub fn add<V: Data>(&mut self, side: Side, key: &K, value: &V, time: Timestamp) -> Result<u32> {
        let segment = self.segment(time);
        self.first_segment = self.first_segment.min(segment);
        self.buffer.clear();
        Binary::encode(value, &mut self.buffer).map_err(|error| error.context("cannot store the value"))?;
        let (number, is_held) =
            self.records.modify(&Parts((segment, key, Slot::Head)), Headers::default(), |row| {
                let head = row.value.as_deref().map_or(Ok(Head::EMPTY), Head::read)?;
                let (number, (head, is_held)) = (head.count(side), head.with(side, &self.buffer, time)?);
                (row.value, row.timestamp) = (Some(head), row.timestamp.max(time));
                Result::<_>::Ok((number, is_held))
            })??;
        if !is_held {
            self.records.set(&Parts((segment, key, Slot::new(side, number))), Some(self.buffer[..].into()), time)?;
        }
        Ok(number)
    }

    /// Visits a side's records of one key within `times`, with the time and the number of each.
    #[inline]
    pub fn find<V: Data>(
        &self,
        side: Side,
        key: &K,
        times: RangeInclusive<Timestamp>,
        mut visit: impl FnMut(V, Timestamp, u32) -> Result<()>,
    ) -> Result<()> {
        let mut offer = |bytes: &[u8], time, number| {
            if times.contains(&time) { visit(decode(bytes)?, time, number) } else { Ok(()) }
        };
        let (from, to) = (self.segment(*times.start()).0, times.end().0);
        for segment in [from, from.saturating_add(self.span)].into_iter().filter(|segment| *segment <= to) {
            let apart = self.records.read(&Parts((segment, key, Slot::Head)), |bytes| {
                Head::read(bytes).and_then(|head| Ok(head.visit(side, &mut offer)?..head.count(side)))
            })?;
            for number in apart.transpose()?.unwrap_or_default() {
                self.records.read_stamped(&Parts((segment, key, Slot::new(side, number))), |row| {
                    row.map_or(Ok(()), |(bytes, time)| offer(bytes, time, number))
                })??;
            }
        }
        Ok(())
    }

    pub fn get<V: Data>(&self, side: Side, key: &K, time: Timestamp, number: u32) -> Result<V> {
        let (segment, mut found) = (self.segment(time), None);
        let pick = |bytes: &[u8], _, its_number| {
            if its_number == number {
                found = Some(decode(bytes));
            }
            Ok(())
        };
        self.records
            .read(&Parts((segment, key, Slot::Head)), |head| Head::read(head)?.visit(side, pick))?
            .transpose()?;
        if found.is_none() {
            found = self.records.read(&Parts((segment, key, Slot::new(side, number))), |bytes| decode(bytes))?;
        }
        found.ok_or("a waiting record is gone; a join whose window has changed needs a new name")?
    }

    /// Deletes, as far as `budget` allows, the segments in which every time is `through` or earlier.
    #[inline]
    pub fn expire(&mut self, through: Timestamp, budget: &mut usize) -> Result<()> {
        if through.0.saturating_sub(self.first_segment.0) < self.span - 1 || through < Timestamp(0) {
            return Ok(());
        }
        let kept = if through == Timestamp::MAX { through } else { self.segment(Timestamp(through.0 + 1)) };
        let mut expired =
            self.records.between(Included(&Parts(self.first_segment)), Excluded(&Parts(kept))).beyond(&self.cleared);
        *budget -= expired.delete(*budget)?;
        expired.mark(&mut self.cleared);
        if *budget > 0 {
            (self.first_segment, self.cleared) = (kept, Cleared::NOTHING);
        }
        Ok(())
    }

    #[inline]
    fn segment(&self, time: Timestamp) -> Timestamp {
        let time = time.0.max(0);
        Timestamp(time - time % self.span)
    }
}

fn decode<V: Data>(bytes: &[u8]) -> Result<V> {
    let problem = "cannot decode a record that the join had stored (if its type has changed, give new fields \
                   `#[serde(default)]`, or give the join a new name)";
    Binary::decode(bytes).map_err(|error| error.context(problem))
}

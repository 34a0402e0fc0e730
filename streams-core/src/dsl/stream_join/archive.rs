//! The records that a join is keeping, from both sides.
//!
//! Time is cut into segments as long as the join's window, so a record's partners lie in at most two. Within one, a
//! key's records are numbered from zero. So finding them takes only hash look-ups, and expiry drops whole segments.
//! Values are kept encoded, since most are read once or never.

use std::ops::Bound::{Excluded, Included};
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::codec::{Binary, Codec, Data, Format, Key};
use crate::dsl::wiring::StoreOptions;
use crate::error::Result;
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

/// A side and a number. The first of each takes one byte.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum Slot {
    FirstLeft,
    FirstRight,
    Left(u32),
    Right(u32),
}

impl Slot {
    #[inline]
    fn new(side: Side, number: u32) -> Self {
        match (side, number) {
            (Side::Left, 0) => Self::FirstLeft,
            (Side::Right, 0) => Self::FirstRight,
            (Side::Left, _) => Self::Left(number),
            (Side::Right, _) => Self::Right(number),
        }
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

    /// Returns the record's number.
    #[inline]
    pub fn add<V: Data>(&mut self, side: Side, key: &K, value: &V, time: Timestamp) -> Result<u32> {
        let segment = self.segment(time);
        self.first_segment = self.first_segment.min(segment);
        let is_taken = |number| self.records.contains(&Parts((segment, key, Slot::new(side, number))));
        // Doubles and then halves, so that a key with many records costs few look-ups.
        let (mut low, mut high) = (0, 0);
        while is_taken(high)? {
            (low, high) = (high + 1, high.checked_mul(2).ok_or("one key has too many records to join")? + 1);
        }
        while low < high {
            let middle = low.midpoint(high);
            if is_taken(middle)? { low = middle + 1 } else { high = middle }
        }
        self.buffer.clear();
        Binary::encode(value, &mut self.buffer).map_err(|error| error.context("cannot store the value"))?;
        self.records.set(&Parts((segment, key, Slot::new(side, low))), Some(self.buffer[..].into()), time)?;
        Ok(low)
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
        let (from, to) = (self.segment(*times.start()).0, times.end().0);
        for segment in (from..=to).step_by(self.span as usize).take(2) {
            for number in 0.. {
                let found = self.records.read_stamped(&Parts((segment, key, Slot::new(side, number))), |row| {
                    row.map(|(bytes, time)| times.contains(&time).then(|| (decode(bytes), time)))
                })?;
                match found {
                    Some(Some((value, time))) => visit(value?, time, number)?,
                    Some(None) => {}
                    None => break,
                }
            }
        }
        Ok(())
    }

    pub fn get<V: Data>(&self, side: Side, key: &K, time: Timestamp, number: u32) -> Result<V> {
        let found = self.records.read(&Parts((self.segment(time), key, Slot::new(side, number))), |it| decode(it))?;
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

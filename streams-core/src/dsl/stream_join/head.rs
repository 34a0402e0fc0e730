//! The first row of one key in one segment: how many records each side has there, and the first few of them.
//!
//! Most keys have a record or two, which then cost one look-up, one changelog record and one tombstone between them.

use super::archive::Side;
use crate::error::Result;
use crate::time::Timestamp;

/// Every new record rewrites its head, so that is kept small.
const MOST_BYTES: usize = 512;
const COUNTS: usize = 8;
/// A side, a time and a length.
const PREFIX: usize = 11;

/// A big-endian `u32` count for each side, and then the records that it holds, each after its prefix.
#[derive(Clone, Copy)]
pub(super) struct Head<'a> {
    counts: [u32; 2],
    records: &'a [u8],
}

impl<'a> Head<'a> {
    pub const EMPTY: Self = Self { counts: [0; 2], records: &[] };

    #[inline]
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let (left, rest) = bytes.split_first_chunk().ok_or(DAMAGED)?;
        let (right, records) = rest.split_first_chunk().ok_or(DAMAGED)?;
        Ok(Self { counts: [left, right].map(|count| u32::from_be_bytes(*count)), records })
    }

    #[inline]
    pub fn count(self, side: Side) -> u32 {
        self.counts[side as usize]
    }

    /// Visits the records of a side that it holds, each with its number, and says how many those are.
    #[inline]
    pub fn visit(self, side: Side, mut visit: impl FnMut(&'a [u8], Timestamp, u32) -> Result<()>) -> Result<u32> {
        let (mut rest, mut number) = (self.records, 0);
        while !rest.is_empty() {
            let (&[owner, time @ .., high, low], after) = rest.split_first_chunk::<PREFIX>().ok_or(DAMAGED)?;
            let value;
            (value, rest) = after.split_at_checked(u16::from_be_bytes([high, low]).into()).ok_or(DAMAGED)?;
            if owner == side as u8 {
                visit(value, Timestamp(i64::from_be_bytes(time)), number)?;
                number += 1;
            }
        }
        Ok(number)
    }

    /// The head with one more record counted, and whether it holds that record.
    #[inline]
    pub fn with(mut self, side: Side, value: &[u8], time: Timestamp) -> Result<(Box<[u8]>, bool)> {
        let (length, count) = (COUNTS + self.records.len(), self.count(side));
        let holds = length + PREFIX + value.len() <= MOST_BYTES && self.visit(side, |_, _, _| Ok(()))? == count;
        self.counts[side as usize] = count.checked_add(1).ok_or("one key has too many records to join")?;
        let mut bytes = Vec::with_capacity(length + if holds { PREFIX + value.len() } else { 0 });
        bytes.extend_from_slice(self.counts.map(u32::to_be_bytes).as_flattened());
        bytes.extend_from_slice(self.records);
        if holds {
            bytes.push(side as u8);
            bytes.extend_from_slice(&time.0.to_be_bytes());
            bytes.extend_from_slice(&(value.len() as u16).to_be_bytes());
            bytes.extend_from_slice(value);
        }
        Ok((bytes.into(), holds))
    }
}

const DAMAGED: &str = "a row of the join's store is damaged";

#[cfg(test)]
mod tests {
    use super::*;

    fn held(bytes: &[u8], side: Side) -> Result<Vec<(usize, i64)>> {
        let mut found = Vec::new();
        Head::read(bytes)?.visit(side, |value, time, _| {
            found.push((value.len(), time.0));
            Ok(())
        })?;
        Ok(found)
    }

    fn filled() -> Box<[u8]> {
        let records = [(Side::Left, 3), (Side::Left, 600), (Side::Left, 1), (Side::Right, 0), (Side::Right, 9)];
        records.into_iter().zip(0..).fold(Box::from([0; COUNTS]), |head, ((side, length), time)| {
            Head::read(&head).unwrap().with(side, &vec![7; length], Timestamp(time)).unwrap().0
        })
    }

    #[test]
    fn it_holds_a_sides_records_until_one_does_not_fit_and_counts_them_all() {
        let head = filled();
        assert_eq!(held(&head, Side::Left).unwrap(), [(3, 0)]);
        assert_eq!(held(&head, Side::Right).unwrap(), [(0, 3), (9, 4)]);
        assert_eq!(Head::read(&head).unwrap().counts, [3, 2]);
    }

    #[test]
    fn fuzzed_heads_are_refused_or_can_take_another_record() {
        streams_fuzz::bytes(&[filled()], |bytes| {
            let Ok(mut expected) = held(bytes, Side::Left) else { return };
            let Ok((longer, holds)) = Head::read(bytes).unwrap().with(Side::Left, b"v", Timestamp(9)) else { return };
            expected.extend(holds.then_some((1, 9)));
            assert_eq!(held(&longer, Side::Left).unwrap(), expected);
        });
    }

    #[test]
    fn its_bytes_are_as_documented() {
        let (head, _) = Head::EMPTY.with(Side::Right, b"v", Timestamp(258)).unwrap();
        assert_eq!(*head, [0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 1, 2, 0, 1, b'v']);
    }

    #[test]
    fn a_head_that_is_cut_within_a_record_is_an_error() {
        let head = filled();
        let whole = Vec::from_iter((0..=head.len()).filter(|&length| held(&head[..length], Side::Left).is_ok()));
        assert_eq!(whole, [8, 22, 33, 53]);
    }
}

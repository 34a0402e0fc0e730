//! Byte strings that need no allocation when short, and ranges of them.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::ops::{Bound, Deref};

const INLINE: usize = 22;

/// Most keys fit inline, so comparing one follows no pointer.
#[derive(Clone, Debug)]
pub(super) enum Bytes {
    Inline { length: u8, bytes: [u8; INLINE] },
    Heap(Box<[u8]>),
}

impl Bytes {
    pub const EMPTY: Self = Self::Inline { length: 0, bytes: [0; INLINE] };

    #[inline]
    pub fn new(source: &[u8]) -> Self {
        Self::padded(source, source.len())
    }

    /// The lowest key above `key`.
    pub fn after(key: &[u8]) -> Self {
        Self::padded(key, key.len() + 1)
    }

    #[inline]
    fn padded(source: &[u8], length: usize) -> Self {
        if length <= INLINE {
            let mut bytes = [0; INLINE];
            bytes[..source.len()].copy_from_slice(source);
            Self::Inline { length: length as u8, bytes }
        } else {
            let mut bytes = Vec::with_capacity(length);
            bytes.extend_from_slice(source);
            bytes.resize(length, 0);
            Self::Heap(bytes.into())
        }
    }

    /// Numbers that sort as an inline string does, since its padding is zeros. They spare a call to `memcmp`.
    #[inline]
    fn sort_key(&self) -> Option<(u128, u64, u8)> {
        let Self::Inline { length, bytes } = self else { return None };
        Some((u128::from_be_bytes(*bytes.first_chunk()?), u64::from_be_bytes(*bytes.last_chunk()?), *length))
    }

    /// What a string of this length takes from the allocator.
    #[inline]
    pub fn heap_size(length: usize) -> usize {
        if length <= INLINE { 0 } else { length.next_multiple_of(16) }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Inline { length, bytes } => &bytes[..usize::from(*length)],
            Self::Heap(bytes) => bytes,
        }
    }
}

impl Borrow<[u8]> for Bytes {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Bytes {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        same(self, other)
    }
}

impl Eq for Bytes {}

impl PartialOrd for Bytes {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Bytes {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.sort_key(), other.sort_key()) {
            (Some(one), Some(other)) => one.cmp(&other),
            _ => (**self).cmp(other),
        }
    }
}

/// Equality, without a call to `memcmp` for the lengths that most keys have.
#[inline]
pub(super) fn same(a: &[u8], b: &[u8]) -> bool {
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    a.len() == b.len()
        && match a.len() {
            4..=8 => ends::<4>(a, b),
            9..=16 => ends::<8>(a, b),
            17..=32 => ends::<16>(a, b),
            _ => a == b,
        }
}

/// The start of a key, as numbers that sort like it. Most comparisons then need not visit the key.
#[inline]
pub(super) fn head(key: &[u8]) -> (u64, u64) {
    let mut bytes = [0; 16];
    let length = key.len().min(bytes.len());
    bytes[..length].copy_from_slice(&key[..length]);
    let number = u128::from_be_bytes(bytes);
    ((number >> 64) as u64, number as u64)
}

/// Where a [`Span`] ends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    Before(Bytes),
    End,
}

impl Limit {
    pub fn admits(&self, key: &[u8]) -> bool {
        match self {
            Self::Before(limit) => key < &**limit,
            Self::End => true,
        }
    }

    pub fn bound(&self) -> Bound<&Bytes> {
        match self {
            Self::Before(limit) => Bound::Excluded(limit),
            Self::End => Bound::Unbounded,
        }
    }
}

/// The encoded keys from `start`, inclusive, up to `end`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub start: Bytes,
    pub end: Limit,
}

impl Span {
    pub const ALL: Self = Self { start: Bytes::EMPTY, end: Limit::End };
    pub const NONE: Self = Self { start: Bytes::EMPTY, end: Limit::Before(Bytes::EMPTY) };

    pub fn with_prefix(prefix: &[u8]) -> Self {
        let end = prefix.iter().rposition(|&byte| byte != u8::MAX).map_or(Limit::End, |last| {
            let mut end = Bytes::new(&prefix[..=last]);
            match &mut end {
                Bytes::Inline { bytes, .. } => bytes[last] += 1,
                Bytes::Heap(bytes) => bytes[last] += 1,
            }
            Limit::Before(end)
        });
        Self { start: Bytes::new(prefix), end }
    }

    pub fn is_empty(&self) -> bool {
        !self.end.admits(&self.start)
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        &*self.start <= key && self.end.admits(key)
    }

    /// For the ordered collections, which panic if the span is empty.
    pub fn bounds(&self) -> (Bound<&Bytes>, Bound<&Bytes>) {
        (Bound::Included(&self.start), self.end.bound())
    }

    /// Leaves out `key`, and everything that a scan meets before it.
    pub fn pass(&mut self, key: &[u8], direction: Direction) {
        match direction {
            Direction::Forward => self.start = Bytes::after(key),
            Direction::Backward => self.end = Limit::Before(Bytes::new(key)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_as_their_bytes_do() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut key = || Vec::from_iter((0..random.usize(..26)).map(|_| if random.u8(..20) == 0 { 200 } else { 0 }));
        for _ in 0..20_000 {
            let (one, other) = (key(), key());
            assert_eq!(Bytes::new(&one).cmp(&Bytes::new(&other)), one.cmp(&other), "{one:?} {other:?}");
        }
    }

    #[test]
    fn keys_that_differ_in_any_one_byte_are_not_the_same() {
        for length in 1..40 {
            let key = vec![7; length];
            assert!(same(&key, &key.clone()) && !same(&key, &key[1..]));
            for place in 0..length {
                let mut other = key.clone();
                other[place] = 8;
                assert!(!same(&key, &other), "byte {place} of {length}");
            }
        }
    }
}

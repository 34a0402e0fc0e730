//! The ranges of keys for which the cache holds every entry, so that the disk need not be asked.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::bytes::{Bytes, Direction, Limit, Span};

/// Spans that neither overlap nor touch, as start to end.
pub(super) struct Coverage(BTreeMap<Bytes, Limit>);

/// A run of keys that are all covered, or all not.
pub(super) struct Stretch {
    pub span: Span,
    pub covered: bool,
}

impl Coverage {
    pub fn nothing() -> Self {
        Self(BTreeMap::new())
    }

    pub fn from(start: Bytes) -> Self {
        Self(BTreeMap::from([(start, Limit::End)]))
    }

    #[inline]
    pub fn contains(&self, key: &[u8]) -> bool {
        // New keys mostly lie in the last range, which takes no search.
        let last = self.0.last_key_value().filter(|(start, _)| start.is_empty() || ***start <= *key);
        last.or_else(|| self.0.range::<[u8], _>((Bound::Unbounded, Bound::Included(key))).next_back())
            .is_some_and(|(_, end)| end.admits(key))
    }

    /// The stretch in which a scan of `span` begins, from that beginning. It may reach past the span's other end.
    pub fn stretch(&self, span: &Span, direction: Direction) -> Stretch {
        let (start, end, covered) = match direction {
            Direction::Forward => match self.last_within(Bound::Included(&span.start)) {
                Some((_, end)) if end.admits(&span.start) => (span.start.clone(), end.clone(), true),
                _ => {
                    let next = self.first_from(&span.start).map(|(start, _)| Limit::Before(start.clone()));
                    (span.start.clone(), next.unwrap_or(Limit::End), false)
                }
            },
            Direction::Backward => match self.last_within(span.end.bound()) {
                Some((_, end @ Limit::Before(gap))) if *end < span.end => (gap.clone(), span.end.clone(), false),
                Some((start, _)) => (start.clone(), span.end.clone(), true),
                None => (Bytes::EMPTY, span.end.clone(), false),
            },
        };
        Stretch { span: Span { start, end }, covered }
    }

    /// Covers a span of which no part was covered.
    pub fn add(&mut self, Span { mut start, mut end }: Span) {
        if let Limit::Before(next) = &end
            && let Some(further) = self.0.remove(next)
        {
            end = further;
        }
        if let Some((earlier, Limit::Before(reach))) = self.last_within(Bound::Excluded(&start))
            && *reach == start
        {
            start = earlier.clone();
        }
        self.0.insert(start, end);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    fn last_within(&self, end: Bound<&Bytes>) -> Option<(&Bytes, &Limit)> {
        self.0.range::<Bytes, _>((Bound::Unbounded, end)).next_back()
    }

    fn first_from(&self, start: &[u8]) -> Option<(&Bytes, &Limit)> {
        self.0.range::<[u8], _>((Bound::Included(start), Bound::Unbounded)).next()
    }
}

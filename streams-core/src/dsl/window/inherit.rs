//! Entering Kafka Streams' windows in a book.

use super::book::{KEPT, OPEN};
use super::plan::{Kind, Plan, WindowId};
use crate::codec::Ordered;
use crate::error::Result;
use crate::time::{Timestamp, millis};
use crate::topology::{JavaClock, Span, WindowRules};

impl WindowRules for Plan {
    fn end(&self, Span { start, end }: Span, inside: Timestamp) -> Option<Timestamp> {
        let end = end.or_else(|| Some(start.window(self, inside)?.end))?;
        let fits = match self.kind {
            Kind::Hopping { advance, .. } => start.0 % advance == 0 && (start..end).contains(&inside),
            Kind::Sliding { .. } => (start..=end).contains(&inside),
            Kind::Custom(_) | Kind::Session { .. } => true,
        };
        fits.then_some(end)
    }

    fn agenda_key(&self, row_key: &[u8], span: Span, end: Timestamp, clock: JavaClock) -> Result<Option<Vec<u8>>> {
        // A window that Java had closed but not yet emitted goes among the open ones, and so is closed again at once.
        let includes_its_end = matches!(self.kind, Kind::Sliding { .. } | Kind::Session { .. });
        let emitted = clock.emitted.map_or(Timestamp::MAX, |time| time - millis(includes_its_end.into()));
        let finished = self.closed_through(clock.latest - millis(1)).min(emitted);
        if end <= finished - self.kept_for() {
            return Ok(None);
        }
        let window_length = size_of::<Timestamp>() * (1 + usize::from(span.end.is_some()));
        let mut key = Vec::new();
        Ordered::write(&(if end > finished { OPEN } else { KEPT }, end), &mut key)?;
        key.extend_from_slice(&row_key[..row_key.len() - window_length]);
        Ordered::write(&span.start, &mut key)?;
        Ok(Some(key))
    }
}

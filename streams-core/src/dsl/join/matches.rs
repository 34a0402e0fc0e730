//! Counting a join's matches and misses, so that a silent join can be explained.

use crate::metrics::Tally;
use crate::metrics::catalog::OPERATOR_EVENTS;
use crate::topology::Assembly;

/// One task's share of the counters `<join>.matches` and `<join>.misses`.
pub(crate) struct Matches {
    matches: Tally,
    misses: Tally,
}

impl Matches {
    pub fn open(task: &Assembly, join: &str) -> Self {
        let open = |outcome| task.scope.tallies.open(&OPERATOR_EVENTS, [&join, &outcome]);
        Self { matches: open("matches"), misses: open("misses") }
    }

    #[inline]
    pub fn count(&self, matched: bool) {
        if matched { &self.matches } else { &self.misses }.add(1);
    }
}

use std::sync::Arc;

use crate::dsl::Stream;
use crate::topology::{Shared, edge};

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Splits the stream into the records that match and the rest. Branch the rest again for more cases.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (large, small) = stream([("a", 500), ("b", 3)]).branch(|_, amount| *amount > 100);
    /// assert_eq!(results_of([large, small]), [[("a", 500)], [("b", 3)]]);
    /// ```
    pub fn branch(self, matches: impl Fn(&K, &V) -> bool + Shared) -> (Self, Self) {
        let matching: Self = self.child("branch");
        let rest: Self = self.child("branch_rest");
        let (yes, no, matches) = (matching.outlet.clone(), rest.outlet.clone(), Arc::new(matches));
        self.outlet.attach(move |task| {
            let (mut yes, mut no, matches) = (yes.build(task)?, no.build(task)?, matches.clone());
            Ok(edge(
                move |record, out| {
                    if matches(&record.key, &record.value) { yes.push(record, out) } else { no.push(record, out) }
                },
            ))
        });
        (matching, rest)
    }
}

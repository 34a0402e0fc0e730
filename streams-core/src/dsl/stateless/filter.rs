use crate::dsl::Stream;
use crate::topology::Shared;

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Keeps the records for which `keep` is true.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let large = stream([("a", 500), ("b", 3)]).filter(|_, amount| *amount > 100);
    /// assert_eq!(results(large), [("a", 500)]);
    /// ```
    pub fn filter(self, keep: impl Fn(&K, &V) -> bool + Shared) -> Self {
        self.keeping("filter", keep)
    }

    /// Drops the records for which `drop` is true.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let real = stream([("test", 1), ("ann", 2)]).filter_not(|user, _| user == "test");
    /// assert_eq!(results(real), [("ann", 2)]);
    /// ```
    pub fn filter_not(self, drop: impl Fn(&K, &V) -> bool + Shared) -> Self {
        self.keeping("filter_not", move |key, value| !drop(key, value))
    }

    fn keeping(self, operator: &'static str, keep: impl Fn(&K, &V) -> bool + Shared) -> Self {
        self.stateless(
            operator,
            move |record, next, out| {
                if keep(&record.key, &record.value) { next.push(record, out) } else { Ok(()) }
            },
        )
    }
}

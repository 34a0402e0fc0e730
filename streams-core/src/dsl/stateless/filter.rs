use crate::dsl::Stream;
use crate::topology::Shared;

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Keeps the records for which `keep` is true.
    pub fn filter(self, keep: impl Fn(&K, &V) -> bool + Shared) -> Self {
        self.keeping("filter", keep)
    }

    /// Drops the records for which `drop` is true.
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

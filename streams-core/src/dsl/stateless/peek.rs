use crate::dsl::Stream;
use crate::topology::Shared;

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Shows each record to `f`, and passes it on. After a failure, `f` may see a record again.
    pub fn peek(self, f: impl Fn(&K, &V) + Shared) -> Self {
        self.stateless("peek", move |record, next, out| {
            f(&record.key, &record.value);
            next.push(record, out)
        })
    }

    /// Gives each record to `f`, and ends the stream. After a failure, `f` may get a record again.
    pub fn for_each(self, f: impl Fn(K, V) + Shared) {
        let _end: Self = self.stateless("for_each", move |record, _, _| {
            f(record.key, record.value);
            Ok(())
        });
    }
}

use crate::dsl::Stream;
use crate::topology::Shared;

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Shows each record to `f`, and passes it on. After a failure, `f` may see a record again.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (log, logged) = std::sync::mpsc::channel();
    /// let same = stream([("a", 1)]).peek(move |key, value| log.send(format!("{key}={value}")).unwrap());
    /// assert_eq!(results(same), [("a", 1)]);
    /// assert_eq!(Vec::from_iter(logged.try_iter()), ["a=1"]);
    /// ```
    pub fn peek(self, f: impl Fn(&K, &V) + Shared) -> Self {
        self.one_for_one("peek", move |record, next, out| {
            f(&record.key, &record.value);
            next.push(record, out)
        })
    }

    /// Gives each record to `f`, and ends the stream. After a failure, `f` may get a record again.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (sender, received) = std::sync::mpsc::channel();
    /// stream([("a", 1), ("b", 2)]).for_each(move |_, value| sender.send(value).unwrap());
    /// run();
    /// assert_eq!(Vec::from_iter(received.try_iter()), [1, 2]);
    /// ```
    pub fn for_each(self, f: impl Fn(K, V) + Shared) {
        let _end: Self = self.stateless("for_each", move |record, _, _| {
            f(record.key, record.value);
            Ok(())
        });
    }
}

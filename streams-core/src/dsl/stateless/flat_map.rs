use crate::dsl::Stream;
use crate::record::Record;
use crate::topology::Shared;

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Replaces each record with any number of others.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let entries = stream([("ann", 30)]).flat_map(|payer, amount| [(payer, -amount), ("shop".to_owned(), amount)]);
    /// assert_eq!(results(entries), [("ann", -30), ("shop", 30)]);
    /// ```
    pub fn flat_map<K2: 'static, V2: 'static, I>(self, f: impl Fn(K, V) -> I + Shared) -> Stream<K2, V2>
    where
        I: IntoIterator<Item = (K2, V2)>,
    {
        self.stateless("flat_map", move |Record { key, value, timestamp, headers }, next, out| {
            let mut pairs = f(key, value).into_iter();
            pairs
                .try_for_each(|(key, value)| next.push(Record { key, value, timestamp, headers: headers.clone() }, out))
        })
        .rekeyed()
    }

    /// Replaces each value with any number of others, under the same key. An `Option` gives one or none.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let words = stream([("a", "to be")]).flat_map_values(|line| Vec::from_iter(line.split(' ').map(String::from)));
    /// assert_eq!(results(words), [("a", "to"), ("a", "be")]);
    /// ```
    pub fn flat_map_values<I>(self, f: impl Fn(V) -> I + Shared) -> Stream<K, I::Item>
    where
        K: Clone,
        I: IntoIterator<Item: 'static>,
    {
        self.stateless("flat_map_values", move |Record { key, value, timestamp, headers }, next, out| {
            let mut values = f(value).into_iter();
            values.try_for_each(|value| {
                next.push(Record { key: key.clone(), value, timestamp, headers: headers.clone() }, out)
            })
        })
    }
}

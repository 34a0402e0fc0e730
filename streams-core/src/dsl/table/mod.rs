//! Tables: the latest value of each key.

use super::Stream;
use crate::codec::{Data, Key};
use crate::record::Record;
use crate::topology::StoreHandle;

/// The latest value of each key. Its methods borrow it, since a table is often read more than once.
pub struct Table<K, V> {
    /// `None` is a delete.
    pub(crate) changes: Stream<K, Option<V>>,
    pub(crate) store: StoreHandle<K, V>,
}

impl<K: Key, V: Data> Table<K, V> {
    /// Every change; `None` is a delete.
    pub fn to_stream(&self) -> Stream<K, Option<V>> {
        self.changes.clone()
    }

    /// Inserts and updates, without deletes.
    pub fn updates(&self) -> Stream<K, V> {
        self.to_stream().stateless("updates", |Record { key, value, timestamp, headers }, next, out| {
            value.map_or(Ok(()), |value| next.push(Record { key, value, timestamp, headers }, out))
        })
    }
}

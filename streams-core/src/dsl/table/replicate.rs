//! Making a table of Debezium's change events.

use super::{Table, TableStore};
use crate::codec::{Binary, Change, Codec, Data, Key};
use crate::dsl::Stream;
use crate::error::Result;

/// What Debezium puts for a large column that an update has left alone, and the Base64 of that for a binary column.
const PLACEHOLDERS: [&str; 2] = ["__debezium_unavailable_value", "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="];

impl<K: Key, V: Data> Stream<K, Option<Change<V>>> {
    /// Keeps a copy of a database's table in `store`. A delete removes its row, and so does the null that follows it.
    /// An update with Debezium's placeholder for an unavailable column is a bad record.
    ///
    /// ```
    /// use streams_core::prelude::*;
    /// use streams_core::codec::Change;
    ///
    /// #[message(connect)]
    /// #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
    /// struct Id { id: i64 }
    ///
    /// #[message(json)]
    /// #[derive(Clone)]
    /// struct Customer { name: String }
    ///
    /// #[topology(application_id = "names")]
    /// struct App {
    ///     #[topic("shop.public.customers")]
    ///     customers: Input<Id, Option<Change<Customer>>>,
    ///     #[topic("names")]
    ///     names: Output<i64, Option<String>>,
    /// }
    ///
    /// impl Topology for App {
    ///     fn build(self) -> Result<()> {
    ///         let names = self.customers.stream().replicate("customers").map_values(|customer| customer.name);
    ///         names.to_stream().select_key(|key, _| key.id).to(self.names);
    ///         Ok(())
    ///     }
    /// }
    ///
    /// let mut driver = TestDriver::<App>::new()?;
    /// driver.send(App::CUSTOMERS, Id { id: 1 }, Change::Created(Customer { name: "first".into() }))?;
    /// driver.send(App::CUSTOMERS, Id { id: 1 }, Change::Deleted)?;
    /// assert_eq!(driver.take(App::NAMES)?, [(1, Some("first".into())), (1, None)]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn replicate(self, store: impl TableStore<K, V>) -> Table<K, V> {
        let rows = self.try_map_values(|change| {
            if let Some(Change::Updated(row)) = &change {
                require_whole(row)?;
            }
            Ok(change.and_then(Change::into_row))
        });
        rows.to_table(store)
    }
}

fn require_whole<V: Data>(row: &V) -> Result<()> {
    let mut packed = Vec::new();
    <Binary as Codec<V>>::encode(row, &mut packed)?;
    // MessagePack puts a length before text, bytes and lists, so a longer text that quotes the placeholder passes.
    let is_a_column = |text: &str| {
        let lengths = [text.len(), 0xa0 | text.len()];
        packed.windows(1 + text.len()).any(|it| lengths.contains(&usize::from(it[0])) && it[1..] == *text.as_bytes())
    };
    if PLACEHOLDERS.into_iter().any(is_a_column) {
        return Err("a column holds `__debezium_unavailable_value`, since PostgreSQL leaves an unchanged TOAST value \
                    out of an update. Set `REPLICA IDENTITY FULL` on the table, or drop the column from the row's type"
            .into());
    }
    Ok(())
}

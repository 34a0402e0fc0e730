//! Making a table of Debezium's change events.

use super::{Table, TableStore};
use crate::codec::{Change, Data, Key};
use crate::dsl::Stream;

impl<K: Key, V: Data> Stream<K, Option<Change<V>>> {
    /// Keeps a copy of a database's table in `store`. A delete removes its row, and so does the null that follows it.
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
        self.map_values(|change| change.and_then(Change::into_row)).to_table(store)
    }
}

//! Declaring a component's view of a global table.

use super::{Declare, Recipe};
use crate::codec::{Data, Key};
use crate::dsl::{GlobalStore, GlobalTable};

/// The type of a `#[global]` field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a global store",
    label = "a `#[global]` field is a `GlobalStore<K, V>`"
)]
pub trait GlobalField: Sized {
    /// What `supplier` takes for it.
    type Table;

    fn declare(declare: &mut Declare, table: Self::Table) -> Recipe<Self>;
}

impl<K: Key + Sync, V: Data + Sync> GlobalField for GlobalStore<K, V> {
    type Table = GlobalTable<K, V>;

    fn declare(declare: &mut Declare, table: GlobalTable<K, V>) -> Recipe<Self> {
        table.connect(declare.graph, declare.node);
        let topic = table.topic;
        Recipe::new(move |task| Ok(Self::open(task, topic)))
    }
}

impl Declare<'_> {
    pub fn global<T: GlobalField>(&mut self, table: T::Table) -> Recipe<T> {
        T::declare(self, table)
    }
}

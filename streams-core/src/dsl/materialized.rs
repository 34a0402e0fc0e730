//! Where an operator keeps its state.

use std::any::TypeId;

use super::Stream;
use super::wiring::{StateStore, StoreKind, StoreOf, StoreOptions};
use crate::codec::{Data, Key};
use crate::store::KeyValueStore;
use crate::topology::StoreHandle;

/// The store of an aggregate or a table: a name, for a persistent store with the default codecs, or `Counts::store()`
/// for a `#[state_store]`, which processors and tests can then read too.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a name nor a store of `{K}` to `{V}`",
    label = "give a name, or the `store()` of a `#[state_store]` with these types"
)]
pub trait Materialized<K, V> {
    #[doc(hidden)]
    fn choice(self) -> StoreChoice<K, V>;
}

pub struct StoreChoice<K, V> {
    /// It names the operator and its repartition topic too.
    pub(crate) name: String,
    pub(crate) options: StoreOptions<K, V>,
    pub(crate) declared_by: Option<TypeId>,
}

impl<K: Key, V: Data> StoreChoice<K, V> {
    /// A persistent store with the default codecs.
    pub(crate) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), options: StoreOptions::default(), declared_by: None }
    }

    /// The store that a `#[state_store]` declares.
    pub(crate) fn of<S: StateStore<Inner: StoreKind<Key = K, Value = V>>>() -> Self {
        Self { name: S::NAME.to_owned(), options: S::options(), declared_by: Some(TypeId::of::<S>()) }
    }

    /// Names the node that `output` comes from, and gives it the store.
    pub(crate) fn declare<K2, V2>(self, output: &Stream<K2, V2>) -> StoreHandle<K, V> {
        output.declare(&self.name, |declare| declare.key_value(&self.name, self.options, self.declared_by))
    }
}

impl<K, V> Materialized<K, V> for StoreChoice<K, V> {
    fn choice(self) -> Self {
        self
    }
}

impl<K: Key, V: Data> Materialized<K, V> for &str {
    fn choice(self) -> StoreChoice<K, V> {
        StoreChoice::named(self)
    }
}

impl<K: Key, V: Data, S: StateStore<Inner = KeyValueStore<K, V>>> Materialized<K, V> for StoreOf<S> {
    fn choice(self) -> StoreChoice<K, V> {
        StoreChoice::of::<S>()
    }
}

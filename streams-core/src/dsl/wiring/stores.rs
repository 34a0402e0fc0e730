//! Declaring stores.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::{Declare, Recipe};
use crate::codec::{Binary, Data, Format, Key, Ordered};
use crate::dsl::java_state::converter;
use crate::store::{KeyValueStore, StoreSpec};
use crate::topology::{Contents, Served, StoreHandle};

/// The options of `#[state_store]` and `#[store]`.
pub struct StoreOptions<K, V> {
    pub in_memory: bool,
    pub changelog: bool,
    pub ttl: Option<Duration>,
    pub key: Format<K>,
    pub value: Format<V>,
    pub queryable: Option<Served>,
}

impl<K: Key, V: Data> Default for StoreOptions<K, V> {
    fn default() -> Self {
        Self {
            in_memory: false,
            changelog: true,
            ttl: None,
            key: Format::of::<Ordered>(),
            value: Format::of::<Binary>(),
            queryable: None,
        }
    }
}

pub type OptionsOf<S> = StoreOptions<<S as StoreKind>::Key, <S as StoreKind>::Value>;

/// A type that `#[state_store]` can wrap.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of store",
    label = "use `KeyValueStore<K, V>`",
    note = "a struct with `#[state_store]` has its options there, and its fields say only `#[store]`"
)]
pub trait StoreKind: Sized + 'static {
    type Key: Key;
    type Value: Data;

    fn declare_as(
        declare: &mut Declare,
        name: &str,
        options: StoreOptions<Self::Key, Self::Value>,
        declared_by: Option<TypeId>,
    ) -> Recipe<Self>;
}

impl<K: Key, V: Data> StoreKind for KeyValueStore<K, V> {
    type Key = K;
    type Value = V;

    fn declare_as(declare: &mut Declare, name: &str, options: StoreOptions<K, V>, by: Option<TypeId>) -> Recipe<Self> {
        let store = declare.key_value(name, options, by);
        Recipe::new(move |task| Ok(task.store(store)))
    }
}

/// A named store, shared by every component that has a field of its type. `#[state_store]` implements it.
pub trait StateStore: Sized + 'static {
    /// The store that it wraps.
    type Inner: StoreKind;
    /// Names its changelog and its local folder.
    const NAME: &'static str;

    // The bound is repeated so that generated code can assume it, and a wrong `Inner` gives one error.
    #[doc(hidden)]
    fn options() -> OptionsOf<Self::Inner>
    where
        Self::Inner: StoreKind;

    #[doc(hidden)]
    fn wrap(inner: Self::Inner) -> Self;
}

/// Names a `#[state_store]` as the place for an operator's state. The generated `store()` returns it.
pub struct StoreOf<S>(PhantomData<fn() -> S>);

impl<S> Default for StoreOf<S> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// The type of a `#[store]` field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a store",
    label = "use `KeyValueStore<K, V>`, or a struct with `#[state_store]`"
)]
pub trait StoreField: Sized {
    fn declare(declare: &mut Declare, field: &str) -> Recipe<Self>;
}

impl<K: Key, V: Data> StoreField for KeyValueStore<K, V> {
    fn declare(declare: &mut Declare, field: &str) -> Recipe<Self> {
        declare.private(field, StoreOptions::default())
    }
}

impl Declare<'_> {
    pub fn store<T: StoreField>(&mut self, field: &str) -> Recipe<T> {
        T::declare(self, field)
    }

    /// Named `<apply name>-<field>`, so each use of a component has its own.
    pub fn private<T: StoreKind>(&mut self, field: &str, options: StoreOptions<T::Key, T::Value>) -> Recipe<T> {
        T::declare_as(self, &format!("{}-{field}", self.name), options, None)
    }

    pub fn shared<S: StateStore>(&mut self) -> Recipe<S> {
        let inner = S::Inner::declare_as(self, S::NAME, S::options(), Some(TypeId::of::<S>()));
        Recipe::new(move |task| inner.make(task).map(S::wrap))
    }

    pub(crate) fn key_value<K: Key, V: Data>(
        &mut self,
        name: &str,
        options: StoreOptions<K, V>,
        declared_by: Option<TypeId>,
    ) -> StoreHandle<K, V> {
        let store = self.logged_in("changelog", name, options, declared_by);
        let (formats, usual) = ((store.key, store.value), StoreOptions::<K, V>::default());
        if store.key.encoding.name != usual.key.encoding.name && store.value.encoding.name != usual.value.encoding.name
        {
            self.graph.legacy.namesakes.insert(store.id, converter::<KeyValueStore<K, V>, V>(formats, Some, formats));
        }
        store
    }

    /// `kind` ends the name of the store's changelog.
    pub(super) fn logged_in<K: Key, V: Data>(
        &mut self,
        kind: &str,
        name: &str,
        options: StoreOptions<K, V>,
        declared_by: Option<TypeId>,
    ) -> StoreHandle<K, V> {
        let StoreOptions { in_memory, changelog, ttl, key, value, queryable } = options;
        let changelog = changelog.then(|| Arc::from(self.graph.internal_topic(name, kind)));
        if let Some(changelog) = &changelog {
            self.graph.shape.contents.entry(Arc::clone(changelog)).or_insert_with(|| Contents::of(key, value));
        }
        let spec = StoreSpec { name: name.into(), changelog, in_memory, ttl, key: key.encoding, value: value.encoding };
        let id = self.graph.add_store(self.node, spec, declared_by);
        self.graph.served.extend(queryable.map(|served| (id, served)));
        StoreHandle { id, key, value }
    }
}

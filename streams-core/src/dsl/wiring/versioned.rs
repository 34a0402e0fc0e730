//! Declaring a versioned store.

use std::any::TypeId;
use std::time::Duration;

use super::{Declare, Recipe, StoreField, StoreKind, StoreOptions};
use crate::codec::{Data, Key};
use crate::store::VersionedStore;
use crate::time::Timestamp;
use crate::topology::StoreHandle;

impl<K: Key, V: Data> StoreKind for VersionedStore<K, V> {
    type Key = K;
    type Value = V;

    fn declare_as(declare: &mut Declare, name: &str, options: StoreOptions<K, V>, by: Option<TypeId>) -> Recipe<Self> {
        let (store, retention) = declare.versions(name, options, by);
        Recipe::new(move |task| Ok(Self::new(task.store(store), retention)))
    }
}

impl<K: Key, V: Data> StoreField for VersionedStore<K, V> {
    fn declare(declare: &mut Declare, field: &str) -> Recipe<Self> {
        declare.private(field, StoreOptions::default())
    }
}

type Versions<K, V> = StoreHandle<(K, Timestamp), Option<V>>;

impl Declare<'_> {
    /// Also gives how long superseded versions are kept.
    pub(crate) fn versions<K: Key, V: Data>(
        &mut self,
        name: &str,
        options: StoreOptions<K, V>,
        declared_by: Option<TypeId>,
    ) -> (Versions<K, V>, Duration) {
        let usual = StoreOptions::<K, V>::default();
        if (options.key.encoding.name, options.value.encoding.name)
            != (usual.key.encoding.name, usual.value.encoding.name)
        {
            self.graph
                .refuse(format!("the versioned store `{name}` has its own encoding; remove `key =` and `value =`"));
        }
        if options.ttl.is_none() {
            self.graph.refuse(format!(
                "the versioned store `{name}` would keep every old value for ever; say how long with `ttl = secs(3600)`"
            ));
        }
        let StoreOptions { in_memory, changelog, queryable, .. } = options;
        let kept = StoreOptions { in_memory, changelog, queryable, ..Default::default() };
        (self.key_value(name, kept, declared_by), options.ttl.unwrap_or_default())
    }
}

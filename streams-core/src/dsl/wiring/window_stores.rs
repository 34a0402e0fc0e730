//! Declaring stores of windows and of sessions.

use std::any::TypeId;

use super::{Declare, OptionsOf, Recipe, StoreField, StoreKind, StoreOptions};
use crate::codec::{Codec, Data, Key, Ordered};
use crate::store::{Session, SessionStore, WindowStore};
use crate::time::Timestamp;
use crate::topology::StoreHandle;

macro_rules! store_kind {
    ($($store:ident by $window:ty),*) => {$(
        impl<K: Key, V: Data> StoreKind for $store<K, V> {
            type Key = (K, $window);
            type Value = V;

            fn declare_as(declare: &mut Declare, name: &str, options: OptionsOf<Self>, by: Option<TypeId>) -> Recipe<Self> {
                let store = declare.windows(name, options, by);
                Recipe::new(move |task| Ok(Self::new(task.store(store))))
            }
        }

        impl<K: Key, V: Data> StoreField for $store<K, V> {
            fn declare(declare: &mut Declare, field: &str) -> Recipe<Self> {
                declare.private(field, StoreOptions::default())
            }
        }
    )*};
}
store_kind!(WindowStore by Timestamp, SessionStore by Session);

impl Declare<'_> {
    pub(crate) fn windows<K: Key, V: Data>(
        &mut self,
        name: &str,
        options: StoreOptions<K, V>,
        by: Option<TypeId>,
    ) -> StoreHandle<K, V> {
        if options.key.encoding.name != <Ordered as Codec<()>>::NAME {
            self.graph.refuse(format!("the store `{name}` keeps its windows in order; remove its `key =`"));
        }
        // Kafka Streams has other keys in `<store>-changelog`, which a takeover must be able to copy from.
        self.logged_in("windows-changelog", name, options, by)
    }
}

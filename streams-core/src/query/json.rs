//! What `queryable` generates: a store's types, for queries and answers in JSON.

use std::ops::Bound;

use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;

use crate::codec::{Data, Key};
use crate::dsl::wiring::{StateStore, StoreKind};
use crate::error::Result;
use crate::store::{KeyValueStore, Wanted};
use crate::topology::{Asked, Plan, Served, Shown};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be served over HTTP",
    label = "a `queryable` store wraps a `KeyValueStore` or a `WindowStore`",
    note = "remove `queryable`"
)]
pub trait Queryable: StoreKind {
    fn served<S: StateStore<Inner = Self>>() -> Served;
}

#[diagnostic::do_not_recommend]
impl<K: Key, V: Data> Queryable for KeyValueStore<K, V> {
    fn served<S: StateStore<Inner = Self>>() -> Served {
        Served {
            plan: |asked, route| {
                let format = S::options().key;
                let Keys { key, from, to } = Keys::<K>::parse(asked)?;
                Ok(match key {
                    Some(key) => Plan { wanted: vec![Wanted::key(format, &key)?], placing: route.placing(&key)? },
                    None => Plan {
                        wanted: vec![Wanted::between(S::NAME, format, from.as_ref(), to.as_ref())?],
                        placing: None,
                    },
                })
            },
            show: |key, value| {
                let options = S::options();
                let (key, value) = (options.key.decode(Some(key))?, options.value.decode(Some(value))?);
                Ok(Shown { key: to_raw_value(&key)?, value: to_raw_value(&value)? })
            },
        }
    }
}

struct Keys<K> {
    key: Option<K>,
    from: Bound<K>,
    to: Bound<K>,
}

impl<K: Key> Keys<K> {
    fn parse(asked: &Asked<'_>) -> Result<Self> {
        if asked.key.is_some() && asked.from.or(asked.to).is_some() {
            return Err("give either `key`, or `from` and `to`".into());
        }
        let bound = |name, text| parse(name, text).map(|key| key.map_or(Bound::Unbounded, Bound::Included));
        Ok(Self { key: parse("key", asked.key)?, from: bound("from", asked.from)?, to: bound("to", asked.to)? })
    }
}

/// Text stands for itself wherever the type takes a string, so that `key=hello` needs no quotes.
fn parse<K: DeserializeOwned>(name: &str, text: Option<&str>) -> Result<Option<K>> {
    let Some(text) = text else { return Ok(None) };
    let key = serde_json::from_value(text.into()).or_else(|_| serde_json::from_str(text));
    Ok(Some(key.map_err(|cause| format!("`{name}` is not this store's key, as JSON: {cause}"))?))
}

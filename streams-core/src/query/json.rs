//! What `queryable` generates: a store's types, for queries and answers in JSON.

use std::ops::Bound;

use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;

use super::handle::decode;
use super::windows::window_span;
use crate::codec::{Data, Key};
use crate::dsl::wiring::{StateStore, StoreKind};
use crate::error::Result;
use crate::store::{KeyValueStore, Wanted, WindowStore};
use crate::time::Timestamp;
use crate::topology::{Asked, Plan, Served, Shown};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be served over HTTP",
    label = "a `queryable` store wraps a `KeyValueStore` or a `WindowStore`",
    note = "remove `queryable`"
)]
#[allow(missing_docs, reason = "only generated code names it")]
pub trait Queryable: StoreKind {
    fn served<S: StateStore<Inner = Self>>() -> Served;
}

#[diagnostic::do_not_recommend]
impl<K: Key, V: Data> Queryable for KeyValueStore<K, V> {
    fn served<S: StateStore<Inner = Self>>() -> Served {
        Served {
            plan: |asked, route| {
                if asked.starts.is_some() {
                    return Err(format!("store `{}` has no windows; remove `start` and `end`", S::NAME).into());
                }
                let (format, Keys { key, from, to }) = (S::options().key, Keys::<K>::parse(asked)?);
                Ok(match key {
                    Some(key) => Plan { wanted: Wanted::key(format, &key)?, placing: route.placing(&key)? },
                    None => {
                        Plan { wanted: Wanted::between(S::NAME, format, from.as_ref(), to.as_ref())?, placing: None }
                    }
                })
            },
            show: |key, value| {
                let (key, value) = decode::<S>(key, value)?;
                Ok(Shown { key: to_raw_value(&key)?, start: None, value: to_raw_value(&value)? })
            },
        }
    }
}

#[diagnostic::do_not_recommend]
impl<K: Key, V: Data> Queryable for WindowStore<K, V> {
    fn served<S: StateStore<Inner = Self>>() -> Served {
        Served {
            plan: |asked, route| {
                let Keys { key, from, to } = Keys::<K>::parse(asked)?;
                let [from, to] = [&from, &to].map(|bound| key.as_ref().map_or(bound.as_ref(), Bound::Included));
                let starts = asked.starts.clone().unwrap_or(Timestamp::MIN..=Timestamp::MAX);
                let placing = key.as_ref().map_or(Ok(None), |key| route.placing(key))?;
                Ok(Plan { wanted: window_span::<S>(from, to, &starts)?, placing })
            },
            show: |key, value| {
                let ((key, start), value) = decode::<S>(key, value)?;
                Ok(Shown { key: to_raw_value(&key)?, start: Some(start), value: to_raw_value(&value)? })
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

//! What `queryable` generates: a store's types, for queries and answers in JSON.

use std::ops::Bound::{self, Included, Unbounded};

use super::handle::decode;
use super::sessions::{overlaps, session_span};
use super::versions::{decode_version, version_at};
use super::windows::timed_span;
use crate::codec::{Data, Key};
use crate::dsl::wiring::{StateStore, StoreKind};
use crate::error::Result;
use crate::store::{KeyValueStore, SessionStore, VersionedStore, Wanted, WindowStore};
use crate::topology::{Asked, Plan, Route, Served, Shown, parse_key};

/// A kind of store that can be served over HTTP.
pub trait Queryable: StoreKind {
    /// How the `#[state_store]` `S` is served.
    fn served<S: StateStore<Inner = Self>>() -> Served;
}

impl<K: Key, V: Data> Queryable for KeyValueStore<K, V> {
    fn served<S: StateStore<Inner = Self>>() -> Served {
        Served {
            plan: |asked, route| {
                if asked.times.is_some() {
                    return Err(format!("store `{}` has no windows; remove `start` and `end`", S::NAME).into());
                }
                let (format, keys) = (S::options().key, Keys::<K>::unversioned(asked)?);
                let [from, to] = keys.bounds();
                let wanted = keys
                    .key
                    .as_ref()
                    .map_or_else(|| Wanted::between(S::NAME, format, from, to), |key| Wanted::key(format, key));
                keys.plan(wanted?, route)
            },
            show: |key, value, _| decode::<S>(key, value).and_then(|(key, value)| Shown::new(&key, &value)).map(Some),
        }
    }
}

impl<K: Key, V: Data> Queryable for WindowStore<K, V> {
    fn served<S: StateStore<Inner = Self>>() -> Served {
        Served {
            plan: |asked, route| {
                let keys = Keys::<K>::unversioned(asked)?;
                let [from, to] = keys.bounds();
                keys.plan(timed_span(S::NAME, from, to, &asked.times())?, route)
            },
            show: |key, value, asked| {
                let ((key, start), value) = decode::<S>(key, value)?;
                let shown = Shown { start: Some(start), ..Shown::new(&key, &value)? };
                Ok(asked.times().contains(&start).then_some(shown))
            },
        }
    }
}

impl<K: Key, V: Data> Queryable for SessionStore<K, V> {
    fn served<S: StateStore<Inner = Self>>() -> Served {
        Served {
            plan: |asked, route| {
                let keys = Keys::<K>::unversioned(asked)?;
                let [from, to] = keys.ends();
                keys.plan(session_span::<S>(from, to, &asked.times())?, route)
            },
            show: |key, value, asked| {
                let ((key, session), value) = decode::<S>(key, value)?;
                let shown = Shown { start: Some(session.start), end: Some(session.end), ..Shown::new(&key, &value)? };
                Ok(overlaps(session, &asked.times()).then_some(shown))
            },
        }
    }
}

impl<K: Key, V: Data> Queryable for VersionedStore<K, V> {
    fn served<S: StateStore<Inner = Self>>() -> Served {
        Served {
            plan: |asked, route| {
                let keys = Keys::<K>::parse(asked)?;
                let [from, to] = keys.bounds();
                let wanted = match (asked.at, &keys.key, &asked.times) {
                    (None, ..) => timed_span(S::NAME, from, to, &asked.times()),
                    (Some(time), Some(key), None) => version_at::<S>(key, time),
                    _ => Err("`at` needs a `key`, and no `start` or `end`".into()),
                };
                keys.plan(wanted?, route)
            },
            show: |key, value, asked| {
                let ((key, time), value) = decode_version::<S>(key, value)?;
                let shown = Shown { timestamp: Some(time), ..Shown::new(&key, &value)? };
                Ok((asked.times().contains(&time) && (value.is_some() || asked.at.is_none())).then_some(shown))
            },
        }
    }
}

struct Keys<K> {
    key: Option<K>,
    from: Option<K>,
    to: Option<K>,
}

impl<K: Key> Keys<K> {
    fn parse(asked: &Asked<'_>) -> Result<Self> {
        if asked.key.is_some() && asked.from.or(asked.to).is_some() {
            return Err("give either `key`, or `from` and `to`".into());
        }
        let parse = |name, text: Option<&str>| text.map(|text| parse_key(name, text)).transpose();
        Ok(Self { key: parse("key", asked.key)?, from: parse("from", asked.from)?, to: parse("to", asked.to)? })
    }

    fn unversioned(asked: &Asked<'_>) -> Result<Self> {
        if asked.at.is_some() { Err("this store has no versions; remove `at`".into()) } else { Self::parse(asked) }
    }

    /// The first key and the last.
    fn ends(&self) -> [Option<&K>; 2] {
        [&self.from, &self.to].map(|end| self.key.as_ref().or(end.as_ref()))
    }

    fn bounds(&self) -> [Bound<&K>; 2] {
        self.ends().map(|end| end.map_or(Unbounded, Included))
    }

    fn plan(&self, wanted: Wanted, route: &Route<'_>) -> Result<Plan> {
        Ok(Plan { wanted, placing: self.key.as_ref().map_or(Ok(None), |key| route.placing(key))? })
    }
}

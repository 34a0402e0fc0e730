//! The typed handle.

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use super::Target;
use super::target::refusal;
use crate::codec::{Data, Key};
use crate::dsl::wiring::{StateStore, StoreKind};
use crate::error::{Result, StreamsError};
use crate::runtime::Desk;
use crate::store::{KeyValueStore, Search, Wanted};
use crate::topology::StoreId;

/// The entries that are held encoded at one time.
const PAGE: usize = 10_000;
/// Without a [`Query::limit`], a larger result is an error.
const LARGEST_RESULT: usize = 100_000;
/// Of stored keys and values, in a result of several entries.
const MOST_MEBIBYTES: usize = 64;

/// Reads the committed state of the `#[state_store]` `S`, in the partitions that this instance holds.
///
/// It is cheap to clone, and its futures need no particular async runtime.
pub struct Query<S> {
    pub(super) desk: Arc<Desk>,
    pub(super) store: StoreId,
    reach: Reach,
    stale: bool,
    limit: Option<usize>,
    state: PhantomData<fn() -> S>,
}

#[derive(Clone)]
enum Reach {
    /// The key's partition, or all of them.
    Natural,
    /// The bytes of a record's key, or why it has none.
    Routed(Result<Vec<u8>, String>),
    Partition(i32),
    Local,
}

impl<S> Clone for Query<S> {
    fn clone(&self) -> Self {
        Self { desk: self.desk.clone(), reach: self.reach.clone(), ..*self }
    }
}

impl<S: StateStore> Query<S> {
    pub(crate) fn new(desk: Arc<Desk>) -> Result<Self, StreamsError> {
        let store = desk.blueprint().shape.store_named(S::NAME).map_err(StreamsError::Query)?;
        desk.blueprint().showcase.want(store);
        Ok(Self { desk, store, reach: Reach::Natural, stale: false, limit: None, state: PhantomData })
    }

    /// Reads the partition that records with this key go to: for a store whose own keys are something else.
    #[must_use]
    pub fn routed_by<R: Key>(&self, record_key: &R) -> Self {
        Self { reach: Reach::Routed(self.placing(record_key).map_err(|error| error.to_string())), ..self.clone() }
    }

    /// Reads one partition: for an input whose producer does not partition as Java's does.
    #[must_use]
    pub fn in_partition(&self, partition: i32) -> Self {
        Self { reach: Reach::Partition(partition), ..self.clone() }
    }

    /// Reads the partitions that are active on this instance, whichever they are.
    #[must_use]
    pub fn local(&self) -> Self {
        Self { reach: Reach::Local, ..self.clone() }
    }

    /// Also reads standbys, and tasks in the middle of a rebalance. Their state is committed, but may be behind.
    #[must_use]
    pub fn allow_stale(&self) -> Self {
        Self { stale: true, ..self.clone() }
    }

    /// Gives only the first `entries` of a result. Without it, a result of over 100,000 is an error.
    /// One of over 64 MiB always is.
    #[must_use]
    pub fn limit(&self, entries: usize) -> Self {
        Self { limit: Some(entries), ..self.clone() }
    }

    /// Reads the partition of `key`, unless the caller has said where to look.
    pub(super) fn by_default_routed<K: Key>(&self, key: &K) -> Self {
        if matches!(self.reach, Reach::Natural) { self.routed_by(key) } else { self.clone() }
    }

    pub(super) fn is_routable<K: Key>(&self, key: &K) -> bool {
        self.placing(key).is_ok()
    }

    /// The wanted entries that `keep` chooses, in order.
    pub(super) async fn entries(
        &self,
        wanted: Result<Wanted>,
        keep: impl Fn(&StoredKey<S>) -> bool,
    ) -> Result<Vec<(StoredKey<S>, StoredValue<S>)>, StreamsError> {
        self.collect(wanted, |key, value| Ok(Some(decode::<S>(key, value)?).filter(|(key, _)| keep(key)))).await
    }

    /// What `choose` makes of the wanted keys and values, in order.
    pub(super) async fn collect<T>(
        &self,
        wanted: Result<Wanted>,
        choose: impl Fn(&[u8], &[u8]) -> Result<Option<T>>,
    ) -> Result<Vec<T>, StreamsError> {
        let target = Target::new(&self.desk, self.store)?;
        let (partitions, most) = (self.partitions(&target)?, self.limit.unwrap_or(LARGEST_RESULT));
        let mut search = Search { wanted: wanted.map_err(StreamsError::Query)?, from: None, limit: PAGE };
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while entries.len() < most {
            search.limit = PAGE.min(most - entries.len());
            let page = target.search(&partitions, &search, self.stale).await?;
            for (position, value) in page.entries {
                let Some(entry) = choose(&position.key, &value).map_err(StreamsError::Query)? else { continue };
                entries.push(entry);
                bytes += position.key.len() + value.len();
            }
            if bytes > MOST_MEBIBYTES << 20 && entries.len() > 1 {
                return Err(refusal(format!(
                    "the result has over {MOST_MEBIBYTES} MiB; narrow the range, or lower `limit`"
                )));
            }
            let Some(next) = page.next else { return Ok(entries) };
            search.from = Some(next);
        }
        let advice = || refusal(format!("the result has over {most} entries; narrow the range, or call `limit`"));
        self.limit.map(|_| entries).ok_or_else(advice)
    }

    fn partitions(&self, target: &Target) -> Result<Vec<i32>, StreamsError> {
        let is_active_here = |partition: &i32| target.seat(*partition).active == Some(target.directory.me);
        Ok(match &self.reach {
            Reach::Natural => target.all_partitions(),
            Reach::Routed(placing) => vec![target.partition_of(placing.as_ref().map_err(|why| refusal(why.clone()))?)],
            Reach::Partition(partition) => vec![*partition],
            Reach::Local => target.all_partitions().into_iter().filter(is_active_here).collect(),
        })
    }

    fn placing<R: Key>(&self, key: &R) -> Result<Vec<u8>> {
        Ok(self.desk.blueprint().route(self.store).placing(key)?.ok_or_else(|| {
            format!(
                "records do not reach store `{}` by this key, of type `{}`; call `routed_by` with the records' key",
                S::NAME,
                type_name::<R>()
            )
        })?)
    }
}

impl<S: KeyValueState> Query<S> {
    /// The key's value. It looks in the key's own partition, unless told otherwise.
    pub async fn get(&self, key: impl Into<S::Key>) -> Result<Option<S::Value>, StreamsError> {
        let key = key.into();
        let (query, wanted) = (self.by_default_routed(&key), Wanted::key(S::options().key, &key));
        Ok(at_most_one::<S, _>(query.entries(wanted, |_| true).await?)?.map(|(_, value)| value))
    }

    /// The entries whose keys are in the range, in order. It looks in every partition, unless told otherwise.
    ///
    /// A long range is read in pages, and commits go on between them.
    pub async fn range(&self, keys: impl RangeBounds<S::Key>) -> Result<Vec<(S::Key, S::Value)>, StreamsError> {
        let wanted = Wanted::between(S::NAME, S::options().key, keys.start_bound(), keys.end_bound());
        self.entries(wanted, |_| true).await
    }
}

/// The entry of one key, from any number of partitions.
pub(super) fn at_most_one<S: StateStore, T>(mut found: Vec<T>) -> Result<Option<T>, StreamsError> {
    match found.len() {
        count @ 2.. => {
            Err(refusal(format!("{count} partitions of `{}` hold that key, each with its own value", S::NAME)))
        }
        _ => Ok(found.pop()),
    }
}

type StoredKey<S> = <<S as StateStore>::Inner as StoreKind>::Key;
type StoredValue<S> = <<S as StateStore>::Inner as StoreKind>::Value;

pub(super) fn decode<S: StateStore>(key: &[u8], value: &[u8]) -> Result<(StoredKey<S>, StoredValue<S>)> {
    let options = S::options();
    Ok((options.key.decode(Some(key))?, options.value.decode(Some(value))?))
}

/// A `#[state_store]` that wraps a [`KeyValueStore`].
pub trait KeyValueState: StateStore<Inner = KeyValueStore<Self::Key, Self::Value>> {
    /// The store's key.
    type Key: Key;
    /// The store's value.
    type Value: Data;
}

impl<K: Key, V: Data, S: StateStore<Inner = KeyValueStore<K, V>>> KeyValueState for S {
    type Key = K;
    type Value = V;
}

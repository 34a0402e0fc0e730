//! A table of which every process has all the rows.
//!
//! Its writer publishes immutable versions of a persistent map, which share most of their memory. A task takes the
//! latest once for each slice of records, so a look-up needs no lock.

use std::any::Any;
use std::sync::{Arc, PoisonError, RwLock};

use archery::ArcTK;
use foldhash::fast::RandomState;
use rpds::HashTrieMap;

use crate::codec::{Data, Format, Key};
use crate::component::Outbox;
use crate::dsl::{GraphRef, Input};
use crate::error::Result;
use crate::record::{RawRecord, TopicId};
use crate::registry::{Reading, Registry};
use crate::time::Timestamp;
use crate::topology::{Assembly, GlobalCopy, GlobalWriter, Graph, Lifecycle, NodeId, Shown, parse_key};

type Map<K, V> = HashTrieMap<K, V, ArcTK, RandomState>;

/// A whole topic as a table, in the memory of every process, so that a stream can join it on any key without a
/// repartition.
///
/// It is read to its end before any task starts. After that it follows its topic, but not in step with the streams.
pub struct GlobalTable<K, V> {
    graph: GraphRef,
    pub(crate) topic: TopicId,
    key: Format<K>,
    value: Format<Option<V>>,
}

impl<K: Key + Sync, V: Data + Sync> Input<K, Option<V>> {
    /// The latest value of each key, from all partitions. Null deletes.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let countries = input([("no", Some("Norway"))]).global_table();
    /// let homes = stream([("ann", "no")]).join_global(&countries, |_, code| code.clone(), |_, name| name.clone());
    /// assert_eq!(results(homes), [("ann", "Norway")]);
    /// ```
    pub fn global_table(&self) -> GlobalTable<K, V> {
        self.require_one_topic("global_table");
        GlobalTable { graph: self.graph.clone(), topic: self.topic, key: self.key, value: self.value }
    }
}

impl<K: Key + Sync, V: Data + Sync> GlobalTable<K, V> {
    /// Keeps the table even if nothing joins it, for [`Streams::query_global`](crate::Streams::query_global), and
    /// serves it at `/stores/<name>` if `http.address` is set.
    ///
    /// ```
    /// # use streams_core::prelude::*;
    /// fn serve(prices: Input<String, Option<i64>>) {
    ///     prices.global_table().queryable("prices");
    /// }
    /// ```
    pub fn queryable(self, name: &str) -> Self {
        self.keep(&mut self.graph.edit());
        self.graph.edit().serve_global(name, self.topic);
        self
    }

    fn keep(&self, graph: &mut Graph) {
        graph.globals.entry(self.topic).or_insert_with(|| Published::blank_of(self.key, self.value));
    }

    /// Has each process keep the table, for `node` to look rows up in.
    pub(crate) fn connect(&self, graph: &mut Graph, node: NodeId) {
        self.keep(graph);
        graph.shape.global_reads.push((node, self.topic));
    }
}

impl<K, V> Clone for GlobalTable<K, V> {
    fn clone(&self) -> Self {
        Self { graph: self.graph.clone(), ..*self }
    }
}

/// A [`GlobalTable`] as a component reads it. Declare it as a `#[global]` field, and give the table to `supplier`.
///
/// ```
/// # use streams_core::__private::example::*;
/// #[value_mapper(input = String, output = i64)]
/// struct Total {
///     #[global]
///     prices: GlobalStore<String, i64>,
/// }
///
/// impl ValueMapper for Total {
///     fn map(&self, basket: String) -> Result<i64> {
///         Ok(basket.split(' ').filter_map(|item| self.prices.get(&item.into())).sum())
///     }
/// }
///
/// let prices = input([("pear", Some(2)), ("fig", Some(5))]).global_table();
/// assert_eq!(results(stream([("ann", "pear fig")]).apply("total", Total::supplier(prices))), [("ann", 7)]);
/// ```
#[derive(Clone)]
pub struct GlobalStore<K: Key, V>(Arc<Published<K, V>>);

impl<K: Key + Sync, V: Data + Sync> GlobalStore<K, V> {
    /// The key's latest value.
    pub fn get(&self, key: &K) -> Option<V> {
        self.0.latest.read().unwrap_or_else(PoisonError::into_inner).as_ref()?.get(key).cloned()
    }

    /// Shows `visit` every row, in no order, as they were when it was called.
    pub fn for_each(&self, mut visit: impl FnMut(&K, &V)) {
        self.0.latest().iter().flatten().for_each(|(key, value)| visit(key, value));
    }

    pub(crate) fn open(task: &Assembly, topic: TopicId) -> Self {
        Self(task.global(topic))
    }
}

pub(crate) struct Published<K: Key, V> {
    key: Format<K>,
    value: Format<Option<V>>,
    latest: RwLock<Option<Map<K, V>>>,
}

impl<K: Key + Sync, V: Data + Sync> Published<K, V> {
    fn blank_of(key: Format<K>, value: Format<Option<V>>) -> Arc<dyn GlobalCopy> {
        Arc::new(Self { key, value, latest: RwLock::new(None) })
    }

    /// The same table with its types, if they are these.
    pub fn of(table: &Arc<dyn GlobalCopy>) -> Option<&Self> {
        (&**table as &dyn Any).downcast_ref()
    }

    pub fn latest(&self) -> Option<Map<K, V>> {
        self.latest.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl<K: Key + Sync, V: Data + Sync> GlobalCopy for Published<K, V> {
    fn blank(&self) -> Arc<dyn GlobalCopy> {
        Self::blank_of(self.key, self.value)
    }

    fn writer(self: Arc<Self>, registry: Option<&Arc<Registry>>) -> Box<dyn GlobalWriter> {
        let (key, value) = (Reading::new(self.key, registry), Reading::new(self.value, registry));
        Box::new(Writer { key, value, rows: Map::default(), published: self })
    }

    fn is_loaded(&self) -> bool {
        self.latest().is_some()
    }

    fn show(&self, key: &str) -> Result<Option<Shown>> {
        let key: K = parse_key("key", key)?;
        self.latest().and_then(|rows| rows.get(&key).map(|value| Shown::new(&key, value))).transpose()
    }
}

struct Writer<K: Key, V> {
    key: Reading<K>,
    value: Reading<Option<V>>,
    rows: Map<K, V>,
    published: Arc<Published<K, V>>,
}

impl<K: Key, V> GlobalWriter for Writer<K, V> {
    fn apply(&mut self, record: &RawRecord<'_>) -> Result<()> {
        let key = self.key.decode(record.key, "key")?;
        match self.value.decode(record.value, "value")? {
            Some(value) => self.rows.insert_mut(key, value),
            None => drop(self.rows.remove_mut(&key)),
        }
        Ok(())
    }

    fn publish(&mut self) {
        let replaced = self.published.latest.write().unwrap_or_else(PoisonError::into_inner).replace(self.rows.clone());
        // Freed outside the lock.
        drop(replaced);
    }
}

/// One task's view of a global table.
pub(crate) struct Snapshot<K: Key, V> {
    published: Arc<Published<K, V>>,
    rows: Option<Map<K, V>>,
    taken_at: Timestamp,
}

impl<K: Key + Sync, V: Data + Sync> Snapshot<K, V> {
    pub fn open(task: &Assembly, topic: TopicId) -> Self {
        Self { published: task.global(topic), rows: None, taken_at: Timestamp::MIN }
    }

    /// `wall` is the task's wall clock, which moves only between slices.
    #[inline]
    pub fn get(&mut self, key: &K, wall: Timestamp) -> Option<&V> {
        if self.rows.is_none() || self.taken_at != wall {
            (self.rows, self.taken_at) = (self.published.latest(), wall);
        }
        self.rows.as_ref()?.get(key)
    }
}

impl<K: Key, V> Lifecycle for Snapshot<K, V> {
    /// Lets go of its version, which an idle task would otherwise keep in memory.
    fn flush(&mut self, _: &mut dyn Outbox) -> Result<()> {
        self.rows = None;
        Ok(())
    }
}

//! Bringing equal keys together, through an internal topic.

use std::sync::Arc;

use super::placement::Rule;
use super::{GraphRef, Input, Placement, Stream};
use crate::codec::{Binary, Data, Format, Key, Ordered, partitioning_bytes};
use crate::component::{Encoder, Target};
use crate::topology::{Contents, Edge, Place, Shared, TopicId, TopicRole, edge};

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Sends each record to the task of its key, through the topic `<application.id>-<name>-repartition`.
    /// The runtime creates the topic, and purges what has been processed.
    ///
    /// Operators with state do this by themselves when the key may have changed. Call it to share one
    /// repartition between several of them, or when the input's producer did not partition by key.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let by_city = stream([("ann", "Oslo"), ("bo", "Oslo")]).map(|user, city| (city, user)).repartition("by-city");
    /// assert_eq!(rows(by_city.group_by_key().count("users")), [("Oslo", 2)]);
    /// ```
    pub fn repartition(self, name: &str) -> Self
    where
        K: Key,
        V: Data,
    {
        let internal = Internal::new(&self.graph, name);
        self.through(internal, partitioning_bytes)
    }

    /// Like [`repartition`](Self::repartition), and the topic has this many partitions, so that as many tasks
    /// share the work behind it. The number cannot change later.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let spread = stream([("a", 1), ("b", 2), ("a", 3)]).repartition_into("spread", 8);
    /// assert_eq!(rows(spread.group_by_key().sum("totals", |amount| *amount)), [("a", 4), ("b", 2)]);
    /// ```
    pub fn repartition_into(self, name: &str, partitions: i32) -> Self
    where
        K: Key,
        V: Data,
    {
        let internal = Internal::new(&self.graph, name);
        if partitions < 1 {
            self.graph.edit().refuse(format!("the repartition `{name}` needs at least 1 partition"));
        }
        self.graph.edit().shape.chosen_counts.insert(internal.topic, partitions);
        self.through(internal, partitioning_bytes)
    }

    /// Like [`repartition`](Self::repartition), but only `part` of the key chooses the task. So one processor's
    /// store holds all the keys that share that part, and can scan them.
    ///
    /// Aggregates and queries follow this placement. A join repartitions by the whole key again.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let sales = stream([("oslo/pear", 1), ("oslo/fig", 2), ("oslo/pear", 3)]);
    /// let by_shop = sales.repartition_by("by-shop", |key| key.split('/').next().map(String::from));
    /// assert_eq!(rows(by_shop.group_by_key().count("sales")), [("oslo/fig", 1), ("oslo/pear", 2)]);
    /// ```
    pub fn repartition_by<P: Key>(self, name: &str, part: impl Fn(&K) -> P + Shared) -> Self
    where
        K: Key,
        V: Data,
    {
        let (internal, part) = (Internal::new(&self.graph, name), Arc::new(part));
        let place = move |key: &K, bytes: &mut Vec<u8>| partitioning_bytes(&part(key), bytes);
        let moved = self.through(internal, place.clone());
        moved.graph.edit().routing.place_by(internal.topic, place);
        moved.graph.edit().shape.arrange_topic(internal.topic, "keys placed by a part");
        Self { placement: Placement::Placed(Rule::Unknown), ..moved }
    }
}

impl<K: Key, V: Data> Stream<K, V> {
    fn through(self, internal: Internal<K, V>, place: impl Place<K> + Clone) -> Self {
        self.add_sink("repartition", internal.topic);
        self.outlet.attach(move |_| Ok(internal.writer_by(place.clone())));
        internal.read(&self.graph)
    }
}

/// A topic that the runtime creates and purges.
pub(crate) struct Internal<K, V> {
    pub topic: TopicId,
    pub key: Format<K>,
    pub value: Format<V>,
}

impl<K, V> Clone for Internal<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Internal<K, V> {}

impl<K: Key, V: Data> Internal<K, V> {
    pub fn new(graph: &GraphRef, name: &str) -> Self {
        let (key, value, mut graph) = (Format::of::<Ordered>(), Format::of::<Binary>(), graph.edit());
        let name = graph.internal_topic(name, "repartition");
        graph.shape.contents.insert(name.as_str().into(), Contents::of(key, value));
        Self { topic: graph.add_topic(&name, TopicRole::Repartition, key.encoding, value.encoding), key, value }
    }

    /// The topic that an earlier [`Self::new`] made with this name and these types.
    pub fn existing(graph: &GraphRef, name: &str) -> Option<Self> {
        let graph = graph.edit();
        let name = graph.internal_topic(name, "repartition");
        let topic = TopicId(graph.shape.topics.iter().position(|topic| *topic.name == *name)?);
        Some(Self { topic, key: Format::of::<Ordered>(), value: Format::of::<Binary>() })
    }

    /// Writes each record to the partition of its key.
    pub fn writer(self) -> Edge<K, V> {
        self.writer_by(partitioning_bytes)
    }

    fn writer_by(self, place: impl Place<K>) -> Edge<K, V> {
        let (Self { topic, key, value }, mut encoder, mut placing) = (self, Encoder::default(), Vec::new());
        edge(move |record, out| {
            place(&record.key, &mut placing)?;
            out.send(Target::PlacedBy(topic, &placing), &encoder.encode(key, value, record)?)
        })
    }

    pub fn read(self, graph: &GraphRef) -> Stream<K, V> {
        let Self { topic, key, value } = self;
        let input = Input { graph: graph.clone(), topic, key, value, time: Default::default() };
        Stream { placement: Placement::Repartitioned, ..input.stream() }
    }
}

//! Adds a source to a topology.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::Declare;
use crate::codec::Format;
use crate::component::{Encoder, Identity, Source, SourceTypes};
use crate::dsl::{Input, Supplier};
use crate::error::Result;
use crate::record::{Record, TopicId};
use crate::time::Timestamp;
use crate::topology::{Assembly, ByteBatch, ByteSource, Feeder, Graph, TopicRole};

impl<K: 'static, V: 'static> Input<K, V> {
    /// Has a `#[source]` write to this topic, in each instance of the application. `name` prefixes its settings and
    /// its metrics.
    ///
    /// ```
    /// use streams_core::prelude::*;
    ///
    /// #[source(output = (String, i64))]
    /// struct Countdown {
    ///     #[setting(default = 3)]
    ///     from: i64,
    /// }
    ///
    /// impl Source for Countdown {
    ///     async fn next(&mut self) -> Result<Option<Vec<Record<String, i64>>>> {
    ///         let now = std::time::SystemTime::now().into();
    ///         Ok((self.from > 0).then(|| vec![Record::new("rocket".into(), self.from, now)]))
    ///     }
    ///
    ///     async fn acknowledge(&mut self) -> Result<()> {
    ///         self.from -= 1;
    ///         Ok(())
    ///     }
    /// }
    ///
    /// #[topology(application_id = "launch")]
    /// struct App {
    ///     #[topic("ticks")]
    ///     ticks: Input<String, i64>,
    ///     #[topic("odd")]
    ///     odd: Output<String, i64>,
    /// }
    ///
    /// impl Topology for App {
    ///     fn build(self) -> Result<()> {
    ///         let ticks = self.ticks.fed_by("countdown", Countdown::supplier());
    ///         ticks.stream().filter(|_, tick| tick % 2 == 1).to(self.odd);
    ///         Ok(())
    ///     }
    /// }
    ///
    /// # fn main() -> Result<()> {
    /// let mut driver = TestDriver::<App>::new()?;
    /// driver.run_sources()?;
    /// assert_eq!(driver.take(App::ODD)?, [("rocket".into(), 3), ("rocket".into(), 1)]);
    /// # Ok(())
    /// # }
    /// ```
    #[must_use = "call `stream` or `table` on it"]
    pub fn fed_by<S: Source<Key = K, Value = V>>(self, name: &str, supplier: Supplier<S>) -> Self {
        if self.topics().len() > 1 || self.graph.edit().shape.is_pattern(self.topic) {
            self.graph.edit().refuse(format!("the source `{name}` needs one topic to write, not a list or a pattern"));
        }
        feed(&mut self.graph.edit(), self.topic, (self.key, self.value), name, supplier);
        self
    }
}

type Formats<S> = (Format<<S as SourceTypes>::Key>, Format<<S as SourceTypes>::Value>);

pub(crate) fn feed<S: Source>(
    graph: &mut Graph,
    topic: TopicId,
    formats: Formats<S>,
    name: &str,
    supplier: Supplier<S>,
) {
    graph.claim_name(name);
    if formats.0.encoding.has_schema() || formats.1.encoding.has_schema() {
        graph.refuse(format!("the source `{name}` cannot use the Schema Registry; give its records another codec"));
    }
    // Only stores and outputs use the node, and a source has neither.
    let recipe = (supplier.0)(&mut Declare { node: graph.next_node(), graph, name });
    let is_internal = graph.shape.topic(topic).role == TopicRole::Repartition;
    let identity = Identity::of::<S>(name, 0);
    let make = Box::new(move |place: &mut Assembly| {
        Ok(Box::new(Encoded { source: recipe.make(place)?, identity: identity.clone(), formats, is_internal })
            as Box<dyn ByteSource>)
    });
    graph.shape.fed.push((topic, name.to_owned()));
    graph.feeders.push(Arc::new(Feeder { name: name.to_owned(), topic, make }));
}

struct Encoded<S: Source> {
    source: S,
    identity: Identity,
    formats: Formats<S>,
    /// In an internal topic a null key marks a watermark, so an empty one stands in for it.
    is_internal: bool,
}

impl<S: Source> Encoded<S> {
    fn encode(&self, records: Vec<Record<S::Key, S::Value>>) -> Result<ByteBatch> {
        let (mut encoder, (key, value), null) = (Encoder::default(), self.formats, self.is_internal.then(Vec::new));
        let own =
            |key: Option<&[u8]>, value: Option<&[u8]>| (key.map(Vec::from).or(null.clone()), value.map(Vec::from));
        let encode = |record: Record<_, _>| match record.timestamp {
            Timestamp(time @ ..0) => Err(format!("a record's timestamp, {time}, is negative").into()),
            _ => Ok(encoder.encode(key, value, record)?.map(own)),
        };
        records.into_iter().map(encode).collect()
    }
}

impl<S: Source> ByteSource for Encoded<S> {
    fn init(&mut self) -> LocalBoxFuture<'_, Result<()>> {
        async { self.source.init(&self.identity).await }.boxed_local()
    }

    fn next(&mut self) -> LocalBoxFuture<'_, Result<Option<Result<ByteBatch>>>> {
        async { Ok(self.source.next().await?.map(|records| self.encode(records))) }.boxed_local()
    }

    fn acknowledge(&mut self) -> LocalBoxFuture<'_, Result<()>> {
        async { self.source.acknowledge().await }.boxed_local()
    }

    fn close(&mut self) -> LocalBoxFuture<'_, ()> {
        async { self.source.close().await }.boxed_local()
    }
}

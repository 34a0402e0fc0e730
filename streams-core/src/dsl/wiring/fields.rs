//! Filling the fields of a `#[topology]` struct.

use std::marker::PhantomData;

use super::{Metric, Setting};
use crate::codec::Format;
use crate::component::Output;
use crate::dsl::{GraphRef, Input};
use crate::error::Result;
use crate::record::TopicId;
use crate::topology::TopicRole;

/// What `#[topology]` generates.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not declared as a topology",
    note = "add `#[topology(application_id = \"...\")]` to the struct"
)]
pub trait Declaration: Sized + 'static {
    /// Used unless `application.id` is set.
    const APPLICATION_ID: &'static str;

    fn declare(fields: &mut Fields) -> Result<Self>;
}

/// Names one `#[topic]` field of the topology `A`, as in `App::PULL_REQUESTS`. `P` is the field's type.
pub struct Topic<A, P: Port> {
    pub(crate) field: &'static str,
    pub(crate) key: Format<P::Key>,
    pub(crate) value: Format<P::Value>,
    application: PhantomData<fn() -> A>,
}

impl<A, P: Port> Topic<A, P> {
    #[doc(hidden)]
    pub const fn new(field: &'static str, key: Format<P::Key>, value: Format<P::Value>) -> Self {
        Self { field, key, value, application: PhantomData }
    }
}

impl<A, P: Port> Clone for Topic<A, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, P: Port> Copy for Topic<A, P> {}

/// The type of a `#[topic]` field.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a topic", label = "use `Input<K, V>` or `Output<K, V>`")]
pub trait Port: Sized {
    type Key;
    type Value;

    fn open<A>(fields: &mut Fields, topic: Topic<A, Self>, name: &str) -> Self;
}

impl<K, V> Port for Input<K, V> {
    type Key = K;
    type Value = V;

    fn open<A>(fields: &mut Fields, topic: Topic<A, Self>, name: &str) -> Self {
        let names = fields.renamed(topic.field, name);
        let id = fields.graph.edit().add_input(&names, topic.field, topic.key.encoding, topic.value.encoding);
        Self { graph: fields.graph.clone(), topic: id, key: topic.key, value: topic.value, time: Default::default() }
    }
}

impl<K, V> Port for Output<K, V> {
    type Key = K;
    type Value = V;

    fn open<A>(fields: &mut Fields, topic: Topic<A, Self>, name: &str) -> Self {
        let id = fields.add_topic(topic, name, TopicRole::Output { field: topic.field });
        Self { topic: id, key: topic.key, value: topic.value }
    }
}

/// The source of a topology's field values.
pub struct Fields {
    pub(crate) graph: GraphRef,
}

impl Fields {
    /// The topic is `name`, unless the setting `topic.<field>` says otherwise.
    pub fn topic<A, P: Port>(&mut self, topic: Topic<A, P>, name: &str) -> P {
        P::open(self, topic, name)
    }

    /// The error is only a signal to stop: the report of all bad settings replaces it.
    pub fn setting<T: Setting>(&mut self, name: &str, default: Option<&str>) -> Result<T> {
        Ok(self.graph.edit().config.parse(name, default).ok_or_else(|| format!("bad setting `{name}`"))?)
    }

    pub fn metric<T: Metric>(&mut self, name: &str) -> T {
        T::from_counter(self.graph.edit().metrics.register(name))
    }

    fn add_topic<A, P: Port>(&mut self, topic: Topic<A, P>, name: &str, role: TopicRole) -> TopicId {
        let name = self.renamed(topic.field, name);
        let mut graph = self.graph.edit();
        let name = name.replace("{application.id}", &graph.settings.application_id);
        graph.add_topic(&name, role, topic.key.encoding, topic.value.encoding)
    }

    fn renamed(&mut self, field: &str, name: &str) -> String {
        self.graph.edit().config.text(&format!("topic.{field}")).unwrap_or_else(|| name.to_owned())
    }
}

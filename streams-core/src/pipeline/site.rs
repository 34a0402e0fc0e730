//! One use of a component, while its pipeline is compiled.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::message::{BODY_IN, KEY, Messages, decode_body};
use crate::codec::Message;
use crate::component::Source;
use crate::dsl::wiring::feed;
use crate::dsl::{Component, GraphRef, Stream, Supplier};
use crate::error::Result;
use crate::record::Record;
use crate::topology::{Junction, TopicRole};

pub struct Site<'a> {
    pub(super) graph: GraphRef,
    pub(super) id: &'a str,
    /// The settings in the JSON.
    pub(super) written: &'a BTreeMap<String, String>,
    pub(super) is_counted: bool,
    /// The metric of its time, if that is asked for.
    pub(super) timer: Option<String>,
    /// Once the timer has been started: how much of its time was spent downstream.
    pub(super) downstream: Cell<Option<Junction<Duration>>>,
}

/// What generated code calls.
impl Site<'_> {
    /// It feeds the internal topic `<application.id>-<id>-source`.
    pub fn source<S: Source<Key: Message, Value: Message>>(&self, supplier: Supplier<S>) -> Messages {
        let mut graph = self.graph.edit();
        let name = graph.internal_topic(self.id, "source");
        let topic = graph.add_topic(&name, TopicRole::Repartition, KEY.encoding, BODY_IN.encoding);
        feed(&mut graph, topic, (S::Key::FORMAT, S::Value::FORMAT), self.id, supplier);
        drop(graph);
        self.read(topic)
    }

    pub fn direct<C, K: Message, V: Message, K2: Message, V2: Message>(
        &self,
        messages: Messages,
        supplier: Supplier<C>,
    ) -> Messages
    where
        C: Component<K, V, Output = Stream<K2, V2>>,
    {
        self.encoded(self.decoded(messages).apply(self.id, supplier))
    }

    pub fn delayed<C, V: Message, K2: Message, V2: Message>(
        &self,
        messages: Messages,
        supplier: Supplier<C>,
    ) -> Messages
    where
        C: Component<(), Vec<V>, Output = Stream<K2, V2>>,
    {
        self.refuse_schemas::<(), V>();
        // Only now can a bad message still be told from the others.
        let id = self.id.to_owned();
        let checked = messages.stateless("check", move |record, next, out| {
            decode_body::<V>(&record.value, &id)?;
            next.push(record, out)
        });
        let id = self.id.to_owned();
        let batches = self.hold(checked).stateless("decode", move |Record { value, timestamp, .. }, next, out| {
            let batch = value.iter().map(|body| decode_body(body, &id)).collect::<Result<Vec<V>>>()?;
            next.push(Record::new((), batch, timestamp), out)
        });
        self.encoded(batches.apply(self.id, supplier))
    }

    pub fn emitter<C: Component<K, V, Output = ()>, K: Message, V: Message>(
        &self,
        messages: Messages,
        supplier: Supplier<C>,
    ) {
        self.decoded(messages).apply(self.id, supplier);
        self.show_emitter_metrics();
    }
}

/// The settings of built-in components. Mistakes are reported together, once the whole pipeline is compiled.
impl Site<'_> {
    pub(super) fn setting<T: DeserializeOwned>(&self, name: &str, default: Option<&str>) -> Option<T> {
        self.graph.edit().config.parse(&format!("{}.{name}", self.id), default)
    }

    /// Trimmed, and `None` if it is blank.
    pub(super) fn optional(&self, name: &str) -> Option<String> {
        self.graph.edit().config.text(&format!("{}.{name}", self.id)).filter(|text| !text.is_empty())
    }

    /// Trimmed, and `None` once it has been reported as missing or blank.
    pub(super) fn required(&self, name: &str) -> Option<String> {
        let text = self.optional(name);
        if text.is_none() && self.setting::<String>(name, None).is_some() {
            self.refuse(name, "it must not be blank");
        }
        text
    }

    pub(super) fn refuse(&self, name: &str, why: impl Display) {
        self.graph.edit().config.refuse(&format!("{}.{name}", self.id), why);
    }
}

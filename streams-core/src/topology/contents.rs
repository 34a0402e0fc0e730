//! What an internal topic's bytes mean, so that a later build can tell whether it would read them alike.

use std::sync::Arc;

use super::{Shape, StoreId, TopicId};
use crate::codec::{Data, Format, Typing};

#[derive(Clone, Debug)]
pub(crate) struct Contents {
    pub key: Typing,
    pub value: Typing,
    /// Whatever else the entries depend on, in words, such as `windows of 1m`. It is recorded and compared.
    pub arrangement: Option<String>,
}

impl Contents {
    pub fn of<K: Data, V: Data>(key: Format<K>, value: Format<V>) -> Self {
        Self { key: Typing::of::<K>(key.encoding), value: Typing::of::<V>(value.encoding), arrangement: None }
    }
}

impl Shape {
    /// `None` if the store has no changelog.
    pub fn contents_mut(&mut self, store: StoreId) -> Option<&mut Contents> {
        self.contents.get_mut(self.stores[store.0].changelog.as_ref()?)
    }

    /// Says that a repartition topic does not place keys in the usual way.
    pub fn arrange_topic(&mut self, topic: TopicId, arrangement: &str) {
        let contents = self.contents.get_mut(&self.topics[topic.0].name);
        contents.into_iter().for_each(|contents| contents.arrangement = Some(arrangement.to_owned()));
    }

    pub fn store_logged_in(&self, topic: &str) -> Option<StoreId> {
        self.stores.iter().position(|store| store.changelog.as_deref() == Some(topic)).map(StoreId)
    }

    /// The topics whose offsets are committed with the store's changes.
    pub fn task_inputs(&self, store: StoreId) -> impl Iterator<Item = &Arc<str>> {
        let part = self.subtopologies.iter().filter(move |part| part.stores.contains(&store));
        part.flat_map(|part| &part.sources).map(|&source| &self.topic(source).name)
    }
}

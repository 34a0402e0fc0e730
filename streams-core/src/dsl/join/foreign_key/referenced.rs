//! The side that is referred to: it keeps each row with its subscribers, and tells them of every change.

use serde::{Deserialize, Serialize};

use super::{Answer, Subscription};
use crate::codec::{Data, Key};
use crate::component::{Encoder, Outbox, Target};
use crate::dsl::Stream;
use crate::dsl::repartition::Internal;
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::store::{KeyValueStore, Row};
use crate::time::Timestamp;
use crate::topology::{Assembly, edge};

#[derive(Clone, Serialize, Deserialize)]
struct Referenced<T> {
    row: Option<T>,
    /// The partitions of the tasks that have a copy.
    subscribers: Vec<i32>,
}

pub(super) fn serve<F: Key, T: Data>(
    join: &str,
    changes: Stream<F, Option<T>>,
    subscriptions: Internal<F, Subscription>,
    answers: Internal<F, Answer<T>>,
) {
    let name = format!("{join}-right");
    let changes = changes.by_standard_key(&name);
    let subscriptions = subscriptions.read(&changes.graph);
    let server: Stream<F, T> = changes.child_with(subscriptions.node, "answer");
    let store = server.declare(&name, |declare| {
        declare.graph.node(server.node).writes.push(answers.topic);
        declare.key_value(&name, Default::default(), None)
    });
    let open = move |task: &mut Assembly| Server { store: task.store(store), answers, encoder: Encoder::default() };
    changes.outlet.attach(move |task| {
        let mut server = open(task);
        Ok(edge(move |record, out| server.change(record, out)))
    });
    subscriptions.outlet.attach(move |task| {
        let mut server = open(task);
        Ok(edge(move |record, out| server.subscribe(record, out)))
    });
}

struct Server<F, T> {
    store: KeyValueStore<F, Referenced<T>>,
    answers: Internal<F, Answer<T>>,
    encoder: Encoder,
}

impl<F: Key, T: Data> Server<F, T> {
    fn change(&mut self, change: Record<F, Option<T>>, out: &mut dyn Outbox) -> Result<()> {
        let Record { key, value, timestamp, headers } = change;
        let told = self.alter(&key, |entry, since| {
            (entry.row, *since) = (value, timestamp);
            (!entry.subscribers.is_empty()).then(|| entry.clone())
        })?;
        let Some(Referenced { row, subscribers }) = told else { return Ok(()) };
        self.answer(&subscribers, Record { key, value: (row, timestamp), timestamp, headers }, out)
    }

    fn subscribe(&mut self, request: Record<F, Subscription>, out: &mut dyn Outbox) -> Result<()> {
        let Record { key, value, timestamp, .. } = request;
        match value {
            Subscription::Start(partition) => {
                let answer = self.alter(&key, |entry, since| {
                    if !entry.subscribers.contains(&partition) {
                        entry.subscribers.push(partition);
                    }
                    (entry.row.clone(), *since)
                })?;
                // Dated as the request, so that it takes its turn as soon as it arrives.
                self.answer(&[partition], Record::new(key, answer, timestamp), out)
            }
            Subscription::End(partition) => {
                self.alter(&key, |entry, _| entry.subscribers.retain(|it| *it != partition))
            }
        }
    }

    /// `change` also gets the row's timestamp. An entry with neither a row nor a subscriber is deleted.
    fn alter<R>(&mut self, key: &F, change: impl FnOnce(&mut Referenced<T>, &mut Timestamp) -> R) -> Result<R> {
        self.store.modify(key, Headers::default(), |Row { value, timestamp, .. }| {
            let result = change(value.get_or_insert(Referenced { row: None, subscribers: Vec::new() }), timestamp);
            value.take_if(|entry| entry.row.is_none() && entry.subscribers.is_empty());
            result
        })
    }

    fn answer(&mut self, partitions: &[i32], answer: Record<F, Answer<T>>, out: &mut dyn Outbox) -> Result<()> {
        let encoded = self.encoder.encode(self.answers.key, self.answers.value, answer)?;
        partitions
            .iter()
            .try_for_each(|&partition| out.send(Target::Partition(self.answers.topic, partition), &encoded))
    }
}

//! The metrics that the `attach` flags ask for. Without a flag, nothing is added to the topology.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::Site;
use super::message::Messages;
use crate::dsl::Stream;
use crate::error::Result;
use crate::metrics::catalog::{CALL_TIME, COMPONENT_TIME, OPERATOR_EVENTS};
use crate::topology::{Assembly, Junction, edge};

/// Counts them as `<owner>.messages.<event>`.
pub(super) fn counted(messages: Messages, owner: &str, event: &'static str) -> Messages {
    let (output, operator): (Messages, _) = (messages.child("count"), format!("{owner}.messages"));
    output.graph.edit().metrics.series(&OPERATOR_EVENTS, [&operator, &event]);
    let outlet = output.outlet.clone();
    messages.outlet.attach(move |task| {
        let (mut next, tally) = (outlet.build(task)?, task.scope.tallies.open(&OPERATOR_EVENTS, [&operator, &event]));
        Ok(edge(move |record, out| next.push(record, out).map(|()| tally.add(1))))
    });
    output
}

impl Site<'_> {
    pub(super) fn count(&self, messages: Messages) -> Messages {
        if self.is_counted { counted(messages, &format!("component.{}", self.id), "count") } else { messages }
    }

    /// An emitter already counts what it has finished, and times its batches.
    pub(super) fn show_emitter_metrics(&self) {
        let (metrics, id) = (&self.graph.edit().metrics, self.id);
        if self.is_counted {
            let finished = metrics.register(&format!("{id}.messages"));
            metrics.alias(&OPERATOR_EVENTS, [&format_args!("component.{id}.messages"), &"count"], finished);
        }
        self.timer.iter().for_each(|name| metrics.alias(&COMPONENT_TIME, [name], metrics.series(&CALL_TIME, [&id])));
    }

    /// Times what follows, up to [`Self::stop_timer`].
    pub(super) fn start_timer<K: 'static, V: 'static>(&self, records: Stream<K, V>) -> Stream<K, V> {
        let Some(name) = &self.timer else { return records };
        let times = self.graph.edit().metrics.series(&COMPONENT_TIME, [name]);
        let output = records.child("start_timer");
        let (outlet, junction) = (output.outlet.clone(), Junction::of(output.node));
        self.downstream.set(Some(junction));
        records.outlet.attach(move |task| {
            let (downstream, mut next, times) = (shared(task, junction)?, outlet.build(task)?, times.clone());
            Ok(edge(move |record, out| {
                downstream.take();
                let began = Instant::now();
                next.push(record, out)?;
                times.observe(began.elapsed().saturating_sub(downstream.take()));
                Ok(())
            }))
        });
        output
    }

    pub(super) fn stop_timer(&self, messages: Messages) -> Messages {
        let Some(junction) = self.downstream.take() else { return messages };
        let output: Messages = messages.child("stop_timer");
        let outlet = output.outlet.clone();
        messages.outlet.attach(move |task| {
            let (downstream, mut next) = (shared(task, junction)?, outlet.build(task)?);
            Ok(edge(move |record, out| {
                let began = Instant::now();
                next.push(record, out).map(|()| *downstream.borrow_mut() += began.elapsed())
            }))
        });
        output
    }
}

fn shared(task: &mut Assembly, junction: Junction<Duration>) -> Result<Rc<RefCell<Duration>>> {
    task.junction(junction, |_| Ok(Rc::default()))
}

//! From a plan to an ordinary topology. Queues become edges, so they cost nothing and hold nothing.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Site;
use super::builtin::kafka;
use super::message::Messages;
use super::meters::counted;
use super::plan::{Plan, Step};
use super::refusal::{Code, Refusal};
use super::registry::{Kind, Wiring};
use crate::config::{Config, SettingsReader};
use crate::dsl::GraphRef;
use crate::topology::{Blueprint, Graph, edge};

/// Names the JSON file.
pub(super) const FILE: &str = "pipeline.file";

impl Plan {
    /// The `application.id`, unless that is set.
    pub fn application_id(&self, config: &Config) -> String {
        kafka::group(self, &mut SettingsReader::new(config.clone().or(self.settings()))).unwrap_or(self.id.clone())
    }

    /// A component's settings are `<id>.<name>`, and `config` overrides them. It does no I/O.
    pub fn compile(&self, config: Config) -> Result<Arc<Blueprint>, Refusal> {
        let (application_id, config) = (self.application_id(&config), config.or(self.settings()));
        let implied = kafka::runtime_settings(self, &mut SettingsReader::new(config.clone()));
        let mut graph = Graph::new(SettingsReader::new(config.or(implied)), &application_id);
        graph.config.text(FILE);
        for (key, _) in self.written() {
            if graph.config.has_asked_for(&key) {
                graph.config.refuse(&key, "that is one of the runtime's own; give the component another `id`");
            }
        }
        let graph = GraphRef::new(graph);
        self.connect(&graph);
        graph.take().finish().map(Arc::new).map_err(|error| Code::ComponentInitializationFailed.because(error))
    }

    fn written(&self) -> impl Iterator<Item = (String, &String)> {
        self.steps.iter().flat_map(|it| it.settings.iter().map(|(name, text)| (format!("{}.{name}", it.id), text)))
    }

    fn settings(&self) -> Config {
        self.written().fold(Config::default(), |config, (key, text)| config.set(&key, text))
    }

    fn connect(&self, graph: &GraphRef) {
        let mut written = BTreeMap::<&str, Messages>::new();
        let mut shares = BTreeMap::<&str, std::vec::IntoIter<Messages>>::new();
        for step in &self.steps {
            let input = step.from.as_deref().and_then(|queue| {
                shares.extend(written.remove(queue).map(|messages| (queue, self.open(queue, messages).into_iter())));
                shares.get_mut(queue)?.next()
            });
            if let Some((output, queue)) = step.wire(graph, input).zip(step.to.as_deref()) {
                let merged = written.remove(queue).into_iter().fold(output, |output, earlier| earlier.merge(output));
                written.insert(queue, merged);
            }
        }
    }

    /// A stream for each reader of a queue.
    fn open(&self, queue: &str, mut messages: Messages) -> Vec<Messages> {
        for (is_wanted, event) in [(self.queues[queue].counts_in, "in"), (self.queues[queue].counts_out, "out")] {
            if is_wanted {
                messages = counted(messages, &format!("queue.{queue}"), event);
            }
        }
        deal(messages, self.steps.iter().filter(|step| step.from.as_deref() == Some(queue)).count())
    }
}

impl Step {
    fn wire(&self, graph: &GraphRef, input: Option<Messages>) -> Option<Messages> {
        let timer = if self.component.kind() == Kind::Emitter { "emit.duration" } else { "timer" };
        let timer = self.is_timed.then(|| format!("component.{}.messages.{timer}", self.id));
        let site = &Site {
            graph: graph.clone(),
            id: &self.id,
            written: &self.settings,
            is_counted: self.is_counted,
            timer,
            downstream: Cell::default(),
        };
        match self.component.wiring {
            Wiring::Source(wire) => Some(site.count(wire(site))),
            Wiring::Direct(wire) => Some(site.stop_timer(wire(site.start_timer(site.count(input?)), site))),
            // Its timer starts at each release.
            Wiring::Delayed(wire) => Some(site.stop_timer(wire(site.count(input?), site))),
            Wiring::Emitter(wire) => {
                wire(input?, site);
                None
            }
        }
    }
}

/// Each message goes to one reader, and they take turns.
fn deal(messages: Messages, readers: usize) -> Vec<Messages> {
    if readers == 1 {
        return vec![messages];
    }
    let shares: Vec<Messages> = (0..readers).map(|_| messages.child("share")).collect();
    let outlets: Vec<_> = shares.iter().map(|share| share.outlet.clone()).collect();
    messages.outlet.attach(move |task| {
        let mut edges = outlets.iter().map(|outlet| outlet.build(task)).collect::<Result<Vec<_>, _>>()?;
        let mut turn = readers - 1;
        Ok(edge(move |record, out| {
            turn = (turn + 1) % readers;
            edges[turn].push(record, out)
        }))
    });
    shares
}

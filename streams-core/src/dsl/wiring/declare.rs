//! A component's fields are declared once, so that mistakes show before anything starts, and made for each task.

use super::{Metric, OutputField, Param, Setting};
use crate::config;
use crate::dsl::{Stream, Supplier};
use crate::error::Result;
use crate::topology::{Assembly, Graph, NodeId, Shared};

type Make<T> = Box<dyn Fn(&mut Assembly) -> Result<T> + Send + Sync>;

/// How each task gets its own `T`.
pub struct Recipe<T>(Make<T>);

impl<T> Recipe<T> {
    pub fn new(make: impl Fn(&mut Assembly) -> Result<T> + Shared) -> Self {
        Self(Box::new(make))
    }

    pub fn make(&self, task: &mut Assembly) -> Result<T> {
        (self.0)(task)
    }
}

/// One use of a component, while the topology is built.
pub struct Declare<'a> {
    pub(crate) graph: &'a mut Graph,
    pub(crate) node: NodeId,
    pub(crate) name: &'a str,
}

impl Declare<'_> {
    /// Read from `<apply name>.<name>`.
    pub fn setting<T: Setting>(&mut self, name: &str, default: Option<&str>) -> Recipe<T> {
        let key = format!("{}.{name}", self.name);
        self.graph.config.parse::<T>(&key, default);
        // Parsed again for each task, so that it need be neither `Clone` nor `Send`.
        let text = self.graph.config.ask(&key).or(default.map(String::from));
        Recipe::new(move |_| config::parse(text.as_deref()))
    }

    /// Named `<apply name>.<name>`.
    pub fn metric<T: Metric>(&mut self, name: &str) -> Recipe<T> {
        let metric = T::from_counter(self.graph.metrics.register(&format!("{}.{name}", self.name)));
        self.param(metric)
    }

    pub fn output<T: OutputField>(&mut self, output: T) -> Recipe<T> {
        self.graph.node(self.node).writes.push(output.topic().0);
        self.param(output)
    }

    pub fn param<T: Param>(&self, value: T) -> Recipe<T> {
        Recipe::new(move |_| Ok(value.clone()))
    }
}

impl<K, V> Stream<K, V> {
    /// Names this stream's node, and has `declare` say what that node needs.
    pub(crate) fn declare<T>(&self, name: &str, declare: impl FnOnce(&mut Declare) -> T) -> T {
        let mut graph = self.graph.edit();
        graph.name_node(self.node, name);
        declare(&mut Declare { graph: &mut graph, node: self.node, name })
    }

    pub(super) fn declare_component<C: 'static>(&self, name: &str, supplier: Supplier<C>) -> Recipe<C> {
        let (recipe, name) = (self.declare(name, supplier.0), name.to_owned());
        Recipe::new(move |task| recipe.make(task).map_err(|error| error.context(format_args!("cannot build `{name}`"))))
    }
}

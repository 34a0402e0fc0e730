//! A stream, and the few ways in which operators attach to one.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

use super::Placement;
use crate::component::Outbox;
use crate::error::Result;
use crate::record::Record;
use crate::topology::{Coming, Edge, Graph, NodeId, Outlet, Push, Shared, expectant_edge};

/// The graph that one call of `build` adds to.
#[derive(Clone)]
pub(crate) struct GraphRef(Rc<RefCell<Option<Graph>>>);

impl GraphRef {
    pub fn new(graph: Graph) -> Self {
        Self(Rc::new(RefCell::new(Some(graph))))
    }

    pub fn edit(&self) -> RefMut<'_, Graph> {
        RefMut::map(self.0.borrow_mut(), |graph| graph.as_mut().expect("streams are used only within `build`"))
    }

    pub fn take(self) -> Graph {
        self.0.take().expect("a graph is finished once")
    }
}

/// An unbounded sequence of records. An operator consumes its stream; clone one to use it twice.
///
/// In the operators' examples, `input`, `stream` and `table` stand for topics with those keys and values, and `timed`
/// for one whose records also give their times, in seconds. `results`, `windows` and `rows` stand for what a
/// [`TestDriver`](crate::TestDriver) then reads, up to the end of the input.
///
/// ```
/// # use streams_core::__private::example::*;
/// let orders = stream([("a", 500), ("b", 3)]);
/// let large = orders.clone().filter(|_, amount| *amount > 100);
/// let [all, large] = results_of([orders, large]);
/// assert_eq!(all, [("a", 500), ("b", 3)]);
/// assert_eq!(large, [("a", 500)]);
/// ```
#[must_use = "a stream does nothing until it reaches `to`, `for_each` or a store"]
pub struct Stream<K, V> {
    pub(crate) graph: GraphRef,
    pub(crate) node: NodeId,
    pub(crate) outlet: Outlet<K, V>,
    pub(crate) placement: Placement,
}

impl<K: Clone + 'static, V: Clone + 'static> Clone for Stream<K, V> {
    fn clone(&self) -> Self {
        self.outlet.allow_fan_out();
        Self { graph: self.graph.clone(), node: self.node, outlet: self.outlet.clone(), placement: self.placement }
    }
}

impl<K: 'static, V: 'static> Stream<K, V> {
    /// Adds a node below this stream, and returns that node's stream. The caller attaches the operator.
    pub(crate) fn child<K2: 'static, V2: 'static>(&self, operator: &'static str) -> Stream<K2, V2> {
        let node = self.graph.edit().add_node(operator, &[self.node]);
        Stream { graph: self.graph.clone(), node, outlet: Outlet::of(node), placement: self.placement }
    }

    /// Adds an operator that keeps nothing between records.
    pub(crate) fn stateless<K2: 'static, V2: 'static>(
        self,
        operator: &'static str,
        handle: impl Fn(Record<K, V>, &mut dyn Push<K2, V2>, &mut dyn Outbox) -> Result<()> + Shared,
    ) -> Stream<K2, V2> {
        self.add_stateless(operator, handle, |_, _| {})
    }

    /// A [`Self::stateless`] operator that sends on one record for each, with the same key.
    pub(crate) fn one_for_one<V2: 'static>(
        self,
        operator: &'static str,
        handle: impl Fn(Record<K, V>, &mut dyn Push<K, V2>, &mut dyn Outbox) -> Result<()> + Shared,
    ) -> Stream<K, V2> {
        self.add_stateless(operator, handle, |next, coming| next.expect(coming))
    }

    fn add_stateless<K2: 'static, V2: 'static>(
        self,
        operator: &'static str,
        handle: impl Fn(Record<K, V>, &mut dyn Push<K2, V2>, &mut dyn Outbox) -> Result<()> + Shared,
        expect: fn(&mut Edge<K2, V2>, Coming<K>),
    ) -> Stream<K2, V2> {
        let child = self.child(operator);
        let (outlet, handle) = (child.outlet.clone(), Arc::new(handle));
        self.outlet.attach(move |task| {
            let handle = handle.clone();
            Ok(expectant_edge(outlet.build(task)?, move |next, record, out| handle(record, &mut **next, out), expect))
        });
        child
    }

    pub(crate) fn rekeyed(self) -> Self {
        Self { placement: Placement::Scattered, ..self }
    }
}

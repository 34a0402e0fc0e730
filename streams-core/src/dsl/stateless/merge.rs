use std::cell::RefCell;
use std::rc::Rc;

use crate::dsl::{Placement, Stream};
use crate::topology::{Junction, Outlet, edge};

impl<K: 'static, V: 'static> Stream<K, V> {
    /// The records of both streams. Records of different topics take turns by timestamp.
    pub fn merge(self, other: Self) -> Self {
        let node = self.graph.edit().add_node("merge", &[self.node, other.node]);
        let (outlet, junction) = (Outlet::of(node), Junction::of(node));
        for input in [&self, &other] {
            let outlet = outlet.clone();
            input.outlet.attach(move |task| {
                let next = task.junction(junction, |task| Ok(Rc::new(RefCell::new(outlet.build(task)?))))?;
                Ok(edge(move |record, out| next.borrow_mut().push(record, out)))
            });
        }
        let placement = if self.placement == other.placement && self.graph.edit().shape.reads_one_topic(&[node]) {
            self.placement
        } else if self.placement.agrees_with(other.placement) {
            Placement::Merged(self.placement.rule())
        } else {
            Placement::Scattered
        };
        Self { graph: self.graph, node, outlet, placement }
    }
}

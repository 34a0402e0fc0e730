//! Links each operator of a task to the watermarks that feed it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Assembly, Lifecycle, NodeId, Shape, Subtopology};
use crate::component::{Gauge, Kept, Mark, Outbox, Scope, Watermark};
use crate::error::Result;
use crate::time::Timestamp;

#[derive(Default)]
pub(super) struct Marks {
    gauges: Vec<(NodeId, Gauge)>,
    outputs: BTreeMap<NodeId, Rc<Mark>>,
    transparent: BTreeSet<NodeId>,
}

impl Assembly<'_> {
    /// For the operator `name`, whose node is in [`Timing::nodes`](super::Timing::nodes). It must be driven, and
    /// pass the watermark on in [`Lifecycle::advance`].
    pub(crate) fn watermark(&mut self, node: NodeId, name: &str) -> Watermark {
        let output = self.marks.outputs.entry(node).or_default().clone();
        Watermark::new(self.gauge(node), self.watermark_seen_by(name), output, &self.scope.watermarks)
    }

    pub(crate) fn watermark_seen_by(&self, operator: &str) -> Rc<Cell<Timestamp>> {
        self.scope.watermarks.keep(Kept::Operator(operator))
    }

    /// The watermark that reaches a node.
    pub(crate) fn gauge(&mut self, node: NodeId) -> Gauge {
        let gauge = Gauge::default();
        self.marks.gauges.push((node, gauge.clone()));
        gauge
    }

    /// Says that a driven operator holds no records. Any other holds the watermark back until it has flushed.
    pub(crate) fn let_watermark_through(&mut self, node: NodeId) {
        self.marks.transparent.insert(node);
    }

    /// Call once everything is built. Returns the operators that use a watermark, in graph order.
    pub(crate) fn link_watermarks(&mut self, shape: &Shape, part: &Subtopology) -> Vec<Rc<RefCell<dyn Lifecycle>>> {
        let mut users: Vec<_> =
            self.lifecycles.iter().filter(|(node, _)| self.marks.outputs.contains_key(node)).cloned().collect();
        users.sort_by_key(|(node, _)| *node);

        let driven: BTreeSet<_> = self.lifecycles.iter().map(|(node, _)| *node).collect();
        for &node in driven.intersection(&shape.timing.nodes) {
            if !self.marks.outputs.contains_key(&node) && !self.marks.transparent.contains(&node) {
                let output = self.marks.outputs.entry(node).or_default().clone();
                let hold = UntilFlush { input: self.gauge(node), output, scope: self.scope.clone() };
                self.drive(node, hold);
            }
        }
        let stages = shape.stages(part);
        for (node, gauge) in &self.marks.gauges {
            gauge.link(self.marks_above(*node, stages.get(node).copied().unwrap_or(0), shape));
        }
        users.into_iter().map(|(_, operator)| operator).collect()
    }

    /// The nearest mark on each path up from a node.
    fn marks_above(&self, node: NodeId, stage: usize, shape: &Shape) -> Vec<Rc<Mark>> {
        let (mut pending, mut visited) = (Vec::from_iter(shape.timed_parents(node)), BTreeSet::new());
        let (mut marks, mut reaches_source) = (Vec::new(), false);
        while let Some(node) = pending.pop() {
            match self.marks.outputs.get(&node) {
                _ if !visited.insert(node) => {}
                Some(mark) => marks.push(mark.clone()),
                None if shape.nodes[node.0].reads.is_some() => reaches_source = true,
                None => pending.extend(shape.timed_parents(node)),
            }
        }
        marks.extend(reaches_source.then(|| self.scope.watermarks.inputs(stage)));
        marks
    }
}

/// Follows an operator that may hold records in memory, and lets the watermark pass once it has flushed them.
struct UntilFlush {
    input: Gauge,
    output: Rc<Mark>,
    scope: Rc<Scope>,
}

impl Lifecycle for UntilFlush {
    fn flush(&mut self, _: &mut dyn Outbox) -> Result<()> {
        self.output.waiting.set(self.input.is_waiting());
        if self.output.time.replace(self.input.time()) != self.input.time() {
            self.scope.watermarks.due.set(true);
        }
        Ok(())
    }
}

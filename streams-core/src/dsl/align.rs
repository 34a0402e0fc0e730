//! Bringing the equal keys of several topics to one task, with as few repartitions as will do.

use super::placement::Rule;
use super::{Placement, Stream};
use crate::codec::{Data, Key};
use crate::topology::{Detour, NodeId, Outlet};

impl<K: Key, V: Data> Stream<K, V> {
    /// Repartitions if the key may have changed, or if merged topics have unequal partition counts.
    pub(crate) fn by_key(self, name: &str) -> Self {
        match self.placement {
            Placement::Scattered => self.repartition(name),
            Placement::Merged(_) => self.repartition_if_needed(name),
            Placement::Placed(_) | Placement::Repartitioned => self,
        }
    }

    /// Like [`Self::by_key`], and keys are then where a repartition would put them.
    pub(crate) fn by_standard_key(self, name: &str) -> Self {
        if self.placement.rule() == Rule::Standard { self.by_key(name) } else { self.repartition(name) }
    }

    /// Brings each record to the task that has its key in `partner`, which is [`Self::by_standard_key`].
    /// The two must then become the parents of one node.
    pub(crate) fn following(self, partner: NodeId, name: &str) -> Self {
        if self.placement.rule() != Rule::Standard {
            self.repartition(name)
        } else if self.graph.edit().shape.reads_one_topic(&[self.node, partner]) {
            self
        } else {
            self.repartition_if_needed(name)
        }
    }

    /// The two sides of a join, with equal keys in one task. It trusts only Java's encodings, since two producers
    /// may write equal keys of any other differently.
    pub(crate) fn aligned_with<W: Data>(self, right: Stream<K, W>, join: &str) -> (Self, Stream<K, W>) {
        let left = self.by_standard_key(&format!("{join}-left"));
        let right = right.following(left.node, &format!("{join}-right"));
        (left, right)
    }

    /// For streams placed by one rule that is not the standard: if their partition counts differ, both must move.
    pub(crate) fn paired_with<W: Data>(self, name: &str, other: Stream<K, W>, its_name: &str) -> (Self, Stream<K, W>) {
        let ((one, first), (other, second)) = (self.detour(name), other.detour(its_name));
        one.graph.edit().shape.add_detours(vec![first, second]);
        (one, other)
    }

    fn repartition_if_needed(self, name: &str) -> Self {
        let (stream, detour) = self.detour(name);
        stream.graph.edit().shape.add_detours(vec![detour]);
        stream
    }

    fn detour(self, name: &str) -> (Self, Detour) {
        let to_topic = Outlet::new();
        let moved = Self { graph: self.graph.clone(), outlet: to_topic.clone(), ..self }.repartition(name);
        let keeps_places = self.placement.rule() == Rule::Standard;
        let detour = {
            let mut graph = self.graph.edit();
            let topic = graph.node(moved.node).reads.expect("a repartition ends with its topic's source");
            let sink = graph.shape.nodes.iter().position(|node| node.writes.contains(&topic));
            let sink = NodeId(sink.expect("a repartition writes its topic"));
            graph.node(sink).operator = "repartition_if_needed";
            graph.node(sink).name = Some(name.to_owned());
            graph.node(moved.node).operator = "by_key";
            Detour { topic, sink, source: moved.node, keeps_places }
        };
        let onwards = moved.outlet.clone();
        self.outlet.attach(move |task| if task.shape().takes(&detour) { &to_topic } else { &onwards }.build(task));
        let placement = Placement::Placed(if keeps_places { Rule::Standard } else { Rule::Unknown });
        (Self { placement, ..moved }, detour)
    }
}

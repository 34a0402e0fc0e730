use crate::dsl::{Placement, Stream};
use crate::topology::Outlet;

impl<K: 'static, V: 'static> Stream<K, V> {
    /// The records of both streams. Records of different topics take turns by timestamp.
    ///
    /// ```
    /// # use streams_core::__private::example::*;
    /// let (web, shop) = (timed([(1, "a", "web"), (3, "c", "web")]), timed([(2, "b", "shop")]));
    /// assert_eq!(results(web.merge(shop)), [("a", "web"), ("b", "shop"), ("c", "web")]);
    /// ```
    pub fn merge(self, other: Self) -> Self {
        let node = self.graph.edit().add_node("merge", &[self.node, other.node]);
        let outlet = Outlet::of(node);
        for input in [&self, &other] {
            let outlet = outlet.clone();
            input.outlet.attach(move |task| outlet.build_once(node, task));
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

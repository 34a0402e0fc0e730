//! Typed edges. Values move down the graph, and only a fan-out clones.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, PoisonError, RwLock};

use super::{Assembly, Junction, NodeId, Shared};
use crate::component::Outbox;
use crate::error::Result;
use crate::metrics::Tally;
use crate::metrics::catalog::OPERATOR_RECORDS;
use crate::record::Record;
use crate::time::Timestamp;

/// The keys and timestamps of the next records. They are decoded only if somebody asks.
pub(crate) type Coming<'a, K> = &'a mut dyn Iterator<Item = (K, Timestamp)>;

/// The receiving end of an edge, within one task.
pub(crate) trait Push<K, V> {
    fn push(&mut self, record: Record<K, V>, out: &mut dyn Outbox) -> Result<()>;

    /// Lets a store prepare for records that will probably come. It must change no result.
    fn expect(&mut self, _coming: Coming<K>) {}

    /// How many records it has had. The receiver counts them, since a wrapper would cost a call and a move.
    fn tally(&self) -> Option<&Tally> {
        None
    }
}

pub(crate) type Edge<K, V> = Box<dyn Push<K, V>>;

impl<K, V, F: FnMut(Record<K, V>, &mut dyn Outbox) -> Result<()>> Push<K, V> for F {
    fn push(&mut self, record: Record<K, V>, out: &mut dyn Outbox) -> Result<()> {
        self(record, out)
    }
}

/// An edge that ends in a closure.
pub(crate) fn edge<K, V>(push: impl FnMut(Record<K, V>, &mut dyn Outbox) -> Result<()> + 'static) -> Edge<K, V> {
    expectant_edge(push, |push, record, out| push(record, out), |_, _| {})
}

/// An edge whose receiver can use [`Push::expect`].
pub(crate) fn expectant_edge<K, V, R: 'static>(
    receiver: R,
    push: impl Fn(&mut R, Record<K, V>, &mut dyn Outbox) -> Result<()> + 'static,
    expect: impl Fn(&mut R, Coming<K>) + 'static,
) -> Edge<K, V> {
    Box::new(Counted { receiver, push, expect, tally: Tally::default() })
}

struct Counted<R, P, E> {
    receiver: R,
    push: P,
    expect: E,
    tally: Tally,
}

impl<K, V, R, P, E> Push<K, V> for Counted<R, P, E>
where
    P: Fn(&mut R, Record<K, V>, &mut dyn Outbox) -> Result<()>,
    E: Fn(&mut R, Coming<K>),
{
    fn push(&mut self, record: Record<K, V>, out: &mut dyn Outbox) -> Result<()> {
        self.tally.add(1);
        (self.push)(&mut self.receiver, record, out)
    }

    fn expect(&mut self, coming: Coming<K>) {
        (self.expect)(&mut self.receiver, coming);
    }

    fn tally(&self) -> Option<&Tally> {
        Some(&self.tally)
    }
}

type Child<K, V> = Box<dyn Fn(&mut Assembly) -> Result<Edge<K, V>> + Send + Sync>;
type Duplicate<K, V> = fn(&Record<K, V>) -> Record<K, V>;

/// The sending end of a node's edges. The DSL attaches children to it, and each task then builds its own of them.
pub(crate) struct Outlet<K, V>(Arc<RwLock<Children<K, V>>>);

struct Children<K, V> {
    node: Option<NodeId>,
    builders: Vec<Child<K, V>>,
    duplicate: Option<Duplicate<K, V>>,
}

impl<K, V> Clone for Outlet<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: 'static, V: 'static> Outlet<K, V> {
    /// An outlet whose records another one has counted.
    pub fn new() -> Self {
        Self(Arc::new(RwLock::new(Children { node: None, builders: Vec::new(), duplicate: None })))
    }

    /// An outlet whose records count as `node`'s.
    pub fn of(node: NodeId) -> Self {
        Self(Arc::new(RwLock::new(Children { node: Some(node), builders: Vec::new(), duplicate: None })))
    }

    pub fn attach(&self, child: impl Fn(&mut Assembly) -> Result<Edge<K, V>> + Shared) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).builders.push(Box::new(child));
    }

    /// Attaches a child that gets each record before those attached so far.
    pub fn attach_first(&self, child: impl Fn(&mut Assembly) -> Result<Edge<K, V>> + Shared) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).builders.insert(0, Box::new(child));
    }

    pub fn has_children(&self) -> bool {
        !self.0.read().unwrap_or_else(PoisonError::into_inner).builders.is_empty()
    }

    /// Must be called before a second child is attached.
    pub fn allow_fan_out(&self)
    where
        K: Clone,
        V: Clone,
    {
        self.0.write().unwrap_or_else(PoisonError::into_inner).duplicate = Some(Record::clone);
    }

    /// Like [`Self::build`], where several edges of one task lead to `node`: they share what is downstream.
    pub fn build_once(&self, node: NodeId, task: &mut Assembly) -> Result<Edge<K, V>> {
        let next = task.junction(Junction::of(node), |task| Ok(Rc::new(RefCell::new(self.build(task)?))))?;
        Ok(edge(move |record, out| next.borrow_mut().push(record, out)))
    }

    /// Builds everything downstream. Children get each record in the order that they were attached.
    pub fn build(&self, task: &mut Assembly) -> Result<Edge<K, V>> {
        let children = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let edge = children.build(task)?;
        if let Some((node, tally)) = children.node.zip(edge.tally()) {
            task.scope.tallies.follow(tally, &OPERATOR_RECORDS, [&node.0]);
        }
        Ok(edge)
    }
}

impl<K: 'static, V: 'static> Children<K, V> {
    fn build(&self, task: &mut Assembly) -> Result<Edge<K, V>> {
        let mut edges = self.builders.iter().map(|build| build(task)).collect::<Result<Vec<_>>>()?;
        let Some(mut last) = edges.pop() else { return Ok(edge(|_, _| Ok(()))) };
        if edges.is_empty() {
            return Ok(last);
        }
        let duplicate = self.duplicate.expect("only a cloned stream has two children");
        Ok(edge(move |record, out| {
            for edge in &mut edges {
                edge.push(duplicate(&record), out)?;
            }
            last.push(record, out)
        }))
    }
}

//! Building one task's operators, and the ways in which the task then drives them.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use super::marks::Marks;
use super::{Blueprint, Errand, NodeId, Shape, StoreId, TopicId};
use crate::codec::{Data, Format, Key};
use crate::component::{Outbox, Scope};
use crate::config::Settings;
use crate::error::Result;
use crate::executor::Executor;
use crate::metrics::Sheet;
use crate::record::{RawHint, RawRecord};
use crate::registry::Registry;
use crate::store::{Disk, KeyValueStore, Shard};
use crate::time::{Clock, Timestamp};

/// The start of a task's graph, for one input. A record is decoded first and sent later, since its time decides
/// its turn.
pub(crate) trait Reader {
    /// Decodes and holds a record, and returns its time.
    fn load(&mut self, record: &RawRecord<'_>) -> Result<Timestamp>;

    /// The watermark that the topic's own rule, if it has one, takes from the held record.
    fn watermark(&self) -> Option<Timestamp> {
        None
    }

    /// Sends the held record down the graph.
    fn release(&mut self, out: &mut dyn Outbox) -> Result<()>;

    /// Passes on which records are coming; see [`Push::expect`](super::Push::expect).
    fn expect(&mut self, coming: &mut dyn Iterator<Item = RawHint<'_>>);
}

/// An operator that acts between records too. Operators are called in graph order, but start in reverse.
pub(crate) trait Lifecycle {
    /// The stores are restored, and everything downstream has started.
    fn start(&mut self, _out: &mut dyn Outbox) -> Result<()> {
        Ok(())
    }

    /// Some operator's [`Scope::wake_at`] has come due. This one must ask again for any that it still wants.
    fn wake(&mut self, _clock: Clock, _out: &mut dyn Outbox) -> Result<()> {
        Ok(())
    }

    /// The watermark may have risen. Only for an operator that has taken an [`Assembly::watermark`].
    fn advance(&mut self, _out: &mut dyn Outbox) -> Result<()> {
        Ok(())
    }

    /// The record in hand has failed, and its store writes are being taken back: forget what it left in memory.
    fn undo(&mut self) {}

    /// How many records an [`Errand`] holds. It is not flushed, and nothing commits, until that is none.
    fn unfinished(&self) -> usize {
        0
    }

    /// A commit is beginning: send on whatever is held only in memory.
    fn flush(&mut self, _out: &mut dyn Outbox) -> Result<()> {
        Ok(())
    }

    /// The application is stopping cleanly, or its input has ended.
    /// Returns whether one more commit would send on something that it holds.
    fn wind_down(&mut self) -> bool {
        false
    }

    /// Adds the operator's gauges.
    fn report(&self, _sheet: &mut Sheet) {}
}

/// A declared store, with its codecs.
pub(crate) struct StoreHandle<K, V> {
    pub id: StoreId,
    pub key: Format<K>,
    pub value: Format<V>,
}

impl<K, V> Clone for StoreHandle<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for StoreHandle<K, V> {}

/// The typed name of the one `T` that a node with several inputs has in each task.
pub(crate) struct Junction<T>(NodeId, PhantomData<fn() -> T>);

impl<T> Junction<T> {
    pub fn of(node: NodeId) -> Self {
        Self(node, PhantomData)
    }
}

impl<T> Clone for Junction<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Junction<T> {}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Node(NodeId),
    Store(StoreId),
}

/// The parts of a task that several paths reach. They hold `Rc`s, so the graph that all threads share cannot keep
/// them in typed slots; the typed handles that are their keys make each downcast certain.
#[derive(Default)]
pub(crate) struct Parts(BTreeMap<Part, Box<dyn Any>>);

impl Parts {
    pub fn store<K: Key, V: Data>(&self, store: StoreId) -> Option<KeyValueStore<K, V>> {
        self.find(&Part::Store(store)).map(KeyValueStore::share)
    }

    fn find<T: 'static>(&self, part: &Part) -> Option<&T> {
        self.0.get(part).map(|built| built.downcast_ref().expect("a part is reached through one typed handle"))
    }
}

/// One task, while its operators are being built.
pub struct Assembly<'a> {
    pub(crate) scope: Rc<Scope>,
    pub(crate) executor: &'a Executor,
    pub(crate) disk: &'a Disk,
    blueprint: &'a Blueprint,
    shards: &'a mut BTreeMap<StoreId, Shard>,
    pub(super) lifecycles: Vec<(NodeId, Rc<RefCell<dyn Lifecycle>>)>,
    pub(super) errands: Vec<(NodeId, Rc<RefCell<dyn Errand>>)>,
    pub(super) marks: Marks,
    parts: Parts,
}

impl<'a> Assembly<'a> {
    pub(crate) fn new(
        scope: Rc<Scope>,
        executor: &'a Executor,
        disk: &'a Disk,
        blueprint: &'a Blueprint,
        shards: &'a mut BTreeMap<StoreId, Shard>,
    ) -> Self {
        let (lifecycles, errands) = (Vec::new(), Vec::new());
        Self {
            scope,
            executor,
            disk,
            blueprint,
            shards,
            lifecycles,
            errands,
            marks: Marks::default(),
            parts: Parts::default(),
        }
    }

    pub(crate) fn shape(&self) -> &Shape {
        &self.blueprint.shape
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.blueprint.settings
    }

    pub(crate) fn registry(&self) -> Option<&Arc<Registry>> {
        self.blueprint.registry.as_ref()
    }

    /// This process's copy of a global table.
    pub(crate) fn global<T: Any + Send + Sync>(&self, topic: TopicId) -> Arc<T> {
        let copy: Arc<dyn Any + Send + Sync> = self.blueprint.globals[&topic].clone();
        copy.downcast().expect("a topic's field gives it one type")
    }

    /// This task's part of a store, which the calling node must have declared.
    pub(crate) fn store<K: Key, V: Data>(&mut self, store: StoreHandle<K, V>) -> KeyValueStore<K, V> {
        if let Some(open) = self.parts.store(store.id) {
            return open;
        }
        let shard = self.shards.get_mut(&store.id).expect("a task has a shard of each store that its nodes declare");
        let open = shard.key_value(store.key, store.value, self.scope.time.clone());
        self.parts.0.insert(Part::Store(store.id), Box::new(open.share()));
        open
    }

    /// Calls `build` for the first input that reaches the junction, and shares the result with the others.
    pub(crate) fn junction<T: 'static>(
        &mut self,
        junction: Junction<T>,
        build: impl FnOnce(&mut Self) -> Result<Rc<RefCell<T>>>,
    ) -> Result<Rc<RefCell<T>>> {
        if let Some(operator) = self.parts.find::<Rc<RefCell<T>>>(&Part::Node(junction.0)) {
            return Ok(operator.clone());
        }
        let operator = build(self)?;
        self.parts.0.insert(Part::Node(junction.0), Box::new(operator.clone()));
        Ok(operator)
    }

    /// Has the task call `operator` between records.
    pub(crate) fn drive<T: Lifecycle + 'static>(&mut self, node: NodeId, operator: T) -> Rc<RefCell<T>> {
        let operator = Rc::new(RefCell::new(operator));
        self.lifecycles.push((node, operator.clone()));
        operator
    }

    /// The driven operators, in graph order.
    pub(crate) fn finish(mut self) -> (Vec<Rc<RefCell<dyn Lifecycle>>>, Parts) {
        self.lifecycles.sort_by_key(|(node, _)| *node);
        (self.lifecycles.into_iter().map(|(_, operator)| operator).collect(), self.parts)
    }
}

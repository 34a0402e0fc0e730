//! Folds each key's records into a partial result before the repartition topic.
//!
//! Partial results are held only until the next commit, so they need no store.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::Fold;
use crate::codec::{Data, Key};
use crate::component::{Outbox, Scope};
use crate::dsl::Stream;
use crate::error::Result;
use crate::record::{Headers, Record};
use crate::store::{Row, Staging};
use crate::time::{Clock, Timestamp};
use crate::topology::{Edge, Lifecycle, NodeId, edge};

/// How far partial results may be pooled.
#[derive(Clone)]
pub(super) enum Pooling<A> {
    /// Within the task.
    Task,
    /// Across a worker's tasks, which commit together. Only if a repartition follows.
    Worker,
    /// Also a few records late, with this function, which is quicker. Not for users' closures: a failure in one
    /// must be charged to its own record.
    Queued(Arc<dyn Fold<A, A>>),
}

impl<K: Key, V: 'static> Stream<K, V> {
    /// With `every_update`, each record is a partial result of its own.
    pub(crate) fn combine<A: Data>(self, every_update: bool, add: Arc<impl Fold<V, A>>) -> Stream<K, A> {
        self.combine_pooled(every_update, add, Pooling::Task)
    }

    pub(super) fn combine_pooled<A: Data>(
        self,
        every_update: bool,
        add: Arc<impl Fold<V, A>>,
        pooling: Pooling<A>,
    ) -> Stream<K, A> {
        let partials = self.child("combine");
        let (node, outlet) = (partials.node, partials.outlet.clone());
        self.outlet.attach(move |task| {
            let (mut next, add) = (outlet.build(task)?, add.clone());
            if every_update {
                return Ok(edge(move |record, out| alone(record, &*add)?.map_or(Ok(()), |it| next.push(it, out))));
            }
            let (held, scope) = (Rc::new(RefCell::new(Staging::new(task.disk))), task.scope.clone());
            let combiner =
                task.drive(node, Combiner { node, pooling: pooling.clone(), held, replaced: (0, vec![]), scope, next });
            Ok(edge(move |record, out| {
                let mut combiner = combiner.borrow_mut();
                if combiner.add(record, &*add)? { combiner.overflow(out) } else { Ok(()) }
            }))
        });
        partials
    }
}

#[inline]
fn alone<K, V, A>(record: Record<K, V>, add: &impl Fold<V, A>) -> Result<Option<Record<K, A>>> {
    let (Record { key, value, timestamp, headers }, mut partial) = (record, None);
    add(&mut partial, value)?;
    Ok(partial.map(|value| Record { key, value, timestamp, headers }))
}

struct Combiner<K, A> {
    node: NodeId,
    pooling: Pooling<A>,
    held: Rc<RefCell<Staging<K, A>>>,
    /// The last attempt that may be undone, and the partial results as it found them.
    replaced: (u64, Vec<(K, Row<A>, Headers)>),
    scope: Rc<Scope>,
    next: Edge<K, A>,
}

impl<K: Key, A: Data> Combiner<K, A> {
    #[cold]
    fn overflow(&mut self, out: &mut dyn Outbox) -> Result<()> {
        if self.scope.time.attempt.get() == 0 {
            return self.flush(out);
        }
        // Undoing this record must not take back the others.
        self.scope.wake_at(Clock::Stream, Timestamp::MIN);
        Ok(())
    }

    /// Says whether it is full.
    #[inline]
    fn add<V>(&mut self, record: Record<K, V>, add: &impl Fold<V, A>) -> Result<bool> {
        let (mut held, attempt) = (self.held.borrow_mut(), self.scope.time.attempt.get());
        if let (Pooling::Queued(merge), 0) = (&self.pooling, attempt) {
            alone(record, add)?.map_or(Ok(()), |partial| held.enqueue(partial, &**merge))?;
            return Ok(held.is_full());
        }
        let Record { key, value, timestamp, mut headers } = record;
        let partial = held.row(&key, &mut headers)?;
        if attempt != 0 {
            if std::mem::replace(&mut self.replaced.0, attempt) != attempt {
                self.replaced.1.clear();
            }
            self.replaced.1.push((key, partial.clone(), headers));
        }
        add(&mut partial.value, value)?;
        partial.timestamp = partial.timestamp.max(timestamp);
        Ok(held.is_full())
    }
}

impl<K: Key, A: Data> Lifecycle for Combiner<K, A> {
    fn start(&mut self, out: &mut dyn Outbox) -> Result<()> {
        if !matches!(self.pooling, Pooling::Task) {
            self.held = out.commons().share(self.node.0, &self.held);
        }
        Ok(())
    }

    fn wake(&mut self, _: Clock, out: &mut dyn Outbox) -> Result<()> {
        let is_full = self.held.borrow_mut().is_full();
        if is_full { self.flush(out) } else { Ok(()) }
    }

    fn undo(&mut self) {
        let (attempt, replaced) = std::mem::take(&mut self.replaced);
        let mut held = self.held.borrow_mut();
        for (key, before, mut headers) in
            replaced.into_iter().rev().filter(|_| attempt == self.scope.time.attempt.get())
        {
            *held.row(&key, &mut headers).expect("the key has been encoded before") = before;
        }
    }

    fn flush(&mut self, out: &mut dyn Outbox) -> Result<()> {
        let mut held = self.held.borrow_mut();
        if let Pooling::Queued(merge) = &self.pooling {
            held.settle(&**merge)?;
        }
        held.drain(|partial| self.next.push(partial, out))
    }
}

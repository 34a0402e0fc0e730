//! Operators whose work goes on outside Kafka, after the record in hand has been released.

use std::cell::RefCell;
use std::rc::Rc;
use std::task::Context;

use super::{Assembly, Lifecycle, NodeId};
use crate::component::{Outbox, Receipt};
use crate::error::{Error, Result};

/// It only queues the records that it is pushed, so that they can be undone, and starts on them when it is polled.
/// It sets [`Scope::is_crowded`](crate::component::Scope::is_crowded) when a record fills it.
pub(crate) trait Errand: Lifecycle {
    fn poll(&mut self, cx: &mut Context<'_>);

    /// Whether the task must take no more records.
    fn is_full(&self) -> bool;

    /// If a result is ready, the receipt of its input record, if it has one.
    fn next_result(&self) -> Option<Option<Rc<Receipt>>> {
        None
    }

    /// Sends the next result downstream, or returns its failure.
    fn deliver(&mut self, _out: &mut dyn Outbox) -> Result<()> {
        Ok(())
    }

    /// Follows each [`Self::deliver`]. After an `outage` downstream, the result is made again.
    fn settle(&mut self, _outage: Option<&Error>) {}

    /// Lets go of the task. It goes on with only the work that it has begun, to show when that can succeed.
    fn abandon(&mut self);

    /// Whether something outside has been down since the last commit.
    fn has_met_outage(&self) -> bool;
}

impl Assembly<'_> {
    /// Like [`Assembly::drive`].
    pub(crate) fn drive_errand<T: Errand + 'static>(&mut self, node: NodeId, operator: T) -> Rc<RefCell<T>> {
        let operator = self.drive(node, operator);
        self.errands.push((node, operator.clone()));
        operator
    }

    /// Only for a node that has been built.
    pub(crate) fn is_errand(&self, node: NodeId) -> bool {
        self.errands.iter().any(|(errand, _)| *errand == node)
    }

    /// In graph order.
    pub(crate) fn take_errands(&mut self) -> Vec<Rc<RefCell<dyn Errand>>> {
        self.errands.sort_by_key(|(node, _)| *node);
        self.errands.drain(..).map(|(_, errand)| errand).collect()
    }
}

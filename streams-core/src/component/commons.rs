//! What a worker's tasks hold together, since they share one transaction.

use std::any::Any;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

/// By the number of the node that they belong to, which fixes each one's type.
#[derive(Default)]
pub(crate) struct Commons(BTreeMap<usize, Weak<dyn Any>>);

impl Commons {
    /// The part that the node has in another live task, or else `own`.
    pub fn share<T: 'static>(&mut self, node: usize, own: &Rc<T>) -> Rc<T> {
        let found = self.0.get(&node).and_then(|part| part.upgrade()?.downcast().ok());
        let part = found.unwrap_or_else(|| Rc::clone(own));
        self.0.insert(node, Rc::<T>::downgrade(&part));
        part
    }
}
